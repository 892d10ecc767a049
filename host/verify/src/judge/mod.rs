//! Gathers the evidence for a verdict: fixes the targets before the first attempt, and examines each attempt.

mod attempt;
mod baseline;
mod claims;
mod compare;
mod failing;
mod glance;
mod originals;
mod probes;
mod proof;
mod replay;
mod screening;
mod scripts;
mod selection;

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use ues_core::{Account, Case, Change, Code, Evidence, FileChange, Reason, RepoPath, Results, Tree};
use ues_lang::runners::Runner;
use ues_lang::{Check, CheckKind, Scope};
use ues_ledger::Receipt;
use ues_workspace::Store;

use self::attempt::Attempt;
pub use self::attempt::written_tests;
pub use self::failing::{Failing, headline};
pub use self::probes::{Conduct, Question};
pub use self::screening::Variant;
use crate::audit::harness::runs_script;
use crate::{Breadth, CheckRun, CheckRunner, Pages, Spec, SpecShown, Wants};

/// A suite that ends within this is run whole at every stage, since choosing tests would save nothing.
const QUICK: Duration = Duration::from_secs(15);

/// How the task and the tests relate to the starting code.
pub trait Relations {
    /// The files that the task names or describes.
    fn task_files(&self) -> Vec<RepoPath>;
    fn tests_reaching(&self, files: &[RepoPath], hops: usize) -> BTreeSet<RepoPath>;
    /// For each test, whether a task that `wants` this is about it.
    fn related(&self, cases: &[&Case], wants: Wants) -> Vec<bool>;
    /// The same for a fix, but for none where the task, like "wip", gives nothing to go by.
    fn clearly_related(&self, cases: &[&Case]) -> Vec<bool>;
    /// For each test, whether it clearly exercises the code that the task describes.
    fn exercise_task(&self, cases: &[&Case]) -> Vec<bool>;
    /// Where a test is written, for a runner that does not say.
    fn file_of(&self, case: &Case) -> Option<RepoPath>;
}

#[derive(Debug, Default)]
pub struct Findings {
    pub evidence: Evidence,
    pub receipts: Vec<Receipt>,
    /// What stands between this attempt and green.
    pub red: Vec<Failing>,
    /// Whether a check failed for want of a package.
    pub lacks_package: bool,
    pub account: Account,
    /// What only the user can settle.
    pub question: Option<Question>,
}

impl Findings {
    /// For an attempt that ends before any check runs.
    pub fn stopped_by(reason: Reason) -> Self {
        Self { evidence: Evidence { reasons: vec![reason], ..Evidence::default() }, ..Self::default() }
    }

    pub fn rejected(&self) -> bool {
        self.evidence.reasons.iter().any(Reason::rejects)
    }
}

/// How far the tree is from green, by a quick look at the targets.
#[derive(Debug)]
pub struct Progress {
    pub red: Vec<Failing>,
    /// Whether a test that passed on the starting code is red.
    pub regressed: bool,
}

/// What is known of one check on the starting code.
#[derive(Clone)]
struct Baseline {
    scope: Scope,
    results: Results,
}

pub struct Judge {
    pub runner: CheckRunner,
    store: Store,
    relations: Rc<dyn Relations>,
    started: SystemTime,
    checks: Vec<Check>,
    spec: Spec,
    baselines: Vec<Option<Baseline>>,
    /// The tree that changes are judged against.
    base: Tree,
    targets: Vec<Failing>,
    /// The red tests that this attempt has written, which glances look at too. No verdict reads them.
    trial: Vec<Failing>,
    /// Other changes that the search has found to pass the targets. They can only withhold a PASS.
    pub rivals: Vec<Tree>,
    /// Checks that cannot run here, and that the task does not need.
    unavailable: BTreeSet<usize>,
    notes: Vec<Reason>,
    baseline_runs: Vec<(usize, CheckRun)>,
}

impl Judge {
    pub fn new(runner: CheckRunner, checks: Vec<Check>, spec: Spec, base: Tree, relations: Rc<dyn Relations>) -> Self {
        let baselines = vec![None; checks.len()];
        Self {
            store: runner.commands.store().clone(),
            runner,
            relations,
            started: SystemTime::now(),
            checks,
            spec,
            baselines,
            base,
            targets: Vec::new(),
            trial: Vec::new(),
            rivals: Vec::new(),
            unavailable: BTreeSet::new(),
            notes: Vec::new(),
            baseline_runs: Vec::new(),
        }
    }

    /// Adds the look at the pages to the checks. Call it before the baseline.
    pub fn add_pages(&mut self, pages: Rc<dyn Pages>, dir: &RepoPath) {
        self.checks.push(Check::new(CheckKind::Browser, "browser", dir, "the task", Runner::default()));
        self.baselines.push(None);
        self.runner.pages = Some(pages);
    }

    pub fn base(&self) -> &Tree {
        &self.base
    }

    /// Judges against another tree from now on, with the same targets.
    pub fn rebase(&mut self, base: Tree) {
        self.base = base;
        self.baselines.fill(None);
    }

    /// The change's tree without what the checks write by themselves, which they were seen to do on the starting code.
    pub fn without_byproducts(&self, change: &Change) -> Tree {
        let wrote =
            |path: &RepoPath| self.baselines.iter().flatten().find_map(|it| it.results.wrote.get(path).copied());
        change.without(|FileChange { path, before, after }| {
            let is_same = |digest| digest == after.map(|entry| entry.digest);
            let is_output = before.is_none() && !ues_workspace::is_code(path.extension());
            !self.spec.names_file(path) && wrote(path).is_some_and(|digest| is_output || is_same(digest))
        })
    }

    pub fn kind_of(&self, red: &Failing) -> CheckKind {
        self.checks[red.check].kind
    }

    pub fn checks(&self) -> &[Check] {
        &self.checks
    }

    pub fn task(&self) -> &str {
        &self.spec.task
    }

    pub fn targets(&self) -> &[Failing] {
        &self.targets
    }

    pub fn spec(&self) -> SpecShown {
        let is_guarded = |path: &&RepoPath| {
            let (name, spec) = (path.name(), &self.spec);
            let is_setting = ues_lang::is_lint_settings(name)
                || self.checks.iter().any(|it| it.source == path.as_str() || runs_script(it, path));
            (is_setting || spec.edits_tests && ues_lang::is_test_file(path.as_str())) && spec.names_file(path)
        };
        let task = self.spec.task.to_lowercase();
        let named = self.base.files().filter(|path| task.contains(&path.name().to_lowercase())).filter(is_guarded);
        SpecShown {
            intent: self.spec.wants,
            targets: self.targets.iter().take(50).map(|it| it.label.clone()).collect(),
            may_edit: self
                .spec
                .editable
                .iter()
                .flat_map(|it| it.texts())
                .chain(named.map(RepoPath::to_string))
                .collect(),
        }
    }

    /// What the baseline showed, as the evidence of a run that changes nothing.
    pub fn unchanged(&self) -> Findings {
        let receipts: Vec<Receipt> = self.baseline_runs.iter().map(|(_, run)| run.receipt.clone()).collect();
        let fresh = receipts.iter().all(|it| it.claim().workspace_after == self.base.fingerprint());
        let evidence = Evidence { fresh, ..self.tally(&self.baseline_runs) };
        Findings { evidence, receipts, red: self.targets.clone(), ..Findings::default() }
    }

    /// Whether the starting code has a test, or a test command that may have.
    pub fn has_tests(&self) -> bool {
        let is_suite = |index: usize| matches!(self.checks[index].kind, CheckKind::Test | CheckKind::Browser);
        let mut suites = self.baseline_runs.iter().filter(|(index, _)| is_suite(*index)).peekable();
        match suites.peek() {
            Some(_) => suites.any(|(_, run)| run.results.cases().next().is_some()),
            None => self.checks.iter().any(|check| self.base.files().any(|file| check.owns(file))),
        }
    }

    /// What `runs` have tested, and what could not be seen.
    fn tally(&self, runs: &[(usize, CheckRun)]) -> Evidence {
        let opaque = runs.iter().filter(|(_, run)| run.results.is_opaque() && run.receipt.claim().passed);
        let opaque = opaque.map(|(index, _)| &self.checks[*index]).filter(|check| check.kind == CheckKind::Test);
        let note = |check: &Check| {
            let message =
                format!("`{}` gives only its exit status, so a test that no longer runs cannot be seen", check.label());
            Code::ExitStatusOnly.because(message)
        };
        let doubts =
            runs.iter().filter_map(|(_, run)| Some(Code::UnconfirmedResults.because(run.results.doubt.clone()?)));
        Evidence {
            tests_passed: runs.iter().map(|(_, run)| run.receipt.claim().tests.passed).sum(),
            commands_passed: opaque.clone().count(),
            reasons: opaque.map(note).chain(doubts).chain(self.notes.clone()).collect(),
            ..Evidence::default()
        }
    }

    fn red(&self, check: usize, case: &Case) -> Failing {
        let own = &self.checks[check];
        let label = match own.kind {
            _ if case.id.is_whole_check() => format!("`{}`", own.label()),
            CheckKind::Test | CheckKind::Browser => case.id.to_string(),
            _ => format!("`{}`: {}", own.label(), ues_core::text::clip(&case.id.name, 100)),
        };
        Failing { check, label, case: case.clone() }
    }

    fn is_target(&self, check: usize, case: &Case) -> bool {
        self.targets.iter().any(|target| target.check == check && target.case.id == case.id)
    }

    /// The part of a check that holds `cases`.
    fn scope_of<'a>(&self, check: usize, cases: impl IntoIterator<Item = &'a Case>) -> Scope {
        let check = &self.checks[check];
        let files: Option<Vec<&RepoPath>> =
            cases.into_iter().map(|case| case.id.file.as_ref().filter(|file| check.owns(file))).collect();
        files.map_or(Scope::All, |files| check.narrowed(files))
    }

    /// As little of a check as holds `cases`. Unlike a file, a test that is known to be in it may be picked from any.
    fn only<'a>(&self, check: usize, cases: impl IntoIterator<Item = &'a Case> + Clone) -> Scope {
        let own = &self.checks[check];
        let is_named = |case: &Case| {
            !case.id.name.is_empty()
                && case.id.set_up_of().is_none()
                && case.id.file.as_ref().is_some_and(|it| own.owns(it))
        };
        match own.runner.can_pick() && cases.clone().into_iter().all(is_named) {
            true => Scope::Tests(cases.into_iter().map(|case| case.id.clone()).collect()),
            false => self.scope_of(check, cases),
        }
    }

    /// Whether running only a part of a check is worth what it may miss.
    fn is_worth_narrowing(&self, check: &Check) -> bool {
        self.runner.is_slower_than(check, QUICK / 5)
    }
}
