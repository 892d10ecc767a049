//! `.ues-traces/runs/<id>.json`: what a run was asked and how it ended, signed.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ues_core::text::{clip, clip_middle};
use ues_core::{Account, Code, EvidenceRef, Fingerprint, Problem, Statement};
use ues_workspace::secrets::{redact, redact_json};
use ues_workspace::{Workspace, files};

use crate::{Receipt, Receipts, Signed, TraceId, stored};

const VERSION: u32 = 1;
/// Limit: Records | A text in a run's record | {bytes} | Cut
const MAX_TEXT_BYTES: usize = 4000;
/// Limit: Records | The diff in a run's record, which `ues show` prints | {bytes} | Cut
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

impl Why {
    pub fn prevents_pass(&self) -> bool {
        !matches!(self.effect.as_str(), "passes" | "notes")
    }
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Account>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<Statement>,
}

impl Ending {
    pub fn keeps_change(&self) -> bool {
        matches!(self.verdict.as_str(), "PASS" | "PARTIAL")
    }

    /// Whether its red checks are red only by tests that the change is not to blame for.
    pub fn excuses_red(&self) -> bool {
        self.keeps_change() && self.reasons.iter().any(|it| Code::excuses_red(&it.code))
    }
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
        let said = ending.statements.iter_mut().map(|it| &mut it.text).chain(&mut ending.answer);
        for text in ending.reasons.iter_mut().map(|it| &mut it.message).chain(said) {
            *text = clip(&redact(text), MAX_TEXT_BYTES);
        }
        ending.evidence = ending.evidence.and_then(|account| {
            let mut texts = serde_json::to_value(account).ok()?;
            redact_json(&mut texts);
            serde_json::from_value(texts).ok()
        });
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

    /// The same, where one that this host did not write is an error.
    pub fn genuine(workspace: &Workspace, id: &TraceId) -> Result<Self> {
        let (record, is_genuine) = Self::load(workspace, &Receipts::open(workspace)?, id)?;
        let message = format!("the record of the run {id} was edited, or was not written on this machine");
        ensure!(is_genuine, Problem::new("unsigned-run", message, "name another run; `ues log` lists them"));
        Ok(record)
    }
}

/// The newest genuine records, newest first.
pub fn newest(workspace: &Workspace, count: usize) -> Result<Vec<(TraceId, RunRecord)>> {
    let (receipts, ids, mut found) = (Receipts::open(workspace)?, ids(workspace), Vec::new());
    // An id tells the time only to the second.
    let second = |id: &TraceId| id.to_string().rsplit_once('-').map(|(time, _)| time.to_owned());
    for together in ids.chunk_by(|a, b| second(a) == second(b)) {
        if found.len() >= count {
            break;
        }
        let load =
            |id: &TraceId| Some((id.clone(), RunRecord::load(workspace, &receipts, id).ok().filter(|it| it.1)?.0));
        found.extend(together.iter().filter_map(load));
    }
    found.sort_by_key(|(_, record)| std::cmp::Reverse(record.started_at));
    found.truncate(count);
    Ok(found)
}

pub fn exists(workspace: &Workspace, id: &TraceId) -> bool {
    folder(workspace).join(format!("{id}.json")).exists()
}

/// Newest first. It reads no file, so that it is quick for any number of runs.
pub fn ids(workspace: &Workspace) -> Vec<TraceId> {
    let names = std::fs::read_dir(folder(workspace)).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut ids: Vec<TraceId> = names.filter_map(|name| name.to_str()?.strip_suffix(".json")?.parse().ok()).collect();
    ids.sort_unstable_by(|a, b| b.cmp(a));
    ids
}
