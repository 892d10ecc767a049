//! Runs one check on one tree, in a view of its own, and issues the receipt. A tree is not tested twice.

mod execution;
mod preparation;
mod stalls;
mod wanted;

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use ues_core::{Counts, Digest, Fingerprint, Grant, Results, TestId, Tree, text};
use ues_lang::{Check, CheckKind, Scope, runners};
use ues_ledger::{Claim, ComponentLog, EvidenceStore, Receipt, Receipts};
use ues_workspace::View;
use ues_workspace::enclosure::Scratch;
use ues_workspace::process::{Ending, Finished, Service};

use self::execution::Timing;
use self::stalls::{Patience, Stalls};
use crate::durations::{Durations, Took};
use crate::{Commands, Pages, Plugins};

/// A check that has never finished here may take this long, as long as it keeps printing.
///
/// Limit: Commands | A check that has never finished here, by default | {seconds} | Ended
const FIRST_RUN: Duration = Duration::from_secs(3600);
const EXPLAINED_BYTES: usize = 3000;
/// How often a check is run again because the user saved a file that it could see.
const MAX_RERUNS: usize = 2;

/// One run of a check.
#[derive(Debug, Clone)]
pub struct CheckRun {
    pub scope: Scope,
    pub results: Results,
    pub receipt: Receipt,
}

impl CheckRun {
    /// Whether it saw one tree from its start to its end.
    pub(crate) fn is_steady(&self) -> bool {
        self.receipt.claim().workspace_before == self.receipt.claim().workspace_after
    }
}

/// How a check is run this time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    /// An earlier run's receipt will do.
    Cached,
    /// The same, for a run whose red tests count against a change.
    Deciding,
    Fresh,
    /// The same, to confirm a result whose own receipt has to stay.
    Again,
    /// Like `Cached`, but given up after this long.
    Within(Duration),
    /// For code that is likely to hang: it may take only a few times what it took before.
    Wary,
    /// Records which lines each test runs. That is slow, so it is given up after this long.
    Traced(Duration),
    /// For code that reports its own calls, which makes it slower.
    Recording,
}

pub struct CheckRunner {
    pub commands: Commands,
    /// Whether an earlier result for the same tree will do.
    pub reuses_receipts: bool,
    /// The components that have had a say, for the receipts.
    pub components: ComponentLog,
    /// Is told of each command before it runs.
    pub announce: Box<dyn Fn(&str)>,
    pub(crate) pages: Option<Rc<dyn Pages>>,
    pub(crate) plugins: Rc<dyn Plugins>,
    service: Option<Service>,
    view: Option<View>,
    /// For each build, the tree whose output is in the view.
    built: HashMap<Digest, Fingerprint>,
    /// Counts the installs, after each of which earlier results are void.
    installs: u32,
    /// Stands for the user's ignored files.
    environment: Digest,
    scratch: Scratch,
    /// The grants for want of which the last check or `setup` that was blocked is red.
    pub wanted: BTreeSet<Grant>,
    evidence: EvidenceStore,
    receipts: Receipts,
    durations: Durations,
    stalls: Stalls,
    this_run: HashMap<(Digest, Fingerprint), CheckRun>,
}

fn explain(finished: &Finished) -> String {
    let output = text::decode(&finished.output);
    let cause = finished.ending.cause(finished.duration).unwrap_or(format!("exited with {}", finished.ending.code()));
    format!("{cause}\n{}", text::clip_middle(output.trim(), EXPLAINED_BYTES)).trim_end().to_owned()
}

/// Whether a single test was stopped.
pub(crate) fn has_stalled(results: &Results) -> bool {
    results.red().any(|case| !case.id.is_whole_check() && Ending::is_cause(&case.message))
}

impl CheckRunner {
    pub fn new(commands: Commands, plugins: Rc<dyn Plugins>) -> Result<Self> {
        let (scratch, workspace) = (Scratch::new()?, commands.workspace());
        runners::write_shims(&scratch.shown())?;
        Ok(Self {
            evidence: EvidenceStore::new(workspace),
            receipts: Receipts::open(workspace)?,
            durations: Durations::load(workspace),
            environment: commands.store().environment(),
            commands,
            reuses_receipts: false,
            components: ComponentLog::default(),
            announce: Box::new(|_| {}),
            pages: None,
            plugins,
            service: None,
            view: None,
            built: HashMap::new(),
            installs: 0,
            stalls: Stalls::default(),
            scratch,
            wanted: BTreeSet::new(),
            this_run: HashMap::new(),
        })
    }

    pub(crate) fn scratch(&self) -> &Scratch {
        &self.scratch
    }

    fn identity(check: &Check, scope: &Scope) -> Digest {
        Digest::of(format!("{:?} {} {:?} {:?} {scope:?}", check.dir, check.command, check.runner, check.excluded))
    }

    /// What a result depends on besides the fingerprint, as far as that is cheap to see.
    fn key(&self, tree: &Tree, check: &Check, scope: &Scope, pace: Pace) -> Digest {
        let Commands { settings, enclosure, .. } = &self.commands;
        let ignored: Vec<_> = tree.entries().filter(|(_, entry)| !entry.is_source()).collect();
        // A granted variable may be a secret, and the key is only its digest.
        let (grants, is_off) = (enclosure.permissions.grants(), enclosure.permissions.is_off);
        let values =
            grants.iter().filter_map(|it| if let Grant::Variable(name) = it { std::env::var_os(name) } else { None });
        let confinement = (Vec::from_iter(values), &grants, is_off);
        let environment = (&settings.env, std::env::var_os("PATH"), self.environment, ignored, confinement);
        // Tracing can change an outcome, so a traced run must not stand in for a plain one.
        let purpose = (matches!(pace, Pace::Traced(_)), pace == Pace::Again, self.plugins.has_chosen_readers());
        // What a page shows rests on a server and its data too, and what was installed is gone with the view.
        let this_run =
            (check.kind == CheckKind::Browser || self.has_installed()).then_some((self.scratch.root(), self.installs));
        // Another build of UES may follow a runner differently, under the same version number.
        let build = std::env::current_exe().and_then(|it| it.metadata()).map(|it| (it.len(), it.modified().ok())).ok();
        let identity = Self::identity(check, scope);
        Digest::of(format!("{build:?} {identity} {environment:?} {purpose:?} {this_run:?}"))
    }

    /// Whether all of the check is known to take longer than `limit`.
    pub(crate) fn is_slower_than(&self, check: &Check, limit: Duration) -> bool {
        self.durations.get(Self::identity(check, &Scope::All)).is_some_and(|took| took.duration() >= limit)
    }

    pub(crate) fn has_finished(&self, check: &Check) -> bool {
        self.durations.get(Self::identity(check, &Scope::All)).is_some_and(|took| took.finished)
    }

    fn recall(&self, key: Digest, tree: &Tree, scope: &Scope) -> Option<CheckRun> {
        let stored = || {
            // A component may have failed on a result, or cast doubt on it, and neither is stored.
            (!self.plugins.has_chosen_readers()).then_some(())?;
            let receipt = self.receipts.find(key, tree.fingerprint())?;
            let results: Results = serde_json::from_slice(&self.evidence.get(receipt.claim().results).ok()?).ok()?;
            // A run that was stopped, or that lacked something, may go differently now.
            let is_settled = !results.is_red(&TestId::default())
                && !has_stalled(&results)
                && results.refused.is_empty()
                && results.red().all(|case| ues_lang::readiness::lack(&case.message, tree).is_none());
            is_settled.then(|| CheckRun { scope: scope.clone(), results, receipt })
        };
        self.this_run.get(&(key, tree.fingerprint())).cloned().or_else(stored).filter(|_| self.reuses_receipts)
    }

    /// How long the check may take, and whether that is less than it would otherwise have.
    fn timing(&self, check: &Check, identity: Digest, pace: Pace) -> (Timing, bool) {
        let Commands { settings, limits, .. } = &self.commands;
        let took = self.durations.get(identity).filter(|took| took.finished).map(Took::duration);
        let given = limits.fixed_timeout.or(check.timeout).or(settings.timeout.map(ues_lang::seconds));
        let deadline = given.unwrap_or(took.map_or(FIRST_RUN, |took| limits.timeout.max(took * 3)));
        let limit = match (pace, took) {
            // A build that is ended halfway spoils its view, and one that has been prepared cannot be made anew.
            _ if check.kind == CheckKind::Build && self.prepared_view().is_some() => deadline,
            (Pace::Within(limit) | Pace::Traced(limit), _) => limit,
            (Pace::Wary | Pace::Recording, Some(took)) if check.can_narrow() => took * 5 + Duration::from_secs(10),
            _ => deadline,
        };
        let (idle, traces) = ((deadline == FIRST_RUN).then_some(limits.timeout), matches!(pace, Pace::Traced(_)));
        let whole =
            self.durations.get(Self::identity(check, &Scope::All)).filter(|took| took.finished).map(Took::duration);
        let patience = Patience {
            usual: (!matches!(pace, Pace::Within(_))).then(|| whole.max(took).unwrap_or_default() * 3),
            long: matches!(pace, Pace::Deciding | Pace::Fresh | Pace::Again).then_some(given.unwrap_or(limits.timeout)),
        };
        (Timing { deadline: deadline.min(limit), idle, patience, traces }, limit < deadline)
    }

    /// Also says whether the check saw only `tree`, and no save of the user's.
    async fn undisturbed(
        &mut self,
        tree: &Tree,
        part: (&Check, &Scope),
        timing: &Timing,
    ) -> Result<(Finished, Results, bool)> {
        let mut reruns = 0;
        loop {
            self.commands.show(&mut self.view, tree)?;
            let (finished, mut results) =
                self.execute(self.view.as_ref().context("no view")?, tree, part, timing).await?;
            let view = self.view.as_mut().context("no view")?;
            let is_steady = !view.was_disturbed()?;
            if is_steady || reruns == MAX_RERUNS {
                let written = tree.diff(&view.capture()?).into_iter().filter(|change| change.is_source());
                results.wrote = written.map(|change| (change.path, change.after.map(|entry| entry.digest))).collect();
                if part.0.kind == CheckKind::Build {
                    view.keep_additions(tree)?;
                }
                return Ok((finished, results, is_steady));
            }
            reruns += 1;
        }
    }

    /// `None` only for `Pace::Within`, when the time was not enough.
    pub(crate) async fn try_run(
        &mut self,
        tree: &Tree,
        check: &Check,
        scope: &Scope,
        pace: Pace,
    ) -> Result<Option<CheckRun>> {
        let (key, identity, fingerprint) =
            (self.key(tree, check, scope, pace), Self::identity(check, scope), tree.fingerprint());
        // Tests need a build's output, and not just the news that it once succeeded.
        let is_needed = check.kind == CheckKind::Build && self.built.get(&identity) != Some(&fingerprint);
        if matches!(pace, Pace::Cached | Pace::Deciding | Pace::Within(_))
            && !is_needed
            && let Some(run) = self.recall(key, tree, scope)
        {
            return Ok(Some(run));
        }
        (self.announce)(&check.label());
        let _turn = self.wait_for_turn().await?;
        let ((timing, is_hurried), started_at) = (self.timing(check, identity, pace), Timestamp::now());
        let (finished, results, is_steady) = self.undisturbed(tree, (check, scope), &timing).await?;

        self.stalls.learn(&results);
        let is_stalled = has_stalled(&results);
        let duration_ms = u64::try_from(finished.duration.as_millis())?;
        let gave_up = finished.ending == Ending::TimedOut && matches!(pace, Pace::Within(_)) && is_hurried;
        if gave_up
            || (matches!(finished.ending, Ending::Exited(_))
                && !timing.traces
                && pace != Pace::Recording
                && !is_stalled)
        {
            self.durations.record(identity, Took { milliseconds: duration_ms, finished: !gave_up });
        }
        if check.kind == CheckKind::Build && gave_up {
            (self.view, self.built) = (None, HashMap::new());
        } else if check.kind == CheckKind::Build {
            self.built.insert(identity, fingerprint);
        }
        if gave_up {
            return Ok(None);
        }
        let part = scope.files().map(|files| format!(" [{}]", text::listed(files)));
        let label = format!("{}{}", check.command, part.unwrap_or_default());
        let has_tests = matches!(check.kind, CheckKind::Test | CheckKind::Browser);
        let receipt = self.receipts.issue(Claim {
            check: key,
            output: self.evidence.put(&finished.output, "check-output", &label)?,
            results: self.evidence.put(&serde_json::to_vec(&results)?, "check-results", &label)?,
            command: label,
            cwd: check.dir.clone(),
            exit_code: finished.ending.code(),
            passed: results.is_green(&TestId::default()),
            tests: if has_tests { results.counts() } else { Counts::default() },
            workspace_before: fingerprint,
            workspace_after: if is_steady { fingerprint } else { Fingerprint(Digest::default()) },
            started_at,
            duration_ms,
            components: self.components.list(),
        })?;
        let run = CheckRun { scope: scope.clone(), results, receipt };
        if is_steady && (!is_stalled || pace == Pace::Deciding) {
            self.this_run.insert((key, fingerprint), run.clone());
        }
        Ok(Some(run))
    }

    /// Runs all of a check, whatever an earlier run has said.
    pub async fn run_whole(&mut self, tree: &Tree, check: &Check) -> Result<CheckRun> {
        self.run(tree, check, &Scope::All, Pace::Fresh).await
    }

    pub(crate) async fn run(&mut self, tree: &Tree, check: &Check, scope: &Scope, pace: Pace) -> Result<CheckRun> {
        self.try_run(tree, check, scope, pace).await?.with_context(|| format!("`{}` ran out of time", check.command))
    }
}
