//! Undoes a run that was killed.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use ues_core::text::listed;
use ues_core::{Area, Change, Entry, RepoPath, Tree};

use super::journal::Journal;
use super::objects::Objects;
use super::{lock, save_files, save_patch, write};
use crate::Workspace;
use crate::scan::Scanner;
use crate::sys::Stat;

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
        write!(f, "an earlier run was killed before its verdict")?;
        if !self.restored.is_empty() {
            write!(f, "; its change to {} is undone", listed(&self.restored))?;
        }
        if !self.kept.is_empty() {
            write!(f, "; {} stayed, since you have edited or committed it", listed(&self.kept))?;
        }
        self.patch.iter().try_for_each(|patch| write!(f, "; the attempt is saved in {}", patch.display()))
    }
}

impl Recovery {
    /// Recovers the working tree if its last run was killed and no run is going on.
    pub fn attempt(workspace: &Workspace) -> Result<Option<Self>> {
        if !Journal::exists(&workspace.private_dir()) {
            return Ok(None);
        }
        match lock(workspace) {
            Ok(_lock) => Self::run(workspace),
            Err(_) => Ok(None),
        }
    }

    pub(super) fn run(workspace: &Workspace) -> Result<Option<Self>> {
        let folder = workspace.private_dir();
        if !Journal::exists(&folder) {
            return Ok(None);
        }
        let (start, progress, until) = Journal::load(&folder)?;
        let mut objects = Objects::open(folder.join("objects"))?;
        let mut scanner = Scanner::new(workspace);
        scanner.opaque = progress.opaque;
        let mut current = scanner.everything()?;
        objects.hold(workspace.root(), &mut current)?;

        let (base, mut left) = (start.with(&progress.base), start.with(&progress.now));
        if progress.writing {
            for change in left.diff(&current) {
                // A deleted file has no time, but its folder has.
                let path = workspace.path(&change.path);
                let changed = path.ancestors().find_map(|path| fs::symlink_metadata(path).ok());
                if changed.is_some_and(|meta| Stat::of(&meta).changed <= until) {
                    left.set(&change.path, change.after);
                }
            }
        }
        let committed = moved_head(workspace, &left, &current);
        let (undo, kept): (Vec<Change>, Vec<Change>) = (left.diff(&base).into_iter())
            .partition(|change| !committed && Entry::same(change.before.as_ref(), current.get(change.path.as_str())));

        let attempt = if progress.held.is_empty() { base.diff(&left) } else { progress.held };
        let sources: Vec<Change> = attempt.into_iter().filter(Change::is_source).collect();
        let patch = save_patch(workspace, &objects, &format!("interrupted-{until}"), &sources)?;
        save_files(workspace, &objects, undo.iter().filter(|change| !change.is_source()))?;
        write::apply(&objects, workspace.root(), &undo)?;
        Journal::clear(&folder);

        let names =
            |changes: Vec<Change>| changes.into_iter().filter(Change::is_source).map(|change| change.path).collect();
        let recovery = Self { restored: names(undo), kept: names(kept), patch };
        Ok((recovery.patch.is_some()).then_some(recovery))
    }
}

/// Whether the user has since committed, or gone to another branch.
fn moved_head(workspace: &Workspace, left: &Tree, current: &Tree) -> bool {
    let branch = crate::git::branch(workspace).map(|branch| format!("/refs/heads/{branch}"));
    left.diff(current).iter().filter_map(|change| change.after.map(|entry| (change.path.as_str(), entry))).any(
        |(path, entry)| {
            let is_head = path.ends_with("/HEAD") && !path.contains("/refs/");
            entry.area == Area::Git && (is_head || branch.as_ref().is_some_and(|branch| path.ends_with(branch)))
        },
    )
}
