//! The temporary folders of the commands in one view.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::files;

/// Starts the name of each, in the system's folder of temporary files.
pub const PREFIX: &str = "ues-scratch-";
pub const LOCK: &str = "lock";

pub struct Scratch {
    root: PathBuf,
    /// Tells it from one that a killed run has left.
    _lock: fs::File,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let root = files::resolve_links(&tempfile::Builder::new().prefix(PREFIX).tempdir()?.keep());
        crate::sys::set_mode(&root, 0o700)?;
        let lock = fs::File::create(root.join(LOCK))?;
        lock.lock_shared()?;
        let scratch = Self { root, _lock: lock };
        [scratch.open().join("tmp"), scratch.shown(), scratch.unseen()].iter().try_for_each(fs::create_dir_all)?;
        Ok(scratch)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// What commands may write.
    pub fn open(&self) -> PathBuf {
        self.root.join("open")
    }

    /// What they may only read.
    pub fn shown(&self) -> PathBuf {
        self.root.join("shown")
    }

    /// What lies behind their private folders. They cannot reach it by this name, and so cannot put a link in its place.
    pub(crate) fn unseen(&self) -> PathBuf {
        self.root.join("unseen")
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = files::remove_all(&self.root);
    }
}
