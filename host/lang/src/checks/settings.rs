//! What a project's `.ues.toml` says of its checks.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use globset::{Glob, GlobMatcher};
use serde::Deserialize;
use ues_core::{Problem, RepoPath};

use crate::CheckKind;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub struct Settings {
    /// Replaces the detected checks.
    pub checks: Vec<CheckSetting>,
    /// Globs, from the folder of the config file, for tests whose names do not show that they are.
    pub tests: Vec<String>,
    /// Globs, from the same folder, for the tests and the files of checks that any change may edit.
    pub may_edit: Vec<String>,
    /// Runs once before the first check. What it starts stays up until the run ends.
    pub setup: Option<String>,
    pub teardown: Option<String>,
    pub env: BTreeMap<String, String>,
    /// Seconds for each check.
    pub timeout: Option<NonZeroU32>,
    /// Never run these checks while another run's serial checks are running.
    pub serial: bool,
    /// Paths and globs of the ignored files that checks need in a worktree too.
    pub carry: Vec<String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckSetting {
    pub command: String,
    #[serde(default, deserialize_with = "ues_core::text::any_case")]
    pub kind: CheckKind,
    /// From the folder of the config file.
    #[serde(default)]
    pub dir: String,
    pub timeout: Option<NonZeroU32>,
    /// A glob, from `dir`, for the JUnit XML files that the command writes.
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
