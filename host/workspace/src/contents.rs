use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use ues_core::{Entry, Kind, RepoPath, text};
use ues_lang::Files;

use crate::{Store, Workspace};

/// Reads the files that a tree lists.
#[derive(Clone)]
pub enum Contents {
    /// From the working tree, as they are now.
    OnDisk(PathBuf),
    /// As they are in the tree, whatever has been saved since.
    Stored(Store),
}

impl Contents {
    pub fn on_disk(workspace: &Workspace) -> Self {
        Self::OnDisk(workspace.root().to_owned())
    }

    /// `None` for anything but a regular file.
    pub fn open(&self, path: &RepoPath, entry: &Entry) -> Option<File> {
        match self {
            _ if entry.kind != Kind::File => None,
            Self::OnDisk(root) => File::open(path.under(root)).ok(),
            Self::Stored(store) => store.file(path, entry).ok(),
        }
    }

    /// The text of a regular file, with LF line endings. `None` for a binary file, or one over `max_bytes`.
    pub fn text(&self, path: &RepoPath, entry: &Entry, max_bytes: usize) -> Option<String> {
        let mut bytes = Vec::new();
        self.open(path, entry)?.take(max_bytes as u64 + 1).read_to_end(&mut bytes).ok()?;
        text::plain(&bytes).filter(|_| bytes.len() <= max_bytes)
    }
}

/// Reads the files as they are on disk now.
impl Files for Workspace {
    fn root(&self) -> &Path {
        self.root()
    }

    fn focus(&self) -> &RepoPath {
        self.focus()
    }

    fn text(&self, path: &RepoPath, entry: &Entry, max_bytes: usize) -> Option<String> {
        Contents::on_disk(self).text(path, entry, max_bytes)
    }
}

impl Files for Store {
    fn root(&self) -> &Path {
        self.workspace().root()
    }

    fn focus(&self) -> &RepoPath {
        self.workspace().focus()
    }

    fn text(&self, path: &RepoPath, entry: &Entry, max_bytes: usize) -> Option<String> {
        self.contents().text(path, entry, max_bytes)
    }
}
