//! Tests a sample, and keeps no more of it than helps.

use std::collections::hash_map::Entry;

use anyhow::Result;
use ues_core::lines::Hunk;
use ues_core::{Change, Tree};
use ues_verify::Failing;

use super::Direct;
use super::rewrite::{Difference, Rewrite};
use crate::proposer::Attempt;
use crate::switches;

/// How many of a failed sample's hunks are tried alone. A test run costs far less than another sample.
const MAX_LONE_HUNKS: usize = 5;
const MAX_SHRINK_RUNS: usize = 12;

/// A tree that is nearer to green than the change's own.
pub struct Gain {
    pub tree: Tree,
    pub still_red: Vec<Failing>,
}

impl Attempt<'_> {
    /// Tests `hunks` of a rewrite. A gain if fewer than `limit` targets are still red, and nothing broke.
    pub(super) async fn glance(
        &mut self,
        rewrite: &Rewrite,
        hunks: &[Hunk],
        limit: usize,
        memory: &mut Direct,
    ) -> Result<Option<Gain>> {
        let is_code = rewrite.difference(&[], hunks) == Difference::Code;
        let tree = is_code.then(|| rewrite.onto(self.crew.store(), &self.change.tree, hunks)).transpose()?.flatten();
        let Some(tree) = tree else { return Ok(None) };
        self.glance_at(tree, limit, memory).await
    }

    pub(super) async fn glance_at(&mut self, tree: Tree, limit: usize, memory: &mut Direct) -> Result<Option<Gain>> {
        if memory.failed.contains(&tree.fingerprint()) {
            return Ok(None);
        }
        // Only the full examination installs, and until then the targets would tell nothing.
        if !self.gate.pending_installs(&Change { base: self.change.base.clone(), tree: tree.clone() }).is_empty() {
            return Ok(Some(Gain { tree, still_red: Vec::new() }));
        }
        if let Entry::Vacant(unknown) = memory.glanced.entry(tree.fingerprint()) {
            unknown.insert(self.gate.judge.glance(&tree).await?);
        }
        let progress = memory.glanced.get(&tree.fingerprint()).filter(|it| !it.regressed && it.red.len() < limit);
        Ok(progress.map(|progress| Gain { tree, still_red: progress.red.clone() }))
    }

    /// The least of a rewrite that leaves fewer than `red` targets red.
    pub(super) async fn least_of(
        &mut self,
        rewrite: &Rewrite,
        red: usize,
        memory: &mut Direct,
    ) -> Result<Option<Gain>> {
        let alone = rewrite.hunks.iter().filter(|hunk| {
            rewrite.hunks.len() > 1 && rewrite.difference(&[], std::slice::from_ref(hunk)) == Difference::Code
        });
        let alone = alone.take(if switches::uses("hunks") { MAX_LONE_HUNKS } else { 0 }).map(|hunk| vec![hunk.clone()]);
        let mut best: Option<(Gain, Vec<Hunk>)> = None;
        for hunks in [rewrite.hunks.clone()].into_iter().chain(alone) {
            let limit = best.as_ref().map_or(red, |(gain, _)| gain.still_red.len());
            if limit > 0
                && let Some(gain) = self.glance(rewrite, &hunks, limit, memory).await?
            {
                best = Some((gain, hunks));
            }
        }
        let Some((mut gain, mut hunks)) = best else { return Ok(None) };
        let mut runs = 0;
        for at in (0..hunks.len()).rev() {
            let fewer = [&hunks[..at], &hunks[at + 1..]].concat();
            if rewrite.difference(&hunks, &fewer) == Difference::Layout {
                gain.tree = rewrite.onto(self.crew.store(), &self.change.tree, &fewer)?.unwrap_or(gain.tree);
                hunks = fewer;
            } else if runs < MAX_SHRINK_RUNS {
                runs += 1;
                if let Some(smaller) = self.glance(rewrite, &fewer, gain.still_red.len() + 1, memory).await? {
                    (hunks, gain) = (fewer, smaller);
                }
            }
        }
        Ok(Some(gain))
    }
}
