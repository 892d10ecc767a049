//! The starting code: whether its checks can run, which are red, and which of those the task is about.

use std::rc::Rc;

use anyhow::Result;
use ues_core::text::clip;
use ues_core::{Case, Code, Reason, RepoPath, TestId};
use ues_lang::readiness::{Lack, lack};
use ues_lang::{Check, CheckKind, Project, Scope, words};

use super::{Baseline, Breadth, Failing, Judge, QUICK, Wants};
use crate::CheckRun;
use crate::check_runner::Pace;

impl Judge {
    /// Runs what is needed to fix the targets. Returns why the run cannot go on, if it cannot.
    pub async fn take_baseline(&mut self) -> Result<Option<Reason>> {
        self.baseline_runs.clear();
        let relations = Rc::clone(&self.relations);
        let task_files = relations.task_files();
        let near = std::cell::LazyCell::new(|| {
            let mut near = relations.tests_reaching(&task_files, 2);
            near.extend(task_files.iter().cloned());
            near
        });
        let is_wide = self.spec.wants == Wants::Sweep || self.spec.breadth == Breadth::Everything;
        let project = Project::new(&self.store, &self.base);
        let suites: Vec<usize> = (0..self.checks.len())
            .filter(|index| self.checks[*index].kind == CheckKind::Test && project.has_tests(&self.checks[*index]))
            .collect();
        let is_near = |check: &Check| {
            check.source == Check::FROM_FLAG
                || near.iter().any(|file| check.owns(file) || (!check.can_narrow() && file.is_in(&check.dir)))
        };
        let mut wanted: Vec<usize> =
            suites.iter().copied().filter(|index| suites.len() == 1 || is_near(&self.checks[*index])).collect();
        if wanted.is_empty() || self.spec.wants == Wants::Sweep {
            wanted = suites;
        }
        wanted.extend((0..self.checks.len()).filter(|index| self.is_asked_for(&self.checks[*index])));
        wanted.sort_unstable();

        let (mut red, mut obstacle): (Vec<Failing>, _) = (Vec::new(), None);
        for index in wanted {
            let check = &self.checks[index];
            let whole = match (check.can_narrow() && !is_wide, self.runner.is_slower_than(check, QUICK)) {
                (false, _) => Some(self.runner.run(&self.base, check, &Scope::All, Pace::Cached).await?),
                (true, false) => self.runner.try_run(&self.base, check, &Scope::All, Pace::Within(QUICK)).await?,
                (true, true) => None,
            };
            let run = match whole {
                Some(run) => run,
                None if check.narrowed(near.iter()).is_empty() => continue,
                None => self.runner.run(&self.base, check, &check.narrowed(near.iter()), Pace::Cached).await?,
            };
            if let Some(reason) = self.runner.found_to_lack(&self.base, check, &run).await? {
                return Ok(Some(reason));
            }
            let unready = run.results.red().find_map(|case| self.unready(index, case));
            let blind = run.results.get(&TestId::default()).filter(|case| self.wants_page(index, case) == Some(false));
            match unready {
                Some(reason) if check.kind == CheckKind::Browser => return Ok(Some(reason)),
                None if let Some(case) = blind => {
                    let why = case.message.split_once('\n').map_or("", |(_, why)| why);
                    self.set_aside(
                        index,
                        &Code::NotSeen.because(format!("no page can be looked at: {}", clip(why, 600))),
                    );
                }
                Some(reason) if self.checks[index].kind != CheckKind::Test => self.set_aside(index, &reason),
                Some(reason) if run.results.counts().passed == 0 => {
                    // A suite that is only here because it shares a folder with the task's code need not run.
                    let check = &self.checks[index];
                    if check.can_narrow() || check.is_given() || self.spec.wants == Wants::Sweep {
                        return Ok(Some(reason));
                    }
                    self.set_aside(index, &reason);
                    obstacle = Some(reason);
                }
                _ => {
                    red.extend(run.results.red().map(|case| self.red(index, case)));
                    self.learn(index, &run);
                    self.baseline_runs.push((index, run));
                }
            }
        }
        if obstacle.is_some() && self.baseline_runs.is_empty() {
            return Ok(obstacle);
        }
        self.targets = self.choose_targets(red);
        Ok(self.targets.iter().find_map(|target| self.unready(target.check, &target.case)))
    }

    pub(super) fn set_aside(&mut self, check: usize, why: &Reason) {
        self.unavailable.insert(check);
        let note = Code::CheckUnavailable.because(&why.message);
        self.notes.push(if why.is(Code::GrantNeeded) { note.with_hint(why.hint.clone()) } else { note });
    }

    /// Whether the task is about a check that is not a test suite.
    fn is_asked_for(&self, check: &Check) -> bool {
        let names: &[&str] = match check.kind {
            CheckKind::Test => return false,
            CheckKind::Browser => return true,
            CheckKind::Lint => &["lint", "clippy", "ruff", "flake8", "go vet", "warning"],
            CheckKind::Typecheck => &[
                "type error",
                "type check",
                "type-check",
                "typecheck",
                "tsc",
                "mypy",
                "pyright",
                "compil",
                "error ts",
                "loi kieu",
            ],
            CheckKind::Build => &[
                "the build",
                "build fail",
                "build is",
                "build error",
                "not build",
                "n't build",
                "compil",
                "loi build",
                "build loi",
                "build bi",
            ],
        };
        let task = words::fold(&self.spec.task);
        self.spec.wants == Wants::Sweep
            || task.contains(&words::fold(&check.command))
            || names.iter().any(|name| task.contains(name))
    }

    /// Whether the task is about a fault of a page. `None` for any other check.
    fn wants_page(&self, check: usize, case: &Case) -> Option<bool> {
        let pages = self.runner.pages.as_ref().filter(|_| self.checks[check].kind == CheckKind::Browser)?;
        Some(pages.is_wanted(&case.id.name, self.spec.wants))
    }

    fn choose_targets(&self, red: Vec<Failing>) -> Vec<Failing> {
        let wants = if self.spec.edits_tests && self.spec.wants == Wants::Tests { Wants::Fix } else { self.spec.wants };
        let mut related = self.relations.related(&red.iter().map(|red| &red.case).collect::<Vec<_>>(), wants);
        if !self.spec.is_stated {
            related.fill(false);
        }
        let has_related = |check: usize| red.iter().zip(&related).any(|(red, related)| red.check == check && *related);
        let is_target = |(red, related): &(&Failing, &bool)| {
            let check = &self.checks[red.check];
            // Whoever gives a red command with --check wants to see it green.
            let is_given =
                check.source == Check::FROM_FLAG && (!has_related(red.check) || check.runner.has_arguments());
            // When nothing compiles, no task is done before it does.
            let stops_all =
                red.case.id.is_whole_check() && red.case.status == ues_core::Status::Broken && wants != Wants::Preserve;
            self.wants_page(red.check, &red.case)
                .unwrap_or(**related || is_given || stops_all || check.kind != CheckKind::Test)
        };
        red.iter().zip(&related).filter(is_target).map(|(red, _)| red.clone()).collect()
    }

    /// Why a red test cannot run here, when that is not the code's fault.
    pub(super) fn unready(&self, check: usize, case: &Case) -> Option<Reason> {
        let (check, task) = (&self.checks[check], self.spec.task.to_lowercase());
        let project = Project::new(&self.store, &self.base);
        // A task that speaks of what is missing is about it.
        let is_named = |name: &str| {
            words::identifiers(&task).any(|word| word == name.to_lowercase())
                || (name.contains(['-', '/']) && task.contains(name))
        };
        let missing = |what: String| {
            let reason = Code::MissingDependency.because(format!("`{}` cannot run: {what}", check.label()));
            match project.on_disk_above(&check.dir, "package.json").filter(|_| {
                check.runner.is_known() && check.runner.runs(&RepoPath::new("a.js"))
                    || check.source.ends_with("package.json")
            }) {
                Some(_) => reason.with_hint(format!(
                    "run `{} install`, and then run again",
                    ues_lang::package_manager(&project, &check.dir)
                )),
                None => reason,
            }
        };
        match lack(&case.message, &self.base)? {
            // A page can say anything.
            _ if check.kind == CheckKind::Browser && !case.id.is_whole_check() => None,
            Lack::Program(name) if case.id.is_whole_check() && !name.contains('/') => {
                Some(missing(format!("`{name}` is not installed")))
            }
            Lack::Package(name) if name == "pytest" || !is_named(&name) => {
                Some(missing(format!("the package `{name}` is not installed")))
            }
            Lack::Service(line) if !task.contains("refused") => Some(Code::ServiceDown.because(format!(
                "`{}` cannot reach a service: {}",
                check.label(),
                clip(&line, 200)
            ))),
            _ => None,
        }
    }

    fn learn(&mut self, check: usize, run: &CheckRun) {
        match (&mut self.baselines[check], &run.scope) {
            (Some(Baseline { scope: Scope::Files(known), results }), Scope::Files(files)) => {
                known.extend(files.iter().cloned());
                results.merge(&run.results);
            }
            (baseline, _) => *baseline = Some(Baseline { scope: run.scope.clone(), results: run.results.clone() }),
        }
    }

    /// Makes sure that the starting code's results are known for `needed`.
    pub(super) async fn extend_baseline(&mut self, check: usize, needed: Scope) -> Result<()> {
        let known = self.baselines[check].as_ref().map(|baseline| &baseline.scope);
        let is_missing =
            |file: &RepoPath| self.base.has_file(file.as_str()) && !known.is_some_and(|known| known.covers(Some(file)));
        let missing = match needed {
            _ if known == Some(&Scope::All) => return Ok(()),
            _ => needed
                .files()
                .map_or(Scope::All, |it| Scope::Files(it.into_iter().filter(|it| is_missing(it)).cloned().collect())),
        };
        let project = Project::new(&self.store, &self.base);
        if !missing.is_empty() && project.has_tests(&self.checks[check]) {
            let run = self.runner.run(&self.base, &self.checks[check], &missing, Pace::Cached).await?;
            self.learn(check, &run);
        }
        Ok(())
    }
}
