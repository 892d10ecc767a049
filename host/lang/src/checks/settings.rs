//! What a project's `.ues.toml` says of its checks.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use serde::Deserialize;

use crate::CheckKind;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub struct Settings {
    /// Replaces the detected checks.
    pub checks: Vec<CheckSetting>,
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
