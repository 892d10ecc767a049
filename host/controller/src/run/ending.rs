//! Leaves the tree as the verdict says, whatever happened before, and writes the report.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use ues_agents::routing::{ModelPolicy, Record, TOOL_USE};
use ues_core::text::listed;
use ues_core::{Code, Verdict};
use ues_plugins::Intent;
use ues_workspace::Leftovers;

use super::{Conclusion, Run, deep};
use crate::resume::Stopped;
use crate::{Report, policy};

const QUOTA: &str = "quota-exhausted";

impl Run<'_> {
    /// Adds this run to its executor's record. One that cannot be saved costs only a better guess later.
    fn record_performance(&self, verdict: Verdict) {
        let Some(model) = self.model.as_ref().filter(|_| self.decision.intent != Intent::Question) else { return };
        let outcome = Record {
            samples: 1,
            passed: u64::from(verdict == Verdict::Pass),
            retries: self.reporter.attempt.get().saturating_sub(1).into(),
            tokens: self.reporter.usage.get().total_tokens,
            latency_ms: self.reporter.started.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
        };
        let tool_use =
            self.used_tools.map(|used| (TOOL_USE, Record { samples: 1, passed: used.into(), ..Record::default() }));
        let records = matches!(verdict, Verdict::Pass | Verdict::Fail)
            .then_some((self.router.class, outcome))
            .into_iter()
            .chain(tool_use);
        let _ = ModelPolicy::update(&self.environment.user, |policy| {
            records.for_each(|(class, it)| policy.observe(&model.name(), class, it))
        });
    }

    /// Saves the change as a patch, and takes it back.
    pub(super) fn undo(&mut self) -> Result<Option<PathBuf>> {
        let task = self.reporter.task.as_ref().map(|task| format!("-{task}")).unwrap_or_default();
        self.snapshot.roll_back(&format!("{}{task}-{}", self.reporter.trace_id(), self.reporter.attempt.get()))
    }

    /// Keeps a run that its quota stopped, and forgets one that has been resumed.
    fn note_stop(
        &self,
        conclusion: &mut Conclusion,
        unfinished: Option<PathBuf>,
        resumed: Option<&Stopped>,
    ) -> Result<()> {
        let (workspace, id) = (self.snapshot.workspace(), self.reporter.trace_id().to_string());
        let mut is_over = conclusion.verdict != Verdict::Blocked;
        if let Some(reason) = conclusion.reasons.iter_mut().find(|reason| reason.code == QUOTA) {
            reason.hint = format!("when it is back, or with another --model, go on with `ues run --resume {id}`");
            Stopped { failures: self.failures.clone(), patch: unfinished, ..Stopped::new(id, self.request) }
                .save(workspace)?;
            is_over = true;
        }
        resumed.filter(|it| is_over && it.work.is_none()).inspect(|it| Stopped::forget(workspace, &it.id));
        Ok(())
    }

    pub(super) fn finish(mut self, mut conclusion: Conclusion, resumed: Option<&Stopped>) -> Result<Report> {
        let unfinished = if conclusion.verdict.keeps_change() { None } else { self.undo()? };
        self.patch = unfinished.clone().or(self.patch.take());
        match self.deep {
            Some(_) => self.note_verdict(&mut conclusion)?,
            None => self.note_stop(&mut conclusion, unfinished, resumed)?,
        }
        if let Err(error) = crate::undo::remember(&self.snapshot) {
            self.reporter.warn(&format!("`ues undo` will not know this change: {error:#}"));
        }
        self.record_performance(conclusion.verdict);
        self.remember(&conclusion);
        let replaced = self.snapshot.uncommitted_losses();
        if let Some(patch) = if replaced.is_empty() {
            None
        } else {
            self.snapshot.save(&format!("{}-kept", self.reporter.trace_id()))?
        } {
            let message = format!(
                "the change replaces uncommitted work in {}, which is saved in {}",
                listed(&replaced),
                patch.display()
            );
            self.notes.push(Code::UncommittedReplaced.because(message));
        }
        let (changes, diff, fingerprint) =
            (self.snapshot.changes(), self.snapshot.diff()?, self.snapshot.fingerprint());
        let screenshots = self.look_behind(&conclusion.receipts).map(|look| look.screenshots.clone());
        let Leftovers { kept, undone } = self.snapshot.finish()?;
        if let Some(deep) = &self.deep {
            ues_workspace::files::crash_point();
            deep::close(&deep.item, conclusion.verdict, &conclusion.summary(), fingerprint)?;
        }
        let planted = || {
            Code::Undone
                .because(format!("a check changed Git's hooks or settings, which was undone: {}", listed(&undone)))
        };
        conclusion.reasons.extend(
            (!undone.is_empty()).then(|| planted().with_hint("look for what writes them before you run the tests")),
        );
        conclusion.reasons.append(&mut self.notes);
        conclusion.reasons.extend((!kept.is_empty()).then(|| {
            Code::EditsKept
                .because(format!("changed by you or by a check while the run was going, and kept: {}", listed(&kept)))
        }));
        conclusion.reasons.dedup();

        let codes: Vec<&str> = conclusion.reasons.iter().map(|reason| reason.code).collect();
        let receipts = conclusion.receipts.iter().map(|it| json!({"id": it.id(), "output": it.claim().output}));
        let (verdict, usage, components) =
            (conclusion.verdict, self.reporter.usage.get(), self.services.components.sandbox.used.list());
        let receipts: Vec<_> = receipts.collect();
        self.reporter.record(
            "verdict",
            json!({"verdict": verdict, "reasons": codes, "receipts": receipts, "usage": usage, "components": components}),
        );
        Ok(Report {
            schema_version: 1,
            patch: self.patch.filter(|_| !conclusion.verdict.keeps_change()),
            verdict: conclusion.verdict,
            reasons: conclusion.reasons,
            answer: conclusion.answer,
            citations: conclusion.citations,
            changed_files: changes.iter().map(|change| change.path.to_string()).collect(),
            diff,
            attempts: self.reporter.attempt.get(),
            receipts: conclusion.receipts,
            screenshots: screenshots.unwrap_or_default(),
            components,
            fingerprint,
            usage: self.reporter.usage.get(),
            model: self.model.map(|model| model.name()),
            strategy: self.strategy,
            profile: policy::profile_name(self.decision.profile),
            duration_ms: self.reporter.started.elapsed().as_millis(),
            work: self.deep.map(|deep| deep.item.slug().clone()).or(resumed.and_then(|it| it.work.clone())),
            trace_id: self.reporter.trace_id(),
        })
    }
}
