//! A change with the content of both its sides, which outlives the tree that it was made in.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ues_core::text::listed;
use ues_core::{Area, Change, Kind, Problem, RepoPath};

use super::journal::{load, store};
use super::objects::Objects;
use super::{Merged, Overlap, Snapshot, write};
use crate::{Workspace, files};

pub struct Bundle {
    folder: PathBuf,
    pub(super) objects: Objects,
    pub(crate) changes: Vec<Change>,
}

impl Bundle {
    /// Replaces the bundle in `folder`. Its list of changes is written last, so a crash leaves it whole or absent.
    pub(crate) fn save(folder: &Path, changes: Vec<Change>, from: &Objects) -> Result<Self> {
        Self::discard(folder);
        let mut objects = Objects::open(folder.join("objects"))?;
        for entry in changes.iter().flat_map(|change| change.before.iter().chain(&change.after)) {
            if matches!(entry.kind, Kind::File | Kind::Link) {
                objects.put(&from.read(entry.digest)?)?;
            }
        }
        store(&folder.join("changes.json"), &changes)?;
        files::crash_point();
        Ok(Self { folder: folder.to_owned(), objects, changes })
    }

    /// `None` where there is none.
    pub fn load(folder: &Path) -> Result<Option<Self>> {
        let list = folder.join("changes.json");
        if !list.exists() {
            return Ok(None);
        }
        let damaged = || {
            let message = format!("the saved change in {} is damaged, or from a newer UES", folder.display());
            Problem::new("damaged-state", message, "delete that folder, and its work is done again")
        };
        let changes: Vec<Change> = load(&list).map_err(|_| damaged())?;
        // The folder may be in the repository, where anything could have written it.
        let is_sound = |change: &Change| {
            let is_name = |part| matches!(part, std::path::Component::Normal(_));
            let is_plain = change.path.under("".as_ref()).components().all(is_name)
                && change.path.to_bytes().split(|byte| *byte == b'/').all(|it| !matches!(it, b"" | b"."));
            let is_source = change.before.iter().chain(&change.after).all(|entry| entry.area != Area::Git);
            is_plain && is_source && !RepoPath::from_bytes(&change.path.to_bytes()).is_state()
        };
        ensure!(changes.iter().all(is_sound), damaged());
        Ok(Some(Self { folder: folder.to_owned(), objects: Objects::open(folder.join("objects"))?, changes }))
    }

    pub fn discard(folder: &Path) {
        let _ = fs::remove_file(folder.join("changes.json"));
        let _ = fs::remove_dir_all(folder);
    }

    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.changes.iter().map(|change| &change.path)
    }

    pub(crate) fn objects(&self) -> &Objects {
        &self.objects
    }

    /// Makes the change in a working tree, outside any run. `hint` is for when it does not fit. Says whether anything changed.
    pub fn apply_to(&self, workspace: &Workspace, overlap: Overlap, hint: &str) -> Result<bool> {
        let (mut snapshot, _) = Snapshot::take(workspace)?;
        let merged = snapshot.merge_in(&[(self, overlap)])?;
        let has_changed = !snapshot.changes().is_empty();
        snapshot.finish()?;
        let (Merged::Overlapping(paths) | Merged::Conflicting(paths)) = merged else { return Ok(has_changed) };
        let message = format!("nothing was changed, because of edits made meanwhile to {}", listed(paths));
        Err(Problem::new("edit-overlap", message, hint).into())
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// What takes the change back.
    pub fn reversed(mut self) -> Self {
        self.changes.iter_mut().for_each(|change| std::mem::swap(&mut change.before, &mut change.after));
        self
    }

    /// Writes it beside its folder as a patch, which is proven to apply.
    pub fn write_patch(&self) -> Result<PathBuf> {
        let path = self.folder.with_added_extension("patch");
        let patch =
            write::patch(&self.objects, &self.changes, true).context("the change cannot be saved as a patch")?;
        files::write_atomic(&path, &patch).map(|()| path)
    }
}

impl Snapshot {
    /// Saves our change in `folder`.
    pub fn bundle(&self, folder: &Path) -> Result<Bundle> {
        Bundle::save(folder, self.changes(), &self.objects)
    }
}
