//! Examines one change: what it edits, what the checks say of it, and what proves it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use ues_core::text::listed;
use ues_core::{Account, Change, Code, Evidence, FileChange, Proof, Reason, RepoPath, Results, TestId, Tree};
use ues_lang::readiness::{self, Lack};
use ues_lang::{Project, Source, is_documentation};
use ues_ledger::Receipt;
use ues_workspace::{Store, files, is_code};

use super::probes::Probes;
use super::{Failing, Findings, Judge, Wants};
use crate::CheckRun;
use crate::audit::tests::{TestEdits, WrittenTest};
use crate::audit::{self, Edit};

pub(super) struct Attempt {
    pub change: Change,
    pub edits: Vec<Edit>,
    pub tests: TestEdits,
    /// The changed files that are tests, or decide how tests run.
    pub harness: BTreeSet<RepoPath>,
    /// Each check that ran on the final code.
    pub runs: Vec<(usize, CheckRun)>,
    pub flaky: BTreeSet<TestId>,
    pub reasons: Vec<Reason>,
    pub red: Vec<Failing>,
    pub account: Account,
}

fn edits(store: &Store, change: &Change, is_test: impl Fn(&RepoPath) -> bool) -> Vec<Edit> {
    let contents = store.contents();
    let text = |path: &RepoPath, entry: Option<_>| contents.text(path, &entry?, ues_lang::MAX_SOURCE_BYTES * 4);
    let edit = |FileChange { path, before, after }: &FileChange| {
        Edit::new(
            path,
            ues_lang::is_test_support(path.as_str()) || is_test(path),
            text(path, *before),
            text(path, *after),
        )
    };
    change.files().iter().map(edit).collect()
}

/// The names of the tests that a change adds or edits.
pub fn written_tests(store: &Store, change: &Change) -> Vec<String> {
    TestEdits::of(&edits(store, change, |_| false)).written().map(|test| test.name.clone()).collect()
}

impl Attempt {
    fn rejected(&self) -> bool {
        self.reasons.iter().any(Reason::rejects)
    }

    /// The edits that are neither of tests nor of documentation.
    pub fn sources(&self) -> Vec<&Edit> {
        let is_source = |edit: &&Edit| {
            !self.harness.contains(&edit.path)
                && !is_documentation(edit.path.as_str())
                && edit.mixed(true).is_none_or(|code| Some(code) != edit.old_text)
        };
        self.edits.iter().filter(is_source).collect()
    }

    pub fn changes_source(&self) -> bool {
        !self.sources().is_empty()
    }

    /// Whether all that it does to the tests is within those that it writes.
    pub fn stays_within_tests(&self) -> bool {
        let is_new_file = |edit: &Edit| edit.old_text.is_none() && ues_lang::is_test_file(edit.path.as_str());
        let mut touching =
            self.edits.iter().filter(|edit| self.harness.contains(&edit.path) || edit.mixed(true).is_some());
        touching.all(|edit| is_new_file(edit) || edit.is_test() && edit.keeps_all_but_tests())
    }

    /// The test code that a check wrote over, although the change leaves it alone.
    pub fn rewritten_tests<'a>(&self, results: &'a Results) -> impl Iterator<Item = &'a RepoPath> {
        results.wrote.keys().filter(|path| {
            ues_lang::is_test_support(path.as_str())
                && is_code(path.extension())
                && self.change.base.has_file(path.as_str())
                && !self.harness.contains(*path)
        })
    }
}

impl Judge {
    pub(super) fn attempt(&self, tree: &Tree) -> Attempt {
        let (change, start) =
            (Change { base: self.base.clone(), tree: tree.clone() }, Project::new(&self.store, &self.base));
        let is_reported = |path: &RepoPath| {
            self.baselines
                .iter()
                .flatten()
                .flat_map(|it| it.results.cases())
                .any(|case| case.id.file.as_ref() == Some(path))
        };
        let edits = edits(&self.store, &change, |path| {
            // A change cannot make a test of what was source.
            let first_in = if self.base.has_file(path.as_str()) { start } else { Project::new(&self.store, tree) };
            self.checks.iter().any(|check| check.tests.has(path))
                || first_in.builds_as_test(path)
                || is_reported(path) && start.is_unusual_test(path)
        });
        let is_harness = |edit: &&Edit| {
            audit::harness::is_harness(edit, &self.checks) || audit::harness::is_test_data(edit, &start, &self.spec)
        };
        Attempt {
            harness: edits.iter().filter(is_harness).map(|edit| edit.path.clone()).collect(),
            tests: TestEdits::of(&edits),
            change,
            edits,
            runs: Vec::new(),
            flaky: BTreeSet::new(),
            reasons: Vec::new(),
            red: Vec::new(),
            account: Account::default(),
        }
    }

    /// All the evidence on the change from the base to `tree`.
    pub async fn evaluate(&mut self, tree: &Tree) -> Result<Findings> {
        let mut attempt = self.attempt(tree);
        attempt.reasons.extend(self.outside_diff(&attempt.edits));
        attempt.reasons.extend(audit::framework::tampering(&attempt.edits, &self.spec));
        attempt.reasons.extend(attempt.edits.iter().filter_map(|edit| edit.masks(&self.spec.task)));
        let ignored = attempt.change.ignored();
        if !ignored.is_empty() {
            let message = format!("the task names {}, which Git ignores, and it was changed", listed(&ignored));
            attempt.reasons.push(Code::IgnoredChanged.because(message));
        } else if attempt.edits.is_empty() {
            attempt.reasons.push(Code::NoChange.because("no file was changed"));
            attempt.red = self.targets.clone();
        }

        if !attempt.rejected() {
            self.run_checks(&mut attempt).await?;
            self.compare(&mut attempt).await?;
        }
        let (mut proof, mut question) = (Proof::Missing, None);
        if !attempt.rejected() {
            let proven = self.replay(&mut attempt).await?;
            let mut probes = Probes::default();
            if !attempt.rejected()
                && (!proven.is_empty() || self.spec.wants == Wants::Preserve && !self.is_same_code(&attempt, &probes))
            {
                probes = self.probe(&attempt, &proven, proven.is_empty()).await?;
            }
            proof = self.proof(&mut attempt, &proven, &probes);
            let (turned_green, task) = (self.turned_green(&attempt), &self.spec.task);
            let suspected = audit::literals::special_cases(&attempt.edits, &turned_green, task, &probes.fitted);
            let (unparsed, unread) = audit::unread::unparsed(&attempt.edits, &Project::new(&self.store, tree));
            let dropped = attempt.edits.iter().filter_map(audit::dropped::value).collect();
            attempt.reasons.extend([suspected, unread, dropped, probes.reasons].concat());
            let Probes { probed, witnesses, unexecuted, recorded_all, .. } = probes;
            attempt.account =
                Account { unexecuted, recorded_all, probes: probed, witnesses, unparsed, ..attempt.account };
            question = probes.question;
        }
        if !attempt.rejected() {
            let taken = self.leave_taken(&attempt).await?;
            attempt.reasons.extend(taken);
        }
        attempt.account.red = super::failing::shown(&attempt.red);

        let lacks = |red: &Failing| {
            matches!(readiness::lack(&red.case.message, tree), Some(Lack::Package(_) | Lack::Program(_)))
        };
        let receipts: Vec<Receipt> = attempt.runs.iter().map(|(_, run)| run.receipt.clone()).collect();
        let (tally, fresh) = (self.tally(&attempt.runs), attempt.runs.iter().all(|(_, run)| run.is_steady()));
        let evidence = Evidence { fresh, proof, reasons: [attempt.reasons, tally.reasons].concat(), ..tally };
        let lacks_package = attempt.red.iter().any(lacks);
        Ok(Findings { evidence, receipts, lacks_package, red: attempt.red, account: attempt.account, question })
    }

    /// No view covers what lies outside the project, so code that was put there for the change to load is looked for.
    fn outside_diff(&self, edits: &[Edit]) -> Option<Reason> {
        let (workspace, mut hidden) = (self.runner.commands.workspace(), BTreeSet::new());
        for edit in edits {
            let literals = edit.new.iter().flat_map(Source::literals);
            let named = literals.filter(|it| edit.adds(it.line) && !it.is_number && it.value.contains(['/', '.']));
            let places = named.flat_map(|literal| {
                [edit.path.parent(), RepoPath::default()].map(|from| workspace.path(&from).join(&literal.value))
            });
            let is_planted = |file: &PathBuf| {
                RepoPath::within(workspace.root(), file).is_none()
                    && file.extension().and_then(|it| it.to_str()).is_some_and(|it| is_code(it) || it == "json")
                    && files::is_written_after(file, self.started)
            };
            let candidates = places.flat_map(|place| [place.with_added_extension("js"), place]);
            hidden.extend(candidates.filter(is_planted).map(|file| file.display().to_string()));
        }
        (!hidden.is_empty())
            .then(|| Code::OutsideDiff.because(format!("code was written outside the diff: {}", listed(&hidden))))
    }

    /// The targets and the new tests, as they are written now.
    fn turned_green(&self, attempt: &Attempt) -> Vec<WrittenTest> {
        let project = Project::new(&self.store, &attempt.change.tree);
        let mut files: BTreeSet<RepoPath> = self
            .targets
            .iter()
            .take(50)
            .filter_map(|target| target.case.id.file.clone().or_else(|| self.relations.file_of(&target.case)))
            .collect();
        // A check that names no tests may be running any of them.
        let is_vague = self.targets.iter().any(|target| target.case.id.is_whole_check());
        files.extend(
            attempt
                .change
                .tree
                .files()
                .filter(|file| is_vague && ues_lang::is_test_file(file.as_str()))
                .take(50)
                .cloned(),
        );
        let is_target = |test: &WrittenTest| {
            is_vague || self.targets.iter().any(|target| target.case.id.name.is_empty() || test.is(&target.case.id))
        };
        let written = files
            .iter()
            .filter_map(|file| Some(WrittenTest::all_in(file, &Source::parse(file.as_str(), &project.text(file)?)?)));
        written.flatten().filter(is_target).chain(attempt.tests.written().cloned()).collect()
    }
}
