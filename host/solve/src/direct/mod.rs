//! The `direct` proposer: the model only rewrites the code that the host shows it, and the host does all the rest.
//!
//! It goes through four stages: `reproduce`, `locate`, propose (`proposers`, then `sample`) and `select`.

mod create;
mod guess;
mod lines;
mod locate;
mod prompt;
mod proposers;
mod reading;
mod reproduce;
mod rewrite;
mod sample;
mod select;
mod splice;
mod symptom;
mod test_steps;
mod trial;
mod ways;

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use ues_agents::Role;
use ues_core::text::{clip, clip_middle};
use ues_core::{Code, Fingerprint, Tree};
use ues_plugins::Intent;
use ues_verify::{Findings, Progress};

use self::locate::Scene;
use self::reproduce::Reproduction;
use self::sample::Visit;
use self::select::{Origin, Pool, fails};
use self::trial::Gain;
use self::ways::{Tries, Way};
use crate::Lesson;
use crate::proposer::{Attempt, Proposal, Proposer};

/// Visits to a site that bring no progress before an attempt ends.
const VISITS_PER_ATTEMPT: usize = 6;
/// The odds of a line that the model has changed where other edits pass too. It is one more guess among those.
const STEERED: f64 = 0.75;

/// What has been tried, over all attempts of a run.
#[derive(Default)]
pub struct Direct {
    tries: Tries,
    /// The trees that proposers have been asked about.
    proposed_for: HashSet<Fingerprint>,
    glanced: HashMap<Fingerprint, Progress>,
    /// The candidates that an examination or a reviewer has turned down.
    failed: HashSet<Fingerprint>,
    /// The candidate that the last attempt ended with.
    offered: Option<Fingerprint>,
    /// The last sample that was tested, so that a failed attempt has something to show.
    closest: Option<Tree>,
    no_sites: bool,
}

impl Proposer for Direct {
    fn propose<'a>(
        &'a mut self,
        mut attempt: Attempt<'a>,
        lesson: Option<&'a Lesson>,
    ) -> LocalBoxFuture<'a, Result<Proposal>> {
        Box::pin(async move {
            if let Some(vetoed) = self.offered.take() {
                self.failed.insert(vetoed);
                // Its runners-up went with it, and are found again.
                self.proposed_for.clear();
            }
            let findings = attempt.attempt_directly(self, lesson).await?;
            Ok(if self.no_sites { Proposal::Last(findings) } else { Proposal::Examined(findings) })
        })
    }
}

impl Attempt<'_> {
    async fn attempt_directly(&mut self, memory: &mut Direct, lesson: Option<&Lesson>) -> Result<Findings> {
        let mut red = self.gate.judge.targets().to_vec();
        let has_created = self.create_missing_files(&red).await?;
        if has_created || self.briefing.code.query.named_sources().len() > 1 {
            if let Some(findings) = self.change_together(&red, has_created).await? {
                return Ok(findings);
            }
            red = self.gate.judge.glance(&self.change.tree).await?.red;
        }
        let scene = self.locate(&red).await?;
        memory.no_sites = scene.sites.is_empty() && !has_created;
        // Any other reason only repeats the failing test.
        let objection = lesson.and_then(|it| it.reasons.lines().next()).filter(|_| !memory.failed.is_empty());
        let hint =
            objection.map(|it| format!("Another change was turned down:\n{}\n\n", clip(it, 300))).unwrap_or_default();
        let wants_test = red.is_empty() && matches!(self.briefing.decision.intent, Intent::Fix | Intent::Change);
        if wants_test && let Some(Reproduction { test, red, is_drafted }) = self.reproduce(&scene).await? {
            let with_test = self.locate(&red).await?;
            let findings = self.search(with_test, &hint, memory).await;
            self.gate.judge.end_trial();
            let findings = findings?;
            let is_in_doubt = is_drafted && findings.red.iter().all(|red| red.case.id.file.as_ref() == Some(&test));
            let is_last = !self.crew.reporter.has_attempt_left() && self.crew.reporter.has_time_left();
            if !(fails(&findings) && is_in_doubt && is_last) {
                return Ok(findings);
            }
            // The test may be what is wrong, so in the end the change is tried without it.
            self.change.tree = self.change.base.clone();
        }
        self.search(scene, &hint, memory).await
    }

    /// One more visit to the likeliest site, booked to the model's record. `None` when there is nowhere to go.
    async fn next_visit(
        &mut self,
        scene: &Scene,
        hint: &str,
        memory: &mut Direct,
    ) -> Result<Option<(Origin, Option<Gain>)>> {
        let (model, started) = (self.crew.model_of(Role::Executor).await?, Instant::now());
        let Some((site, way, tries)) = memory.tries.next(scene, &model) else { return Ok(None) };
        let read_before = self.crew.reading;
        let gain = self.visit(&Visit { scene, site, way, tries, hint }, memory).await?;
        // The ways share one prompt, so the first of them is not charged for reading it.
        let seconds = started.elapsed().saturating_sub(self.crew.reading - read_before).as_secs_f64();
        let left = gain.as_ref().map(|it| it.still_red.len());
        if !scene.red.is_empty() && !site.is_missing() {
            self.crew.learn(|known| known.book(way.name(), left == Some(0), seconds));
        }
        let sample = serde_json::json!({"path": site.path, "name": site.name, "way": way.name(), "tries": tries, "stillRed": left, "seconds": seconds});
        self.crew.reporter.record("sample", sample);
        let odds = if way == Way::Lines && scene.has_lead_in(site) { STEERED } else { 1.0 };
        Ok(Some((Origin { label: way.name().into(), odds, is_reply: true }, gain)))
    }

    async fn search(&mut self, mut scene: Scene, hint: &str, memory: &mut Direct) -> Result<Findings> {
        let (mut pool, mut visits, mut partial) = (Pool::default(), 0, None::<Gain>);
        let first = self.change.tree.clone();
        memory.closest = None;
        loop {
            self.try_proposers(&mut scene, &mut pool, memory).await?;
            let is_over = visits >= VISITS_PER_ATTEMPT || !self.crew.reporter.has_time_left() || scene.sites.is_empty();
            if !pool.is_empty()
                && let Some(findings) = self.select(&mut pool, is_over, memory).await?
            {
                return Ok(findings);
            }
            if !is_over {
                (visits, pool.opinions) = (visits + 1, pool.opinions + usize::from(!pool.is_empty()));
                match self.next_visit(&scene, hint, memory).await? {
                    Some((origin, Some(gain))) if gain.still_red.is_empty() => pool.add(gain.tree, origin),
                    Some((_, Some(gain)))
                        if partial.as_ref().is_none_or(|it| gain.still_red.len() < it.still_red.len()) =>
                    {
                        partial = Some(gain);
                    }
                    _ => {}
                }
            }
            // Half a fix is often a wrong one, so it is built on only once fresh samples have had their chance.
            let is_due = is_over || visits >= VISITS_PER_ATTEMPT / 2 || self.briefing.decision.intent == Intent::Sweep;
            match partial.take_if(|gain| pool.is_empty() && (is_due || scene.is_a_step(&gain.still_red))) {
                Some(Gain { tree, still_red }) => {
                    self.change.tree = tree;
                    (scene, visits) = (self.locate(&still_red).await?, 0);
                }
                None if is_over => break,
                None => {}
            }
        }
        if let Some(closest) = memory.closest.take().filter(|_| self.change.tree == first) {
            self.change.tree = closest;
        }
        if memory.no_sites && self.change.files().is_empty() {
            let hint = "name the file or function in the task, or the path of a file to create";
            return Ok(Findings::stopped_by(
                Code::NoChange.because("no code was found that the task or its failing tests point to").with_hint(hint),
            ));
        }
        self.gate.examine(self.change).await
    }

    fn brief_task(&self) -> String {
        let (task, background) =
            (clip_middle(self.briefing.task.trim(), 1500), self.briefing.background(self.crew, 1000));
        format!("{task}\n{background}{}", self.crew.user_rules(2400)).trim_end().to_owned()
    }
}
