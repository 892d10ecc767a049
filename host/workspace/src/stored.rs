//! The versioned JSON in which bundles, journals and sandboxes are kept.

use std::fs;
use std::path::Path;

use anyhow::{Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ues_core::{Entry, FileChange, Problem, RepoPath};

use crate::files::write_durable;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Versioned<T> {
    schema_version: u32,
    content: T,
}

pub fn save<T: Serialize>(path: &Path, content: &T) -> Result<()> {
    write_durable(path, &serde_json::to_vec(&Versioned { schema_version: VERSION, content })?)
}

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<T> {
    match fs::read(path).ok().and_then(|bytes| serde_json::from_slice::<Versioned<T>>(&bytes).ok()) {
        Some(Versioned { schema_version: VERSION, content }) => Ok(content),
        _ => bail!(Problem::new(
            "unreadable-journal",
            format!("an interrupted run left {}, which is damaged or from a newer UES", path.display()),
            "look over `git diff` for that run's edits, then delete that file",
        )),
    }
}

/// The format also has entries for folders and for Git's own files, which no tree holds.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum StoredEntry {
    File(Entry),
    Other { kind: String, area: String },
}

impl StoredEntry {
    pub fn file(&self) -> Option<Entry> {
        match self {
            Self::File(entry) => Some(*entry),
            Self::Other { .. } => None,
        }
    }

    pub fn is_sound(&self) -> bool {
        match self {
            Self::File(_) => true,
            Self::Other { kind, area } => kind == "folder" || area == "git",
        }
    }
}

#[derive(Deserialize)]
pub struct StoredChange {
    pub path: RepoPath,
    pub before: Option<StoredEntry>,
    pub after: Option<StoredEntry>,
}

impl StoredChange {
    pub fn of_files(&self) -> FileChange {
        let [before, after] = [&self.before, &self.after].map(|entry| entry.as_ref()?.file());
        FileChange { path: self.path.clone(), before, after }
    }
}
