//! A command that says something of a tree.

mod detect;
mod gates;
mod settings;

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use ues_core::{RepoPath, TestId};

pub use self::settings::{Globs, Settings, seconds};
use crate::runners::Runner;

/// In the order in which they run: tests may need what a build makes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckKind {
    Build,
    Typecheck,
    #[default]
    Test,
    Lint,
    /// The host's own look at the pages, which no config can name.
    #[serde(skip_deserializing)]
    Browser,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Check {
    pub kind: CheckKind,
    /// As a person would type it in `dir`.
    pub command: String,
    pub dir: RepoPath,
    /// Where it was found: a manifest, `.ues.toml`, or `--check`.
    pub source: String,
    #[serde(skip)]
    pub runner: Runner,
    #[serde(skip)]
    pub timeout: Option<Duration>,
    /// The folders of nested packages that have checks of their own.
    #[serde(skip)]
    pub excluded: Vec<RepoPath>,
    /// What the project's config calls tests, besides the files whose names say so.
    #[serde(skip)]
    pub tests: Globs,
}

impl Check {
    pub const FROM_FLAG: &str = "--check";
    pub const FROM_CONFIG: &str = ".ues.toml";

    pub fn new(kind: CheckKind, command: impl Into<String>, dir: &RepoPath, source: &str, runner: Runner) -> Self {
        Self {
            kind,
            command: command.into(),
            dir: dir.clone(),
            source: source.into(),
            runner,
            timeout: None,
            excluded: Vec::new(),
            tests: Globs::default(),
        }
    }

    /// Whether the checks of one kind run all of `steps` already.
    pub(crate) fn cover(checks: &[Self], kind: CheckKind, steps: &[String]) -> bool {
        steps.iter().all(|step| checks.iter().any(|check| check.kind == kind && check.runner.steps.contains(step)))
    }

    /// The command, with its folder when that is not the root.
    pub fn label(&self) -> String {
        if self.dir.is_root() { self.command.clone() } else { format!("{} (in {})", self.command, self.dir) }
    }

    /// Whether the user wrote this check or asked for it, and it was not only detected.
    pub fn is_given(&self) -> bool {
        [Self::FROM_FLAG, Self::FROM_CONFIG].contains(&self.source.as_str()) || self.kind == CheckKind::Browser
    }

    /// Whether `file` is a test that this check can be narrowed to.
    pub fn owns(&self, file: &RepoPath) -> bool {
        (crate::is_test_file(file.as_str()) || self.tests.has(file)) && self.reaches(file)
    }

    fn reaches(&self, file: &RepoPath) -> bool {
        file.is_in(&self.dir) && !self.excluded.iter().any(|inner| file.is_in(inner)) && self.runner.runs(file)
    }

    pub fn can_narrow(&self) -> bool {
        self.runner.can_narrow()
    }

    /// The part of this check that runs `files`, or all of it when it cannot be narrowed.
    pub fn narrowed<'a>(&self, files: impl IntoIterator<Item = &'a RepoPath>) -> Scope {
        if self.can_narrow() {
            Scope::Files(files.into_iter().filter(|file| self.owns(file)).cloned().collect())
        } else {
            Scope::All
        }
    }
}

/// Which of a check's tests have to run. A runner may run more.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Scope {
    All,
    Files(BTreeSet<RepoPath>),
    /// Each has a file and a name.
    Tests(BTreeSet<TestId>),
}

impl Scope {
    /// `None` for all.
    pub fn files(&self) -> Option<BTreeSet<&RepoPath>> {
        match self {
            Self::All => None,
            Self::Files(files) => Some(files.iter().collect()),
            Self::Tests(tests) => Some(tests.iter().filter_map(|test| test.file.as_ref()).collect()),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.files().is_some_and(|files| files.is_empty())
    }

    /// Whether tests of this file run. One whose file is not known is only sure to when everything does.
    pub fn covers(&self, file: Option<&RepoPath>) -> bool {
        match self {
            Self::All => true,
            Self::Files(files) => file.is_some_and(|file| files.contains(file)),
            Self::Tests(tests) => tests.iter().any(|test| test.file.as_ref() == file),
        }
    }

    /// Without what `tree` does not have.
    pub fn within(mut self, tree: &ues_core::Tree) -> Self {
        match &mut self {
            Self::All => {}
            Self::Files(files) => files.retain(|file| tree.has_file(file.as_str())),
            Self::Tests(tests) => {
                tests.retain(|test| test.file.as_ref().is_some_and(|file| tree.has_file(file.as_str())))
            }
        }
        self
    }
}
