//! One state of a project's files, and the packages in it.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;
use ues_core::{Entry, RepoPath, Tree};

use crate::runners::Runner;
use crate::{Check, CheckKind, Source, Stack};

/// Enough of a monorepo's packages to know it by.
const MAX_PACKAGES: usize = 40;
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

/// Where a project is, and how the files of its trees are read.
pub trait Files {
    /// Its real folder, in which the ignored files are.
    fn root(&self) -> &Path;

    /// The folder that the user pointed at.
    fn focus(&self) -> &RepoPath;

    /// With LF line endings. `None` for a binary file, or one over `max_bytes`.
    fn text(&self, path: &RepoPath, entry: &Entry, max_bytes: usize) -> Option<String>;
}

#[derive(Clone, Copy)]
pub struct Project<'a> {
    pub files: &'a dyn Files,
    pub tree: &'a Tree,
}

/// A folder with a manifest.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Package {
    pub stack: Stack,
    pub dir: RepoPath,
    pub manifest: RepoPath,
}

impl Package {
    /// For a command that calls no script of the project's.
    pub(crate) fn check(&self, kind: CheckKind, command: &str) -> Check {
        Check::new(kind, command, &self.dir, self.manifest.as_str(), Runner::of(command))
    }

    /// For one that may.
    pub(crate) fn script(&self, project: &Project, kind: CheckKind, command: &str) -> Check {
        Check { runner: project.runner(&self.dir, command), ..self.check(kind, command) }
    }
}

impl<'a> Project<'a> {
    pub fn new(files: &'a dyn Files, tree: &'a Tree) -> Self {
        Self { files, tree }
    }

    pub fn text(&self, path: &RepoPath) -> Option<String> {
        self.files.text(path, self.tree.get(path.as_str())?, MAX_MANIFEST_BYTES)
    }

    /// Whether a file in which a runner has found tests is a test file, although its name does not say so. One that
    /// only has examples in its documentation is not.
    pub fn is_unusual_test(&self, path: &RepoPath) -> bool {
        let source = || Source::parse(path.as_str(), &self.text(path)?);
        !crate::is_test_support(path.as_str()) && source().is_some_and(|source| source.is_mostly_tests())
    }

    pub fn builds_as_test(&self, path: &RepoPath) -> bool {
        Stack::all().any(|(_, toolchain)| (toolchain.builds_as_test)(self, path))
    }

    pub(crate) fn has(&self, dir: &RepoPath, name: &str) -> bool {
        self.tree.has_file(dir.join(name).as_str())
    }

    /// The nearest `name` in `dir` or above it that exists on disk, ignored or not.
    pub fn on_disk_above(&self, dir: &RepoPath, name: &str) -> Option<RepoPath> {
        dir.and_above().map(|folder| folder.join(name)).find(|path| path.under(self.files.root()).exists())
    }

    pub(crate) fn test_files(&self, dir: &RepoPath) -> impl Iterator<Item = &'a RepoPath> {
        self.tree.files().filter(|path| path.is_in(dir) && crate::is_test_file(path.as_str()))
    }

    /// The packages at and below the user's folder, and the nearest one above it.
    pub fn packages(&self) -> Vec<Package> {
        let (focus, mut packages) = (self.files.focus(), Vec::<Package>::new());
        let kinds: Vec<(Stack, &str)> =
            Stack::all().flat_map(|(stack, it)| it.manifests.iter().map(move |name| (stack, *name))).collect();
        let kind =
            |name: &str| kinds.iter().position(|(_, it)| name == *it || (it.starts_with('.') && name.ends_with(it)));
        let mut manifests: Vec<_> = self.tree.files().filter_map(|path| Some((kind(path.name())?, path))).collect();
        manifests.sort();
        for (stack, manifest) in manifests.into_iter().map(|(kind, path)| (kinds[kind].0, path)) {
            let dir = manifest.parent();
            let is_sample = dir
                .below(focus)
                .is_some_and(|rest| rest.split('/').any(|part| NOT_PACKAGES.contains(&part) || part.starts_with('.')));
            let is_known = packages.iter().any(|known| known.stack == stack && known.dir == dir);
            if (dir.is_in(focus) || focus.is_in(&dir)) && !is_sample && !is_known {
                packages.push(Package { stack, dir, manifest: manifest.clone() });
            }
        }
        let nearest = focus.and_above().find(|folder| packages.iter().any(|package| package.dir == *folder));
        packages.retain(|package| package.dir.is_in(focus) || Some(&package.dir) == nearest.as_ref());
        packages.sort_by(|a, b| a.dir.cmp(&b.dir));
        packages
    }

    /// Its languages and frameworks, in lower case, such as `python` and `django`.
    pub fn stacks(&self) -> Vec<String> {
        let mut found = BTreeSet::new();
        for package in self.packages().iter().take(MAX_PACKAGES) {
            let frameworks = package.stack.toolchain().frameworks;
            let beside = (package.stack == Stack::Python).then(|| package.dir.join("requirements.txt"));
            let manifests = [&package.manifest].into_iter().chain(&beside).filter_map(|path| self.text(path));
            let text = manifests.collect::<String>().to_lowercase();
            found.extend(frameworks.iter().filter(|(sign, _)| text.contains(sign)).map(|(_, name)| (*name).to_owned()));
            found.extend(frameworks.iter().all(|(sign, _)| !sign.is_empty()).then(|| package.stack.to_string()));
        }
        if found.is_empty() && self.tree.files().any(|path| path.extension() == "py") {
            found.insert(Stack::Python.to_string());
        }
        found.into_iter().collect()
    }
}
