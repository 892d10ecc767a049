//! What was seen of a change, for a person who wants more than its verdict.
//!
//! A run's signed record holds it, so a new field has to be left out of the JSON while it is empty.

use serde::{Deserialize, Serialize};

use crate::{Effect, EvidenceRef, RepoPath};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    /// The first of the tests that prove the change.
    pub proof: Vec<RedThenGreen>,
    /// The first of the tests that stand between the change and green.
    pub red: Vec<RedTest>,
    /// Changed statements that no recorded test executes, as `path:line`.
    pub unexecuted: Vec<String>,
    /// Whether every test was recorded, and not only those near the change.
    pub recorded_all: bool,
    pub probes: Vec<Probed>,
    pub witnesses: Vec<Witness>,
    /// Changed code in a language that the audit cannot parse.
    pub unparsed: Vec<RepoPath>,
    pub findings: Vec<GateFinding>,
}

/// The last that a role has said of the change. No verdict rests on it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Statement {
    pub role: String,
    pub text: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RedTest {
    pub test: String,
    pub failure: String,
}

/// What a `gate` component has to say of a change.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GateFinding {
    pub gate: String,
    pub effect: Effect,
    pub message: String,
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl std::fmt::Display for GateFinding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let place = self.file.as_ref().map(|file| format!(" at {file}{line}")).unwrap_or_default();
        write!(f, "the gate `{}`{place}: {}", self.gate, self.message)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RedThenGreen {
    pub test: String,
    /// How it fails on the old code.
    pub failure: String,
    pub red_output: EvidenceRef,
    pub green_output: EvidenceRef,
}

/// What was tried on one changed function, or on a file whose functions cannot be told.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Probed {
    pub file: RepoPath,
    pub function: Option<String>,
    pub inputs: usize,
    /// How many cheap edits of the old code were made, and how many of them fit the tests' calls.
    pub edits: usize,
    pub rivals: usize,
    /// Why it could not be probed.
    pub skipped: Option<String>,
}

/// An input, and what two versions of the code do with it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Witness {
    pub file: RepoPath,
    /// Where the function starts, counted from one.
    pub line: usize,
    pub call: String,
    /// As in "returns `[]`".
    pub outcome: String,
    pub other: OtherVersion,
    pub other_outcome: String,
    /// The line by which a rival differs from the old code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other_line: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OtherVersion {
    Old,
    Rival,
    Documentation,
    Task,
}

impl std::fmt::Display for Witness {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let other = match self.other {
            OtherVersion::Old => "the old code",
            OtherVersion::Rival => "another fix that passes the same tests",
            OtherVersion::Documentation => "the documented example",
            OtherVersion::Task => "the task's example",
        };
        write!(f, "`{}` {}, where {other} {}", self.call, self.outcome, self.other_outcome)
    }
}
