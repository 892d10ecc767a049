//! Lists a working tree and sorts its paths into source, ignored files and Git's own state.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use rayon::prelude::*;
use ues_core::{Area, Kind, RepoPath};

use super::byproducts;
use crate::RealPath;
use crate::sys::{self, Stat};

/// An ignored file or folder beyond these limits is left out of snapshots.
const IGNORED_FILE_BYTES: u64 = 1 << 20;
const IGNORED_FOLDER_ENTRIES: usize = 500;

/// What decides where HEAD, the branches, the index and the stash are, and how Git behaves.
const GIT_STATE: &[&str] = &[
    "HEAD",
    "MERGE_HEAD",
    "CHERRY_PICK_HEAD",
    "index",
    "config",
    "config.worktree",
    "packed-refs",
    "refs",
    "reftable",
    "logs/refs/stash",
    "hooks",
    "info",
];

pub struct Found {
    pub path: RepoPath,
    pub kind: Kind,
    pub area: Area,
    pub mode: u32,
    pub stat: Stat,
}

impl Found {
    fn new(path: RepoPath, meta: &fs::Metadata) -> Option<Self> {
        let (kind, mode) = match meta.file_type() {
            kind if kind.is_symlink() => (Kind::Link, 0),
            kind if kind.is_dir() => (Kind::Folder, sys::mode(meta)),
            kind if kind.is_file() => (Kind::File, sys::mode(meta)),
            _ => return None,
        };
        Some(Self { path, kind, area: Area::Source, mode, stat: Stat::of(meta) })
    }
}

pub struct Walk<'a> {
    pub root: &'a Path,
    pub is_sandbox: bool,
    /// Also list folders, small ignored files and Git's state.
    pub everything: bool,
    /// Ignored paths that are too large to hold. Once here, a path stays out even if its ignore rule goes away.
    pub opaque: &'a mut BTreeSet<RepoPath>,
    pub found: Vec<Found>,
}

impl Walk<'_> {
    /// Lists the repository at `top`, and the submodules and other repositories inside it.
    pub fn repository(&mut self, top: &RepoPath) -> Result<()> {
        let repository = crate::repo::open_repository(&top.under(self.root))?;
        if self.everything {
            let [own, common] = [repository.git_dir(), repository.common_dir()].map(|dir| dir.real().ok());
            self.git_state(own.as_deref(), GIT_STATE);
            // The branches that a sandbox shares are the user's to move, even while a child's command runs in it.
            let shared = if self.is_sandbox { &["config", "hooks", "info"] } else { GIT_STATE };
            self.git_state(common.as_deref().filter(|common| Some(*common) != own.as_deref()), shared);
        }
        let index = repository.index_or_empty().context("cannot read Git's index")?;
        let mut tracked: HashSet<&[u8]> = HashSet::with_capacity(index.entries().len() * 3 / 2);
        for entry in index.entries() {
            let mut path: &[u8] = entry.path(&index);
            while tracked.insert(path) {
                path = path.rsplit_once_str("/").map_or(path, |(parent, _)| parent);
            }
        }
        let rules = gix::worktree::stack::state::ignore::Source::WorktreeThenIdMappingIfNotSkipped;
        let mut excludes = repository.excludes(&index, None, rules).context("cannot read the ignore rules")?;
        let inner = |path: &RepoPath| RepoPath::new(path.below(top).unwrap_or_default()).to_bytes();
        let is_tracked = |path: &RepoPath| match path.below(top) {
            Some(plain) if !plain.contains('\0') => tracked.contains(plain.as_bytes()),
            _ => tracked.contains(&inner(path)[..]),
        };

        let mut level = vec![top.clone()];
        while !level.is_empty() {
            let root = self.root;
            let listings: Vec<_> = (level.into_par_iter())
                .map(|folder| {
                    let entries = list(root, &folder, self.everything, &is_tracked);
                    (folder, entries)
                })
                .collect();
            level = Vec::new();
            for (folder, entries) in listings {
                let untracked = || entries.iter().filter(|(_, tracked)| !tracked).map(|(found, _)| found.path.name());
                if folder != *top {
                    if untracked().any(|name| name == ".git") && self.repository(&folder).is_ok() {
                        continue;
                    }
                    if untracked().any(byproducts::is_marker) && !is_tracked(&folder) {
                        self.opaque.insert(folder);
                        continue;
                    }
                }
                for (found, tracked) in entries {
                    let is_folder = found.kind == Kind::Folder;
                    if !tracked {
                        if found.path.name() == ".git" || self.skips(&found) {
                            continue;
                        }
                        let mode = is_folder.then_some(gix::index::entry::Mode::DIR);
                        if excludes.at_entry(inner(&found.path).as_bstr(), mode)?.is_excluded() {
                            self.ignored(found);
                            continue;
                        }
                    }
                    if is_folder && !self.opaque.contains(&found.path) {
                        level.push(found.path.clone());
                    }
                    if (self.everything || !is_folder) && !self.opaque.contains(&found.path) {
                        self.found.push(found);
                    }
                }
            }
        }
        Ok(())
    }

    fn skips(&mut self, found: &Found) -> bool {
        if found.kind == Kind::Folder && byproducts::is_tool_folder(found.path.name()) {
            self.opaque.insert(found.path.clone());
        }
        self.opaque.contains(&found.path) || (found.kind != Kind::Folder && byproducts::is_tool_file(found.path.name()))
    }

    fn ignored(&mut self, top: Found) {
        if !self.everything {
            return;
        }
        let top_path = top.path.clone();
        let (mut pending, mut kept) = (vec![top], Vec::new());
        while let Some(found) = pending.pop() {
            if kept.len() + pending.len() > IGNORED_FOLDER_ENTRIES {
                self.opaque.insert(top_path);
                return;
            }
            if self.skips(&found) {
                continue;
            }
            let inside = if found.kind == Kind::Folder { children(self.root, &found.path) } else { Vec::new() };
            let by_tool =
                inside.iter().any(|child| byproducts::is_marker(child.path.name()) || child.path.name() == ".git");
            if by_tool || (found.kind == Kind::File && found.stat.size > IGNORED_FILE_BYTES) {
                self.opaque.insert(found.path);
            } else {
                pending.extend(inside);
                kept.push(Found { area: Area::Ignored, ..found });
            }
        }
        self.found.append(&mut kept);
    }

    fn git_state(&mut self, git_dir: Option<&Path>, names: &[&str]) {
        let mut pending: Vec<Found> = (git_dir.iter())
            // A linked worktree keeps its state elsewhere, and only then is a path absolute.
            .map(|dir| {
                RepoPath::within(self.root, dir).unwrap_or(RepoPath::from_bytes(dir.as_os_str().as_encoded_bytes()))
            })
            .flat_map(|dir| names.iter().map(move |name| dir.join(name)))
            .filter_map(|path| Found::new(path.clone(), &fs::symlink_metadata(path.under(self.root)).ok()?))
            .collect();
        while let Some(found) = pending.pop() {
            match found.kind {
                Kind::Folder => pending.extend(children(self.root, &found.path)),
                _ => self.found.push(Found { area: Area::Git, ..found }),
            }
        }
    }
}

pub fn children(root: &Path, folder: &RepoPath) -> Vec<Found> {
    list(root, folder, true, &|_| false).into_iter().map(|(found, _)| found).collect()
}

/// A folder's entries, each with whether Git tracks it. What vanishes or cannot be listed is passed over, as in Git.
fn list(
    root: &Path,
    folder: &RepoPath,
    stat_folders: bool,
    is_tracked: &dyn Fn(&RepoPath) -> bool,
) -> Vec<(Found, bool)> {
    (fs::read_dir(folder.under(root)).into_iter().flatten().flatten())
        .filter_map(|entry| {
            let path = folder.join_bytes(entry.file_name().as_encoded_bytes());
            let tracked = is_tracked(&path);
            if !stat_folders && entry.file_type().ok()?.is_dir() {
                let stat = Stat { size: 0, inode: 0, modified: 0, changed: 0 };
                return Some((Found { path, kind: Kind::Folder, area: Area::Source, mode: 0, stat }, tracked));
            }
            Some((Found::new(path, &entry.metadata().ok()?)?, tracked))
        })
        .collect()
}
