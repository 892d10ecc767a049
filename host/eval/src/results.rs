//! `.ues-evals/pi-<suite>-<model>-<time>.json`.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ues_core::{Digest, Problem, RepoPath};
use ues_ledger::learning::Effect;
use ues_workspace::files;

use crate::Summary;

pub(crate) const VERSION: u32 = 1;
const FORMER: &str = "former-format";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Arm {
    /// Plain Pi, or in a shadow benchmark, UES without the proposal.
    Baseline,
    Ues,
}

/// The `index`th of `count` parts. Both 0 and `count` name the last, so jobs may count from either.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let shard =
            numbers.map(|(index, count)| Self { index, count }).filter(|it| it.count > 0 && it.index <= it.count);
        shard.ok_or("write i/n, as in 2/4, with i at most n")
    }
}

impl Shard {
    pub(crate) fn has(self, position: usize) -> bool {
        (position + 1) % self.count == self.index % self.count
    }

    pub(crate) fn label(self) -> String {
        format!("-{}of{}", self.index, self.count)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Shadow {
    pub id: String,
    pub effect: Effect,
}

/// What two files must share for their results to be counted together.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Settings {
    pub model: String,
    pub thinking: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub strategy: Option<String>,
    pub timeout_ms: u64,
    pub idle_timeout_ms: u64,
    /// From `--component`.
    pub components: Vec<String>,
    /// What was promoted already, and applied to UES.
    pub learnings: Vec<Effect>,
    /// The proposal on trial.
    pub shadow: Option<Shadow>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Telemetry {
    /// `None` where nothing was reported.
    pub tokens: Option<u64>,
    pub first_input_tokens: Option<u64>,
    pub cost: f64,
    pub tool_calls: u64,
    pub controller_used: bool,
    pub controller_pass: bool,
}

/// One arm's go at one trial of one task.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    #[serde(default)]
    pub suite: String,
    pub task: String,
    pub mode: Arm,
    pub trial: u32,
    #[serde(default)]
    pub held_out: bool,
    pub passed: bool,
    pub agent_exit: i32,
    pub grader_exit: i32,
    pub duration_ms: u64,
    pub timed_out: bool,
    pub idle_timed_out: bool,
    pub changed_files: Vec<RepoPath>,
    /// What the arm left in its copy. Never given for a task that is held out.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub diff: String,
    pub telemetry: Telemetry,
    #[serde(flatten)]
    pub said: Said,
    /// UES said PASS, and the grader did not.
    #[serde(default)]
    pub false_pass: bool,
    /// UES did not, and the grader passes what it kept or the attempt that it saved.
    #[serde(default)]
    pub false_refusal: bool,
    /// Whether the kernel held the arm to its copy.
    #[serde(default)]
    pub confined: bool,
    /// With `--keep`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<PathBuf>,
}

/// What UES reported.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Said {
    pub verdict: Option<String>,
    pub reasons: Vec<String>,
    pub strategy: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Results {
    pub(crate) schema_version: u32,
    pub suite: String,
    pub suite_hash: Digest,
    #[serde(flatten)]
    pub settings: Settings,
    pub trials: u32,
    pub modes: Vec<Arm>,
    /// Of all shards.
    pub tasks: Vec<String>,
    pub shard: Option<Shard>,
    pub started_at: Timestamp,
    pub complete: bool,
    #[serde(skip_deserializing)]
    pub summary: Option<Summary>,
    pub results: Vec<Attempt>,
}

impl Results {
    pub fn read(file: &Path) -> Result<Self> {
        let refuse = |why: String| {
            Problem::new("bad-results", format!("{} {why}", file.display()), "give a file that `ues eval-pi` wrote")
        };
        let json: serde_json::Value = serde_json::from_str(&files::read_text(file, 256 << 20)?)
            .map_err(|error| refuse(format!("holds no results: {error}")))?;
        let former = format!("{} is from the Node.js UES, whose suites differ", file.display());
        ensure!(
            json["results"].is_null() || !json["suiteHash"].is_null(),
            Problem::new(FORMER, former, "run `ues eval-pi` anew")
        );
        ensure!(json["schemaVersion"].as_u64() <= Some(VERSION.into()), refuse("is from a newer UES".into()));
        Ok(Self::deserialize(json).map_err(|error| refuse(format!("holds no results: {error}")))?)
    }

    /// Passes over those of the Node.js UES.
    pub fn read_all(files: impl IntoIterator<Item = PathBuf>, warn: fn(&str)) -> Result<Vec<(PathBuf, Self)>> {
        let read = |file: PathBuf| match Self::read(&file) {
            Err(error) if Problem::code_of(&error) == Some(FORMER) => {
                warn(&format!("{error}, and is left out"));
                None
            }
            results => Some(results.map(|results| (file, results))),
        };
        files.into_iter().filter_map(read).collect()
    }

    /// The files of a folder that hold results.
    pub fn files_in(folder: &Path) -> Vec<PathBuf> {
        let is_results = |path: &PathBuf| {
            path.file_name().and_then(|it| it.to_str()).is_some_and(|it| it.starts_with("pi-") && it.ends_with(".json"))
        };
        files::entries(folder).into_iter().filter(is_results).collect()
    }

    /// Whether `other` sets out to do the very same.
    pub(crate) fn is_same_job(&self, other: &Self) -> bool {
        let job = |it: &Self| (it.suite_hash, it.trials, it.shard, it.modes.clone());
        job(self) == job(other) && self.settings == other.settings && self.tasks == other.tasks
    }
}
