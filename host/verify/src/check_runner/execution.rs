//! Runs one check in the view, and reads its results.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use ues_core::{EvidenceRef, Results, Status, TestId, Tree, text};
use ues_lang::runners::{Place, Report};
use ues_lang::{Check, CheckKind, Scope};
use ues_workspace::process::{Ending, Finished, Job};
use ues_workspace::view::Launcher;
use ues_workspace::{View, files};

use super::{CheckRunner, EXPLAINED_BYTES, explain};

pub(super) struct Timing {
    pub deadline: Duration,
    /// Ends the check after this long without output.
    pub idle: Option<Duration>,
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
        let (commands, scratch, secrets) = (&self.commands, &self.scratch, self.commands.store().secrets());
        commands.enclosure.take_refused();
        let (finished, report) = match self.pages.as_ref().filter(|_| check.kind == CheckKind::Browser) {
            Some(pages) => {
                let job = &|line: &str| {
                    commands.confined(
                        view,
                        commands.job(view, line, &check.dir, commands.timeout()).for_check(),
                        scratch,
                    )
                };
                crate::pages::run(pages.as_ref(), Launcher { view, job, enclosure: &commands.enclosure }).await?
            }
            None => {
                let (reports, started) = (tempfile::tempdir_in(scratch.open())?, SystemTime::now());
                let (root, files) = (view.root(), view.files());
                let place = Place { root, files, dir: &check.dir, tree, reports: reports.path(), started };
                let job = self.job(view, (check, scope), &place, timing);
                let finished = commands.supervisor().run(commands.confined(view, job, scratch)).await?;
                let output = secrets.mask(&text::decode(&finished.output)).replace('\t', "    ");
                let report = check.runner.read(&strip_ansi_escapes::strip_str(output), &place);
                (finished, report.filter(|_| check.kind == CheckKind::Test))
            }
        };
        let finished = commands.presentable(view, finished);
        let mut results = self.conclude(report, &finished);
        results.map_texts(|said| secrets.mask(&text::decode(&view.paths().in_real_terms(said.as_bytes()))));
        results.refused.extend(commands.enclosure.take_refused());
        Ok((finished, results))
    }

    fn job(&self, view: &View, (check, scope): (&Check, &Scope), place: &Place, timing: &Timing) -> Job {
        let shims = self.scratch.shown();
        let line = check.runner.line(check, scope, place, &shims);
        let mut job =
            Job { idle: timing.idle, ..self.commands.job(view, &line, &check.dir, timing.deadline).for_check() };
        if check.runner.is_node() {
            let given = self.commands.settings.env.get("NODE_OPTIONS").cloned().or(std::env::var("NODE_OPTIONS").ok());
            let preloaded = ["node-watch.cjs"].into_iter().chain(timing.traces.then_some("node-trace.cjs"));
            let require = |name| format!(" --require {}", serde_json::Value::from(shims.join(name).to_string_lossy()));
            let options = given.unwrap_or_default() + &preloaded.map(require).collect::<String>();
            job = job.env("NODE_OPTIONS", options).env("UES_PATCHED", place.reports.join("patched"));
        }
        match timing.traces {
            true => job.env("UES_TRACE_LINES", view.root()).env("UES_TRACED", place.reports.join("traced")),
            false => job,
        }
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
    fn conclude(&self, report: Option<Report>, finished: &Finished) -> Results {
        let succeeded = finished.ending == Ending::Exited(0);
        let Some(Report { mut results, complete, broken, readable }) = report else {
            let mut results = Results::default();
            let output = String::from_utf8_lossy(&finished.output);
            let ran_nothing =
                ["Ran 0 tests", "no tests ran", "No tests found", "NO TESTS RAN", "0 passing", "Found 0 test(s)"]
                    .iter()
                    .any(|sign| {
                        output.match_indices(sign).any(|(at, _)| !output[..at].ends_with(|c: char| c.is_ascii_digit()))
                    });
            match (succeeded, ran_nothing) {
                (true, true) => {}
                (true, false) => results.add(TestId::default(), Status::Passed, ""),
                (false, _) => results.break_down(Status::Failed, &explain(finished), self.keep(finished)),
            }
            return results;
        };
        let is_explained =
            succeeded || (matches!(finished.ending, Ending::Exited(_)) && results.red().next().is_some());
        if !complete || !is_explained {
            let output = readable.map_or(finished.output.clone(), String::into_bytes);
            let finished = Finished { output, errors: Vec::new(), ..*finished };
            let said = explain(&finished);
            let message = if succeeded { format!("ended before its tests were done, and {said}") } else { said };
            results.break_down(if broken { Status::Broken } else { Status::Failed }, &message, self.keep(&finished));
        }
        results
    }
}
