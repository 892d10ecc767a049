//! `ues undo`: takes back the last change that a run kept.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::Serialize;
use ues_core::{Problem, RepoPath};
use ues_workspace::{Bundle, Lock, Overlap, Store, Workspace};

#[derive(Serialize)]
pub struct Undone {
    pub undone: Vec<RepoPath>,
    /// The change that was taken back.
    pub patch: PathBuf,
}

pub(crate) fn folder(workspace: &Workspace) -> PathBuf {
    workspace.private_dir().join("last-change")
}

/// Edits made since are kept, and where they touch the same lines, nothing is changed.
pub fn undo(workspace: &Workspace) -> Result<Undone> {
    let store = &Store::open(workspace)?;
    let (lock, _) = Lock::take(store)?;
    let Some(change) = Bundle::load(&folder(workspace), store)? else {
        bail!(Problem::new(
            "nothing-to-undo",
            "there is no change of a run to undo here",
            "only the last one can be undone, once"
        ));
    };
    let name = format!("undone-{}", ues_ledger::new_id());
    let patch = store.set_aside(&change.changes, &name)?.unwrap_or_default();
    let hint = format!("take it back by hand; the run's change is in {}", patch.display());
    if lock.apply(&change.reversed(), Overlap::Merge, None)?.map_err(|clash| clash.problem(hint))?.written.is_empty() {
        let hint = "if it is on another branch or in the stash, undo it there";
        bail!(Problem::new("nothing-to-undo", "the last run's change is not in the working tree", hint));
    }
    Bundle::discard(&folder(workspace));
    Ok(Undone { undone: change.paths().cloned().collect(), patch })
}
