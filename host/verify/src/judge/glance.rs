//! Quick looks at the tests, which guide a search and never decide a verdict.

use std::collections::BTreeSet;

use anyhow::Result;
use ues_core::{Case, Ran, RepoPath, Status, Tree};
use ues_lang::runners::Harness;

use super::{Failing, Judge, Progress, QUICK};
use crate::check_runner::Pace;

impl Judge {
    /// Runs only the targets, to sort a good guess from a bad one cheaply.
    pub async fn glance(&mut self, tree: &Tree) -> Result<Progress> {
        let mut progress = Progress { red: Vec::new(), regressed: false };
        for check in self.targets.iter().chain(&self.trial).map(|target| target.check).collect::<BTreeSet<_>>() {
            let targets = || self.targets.iter().chain(&self.trial).filter(|target| target.check == check);
            let scope = self.scope_of(check, targets().map(|target| &target.case));
            let results = self.runner.run(tree, &self.checks[check], &scope, Pace::Wary).await?.results;
            for target in targets().filter(|target| !results.is_green(&target.case.id)) {
                // Once a file that did not load does, its tests say what is still wrong.
                let inside =
                    || results.red().find(|case| target.case.id.name.is_empty() && case.id.file == target.case.id.file);
                progress.red.push(
                    results.get(&target.case.id).or_else(inside).map_or(target.clone(), |case| self.red(check, case)),
                );
            }
            let was_red = |case: &Case| {
                self.baselines[check].as_ref().is_some_and(|baseline| baseline.results.is_red(&case.id))
                    || self.trial.iter().any(|it| it.case.id == case.id)
            };
            progress.regressed |= results.red().any(|case| !was_red(case));
        }
        Ok(progress)
    }

    /// The lines that `red` tests run, where their runner can tell.
    pub async fn trace(&mut self, tree: &Tree, red: &[Failing]) -> Result<Vec<Ran>> {
        let Some(check) = red.iter().map(|red| red.check).find(|check| self.checks[*check].runner.can_trace()) else {
            return Ok(Vec::new());
        };
        let scope = self.scope_of(check, red.iter().filter(|red| red.check == check).map(|red| &red.case));
        Ok(self.runner.run(tree, &self.checks[check], &scope, Pace::Traced(QUICK * 2)).await?.results.ran)
    }

    /// How tests beside `test` are written, and the folder that they run in.
    pub fn harness_of(&self, test: &RepoPath) -> Option<(Harness, RepoPath)> {
        self.checks
            .iter()
            .filter(|check| check.owns(test))
            .find_map(|check| Some((check.runner.harness()?, check.dir.clone())))
    }

    /// Runs a new test file. The tests in it that run and fail count in glances until `end_trial`.
    pub async fn try_test(&mut self, tree: &Tree, file: &RepoPath) -> Result<Vec<Failing>> {
        let Some(index) = self.checks.iter().position(|check| check.owns(file)) else { return Ok(Vec::new()) };
        let check = &self.checks[index];
        let results = self.runner.run(tree, check, &check.narrowed([file]), Pace::Wary).await?.results;
        let fails = |case: &&Case| {
            case.status == Status::Failed && !case.id.name.is_empty() && case.id.file.as_ref() == Some(file)
        };
        self.trial = results.red().filter(fails).map(|case| self.red(index, case)).collect();
        Ok(self.trial.clone())
    }

    pub fn end_trial(&mut self) {
        self.trial.clear();
    }
}
