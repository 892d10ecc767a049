//! The `direct` proposer: the model only rewrites the code that the host shows it, and the host does all the rest.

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
use futures_util::future::LocalBoxFuture;
use ues_agents::{Brief, Mode, Role, Sampling};
use ues_context::{Failure, Site, Suspect, has_file_name, locate};
use ues_core::text::clip;
use ues_core::{Code, Digest, Effect, Ran, RepoPath};
use ues_lang::CheckKind;
use ues_plugins::Intent;
use ues_verify::{Failing, Findings};

use self::rewrite::Rewrite;
use self::splice::Shown;
use self::trial::Gain;
use crate::code_map::failure;
use crate::compaction::Reader;
use crate::proposer::{Attempt, Proposal, Proposer};
use crate::{CodeMap, Lesson, Stage, Turn};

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
pub struct Direct {
    /// How often each site's code has been sampled, for each failure.
    samples: HashMap<Digest, u32>,
    /// The trees that were tested and found wanting.
    rejected: HashSet<Digest>,
    no_sites: bool,
    /// Whether the server is known to go on from a reply that we begin.
    is_continued: bool,
}

impl Proposer for Direct {
    fn propose<'a>(
        &'a mut self,
        mut attempt: Attempt<'a>,
        lesson: Option<&'a Lesson>,
    ) -> LocalBoxFuture<'a, Result<Proposal>> {
        Box::pin(async move {
            let findings = attempt.attempt_directly(self, lesson).await?;
            Ok(if self.no_sites { Proposal::Last(findings) } else { Proposal::Examined(findings) })
        })
    }
}

impl Direct {
    fn key(site: &Site, red: &[Failing]) -> Digest {
        Digest::of(format!("{} {} {:?}", site.path, site.text, red.first().map(|red| &red.label)))
    }

    /// The site with the best odds for its cost. Each failed sample lowers a site's odds.
    fn next<'a>(&mut self, sites: &'a [Site], red: &[Failing]) -> Option<(&'a Site, u32)> {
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
    ues_lang::words::identifiers(message).filter(|word| word.ends_with("Error"))
}

/// Whether the search goes on. Another sample costs little, so one that seems to fit only the tests is passed over too.
fn fails(findings: &Findings) -> bool {
    findings
        .evidence
        .reasons
        .iter()
        .any(|reason| reason.effect == Effect::Fails || reason.is(ues_core::Code::SuspectValue))
}

/// The likeliest sites, with each that is too long in parts.
fn located(code_map: &CodeMap, failures: &[Failure], suspects: &[Suspect]) -> Vec<Site> {
    let shortened = |site: Site| {
        let limit = if site.weak_lines.is_empty() { MAX_SITE_BYTES } else { MAX_FAULTY_SITE_BYTES };
        if Shown::of(&site, !failures.is_empty()).code.len() <= limit {
            vec![site]
        } else {
            site.parts(&code_map.query)
        }
    };
    locate(&code_map.corpus, &code_map.query, failures, suspects).into_iter().flat_map(shortened).collect()
}

impl Attempt<'_> {
    async fn attempt_directly(&mut self, search: &mut Direct, lesson: Option<&Lesson>) -> Result<Findings> {
        let mut red = self.crew.readable(self.gate.judge.targets(), FAILURE_BYTES, Reader::Toolless).await?;
        let code_map = self.code_map()?;
        let has_created = self.create_missing_files(&code_map, &red).await?;
        let named: Vec<_> = code_map.query.named_sources();
        if has_created || named.len() > 1 {
            if let Some(findings) = self.change_together(&code_map, &named, &red, has_created).await? {
                return Ok(findings);
            }
            let still_red = self.gate.judge.glance(&self.change.tree).await?.red;
            red = self.crew.readable(&still_red, FAILURE_BYTES, Reader::Toolless).await?;
        }
        let code_map = if has_created { self.code_map()? } else { code_map };
        let sites = self.sites(&code_map, &red).await?;
        search.no_sites = sites.is_empty() && !has_created;
        let wants_test =
            red.is_empty() && lesson.is_none() && matches!(self.briefing.decision.intent, Intent::Fix | Intent::Change);
        if let Some(site) = sites.first().filter(|_| wants_test)
            && let Some((test, red)) = self.reproduce(&code_map, site).await?
        {
            let code_map = self.code_map()?;
            let sites = self.sites(&code_map, &red).await?;
            let findings = self.search(search, code_map, sites, red, None).await;
            self.gate.judge.end_trial();
            if findings.as_ref().is_ok_and(|findings| {
                fails(findings) && findings.red.iter().all(|red| red.case.id.file.as_ref() == Some(&test))
            }) {
                // The test may be what is wrong, so the change is tried without it too.
                self.change.tree = self.change.base.clone();
            } else {
                return findings;
            }
        }
        self.search(search, code_map, sites, red, lesson).await
    }

    /// For a change that only works as a whole: one rewrite in each file that the task names, and then the checks.
    async fn change_together(
        &mut self,
        code_map: &CodeMap,
        named: &[RepoPath],
        red: &[Failing],
        has_created: bool,
    ) -> Result<Option<Findings>> {
        let failures: Vec<Failure> = red.iter().map(|red| failure(&red.case)).collect();
        let (sites, mut made) = (located(code_map, &failures, &[]), Vec::new());
        for path in named.iter().take(MAX_FILES_TOGETHER) {
            let Some(site) = sites.iter().find(|site| site.path == *path) else {
                continue;
            };
            let so_far = Some(self.crew.store().diff(&self.change.files())?).filter(|diff| !diff.is_empty());
            let done = so_far
                .map(|diff| format!("Done already:\n{}\n", ues_context::fenced("diff", &clip(&diff, 900))))
                .unwrap_or_default();
            let mut visit = self.visit(code_map, site, &[], (self.crew.reporter.attempt.get() - 1, false), &done);
            if let Some(rewrite) = self.sample(&mut visit).await? {
                rewrite.put(self.crew.store(), self.change, &rewrite.hunks)?;
                made.push(rewrite);
            }
        }
        if made.is_empty() && !has_created {
            return Ok(None);
        }
        let findings = self.gate.examine(self.change).await?;
        if !fails(&findings) {
            return Ok(Some(findings));
        }
        made.iter().try_for_each(|rewrite| rewrite.put(self.crew.store(), self.change, &[]).map(drop))?;
        Ok(None)
    }

    async fn search(
        &mut self,
        search: &mut Direct,
        mut code_map: CodeMap,
        mut sites: Vec<Site>,
        mut red: Vec<Failing>,
        lesson: Option<&Lesson>,
    ) -> Result<Findings> {
        let diagnosis = match sites.first().zip(lesson) {
            Some((site, lesson)) => {
                format!("Likely cause: {} {}", self.diagnose_directly(&code_map, site, &red).await?, lesson.critique)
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
            let visit = self.visit(&code_map, site, &red, (tries, search.is_continued), hint);
            match self.work_through(visit, &red, search, &mut last).await? {
                Some(Gain::All(findings)) => return Ok(*findings),
                // Some of several bugs are fixed, so the search goes on from here.
                Some(Gain::Some(still_red)) => {
                    red = self.crew.readable(&still_red, FAILURE_BYTES, Reader::Toolless).await?;
                    code_map = self.code_map()?;
                    (sites, visits_left, last) = (self.sites(&code_map, &red).await?, VISITS_PER_ATTEMPT, None);
                }
                None => {}
            }
        }
        if let Some(rewrite) = last.filter(|_| self.change.files().iter().all(|change| change.before.is_none())) {
            rewrite.put(self.crew.store(), self.change, &rewrite.hunks)?;
        }
        if search.no_sites && self.change.files().is_empty() {
            let hint = "name the file or function in the task, or the path of a file to create";
            return Ok(Findings::stopped_by(
                Code::NoChange.because("no code was found that the task or its failing tests point to").with_hint(hint),
            ));
        }
        self.gate.examine(self.change).await
    }

    /// The code as it is now.
    fn code_map(&self) -> Result<CodeMap> {
        let mut code_map = CodeMap::new(self.crew.store(), &self.change.tree, &self.briefing.subject)?;
        code_map.query.suggested.clone_from(&self.briefing.code.query.suggested);
        Ok(code_map)
    }

    fn brief_task(&self) -> String {
        format!(
            "{}\n{}",
            ues_core::text::clip_middle(self.briefing.task.trim(), 1500),
            self.briefing.background(self.crew, 1000)
        )
        .trim_end()
        .to_owned()
    }

    async fn diagnose_directly(&mut self, code_map: &CodeMap, site: &Site, red: &[Failing]) -> Result<String> {
        self.crew.reporter.stage(Stage::Diagnose, "");
        let message = prompt::diagnosis(&self.brief_task(), code_map, site, red);
        let sampling =
            Sampling { temperature: 0.3, max_tokens: 70, stop: vec!["\n".into()], prefill: "The bug is that".into() };
        let brief = Brief { sampling: Some(sampling), ..Brief::new(Role::Debugger, Mode::Direct, message) };
        let reply = self.crew.consult(Turn::Open(&brief), &self.change.tree).await?;
        Ok(reply
            .map(|reply| clip(reply.text.trim().trim_start_matches("The bug is that").trim(), 400))
            .unwrap_or_default())
    }

    async fn sites(&mut self, code_map: &CodeMap, red: &[Failing]) -> Result<Vec<Site>> {
        self.crew.reporter.stage(Stage::Locate, "");
        let failures: Vec<Failure> = red.iter().map(|red| failure(&red.case)).collect();
        let suspect = |ran: Ran| Suspect {
            path: ran.file,
            line: ran.line.saturating_sub(1),
            failed: ran.failed,
            passed: ran.passed,
        };
        let suspects: Vec<Suspect> =
            self.gate.judge.trace(&self.change.tree, red).await?.into_iter().map(suspect).collect();
        let mut sites = located(code_map, &failures, &suspects);
        sites.retain(|site| self.gate.terms.as_ref().is_none_or(|terms| terms.allows(&site.path)));
        // The browser says which file is at fault, and the words of a task about a page fit much that is not.
        let by_browser = || red.iter().filter(|red| self.gate.judge.kind_of(red) == CheckKind::Browser);
        for site in sites.iter_mut().filter(|site| by_browser().any(|red| has_file_name(&red.case.message, &site.path)))
        {
            site.score += BLAMED_BY_BROWSER;
        }
        sites.sort_by(|a, b| b.score.total_cmp(&a.score));
        sites.truncate(MAX_SITES);
        self.crew.reporter.record(
            "sites",
            sites
                .iter()
                .map(|site| serde_json::json!({"path": site.path, "name": site.name, "score": site.score}))
                .collect::<Vec<_>>(),
        );
        Ok(sites)
    }
}
