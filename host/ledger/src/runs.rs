//! `.ues-traces/runs/<id>.json`: what a run was asked and how it ended, signed, for the Control Center.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ues_core::text::{clip, clip_middle};
use ues_core::{EvidenceRef, Fingerprint};
use ues_workspace::secrets::redact;
use ues_workspace::{Workspace, files};

use crate::{Receipt, Receipts, Signed, TraceId, stored};

const VERSION: u32 = 1;
const MAX_TEXT_BYTES: usize = 4000;
const MAX_DIFF_BYTES: usize = 60_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Screenshot {
    pub page: String,
    pub width: u32,
    pub image: EvidenceRef,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Why {
    pub code: String,
    pub effect: String,
    pub message: String,
    pub hint: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ending {
    pub verdict: String,
    pub reasons: Vec<Why>,
    pub answer: Option<String>,
    /// Of what was kept, or else of the best attempt.
    pub diff: String,
    pub fingerprint: Fingerprint,
    pub receipts: Vec<Receipt>,
    pub screenshots: Vec<Screenshot>,
    pub model: Option<String>,
    pub strategy: String,
    pub profile: String,
    pub attempts: u32,
    pub tokens: u64,
    pub duration_ms: u64,
    pub work: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunRecord {
    schema_version: u32,
    #[serde(rename = "traceID")]
    pub trace_id: String,
    pub task: String,
    pub started_at: Timestamp,
    /// `None` while it runs, and if it was killed.
    pub ending: Option<Ending>,
}

pub(crate) fn folder(workspace: &Workspace) -> PathBuf {
    workspace.state_root().join(".ues-traces/runs")
}

impl RunRecord {
    pub fn new(id: &TraceId, task: &str) -> Self {
        let (trace_id, task) = (id.to_string(), clip(&redact(task), MAX_TEXT_BYTES));
        Self { schema_version: VERSION, trace_id, task, started_at: Timestamp::now(), ending: None }
    }

    pub fn ended(self, mut ending: Ending) -> Self {
        for text in ending.reasons.iter_mut().map(|it| &mut it.message).chain(&mut ending.answer) {
            *text = clip(&redact(text), MAX_TEXT_BYTES);
        }
        ending.receipts = ending.receipts.into_iter().map(Receipt::redacted).collect();
        ending.diff = clip_middle(&redact(&ending.diff), MAX_DIFF_BYTES);
        Self { ending: Some(ending), ..self }
    }

    pub fn save(&self, workspace: &Workspace) -> Result<()> {
        let file = workspace.state_dir("traces", "runs")?.join(format!("{}.json", self.trace_id));
        files::write_atomic(&file, &serde_json::to_vec(&Receipts::open(workspace)?.sign(self)?)?)
    }

    /// The record, and whether this host wrote it as it is.
    pub fn load(workspace: &Workspace, receipts: &Receipts, id: &TraceId) -> Result<(Self, bool)> {
        let signed: Signed<Self> = stored::read(&folder(workspace).join(format!("{id}.json")), VERSION)?;
        let is_genuine = receipts.is_genuine(&signed) && signed.record.trace_id == id.to_string();
        Ok((signed.record, is_genuine))
    }
}

/// Newest first. It reads no file, so that it is quick for any number of runs.
pub fn ids(workspace: &Workspace) -> Vec<TraceId> {
    let names = std::fs::read_dir(folder(workspace)).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut ids: Vec<TraceId> = names.filter_map(|name| name.to_str()?.strip_suffix(".json")?.parse().ok()).collect();
    ids.sort_unstable_by(|a, b| b.cmp(a));
    ids
}
