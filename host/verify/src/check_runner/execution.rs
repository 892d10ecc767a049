//! Runs one check in the view, and reads its results.

use std::ffi::OsString;
use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use ues_core::{EvidenceRef, Results, Status, TestId, Tree, text};
use ues_lang::runners::{self, Launch, Place, Report};
use ues_lang::{Check, CheckKind, Scope};
use ues_workspace::process::{Ending, Finished, Job};
use ues_workspace::view::Launcher;
use ues_workspace::{View, files};

use super::stalls::Patience;
use super::{CheckRunner, EXPLAINED_BYTES, explain};

/// How often a suite is started again without the tests that have ended it.
const MAX_RESUMES: usize = 5;

pub(super) struct Timing {
    pub deadline: Duration,
    /// Ends the check after this long without output.
    pub idle: Option<Duration>,
    pub patience: Patience,
    pub traces: bool,
}

impl CheckRunner {
    pub(super) async fn execute(
        &self,
        view: &View,
        tree: &Tree,
        (check, scope): (&Check, &Scope),
        timing: &Timing,
    ) -> Result<(Finished, Results)> {
        let (commands, secrets) = (&self.commands, self.commands.store().secrets());
        commands.enclosure.take_refused();
        let (finished, report) = match self.pages.as_ref().filter(|_| check.kind == CheckKind::Browser) {
            Some(pages) => {
                let job = &|line: &str| {
                    let job = commands.job(view, line, &check.dir, commands.timeout()).for_check();
                    commands.confined(view, job, &self.scratch)
                };
                crate::pages::run(pages.as_ref(), Launcher { view, job, enclosure: &commands.enclosure }).await?
            }
            None => self.to_its_end(view, tree, (check, scope), timing).await?,
        };
        let finished = commands.presentable(view, finished);
        let mut results = self.conclude(report, &finished, scope);
        results.map_texts(|said| secrets.mask(&text::decode(&view.paths().in_real_terms(said.as_bytes()))));
        results.refused.extend(commands.enclosure.take_refused());
        Ok((finished, results))
    }

    /// A test that crashes or hangs is red, and those after it still have to run.
    async fn to_its_end(
        &self,
        view: &View,
        tree: &Tree,
        (check, scope): (&Check, &Scope),
        timing: &Timing,
    ) -> Result<(Finished, Option<Report>)> {
        let (mut skipped, mut earlier, mut output, mut spent) =
            (Vec::new(), Results::default(), Vec::new(), Duration::ZERO);
        loop {
            let (reports, shims) = (tempfile::tempdir_in(self.scratch.open())?, self.scratch.shown());
            let place = Place {
                root: view.root(),
                files: view.files(),
                check,
                scope,
                skipped: &skipped,
                tree,
                shims: &shims,
                reports: reports.path(),
                started: SystemTime::now(),
                traces: timing.traces,
                told: &[],
            };
            let (mut finished, mut report) = self.once(view, &place, timing).await?;
            let stopped_in = report.as_ref().map(|it| it.stopped_in.clone()).unwrap_or_default();
            let goes_on = matches!(finished.ending, Ending::Exited(_) | Ending::Hung)
                && !stopped_in.is_empty()
                && stopped_in.iter().all(|test| !skipped.contains(test))
                && skipped.len() < MAX_RESUMES;
            if let Some(report) = &mut report {
                let why = match finished.ending {
                    Ending::Exited(_) => format!("ended the whole run, which {}", explain(&finished)),
                    Ending::Hung => "timed out: it did not return, and was stopped".into(),
                    _ => explain(&finished),
                };
                if !(goes_on && report.fails_what_it_skips) {
                    stopped_in.iter().for_each(|test| report.results.add(test.clone(), Status::Failed, &why));
                }
                report.results.merge(&earlier);
                earlier = if goes_on { report.results.clone() } else { Results::default() };
            }
            output.append(&mut finished.output);
            spent += finished.duration;
            if !goes_on {
                return Ok((Finished { output, duration: spent, ..finished }, report));
            }
            skipped.extend(stopped_in);
        }
    }

    /// Runs the check's command as it is written.
    async fn once(&self, view: &View, place: &Place<'_>, timing: &Timing) -> Result<(Finished, Option<Report>)> {
        let (commands, check) = (&self.commands, place.check);
        let job = commands.job(view, &check.command, &check.dir, timing.deadline).for_check();
        let mut job = Job { idle: timing.idle, ..job };
        let given = |name: &str| -> Option<OsString> {
            let own = job.env.iter().rfind(|(it, _)| it == name).map(|(_, value)| value.clone());
            own.or_else(|| std::env::var_os(name).filter(|value| !ues_workspace::enclosure::is_credential(name, value)))
        };
        let Launch(variables) = Launch::prepare(place, &given)?;
        job.env.extend(variables);
        let (job, report) = (commands.confined(view, job, &self.scratch), place.report());
        let finished = commands.supervisor().run_until(job, self.stalls.watch(&report, timing.patience)).await?;
        if finished.ending == Ending::TimedOut {
            self.stalls.note_last(&report);
        }
        let output = commands.store().secrets().mask(&text::decode(&finished.output)).replace('\t', "    ");
        let succeeded = finished.ending == Ending::Exited(0);
        Ok((
            finished,
            check.runner.read(&strip_ansi_escapes::strip_str(output), succeeded, place, &*self.plugins).await?,
        ))
    }

    pub(super) async fn wait_for_turn(&self) -> Result<Option<File>> {
        if !self.commands.settings.serial {
            return Ok(None);
        }
        let lock = files::open_state(&self.commands.workspace().user().state.join("serial-checks.lock"))?;
        while let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            self.commands.supervisor().pause(Duration::from_millis(100)).await?;
        }
        Ok(Some(lock))
    }

    /// Stores the output that `explain` cuts.
    fn keep(&self, finished: &Finished) -> Option<EvidenceRef> {
        let is_cut = finished.output.len() > EXPLAINED_BYTES;
        is_cut.then(|| self.evidence.put(&finished.output, "check-output", "").ok()).flatten()
    }

    /// Adds a result for the check as a whole, wherever the tests' own results do not tell all.
    fn conclude(&self, report: Option<Report>, finished: &Finished, scope: &Scope) -> Results {
        let succeeded = finished.ending == Ending::Exited(0);
        let ran_nothing = || runners::ran_nothing(&text::decode(&finished.output));
        let Some(Report { mut results, complete, broken, .. }) = report else {
            let mut results = Results::default();
            match succeeded {
                true if ran_nothing() => {}
                true => results.add(TestId::default(), Status::Passed, ""),
                false => results.break_down(Status::Failed, &explain(finished), self.keep(finished)),
            }
            return results;
        };
        // A part of a suite falls short of the coverage that is asked of the whole.
        let has_cause = || {
            results.red().next().is_some() || *scope != Scope::All || results.cases().next().is_none() && ran_nothing()
        };
        let is_explained = succeeded || matches!(finished.ending, Ending::Exited(_)) && has_cause();
        if !complete || !is_explained {
            let said = explain(finished);
            let message = if succeeded { format!("ended before its tests were done, and {said}") } else { said };
            results.break_down(if broken { Status::Broken } else { Status::Failed }, &message, self.keep(finished));
        }
        results
    }
}
