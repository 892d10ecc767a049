//! Attempts at a change, one after another. Each starts from the starting tree.

use std::path::PathBuf;

use anyhow::Result;
use ues_agents::Role;
use ues_core::text::listed;
use ues_core::{Code, Review, Verdict, decide};
use ues_plugins::{Profile, Risk};
use ues_verify::Findings;
use ues_verify::dependencies::{self, Install};
use ues_verify::detect::Project;
use ues_workspace::Author;

use super::direct::Search;
use super::{Conclusion, Run};
use crate::{Approval, Event, Strategy};

pub enum Attempted {
    Examined(Findings),
    /// The model looped, or never called a tool.
    CannotUseTools,
}

impl Run<'_> {
    pub(super) async fn change(&mut self) -> Result<Conclusion> {
        let found_nothing = self.found_nothing();
        let (mut lesson, mut search) = (self.resumed.take(), Search::default());
        let mut best: Option<((bool, usize), Conclusion, Option<PathBuf>)> = None;
        loop {
            if found_nothing && self.strategy == Strategy::Direct {
                return self.report_nothing_found().await;
            }
            self.reporter.attempt.update(|attempt| attempt + 1);
            if let Some((part, failure)) = self.part.as_ref().zip(self.failures.last()) {
                part.item.count_attempt(part.lease, self.reporter.attempt.get(), failure)?;
            }
            self.take_model().await?;
            if let Some(lesson) =
                lesson.as_mut().filter(|lesson| !lesson.reasons.is_empty() && lesson.diagnosis.is_empty())
            {
                self.deepen(lesson).await?;
            }
            let attempted = match self.strategy {
                Strategy::Direct => Attempted::Examined(self.attempt_directly(&mut search, lesson.as_ref()).await?),
                _ => self.attempt_with_tools(lesson.as_ref()).await?,
            };
            let Attempted::Examined(findings) = attempted else {
                self.reporter.warn("the model does not use its tools, so the run goes on without them");
                self.undo()?;
                self.strategy = Strategy::Direct;
                self.reporter.attempt.update(|attempt| attempt - 1);
                continue;
            };
            let is_unchanged = findings.evidence.reasons.iter().any(|reason| reason.is(Code::NoChange));
            if found_nothing
                && is_unchanged
                && !findings.evidence.reasons.iter().any(|reason| reason.rejects() && !reason.is(Code::NoChange))
            {
                return self.report_nothing_found().await;
            }

            let distance = (is_unchanged, findings.red.len());
            let conclusion = self.verdict_on(findings).await?;
            let codes: Vec<&str> = conclusion.reasons.iter().map(|reason| reason.code).collect();
            self.reporter.record("attempt", serde_json::json!({"attempt": self.reporter.attempt.get(), "verdict": conclusion.verdict, "reasons": codes}));
            if conclusion.verdict != Verdict::Fail {
                return Ok(conclusion);
            }
            lesson = Some(self.note_failure(&conclusion.reasons)?);
            // What was written into installed packages cannot be undone, so no later attempt would start clean.
            let is_hopeless =
                conclusion.reasons.iter().any(|reason| reason.is(Code::OutsideDiff)) || search.has_no_sites();
            let patch = self.undo()?;
            let kept = match best.take() {
                Some(best) if best.0 < distance && !is_hopeless => best,
                _ => (distance, conclusion, patch),
            };
            self.patch.clone_from(&kept.2);
            if is_hopeless || self.reporter.attempt.get() >= self.reporter.max_attempts.get() {
                return Ok(kept.1);
            }
            best = Some(kept);
        }
    }

    pub(super) async fn verdict_on(&mut self, mut findings: Findings) -> Result<Conclusion> {
        let mut review = Review::Missing("it was not asked".into());
        if !findings.rejected() {
            let required = [
                (Role::Verifier, self.deep.as_ref().is_none_or(|deep| !deep.is_verified)),
                (Role::IntegrationVerifier, self.part.is_none() && self.decision.profile != Profile::Fast),
                (Role::Critic, self.part.is_none() && self.decision.risk == Risk::High),
            ];
            for (role, _) in required.into_iter().filter(|(_, is_required)| *is_required) {
                review = self.review(role, self.mode(), self.review_prompt(role, &findings).await?).await?;
                if review != Review::Approved {
                    break;
                }
            }
            let look = self.look_behind(&findings.receipts).filter(|_| self.part.is_none());
            if let Some(look) = look.filter(|_| !matches!(review, Review::Objected(_))) {
                let seen = self.review_pages(&look).await?;
                review = if seen == Review::Approved { review } else { seen };
            }
            self.snapshot.hand_to(Author::User)?;
            if !findings.is_fresh(&self.snapshot) && !matches!(review, Review::Objected(_)) {
                findings = self.examine().await?;
            }
        }
        if !findings.rejected() {
            self.weigh_pages(&mut findings);
        }
        Ok(Conclusion::new(decide(&findings.evidence, &review), findings.receipts))
    }

    /// What the change declares, and is not yet installed.
    pub(super) fn pending_installs(&self) -> Vec<Install> {
        let (workspace, contents) = (self.snapshot.workspace(), self.snapshot.contents());
        let [before, after] =
            [self.snapshot.base(), self.snapshot.tree()].map(|tree| Project { workspace, tree, contents: &contents });
        let mut installs = dependencies::added(&before, &after, &self.snapshot.changes());
        installs.retain(|install| install.added.iter().any(|added| !self.installed.contains(added)));
        installs
    }

    pub(super) async fn examine(&mut self) -> Result<Findings> {
        let mut findings = self.run_checks().await?;
        self.hold_to_plan(&mut findings).await?;
        Ok(findings)
    }

    /// Runs the checks and the audit, after installing what the change declares and needs.
    async fn run_checks(&mut self) -> Result<Findings> {
        self.reporter.stage("check", "");
        let installs = self.pending_installs();
        if !installs.iter().any(|install| install.fetched_by_checks) {
            let findings = self.judge.examine(&mut self.snapshot, &self.around).await?;
            if installs.is_empty() || !findings.lacks_package {
                return Ok(findings);
            }
        }
        for install in installs {
            let wanted = format!("{} now needs {}", install.manifest, listed(&install.added));
            if !self.approves(&format!("{wanted}. Install with `{}`?", install.command)).await? {
                return Ok(Findings::stopped_by(
                    Code::ApprovalNeeded
                        .because(format!("{wanted}, and installing it with `{}` was not approved", install.command)),
                ));
            }
            ues_workspace::sandbox::return_packages(self.snapshot.workspace(), &install.manifest)?;
            if let Some(why) =
                self.judge.examiner.install(&mut self.snapshot, &install.command, &install.manifest.parent()).await?
            {
                return Ok(Findings::stopped_by(Code::MissingDependency.because(format!("{wanted}, and {why}"))));
            }
            self.installed.extend(install.added);
        }
        self.judge.examine(&mut self.snapshot, &self.around).await
    }

    async fn approves(&self, question: &str) -> Result<bool> {
        if self.request.install != Approval::Ask {
            return Ok(self.request.install == Approval::Yes);
        }
        self.reporter.observer.event(&Event::Question { text: question });
        // A plain thread, since one of the runtime's would keep the process alive while it waits for input.
        let (answer, (sender, answered)) = (self.reporter.observer.answer(), tokio::sync::oneshot::channel());
        std::thread::spawn(move || sender.send(answer()));
        tokio::select! {
            approved = answered => Ok(approved.unwrap_or(false)),
            () = self.environment.supervisor.cancelled() => self.environment.supervisor.check_cancelled().map(|()| false),
        }
    }
}
