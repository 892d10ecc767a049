//! Sorts what commands have written in a view into what belongs to its tree and what does not.

use std::collections::BTreeSet;

use anyhow::Result;
use rayon::prelude::*;
use ues_core::RepoPath;

use super::{Rules, View};
use crate::scan::byproducts;

/// What moves HEAD, a branch or the stash, or changes how Git behaves.
const GIT_STATE: [&str; 7] = ["HEAD", "config", "hooks", "info", "packed-refs", "refs", "reftable"];

impl View {
    /// All that may be written in the folders that `enters` picks.
    fn written(&self, mut enters: impl FnMut(&RepoPath) -> bool) -> Vec<RepoPath> {
        let (mut level, mut written, backend) = (vec![RepoPath::default()], Vec::new(), &self.backend);
        while !level.is_empty() {
            for mut listing in level.par_drain(..).map(|folder| backend.listing(&folder)).collect::<Vec<_>>() {
                written.append(&mut listing.written);
                level.extend(listing.folders.into_iter().filter(&mut enters));
            }
        }
        written
    }

    /// The paths that may differ from the tree shown, and that belong in a tree.
    pub(super) fn written_sources(&self) -> Result<BTreeSet<RepoPath>> {
        let (mut rules, followed) = (Rules::of(self.store.workspace(), self.files())?, self.store.followed());
        let leads_to_known = |folder: &RepoPath| {
            self.shown.has_folder(folder) || self.placed.iter().chain(&followed).any(|path| path.is_in(folder))
        };
        let written = self.written(|folder| leads_to_known(folder) || !rules.leaves_out(folder, true, &self.shown));
        let mut paths: BTreeSet<RepoPath> = written.iter().flat_map(|path| self.shown.below(path)).cloned().collect();
        paths.extend(self.placed.iter().filter(|path| self.shown.get(path.as_str()).is_some()).cloned());
        paths.extend(written.into_iter().filter(|path| {
            let is_known = self.placed.contains(path) || followed.contains(path);
            self.shown.get(path.as_str()).is_some()
                || !self.kept.contains(path) && (is_known || !rules.leaves_out(path, false, &self.shown))
        }));
        Ok(paths)
    }

    /// The rest, in the folders that `enters` picks.
    pub(super) fn written_elsewhere(&self, enters: impl FnMut(&RepoPath) -> bool) -> Result<Vec<RepoPath>> {
        let (sources, mut written) = (self.written_sources()?, self.written(enters));
        written.retain(|path| !sources.contains(path) && !self.placed.iter().chain(&sources).any(|it| it.is_in(path)));
        written.sort();
        Ok(written)
    }

    /// What commands have done to ignored files and to Git's state, caches aside. None of it leaves the view.
    pub fn strays(&self) -> Result<BTreeSet<RepoPath>> {
        let is_of_interest = |path: &RepoPath| {
            !byproducts::is_cache_folder(path.name())
                && (path.parent().name() != ".git" || GIT_STATE.contains(&path.name()))
                && !path.join("CACHEDIR.TAG").under(self.files()).exists()
        };
        let mut strays = self.written_elsewhere(is_of_interest)?;
        strays
            .retain(|path| is_of_interest(path) && !byproducts::is_tool_file(path.name()) && !self.kept.contains(path));
        strays.retain(|path| !self.is_veiled(path));
        Ok(strays.into_iter().chain(self.edited_stand_ins()).collect())
    }
}
