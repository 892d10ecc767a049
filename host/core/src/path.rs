use std::borrow::Borrow;
use std::fmt::{self, Write};
use std::path::{Component, Path, PathBuf};

use bstr::ByteVec;
use serde::{Deserialize, Serialize};

/// A `/`-separated path from the workspace root. The root itself is the empty path.
///
/// A byte that is not UTF-8 is kept as NUL and two hex digits. No file name holds a NUL, so nothing is lost.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RepoPath(String);

impl RepoPath {
    pub fn new(path: impl Into<String>) -> Self {
        Self(path.into())
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self::default().join_bytes(bytes)
    }

    /// The path of `path` below `root`, with `.` and `..` resolved as text. `None` when it leads outside.
    pub fn within(root: &Path, path: &Path) -> Option<Self> {
        let mut plain = PathBuf::new();
        for part in root.join(path).components() {
            match part {
                Component::ParentDir => drop(plain.pop()),
                Component::CurDir => {}
                other => plain.push(other),
            }
        }
        let inside = plain.strip_prefix(root).ok()?;
        Some(inside.iter().fold(Self::default(), |path, name| path.join_bytes(name.as_encoded_bytes())))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn join(&self, name: &str) -> Self {
        self.join_bytes(name.as_bytes())
    }

    pub fn join_bytes(&self, name: &[u8]) -> Self {
        let mut path = String::with_capacity(self.0.len() + 1 + name.len());
        path.push_str(&self.0);
        if !path.is_empty() && !name.is_empty() {
            path.push('/');
        }
        for chunk in name.utf8_chunks() {
            path.push_str(chunk.valid());
            for byte in chunk.invalid() {
                let _ = write!(path, "\0{byte:02x}");
            }
        }
        Self(path)
    }

    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// The file name up to its first dot.
    pub fn stem(&self) -> &str {
        self.name().split('.').next().unwrap_or_default()
    }

    pub fn extension(&self) -> &str {
        self.name().rsplit_once('.').map_or("", |(_, extension)| extension)
    }

    /// Whether files of this name hold keys or passwords, which no model and no component is shown.
    pub fn is_secret(&self) -> bool {
        let name = self.name().to_ascii_lowercase();
        let is_sample = [".example", ".sample", ".template", ".dist"].iter().any(|end| name.ends_with(end));
        let names = ".npmrc .pypirc .netrc .pgpass .git-credentials id_rsa id_dsa id_ecdsa id_ed25519 credentials \
            credentials.json secrets.json secrets.yml secrets.yaml secrets.toml";
        let ends = [".env", ".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", ".tfstate", ".tfvars"];
        (name.starts_with(".env") && !is_sample)
            || ends.iter().any(|end| name.ends_with(end))
            || names.split_ascii_whitespace().any(|secret| secret == name)
    }

    /// Whether it is Git's or UES's own.
    pub fn is_state(&self) -> bool {
        // Other systems take other spellings for the same name.
        let lower = self.0.to_ascii_lowercase();
        let mut names =
            lower.split('/').map(|name| name.split(':').next().unwrap_or(name).trim_end_matches(['.', ' ']));
        names.any(|name| matches!(name, ".git" | "git~1") || name.starts_with(".ues-") && !name.ends_with(".json"))
    }

    pub fn parent(&self) -> Self {
        Self::new(self.0.rsplit_once('/').map_or("", |(parent, _)| parent))
    }

    /// This path, and each folder above it up to the root.
    pub fn and_above(&self) -> impl Iterator<Item = RepoPath> + use<> {
        std::iter::successors(Some(self.clone()), |folder| (!folder.is_root()).then(|| folder.parent()))
    }

    /// The rest of this path below `folder`, which is empty for the folder itself.
    pub fn below(&self, folder: &RepoPath) -> Option<&str> {
        let rest = self.0.strip_prefix(&folder.0)?;
        if folder.is_root() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    pub fn is_in(&self, folder: &RepoPath) -> bool {
        self.below(folder).is_some()
    }

    /// This path as someone in `folder` would write it.
    pub fn seen_from(&self, folder: &RepoPath) -> String {
        match self.below(folder) {
            Some(rest) => Self::new(rest).to_string(),
            None => format!("../{}", self.seen_from(&folder.parent())),
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut parts = self.0.split('\0');
        let mut bytes = Vec::from(parts.next().unwrap_or_default());
        for part in parts {
            let (digits, rest) = part.split_at_checked(2).unwrap_or(("", part));
            bytes.extend(u8::from_str_radix(digits, 16));
            bytes.extend_from_slice(rest.as_bytes());
        }
        bytes
    }

    pub fn under(&self, root: &Path) -> PathBuf {
        if self.is_root() { root.to_owned() } else { root.join(self.to_bytes().into_path_buf_lossy()) }
    }
}

/// Whether Windows cannot give a file this name.
pub fn is_reserved_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).to_ascii_lowercase();
    let is_port = matches!(stem.as_bytes(), [b'c', b'o', b'm', b'1'..=b'9'] | [b'l', b'p', b't', b'1'..=b'9']);
    is_port || matches!(stem.as_str(), "con" | "prn" | "aux" | "nul") || name.ends_with('.')
}

impl Borrow<str> for RepoPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_root() { f.write_str(".") } else { f.write_str(&self.0.replace('\0', "\\x")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_are_not_utf8_come_back_exactly() {
        let name = b"caf\xe9/ghi ch\xc3\xba\xff.txt";
        assert_eq!(RepoPath::from_bytes(name).to_bytes(), name);
    }

    #[test]
    fn a_path_that_leaves_the_root_is_not_within_it() {
        let within = |path: &str| RepoPath::within(Path::new("/repo"), Path::new(path)).map(|path| path.to_string());
        assert_eq!(within("src/../lib/./a.rs").as_deref(), Some("lib/a.rs"));
        assert_eq!(within("/repo/a").as_deref(), Some("a"));
        assert_eq!(within("../repo-other/a"), None);
        assert_eq!(within("/etc/passwd"), None);
    }

    #[test]
    fn state_is_known_by_every_name_that_a_file_system_has_for_it() {
        let names =
            [".UES-memory/a", "a/.git./config", "GIT~1/hooks", ".git::$INDEX_ALLOCATION/a", ".github", ".ues.toml"];
        assert_eq!(names.map(|name| RepoPath::new(name).is_state()), [true, true, true, true, false, false]);
    }

    #[test]
    fn a_sibling_with_the_same_prefix_is_not_below_a_folder() {
        assert_eq!(RepoPath::new("web/a").below(&RepoPath::new("web")), Some("a"));
        assert_eq!(RepoPath::new("webapp/a").below(&RepoPath::new("web")), None);
    }
}
