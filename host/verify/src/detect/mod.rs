//! Finds a project's checks from its manifests, without running anything.

mod frameworks;
mod node;
mod python;
mod tools;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail};
pub use node::package_manager;
pub(crate) use python::interpreter;
use ues_core::{Problem, RepoPath, Tree};
use ues_workspace::{Contents, Store, Workspace};

use crate::runners::{Format, Runner, recognise, steps};
use crate::{Check, CheckKind, Settings};

const MAX_MANIFEST_BYTES: usize = 4 << 20;

/// A manifest in one of these is a sample or someone else's, and not a package of the project.
const NOT_PACKAGES: &[&str] = &[
    "__fixtures__",
    "benchmark",
    "benchmarks",
    "demo",
    "demos",
    "docs",
    "example",
    "examples",
    "fixture",
    "fixtures",
    "fuzz",
    "samples",
    "template",
    "templates",
    "test",
    "testdata",
    "tests",
    "third_party",
    "vendor",
];

/// Each stack, and the files that show it.
const STACKS: &[(&str, &[&str])] = &[
    ("node", &["package.json"]),
    (
        "python",
        &[
            "pyproject.toml",
            "setup.py",
            "setup.cfg",
            "requirements.txt",
            "pytest.ini",
            "tox.ini",
            "Pipfile",
            "manage.py",
        ],
    ),
    ("rust", &["Cargo.toml"]),
    ("go", &["go.mod"]),
    ("maven", &["pom.xml"]),
    ("gradle", &["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"]),
    ("dotnet", &[".sln", ".slnx", ".csproj", ".fsproj"]),
    ("flutter", &["pubspec.yaml"]),
    ("make", &["Makefile", "makefile", "GNUmakefile"]),
];

/// One state of a project's files.
#[derive(Clone, Copy)]
pub struct Project<'a> {
    pub workspace: &'a Workspace,
    pub tree: &'a Tree,
    pub contents: &'a Contents,
}

/// Reads any tree of a store as a project.
#[derive(Clone)]
pub struct Sources {
    workspace: Workspace,
    contents: Contents,
}

impl Sources {
    pub fn of(store: &Store) -> Self {
        Self { workspace: store.workspace().clone(), contents: store.contents() }
    }

    pub fn project<'a>(&'a self, tree: &'a Tree) -> Project<'a> {
        Project { workspace: &self.workspace, tree, contents: &self.contents }
    }
}

/// A folder with a manifest.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Package {
    pub stack: &'static str,
    pub dir: RepoPath,
    pub manifest: RepoPath,
}

impl Project<'_> {
    pub fn text(&self, path: &RepoPath) -> Option<String> {
        self.contents.text(path, self.tree.get(path.as_str())?, MAX_MANIFEST_BYTES)
    }

    fn has(&self, dir: &RepoPath, name: &str) -> bool {
        self.tree.has_file(dir.join(name).as_str())
    }

    /// The nearest `name` in `dir` or above it that exists on disk, ignored or not.
    pub(crate) fn on_disk_above(&self, dir: &RepoPath, name: &str) -> Option<RepoPath> {
        dir.and_above().map(|folder| folder.join(name)).find(|path| self.workspace.path(path).exists())
    }

    /// The packages at and below the user's folder, and the nearest one above it.
    pub fn packages(&self) -> Vec<Package> {
        let focus = self.workspace.focus();
        let mut packages: Vec<Package> = Vec::new();
        for (stack, manifests) in STACKS {
            for name in *manifests {
                for manifest in self
                    .tree
                    .files()
                    .filter(|path| path.name() == *name || (name.starts_with('.') && path.name().ends_with(name)))
                {
                    let dir = manifest.parent();
                    let is_sample = dir.below(focus).is_some_and(|rest| {
                        rest.split('/').any(|part| NOT_PACKAGES.contains(&part) || part.starts_with('.'))
                    });
                    if (dir.is_in(focus) || focus.is_in(&dir))
                        && !is_sample
                        && !packages.iter().any(|known| known.stack == *stack && known.dir == dir)
                    {
                        packages.push(Package { stack, dir, manifest: manifest.clone() });
                    }
                }
            }
        }
        let nearest = focus.and_above().find(|folder| packages.iter().any(|package| package.dir == *folder));
        packages.retain(|package| package.dir.is_in(focus) || Some(&package.dir) == nearest.as_ref());
        packages.sort_by(|a, b| a.dir.cmp(&b.dir));
        packages
    }

    fn test_files<'a>(&'a self, dir: &'a RepoPath) -> impl Iterator<Item = &'a RepoPath> {
        self.tree.files().filter(|path| path.is_in(dir) && ues_lang::is_test_file(path.as_str()))
    }

    /// The checks of a run: those of `--check`, else those of the config in `config_dir`, else the detected ones.
    pub fn checks(&self, flags: &[String], settings: &Settings, config_dir: &RepoPath) -> Result<Vec<Check>> {
        if !flags.is_empty() {
            let focus = self.workspace.focus();
            return Ok(flags
                .iter()
                .map(|line| self.given(line, CheckKind::Test, focus, Check::FROM_FLAG, true))
                .collect());
        }
        let mut checks = if settings.checks.is_empty() { self.detect() } else { Vec::new() };
        for setting in &settings.checks {
            let is_empty = Problem::new("bad-config", "a check has an empty command", "correct it in .ues.toml");
            anyhow::ensure!(!setting.command.trim().is_empty(), is_empty);
            let root = self.workspace.root();
            let dir = RepoPath::within(root, &config_dir.under(root).join(Path::new(&setting.dir.replace('\\', "/"))));
            let Some(dir) = dir.filter(|dir| self.workspace.path(dir).is_dir()) else {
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
            checks.push(Check { timeout: setting.timeout.map(crate::settings::seconds), ..check });
        }
        checks.sort_by_key(|check| check.kind);
        Ok(checks)
    }

    /// A command that the user wrote. When it is one known runner, its single tests are read too.
    fn given(&self, line: &str, kind: CheckKind, dir: &RepoPath, source: &str, fixed: bool) -> Check {
        let expanded = node::expand(self, dir, line);
        let runner = match &expanded[..] {
            [step] if kind == CheckKind::Test => recognise(step, &python::owner_of_pytest(self, dir)),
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

    pub fn detect(&self) -> Vec<Check> {
        let mut packages = self.packages();
        let focus = self.workspace.focus();
        // Loose scripts with their tests need no manifest.
        for (stack, extensions) in [("python", &["py"][..]), ("node", &["js", "mjs", "cjs"])] {
            let is_loose = |path: &RepoPath| {
                extensions.contains(&path.extension())
                    && !packages.iter().any(|package| package.stack == stack && path.is_in(&package.dir))
            };
            let is_bare = packages.iter().all(|package| package.stack == "make")
                && self.tree.files().any(|path| path.is_in(focus) && is_loose(path));
            let has_tests = |dir| {
                self.test_files(dir).any(|path| {
                    is_loose(path)
                        && !path
                            .as_str()
                            .split('/')
                            .any(|part| part.starts_with("example") || part.starts_with("fixture"))
                })
            };
            if let Some(dir) = [focus.clone(), RepoPath::default()]
                .iter()
                .find(|dir| has_tests(dir) && (is_bare || *dir == focus))
                .or(Some(focus).filter(|_| is_bare))
            {
                packages.push(Package { stack, dir: dir.clone(), manifest: RepoPath::new("file names") });
            }
        }
        let mut checks: Vec<Check> = Vec::new();
        for package in packages.iter().filter(|package| package.stack != "make") {
            let same_stack =
                || packages.iter().filter(|other| other.stack == package.stack && other.dir != package.dir);
            let is_nested = same_stack().any(|outer| package.dir.is_in(&outer.dir));
            let excluded: Vec<RepoPath> =
                same_stack().filter(|inner| inner.dir.is_in(&package.dir)).map(|inner| inner.dir.clone()).collect();
            let found = match package.stack {
                "node" => node::checks(self, package, !excluded.is_empty()),
                "python" => python::checks(self, package, &excluded),
                _ => tools::checks(self, package, is_nested),
            };
            checks.extend(found.into_iter().map(|check| Check { excluded: excluded.clone(), ..check }));
        }
        // A Makefile mostly wraps what was found already, so it only fills in for tests that were not.
        let tested: BTreeSet<RepoPath> = checks
            .iter()
            .filter(|check| check.kind == CheckKind::Test && self.has_tests(check))
            .map(|check| check.dir.clone())
            .collect();
        for package in packages.iter().filter(|package| {
            package.stack == "make" && !tested.iter().any(|dir| dir.is_in(&package.dir) || package.dir.is_in(dir))
        }) {
            checks.extend(tools::checks(
                self,
                package,
                packages
                    .iter()
                    .any(|outer| outer.stack == "make" && outer.dir != package.dir && package.dir.is_in(&outer.dir)),
            ));
        }
        checks.sort_by_key(|check| check.kind);
        checks
    }

    /// Whether a check has anything to run. One that has not is kept for the tests that a change may add.
    pub fn has_tests(&self, check: &Check) -> bool {
        !check.can_narrow() || !check.runner.paths.is_empty() || self.tree.files().any(|file| check.owns(file))
    }
}

fn opaque(kind: CheckKind, command: &str, package: &Package) -> Check {
    Check::new(kind, command, &package.dir, package.manifest.as_str(), Runner::new(Format::Opaque, command))
}
