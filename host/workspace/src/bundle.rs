//! A change with the content of both its sides, which outlives the process that made it.

use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ues_core::{Entry, FileChange, Kind, Problem, RepoPath};

use crate::store::Objects;
use crate::stored::{self, StoredChange, StoredEntry};
use crate::{Store, files};

pub struct Bundle {
    folder: PathBuf,
    pub changes: Vec<FileChange>,
}

/// Each file and link on either side.
pub(crate) fn contents(changes: &[FileChange]) -> impl Iterator<Item = (&RepoPath, &Entry)> {
    let sides = changes.iter().flat_map(|it| it.before.iter().chain(&it.after).map(|entry| (&it.path, entry)));
    sides.filter(|(_, entry)| entry.kind != Kind::Unreadable)
}

/// The folder may be in the repository, where anything could have written it.
fn is_sound(StoredChange { path, before, after }: &StoredChange) -> bool {
    path.under("".as_ref()).components().all(|part| matches!(part, Component::Normal(_)))
        && path.to_bytes().split(|byte| *byte == b'/').all(|it| !matches!(it, b"" | b"."))
        && !RepoPath::from_bytes(&path.to_bytes()).is_state()
        && before.iter().chain(after).all(StoredEntry::is_sound)
}

impl Bundle {
    /// Replaces the bundle in `folder`. Its list of changes is written last, so a crash leaves it whole or absent.
    pub fn save(folder: &Path, changes: Vec<FileChange>, store: &Store) -> Result<Self> {
        Self::discard(folder);
        let objects = Objects(folder.join("objects"));
        for (path, entry) in contents(&changes) {
            let copy = |file: &mut File| {
                store.copy(path, entry, file).map_err(io::Error::other)?;
                file.sync_data().map(|()| entry.digest)
            };
            objects.put_with(copy).with_context(|| format!("cannot write {}", folder.display()))?;
        }
        stored::save(&folder.join("changes.json"), &changes)?;
        Ok(Self { folder: folder.to_owned(), changes })
    }

    /// When the bundle in `folder` was saved, if there is one.
    pub fn saved_at(folder: &Path) -> Option<std::time::SystemTime> {
        files::written(&folder.join("changes.json"))
    }

    /// Gives its content to `store`. `None` where there is no bundle.
    pub fn load(folder: &Path, store: &Store) -> Result<Option<Self>> {
        let list = folder.join("changes.json");
        if !list.exists() {
            return Ok(None);
        }
        let damaged = || {
            let message = format!("the saved change in {} is damaged, or from a newer UES", folder.display());
            Problem::new("damaged-state", message, "delete that folder, and its work is done again")
        };
        let listed: Vec<StoredChange> = stored::load(&list).map_err(|_| damaged())?;
        ensure!(listed.iter().all(is_sound), damaged());
        let changes: Vec<FileChange> = listed.iter().map(StoredChange::of_files).collect();
        let objects = Objects(folder.join("objects"));
        for (path, entry) in contents(&changes) {
            let content = File::open(objects.path(entry.digest)).map_err(|_| damaged())?;
            ensure!(store.put_file(path, content)? == entry.digest, damaged());
        }
        Ok(Some(Self { folder: folder.to_owned(), changes }))
    }

    pub fn discard(folder: &Path) {
        let _ = fs::remove_file(folder.join("changes.json"));
        let _ = fs::remove_dir_all(folder);
    }

    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.changes.iter().map(|change| &change.path)
    }

    /// What takes the change back.
    pub fn reversed(&self) -> Vec<FileChange> {
        self.changes.iter().cloned().map(FileChange::reversed).collect()
    }

    /// Writes it beside its folder as a patch. Secrets stay out, and so do ignored files, which may hold some.
    pub fn write_patch(&self, store: &Store) -> Result<PathBuf> {
        let sources: Vec<_> =
            self.changes.iter().filter(|it| it.is_source() && !store.holds_secret(it)).cloned().collect();
        let path = self.folder.with_added_extension("patch");
        let patch = store.patch(&sources).context("the change cannot be saved as a patch")?;
        files::write_atomic(&path, &patch).map(|()| path)
    }
}
