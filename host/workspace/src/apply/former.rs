//! Reads the journal of a run that worked in the user's own files, as UES 0.1.0 did, and takes that run back.

use std::collections::BTreeMap;
use std::fs::{self, File};

use anyhow::Result;
use serde::Deserialize;
use ues_core::{Area, Digest, Entry, FileChange, RepoPath, Tree};

use super::Recovery;
use crate::stored::{self, StoredChange, StoredEntry};
use crate::sys::Stat;
use crate::{Store, Workspace, disk, files, git, scan};

/// Its commands outlived its last heartbeat by at most this many nanoseconds.
const SLACK: u64 = 750_000_000;

/// Its trees, as differences from the one that it started on.
#[derive(Deserialize)]
struct Progress {
    /// What the disk would hold without the run.
    base: Vec<StoredChange>,
    now: Vec<StoredChange>,
    /// Its change, while a replay had other content in its place.
    held: Vec<StoredChange>,
    /// Whether a command of its own may have been writing.
    writing: bool,
}

pub fn is_left(workspace: &Workspace) -> bool {
    workspace.private_dir().join("journal.json").exists()
}

pub fn recover(store: &Store) -> Result<Option<Recovery>> {
    let folder = store.workspace().private_dir();
    let recovery = is_left(store.workspace()).then(|| take_back(store)).transpose()?;
    for name in ["journal.json", "start.json", "alive", "objects"] {
        files::remove_all(&folder.join(name))?;
    }
    Ok(recovery.filter(|recovery| recovery.patch.is_some()))
}

fn take_back(store: &Store) -> Result<Recovery> {
    let (workspace, folder) = (store.workspace(), store.workspace().private_dir());
    let start: BTreeMap<RepoPath, StoredEntry> = stored::load(&folder.join("start.json"))?;
    let progress: Progress = stored::load(&folder.join("journal.json"))?;
    let until = fs::metadata(folder.join("alive")).map_or(0, |meta| Stat::of(&meta).modified + SLACK);
    let with =
        |tree: &Tree, changes: &[StoredChange]| tree.after(&Vec::from_iter(changes.iter().map(StoredChange::of_files)));
    let start: Tree = start.into_iter().filter_map(|(path, entry)| Some((path, entry.file()?))).collect();
    let (base, mut left) = (with(&start, &progress.base), with(&start, &progress.now));

    if progress.writing {
        store.follow(left.entries().filter(|(_, entry)| entry.area == Area::Ignored).map(|(path, _)| path.clone()));
        let is_its_own = |change: &FileChange| {
            // A deleted file has no time, but its folder has.
            let changed = workspace.path(&change.path).ancestors().find_map(|path| fs::symlink_metadata(path).ok());
            changed.is_some_and(|meta| Stat::of(&meta).changed <= until)
        };
        left = left.after(left.diff(&store.snapshot()?).iter().filter(|change| is_its_own(change)));
    }
    let written = base.diff(&left);
    let attempt = if progress.held.is_empty() { written.clone() } else { base.diff(&with(&base, &progress.held)) };
    for FileChange { path, before, after } in written.iter().chain(&attempt) {
        let stored = |entry: &Entry| File::open(folder.join("objects").join(entry.digest.to_string())).ok();
        before
            .iter()
            .chain(after)
            .filter_map(stored)
            .try_for_each(|content| store.put_file(path, content).map(drop))?;
    }

    let (sources, name) =
        (Vec::from_iter(attempt.into_iter().filter(FileChange::is_source)), format!("interrupted-{until}"));
    let patch = store.set_aside(&sources, &name)?;
    // No patch holds an ignored file, and the run only guessed from its time that it had written it.
    let ignored: Vec<_> =
        written.iter().filter(|it| !it.is_source()).filter_map(|it| Some((&it.path, it.after?))).collect();
    if !ignored.is_empty() {
        store.lay_out(ignored.into_iter(), &folder.join("removed").join(scan::now().to_string()))?;
    }
    let moved = workspace.git_dir().join("logs/HEAD").metadata().map_or(0, |meta| Stat::of(&meta).modified);
    let is_committed = moved > until.saturating_sub(SLACK) && written.iter().any(|it| is_in_head(store, it));
    let recovery = Recovery::take_back(store, &written, is_committed)?;
    recovery.restored.iter().for_each(|path| disk::remove_emptied(workspace.root(), path));
    Ok(Recovery { patch, ..recovery })
}

/// Whether HEAD has what the run wrote.
fn is_in_head(store: &Store, change: &FileChange) -> bool {
    let committed = git::committed(store.workspace(), &change.path).map(Digest::of);
    committed.is_some() && committed == change.after.map(|entry| entry.digest)
}
