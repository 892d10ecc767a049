use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use ues_agents::Usage;
use ues_context::Citation;
use ues_core::text::{clip, listed, word};
use ues_core::{Account, Change, Code, Effect, Fingerprint, Grant, Reason, Statement, Verdict};
use ues_ledger::runs::{Ending, Screenshot, Why};
use ues_ledger::work::Slug;
use ues_ledger::{ComponentUse, Receipt, TraceId};
use ues_solve::{Briefing, Conclusion, Crew, Gate, Steer, Strategy, policy};
use ues_verify::SpecShown;
use ues_workspace::secrets::Secrets;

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
    /// The commit that `ues verify` judged the change against.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// What the run leaves changed, or what was judged, from the repository's root.
    pub changed_files: Vec<String>,
    pub diff: String,
    /// What the change was held to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spec: Option<SpecShown>,
    pub evidence: Account,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<Statement>,
    /// What the user said during the run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steering: Vec<Steer>,
    /// The best attempt, when it was not kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<PathBuf>,
    /// The grants for want of which it is blocked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub grants_needed: Vec<Grant>,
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
    /// Also puts the verdict into the trace.
    pub(crate) fn new(
        mut conclusion: Conclusion,
        change: &Change,
        briefing: &Briefing,
        crew: &Crew,
        gate: &Gate,
    ) -> Result<Self> {
        let (reporter, files) = (&crew.reporter, change.files());
        conclusion.reasons.extend(reporter.take_notes());
        let steering = reporter.steering.so_far();
        conclusion.reasons.extend(
            steering
                .iter()
                .filter(|it| !it.in_time)
                .map(|it| Code::LateSteering.because(format!("this came too late to count: {}", clip(&it.text, 300)))),
        );
        conclusion.reasons.dedup();
        let secrets = crew.store().secrets();
        let Account { witnesses, probes, findings, proof, red, .. } = &mut conclusion.account;
        let seen = witnesses.iter_mut().flat_map(|it| {
            [&mut it.call, &mut it.outcome, &mut it.other_outcome].into_iter().chain(&mut it.other_line)
        });
        let seen = seen.chain(probes.iter_mut().flat_map(|it| &mut it.skipped));
        let seen = seen.chain(findings.iter_mut().map(|it| &mut it.message));
        let seen =
            seen.chain(proof.iter_mut().map(|it| &mut it.failure)).chain(red.iter_mut().map(|it| &mut it.failure));
        for text in conclusion.reasons.iter_mut().map(|it| &mut it.message).chain(&mut conclusion.answer).chain(seen) {
            *text = secrets.mask(text);
        }
        let is_wanting = conclusion.reasons.iter().any(|reason| reason.is(Code::GrantNeeded));
        let Conclusion { verdict, reasons, receipts, answer, citations, account, .. } = conclusion;
        let (usage, components) = (reporter.usage.get(), crew.services.components.sandbox.used.list());
        let codes: Vec<&str> = reasons.iter().map(|reason| reason.code).collect();
        let signed: Vec<_> = receipts.iter().map(|it| json!({"id": it.id(), "output": it.claim().output})).collect();
        reporter.record(
            "verdict",
            json!({"verdict": verdict, "reasons": codes, "receipts": signed, "usage": usage, "components": components}),
        );
        Ok(Self {
            schema_version: 1,
            verdict,
            reasons,
            answer,
            citations,
            base: None,
            changed_files: files.iter().map(|file| file.path.to_string()).collect(),
            diff: crew.store().diff(&files)?,
            spec: (!briefing.is_question()).then(|| gate.judge.spec()),
            evidence: account,
            statements: Vec::from_iter(reporter.take_statements().into_iter().filter(|_| !briefing.is_question())),
            steering,
            patch: None,
            grants_needed: gate.judge.runner.wanted.iter().filter(|_| is_wanting).cloned().collect(),
            attempts: reporter.attempt.get(),
            screenshots: gate.screenshots(&receipts),
            receipts,
            components,
            fingerprint: change.tree.fingerprint(),
            usage,
            model: crew.model.as_ref().map(|model| model.name()),
            strategy: crew.strategy,
            profile: policy::profile_name(briefing.decision.profile),
            duration_ms: reporter.started.elapsed().as_millis(),
            work: None,
            trace_id: reporter.trace_id(),
        })
    }

    /// Whether its red checks are red only by tests that the change is not to blame for.
    pub fn excuses_red(&self) -> bool {
        self.verdict.keeps_change() && self.reasons.iter().any(|it| Code::excuses_red(it.code))
    }

    /// What stands between the change and a PASS, for the agent that made it.
    pub fn objections(&self) -> String {
        let reasons = self.reasons.iter().filter(|it| it.effect < Effect::Passes).map(|it| {
            let places = it.places.iter().filter_map(|place| Some(format!("{}:{}", place.file, place.line?)));
            let at = Some(listed(places)).filter(|it| !it.is_empty()).map(|it| format!(" (at {it})"));
            format!("- {}{}\n", it.message, at.unwrap_or_default())
        });
        let witnesses = self.evidence.witnesses.iter().map(|it| it.to_string());
        let witnesses = witnesses.filter(|witness| self.reasons.iter().all(|it| it.message != *witness));
        let red = self.evidence.red.iter().take(3).filter(|it| !it.failure.trim().is_empty());
        let red = red.map(|it| format!("\n{} fails:\n{}\n", it.test, it.failure.trim_end()));
        reasons.chain(witnesses.map(|it| format!("- {it}\n"))).chain(red).collect()
    }

    /// What is kept of it as the run's record.
    pub(crate) fn ending(&self, secrets: &Secrets) -> Ending {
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
            diff: undone.map_or_else(|| self.diff.clone(), |patch| secrets.mask(&patch)),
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
            evidence: Some(self.evidence.clone()),
            statements: self.statements.clone(),
        }
    }
}
