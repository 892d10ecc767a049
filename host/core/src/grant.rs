//! What the user, and never a repository, can allow a project's commands beyond their view.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::text::clip;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Grant {
    /// Every address that the machine reaches, its own included.
    Network,
    /// A TCP port on the machine's loopback.
    Port(u16),
    Socket(PathBuf),
    Variable(String),
    Read(PathBuf),
    Write(PathBuf),
    /// Running without the protections that this machine cannot give.
    WeakConfinement,
}

impl Grant {
    pub fn path(&self) -> Option<&PathBuf> {
        match self {
            Self::Socket(path) | Self::Read(path) | Self::Write(path) => Some(path),
            _ => None,
        }
    }

    pub fn map_path(self, new: impl FnOnce(PathBuf) -> PathBuf) -> Self {
        match self {
            Self::Socket(path) => Self::Socket(new(path)),
            Self::Read(path) => Self::Read(new(path)),
            Self::Write(path) => Self::Write(new(path)),
            other => other,
        }
    }

    /// What it gives, to follow "needs".
    pub fn describe(&self) -> String {
        match self {
            Self::Network => "the network".into(),
            Self::Port(port) => format!("port {port} of this machine"),
            Self::Socket(path) => format!("the socket {}", path.display()),
            Self::Variable(name) => format!("the variable {name}"),
            Self::Read(path) => format!("to read {}", path.display()),
            Self::Write(path) => format!("to write {}", path.display()),
            Self::WeakConfinement => "to run with weak confinement".into(),
        }
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Network => f.write_str("network"),
            Self::Port(port) => write!(f, "port:{port}"),
            Self::Socket(path) => write!(f, "socket:{}", path.display()),
            Self::Variable(name) => write!(f, "env:{name}"),
            Self::Read(path) => write!(f, "read:{}", path.display()),
            Self::Write(path) => write!(f, "write:{}", path.display()),
            Self::WeakConfinement => f.write_str("weak-confinement"),
        }
    }
}

impl FromStr for Grant {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, value) = text.trim().split_once(':').unwrap_or((text.trim(), ""));
        let path = Some(PathBuf::from(value)).filter(|_| !value.is_empty() && !value.contains(char::is_control));
        let is_name = !value.is_empty() && value.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
        let grant = match kind.to_ascii_lowercase().as_str() {
            "network" if value.is_empty() => Some(Self::Network),
            "weak-confinement" if value.is_empty() => Some(Self::WeakConfinement),
            "port" => value.parse().ok().filter(|port| *port > 0).map(Self::Port),
            "env" => is_name.then(|| Self::Variable(value.into())),
            "socket" => path.map(Self::Socket),
            "read" => path.map(Self::Read),
            "write" => path.map(Self::Write),
            _ => None,
        };
        // What follows an `=` may be the very secret.
        let shown = clip(text.split_inclusive('=').next().unwrap_or_default(), 80);
        let forms = "network, port:NUMBER, socket:PATH, env:NAME, read:PATH, write:PATH or weak-confinement";
        grant.ok_or_else(|| format!("`{shown}` is no grant; write {forms}"))
    }
}

impl TryFrom<String> for Grant {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Grant> for String {
    fn from(grant: Grant) -> Self {
        grant.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::Grant;

    #[test]
    fn a_grant_reads_back_as_it_is_written() {
        for text in
            ["network", "port:5432", "socket:/run/a b", "env:KEY", "read:C:\\a", "write:~/a", "weak-confinement"]
        {
            assert_eq!(text.parse::<Grant>().unwrap().to_string(), text);
        }
        assert_eq!(" Port:80".parse(), Ok(Grant::Port(80)));
    }

    #[test]
    fn anything_else_is_refused_and_no_value_is_repeated() {
        for text in ["", "net", "network:example.com", "port:0", "port:65536", "port", "env:A=hunter2", "read:"] {
            assert!(text.parse::<Grant>().is_err_and(|why| why.contains("port:NUMBER") && !why.contains("hunter2")));
        }
    }
}
