//! Tests a sample, and keeps no more of it than helps.

use anyhow::Result;
use ues_core::Digest;
use ues_core::lines::Hunk;
use ues_verify::{Failing, Findings};

use super::rewrite::{Difference, Rewrite};
use super::sample::Visit;
use super::{Direct, fails};
use crate::Stage;
use crate::proposer::Attempt;

/// How many of a failed sample's hunks are tried alone. A test run costs far less than another sample.
const MAX_LONE_HUNKS: usize = 5;
const MAX_SHRINK_RUNS: usize = 12;

/// How many of the targets a sample has turned green.
pub enum Gain {
    All(Box<Findings>),
    /// With those that are still red.
    Some(Vec<Failing>),
}

impl Attempt<'_> {
    /// Tests a visit's samples until one helps, and leaves only that one in place.
    pub(super) async fn work_through(
        &mut self,
        mut visit: Visit<'_>,
        red: &[Failing],
        search: &mut Direct,
        last: &mut Option<Rewrite>,
    ) -> Result<Option<Gain>> {
        while !visit.is_over() {
            let Some(sample) = self.sample(&mut visit).await? else { continue };
            self.crew.reporter.stage(Stage::Check, "");
            // The smallest change goes first, since it keeps the most of what no test looks at.
            let small_edits = if red.is_empty() { Vec::new() } else { sample.small_edits() };
            for rewrite in small_edits.iter().chain(sample.is_plausible.then_some(&sample)) {
                let still_red = match visit.adds_a_function() {
                    // A draft that is wrong can be mended, and its failures say more than that it is missing.
                    true => self.probe(rewrite, &rewrite.hunks, usize::MAX, search).await?,
                    false => self.try_out(rewrite, red, search).await?,
                };
                match still_red {
                    Some(still_red) if !still_red.is_empty() => return Ok(Some(Gain::Some(still_red))),
                    Some(_) => {
                        let findings = self.gate.examine(self.change).await?;
                        if !fails(&findings) {
                            return Ok(Some(Gain::All(Box::new(findings))));
                        }
                    }
                    None => {}
                }
                rewrite.put(self.crew.store(), self.change, &[])?;
            }
            if sample.is_plausible && sample.difference(&[], &sample.hunks) != Difference::Unparsable {
                *last = Some(sample);
            }
        }
        search.is_continued |= visit.was_continued();
        Ok(None)
    }

    /// Tests `hunks` of a rewrite. Returns the targets that are still red, if fewer than `limit` are and nothing broke.
    async fn probe(
        &mut self,
        rewrite: &Rewrite,
        hunks: &[Hunk],
        limit: usize,
        search: &mut Direct,
    ) -> Result<Option<Vec<Failing>>> {
        let key = Digest::of(format!("{limit} {}", rewrite.with(hunks)));
        if search.rejected.contains(&key)
            || rewrite.difference(&[], hunks) != Difference::Code
            || !rewrite.put(self.crew.store(), self.change, hunks)?
        {
            return Ok(None);
        }
        if !self.gate.pending_installs(self.change).is_empty() {
            // Only the full examination installs, and until then the targets would tell nothing.
            search.rejected.insert(key);
            return Ok(Some(Vec::new()));
        }
        let progress = self.gate.judge.glance(&self.change.tree).await?;
        let is_better = !progress.regressed && progress.red.len() < limit;
        search.rejected.extend((!is_better || progress.red.is_empty()).then_some(key));
        Ok(is_better.then_some(progress.red))
    }

    /// Leaves in place the least of a rewrite that helps, and returns the targets that are still red.
    async fn try_out(
        &mut self,
        rewrite: &Rewrite,
        red: &[Failing],
        search: &mut Direct,
    ) -> Result<Option<Vec<Failing>>> {
        if red.is_empty() {
            let is_new = search.rejected.insert(Digest::of(rewrite.with(&rewrite.hunks)));
            return Ok((is_new && rewrite.put(self.crew.store(), self.change, &rewrite.hunks)?).then(Vec::new));
        }
        let alone = rewrite.hunks.iter().filter(|hunk| {
            rewrite.hunks.len() > 1 && rewrite.difference(&[], std::slice::from_ref(hunk)) == Difference::Code
        });
        for mut hunks in
            [rewrite.hunks.clone()].into_iter().chain(alone.take(MAX_LONE_HUNKS).map(|hunk| vec![hunk.clone()]))
        {
            let Some(mut still_red) = self.probe(rewrite, &hunks, red.len(), search).await? else { continue };
            let mut runs = 0;
            for at in (0..hunks.len()).rev() {
                let fewer = [&hunks[..at], &hunks[at + 1..]].concat();
                if rewrite.difference(&hunks, &fewer) == Difference::Layout {
                    hunks = fewer;
                } else if runs < MAX_SHRINK_RUNS {
                    runs += 1;
                    if let Some(red) = self.probe(rewrite, &fewer, still_red.len() + 1, search).await? {
                        (hunks, still_red) = (fewer, red);
                    }
                }
            }
            return Ok(rewrite.put(self.crew.store(), self.change, &hunks)?.then_some(still_red));
        }
        Ok(None)
    }
}
