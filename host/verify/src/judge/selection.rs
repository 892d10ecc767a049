//! Which checks, and which of their tests, run on the final code.

use std::rc::Rc;

use anyhow::Result;
use ues_core::{Code, RepoPath};
use ues_lang::{CheckKind, Language, Project, Scope, is_documentation};

use super::{Attempt, Breadth, Judge, QUICK, Wants};
use crate::check_runner::Pace;

impl Judge {
    pub(super) async fn run_checks(&mut self, attempt: &mut Attempt) -> Result<()> {
        let changed: Vec<RepoPath> = attempt.edits.iter().map(|edit| edit.path.clone()).collect();
        // Imports do not show who reads a data or config file, nor whom a test helper serves.
        let is_traceable = |path: &RepoPath| {
            is_documentation(path.as_str())
                || (Language::of(path.as_str()).is_some_and(Language::imports_all)
                    && (!attempt.harness.contains(path) || ues_lang::is_test_file(path.as_str())))
        };
        let hops = if self.spec.breadth == Breadth::Targeted { 1 } else { 64 };
        let relations = Rc::clone(&self.relations);
        let reaching = std::cell::LazyCell::new(|| relations.tests_reaching(&changed, hops));
        for index in (0..self.checks.len()).filter(|index| !self.unavailable.contains(index)) {
            let check = &self.checks[index];
            let targets = || self.targets.iter().filter(|target| target.check == index);
            let is_needed = self.spec.breadth == Breadth::Everything || targets().next().is_some() || check.is_given();
            let is_touched = changed
                .iter()
                .any(|path| path.is_in(&check.dir) && !check.excluded.iter().any(|inner| path.is_in(inner)));
            let is_alone = self.checks.iter().filter(|other| other.kind == CheckKind::Test).count() == 1
                && check.kind == CheckKind::Test;
            let project = Project::new(&self.store, &attempt.change.tree);
            if !project.has_tests(check) && self.baselines[index].is_none()
                || !(is_needed || is_touched || is_alone || reaching.iter().any(|test| check.owns(test)))
            {
                continue;
            }
            let is_optional = !is_needed && check.kind != CheckKind::Test && self.spec.breadth == Breadth::Targeted;
            let may_narrow = check.can_narrow()
                && matches!(self.spec.breadth, Breadth::Targeted | Breadth::Affected)
                && self.spec.wants != Wants::Sweep
                && changed.iter().all(is_traceable);
            // A slow suite is not waited for while a target is red.
            let of_targets = self.scope_of(index, targets().map(|target| &target.case)).within(&attempt.change.tree);
            if !may_narrow
                && of_targets != Scope::All
                && !of_targets.is_empty()
                && self.runner.is_slower_than(check, QUICK)
            {
                let scope = self.only(index, targets().map(|target| &target.case));
                let quick = self.runner.run(&attempt.change.tree, check, &scope, Pace::Deciding).await?;
                if targets().any(|target| quick.results.is_red(&target.case.id)) {
                    let run = self.runner.run(&attempt.change.tree, check, &of_targets, Pace::Deciding).await?;
                    if targets().any(|target| run.results.is_red(&target.case.id)) {
                        attempt.runs.push((index, run));
                        continue;
                    }
                }
            }
            let whole = match (is_optional || may_narrow, self.runner.is_slower_than(check, QUICK)) {
                (true, true) => None,
                // A suite that used to be quick is not given up on, since the change may be what makes it hang.
                (true, false) if !self.runner.has_finished(check) => {
                    self.runner.try_run(&attempt.change.tree, check, &Scope::All, Pace::Within(QUICK)).await?
                }
                _ => Some(self.runner.run(&attempt.change.tree, check, &Scope::All, Pace::Deciding).await?),
            };
            if let Some(run) = whole {
                attempt.runs.push((index, run));
                continue;
            }
            let mut scope = self.scope_of(index, targets().map(|target| &target.case));
            if let Scope::Files(files) = &mut scope {
                files.extend(reaching.iter().chain(&changed).filter(|file| check.owns(file)).cloned());
                files.retain(|file| attempt.change.tree.has_file(file.as_str()));
                // Even a change that no test imports should see some test run.
                files.extend(
                    attempt.change.tree.files().find(|file| check.owns(file)).filter(|_| files.is_empty()).cloned(),
                );
            }
            if is_optional || scope != Scope::All {
                let ran = if is_optional { "it was left out" } else { "only the tests near the change ran" };
                attempt.reasons.push(Code::SuiteNotRun.because(format!("`{}` is slow, so {ran}", check.label())));
            }
            if !is_optional && !scope.is_empty() {
                attempt.runs.push((index, self.runner.run(&attempt.change.tree, check, &scope, Pace::Deciding).await?));
            }
        }
        Ok(())
    }
}
