//! `EVIDENCE.json`, and the receipts that only durable work has.

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ues_core::{Digest, Fingerprint, RepoPath};

use super::Slug;

pub(super) const VERSION: u32 = 4;

/// What a person, a model or the host says of a plan or of a result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Word {
    Pass,
    Fail,
    Partial,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Strength {
    Narrative,
    #[serde(alias = "receipt-backed")]
    CommandReceiptBacked,
    IndependentAgentReceiptBacked,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Gate {
    PlanVerification,
    IntegrationVerification,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GateReceipt {
    pub id: String,
    pub kind: Gate,
    pub slug: Slug,
    pub verdict: Word,
    pub verifier: String,
    #[serde(rename = "sessionID")]
    pub session_id: Option<String>,
    pub run_id: Option<String>,
    pub plan_hash: Digest,
    pub workspace_fingerprint: Fingerprint,
    pub evidence: String,
    pub report_hash: Option<Digest>,
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CommandReceipt {
    pub id: String,
    /// `None` for one of the integration.
    pub task: Option<String>,
    pub run_id: Option<String>,
    pub command: String,
    pub args: Vec<String>,
    pub cwd: RepoPath,
    pub exit_code: i32,
    pub passed: bool,
    pub started_at: Timestamp,
    pub finished_at: Timestamp,
    pub duration_ms: u64,
    /// Both streams are in the evidence store under these.
    pub stdout_sha256: Digest,
    pub stderr_sha256: Digest,
    pub workspace_before: Fingerprint,
    pub workspace_after: Fingerprint,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", tag = "kind", rename = "agent-verifier")]
pub struct AgentReceipt {
    pub id: String,
    pub task: String,
    pub run_id: String,
    pub verdict: Word,
    pub verifier: String,
    pub evidence: String,
    pub workspace_fingerprint: Fingerprint,
    pub created_at: Timestamp,
}

/// Why a task counts as complete.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub task: String,
    pub at: Timestamp,
    pub evidence: String,
    #[serde(default)]
    pub verification: Vec<String>,
    pub evidence_strength: Strength,
    #[serde(rename = "receiptIDs", default)]
    pub receipt_ids: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Evidence {
    pub(super) schema_version: u32,
    pub entries: Vec<Entry>,
    /// Of several kinds, and kept as they were written.
    receipts: Vec<Value>,
    gate_receipts: Vec<Value>,
}

impl Default for Evidence {
    fn default() -> Self {
        Self { schema_version: VERSION, entries: Vec::new(), receipts: Vec::new(), gate_receipts: Vec::new() }
    }
}

impl Evidence {
    pub fn add(&mut self, receipt: &impl Serialize) {
        self.receipts.extend(serde_json::to_value(receipt));
    }

    pub fn add_gate(&mut self, receipt: &impl Serialize) {
        self.gate_receipts.extend(serde_json::to_value(receipt));
    }

    /// Those of one kind, oldest first.
    pub fn receipts<T: DeserializeOwned>(&self) -> impl DoubleEndedIterator<Item = T> {
        self.receipts.iter().filter_map(|receipt| T::deserialize(receipt).ok())
    }

    pub fn gate_receipts(&self) -> impl Iterator<Item = GateReceipt> {
        self.gate_receipts.iter().filter_map(|receipt| GateReceipt::deserialize(receipt).ok())
    }

    /// The entries, the receipts and the gate receipts.
    pub fn counts(&self) -> [usize; 3] {
        [self.entries.len(), self.receipts.len(), self.gate_receipts.len()]
    }
}
