//! Tells what checks write as a side effect from what the user saves while they run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use ues_core::{Change, RepoPath};

use crate::scan::byproducts;
use crate::sys::Stat;

#[derive(Default)]
pub struct CheckOutput {
    /// Files that appeared during a check, with when they were last written and by how many checks.
    created: BTreeMap<RepoPath, (u64, u32)>,
    /// Files of the project that changed during a check, and during how many.
    rewritten: BTreeMap<RepoPath, u32>,
    users: BTreeSet<RepoPath>,
    pub touched: BTreeSet<RepoPath>,
}

impl CheckOutput {
    /// Whether `path` is outside the fingerprint and the diff.
    pub fn covers(&self, path: &RepoPath) -> bool {
        self.created.contains_key(path) || self.rewritten.get(path).is_some_and(|times| *times > 1)
    }

    pub fn during_check(&mut self, root: &Path, changes: &[Change]) {
        self.touched.extend(changes.iter().filter(|change| change.is_source()).map(|change| change.path.clone()));
        let candidates = changes.iter().filter(|change| change.is_source() && !self.users.contains(&change.path));
        for change in candidates.filter(|change| !byproducts::is_code(change.path.extension())) {
            if change.before.is_none() {
                self.created.entry(change.path.clone()).or_default();
            } else if !self.created.contains_key(&change.path) {
                *self.rewritten.entry(change.path.clone()).or_default() += 1;
            }
        }
        for (path, (written, times)) in &mut self.created {
            let changed = fs::symlink_metadata(path.under(root)).map_or(0, |meta| Stat::of(&meta).changed);
            *times += u32::from(std::mem::replace(written, changed) != changed);
        }
    }

    /// A file that changes while no check runs is no by-product.
    pub fn claim_for_user(&mut self, path: &RepoPath) {
        self.created.remove(path);
        self.rewritten.remove(path);
        self.users.insert(path.clone());
    }

    /// The new files that are certainly by-products. One that a single check saw appear may be the user's.
    pub fn certain(&self) -> impl Iterator<Item = &RepoPath> {
        let certain =
            self.created.iter().filter(|(path, (_, times))| *times > 1 || byproducts::is_written_once(path.name()));
        certain.map(|(path, _)| path)
    }
}
