//! The folder in the user's cache that one view has to itself.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::{Workspace, files};

/// Holds the path of the working tree that the slots beside it are for.
pub const OWNER: &str = "root";
/// Starts the name of the folder that takes an overlay's writes.
pub const LAYERS: &str = "layers-";

/// Is in a slot for as long as its copy may hold secrets.
pub const IN_USE: &str = "in-use";

pub struct Slot {
    pub folder: PathBuf,
    _lock: File,
}

impl Slot {
    /// The first that is free, so that the same few stay warm.
    pub fn take(workspace: &Workspace) -> Result<Self> {
        let cache = files::resolve_links(&workspace.user().cache);
        let all = cache.join("views").join(workspace.id());
        files::create_private_dir(&all)?;
        files::write_atomic(&all.join(OWNER), workspace.root().as_os_str().as_encoded_bytes())?;
        let mut number = 0;
        loop {
            let lock = files::open_state(&all.join(format!("{number}.lock")))?;
            match lock.try_lock() {
                Err(fs::TryLockError::WouldBlock) => number += 1,
                locked => {
                    locked?;
                    let folder = all.join(number.to_string());
                    clear_leftovers(&folder);
                    return Ok(files::create_private_dir(&folder).map(|()| Self { folder, _lock: lock })?);
                }
            }
        }
    }
}

/// Removes what a killed process has left in a slot whose lock is ours.
pub fn clear_leftovers(folder: &Path) {
    let is_layers =
        |path: &PathBuf| path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(LAYERS.as_bytes()));
    let is_spoilt = folder.join(IN_USE).exists();
    files::entries(folder)
        .into_iter()
        .filter(|it| is_spoilt || is_layers(it))
        .for_each(|old| drop(files::remove_all(&old)));
}
