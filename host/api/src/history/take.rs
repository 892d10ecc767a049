//! `ues undo` and `ues apply`: a run's change goes out of the user's files, or into them.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use serde::Serialize;
use ues_core::{Problem, RepoPath};
use ues_ledger::TraceId;
use ues_ledger::runs::RunRecord;
use ues_work::item::Item;
use ues_workspace::{Bundle, Lock, Overlap, Store, Workspace};

use super::fate::{Fate, Trees};
use super::shelf::{Note, Shelf};
use crate::question::Asked;

#[derive(Serialize)]
pub struct Undone {
    pub undone: Vec<RepoPath>,
    /// The change that was taken back.
    pub patch: PathBuf,
    pub run: TraceId,
    pub task: Option<String>,
}

#[derive(Serialize)]
pub struct Taken {
    pub applied: Vec<RepoPath>,
    pub run: TraceId,
    /// What the run made of the change.
    pub verdict: Option<String>,
}

/// By default the latest that is still applied. Call it with the tree's lock.
pub(super) fn applied_one(workspace: &Workspace, name: Option<&str>, code: &'static str) -> Result<Shelf> {
    let applied = Shelf::applied_ones(workspace)?;
    let named = name.map(|name| super::find_run(workspace, name)).transpose()?;
    let message = match &named {
        Some(id) => format!("the run {id} has no change in your files"),
        None => "there is no change of a run in your files".into(),
    };
    let hint = "`ues log` says what became of each; for a change of your own, which `ues verify` only judges, use Git";
    let found = applied.into_iter().find(|it| named.as_ref().is_none_or(|id| *id == it.id));
    Ok(found.ok_or_else(|| Problem::new(code, message, hint))?)
}

fn tell_work(workspace: &Workspace, note: Option<&Note>, text: &str) {
    let slug = note.and_then(|it| it.work.as_ref()?.parse().ok());
    let _ = slug.map(|slug| Item::open(workspace, slug)?.decide(text));
}

/// Edits made since are kept, and where they touch the same lines, nothing is changed.
pub fn undo(workspace: &Workspace, name: Option<&str>) -> Result<Undone> {
    let store = &Store::open(workspace)?;
    let (lock, _) = Lock::take(store)?;
    let shelf = applied_one(workspace, name, "nothing-to-undo")?;
    let (id, nothing) = (&shelf.id, |message: String, hint: String| Problem::new("nothing-to-undo", message, hint));
    let trees = name.is_none().then(|| Trees::read(store)).transpose()?;
    if let Some(trees) = trees.filter(|it| it.fate(&shelf).is_ok_and(|fate| fate == Fate::Committed)) {
        let earlier = Shelf::applied_ones(workspace)?.into_iter().find(|it| trees.fate(it).ok() == Some(Fate::Applied));
        let earlier = earlier.map(|it| format!("; `ues undo {}` takes back the run before it", it.id));
        let hint = format!("use `git revert`, or `ues undo {id}` for your files alone{}", earlier.unwrap_or_default());
        bail!(nothing(format!("the change of the run {id} is committed"), hint));
    }
    let Some(change) = shelf.change(store)? else { bail!("the change of the run {id} is gone") };
    let patch = store.set_aside(&change.changes, &format!("undone-{id}"))?.unwrap_or_default();
    let hint = format!("undo any later run first, or take it back by hand; its change is in {}", patch.display());
    let done = lock.apply(&change.reversed(), Overlap::Merge, None)?.map_err(|clash| clash.problem(hint))?;
    let hint = "if it is on another branch or in the stash, undo it there; `ues undo RUN` takes back an earlier one";
    let message = format!("the change of the run {id} is not in the working tree");
    ensure!(!done.written.is_empty(), nothing(message, hint.into()));

    Bundle::discard(&shelf.saved());
    std::fs::rename(shelf.applied(), shelf.saved())?;
    let note = shelf.update(|note| (note.is_undone, note.commit) = (true, None))?;
    note.iter().flat_map(|it| &it.memory).try_for_each(|memory| ues_solve::memory::forget(workspace, memory))?;
    tell_work(workspace, note.as_ref(), "Its change was taken back with `ues undo`.");
    if Asked::find(workspace, Some(&id.to_string())).is_ok() {
        Asked::forget(workspace);
    }
    let task = RunRecord::genuine(workspace, id).ok().map(|it| it.task);
    Ok(Undone { undone: change.paths().cloned().collect(), patch, run: id.clone(), task })
}

/// Writes a run's saved attempt, or a change that was undone, whatever its verdict.
pub fn apply(workspace: &Workspace, name: Option<&str>) -> Result<Taken> {
    let store = &Store::open(workspace)?;
    let (lock, _) = Lock::take(store)?;
    let shelf = Shelf::of(workspace, &super::find_run(workspace, name.unwrap_or("last"))?);
    let (id, hint) =
        (&shelf.id, "`ues log` says which runs have one, and older attempts are patches in .ues-work/_attempts");
    let none = || Problem::new("nothing-to-apply", format!("the run {id} has no saved change"), hint);
    let change = shelf.change(store)?.ok_or_else(none)?;
    let done = lock.apply(&change.changes, Overlap::Merge, Some(&shelf.applied()))?;
    let done = done.map_err(|clash| clash.problem("put those edits aside, or go on with `ues run --continue`"))?;
    let message = format!("your files hold the change of the run {id} already");
    ensure!(!done.written.is_empty(), Problem::new("nothing-to-apply", message, "`ues verify` judges it"));

    Bundle::discard(&shelf.saved());
    let note = shelf.update(|note| (note.is_undone, note.commit) = (false, None))?;
    tell_work(workspace, note.as_ref(), "Its saved change was written with `ues apply`.");
    let verdict = RunRecord::genuine(workspace, id).ok().and_then(|it| Some(it.ending?.verdict));
    Ok(Taken { applied: done.written.into_iter().map(|it| it.path).collect(), run: id.clone(), verdict })
}
