use std::path::PathBuf;

use serde::Serialize;
use ues_agents::Usage;
use ues_context::Citation;
use ues_ledger::work::Slug;
use ues_ledger::{ComponentUse, Receipt, TraceId};
use ues_verify::{Reason, Verdict};
use ues_workspace::Fingerprint;

use crate::Strategy;

/// How a run ended.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub schema_version: u32,
    pub verdict: Verdict,
    pub reasons: Vec<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub citations: Vec<Citation>,
    /// What the run leaves changed, from the repository's root.
    pub changed_files: Vec<String>,
    pub diff: String,
    /// The best attempt, when it was not kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<PathBuf>,
    pub attempts: u32,
    pub receipts: Vec<Receipt>,
    /// Those that had a say.
    pub components: Vec<ComponentUse>,
    pub fingerprint: Fingerprint,
    pub usage: Usage,
    pub model: Option<String>,
    pub strategy: Strategy,
    pub profile: &'static str,
    pub duration_ms: u128,
    /// The work item of a DEEP run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work: Option<Slug>,
    #[serde(rename = "traceID")]
    pub trace_id: TraceId,
}
