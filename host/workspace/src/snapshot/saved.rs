//! Keeps what a rollback is about to remove.

use std::path::PathBuf;

use anyhow::Result;
use ues_core::{Area, Change, Entry, Kind};

use super::objects::Objects;
use super::write;
use crate::{Workspace, files, scan};

pub(super) fn save_patch(
    workspace: &Workspace,
    objects: &Objects,
    name: &str,
    changes: &[Change],
) -> Result<Option<PathBuf>> {
    let patch = write::patch(objects, changes, true)?;
    if patch.is_empty() {
        return Ok(None);
    }
    let path = workspace.state_dir("work", "_attempts")?.join(format!("{name}.patch"));
    files::write_atomic(&path, &patch)?;
    Ok(Some(path))
}

/// Copies the files that `undo` is about to replace into the user's state. Ignored files may hold secrets, so they
/// never go into a patch.
pub(super) fn save_files<'a>(
    workspace: &Workspace,
    objects: &Objects,
    undo: impl Iterator<Item = &'a Change>,
) -> Result<Option<PathBuf>> {
    let folder = workspace.private_dir().join("removed").join(scan::now().to_string());
    for change in undo {
        // Any `git status` rewrites the index, and what it lists is in the tree anyway.
        let is_index = |entry: &Entry| entry.area == Area::Git && change.path.name() == "index";
        if let Some(entry) = change.before.filter(|entry| entry.kind == Kind::File && !is_index(entry)) {
            objects.place(&entry, &files::rerooted(&change.path.under("".as_ref()), &folder))?;
        }
    }
    Ok(folder.exists().then_some(folder))
}
