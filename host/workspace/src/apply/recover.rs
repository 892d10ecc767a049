//! Takes back a change that was only partly written.

use std::io::Read;
use std::path::PathBuf;

use anyhow::Result;
use ues_core::text::listed;
use ues_core::{Area, Digest, Entry, FileChange, Kind, RepoPath};

use super::{Journal, Lock, former, write};
use crate::{Bundle, Store, Workspace, git, scan, stored};

/// What became of an interrupted run's change.
#[derive(Debug)]
pub struct Recovery {
    pub restored: Vec<RepoPath>,
    /// Edited or committed by the user since, and so left as they are.
    pub kept: Vec<RepoPath>,
    pub patch: Option<PathBuf>,
}

impl std::fmt::Display for Recovery {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "an earlier run was killed before its change was complete")?;
        if !self.restored.is_empty() {
            write!(f, "; its change to {} is undone", listed(&self.restored))?;
        }
        if !self.kept.is_empty() {
            write!(f, "; {} stayed, since you have edited or committed it", listed(&self.kept))?;
        }
        self.patch.iter().try_for_each(|patch| write!(f, "; the change is saved in {}", patch.display()))
    }
}

impl Recovery {
    /// Recovers the working tree if a process was killed while it wrote there, and no other is at work.
    pub fn attempt(workspace: &Workspace) -> Result<Option<Self>> {
        if !Journal::file(workspace).exists() && !former::is_left(workspace) {
            return Ok(None);
        }
        match Lock::take(&Store::open(workspace)?) {
            Err(error) if ues_core::Problem::code_of(&error) == Some("busy") => Ok(None),
            taken => Ok(taken?.1),
        }
    }

    pub(super) fn run(store: &Store) -> Result<Option<Self>> {
        let workspace = store.workspace();
        let (folder, root) = (Journal::bundle(workspace), workspace.root());
        if !Journal::file(workspace).exists() {
            Bundle::discard(&folder);
            return former::recover(store);
        }
        let journal: Journal = stored::load(&Journal::file(workspace))?;
        let changes = Bundle::load(&folder, store)?.map(|bundle| bundle.changes).unwrap_or_default();
        write::unstage(root, &changes);
        let mut recovery = Self::take_back(store, &changes, journal.head != git::head(workspace))?;
        journal.new_folders.iter().rev().for_each(|folder| drop(std::fs::remove_dir(folder.under(root))));
        let sources: Vec<_> = changes.into_iter().filter(FileChange::is_source).collect();
        // On a full disk there is no room for it, and the user's files matter more.
        recovery.patch = store.set_aside(&sources, &format!("interrupted-{}", scan::now())).unwrap_or_default();
        Journal::close(workspace)?;
        Bundle::discard(&folder);
        Ok(Some(recovery))
    }

    /// Puts back each file that holds what `changes` wrote. After a commit, the user has taken them as they are.
    pub(super) fn take_back(store: &Store, changes: &[FileChange], is_committed: bool) -> Result<Self> {
        let (root, mut undo, mut kept) = (store.workspace().root(), Vec::new(), Vec::new());
        for FileChange { path, before, after } in changes {
            let current = store.take(root, path, Area::Source)?;
            if Entry::same(current.as_ref(), before.as_ref()) {
                continue;
            }
            let is_torn = |whole: &Option<Entry>| before.is_some() && is_start_of(store, path, current, *whole);
            if !is_committed && (Entry::same(current.as_ref(), after.as_ref()) || is_torn(after) || is_torn(before)) {
                undo.push(FileChange { path: path.clone(), before: current, after: *before });
            } else {
                kept.push(path.clone());
            }
        }
        let blocked = write::blocked(root, &undo);
        kept.extend(undo.extract_if(.., |change| blocked.contains(&change.path)).map(|change| change.path));
        write::all(store, &undo)?;
        Ok(Self { restored: undo.into_iter().map(|change| change.path).collect(), kept, patch: None })
    }
}

/// Whether a file holds only the start of `whole`, as one does that was being written over.
fn is_start_of(store: &Store, path: &RepoPath, part: Option<Entry>, whole: Option<Entry>) -> bool {
    let is_start = |(part, whole): (Entry, Entry)| -> Result<bool> {
        let start = store.file(path, &whole)?.take(store.size(path, &part)?);
        Ok(Digest::of_copy(start, std::io::sink())? == part.digest)
    };
    let files = part.zip(whole).filter(|(part, whole)| [part.kind, whole.kind] == [Kind::File; 2]);
    files.is_some_and(|files| is_start(files).unwrap_or(false))
}
