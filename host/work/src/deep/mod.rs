//! A DEEP run: durable work, planned and done wave by wave, and then judged whole.
//!
//! Each finished task is saved as a bundle, and the user's files change only at the very end. So resuming is the same
//! steps again, with the saved changes for their tasks.

mod arbiter;
mod planning;
mod task;
mod terms;
mod wave;

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use ues_agents::{Brief, Mode, Role, Worker};
use ues_core::text::{clip_middle, listed};
use ues_core::{Change, Code, Fingerprint, Problem, Tree, Verdict};
use ues_ledger::work::{Slug, TaskStatus, Word};
use ues_solve::board::{Card, Phase};
use ues_solve::{Attempts, Briefing, Conclusion, Crew, Gate, Request, Stage, Strategy, Turn, claim, prompts};
use ues_workspace::sandbox::Sandbox;
use ues_workspace::{Bundle, Overlap, Store};

use self::terms::PlanTerms;
use crate::item::Item;
use crate::plan::workflow::Options;
use crate::plan::{Plan, Risk, Task};
use crate::resume::Stopped;

pub struct Deep {
    item: Rc<Item>,
    request: Request,
    /// The idle workers, besides the crew's own.
    spare: Vec<Worker>,
    /// Whether the verifier has approved of each task in this very run.
    is_verified: bool,
}

fn slug_for(task: &str) -> Result<Slug> {
    let folded = ues_lang::words::fold(task);
    let words = folded.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| (3..=14).contains(&word.len()));
    let id = ues_ledger::new_id();
    Ok(words.filter(|word| *word != "the").take(3).chain([&id[..4]]).collect::<Vec<_>>().join("-").parse()?)
}

fn saved(item: &Item, task: &Task) -> Result<PathBuf> {
    item.work.place(&format!("patches/{}", task.id))
}

impl Deep {
    /// Opens the work item, or makes it.
    pub fn open(request: &Request, resumed: Option<Slug>, crew: &Crew) -> Result<Self> {
        let (workspace, slug) = (&crew.services.workspace, resumed.map_or_else(|| slug_for(&request.task), Ok)?);
        Stopped::of_work(&slug, request).save(workspace)?;
        let item = Rc::new(match Item::open(workspace, slug.clone()) {
            Err(error) if Problem::code_of(&error) == Some("no-such-work") => {
                Item::create(workspace, slug, &request.task)
            }
            opened => opened,
        }?);
        crew.reporter.record("work", serde_json::json!({"slug": item.slug()}));
        Ok(Self { item, request: request.clone(), spare: Vec::new(), is_verified: true })
    }

    pub fn slug(&self) -> &Slug {
        self.item.slug()
    }

    pub async fn run(
        &mut self,
        briefing: &mut Briefing,
        crew: &mut Crew,
        gate: &mut Gate,
        attempts: &mut Attempts,
    ) -> Result<Conclusion> {
        let concluded = self.work(briefing, crew, gate, attempts).await;
        for worker in self.spare.drain(..) {
            worker.shut_down().await;
        }
        concluded
    }

    async fn work(
        &mut self,
        briefing: &mut Briefing,
        crew: &mut Crew,
        gate: &mut Gate,
        attempts: &mut Attempts,
    ) -> Result<Conclusion> {
        let (item, workspace) = (Rc::clone(&self.item), crew.services.workspace.clone());
        // UES 0.1.0 did tasks in worktrees, and one that was killed has left its attempts in them.
        let is_left_over = |it: &Sandbox| it.meta.slug == item.slug().as_str() && it.meta.branch.is_none();
        for sandbox in Sandbox::all(&workspace).into_iter().filter(is_left_over) {
            let saved = sandbox.remove(false)?;
            saved.inspect(|patch| {
                crew.reporter.notice(&format!("an interrupted attempt is saved in {}", patch.display()))
            });
        }
        let plan = planning::settle(&item, briefing, crew, gate).await?;
        crate::item::require_harmless(&workspace, &plan)?;
        if plan.tasks.iter().any(|task| task.risk >= Risk::High) && briefing.decision.risk != ues_plugins::Risk::High {
            briefing.decision.risk = ues_plugins::Risk::High;
            gate.reviewers.push(Role::Critic);
        }
        // What the project's setup starts would serve the starting code, so each task has its own.
        gate.tear_down().await;
        let waves = plan.workflow(Options::DEFAULT).waves;
        let states = item.look()?.state.tasks;
        let card = |task: &Task| {
            let is_done = states.get(&task.id).is_some_and(|it| it.status == TaskStatus::Completed);
            Card {
                id: task.id.clone(),
                title: task.title.clone(),
                state: if is_done { Phase::Done } else { Phase::Waiting },
            }
        };
        crew.reporter.board.lay_out(waves.iter().flat_map(|wave| &wave.tasks).map(|slot| card(slot.task)).collect());
        for wave in waves {
            let tasks: Vec<&Task> = wave.tasks.iter().map(|slot| slot.task).collect();
            let open = self.unfinished(&tasks, crew)?;
            if let Some(failure) = self.run_wave(briefing, crew, (&plan, &open), attempts).await? {
                self.offer_finished(&plan, &tasks, crew, &mut attempts.change.tree)?;
                return Ok(failure);
            }
            if let Some(failure) = self.integrate(briefing, crew, &tasks, &mut attempts.change.tree).await? {
                return Ok(failure);
            }
        }
        if let Some(reason) = gate.set_up(&attempts.change.tree).await? {
            return Ok(Conclusion::blocked(reason));
        }
        // Its tasks may have amended it.
        let plan = item.look()?.plan.unwrap_or(plan);
        let conclusion = self.judge_whole(&plan, briefing, crew, gate, &mut attempts.change).await?;
        item.check_open().map(|()| conclusion)
    }

    /// Those of `tasks` that no earlier run has completed.
    fn unfinished<'a>(&mut self, tasks: &[&'a Task], crew: &Crew) -> Result<Vec<&'a Task>> {
        let (states, mut open) = (self.item.look()?.state.tasks, Vec::new());
        for task in tasks {
            let Some(state) = states.get(&task.id).filter(|it| it.status == TaskStatus::Completed) else {
                open.push(*task);
                continue;
            };
            if state.patch.is_some() && Bundle::load(&saved(&self.item, task)?, crew.store())?.is_none() {
                self.item.reopen(&[&task.id], "its saved change is lost")?;
                open.push(task);
            }
            self.is_verified = false;
            crew.reporter.attempt.update(|most| most.max(state.attempts));
        }
        Ok(open)
    }

    fn changes_of<'a>(&self, tasks: &[&'a Task], store: &Store) -> Result<Vec<(&'a Task, Bundle)>> {
        let (states, mut changes) = (self.item.look()?.state.tasks, Vec::new());
        for task in tasks.iter().filter(|task| states.get(&task.id).is_some_and(|state| state.patch.is_some())) {
            changes.extend(Bundle::load(&saved(&self.item, task)?, store)?.map(|bundle| (*task, bundle)));
        }
        Ok(changes)
    }

    /// After a `wave` has failed, brings what it did finish into `tree`, and says which tasks that now holds.
    fn offer_finished(&self, plan: &Plan, wave: &[&Task], crew: &Crew, tree: &mut Tree) -> Result<()> {
        let mut states = self.item.look()?.state.tasks;
        for (task, bundle) in self.changes_of(wave, crew.store())? {
            match crew.store().merge(tree, &bundle.changes, Overlap::Merge)? {
                Ok(merged) => *tree = merged,
                Err(_) => drop(states.remove(&task.id)),
            }
        }
        let is_done = |task: &&Task| states.get(&task.id).is_some_and(|it| it.status == TaskStatus::Completed);
        let done = Vec::from_iter(plan.tasks.iter().filter(is_done).map(|it| format!("{} ({})", it.id, it.title)));
        if !done.is_empty() {
            let message = format!("done and saved: {} of {} tasks, {}", done.len(), plan.tasks.len(), listed(&done));
            crew.reporter.note(Code::PartlyDone.because(message));
        }
        Ok(())
    }

    /// Brings the changes of a wave into `tree`. `None` when all of them are there.
    async fn integrate(
        &mut self,
        briefing: &Briefing,
        crew: &mut Crew,
        tasks: &[&Task],
        tree: &mut Tree,
    ) -> Result<Option<Conclusion>> {
        let (store, wave) = (crew.store().clone(), self.changes_of(tasks, crew.store())?);
        crew.reporter.stage(Stage::Integrate, &listed(wave.iter().map(|(task, _)| &task.id)));
        let paths = match arbiter::merge_all(&store, tree, &wave, Overlap::Merge)? {
            Ok(merged) => {
                *tree = merged;
                return Ok(None);
            }
            Err(clash) => clash.0,
        };
        if let Some(joined) = arbiter::arbitrate(briefing, crew, tree, &wave).await? {
            let _ =
                Bundle::save(&self.item.work.place("patches/_merge")?, tree.diff(&joined), &store)?.write_patch(&store);
            (*tree, self.is_verified) = (joined, false);
            return Ok(None);
        }
        let involved = wave.iter().filter(|(_, bundle)| bundle.paths().any(|path| paths.contains(path)));
        // Of two tasks that conflict, the first stands and the second is done again on top of it.
        let last = involved.map(|(task, _)| task.id.as_str()).next_back();
        let message = format!("the changes to {} could not be merged", listed(&paths));
        self.item.reopen(last.as_slice(), &message)?;
        Ok(Some(Conclusion::new((Verdict::Fail, vec![Code::MergeConflict.because(message)]), Vec::new())))
    }

    /// The gates of any run, on the whole change. If it fails them, the executor may repair it once.
    async fn judge_whole(
        &self,
        plan: &Plan,
        briefing: &Briefing,
        crew: &mut Crew,
        gate: &mut Gate,
        change: &mut Change,
    ) -> Result<Conclusion> {
        crew.reporter.attempt.update(|attempts| attempts.max(1));
        if change.is_empty() && plan.tasks.iter().all(task::only_checks) {
            return claim::verify(briefing, crew, gate).await;
        }
        gate.terms = Some(Box::new(PlanTerms::of_whole(&self.item, plan, &crew.reporter)));
        let reviewers = gate.reviewers.clone();
        gate.reviewers.retain(|role| *role != Role::Verifier || !self.is_verified);
        let findings = gate.examine(change).await?;
        let failures = if findings.rejected() { Some(prompts::repair(crew, &findings).await?) } else { None };
        let conclusion = gate.verdict_on(briefing, crew, change, findings).await?;
        if conclusion.verdict != Verdict::Fail || !crew.reporter.has_attempt_left() || crew.strategy != Strategy::Agent
        {
            return Ok(conclusion);
        }

        crew.reporter.attempt.update(|attempt| attempt + 1);
        crew.reporter.stage(Stage::Repair, "the integration");
        let objection = failures.unwrap_or_else(|| prompts::reasons(&conclusion.reasons) + "Repair it.");
        let diff = clip_middle(&crew.store().diff(&change.files())?, crew.budget(Role::Executor) / 2);
        let message = format!(
            "Task: {}\n\nThis change is in place:\n{}\n{objection}",
            briefing.task,
            ues_context::fenced("diff", &diff)
        );
        let before = change.tree.clone();
        crew.equip(gate)?;
        let reply =
            crew.work(Turn::Open(&Brief::new(Role::Executor, Mode::Agent, message)), &mut change.tree, "").await?;
        if change.tree == before {
            return Ok(conclusion);
        }
        gate.reviewers = reviewers;
        let findings = ues_solve::take_stock(briefing, crew, gate, change, &reply).await?;
        gate.verdict_on(briefing, crew, change, findings).await
    }

    /// Call it before the change is applied, so that a resume can take it out again.
    pub fn note_change(&self, store: &Store, change: &Change) -> Result<()> {
        Stopped::note_kept(store, change, self.slug())
    }

    /// Puts the verdict on the work item's record, and tells the user how to go on.
    pub fn close(&self, conclusion: &mut Conclusion, fingerprint: Fingerprint) -> Result<()> {
        for reason in conclusion.reasons.iter_mut().filter(|reason| reason.rejects()).take(1) {
            let lead = if reason.is(Code::Interrupted) { String::new() } else { format!("{}; ", reason.hint) };
            reason.hint = format!(
                "{lead}`ues run --resume {0}` goes on from .ues-work/{0}/PLAN.json, and redoes no finished task",
                self.slug()
            );
        }
        let word = match conclusion.verdict {
            Verdict::Pass => Word::Pass,
            Verdict::Partial => Word::Partial,
            Verdict::Fail => Word::Fail,
            Verdict::Blocked => return Ok(()),
        };
        self.item.conclude(word, &conclusion.summary(), fingerprint)?;
        if conclusion.verdict.keeps_change() {
            Stopped::forget(&self.item.work.workspace, self.slug().as_str());
        }
        Ok(())
    }
}
