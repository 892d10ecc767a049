//! Runs the tasks of one wave side by side, each in a worktree of its own.

use std::cell::{Cell, RefCell};

use anyhow::{Context, Result};
use ues_agents::Worker;
use ues_core::{Code, Effect, Verdict};
use ues_ledger::work::TaskStatus;
use ues_workspace::sandbox::{Order, Sandbox, Start};

use super::part::Ended;
use crate::plan::{Plan, Task};
use crate::run::{Conclusion, Run, reason_for};
use crate::work::{DEFAULT_LEASE_MS, Item};

impl Run<'_> {
    /// A worktree with the tree as it is now.
    pub(super) fn sandbox(&self, item: &Item, name: &str) -> Result<Sandbox> {
        let (slug, carry) = (item.slug().as_str(), &self.config.checks.carry);
        let checks: Vec<String> = self.judge.checks().iter().map(|check| check.command.clone()).collect();
        let order = Order { slug, task: name, start: Start::WorkingTree, has_branch: false, carry, checks: &checks };
        Sandbox::create(self.snapshot.workspace(), &order)
    }

    /// From its lease to its record. Its worktree goes only once its change is saved.
    async fn run_task(&self, item: &Item, plan: &Plan, task: &Task, worker: &mut Option<Worker>) -> Result<Ended> {
        let started = item.start(&task.id, DEFAULT_LEASE_MS, Some(self.reporter.trace_id().to_string()))?;
        let (lease, state) = (&started.value, started.state.tasks.get(&task.id).context("the task is gone")?);
        self.reporter.stage("isolate", &task.id);
        let attempt = async {
            let sandbox = self.sandbox(item, &task.id)?;
            match self.do_part(&sandbox, (item, plan, task), (lease, state), worker).await {
                Ok(ended) => sandbox.destroy(false).map(|()| ended),
                Err(error) => sandbox.remove(false).and(Err(error)),
            }
        };
        let ended = item
            .beating(lease, attempt)
            .await
            .unwrap_or_else(|error| Ended::of(Conclusion::blocked(reason_for(error))));
        if !ended.conclusion.verdict.keeps_change() {
            let status =
                if ended.conclusion.verdict == Verdict::Fail { TaskStatus::Failed } else { TaskStatus::Retryable };
            // A task whose lease was taken away is no longer this run's to fail.
            let _ = item.fail(lease, &ended.conclusion.summary(), status);
        }
        Ok(ended)
    }

    /// `None` when each task is completed. A failure lets the tasks that have begun run to their end.
    pub(super) async fn run_wave(&mut self, item: &Item, plan: &Plan, tasks: &[&Task]) -> Result<Option<Conclusion>> {
        let own = self.worker.take().context("Pi is not running")?;
        let (config, dir) = (own.config(), own.dir.clone());
        let mut idle = self.deep.as_mut().map(|deep| std::mem::take(&mut deep.spare)).unwrap_or_default();
        idle.push(own);
        let (idle, next, ended) = (RefCell::new(idle), Cell::new(0), RefCell::new(Vec::new()));
        let lane = async |lane: usize| -> Result<()> {
            let goes_on = || ended.borrow().iter().all(|(_, it): &(&Task, Ended)| it.conclusion.verdict.keeps_change());
            while let Some(task) = tasks.get(next.get()).filter(|_| lane < config.throttle.lanes() && goes_on()) {
                next.update(|at| at + 1);
                let spare = idle.borrow_mut().pop();
                let mut worker = Some(spare.map_or_else(|| Worker::spawn(&config, dir.clone()), Ok)?);
                let end = self.run_task(item, plan, task, &mut worker).await;
                idle.borrow_mut().extend(worker.map(|worker| worker.moved_to(dir.clone())));
                ended.borrow_mut().push((*task, end?));
            }
            Ok(())
        };
        let lanes = if self.config.checks.setup.is_some() { 1 } else { config.throttle.lanes() };
        let results = futures_util::future::join_all((0..lanes).map(&lane)).await;

        let (mut idle, mut ended, mut failure) = (idle.take(), ended.take(), None::<Conclusion>);
        self.worker = idle.pop();
        self.deep.iter_mut().for_each(|deep| deep.spare = std::mem::take(&mut idle));
        results.into_iter().collect::<Result<()>>()?;
        ended.sort_by_key(|(task, _)| &task.id);
        for (task, Ended { mut conclusion, attempts, patch, strategy, notes }) in ended {
            self.reporter.attempt.update(|most| most.max(attempts));
            self.strategy = strategy.unwrap_or(self.strategy);
            self.notes.extend(notes);
            let is_unverified = conclusion.reasons.iter().any(|reason| reason.is(Code::NoReview));
            self.deep.iter_mut().for_each(|deep| deep.is_verified &= !is_unverified);
            if conclusion.verdict.keeps_change() {
                continue;
            }
            for reason in conclusion.reasons.iter_mut().filter(|it| plan.tasks.len() > 1 && it.effect <= Effect::Fails)
            {
                reason.message = format!("{}: {}", task.id, reason.message);
            }
            self.patch = self.patch.take().or(patch);
            match &mut failure {
                Some(first) => first.reasons.append(&mut conclusion.reasons),
                None => failure = Some(conclusion),
            }
        }
        Ok(failure)
    }
}
