//! Runs one check on the tree as it is, and issues the receipt.

mod commands;

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use jiff::Timestamp;
use tempfile::TempDir;
use ues_core::{Counts, Digest, Fingerprint, Results, Status, TestId, Tree};
use ues_ledger::{Claim, ComponentLog, EvidenceStore, Receipt, Receipts};
use ues_workspace::process::{Ending, Finished, Service, Supervisor};
use ues_workspace::{Author, Snapshot, Workspace};

use crate::durations::{Durations, Took};
use crate::runners::{self, Place, Report};
use crate::{Check, CheckKind, Pages, Scope, Settings};

/// A check that has never finished here may take this long, as long as it keeps printing.
const FIRST_RUN: Duration = Duration::from_secs(3600);

#[derive(Debug, Clone)]
pub struct Limits {
    /// From the profile. A check that is known to take longer gets longer.
    pub timeout: Duration,
    /// From `--check-timeout`, and never exceeded.
    pub fixed_timeout: Option<Duration>,
    pub reuse_receipts: bool,
    /// `None` where commands are not confined.
    pub writable: Option<Vec<PathBuf>>,
    pub components: ComponentLog,
}

/// One run of a check.
#[derive(Debug, Clone)]
pub struct Run {
    pub scope: Scope,
    pub(crate) results: Results,
    pub receipt: Receipt,
    /// The tree that it ran on.
    pub(crate) tree: Tree,
}

/// How a check is run this time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    /// An earlier run's receipt will do.
    Cached,
    Fresh,
    /// Like `Cached`, but given up after this long.
    Within(Duration),
    /// For code that is likely to hang: it may take only a few times what it took before.
    Wary,
    /// Records which lines each test runs. That is slow, so it is given up after this long.
    Traced(Duration),
}

pub struct Examiner {
    workspace: Workspace,
    supervisor: Supervisor,
    settings: Settings,
    limits: Limits,
    scratch: TempDir,
    evidence: EvidenceStore,
    receipts: Receipts,
    durations: Durations,
    service: Option<Service>,
    pub(crate) pages: Option<Rc<dyn Pages>>,
    /// Counts the installs, after each of which earlier results are void.
    installs: u32,
    this_run: HashMap<(Digest, Fingerprint), Run>,
    announce: Box<dyn Fn(&str)>,
}

impl Examiner {
    /// `announce` is told of each command before it runs.
    pub fn new(
        workspace: &Workspace,
        supervisor: &Supervisor,
        settings: Settings,
        limits: Limits,
        announce: Box<dyn Fn(&str)>,
    ) -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix("ues-checks-").tempdir()?;
        runners::write_shims(&scratch.path().join("shims"))?;
        fs::create_dir_all(scratch.path().join("open/tmp"))?;
        Ok(Self {
            evidence: EvidenceStore::new(workspace),
            receipts: Receipts::open(workspace)?,
            durations: Durations::load(workspace),
            workspace: workspace.clone(),
            supervisor: supervisor.clone(),
            settings,
            limits,
            scratch,
            service: None,
            pages: None,
            installs: 0,
            this_run: HashMap::new(),
            announce,
        })
    }

    fn identity(check: &Check, scope: &Scope) -> Digest {
        Digest::of(format!("{:?} {:?} {:?} {scope:?}", check.dir, check.runner, check.excluded))
    }

    /// What a result depends on besides the fingerprint, as far as that is cheap to see.
    fn key(&self, check: &Check, scope: &Scope, snapshot: &Snapshot) -> Digest {
        let environment = (
            &self.settings.env,
            std::env::var_os("PATH"),
            self.installs,
            snapshot.environment(),
            &self.limits.writable,
        );
        Digest::of(format!("{} {} {environment:?}", env!("CARGO_PKG_VERSION"), Self::identity(check, scope)))
    }

    /// Whether all of the check is known to take longer than `limit`.
    pub(crate) fn is_slower_than(&self, check: &Check, limit: Duration) -> bool {
        self.durations.get(Self::identity(check, &Scope::All)).is_some_and(|took| took.duration() >= limit)
    }

    pub(crate) fn has_finished(&self, check: &Check) -> bool {
        self.durations.get(Self::identity(check, &Scope::All)).is_some_and(|took| took.finished)
    }

    fn recall(&self, key: Digest, scope: &Scope, snapshot: &Snapshot) -> Option<Run> {
        let stored = || {
            let receipt = self.receipts.find(key, snapshot.fingerprint())?;
            let results: Results = serde_json::from_slice(&self.evidence.get(receipt.claim().results).ok()?).ok()?;
            // A run that was stopped, or that lacked something, may go differently now.
            let is_settled = !results.is_red(&TestId::default())
                && results.red().all(|case| crate::readiness::lack(&case.message, snapshot.tree()).is_none());
            is_settled.then(|| Run { scope: scope.clone(), results, receipt, tree: snapshot.tree().clone() })
        };
        self.this_run
            .get(&(key, snapshot.fingerprint()))
            .cloned()
            .or_else(stored)
            .filter(|_| self.limits.reuse_receipts)
    }

    /// `None` only for `Pace::Within`, when the time was not enough.
    pub(crate) async fn try_run(
        &mut self,
        snapshot: &mut Snapshot,
        check: &Check,
        scope: &Scope,
        pace: Pace,
    ) -> Result<Option<Run>> {
        snapshot.hand_to(Author::Check)?;
        let key = self.key(check, scope, snapshot);
        // Tracing can change an outcome, so a traced run must not stand in for a plain one.
        let key = if let Pace::Traced(_) = pace { Digest::of(format!("{key} traced")) } else { key };
        // What a page shows rests on a server and its data too, so no other run's look stands in.
        let key = if check.kind == CheckKind::Browser { Digest::of(format!("{key} {:?}", self.scratch)) } else { key };
        if let Some(run) = self.recall(key, scope, snapshot).filter(|_| matches!(pace, Pace::Cached | Pace::Within(_)))
        {
            snapshot.hand_to(Author::User)?;
            return Ok(Some(run));
        }
        (self.announce)(&check.label());
        let _turn = self.wait_for_turn().await?;
        let before = snapshot.tree().clone();
        let open = self.scratch.path().join("open");
        self.forget_bytecode();
        let reports = tempfile::tempdir_in(&open)?;
        let place = Place {
            root: self.workspace.root(),
            dir: &check.dir,
            tree: &before,
            reports: reports.path(),
            started: SystemTime::now(),
        };

        let identity = Self::identity(check, scope);
        let took = self.durations.get(identity).filter(|took| took.finished).map(Took::duration);
        let given = self.limits.fixed_timeout.or(check.timeout).or(self.settings.timeout.map(crate::settings::seconds));
        let deadline = given.unwrap_or(took.map_or(FIRST_RUN, |took| self.limits.timeout.max(took * 3)));
        let limit = match (pace, took) {
            (Pace::Within(limit) | Pace::Traced(limit), _) => limit,
            (Pace::Wary, Some(took)) if check.can_narrow() => took * 5 + Duration::from_secs(10),
            _ => deadline,
        };
        let started_at = Timestamp::now();
        let (finished, report) = match self.pages.as_ref().filter(|_| check.kind == CheckKind::Browser) {
            Some(pages) => crate::pages::run(pages.as_ref(), &|line| self.confined_job(line, &check.dir)).await?,
            None => {
                let mut job = self.job_of(check, scope, &place, deadline.min(limit), matches!(pace, Pace::Traced(_)));
                job.idle = (deadline == FIRST_RUN).then_some(self.limits.timeout);
                let finished = self.supervisor.run(job).await?;
                let output = String::from_utf8_lossy(&finished.output).replace('\t', "    ");
                let report = check.runner.read(&strip_ansi_escapes::strip_str(output), &place);
                (finished, report.filter(|_| check.kind == CheckKind::Test))
            }
        };
        snapshot.hand_to(Author::User)?;

        let duration_ms = u64::try_from(finished.duration.as_millis())?;
        let gave_up = finished.ending == Ending::TimedOut && matches!(pace, Pace::Within(_)) && limit < deadline;
        if gave_up || (matches!(finished.ending, Ending::Exited(_)) && !matches!(pace, Pace::Traced(_))) {
            self.durations.record(identity, Took { milliseconds: duration_ms, finished: !gave_up });
        }
        if gave_up {
            return Ok(None);
        }
        let results = self.conclude(report, &finished);
        let label = match scope {
            Scope::All => check.command.clone(),
            Scope::Files(files) => format!("{} [{}]", check.command, ues_core::text::listed(files)),
        };
        let has_tests = matches!(check.kind, CheckKind::Test | CheckKind::Browser);
        let tests = if has_tests { results.counts() } else { Counts::default() };
        let receipt = self.receipts.issue(Claim {
            check: key,
            output: self.evidence.put(&finished.output, "check-output", &label)?,
            results: self.evidence.put(&serde_json::to_vec(&results)?, "check-results", &label)?,
            command: label,
            cwd: check.dir.clone(),
            exit_code: finished.ending.code(),
            passed: results.is_green(&TestId::default()),
            tests,
            workspace_before: snapshot.fingerprint_of(&before),
            workspace_after: snapshot.fingerprint(),
            started_at,
            duration_ms,
            components: self.limits.components.list(),
        })?;
        let run = Run { scope: scope.clone(), results, receipt, tree: before };
        if run.receipt.claim().workspace_before == snapshot.fingerprint() {
            self.this_run.insert((key, snapshot.fingerprint()), run.clone());
        }
        Ok(Some(run))
    }

    pub(crate) async fn run(
        &mut self,
        snapshot: &mut Snapshot,
        check: &Check,
        scope: &Scope,
        pace: Pace,
    ) -> Result<Run> {
        self.try_run(snapshot, check, scope, pace)
            .await?
            .ok_or_else(|| anyhow::anyhow!("`{}` ran out of time", check.command))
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
                (false, _) => results.break_down(Status::Failed, &self.explain(finished), self.keep(finished)),
            }
            return results;
        };
        let is_explained =
            succeeded || (matches!(finished.ending, Ending::Exited(_)) && results.red().next().is_some());
        if !complete || !is_explained {
            let output = readable.map_or(finished.output.clone(), String::into_bytes);
            let finished = Finished { output, errors: Vec::new(), ..*finished };
            let said = self.explain(&finished);
            let message = if succeeded { format!("ended before its tests were done, and {said}") } else { said };
            results.break_down(if broken { Status::Broken } else { Status::Failed }, &message, self.keep(&finished));
        }
        results
    }
}
