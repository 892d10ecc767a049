use std::path::PathBuf;

use serde::Serialize;
use ues_agents::Usage;
use ues_context::Citation;
use ues_core::text::word;
use ues_core::{Fingerprint, Reason, Verdict};
use ues_ledger::runs::{Ending, Screenshot, Why};
use ues_ledger::work::Slug;
use ues_ledger::{ComponentUse, Receipt, TraceId};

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
    /// Of the pages, as they were for the verdict.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub screenshots: Vec<Screenshot>,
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

impl Report {
    /// What is kept of it for the Control Center.
    pub(crate) fn ending(&self) -> Ending {
        let why = |it: &Reason| Why {
            code: it.code.into(),
            effect: word(it.effect),
            message: it.message.clone(),
            hint: it.hint.clone(),
        };
        let undone = self.patch.as_ref().and_then(|patch| ues_workspace::files::read_text(patch, 16 << 20).ok());
        Ending {
            verdict: self.verdict.to_string(),
            reasons: self.reasons.iter().map(why).collect(),
            answer: self.answer.clone(),
            diff: undone.unwrap_or_else(|| self.diff.clone()),
            fingerprint: self.fingerprint,
            receipts: self.receipts.clone(),
            screenshots: self.screenshots.clone(),
            model: self.model.clone(),
            strategy: word(self.strategy),
            profile: self.profile.into(),
            attempts: self.attempts,
            tokens: self.usage.total_tokens,
            duration_ms: self.duration_ms.try_into().unwrap_or(u64::MAX),
            work: self.work.as_ref().map(ToString::to_string),
        }
    }
}
