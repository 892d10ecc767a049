//! Reads a working tree from disk. Git only says which paths count: content is always hashed as it lies, so no
//! filter, index flag or line-ending rule can hide a change.

pub mod byproducts;
mod hashes;
mod ignored;
pub mod walk;

use std::io;
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use gix::ObjectId;
use rayon::prelude::*;
use ues_core::{Area, Entry, Kind, RepoPath, Tree};

use self::hashes::{Hashed, Hashes};
pub use self::ignored::Ignored;
use self::walk::{Found, Walk};
use crate::{Workspace, disk};

/// Where Git keeps some content.
#[derive(Clone, Copy)]
pub struct Blob {
    /// An index into the scan's repositories.
    pub repository: usize,
    pub id: ObjectId,
}

pub struct Scan {
    pub tree: Tree,
    /// For each entry of the tree, in order, the blob that has the very same bytes.
    pub blobs: Vec<Option<Blob>>,
    /// The topmost ignored paths.
    pub ignored: Vec<RepoPath>,
    /// The root, and each repository inside it.
    pub repositories: Vec<RepoPath>,
    /// The files that were written, made or removed since the scan before, even if they ended as they began.
    pub touched: Vec<RepoPath>,
    /// A file that belongs to another user or group.
    pub foreign: Option<RepoPath>,
}

pub struct Scanner {
    root: PathBuf,
    skipped: Vec<RepoPath>,
    cache_file: PathBuf,
    hashes: Option<Hashes>,
    is_dirty: bool,
}

impl Scanner {
    pub fn new(workspace: &Workspace) -> Self {
        Self {
            root: workspace.root().to_owned(),
            skipped: workspace.own_folders(),
            cache_file: workspace.user().cache.join("hashes").join(workspace.id()),
            hashes: None,
            is_dirty: false,
        }
    }

    pub fn scan(&mut self) -> Result<Scan> {
        let (read_at, mut walk) = (now(), Walk::default());
        let load = || self.hashes.take().unwrap_or_else(|| hashes::load(&self.cache_file));
        let (mut known, walked) =
            rayon::join(load, || walk.repository(&self.root, &RepoPath::default(), &self.skipped));
        walked?;
        let Walk { mut found, ignored, repositories } = walk;
        found.par_sort_unstable_by(|a, b| a.path.cmp(&b.path));
        let hash = |found: &Found| match known.get(&found.path) {
            Some(hashed) if hashed.is_settled && hashed.stat == found.stat => Ok((*hashed, false)),
            _ => disk::content(&found.path.under(&self.root), found.kind.unwrap_or(Kind::File))
                .and_then(|content| Hashed::of(content, found.stat, repositories[found.repository].1, read_at))
                .map(|hashed| (hashed, true)),
        };
        let hashed: Vec<io::Result<(Hashed, bool)>> = found.par_iter().map(hash).collect();

        let foreign = found.iter().find(|it| it.is_foreign).map(|it| it.path.clone());
        let (mut entries, mut blobs) = (Vec::with_capacity(found.len()), Vec::with_capacity(found.len()));
        let (mut touched, mut readable) = (Vec::new(), 0);
        for (Found { path, kind, mode, stat, indexed, repository, .. }, hashed) in found.into_iter().zip(hashed) {
            let (hashed, is_fresh) = match hashed {
                Ok(hashed) => hashed,
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                Err(_) => {
                    touched.extend(known.remove(&path).map(|_| path.clone()));
                    entries.push((path, disk::unreadable(stat, mode, Area::Source)));
                    blobs.push(None);
                    continue;
                }
            };
            if is_fresh {
                let old = known.insert(path.clone(), hashed);
                touched.extend(
                    old.is_none_or(|it| (it.stat, it.digest()) != (stat, hashed.digest())).then(|| path.clone()),
                );
                self.is_dirty = true;
            }
            let (kind, digest) = (kind.unwrap_or(Kind::File), hashed.digest());
            // The index names the empty blob for a file that is only meant to be added, and Git need not have it.
            blobs.push(indexed.filter(|id| hashed.is_blob(id) && stat.size > 0).map(|id| Blob { repository, id }));
            entries.push((path, Entry { kind, area: Area::Source, mode, digest }));
            readable += 1;
        }
        let tree = Tree::from_iter(entries);
        if known.len() > readable {
            touched.extend(known.extract_if(|path, _| tree.get(path.as_str()).is_none()).map(|(path, _)| path));
            self.is_dirty = true;
        }
        self.hashes = Some(known);
        let repositories = repositories.into_iter().map(|(path, _)| path).collect();
        Ok(Scan { tree, blobs, ignored, repositories, touched, foreign })
    }

    /// Whether the file at `path` had the bytes of this blob when it was last scanned.
    pub fn had_blob(&self, path: &RepoPath, id: &ObjectId) -> bool {
        self.hashes.as_ref().and_then(|known| known.get(path)).is_some_and(|hashed| hashed.is_blob(id))
    }
}

impl Drop for Scanner {
    fn drop(&mut self) {
        if let Some(known) = self.hashes.as_ref().filter(|_| self.is_dirty && self.root.exists()) {
            hashes::save(&self.cache_file, known);
        }
    }
}

/// Nanoseconds since the epoch, as file times are counted.
pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| u64::try_from(time.as_nanos()).unwrap_or(u64::MAX))
}
