//! Runs the tasks of one wave side by side.

use std::cell::{Cell, RefCell};

use anyhow::{Context, Result};
use ues_agents::Worker;
use ues_core::{Code, Effect, Verdict};
use ues_solve::board::Phase;
use ues_solve::{Attempts, Briefing, Conclusion, Crew, Stage};

use super::Deep;
use super::task::{Assignment, Ended};
use crate::item::DEFAULT_LEASE_MS;
use crate::plan::{Plan, Task};

impl Deep {
    /// From its lease to its record.
    async fn run_task(&self, given: Assignment<'_>, worker: &mut Option<Worker>) -> Result<Ended> {
        let (item, id, reporter) = (&self.item, &given.task.id, &given.crew.reporter);
        let started = item.start(id, DEFAULT_LEASE_MS, Some(reporter.trace_id().to_string()))?;
        let (lease, state) = (&started.value, started.state.tasks.get(id).context("the task is gone")?);
        reporter.board.set(id, Phase::Running);
        reporter.stage(Stage::Isolate, id);
        let ended = item.beating(lease, self.do_task(given, (lease, state), worker)).await;
        let ended = ended.unwrap_or_else(|error| Ended::of(Conclusion::stopped_by(error)));
        // A task whose lease was taken away is no longer this run's to fail.
        let (phase, _) = match ended.conclusion.verdict {
            Verdict::Pass | Verdict::Partial => (Phase::Done, None),
            Verdict::Fail => (Phase::Failed, item.fail(lease, &ended.conclusion.summary()).ok()),
            Verdict::Blocked => (Phase::Waiting, item.put_off(lease, &ended.conclusion.summary()).ok()),
        };
        reporter.board.set(id, phase);
        Ok(ended)
    }

    /// `None` when each task is completed. A failure lets the tasks that have begun run to their end.
    pub(super) async fn run_wave(
        &mut self,
        briefing: &Briefing,
        crew: &mut Crew,
        (plan, tasks): (&Plan, &[&Task]),
        attempts: &mut Attempts,
    ) -> Result<Option<Conclusion>> {
        let own = crew.worker.take().context("Pi is not running")?;
        let (config, dir, mut idle) = (own.config(), own.dir.clone(), std::mem::take(&mut self.spare));
        idle.push(own);
        let (idle, next, ended) = (RefCell::new(idle), Cell::new(0), RefCell::new(Vec::new()));
        let lane = async |lane: usize| -> Result<()> {
            let goes_on = || ended.borrow().iter().all(|(_, it): &(&Task, Ended)| it.conclusion.verdict.keeps_change());
            while let Some(task) = tasks.get(next.get()).filter(|_| lane < config.throttle.lanes() && goes_on()) {
                next.update(|at| at + 1);
                let spare = idle.borrow_mut().pop();
                let mut worker = Some(spare.map_or_else(|| Worker::spawn(&config, dir.clone()), Ok)?);
                let end = self
                    .run_task(Assignment { plan, task, base: &attempts.change.tree, briefing, crew }, &mut worker)
                    .await;
                idle.borrow_mut().extend(worker);
                ended.borrow_mut().push((*task, end?));
            }
            Ok(())
        };
        let lanes = if crew.workbench.commands.settings.setup.is_some() { 1 } else { config.throttle.lanes() };
        let results = futures_util::future::join_all((0..lanes).map(&lane)).await;
        let (mut ended, mut failure) = (ended.take(), None::<Conclusion>);
        self.spare = idle.take();
        crew.worker = self.spare.pop();
        results.into_iter().collect::<Result<()>>()?;

        ended.sort_by_key(|(task, _)| &task.id);
        for (task, Ended { mut conclusion, attempts: tries, best, strategy }) in ended {
            crew.reporter.attempt.update(|most| most.max(tries));
            crew.strategy = strategy.unwrap_or(crew.strategy);
            self.is_verified &= !conclusion.reasons.iter().any(|reason| reason.is(Code::NoReview));
            if conclusion.verdict.keeps_change() {
                continue;
            }
            for reason in conclusion.reasons.iter_mut().filter(|it| plan.tasks.len() > 1 && it.effect <= Effect::Fails)
            {
                reason.message = format!("{}: {}", task.id, reason.message);
            }
            attempts.best = attempts.best.take().or(best);
            match &mut failure {
                Some(first) => first.reasons.append(&mut conclusion.reasons),
                None => failure = Some(conclusion),
            }
        }
        Ok(failure)
    }
}
