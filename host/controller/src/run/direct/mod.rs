//! The `direct` strategy: the model only rewrites the code that the host shows it, and the host does all the rest.

mod create;
mod early_exit;
mod guess;
mod prompt;
mod rewrite;
mod sample;
mod splice;
mod trial;

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use ues_agents::{Brief, Mode, Role, Sampling};
use ues_context::{Failure, Site, Suspect, has_file_name, locate};
use ues_core::text::clip;
use ues_core::{Code, Digest, Effect, Ran, RepoPath};
use ues_plugins::Intent;
use ues_verify::{CheckKind, Findings, Red};

use self::rewrite::Rewrite;
use self::splice::Shown;
use self::trial::Gain;
use super::recovery::Lesson;
use super::roles::Turn;
use super::surroundings::failure;
use super::{Run, Surroundings};
use crate::compaction::Reader;

/// Visits to a site that bring no progress before an attempt ends.
const VISITS_PER_ATTEMPT: usize = 5;
const MAX_SITES: usize = 10;
const BLAMED_BY_BROWSER: f64 = 8.0;
const MAX_FILES_TOGETHER: usize = 4;
/// A weak model cannot copy out more than this without slips.
const MAX_SITE_BYTES: usize = 6000;
/// The same where failing tests point to lines. Copying out more takes longer than guessing at all of those.
const MAX_FAULTY_SITE_BYTES: usize = 2000;
/// What a whole check's output is compacted to.
const FAILURE_BYTES: usize = 500;

/// What has been tried, over all attempts of a run.
#[derive(Default)]
pub struct Search {
    /// How often each site's code has been sampled, for each failure.
    samples: HashMap<Digest, u32>,
    /// The trees that were tested and found wanting.
    rejected: HashSet<Digest>,
    no_sites: bool,
    /// Whether the server is known to go on from a reply that we begin.
    is_continued: bool,
}

impl Search {
    pub fn has_no_sites(&self) -> bool {
        self.no_sites
    }

    fn key(site: &Site, red: &[Red]) -> Digest {
        Digest::of(format!("{} {} {:?}", site.path, site.text, red.first().map(|red| &red.label)))
    }

    /// The site with the best odds for its cost. Each failed sample lowers a site's odds.
    fn next<'a>(&mut self, sites: &'a [Site], red: &[Red]) -> Option<(&'a Site, u32)> {
        let tries = |site: &Site| self.samples.get(&Self::key(site, red)).copied().unwrap_or(0);
        let promise = |site: &Site| {
            site.score.powi(2) * 0.55_f64.powf(tries(site).into())
                / (1.0 + site.text.lines().map(|line| line.trim().len()).sum::<usize>() as f64 / 700.0)
        };
        let site = sites.iter().rev().max_by(|a, b| promise(a).total_cmp(&promise(b)))?;
        let tries = tries(site);
        self.samples.insert(Self::key(site, red), tries + 1);
        Some((site, tries))
    }
}

/// The exceptions that a failure's message names.
fn errors_in(message: &str) -> impl Iterator<Item = &str> {
    ues_syntax::words::identifiers(message).filter(|word| word.ends_with("Error"))
}

fn fails(findings: &Findings) -> bool {
    findings.evidence.reasons.iter().any(|reason| reason.effect == Effect::Fails)
}

/// The likeliest sites, with each that is too long in parts.
fn located(view: &Surroundings, failures: &[Failure], suspects: &[Suspect]) -> Vec<Site> {
    let shortened = |site: Site| {
        let limit = if site.weak_lines.is_empty() { MAX_SITE_BYTES } else { MAX_FAULTY_SITE_BYTES };
        if Shown::of(&site, !failures.is_empty()).code.len() <= limit { vec![site] } else { site.parts(&view.query) }
    };
    locate(&view.corpus, &view.query, failures, suspects).into_iter().flat_map(shortened).collect()
}

impl Run<'_> {
    pub(super) async fn attempt_directly(&mut self, search: &mut Search, lesson: Option<&Lesson>) -> Result<Findings> {
        let mut red = self.readable(self.judge.targets(), FAILURE_BYTES, Reader::Toolless).await?;
        let view = self.view()?;
        let has_created = self.create_missing_files(&view, &red).await?;
        let named: Vec<_> = view.query.named_sources();
        if has_created || named.len() > 1 {
            if let Some(findings) = self.change_together(&view, &named, &red, has_created).await? {
                return Ok(findings);
            }
            let still_red = self.judge.probe(&mut self.snapshot).await?.red;
            red = self.readable(&still_red, FAILURE_BYTES, Reader::Toolless).await?;
        }
        let view = if has_created { self.view()? } else { view };
        let sites = self.sites(&view, &red).await?;
        search.no_sites = sites.is_empty() && !has_created;
        let wants_test =
            red.is_empty() && lesson.is_none() && matches!(self.decision.intent, Intent::Fix | Intent::Change);
        if let Some(site) = sites.first().filter(|_| wants_test)
            && let Some((test, red)) = self.reproduce(&view, site).await?
        {
            let view = self.view()?;
            let sites = self.sites(&view, &red).await?;
            let findings = self.search(search, view, sites, red, None).await;
            self.judge.end_trial();
            if findings.as_ref().is_ok_and(|findings| {
                fails(findings) && findings.red.iter().all(|red| red.case.id.file.as_ref() == Some(&test))
            }) {
                // The test may be what is wrong, so the change is tried without it too.
                self.undo()?;
            } else {
                return findings;
            }
        }
        self.search(search, view, sites, red, lesson).await
    }

    /// For a change that only works as a whole: one rewrite in each file that the task names, and then the checks.
    async fn change_together(
        &mut self,
        view: &Surroundings,
        named: &[RepoPath],
        red: &[Red],
        has_created: bool,
    ) -> Result<Option<Findings>> {
        let failures: Vec<Failure> = red.iter().map(|red| failure(&red.case)).collect();
        let (sites, mut made) = (located(view, &failures, &[]), Vec::new());
        for path in named.iter().take(MAX_FILES_TOGETHER) {
            let Some(site) = sites.iter().find(|site| site.path == *path) else {
                continue;
            };
            let so_far = Some(self.snapshot.diff()?).filter(|diff| !diff.is_empty());
            let done = so_far
                .map(|diff| format!("Done already:\n{}\n", ues_context::fenced("diff", &clip(&diff, 900))))
                .unwrap_or_default();
            let mut visit = self.visit(view, site, &[], (self.reporter.attempt.get() - 1, false), &done);
            if let Some(rewrite) = self.sample(&mut visit).await? {
                rewrite.put(&mut self.snapshot, &rewrite.hunks)?;
                made.push(rewrite);
            }
        }
        if made.is_empty() && !has_created {
            return Ok(None);
        }
        let findings = self.examine().await?;
        if !fails(&findings) {
            return Ok(Some(findings));
        }
        made.iter().try_for_each(|rewrite| rewrite.put(&mut self.snapshot, &[]).map(drop))?;
        Ok(None)
    }

    async fn search(
        &mut self,
        search: &mut Search,
        mut view: Surroundings,
        mut sites: Vec<Site>,
        mut red: Vec<Red>,
        lesson: Option<&Lesson>,
    ) -> Result<Findings> {
        let diagnosis = match sites.first().zip(lesson) {
            Some((site, lesson)) => {
                format!("Likely cause: {} {}", self.diagnose_directly(&view, site, &red).await?, lesson.critique)
                    .trim_end()
                    .to_owned()
                    + "\n\n"
            }
            None => String::new(),
        };
        // The last sample that was tested, so that a failed attempt has something to show.
        let mut last: Option<Rewrite> = None;
        let mut visits_left = VISITS_PER_ATTEMPT;
        while let Some((site, tries)) = (visits_left > 0).then(|| search.next(&sites, &red)).flatten() {
            visits_left -= 1;
            let hint = if Some(site) == sites.first() { diagnosis.as_str() } else { "" };
            let visit = self.visit(&view, site, &red, (tries, search.is_continued), hint);
            match self.work_through(visit, &red, search, &mut last).await? {
                Some(Gain::All(findings)) => return Ok(*findings),
                // Some of several bugs are fixed, so the search goes on from here.
                Some(Gain::Some(still_red)) => {
                    red = self.readable(&still_red, FAILURE_BYTES, Reader::Toolless).await?;
                    view = self.view()?;
                    (sites, visits_left, last) = (self.sites(&view, &red).await?, VISITS_PER_ATTEMPT, None);
                }
                None => {}
            }
        }
        if let Some(rewrite) = last.filter(|_| self.snapshot.changes().iter().all(|change| change.before.is_none())) {
            rewrite.put(&mut self.snapshot, &rewrite.hunks)?;
        }
        if search.no_sites && self.snapshot.changes().is_empty() {
            let hint = "name the file or function in the task, or the path of a file to create";
            return Ok(Findings::stopped_by(
                Code::NoChange.because("no code was found that the task or its failing tests point to").with_hint(hint),
            ));
        }
        self.examine().await
    }

    /// The code as it is now.
    fn view(&self) -> Result<Surroundings> {
        let mut view = Surroundings::new(&self.snapshot, &self.subject)?;
        view.query.suggested.clone_from(&self.around.query.suggested);
        Ok(view)
    }

    fn brief_task(&self) -> String {
        format!("{}\n{}", ues_core::text::clip_middle(self.request.task.trim(), 1500), self.background(1000))
            .trim_end()
            .to_owned()
    }

    async fn diagnose_directly(&mut self, view: &Surroundings, site: &Site, red: &[Red]) -> Result<String> {
        self.reporter.stage("diagnose", "");
        let message = prompt::diagnosis(&self.brief_task(), view, site, red);
        let sampling =
            Sampling { temperature: 0.3, max_tokens: 70, stop: vec!["\n".into()], prefill: "The bug is that".into() };
        let reply = self
            .consult(Turn::Open(&Brief {
                sampling: Some(sampling),
                ..Brief::new(Role::Debugger, Mode::Direct, message)
            }))
            .await?;
        Ok(reply
            .map(|reply| clip(reply.text.trim().trim_start_matches("The bug is that").trim(), 400))
            .unwrap_or_default())
    }

    async fn sites(&mut self, view: &Surroundings, red: &[Red]) -> Result<Vec<Site>> {
        self.reporter.stage("locate", "");
        let failures: Vec<Failure> = red.iter().map(|red| failure(&red.case)).collect();
        let suspect = |ran: Ran| Suspect {
            path: ran.file,
            line: ran.line.saturating_sub(1),
            failed: ran.failed,
            passed: ran.passed,
        };
        let suspects: Vec<Suspect> =
            self.judge.trace(&mut self.snapshot, red).await?.into_iter().map(suspect).collect();
        let mut sites = located(view, &failures, &suspects);
        sites.retain(|site| self.scope.allows(&site.path));
        // The browser says which file is at fault, and the words of a task about a page fit much that is not.
        let by_browser = || red.iter().filter(|red| self.judge.kind_of(red) == CheckKind::Browser);
        for site in sites.iter_mut().filter(|site| by_browser().any(|red| has_file_name(&red.case.message, &site.path)))
        {
            site.score += BLAMED_BY_BROWSER;
        }
        sites.sort_by(|a, b| b.score.total_cmp(&a.score));
        sites.truncate(MAX_SITES);
        self.reporter.record(
            "sites",
            sites
                .iter()
                .map(|site| serde_json::json!({"path": site.path, "name": site.name, "score": site.score}))
                .collect::<Vec<_>>(),
        );
        Ok(sites)
    }
}
