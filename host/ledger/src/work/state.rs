//! `STATE.json`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ues_core::{Digest, Fingerprint, RepoPath};

use super::{GateReceipt, Slug, Strength, Word};
use crate::Signed;

pub(super) const VERSION: u32 = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Planning,
    AwaitingPlanApproval,
    Ready,
    Executing,
    IntegrationVerification,
    ReadyToFinalize,
    Completed,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TaskStatus {
    #[default]
    Pending,
    Running,
    Completed,
    Failed,
    /// It was interrupted, and did not fail.
    Retryable,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Owner {
    /// Set for a task of `ues run`, which cannot outlive that run.
    #[serde(rename = "traceID")]
    pub trace_id: Option<String>,
    #[serde(rename = "sessionID")]
    pub session_id: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct TaskState {
    pub status: TaskStatus,
    pub attempts: u32,
    pub started_at: Option<Timestamp>,
    pub completed_at: Option<Timestamp>,
    pub last_failure: Option<String>,
    pub report: Option<String>,
    pub run_id: Option<String>,
    pub owner: Option<Owner>,
    pub heartbeat_at: Option<Timestamp>,
    pub lease_expires_at: Option<Timestamp>,
    pub lease_ms: Option<u64>,
    pub evidence_strength: Option<Strength>,
    /// Of the task as the plan words it, so that a new plan keeps what it has not changed.
    pub task_hash: Option<Digest>,
    /// The change that a run made for it.
    pub patch: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    /// `pending` or `approved`.
    pub status: String,
    pub plan_hash: Option<Digest>,
    pub at: Option<Timestamp>,
    pub evidence: Option<String>,
    pub receipt: Option<Signed<GateReceipt>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Integration {
    pub status: Word,
    pub at: Timestamp,
    pub evidence: String,
    pub fingerprint: Fingerprint,
    pub receipt: Option<Signed<GateReceipt>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Note {
    pub at: Timestamp,
    pub text: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Checkpoint {
    pub at: Timestamp,
    pub task: String,
    pub run_id: String,
    pub plan_hash: Option<Digest>,
    pub fingerprint: Fingerprint,
    pub resumed_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct EvidencePolicy {
    pub strict: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct State {
    pub(super) schema_version: u32,
    pub slug: Slug,
    pub goal: String,
    /// The folder in which the plan's commands run.
    #[serde(default)]
    pub cwd: RepoPath,
    pub status: Status,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub plan_hash: Option<Digest>,
    pub plan_approval: Option<Approval>,
    #[serde(default)]
    pub evidence_policy: EvidencePolicy,
    pub integration_verification: Option<Integration>,
    #[serde(default)]
    pub decisions: Vec<Note>,
    #[serde(default)]
    pub blockers: Vec<Note>,
    pub checkpoint: Option<Checkpoint>,
    #[serde(default)]
    pub next_action: String,
    #[serde(default)]
    pub tasks: BTreeMap<String, TaskState>,
    /// Whether the tasks' patches are only saved, and not in the working tree.
    #[serde(default)]
    pub patches_held: bool,
    /// What another tool wrote, which is kept.
    #[serde(flatten)]
    pub(super) rest: Map<String, Value>,
}

impl State {
    pub(super) fn new(slug: Slug, goal: &str, cwd: RepoPath) -> Self {
        Self {
            schema_version: VERSION,
            next_action: format!("ues work plan {slug} PLAN.json"),
            slug,
            goal: goal.into(),
            cwd,
            status: Status::Planning,
            created_at: Timestamp::now(),
            updated_at: Timestamp::now(),
            plan_hash: None,
            plan_approval: None,
            evidence_policy: EvidencePolicy::default(),
            integration_verification: None,
            decisions: Vec::new(),
            blockers: Vec::new(),
            checkpoint: None,
            tasks: BTreeMap::new(),
            patches_held: false,
            rest: Map::new(),
        }
    }
}
