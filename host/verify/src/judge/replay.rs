//! Rules 3 and 4, by experiment: the final tests on the starting code, and the original tests on the final code.

use anyhow::Result;
use ues_core::{Code, FileChange, Proof, RepoPath, Tree};
use ues_lang::{Check, CheckKind, Scope, dependencies};

use super::failing::labels;
use super::originals::mends_imports;
use super::probes::Probes;
use super::{Attempt, Failing, Judge, Wants};
use crate::CheckRun;
use crate::audit::hollow::why_hollow;
use crate::audit::tests::WrittenTest;
use crate::audit::{Edit, behaviour};
use crate::check_runner::Pace;

/// What a test says when it needs something that is not there.
pub(super) const MISSING: &[&str] = &[
    "ImportError",
    "ModuleNotFoundError",
    "Cannot find module",
    "SyntaxError",
    "could not compile",
    "build failed",
    "undefined reference",
    "implicit declaration",
    "was not declared",
    "has no member",
    "cannot find symbol",
    "LoadError",
    "Undefined subroutine",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mix {
    OldCodeNewTests,
    NewCodeOldTests,
}

impl Judge {
    /// Returns the tests that are red on the starting code and green now.
    pub(super) async fn replay(&mut self, attempt: &mut Attempt) -> Result<Vec<Failing>> {
        let proven = self.prove(attempt).await?;
        let changed = self.replay_original_tests(attempt, &proven).await?;
        // A test that holds new behaviour in the place of the old is not measured against its old self.
        let is_replaced = |test: &WrittenTest| {
            changed.iter().any(|red| test.is(&red.case.id)) && proven.iter().any(|red| test.is(&red.case.id))
        };
        let weakened = attempt.tests.weakened().filter(|test| !self.is_opened(&test.case()) && !is_replaced(test));
        let weakened = weakened.map(|test| (test.label(), test.case())).collect();
        let fault = (Code::TestWeakened, "checks less than it did");
        attempt.reasons.extend(self.object_to(weakened, fault, &attempt.change.tree));
        self.compare_commands(attempt).await?;
        // Tests that only follow a rename fail on the old code for want of the name, which proves nothing of behaviour.
        let only_follows = self.spec.wants == Wants::Preserve
            && self.targets.is_empty()
            && attempt.tests.keep_expectations()
            && attempt.tests.added.is_empty();
        if only_follows {
            attempt.account.proof.clear();
        }
        Ok(if only_follows { Vec::new() } else { proven })
    }

    /// Whether the code is the same but for comments, names and place, and for functions that behave the same.
    pub(super) fn is_same_code(&self, attempt: &Attempt, probes: &Probes) -> bool {
        let alike = |edit: &Edit| probes.alike.iter().filter(|it| it.0 == edit.path).map(|it| it.1.clone()).collect();
        let may_go = |name: &str| {
            // Beside a new function, one that goes may have been rewritten under another name.
            probes.alike.is_empty() && (self.spec.has_word(name) || name.starts_with('_') && !name.starts_with("__"))
        };
        behaviour::is_same(&Vec::from_iter(&attempt.edits), alike, may_go)
    }

    pub(super) fn proof(&self, attempt: &mut Attempt, proven: &[Failing], probes: &Probes) -> Proof {
        if !proven.is_empty() {
            let written = |red: &Failing| attempt.tests.written().find(|test| test.is(&red.case.id));
            let tests: Option<Vec<_>> = proven.iter().map(written).collect();
            let hollow = tests.and_then(|tests| why_hollow(&attempt.sources(), &tests, &self.spec));
            let Some(why) = hollow else { return Proof::RedToGreen(labels(proven)) };
            attempt.reasons.push(Code::NoProof.because(why));
            attempt.account.proof.clear();
            return Proof::Missing;
        }
        let is_red = |target: &Failing| attempt.runs.iter().any(|(_, run)| run.results.is_red(&target.case.id));
        if !self.targets.is_empty() && !self.targets.iter().any(is_red) && attempt.edits.iter().all(mends_imports) {
            return Proof::RedToGreen(labels(&self.targets));
        }
        let writes_tests = !attempt.harness.is_empty() || attempt.tests.written().next().is_some();
        let is_meant = self.spec.wants == Wants::Preserve
            || (self.spec.wants == Wants::Tests || self.spec.edits_tests && !attempt.changes_source()) && writes_tests;
        if !is_meant || !self.is_same_code(attempt, probes) {
            return Proof::Missing;
        }
        // The task may have been misread: "fix the typo in the total" can mean a test of the total that is red.
        let red: Vec<Failing> = (attempt.runs.iter().filter(|(index, _)| self.checks[*index].kind == CheckKind::Test))
            .flat_map(|(index, run)| run.results.red().map(|case| self.red(*index, case)))
            .filter(|red| attempt.changes_source() && self.relations.exercise_task(&[&red.case]) == [true])
            .collect();
        if !red.is_empty() {
            let message = format!(
                "the change keeps behaviour, and a test of the code that the task describes is still red: {}",
                labels(&red)
            );
            attempt.reasons.push(Code::StillRed.because(message));
        }
        Proof::BehaviourKept
    }

    /// The change's tree with one half of the change taken back.
    fn mixed(&self, attempt: &Attempt, mix: Mix) -> Result<Tree> {
        // New tests may need the packages that were installed for them.
        let installs = dependencies::added(&self.store, &attempt.change);
        let serves_new_tests = |path: &RepoPath| {
            attempt.tests.written().next().is_some() && installs.iter().any(|install| install.manifest == *path)
        };
        let mut mixed = attempt.change.without(|FileChange { path, .. }| match mix {
            Mix::OldCodeNewTests => !attempt.harness.contains(path) && !serves_new_tests(path),
            Mix::NewCodeOldTests => attempt.harness.contains(path),
        });
        for edit in &attempt.edits {
            if let Some(text) = edit.mixed(mix == Mix::NewCodeOldTests).filter(|_| mixed.has_file(edit.path.as_str())) {
                mixed = self.store.write(&mixed, &edit.path, text.as_bytes())?;
            }
        }
        Ok(mixed)
    }

    /// `None` if that tree has nothing of `scope`.
    pub(super) async fn run_mixed(
        &mut self,
        attempt: &Attempt,
        mix: Mix,
        check: &Check,
        scope: Scope,
    ) -> Result<Option<CheckRun>> {
        let mixed = self.mixed(attempt, mix)?;
        let scope = scope.within(&mixed);
        if scope.is_empty() {
            return Ok(None);
        }
        self.runner.run(&mixed, check, &scope, Pace::Wary).await.map(Some)
    }
}
