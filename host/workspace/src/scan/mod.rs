//! Reads a working tree from disk. Git only says which paths count: content is always hashed as it lies, so no
//! filter, index flag or line-ending rule can hide a change.

pub mod byproducts;
mod hashes;
mod walk;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use rayon::prelude::*;
use ues_core::{Digest, Entry, Kind, RepoPath, Tree};

use self::hashes::Hashes;
use self::walk::{Found, Walk};
use crate::Workspace;

pub struct Scanner {
    root: PathBuf,
    is_sandbox: bool,
    cache_file: PathBuf,
    hashes: Hashes,
    pub opaque: BTreeSet<RepoPath>,
}

impl Scanner {
    pub fn new(workspace: &Workspace) -> Self {
        let cache_file = workspace.user().cache.join("hashes").join(workspace.id());
        // A repository of dotfiles holds our own folders.
        let own = [&workspace.user().cache, &workspace.user().state].into_iter();
        Self {
            root: workspace.root().to_owned(),
            is_sandbox: workspace.state_root() != workspace.root(),
            hashes: Hashes::load(&cache_file),
            cache_file,
            opaque: own
                .filter_map(|dir| RepoPath::within(workspace.root(), &crate::files::resolve_links(dir)))
                .collect(),
        }
    }

    pub fn sources(&mut self) -> Result<Tree> {
        self.scan(false)
    }

    /// The sources, with folders, small ignored files and Git's state.
    pub fn everything(&mut self) -> Result<Tree> {
        self.scan(true)
    }

    pub fn save(&mut self) {
        self.hashes.save(&self.cache_file, |path| path.under(&self.root).symlink_metadata().is_ok());
    }

    /// The files inside ignored folders too large to hold, such as installed packages, with their change times.
    pub fn opaque_files(&self) -> Vec<(RepoPath, u64)> {
        let is_cache = |path: &RepoPath| {
            byproducts::is_cache_folder(path.name())
                || matches!(path.name(), "coverage" | "target" | ".git")
                // Builds rewrite these. An edit there cannot fake a proof, which needs the tests red without the diff.
                || (matches!(path.name(), "build" | "dist" | "lib" | "out") && self.opaque.contains(path))
                || (path.parent().name() == "node_modules" && matches!(path.name(), ".prisma" | ".tmp"))
                || path.under(&self.root).join("lcov.info").exists()
        };
        let mut level: Vec<RepoPath> = self.opaque.iter().filter(|path| !is_cache(path)).cloned().collect();
        let mut files = Vec::new();
        while !level.is_empty() {
            let found: Vec<Found> =
                level.par_iter().flat_map_iter(|folder| walk::children(&self.root, folder)).collect();
            let (folders, rest): (Vec<_>, Vec<_>) = found.into_iter().partition(|found| found.kind == Kind::Folder);
            files.extend(rest.into_iter().map(|found| (found.path, found.stat.changed)));
            level = folders.into_iter().map(|found| found.path).filter(|path| !is_cache(path)).collect();
        }
        files
    }

    fn scan(&mut self, everything: bool) -> Result<Tree> {
        let read_at = now();
        let mut walk = Walk {
            root: &self.root,
            is_sandbox: self.is_sandbox,
            everything,
            opaque: &mut self.opaque,
            found: Vec::new(),
        };
        walk.repository(&RepoPath::default())?;
        let mut hashed: Vec<(Found, Digest, bool)> = (walk.found.into_par_iter())
            .filter_map(|mut found| {
                if found.kind == Kind::Folder {
                    return Some((found, Digest::default(), false));
                }
                if let Some(digest) = self.hashes.get(&found.path, found.stat) {
                    return Some((found, digest, false));
                }
                match copy_content(&found.path.under(&self.root), found.kind, io::sink()) {
                    Ok(digest) => Some((found, digest, true)),
                    Err(error) if error.kind() == io::ErrorKind::NotFound => None,
                    Err(_) => {
                        found.kind = Kind::Unreadable;
                        let digest = Digest::of(format!("{} {}", found.stat.size, found.stat.modified));
                        Some((found, digest, false))
                    }
                }
            })
            .collect();
        hashed.par_sort_unstable_by(|a, b| a.0.path.cmp(&b.0.path));
        let entries = hashed.into_iter().map(|(Found { path, kind, area, mode, stat }, digest, fresh)| {
            if fresh {
                self.hashes.insert(&path, stat, digest, read_at);
            }
            (path, Entry { kind, area, mode, digest })
        });
        Ok(Tree(entries.collect()))
    }
}

/// Copies a file's bytes, or a link's target, and returns their digest.
pub fn copy_content(path: &Path, kind: Kind, to: impl io::Write) -> io::Result<Digest> {
    match kind {
        Kind::Link => Digest::of_copy(fs::read_link(path)?.as_os_str().as_encoded_bytes(), to),
        _ => Digest::of_copy(File::open(path)?, to),
    }
}

/// Nanoseconds since the epoch, as file times are counted.
pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| u64::try_from(time.as_nanos()).unwrap_or(u64::MAX))
}
