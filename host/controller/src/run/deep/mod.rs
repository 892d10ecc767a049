//! A DEEP run: durable work, planned and done wave by wave in worktrees, and then judged whole in the user's tree.
//!
//! Each finished task is saved, and the tree is only ever as it was or has whole waves under the run's snapshot. So a
//! crash is undone like that of any run, and resuming is the same steps again, with the saved changes for their tasks.

mod arbiter;
mod holding;
mod part;
mod planning;
mod wave;

use std::rc::Rc;

use anyhow::{Result, bail};
pub use part::Part;
use ues_agents::{Brief, Mode, Role, Worker};
use ues_core::{Code, Fingerprint, Problem, Verdict};
use ues_ledger::work::{Slug, Status, TaskStatus, Word};
use ues_workspace::sandbox::Sandbox;
use ues_workspace::{Bundle, Merged, Overlap};

use super::roles::Turn;
use super::{Conclusion, Run};
use crate::Strategy;
use crate::plan::workflow::Options;
use crate::plan::{Plan, Task};
use crate::resume::Stopped;
use crate::work::Item;

/// What a DEEP run keeps beside the rest of a run.
pub struct Deep {
    pub item: Rc<Item>,
    /// The idle workers, besides the run's own.
    spare: Vec<Worker>,
    /// Whether the verifier has approved of each task in this very run.
    pub is_verified: bool,
}

fn slug_for(task: &str) -> Result<Slug> {
    let folded = ues_syntax::words::fold(task);
    let words = folded.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| (3..=14).contains(&word.len()));
    let id = ues_ledger::new_id();
    Ok(words.filter(|word| *word != "the").take(3).chain([&id[..4]]).collect::<Vec<_>>().join("-").parse()?)
}

fn saved(item: &Item, task: &Task) -> Result<std::path::PathBuf> {
    item.work.place(&format!("patches/{}", task.id))
}

impl Run<'_> {
    pub(super) async fn work_deeply(&mut self, resumed: Option<Slug>) -> Result<Conclusion> {
        let workspace = self.snapshot.workspace().clone();
        let slug = resumed.map_or_else(|| slug_for(&self.request.task), Ok)?;
        Stopped::of_work(&slug, self.request).save(&workspace)?;
        let item = Rc::new(match Item::open(&workspace, slug.clone()) {
            Err(error) if Problem::code_of(&error) == Some("no-such-work") => {
                Item::create(&workspace, slug, &self.request.task)
            }
            opened => opened,
        }?);
        self.deep = Some(Deep { item: Rc::clone(&item), spare: Vec::new(), is_verified: true });
        self.reporter.record("work", serde_json::json!({"slug": item.slug()}));
        let concluded = self.do_work(&item).await;
        for worker in self.deep.iter_mut().flat_map(|deep| deep.spare.drain(..)) {
            worker.shut_down().await;
        }
        concluded
    }

    async fn do_work(&mut self, item: &Item) -> Result<Conclusion> {
        let workspace = self.snapshot.workspace().clone();
        let is_left_over = |it: &Sandbox| it.meta.slug == item.slug().as_str() && it.meta.branch.is_none();
        for sandbox in Sandbox::all(&workspace).into_iter().filter(is_left_over) {
            sandbox.remove(false)?.inspect(|patch| {
                self.reporter.notice(&format!("an interrupted attempt is saved in {}", patch.display()))
            });
        }
        let found = item.take_over()?;
        let plan = self.settle_plan(item, found.plan, found.state.status != Status::AwaitingPlanApproval).await?;
        crate::work::require_harmless(&workspace, &plan)?;
        let tasks = item.look()?.state.tasks;
        if plan.tasks.iter().any(|task| task.risk >= crate::plan::Risk::High) {
            self.decision.risk = ues_plugins::Risk::High;
        }

        // What the project's setup starts would serve this tree's code, so each worktree has its own.
        self.judge.examiner.tear_down(&self.config.dir).await;
        for wave in plan.workflow(Options::DEFAULT).waves {
            let (mut bundles, mut open) = (Vec::new(), Vec::new());
            for task in wave.tasks.iter().map(|slot| slot.task) {
                let state = tasks.get(&task.id).filter(|it| it.status == TaskStatus::Completed);
                match state
                    .map(|it| it.patch.as_ref().map(|_| Bundle::load(&saved(item, task)?)).transpose())
                    .transpose()?
                {
                    Some(Some(Some(bundle))) => bundles.push((task, bundle, Overlap::Merge)),
                    Some(None) => {}
                    Some(Some(None)) => {
                        item.reopen(&[&task.id], "its saved change is lost").map(|()| open.push(task))?
                    }
                    None => open.push(task),
                }
                self.deep.iter_mut().for_each(|deep| deep.is_verified &= state.is_none());
                self.reporter.attempt.update(|most| most.max(state.map_or(0, |it| it.attempts)));
            }
            if let Some(failure) = self.run_wave(item, &plan, &open).await? {
                return Ok(failure);
            }
            for task in open {
                bundles.extend(Bundle::load(&saved(item, task)?)?.map(|bundle| (task, bundle, Overlap::Refuse)));
            }
            if let Some(failure) = self.integrate(item, &bundles).await? {
                return Ok(failure);
            }
        }
        if let Some(reason) = self.judge.examiner.set_up(&mut self.snapshot, &self.config.dir).await? {
            return Ok(Conclusion::blocked(reason));
        }
        let conclusion = self.judge_whole(&plan).await?;
        item.check_open().map(|()| conclusion)
    }

    /// Brings a wave into the tree. `None` when all of it is there.
    async fn integrate(&mut self, item: &Item, wave: &[(&Task, Bundle, Overlap)]) -> Result<Option<Conclusion>> {
        self.reporter.stage("integrate", &ues_core::text::listed(wave.iter().map(|(task, ..)| &task.id)));
        let mut merged =
            self.snapshot.merge_in(&wave.iter().map(|(_, bundle, overlap)| (bundle, *overlap)).collect::<Vec<_>>())?;
        if let Merged::Conflicting(paths) = &merged
            && let Some(joined) = self.arbitrate(item, wave, paths).await?
        {
            merged = self.snapshot.merge_in(&[(&joined, Overlap::Refuse)])?;
        }
        match merged {
            Merged::Done => Ok(None),
            Merged::Overlapping(paths) => {
                let message = format!("you edited {} while a task was changing it too", ues_core::text::listed(paths));
                bail!(Problem::new(
                    "edit-overlap",
                    message,
                    "your edits are kept; resuming merges the task's change into them"
                ))
            }
            Merged::Conflicting(paths) => {
                let involved = wave.iter().filter(|(_, bundle, _)| bundle.paths().any(|path| paths.contains(path)));
                // Of two tasks that conflict, the first stands and the second is done again on top of it.
                let last = involved.map(|(task, ..)| task.id.as_str()).next_back();
                let message = format!("the changes to {} could not be merged", ues_core::text::listed(&paths));
                item.reopen(last.as_slice(), &message)?;
                Ok(Some(Conclusion::new((Verdict::Fail, vec![Code::MergeConflict.because(message)]), Vec::new())))
            }
        }
    }

    /// The gates of any run, on the whole change. If it fails them, the executor may repair it once.
    async fn judge_whole(&mut self, plan: &Plan) -> Result<Conclusion> {
        self.reporter.attempt.update(|attempts| attempts.max(1));
        if self.snapshot.changes().is_empty() && plan.tasks.iter().all(part::only_checks) {
            return self.verify_claim().await;
        }
        self.commands = plan.tasks.iter().flat_map(|task| task.commands.clone()).collect();
        if plan.tasks.iter().all(|task| !task.scope.is_open() || part::only_checks(task)) {
            self.scope.writes = plan.tasks.iter().flat_map(|task| task.scope.writes.clone()).collect();
        }
        self.commands.sort();
        self.commands.dedup();
        let findings = self.examine().await?;
        let failures = self.repair_prompt(&findings).await?;
        let was_rejected = findings.rejected();
        let conclusion = self.verdict_on(findings).await?;
        let has_attempt = self.reporter.attempt.get() < self.reporter.max_attempts.get();
        if conclusion.verdict != Verdict::Fail || !has_attempt || self.strategy != Strategy::Agent {
            return Ok(conclusion);
        }
        self.reporter.attempt.update(|attempt| attempt + 1);
        self.reporter.stage("repair", "the integration");
        let objection =
            if was_rejected { failures } else { super::prompts::reasons(&conclusion.reasons) + "Repair it." };
        let diff = ues_core::text::clip_middle(&self.snapshot.diff()?, self.budget(Role::Executor) / 2);
        let message = format!(
            "Task: {}\n\nThis change is in place:\n{}\n{objection}",
            self.request.task,
            ues_context::fenced("diff", &diff)
        );
        let before = self.snapshot.fingerprint();
        let reply = self.talk(Turn::Open(&Brief::new(Role::Executor, Mode::Agent, message)), "").await?;
        if self.snapshot.fingerprint() == before {
            return Ok(conclusion);
        }
        self.deep.iter_mut().for_each(|deep| deep.is_verified = false);
        let findings = self.take_stock(&reply).await?;
        self.verdict_on(findings).await
    }

    /// Before the snapshot lets go of the tree, after which a crash no longer undoes the change.
    pub(super) fn note_verdict(&self, conclusion: &mut Conclusion) -> Result<()> {
        let Some(Deep { item, .. }) = &self.deep else { return Ok(()) };
        if conclusion.verdict.keeps_change() {
            return Stopped::note_kept(&self.snapshot, item.slug());
        }
        for reason in conclusion.reasons.iter_mut().filter(|reason| reason.rejects()).take(1) {
            let lead = if reason.is(Code::Interrupted) { String::new() } else { format!("{}; ", reason.hint) };
            reason.hint = format!(
                "{lead}`ues run --resume {0}` goes on with any finished tasks, from .ues-work/{0}/PLAN.json",
                item.slug()
            );
        }
        Ok(())
    }
}

/// Puts a run's verdict on its work item's record.
pub fn close(item: &Item, verdict: Verdict, summary: &str, fingerprint: Fingerprint) -> Result<()> {
    let word = match verdict {
        Verdict::Pass => Word::Pass,
        Verdict::Partial => Word::Partial,
        Verdict::Fail => Word::Fail,
        Verdict::Blocked => return Ok(()),
    };
    item.conclude(word, summary, fingerprint)?;
    if verdict.keeps_change() {
        Stopped::forget(&item.work.workspace, item.slug().as_str());
    }
    Ok(())
}
