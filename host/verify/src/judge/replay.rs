//! Rules 3 and 4, by experiment: the final tests on the starting code, and the original tests on the final code.

use anyhow::Result;
use ues_core::{FileChange, Proof, RepoPath, Results};
use ues_lang::{Check, Scope, dependencies};

use super::failing::labels;
use super::originals::mends_imports;
use super::{Attempt, Judge, Wants};
use crate::audit::behaviour;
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
    pub(super) async fn replay(&mut self, attempt: &mut Attempt) -> Result<Proof> {
        let proven = self.prove(attempt).await?;
        self.replay_original_tests(attempt, &proven).await?;
        self.compare_commands(attempt).await?;
        let keeps_behaviour = matches!(self.goal.wants, Wants::Preserve | Wants::Tests)
            || (self.goal.edits_tests && !attempt.changes_source());
        let only_follows = self.goal.wants == Wants::Preserve
            && self.targets.is_empty()
            && attempt.tests.keep_expectations()
            && attempt.tests.added.is_empty();
        let mends_tests = !self.targets.is_empty() && attempt.edits.iter().all(mends_imports);
        Ok(match () {
            // Tests that only follow a rename fail on the old code for want of the name, which proves nothing of behaviour.
            () if !proven.is_empty() && !only_follows => Proof::RedToGreen(labels(&proven)),
            () if mends_tests => Proof::RedToGreen(labels(&self.targets)),
            () if keeps_behaviour
                && behaviour::is_kept(&attempt.edits)
                && (self.goal.wants != Wants::Tests
                    || !attempt.harness.is_empty()
                    || attempt.tests.written().next().is_some()) =>
            {
                Proof::BehaviourKept
            }
            () => Proof::Missing,
        })
    }

    /// Runs `scope` of a check with one half of the change taken back.
    pub(super) async fn run_mixed(
        &mut self,
        attempt: &Attempt,
        mix: Mix,
        check: &Check,
        scope: Scope,
    ) -> Result<Results> {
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
        let scope = scope.within(&mixed);
        if scope.is_empty() {
            return Ok(Results::default());
        }
        Ok(self.runner.run(&mixed, check, &scope, Pace::Wary).await?.results)
    }
}
