//! The files that a task may change and that it reads.

use globset::GlobBuilder;
use serde::Serialize;
use ues_core::RepoPath;

/// Limit: Plans | A path in a plan | {bytes} | Refused
const MAX_PATH_BYTES: usize = 1024;
const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// A file, a folder with all that is in it, or a glob, from the repository's root.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Pattern(String);

impl Pattern {
    /// Or what is wrong with it.
    pub fn parse(written: &str) -> Result<Self, &'static str> {
        let path = written.trim().replace('\\', "/");
        let mut parts = Vec::new();
        match path.as_bytes() {
            [] => return Err("is empty"),
            bytes if bytes.len() > MAX_PATH_BYTES => return Err("is longer than the limit of 1024 bytes"),
            [b'/', ..] | [b'~', b'/', ..] => return Err("is an absolute path"),
            [drive, b':', ..] if drive.is_ascii_alphabetic() => return Err("names a drive"),
            _ if path.contains(char::is_control) => return Err("holds a control character"),
            _ => {}
        }
        for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
            if part == ".." {
                parts.pop().ok_or("leads out of the repository")?;
            } else {
                parts.push(part);
            }
        }
        let path = RepoPath::new(parts.join("/"));
        if path.is_state() { Err("is Git's or UES's own state") } else { Ok(Self(path.as_str().into())) }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The folders and the file that it spells out before any wildcard. All that it matches is at or below them.
    pub fn fixed_parts(&self) -> impl Iterator<Item = &str> {
        self.0.split('/').take_while(|part| !part.is_empty() && !part.contains(WILDCARDS))
    }

    /// A name such as `[id].tsx` stands for itself too.
    pub fn covers(&self, path: &RepoPath) -> bool {
        let [own, path] = [self.0.as_str(), path.as_str()].map(|it| RepoPath::new(ues_lang::words::composed(it)));
        let glob = || GlobBuilder::new(own.as_str()).literal_separator(true).build().map(|it| it.compile_matcher());
        path.is_in(&own)
            || self.0.contains(WILDCARDS)
                && glob().is_ok_and(|glob| path.and_above().any(|it| glob.is_match(it.as_str())))
    }
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Scope {
    pub writes: Vec<Pattern>,
    pub reads: Vec<Pattern>,
    /// What it lists under `create` and `test`, which has to exist once it is done.
    #[serde(skip)]
    pub products: Vec<Pattern>,
    /// Whether it creates, modifies or deletes anything, beside what it lists under `test`.
    #[serde(skip)]
    pub edits_code: bool,
}

impl Scope {
    pub fn is_undeclared(&self) -> bool {
        self.writes.is_empty() && self.reads.is_empty()
    }

    /// Whether it may change anything.
    pub fn is_open(&self) -> bool {
        self.is_undeclared() || self.writes.iter().any(|pattern| pattern.0.is_empty())
    }

    pub fn allows(&self, path: &RepoPath) -> bool {
        self.is_open() || self.writes.iter().any(|pattern| pattern.covers(path))
    }
}
