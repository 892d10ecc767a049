//! `ues undo`: takes back the last change that a run kept.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::Serialize;
use ues_core::{Problem, RepoPath};
use ues_workspace::{Bundle, Overlap, Snapshot, Workspace, files};

#[derive(Serialize)]
pub struct Undone {
    pub undone: Vec<RepoPath>,
    /// The change that was taken back.
    pub patch: PathBuf,
}

fn folder(workspace: &Workspace) -> PathBuf {
    workspace.private_dir().join("last-change")
}

pub(crate) fn remember(snapshot: &Snapshot) -> Result<()> {
    if snapshot.changes().is_empty() { Ok(()) } else { snapshot.bundle(&folder(snapshot.workspace())).map(drop) }
}

/// Edits made since are kept, and where they touch the same lines, nothing is changed.
pub fn undo(workspace: &Workspace) -> Result<Undone> {
    let Some(change) = Bundle::load(&folder(workspace))? else {
        bail!(Problem::new(
            "nothing-to-undo",
            "there is no change of a run to undo here",
            "only the last one can be undone, once"
        ));
    };
    let patch = workspace.state_dir("work", "_attempts")?.join(format!("undone-{}.patch", ues_ledger::new_id()));
    files::write_atomic(&patch, &std::fs::read(change.write_patch()?)?)?;
    let reverse = change.reversed();
    let hint = format!("take it back by hand; the run's change is in {}", patch.display());
    if !reverse.apply_to(workspace, Overlap::Merge, &hint)? {
        let hint = "if it is on another branch or in the stash, undo it there";
        bail!(Problem::new("nothing-to-undo", "the last run's change is not in the working tree", hint));
    }
    Bundle::discard(&folder(workspace));
    Ok(Undone { undone: reverse.paths().cloned().collect(), patch })
}
