//! Compiled components. Loading one runs its machine code unchecked, so it matters who could have written it.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use ues_core::Digest;
use ues_workspace::{UserDirs, files};
use wasmtime::Engine;
use wasmtime::component::Component;

/// An author's rebuilds, and earlier versions' code, would otherwise pile up.
const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);

pub(crate) struct Cache {
    /// `None` where the project could write it.
    folder: Option<PathBuf>,
    engine: Engine,
}

fn folder(user: &UserDirs) -> PathBuf {
    user.cache.join("compiled")
}

impl Cache {
    pub fn new(user: &UserDirs, project: &Path, engine: &Engine) -> Self {
        Self {
            folder: Some(folder(user)).filter(|folder| !user.is_in_project(folder, project)),
            engine: engine.clone(),
        }
    }

    fn path(&self, sha256: Digest) -> Option<PathBuf> {
        let mut engine = DefaultHasher::new();
        self.engine.precompile_compatibility_hash().hash(&mut engine);
        Some(self.folder.as_ref()?.join(format!("{sha256}-{:x}.cwasm", engine.finish())))
    }

    pub fn get(&self, sha256: Digest) -> Option<Component> {
        let path = self.path(sha256).filter(|path| File::open(path).is_ok_and(|file| files::is_sealed(&file)))?;
        #[expect(unsafe_code, reason = "loading compiled code is what a compile cache is")]
        // SAFETY: `put` wrote this file whole and sealed it. It is the user's own, outside the project, in a mode that
        // no checkout produces, and in a folder that checks and children cannot write.
        unsafe { Component::deserialize_file(&self.engine, path) }.ok()
    }

    pub fn put(&self, sha256: Digest, component: &Component) -> Result<()> {
        let (Some(folder), Some(path)) = (&self.folder, self.path(sha256)) else { return Ok(()) };
        files::create_private_dir(folder)?;
        remove(folder, |entry| {
            entry
                .metadata()
                .and_then(|meta| meta.modified())
                .is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEPT_FOR))
        });
        files::write_sealed(&path, &component.serialize()?)
    }
}

pub(crate) fn forget(user: &UserDirs, sha256: Digest) {
    remove(&folder(user), |entry| entry.file_name().to_string_lossy().starts_with(&sha256.to_string()));
}

fn remove(folder: &Path, is_unwanted: impl Fn(&fs::DirEntry) -> bool) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten().filter(is_unwanted) {
        let _ = fs::remove_file(entry.path());
    }
}
