//! What a run has done so far, on disk, so that the next command can undo it after `kill -9`.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use anyhow::{Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ues_core::{Change, Problem, RepoPath, Tree};

use crate::files::write_atomic;
use crate::sys::Stat;

const VERSION: u32 = 1;
const HEARTBEAT: Duration = Duration::from_millis(500);

/// The trees of a run, as differences from its starting tree.
#[derive(Serialize, Deserialize)]
pub struct Progress {
    pub base: Vec<Change>,
    pub now: Vec<Change>,
    /// Our own change, while a replay has other content in its place.
    pub held: Vec<Change>,
    pub opaque: BTreeSet<RepoPath>,
    /// Whether something of ours may have been writing.
    pub writing: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Versioned<T> {
    schema_version: u32,
    content: T,
}

pub struct Journal {
    folder: PathBuf,
    _heartbeat: mpsc::Sender<()>,
}

impl Journal {
    pub fn begin(folder: &Path, start: &Tree) -> Result<Self> {
        store(&folder.join("start.json"), start)?;
        // The time of this file tells a recovery until when changes were ours.
        let alive = File::create(folder.join("alive"))?;
        let (heartbeat, stopped) = mpsc::channel();
        std::thread::spawn(move || {
            while stopped.recv_timeout(HEARTBEAT) == Err(mpsc::RecvTimeoutError::Timeout) {
                let _ = alive.set_modified(SystemTime::now());
            }
        });
        Ok(Self { folder: folder.to_owned(), _heartbeat: heartbeat })
    }

    pub fn record(&self, progress: &Progress) -> Result<()> {
        store(&self.folder.join("journal.json"), progress)
    }

    pub fn exists(folder: &Path) -> bool {
        folder.join("journal.json").exists()
    }

    pub fn clear(folder: &Path) {
        for name in ["journal.json", "start.json", "alive"] {
            let _ = fs::remove_file(folder.join(name));
        }
    }

    /// The starting tree of an interrupted run, its progress, and the last moment at which it may have written.
    pub fn load(folder: &Path) -> Result<(Tree, Progress, u64)> {
        // Its commands outlive it only until their keepers notice.
        let slack = u64::try_from((HEARTBEAT + Duration::from_millis(250)).as_nanos())?;
        let until = fs::metadata(folder.join("alive")).map_or(0, |meta| Stat::of(&meta).modified + slack);
        Ok((load(&folder.join("start.json"))?, load(&folder.join("journal.json"))?, until))
    }
}

pub fn store<T: Serialize>(path: &Path, content: &T) -> Result<()> {
    write_atomic(path, &serde_json::to_vec(&Versioned { schema_version: VERSION, content })?)
}

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<T> {
    match fs::read(path).ok().and_then(|bytes| serde_json::from_slice::<Versioned<T>>(&bytes).ok()) {
        Some(Versioned { schema_version: VERSION, content }) => Ok(content),
        _ => bail!(Problem::new(
            "unreadable-journal",
            format!("an interrupted run left {}, which is damaged or from a newer UES", path.display()),
            "look over `git diff` for that run's edits, then delete journal.json in that folder",
        )),
    }
}
