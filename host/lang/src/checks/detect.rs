//! Finds a project's checks from its manifests, without running anything.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail};
use ues_core::{Problem, RepoPath};

use super::{Check, CheckKind, Settings};
use crate::runners::{Format, Runner, recognise};
use crate::shell::steps;
use crate::stack::Neighbours;
use crate::{Package, Project, Stack, javascript, python};

impl Project<'_> {
    /// The checks of a run: those of `--check`, else those of the config in `config_dir`, else the detected ones.
    pub fn checks(&self, flags: &[String], settings: &Settings, config_dir: &RepoPath) -> Result<Vec<Check>> {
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
            if let Some(glob) = &setting.junit {
                check.runner = Runner::new(Format::Junit(glob.replace('\\', "/")), &setting.command);
            }
            checks.push(Check { timeout: setting.timeout.map(super::seconds), ..check });
        }
        checks.sort_by_key(|check| check.kind);
        Ok(checks)
    }

    /// A command that the user wrote. When it is one known runner, its single tests are read too.
    fn given(&self, line: &str, kind: CheckKind, dir: &RepoPath, source: &str, fixed: bool) -> Check {
        let expanded = javascript::checks::expand(self, dir, line);
        let runner = match &expanded[..] {
            [step] if kind == CheckKind::Test => recognise(step, &python::checks::owner_of_pytest(self, dir)),
            _ => None,
        };
        let runner = runner.map(|runner| Runner {
            fixed: fixed || !runner.paths.is_empty() || runner.format == Format::Unittest,
            ..runner
        });
        // A script is read once, here, so that editing it during the run changes nothing.
        let opaque = if steps(line).len() == expanded.len() && steps(line) == expanded {
            line.to_owned()
        } else {
            expanded.join(" && ")
        };
        Check::new(kind, line, dir, source, runner.unwrap_or(Runner::new(Format::Opaque, opaque)))
    }

    /// Loose scripts with their tests need no manifest.
    fn loose_package(&self, stack: Stack, packages: &[Package]) -> Option<Package> {
        let focus = self.files.focus();
        let is_loose = |path: &RepoPath| {
            stack.toolchain().loose.contains(&path.extension())
                && !packages.iter().any(|it| it.stack == stack && path.is_in(&it.dir))
        };
        let is_bare = packages.iter().all(|package| package.stack == Stack::Make)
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
        for stack in [Stack::Python, Stack::Node] {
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
            let found = (package.stack.toolchain().checks)(self, package, &neighbours);
            let excluded = if package.stack == Stack::Make { Vec::new() } else { neighbours.members };
            found.into_iter().map(move |check| Check { excluded: excluded.clone(), ..check })
        };
        let (makefiles, others): (Vec<_>, Vec<_>) = packages.iter().partition(|package| package.stack == Stack::Make);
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
        !check.can_narrow() || !check.runner.paths.is_empty() || self.tree.files().any(|file| check.owns(file))
    }
}
