//! Lists a working tree, and sorts its paths into source and ignored.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use gix::ObjectId;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use ues_core::{Kind, RepoPath};

use super::byproducts;
use crate::disk;
use crate::sys::{self, Stat};

pub struct Found {
    pub path: RepoPath,
    /// `None` for a folder.
    pub kind: Option<Kind>,
    pub mode: u32,
    pub stat: Stat,
    /// Whether it belongs to another user or group than ours.
    pub is_foreign: bool,
    /// What the index has for it. A tracked folder has the null name.
    pub indexed: Option<ObjectId>,
    /// Which of the walk's repositories it is in.
    pub repository: usize,
}

#[derive(Default)]
pub struct Walk {
    pub found: Vec<Found>,
    /// The topmost paths that Git ignores, or that a tool has made.
    pub ignored: Vec<RepoPath>,
    /// The root and each repository inside it, with the hash that it names objects by.
    pub repositories: Vec<(RepoPath, gix::hash::Kind)>,
}

impl Walk {
    /// Lists the repository at `top`, and the submodules and other repositories inside it, all but `skipped`.
    pub fn repository(&mut self, root: &Path, top: &RepoPath, skipped: &[RepoPath]) -> Result<()> {
        let repository = crate::repo::open_repository(&top.under(root))?;
        let index = repository.index_or_empty().context("cannot read Git's index")?;
        let (number, folder_id) = (self.repositories.len(), repository.object_hash().null());
        let mut tracked = FxHashMap::<&[u8], &ObjectId>::default();
        tracked.reserve(index.entries().len() * 5 / 4);
        for entry in index.entries() {
            let (mut path, mut id): (&[u8], _) = (entry.path(&index), &entry.id);
            while tracked.insert(path, id).is_none()
                && let Some((parent, _)) = path.rsplit_once_str("/")
            {
                (path, id) = (parent, &folder_id);
            }
        }
        let mut excludes = repository.excludes(&index, None, RULES).context("cannot read the ignore rules")?;
        let inner = |path: &RepoPath| RepoPath::new(path.below(top).unwrap_or_default()).to_bytes();
        let indexed = |path: &RepoPath| match path.below(top) {
            Some(plain) if !plain.contains('\0') => tracked.get(plain.as_bytes()).map(|id| **id),
            _ => tracked.get(&inner(path)[..]).map(|id| **id),
        };
        self.repositories.push((top.clone(), repository.object_hash()));
        self.found.reserve(index.entries().len());

        let mut level = vec![top.clone()];
        while !level.is_empty() {
            let list = |folder: RepoPath| {
                let mut entries = children(root, &folder);
                entries.iter_mut().for_each(|found| (found.indexed, found.repository) = (indexed(&found.path), number));
                (folder, entries)
            };
            let listings: Vec<_> = std::mem::take(&mut level).into_par_iter().map(list).collect();
            for (folder, entries) in listings {
                let untracked = || entries.iter().filter(|it| it.indexed.is_none()).map(|it| it.path.name());
                if folder != *top {
                    if untracked().any(|name| name == ".git") && self.repository(root, &folder, skipped).is_ok() {
                        continue;
                    }
                    if untracked().any(byproducts::is_marker) && indexed(&folder).is_none() {
                        self.ignored.push(folder);
                        continue;
                    }
                }
                for found in entries {
                    let is_folder = found.kind.is_none();
                    if found.indexed.is_none() {
                        if found.path.name() == ".git" || skipped.contains(&found.path) {
                            continue;
                        }
                        let mode = is_folder.then_some(gix::index::entry::Mode::DIR);
                        if byproducts::is_made_by_tool(found.path.name(), is_folder)
                            || excludes.at_entry(inner(&found.path).as_bstr(), mode)?.is_excluded()
                        {
                            self.ignored.push(found.path);
                            continue;
                        }
                    }
                    if is_folder { level.push(found.path) } else { self.found.push(found) }
                }
            }
        }
        Ok(())
    }
}

pub const RULES: gix::worktree::stack::state::ignore::Source =
    gix::worktree::stack::state::ignore::Source::WorktreeThenIdMappingIfNotSkipped;

/// A folder's files, links and folders. What vanishes or cannot be listed is passed over, as in Git.
pub fn children(root: &Path, folder: &RepoPath) -> Vec<Found> {
    let found = |entry: fs::DirEntry| {
        let path = folder.join_bytes(entry.file_name().as_encoded_bytes());
        let stat = Stat::default();
        let folder = Found { path, kind: None, mode: 0, stat, is_foreign: false, indexed: None, repository: 0 };
        if entry.file_type().ok()?.is_dir() {
            return Some(folder);
        }
        let meta = entry.metadata().ok()?;
        let kind = disk::kind(&meta)?;
        let mode = if kind == Kind::Link { 0 } else { sys::mode(&meta) };
        Some(Found { kind: Some(kind), mode, stat: Stat::of(&meta), is_foreign: sys::is_foreign(&meta), ..folder })
    };
    fs::read_dir(folder.under(root)).into_iter().flatten().flatten().filter_map(found).collect()
}
