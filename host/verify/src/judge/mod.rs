//! Gathers the evidence for a verdict: fixes the targets before the first attempt, and examines each attempt.

mod baseline;
mod compare;
mod originals;
mod probe;
mod proof;
mod red;
mod replay;
mod selection;

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use ues_core::text::listed;
use ues_core::{Case, Code, Evidence, Proof, Reason, RepoPath, Results, Status, Tree};
use ues_ledger::Receipt;
use ues_syntax::{Source, is_documentation};
use ues_workspace::{Author, Snapshot};

pub use self::red::Red;
use crate::audit::tests::{TestEdits, WrittenTest};
use crate::audit::{self, Edit};
use crate::detect::Project;
use crate::readiness::{self, Lack};
use crate::runners::{Format, Runner};
use crate::{Check, CheckKind, Examiner, Pages, Run, Scope};

/// A suite that ends within this is run whole, whatever the profile, since choosing tests would save nothing.
const QUICK: Duration = Duration::from_secs(15);

/// What a task that changes something asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wants {
    /// Every red check made green.
    Sweep,
    Fix,
    Change,
    /// No change of behaviour.
    Preserve,
    Tests,
}

/// Which tests of a slow suite run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Breadth {
    /// Those that import a changed file.
    Targeted,
    /// Those that reach one through any chain of imports.
    Affected,
    Everything,
}

#[derive(Debug, Clone)]
pub struct Goal {
    pub task: String,
    pub wants: Wants,
    /// Whether the task asks for existing tests to change.
    pub edits_tests: bool,
    pub breadth: Breadth,
}

/// How the task and the tests relate to the starting code.
pub trait Surroundings {
    /// The files that the task names or describes.
    fn task_files(&self) -> Vec<RepoPath>;
    fn tests_reaching(&self, files: &[RepoPath], hops: usize) -> BTreeSet<RepoPath>;
    /// For each test, whether a task that `wants` this is about it.
    fn related(&self, cases: &[&Case], wants: Wants) -> Vec<bool>;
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
    pub red: Vec<Red>,
    /// Whether a check failed for want of a package.
    pub lacks_package: bool,
    /// The trees that the receipts are for.
    tested: Vec<Tree>,
}

impl Findings {
    /// For an attempt that ends before any check runs.
    pub fn stopped_by(reason: Reason) -> Self {
        Self { evidence: Evidence { reasons: vec![reason], ..Evidence::default() }, ..Self::default() }
    }

    pub fn rejected(&self) -> bool {
        self.evidence.reasons.iter().any(Reason::rejects)
    }

    pub fn is_fresh(&self, snapshot: &Snapshot) -> bool {
        self.tested.iter().all(|tree| snapshot.fingerprint_of(tree) == snapshot.fingerprint())
    }
}

/// How far the tree is from green, by a quick look at the targets.
#[derive(Debug)]
pub struct Progress {
    pub red: Vec<Red>,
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
    pub examiner: Examiner,
    checks: Vec<Check>,
    goal: Goal,
    baselines: Vec<Option<Baseline>>,
    /// The starting tree that the baselines are for.
    base: Tree,
    targets: Vec<Red>,
    /// The red tests that this attempt has written, which probes look at too. No verdict reads them.
    trial: Vec<Red>,
    /// Checks that cannot run here, and that the task does not need.
    unavailable: BTreeSet<usize>,
    notes: Vec<Reason>,
    baseline_receipts: Vec<Receipt>,
}

/// One attempt, as it is examined.
struct Attempt {
    edits: Vec<Edit>,
    tests: TestEdits,
    /// The changed files that are tests, or decide how tests run.
    harness: BTreeSet<RepoPath>,
    /// Each check that ran on the final code.
    runs: Vec<(usize, Run)>,
    flaky: BTreeSet<ues_core::TestId>,
    reasons: Vec<Reason>,
    red: Vec<Red>,
}

impl Attempt {
    fn rejected(&self) -> bool {
        self.reasons.iter().any(Reason::rejects)
    }

    fn changes_source(&self) -> bool {
        self.edits.iter().any(|edit| {
            !self.harness.contains(&edit.path)
                && !is_documentation(edit.path.as_str())
                && edit.mixed(true).is_none_or(|code| Some(code) != edit.old_text)
        })
    }
}

impl Judge {
    pub fn new(examiner: Examiner, checks: Vec<Check>, goal: Goal) -> Self {
        let baselines = vec![None; checks.len()];
        Self {
            examiner,
            checks,
            goal,
            baselines,
            base: Tree::default(),
            targets: Vec::new(),
            trial: Vec::new(),
            unavailable: BTreeSet::new(),
            notes: Vec::new(),
            baseline_receipts: Vec::new(),
        }
    }

    /// Adds the look at the pages to the checks. Call it before the baseline.
    pub fn add_pages(&mut self, pages: Rc<dyn Pages>, dir: &RepoPath) {
        self.checks.push(Check::new(CheckKind::Browser, "browser", dir, "the task", Runner::new(Format::Opaque, "")));
        self.baselines.push(None);
        self.examiner.pages = Some(pages);
    }

    pub fn kind_of(&self, red: &Red) -> CheckKind {
        self.checks[red.check].kind
    }

    pub fn checks(&self) -> &[Check] {
        &self.checks
    }

    pub fn targets(&self) -> &[Red] {
        &self.targets
    }

    /// What the baseline showed, as the evidence of a run that changes nothing.
    pub fn unchanged(&self) -> Findings {
        let tests_passed = self.baseline_receipts.iter().map(|receipt| receipt.claim().tests.passed).sum();
        let evidence = Evidence { fresh: true, tests_passed, proof: Proof::Missing, reasons: self.notes.clone() };
        Findings {
            evidence,
            receipts: self.baseline_receipts.clone(),
            red: self.targets.clone(),
            lacks_package: false,
            tested: vec![self.base.clone()],
        }
    }

    fn labels_at_start(&self, has: impl Fn(Status) -> bool) -> BTreeSet<String> {
        let known = self.baselines.iter().enumerate().filter_map(|(check, it)| Some((check, &it.as_ref()?.results)));
        let cases = known.flat_map(|(check, results)| results.cases().map(move |case| (check, case)));
        cases.filter(|(_, case)| has(case.status)).map(|(check, case)| self.red(check, case).label).collect()
    }

    pub fn green_at_start(&self) -> BTreeSet<String> {
        self.labels_at_start(|status| status == Status::Passed)
    }

    pub fn red_at_start(&self) -> BTreeSet<String> {
        self.labels_at_start(Status::is_red)
    }

    fn red(&self, check: usize, case: &Case) -> Red {
        let label =
            if case.id.is_whole_check() { format!("`{}`", self.checks[check].label()) } else { case.id.to_string() };
        Red { check, label, case: case.clone() }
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

    /// Applies rules 1 to 4 to the tree as it is.
    pub async fn examine(&mut self, snapshot: &mut Snapshot, around: &dyn Surroundings) -> Result<Findings> {
        snapshot.hand_to(Author::User)?;
        let contents = snapshot.contents();
        let text = |path, entry: Option<_>| contents.text(path, &entry?, ues_syntax::MAX_SOURCE_BYTES * 4);
        let changes = snapshot.changes();
        let edits: Vec<Edit> = changes
            .iter()
            .map(|change| Edit::new(&change.path, text(&change.path, change.before), text(&change.path, change.after)))
            .collect();
        let start = Project { workspace: snapshot.workspace(), tree: snapshot.base(), contents: &contents };
        let harness = edits
            .iter()
            .filter(|edit| {
                audit::harness::is_harness(edit, &self.checks)
                    || audit::harness::is_test_data(edit, &start, &self.goal.task)
            })
            .map(|edit| edit.path.clone())
            .collect();
        let mut attempt = Attempt {
            tests: TestEdits::of(&edits),
            edits,
            harness,
            runs: Vec::new(),
            flaky: BTreeSet::new(),
            reasons: Vec::new(),
            red: Vec::new(),
        };

        attempt.reasons = self.outside_diff(snapshot, &attempt.edits);
        attempt.reasons.extend(audit::framework::tampering(&attempt.edits, &self.goal.task));
        attempt.reasons.extend(attempt.edits.iter().filter_map(|edit| edit.masks(&self.goal.task)));
        let ignored = snapshot.ignored_changes();
        if !ignored.is_empty() {
            attempt.reasons.push(
                Code::IgnoredChanged
                    .because(format!("the task names {}, which Git ignores, and it was changed", listed(&ignored))),
            );
        } else if changes.is_empty() {
            attempt.reasons.push(Code::NoChange.because("no file was changed"));
            attempt.red = self.targets.clone();
        }
        if !attempt.rejected() {
            self.run_checks(snapshot, &mut attempt, around).await?;
            self.compare(snapshot, &mut attempt, around).await?;
        }
        let mut proof = Proof::Missing;
        if !attempt.rejected() {
            proof = self.replay(snapshot, &mut attempt, around).await?;
            let turned_green = self.turned_green(snapshot, &attempt, around);
            attempt.reasons.extend(audit::literals::special_cases(&attempt.edits, &turned_green, &self.goal.task));
        }

        let lacks_package = attempt.red.iter().any(|red| {
            matches!(readiness::lack(&red.case.message, snapshot.tree()), Some(Lack::Package(_) | Lack::Program(_)))
        });
        let receipts: Vec<Receipt> = attempt.runs.iter().map(|(_, run)| run.receipt.clone()).collect();
        let tests_passed = receipts.iter().map(|receipt| receipt.claim().tests.passed).sum();
        let evidence =
            Evidence { fresh: false, tests_passed, proof, reasons: [attempt.reasons, self.notes.clone()].concat() };
        let mut findings = Findings {
            evidence,
            receipts,
            red: attempt.red,
            lacks_package,
            tested: attempt.runs.into_iter().map(|(_, run)| run.tree).collect(),
        };
        findings.evidence.fresh = findings.is_fresh(snapshot);
        Ok(findings)
    }

    /// What children wrote where the diff does not show it, and where the code may find it.
    fn outside_diff(&self, snapshot: &Snapshot, edits: &[Edit]) -> Vec<Reason> {
        let workspace = snapshot.workspace();
        let mut hidden: Vec<String> = snapshot.hidden_writes().iter().map(RepoPath::to_string).collect();
        for edit in edits {
            let named =
                edit.new.iter().flat_map(Source::literals).filter(|literal| {
                    edit.adds(literal.line) && !literal.is_number && literal.value.contains(['/', '.'])
                });
            let places = named.flat_map(|literal| {
                [edit.path.parent(), RepoPath::default()].map(|from| workspace.path(&from).join(&literal.value))
            });
            let files = places.flat_map(|place| [place.with_added_extension("js"), place]);
            let is_outside = |file: &std::path::PathBuf| {
                RepoPath::within(workspace.root(), file)
                    .is_none_or(|inside| snapshot.tree().get(inside.as_str()).is_none())
            };
            hidden.extend(
                files
                    .filter(|file| is_outside(file) && snapshot.written_by_agent(file))
                    .map(|file| file.display().to_string()),
            );
        }
        hidden.dedup();
        Vec::from_iter(
            (!hidden.is_empty())
                .then(|| Code::OutsideDiff.because(format!("code was written outside the diff: {}", listed(&hidden)))),
        )
    }

    /// The targets and the new tests, as they are written now.
    fn turned_green(&self, snapshot: &Snapshot, attempt: &Attempt, around: &dyn Surroundings) -> Vec<WrittenTest> {
        let project =
            Project { workspace: snapshot.workspace(), tree: snapshot.tree(), contents: &snapshot.contents() };
        let mut files: BTreeSet<RepoPath> = self
            .targets
            .iter()
            .take(50)
            .filter_map(|target| target.case.id.file.clone().or_else(|| around.file_of(&target.case)))
            .collect();
        // A check that names no tests may be running any of them.
        let is_vague = self.targets.iter().any(|target| target.case.id.is_whole_check());
        files.extend(
            snapshot
                .tree()
                .files()
                .filter(|file| is_vague && ues_syntax::is_test_file(file.as_str()))
                .take(50)
                .cloned(),
        );
        let is_target = |test: &WrittenTest| {
            is_vague || self.targets.iter().any(|target| target.case.id.name.is_empty() || test.is(&target.case.id))
        };
        let written = files.iter().filter_map(|file| {
            Some(WrittenTest::all_in(
                file,
                &Source::parse(file.as_str(), &project.text(file)?).filter(|it| it.language.has_facts())?,
            ))
        });
        written.flatten().filter(is_target).chain(attempt.tests.written().cloned()).collect()
    }
}
