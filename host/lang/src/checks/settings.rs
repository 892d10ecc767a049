//! What a project's `.ues.toml` says of its checks.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use globset::{Glob, GlobMatcher};
use serde::Deserialize;
use ues_core::{Problem, RepoPath};

use crate::CheckKind;

/// Config: The project's `.ues.toml`
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub struct Settings {
    /// The `[[checks]]` to run instead of all detected ones. `--check` replaces these in turn. Default: detected.
    pub checks: Vec<CheckSetting>,
    /// Globs, from this file's folder, for tests whose names do not show that they are. A change to one is never taken
    /// for a fix. Default: none.
    pub tests: Vec<String>,
    /// Globs, from this file's folder, for the tests and the files of checks that any change may edit. Default: none.
    pub may_edit: Vec<String>,
    /// A shell command that runs once before the first check, in this file's folder, and must exit 0. What it starts
    /// and the files that it makes last until the run ends. A question skips it. Default: none.
    pub setup: Option<String>,
    /// A shell command that runs at the end, even after Ctrl-C. Its result is ignored. Default: none.
    pub teardown: Option<String>,
    /// Variables, as strings, for checks, `setup`, `teardown`, installs and the model's shell commands. Default: none.
    pub env: BTreeMap<String, String>,
    /// Seconds for each check. Default: by the profile, and by how long the check last took.
    pub timeout: Option<NonZeroU32>,
    /// Whether to take turns with the checks of your other runs that set it, in any repository. It is for tests that
    /// share a port or a database. Default: `false`.
    pub serial: bool,
    /// Paths and globs, from the repository's root, of ignored files to copy into each worktree of `ues sandbox`.
    /// `.ues.toml` and `.ues-capabilities.json` always go along. Default: none.
    pub carry: Vec<String>,
}

/// Config: The project's `.ues.toml`: `[[checks]]`
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckSetting {
    /// A shell command. Required.
    pub command: String,
    /// `build`, `typecheck`, `test` or `lint`. Only `test` checks count as tests. Default: `test`.
    #[serde(default, deserialize_with = "ues_core::text::any_case")]
    pub kind: CheckKind,
    /// Where it runs, from the config file's folder. It must be in the repository. Default: that folder.
    #[serde(default)]
    pub dir: String,
    /// Seconds for this check. Default: the file's `timeout`.
    pub timeout: Option<NonZeroU32>,
    /// A glob, from `dir`, for the JUnit XML files that the command writes. With it, any runner gives a result for each
    /// test. Default: none.
    pub junit: Option<String>,
}

pub fn seconds(seconds: NonZeroU32) -> Duration {
    Duration::from_secs(seconds.get().into())
}

/// The files that some globs name.
#[derive(Debug, Clone, Default)]
pub struct Globs(Vec<(RepoPath, GlobMatcher)>);

impl Globs {
    pub fn new(globs: &[String], dir: &RepoPath) -> Result<Self, Problem> {
        let compile = |glob: &String| {
            let plain = glob.replace('\\', "/");
            let compiled = Glob::new(plain.trim_start_matches("./").trim_end_matches('/'))
                .map(|it| (dir.clone(), it.compile_matcher()));
            compiled.map_err(|why| {
                Problem::new(
                    "bad-config",
                    format!("bad glob: {why}"),
                    "correct it, in .ues.toml or on the command line",
                )
            })
        };
        globs.iter().map(compile).collect::<Result<_, _>>().map(Self)
    }

    pub fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    /// As they were given, from the repository's root.
    pub fn texts(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(dir, it)| dir.join(it.glob().glob()).to_string())
    }

    /// A glob for a folder stands for all that is in it.
    pub fn has(&self, file: &RepoPath) -> bool {
        self.0
            .iter()
            .any(|(dir, glob)| file.and_above().any(|path| path.below(dir).is_some_and(|it| glob.is_match(it))))
    }
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.texts().eq(other.texts())
    }
}

impl Eq for Globs {}
