//! What a component may do beyond computing. The same type says what one asks for.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use ues_core::Problem;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Grants {
    pub log: bool,
    /// Reading only.
    pub workspace: bool,
    pub env: BTreeSet<String>,
    pub programs: BTreeSet<String>,
    /// Hosts, each with its port unless that is the usual one.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub http: BTreeSet<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub model: bool,
}

impl Grants {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn with(&self, more: &Self) -> Self {
        Self {
            log: self.log || more.log,
            workspace: self.workspace || more.workspace,
            env: &self.env | &more.env,
            programs: &self.programs | &more.programs,
            http: &self.http | &more.http,
            model: self.model || more.model,
        }
    }

    pub fn without(&self, less: &Self) -> Self {
        Self {
            log: self.log && !less.log,
            workspace: self.workspace && !less.workspace,
            env: &self.env - &less.env,
            programs: &self.programs - &less.programs,
            http: &self.http - &less.http,
            model: self.model && !less.model,
        }
    }

    /// The flags of `ues component grant` that give these.
    pub fn flags(&self) -> String {
        let switches = [(self.log, "--log"), (self.workspace, "--workspace"), (self.model, "--model")];
        let flags = (switches.into_iter().filter(|(on, _)| *on).map(|(_, flag)| flag.to_owned()))
            .chain(self.env.iter().map(|name| format!("--env {name}")))
            .chain(self.programs.iter().map(|name| format!("--program {name}")))
            .chain(self.http.iter().map(|host| format!("--http {host}")));
        flags.collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn check_names(&self) -> Result<()> {
        if let Some(name) = self.env.iter().chain(&self.programs).find(|name| !is_plain_name(name)) {
            bail!(Problem::new(
                "bad-grant",
                format!("{name:?} is not the name of a variable or a program"),
                "give a bare name, without a path, a pattern or arguments",
            ));
        }
        if let Some(host) = self.http.iter().find(|host| !is_host(host)) {
            let hint = "give it in lower case, as in api.example.com or localhost:8080";
            bail!(Problem::new("bad-grant", format!("{host:?} is not the name of a host"), hint));
        }
        Ok(())
    }
}

/// Whether `name` is safe to look up on PATH, and to show in a command that the user may paste.
pub(crate) fn is_plain_name(name: &str) -> bool {
    name.len() <= 128
        && name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.+".contains(c))
}

fn is_host(text: &str) -> bool {
    let (name, port) = text.split_once(':').unwrap_or((text, "1"));
    is_plain_name(name) && !name.contains(char::is_uppercase) && port.parse::<u16>().is_ok()
}
