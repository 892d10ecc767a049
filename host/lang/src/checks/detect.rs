//! Finds a project's checks from its manifests, without running anything.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail};
use ues_core::{Problem, RepoPath};

use super::{Check, CheckKind, Globs, Settings};
use crate::Source;
use crate::runners::Runner;
use crate::shell::steps;
use crate::stack::Neighbours;
use crate::{Package, Project, Stack};

impl Project<'_> {
    /// The checks of a run: those of `--check`, else those of the config in `config_dir`, else the detected ones.
    pub fn checks(&self, flags: &[String], settings: &Settings, config_dir: &RepoPath) -> Result<Vec<Check>> {
        let tests = Globs::new(&settings.tests, config_dir)?;
        let checks = self.chosen(flags, settings, config_dir)?;
        Ok(checks.into_iter().map(|check| Check { tests: tests.clone(), ..check }).collect())
    }

    fn chosen(&self, flags: &[String], settings: &Settings, config_dir: &RepoPath) -> Result<Vec<Check>> {
        if !flags.is_empty() {
            let focus = self.files.focus();
            return Ok(flags
                .iter()
                .map(|line| self.given(line, CheckKind::Test, focus, Check::FROM_FLAG, true))
                .collect());
        }
        let mut checks = if settings.checks.is_empty() { self.detect() } else { Vec::new() };
        for setting in &settings.checks {
            let is_empty = Problem::new("bad-config", "a check has an empty command", "correct it in .ues.toml");
            anyhow::ensure!(!setting.command.trim().is_empty(), is_empty);
            let root = self.files.root();
            let dir = RepoPath::within(root, &config_dir.under(root).join(Path::new(&setting.dir.replace('\\', "/"))));
            let Some(dir) = dir.filter(|dir| dir.under(root).is_dir()) else {
                bail!(Problem::new(
                    "bad-config",
                    format!(
                        "the check `{}` has dir = {:?}, which is no folder of this repository",
                        setting.command, setting.dir
                    ),
                    "correct it in .ues.toml"
                ));
            };
            let mut check = self.given(&setting.command, setting.kind, &dir, Check::FROM_CONFIG, false);
            check.runner.junit = setting.junit.as_ref().map(|glob| glob.replace('\\', "/"));
            checks.push(Check { timeout: setting.timeout.map(super::seconds), ..check });
        }
        checks.sort_by_key(|check| check.kind);
        Ok(checks)
    }

    /// A command that the user wrote.
    fn given(&self, line: &str, kind: CheckKind, dir: &RepoPath, source: &str, fixed: bool) -> Check {
        let runner = self.runner(dir, line);
        Check::new(kind, line, dir, source, Runner { fixed: fixed || runner.has_arguments(), ..runner })
    }

    /// What `line` runs in `dir`.
    pub fn runner(&self, dir: &RepoPath, line: &str) -> Runner {
        fn expand(project: &Project, dir: &RepoPath, line: &str, callers: &[&str]) -> Vec<String> {
            let spelt_out = |step: &str| {
                let inner = Stack::all().find_map(|(_, toolchain)| (toolchain.expand)(project, dir, step));
                let Some(inner) = inner.filter(|_| callers.len() < 6 && !callers.contains(&step)) else {
                    return vec![step.to_owned()];
                };
                inner
                    .iter()
                    .flat_map(|line| expand(project, dir, line, &[callers, &[step]].concat()))
                    .take(200)
                    .collect()
            };
            steps(line).into_iter().flat_map(spelt_out).collect()
        }
        Runner { steps: expand(self, dir, line, &[]), ..Runner::default() }
    }

    /// Loose scripts with their tests need no manifest.
    fn loose_package(&self, stack: Stack, packages: &[Package]) -> Option<Package> {
        let focus = self.files.focus();
        let is_loose = |path: &RepoPath| {
            stack.toolchain().loose.contains(&path.extension())
                && !packages.iter().any(|it| it.stack == stack && path.is_in(&it.dir))
        };
        let is_bare = packages.iter().all(|package| package.stack.toolchain().is_wrapper)
            && self.tree.files().any(|path| path.is_in(focus) && is_loose(path));
        let is_sample = |path: &RepoPath| {
            path.as_str().split('/').any(|part| part.starts_with("example") || part.starts_with("fixture"))
        };
        let has_tests = |dir: &RepoPath| self.test_files(dir).any(|path| is_loose(path) && !is_sample(path));
        let dir =
            [focus.clone(), RepoPath::default()].into_iter().find(|dir| (is_bare || dir == focus) && has_tests(dir));
        Some(Package { stack, dir: dir.or(is_bare.then(|| focus.clone()))?, manifest: RepoPath::new("file names") })
    }

    pub fn detect(&self) -> Vec<Check> {
        let mut packages = self.packages();
        for (stack, _) in Stack::all().filter(|(_, toolchain)| !toolchain.loose.is_empty()) {
            packages.extend(self.loose_package(stack, &packages));
        }
        let checks_of = |package: &Package| {
            let others = || {
                packages
                    .iter()
                    .filter(|other| other.stack == package.stack && other.dir != package.dir)
                    .map(|it| &it.dir)
            };
            let members = others().filter(|inner| inner.is_in(&package.dir)).cloned().collect();
            let neighbours = Neighbours { is_nested: others().any(|outer| package.dir.is_in(outer)), members };
            let found = self.with_gates(package, (package.stack.toolchain().checks)(self, package, &neighbours));
            let excluded = if package.stack.toolchain().is_wrapper { Vec::new() } else { neighbours.members };
            found.into_iter().map(move |check| Check { excluded: excluded.clone(), ..check })
        };
        let (makefiles, others): (Vec<_>, Vec<_>) =
            packages.iter().partition(|package| package.stack.toolchain().is_wrapper);
        let mut checks: Vec<Check> = others.into_iter().flat_map(checks_of).collect();
        // A Makefile mostly wraps what was found already, so it only fills in for tests that were not.
        let tests = checks.iter().filter(|check| check.kind == CheckKind::Test && self.has_tests(check));
        let tested: BTreeSet<RepoPath> = tests.map(|check| check.dir.clone()).collect();
        let is_needed =
            |package: &&Package| !tested.iter().any(|dir| dir.is_in(&package.dir) || package.dir.is_in(dir));
        checks.extend(makefiles.into_iter().filter(is_needed).flat_map(checks_of));
        checks.sort_by_key(|check| check.kind);
        checks
    }

    /// Whether a check has anything to run. One that has not is kept for the tests that a change may add.
    pub fn has_tests(&self, check: &Check) -> bool {
        // A package may gather its tests from modules with any names.
        let is_gathered = |file: &RepoPath| {
            check.reaches(file)
                && crate::paths::in_test_folder(file.as_str())
                && self
                    .text(file)
                    .and_then(|text| Source::parse(file.as_str(), &text))
                    .is_some_and(|it| it.is_mostly_tests())
        };
        !check.can_narrow()
            || check.runner.has_arguments()
            || self.tree.files().any(|file| check.owns(file))
            || self.tree.files().any(is_gathered)
    }
}
