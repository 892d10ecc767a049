//! Attempts at a change, one after another. Each starts from the user's files as they then are.

use std::path::PathBuf;

use anyhow::{Context, Result};
use ues_core::text::{clip, listed};
use ues_core::{Change, Code, FileChange, Reason, Tree, Verdict};
use ues_plugins::Intent;

use crate::proposer::{self, Attempt, Proposal};
use crate::{Briefing, Conclusion, Crew, Gate, Lesson, Strategy, claim, prompts};

pub struct Attempts {
    /// That of the attempt in hand.
    pub change: Change,
    /// One line on how each attempt so far has failed.
    pub failures: Vec<String>,
    /// What the next attempt is told.
    pub lesson: Option<Lesson>,
    /// The saved attempt that came closest.
    pub best: Option<Saved>,
}

/// An attempt that was not applied.
#[derive(Clone)]
pub struct Saved {
    pub patch: PathBuf,
    pub changes: Vec<FileChange>,
}

impl Attempts {
    pub fn starting_at(base: Tree) -> Self {
        Self { change: Change::starting_at(base), failures: Vec::new(), lesson: None, best: None }
    }

    /// Whether the task is to mend whatever is red, and nothing is.
    pub fn have_nothing_to_do(briefing: &Briefing, gate: &Gate) -> bool {
        briefing.decision.intent == Intent::Sweep && gate.judge.targets().is_empty()
    }

    pub async fn run(&mut self, briefing: &Briefing, crew: &mut Crew, gate: &mut Gate) -> Result<Conclusion> {
        let (found_nothing, reporter) = (Self::have_nothing_to_do(briefing, gate), crew.reporter.clone());
        let (mut proposers, mut best) = (proposer::all(), None::<((bool, usize), Conclusion)>);
        loop {
            if found_nothing && crew.strategy == Strategy::Direct {
                return claim::nothing_found(briefing, crew, gate).await;
            }
            reporter.attempt.update(|attempt| attempt + 1);
            self.get_ready(briefing, crew, gate).await?;
            let (_, proposer) =
                proposers.iter_mut().find(|(it, _)| *it == crew.strategy).context("no strategy is chosen")?;
            let attempt = Attempt { briefing, crew, gate, change: &mut self.change };
            let (findings, is_last) = match proposer.propose(attempt, self.lesson.as_ref()).await? {
                Proposal::Examined(findings) => (findings, false),
                Proposal::Last(findings) => (findings, true),
                Proposal::CannotUseTools => {
                    reporter.warn("the model does not use its tools, so the run goes on without them");
                    self.set_aside(crew)?;
                    crew.strategy = Strategy::Direct;
                    reporter.attempt.update(|attempt| attempt - 1);
                    continue;
                }
            };
            let reasons = &findings.evidence.reasons;
            let is_unchanged = reasons.iter().any(|reason| reason.is(Code::NoChange));
            if found_nothing && is_unchanged && reasons.iter().all(|it| !it.rejects() || it.is(Code::NoChange)) {
                return claim::nothing_found(briefing, crew, gate).await;
            }
            let distance = (is_unchanged, findings.red.len());
            let conclusion = gate.verdict_on(briefing, crew, &mut self.change, findings).await?;
            let codes: Vec<&str> = conclusion.reasons.iter().map(|reason| reason.code).collect();
            let (attempt, verdict) = (reporter.attempt.get(), conclusion.verdict);
            reporter.record("attempt", serde_json::json!({"attempt": attempt, "verdict": verdict, "reasons": codes}));
            if verdict != Verdict::Fail {
                return gate.settle(briefing, crew, &mut self.change, conclusion).await;
            }

            self.learn(crew, &conclusion.reasons)?;
            // What was written outside the project stays there, so no later attempt would start clean.
            let is_hopeless = is_last || conclusion.reasons.iter().any(|reason| reason.is(Code::OutsideDiff));
            let saved = self.set_aside(crew)?;
            let kept = best.take().filter(|best| best.0 < distance && !is_hopeless).unwrap_or_else(|| {
                self.best = saved;
                (distance, conclusion)
            });
            if is_hopeless || !reporter.has_attempt_left() {
                return Ok(kept.1);
            }
            best = Some(kept);
        }
    }

    async fn get_ready(&mut self, briefing: &Briefing, crew: &mut Crew, gate: &mut Gate) -> Result<()> {
        if let Some(failure) = self.failures.last() {
            gate.terms.iter().try_for_each(|terms| terms.retry(crew.reporter.attempt.get(), failure))?;
            gate.catch_up(&mut self.change)?;
            crew.workbench.clear()?;
        }
        (gate.judge.rivals, gate.doubt) = (Vec::new(), None);
        crew.take_model(briefing).await?;
        crew.equip(gate)?;
        match self.lesson.as_mut().filter(|lesson| !lesson.reasons.is_empty() && lesson.diagnosis.is_empty()) {
            Some(lesson) => lesson.deepen(briefing, crew, gate).await,
            None => Ok(()),
        }
    }

    fn learn(&mut self, crew: &Crew, reasons: &[Reason]) -> Result<()> {
        let (reasons, files) = (prompts::reasons(reasons), self.change.files());
        let changed =
            if files.is_empty() { String::new() } else { format!("changed {}: ", listed(self.change.paths())) };
        let (earlier, diff) = (self.failures.clone(), crew.store().diff(&files)?);
        self.failures.push(changed + &clip(reasons.lines().next().unwrap_or_default().trim_start_matches("- "), 200));
        self.lesson = Some(Lesson { earlier, reasons, diff, ..Lesson::default() });
        Ok(())
    }

    /// Saves the change in hand as a patch, and starts afresh.
    pub fn set_aside(&mut self, crew: &Crew) -> Result<Option<Saved>> {
        let (reporter, files) = (&crew.reporter, self.change.files());
        let task = reporter.task.as_ref().map(|task| format!("-{task}")).unwrap_or_default();
        self.change.tree = self.change.base.clone();
        let patch =
            crew.store().set_aside(&files, &format!("{}{task}-{}", reporter.trace_id(), reporter.attempt.get()))?;
        Ok(patch.map(|patch| Saved { patch, changes: files }))
    }
}
