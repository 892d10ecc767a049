//! What a user does with runs that have ended: list, show, continue, undo, apply and commit them.

mod commit;
mod fate;
mod follow_up;
pub(crate) mod shelf;
mod take;

use anyhow::Result;
use serde::Serialize;
use ues_core::Problem;
use ues_core::text::clip;
use ues_ledger::runs::{self, RunRecord};
use ues_ledger::{TraceId, trace};
use ues_workspace::Workspace;

pub use self::commit::{Committed, commit};
pub use self::fate::{Aftermath, Fate, Fates};
pub use self::follow_up::{Follow, follow_up};
use self::shelf::Shelf;
pub use self::take::{Taken, Undone, apply, undo};

/// A run, and what has become of its change.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    #[serde(flatten)]
    pub record: RunRecord,
    #[serde(flatten)]
    pub outcome: Aftermath,
    pub live: bool,
}

/// The work items whose change has been taken back.
pub fn undone_work(workspace: &Workspace) -> Vec<String> {
    let notes = Shelf::all(workspace).into_iter().filter_map(|it| it.note().ok().flatten());
    notes.filter(|it| it.is_undone).filter_map(|it| it.work).collect()
}

fn run(workspace: &Workspace, (id, record): (TraceId, RunRecord), fates: &Fates) -> Run {
    let live = record.ending.is_none() && trace::is_live(workspace, &id);
    Run { outcome: fates.of(&id), live, record }
}

/// Newest first.
pub fn log(workspace: &Workspace, limit: usize) -> Result<Vec<Run>> {
    let fates = Fates::new(workspace);
    Ok(runs::newest(workspace, limit)?.into_iter().map(|it| run(workspace, it, &fates)).collect())
}

pub fn show(workspace: &Workspace, name: &str) -> Result<Run> {
    let id = find(workspace, name)?;
    Ok(run(workspace, (id.clone(), RunRecord::genuine(workspace, &id)?), &Fates::new(workspace)))
}

/// `name` is `last`, a run's id, or the six digits at the end of that.
fn find(workspace: &Workspace, name: &str) -> Result<TraceId> {
    let unknown = |message: String, hint| Problem::new("unknown-run", message, hint).into();
    if name == "last" {
        let none = || unknown(format!("{} has no runs yet", workspace.root().display()), "start one with `ues run`");
        return runs::newest(workspace, 1)?.pop().map(|(id, _)| id).ok_or_else(none);
    }
    let mut ids = runs::ids(workspace).into_iter().chain(Shelf::all(workspace).into_iter().map(|it| it.id));
    ids.find(|id| id.is_named(name)).ok_or_else(|| {
        unknown(
            format!("there is no run named {}", clip(name, 60)),
            if name.contains(' ') { "a commit's message goes after -m" } else { "`ues log` lists them" },
        )
    })
}

/// The same, where `last` passes over those of `ues verify`, which have no change of their own.
fn find_run(workspace: &Workspace, name: &str) -> Result<TraceId> {
    const MAX_SEARCHED: usize = 200;
    let newest = if name == "last" { runs::newest(workspace, MAX_SEARCHED)? } else { Vec::new() };
    let is_run = |id: &TraceId| Shelf::of(workspace, id).note().is_ok_and(|it| it.is_some());
    newest.into_iter().map(|(id, _)| id).find(is_run).map_or_else(|| find(workspace, name), Ok)
}
