//! The one place where the user's files are written: all of a change, or none of it.
//!
//! Both sides of each file go into a journal first. While the journal stands, a failure or the next command takes the
//! change back. Removing it is the moment at which the change is made.

mod former;
mod recover;
mod write;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use ues_core::{FileChange, Problem, RepoPath, Tree};

pub use self::recover::Recovery;
pub(crate) use self::write::STAGED;
use crate::{Bundle, Clash, Overlap, Store, Workspace, disk, files, git, stored};

/// The right to change a working tree, which one process has at a time.
pub struct Lock {
    store: Store,
    _file: File,
}

pub struct Applied {
    /// The user's files with the change in them.
    pub tree: Tree,
    /// What was written, which is nothing where a file held its change already.
    pub written: Vec<FileChange>,
}

/// Stands beside the bundle of what is being written.
#[derive(Serialize, Deserialize)]
struct Journal {
    head: Option<String>,
    /// The folders that are made for new files.
    new_folders: Vec<RepoPath>,
}

impl Journal {
    fn bundle(workspace: &Workspace) -> PathBuf {
        workspace.private_dir().join("applying")
    }

    fn file(workspace: &Workspace) -> PathBuf {
        workspace.private_dir().join("applying.json")
    }

    fn close(workspace: &Workspace) -> Result<()> {
        fs::remove_file(Self::file(workspace))?;
        let _ = File::open(workspace.private_dir()).and_then(|folder| folder.sync_all());
        files::crash_point();
        Ok(())
    }
}

impl Lock {
    /// Also takes back what a killed process had begun to write.
    pub fn take(store: &Store) -> Result<(Self, Option<Recovery>)> {
        let workspace = store.workspace();
        let path = workspace.git_dir().join("ues-run.lock");
        let file = files::open_state(&path)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(fs::TryLockError::WouldBlock) => bail!(Problem::new(
                "busy",
                format!("another UES run is working in {}", workspace.root().display()),
                "wait for it to end, or give this task its own checkout with `git worktree add`",
            )),
            Err(fs::TryLockError::Error(error)) => {
                Err(error).with_context(|| format!("cannot lock {}", path.display()))?
            }
        }
        Ok((Self { store: store.clone(), _file: file }, Recovery::run(store)?))
    }

    /// Merges `changes` with whatever the user has saved, and writes them. What was written is left as a bundle in
    /// `record`, from which it can be undone.
    pub fn apply(
        &self,
        changes: &[FileChange],
        overlap: Overlap,
        record: Option<&Path>,
    ) -> Result<Result<Applied, Clash>> {
        let (store, workspace) = (&self.store, self.store.workspace());
        // An ignored file may be in the way of a new one.
        store.follow(changes.iter().filter(|it| !is_renamed_by_case(it, changes, workspace)).map(|it| it.path.clone()));
        let now = store.snapshot()?;
        let tree = match store.merge(&now, changes, overlap)? {
            Ok(tree) => tree,
            Err(clash) => return Ok(Err(clash)),
        };
        let written = now.diff(&tree);
        let blocked = write::blocked(workspace.root(), &written);
        if !blocked.is_empty() {
            return Ok(Err(Clash(blocked)));
        }
        if written.is_empty() {
            return Ok(Ok(Applied { tree, written }));
        }

        let folder = Journal::bundle(workspace);
        let journal =
            Journal { head: git::head(workspace), new_folders: write::new_folders(workspace.root(), &written) };
        let saved = Bundle::save(&folder, written.clone(), store)
            .and_then(|_| stored::save(&Journal::file(workspace), &journal));
        if let Err(error) = saved.and_then(|()| write::all(store, &written)) {
            Recovery::run(store).with_context(|| format!("{error:#}, and what was written could not be taken back"))?;
            return match error.downcast::<write::Overtaken>() {
                Ok(write::Overtaken(path)) => Ok(Err(Clash(vec![path]))),
                Err(error) => Err(cannot_apply(&error).into()),
            };
        }
        Journal::close(workspace)?;
        for change in written.iter().filter(|change| change.after.is_none()) {
            disk::remove_emptied(workspace.root(), &change.path);
        }
        if let Some(record) = record {
            Bundle::discard(record);
            let _ = files::create_private_dir(&record.with_file_name(""));
            let _ = fs::rename(&folder, record).or_else(|_| Bundle::save(record, written.clone(), store).map(drop));
        }
        Bundle::discard(&folder);
        Ok(Ok(Applied { tree, written }))
    }
}

/// Where letter case does not count, the new name of such a file is taken by the old one.
fn is_renamed_by_case(change: &FileChange, all: &[FileChange], workspace: &Workspace) -> bool {
    let is_old_name = |other: &FileChange| {
        other.after.is_none() && other.path.as_str().to_lowercase() == change.path.as_str().to_lowercase()
    };
    change.before.is_none() && disk::metadata(workspace.root(), &change.path).is_some() && all.iter().any(is_old_name)
}

fn cannot_apply(error: &anyhow::Error) -> Problem {
    let hint = "your files are as they were; free some space or mend the permissions, and try again";
    Problem::new("apply-failed", format!("the change could not be applied: {error:#}"), hint)
}
