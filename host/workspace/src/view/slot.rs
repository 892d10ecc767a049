//! The folder in the user's cache that one view has to itself.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::{Workspace, files};

/// Holds the path of the working tree that the slots beside it are for.
const OWNER: &str = "root";

pub struct Slot {
    pub folder: PathBuf,
    _lock: File,
}

impl Slot {
    /// The first that is free, so that the same few stay warm.
    pub fn take(workspace: &Workspace) -> Result<Self> {
        let cache = files::resolve_links(&workspace.user().cache);
        forget_vanished(&cache);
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
                    return Ok(files::create_private_dir(&folder).map(|()| Self { folder, _lock: lock })?);
                }
            }
        }
    }
}

/// Drops the copies that were made of working trees that are gone.
fn forget_vanished(cache: &Path) {
    for views in files::entries(&cache.join("views")) {
        if fs::read_to_string(views.join(OWNER)).is_ok_and(|root| Path::new(&root).try_exists().is_ok_and(|it| !it)) {
            let _ = files::remove_all(&cache.join("trees").join(views.file_name().unwrap_or_default()));
            let _ = files::remove_all(&views);
        }
    }
}
