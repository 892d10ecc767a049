//! Quick looks at the tests, which guide a search and never decide a verdict.

use std::collections::BTreeSet;

use anyhow::Result;
use ues_core::{Case, Ran, RepoPath, Tree};
use ues_lang::Scope;
use ues_lang::runners::Harness;

use super::{Failing, Judge, Progress, QUICK};
use crate::check_runner::Pace;

/// How many of the project's test files are run beside a new one.
const NEIGHBOURS: usize = 2;

impl Judge {
    /// The files of a check that hold `red`. A new test is alone in its file, so the task's own tests run with it.
    pub(super) fn glanced<'a>(&self, check: usize, red: impl Iterator<Item = &'a Failing>) -> Scope {
        let own = self.scope_of(check, red.filter(|it| it.check == check).map(|it| &it.case));
        let Some(files) = own.files().filter(|_| !self.trial.is_empty()) else { return own };
        let is_known = |file: &&RepoPath| self.baselines[check].as_ref().is_some_and(|it| it.scope.covers(Some(file)));
        let task_files = self.relations.task_files();
        let near = [0, 2].map(|hops| self.relations.tests_reaching(&task_files, hops));
        let near = near[0].iter().chain(near[1].difference(&near[0]));
        let near = near.filter(|file| self.checks[check].owns(file)).filter(is_known);
        self.checks[check].narrowed(files.into_iter().chain(near.take(NEIGHBOURS)))
    }

    /// Runs only the targets, to sort a good guess from a bad one cheaply.
    pub async fn glance(&mut self, tree: &Tree) -> Result<Progress> {
        let mut progress = Progress { red: Vec::new(), regressed: false };
        for check in self.targets.iter().chain(&self.trial).map(|target| target.check).collect::<BTreeSet<_>>() {
            let targets = || self.targets.iter().chain(&self.trial).filter(|target| target.check == check);
            let scope = self.glanced(check, targets());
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
        let scope = self.glanced(check, red.iter());
        Ok(self.runner.run(tree, &self.checks[check], &scope, Pace::Traced(QUICK * 2)).await?.results.ran)
    }

    /// How tests beside `test` are written, and the folder that they run in.
    pub fn harness_of(&self, test: &RepoPath) -> Option<(Harness, RepoPath)> {
        self.checks
            .iter()
            .filter(|check| check.owns(test))
            .find_map(|check| Some((check.runner.harness()?, check.dir.clone())))
    }

    /// Runs a new test file. What is red in it counts in glances until `end_trial`.
    pub async fn try_test(&mut self, tree: &Tree, file: &RepoPath) -> Result<Vec<Failing>> {
        let Some(index) = self.checks.iter().position(|check| check.owns(file)) else { return Ok(Vec::new()) };
        let check = &self.checks[index];
        let results = self.runner.run(tree, check, &check.narrowed([file]), Pace::Wary).await?.results;
        let fails = |case: &&Case| case.id.file.as_ref() == Some(file);
        self.trial = results.red().filter(fails).map(|case| self.red(index, case)).collect();
        Ok(self.trial.clone())
    }

    pub fn end_trial(&mut self) {
        self.trial.clear();
    }
}
