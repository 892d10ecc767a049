//! The gates of a whole work item: the plan's approval, the integration's verdict, and the end.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use serde_json::json;
use ues_core::text::{clip_middle, listed};
use ues_core::{Digest, Fingerprint, RepoPath};
use ues_ledger::Signed;
use ues_ledger::work::{Approval, Gate, GateReceipt, Integration, Locked, State, Status, TaskStatus, Word};
use ues_solve::Environment;
use ues_workspace::files;

use super::{Item, Outcome, noted, refusal, require_patches_in_tree, require_unblocked};
use crate::plan::{Plan, command_line};

/// What someone says at a gate.
pub struct Attestation<'a> {
    pub verdict: Word,
    pub verifier: &'a str,
    pub evidence: &'a str,
    pub session_id: Option<String>,
    pub report: Option<&'a str>,
}

impl<'a> Attestation<'a> {
    pub fn new(verdict: Word, verifier: &'a str, evidence: &'a str) -> Self {
        Self { verdict, verifier, evidence, session_id: None, report: None }
    }
}

fn require_all_completed(state: &State) -> Result<()> {
    let open: Vec<&String> =
        state.tasks.iter().filter(|(_, it)| it.status != TaskStatus::Completed).map(|(id, _)| id).collect();
    ensure!(
        open.is_empty(),
        refusal("tasks-open", format!("{} is not completed", listed(&open)), format!("run `{}`", state.next_action))
    );
    Ok(())
}

fn objects(later: &GateReceipt, to: &GateReceipt) -> bool {
    let subject = |it: &GateReceipt| {
        (it.kind, it.plan_hash, (it.kind == Gate::IntegrationVerification).then_some(it.workspace_fingerprint))
    };
    later.verdict != Word::Pass && later.created_at > to.created_at && subject(later) == subject(to)
}

fn approve(locked: &mut Locked, evidence: String, receipt: Option<Signed<GateReceipt>>) {
    let (status, plan_hash) = ("approved".into(), locked.state.plan_hash);
    locked.record("plan.approved", json!({"planHash": plan_hash}));
    locked.state.plan_approval =
        Some(Approval { status, plan_hash, at: Some(Timestamp::now()), evidence: Some(evidence), receipt });
}

impl Item {
    fn attest(
        &self,
        locked: &mut Locked,
        kind: Gate,
        said: &Attestation,
        fingerprint: Fingerprint,
    ) -> Result<Signed<GateReceipt>> {
        let no_plan = || {
            refusal("no-plan", format!("{} has no plan", self.slug()), format!("run `{}`", locked.state.next_action))
        };
        let receipt = self.receipts.sign(GateReceipt {
            id: ues_ledger::new_id(),
            kind,
            slug: self.slug().clone(),
            verdict: said.verdict,
            verifier: noted(said.verifier)?,
            session_id: said.session_id.clone(),
            run_id: None,
            plan_hash: locked.state.plan_hash.ok_or_else(no_plan)?,
            workspace_fingerprint: fingerprint,
            evidence: noted(said.evidence)?,
            report_hash: said.report.map(Digest::of),
            created_at: Timestamp::now(),
        })?;
        locked.evidence.add_gate(&receipt);
        Ok(receipt)
    }

    /// The tree's fingerprint without a receipt's own file, which could not be in what it vouches for.
    fn fingerprint_beside(&self, receipt: Option<&Path>) -> Result<Fingerprint> {
        let workspace = &self.work.workspace;
        let real = receipt.map(std::path::absolute).transpose()?.map(|path| files::resolve_links(&path));
        let own = real.and_then(|real| RepoPath::within(workspace.root(), &real));
        Ok(workspace.tree()?.fingerprint_of(|path| Some(path) != own.as_ref()))
    }

    /// Binds what a reviewer says to the plan and the tree as they are, and writes that to `out`.
    pub fn gate_receipt(&self, kind: Gate, said: &Attestation, out: Option<&Path>) -> Result<Signed<GateReceipt>> {
        let fingerprint = self.fingerprint_beside(out)?;
        let receipt = self.change(|locked, _| self.attest(locked, kind, said, fingerprint))?.value;
        let bytes = serde_json::to_vec_pretty(&receipt)?;
        out.map(|file| files::rewrite(&std::path::absolute(file)?, &bytes)).transpose().map(|_| receipt)
    }

    /// The receipt in `file`, if it says PASS at this gate for this plan. A strict plan must have one.
    fn shown(&self, file: Option<&Path>, kind: Gate, locked: &Locked) -> Result<Option<Signed<GateReceipt>>> {
        let state = &locked.state;
        let hint = format!("run `{}`", state.next_action);
        let Some(file) = file else {
            ensure!(
                !state.evidence_policy.strict,
                refusal("no-receipt", "the plan is strict, so this needs --receipt-file", hint)
            );
            return Ok(None);
        };
        let receipt = serde_json::from_str::<Signed<GateReceipt>>(&files::read_text(file, 1 << 20)?).ok();
        let (code, why) = match receipt.filter(|it| self.receipts.is_genuine(it)) {
            None => ("forged-receipt", "is no gate receipt, was edited, or was not issued here"),
            Some(it) if it.record.kind != kind || it.record.slug != *self.slug() => {
                ("wrong-receipt", "is for another gate")
            }
            Some(it) if Some(it.record.plan_hash) != state.plan_hash => {
                ("stale-receipt", "is stale: the plan has changed")
            }
            Some(it) if it.record.verdict != Word::Pass => ("failed-receipt", "does not say PASS"),
            Some(it) if locked.evidence.gate_receipts().any(|later| objects(&later, &it.record)) => {
                ("vetoed", "is overruled by a later receipt")
            }
            genuine => return Ok(genuine),
        };
        bail!(refusal(code, format!("{} {why}", file.display()), hint))
    }

    pub fn approve(&self, evidence: &str, receipt: Option<&Path>) -> Result<Outcome<()>> {
        self.change(|locked, plan| {
            let hint = format!("run `{}`", locked.state.next_action);
            ensure!(plan.is_some(), refusal("no-plan", format!("{} has no plan", self.slug()), hint));
            let receipt = self.shown(receipt, Gate::PlanVerification, locked)?;
            approve(locked, noted(evidence)?, receipt);
            Ok(())
        })
    }

    /// For a run, whose own checker has seen `plan`.
    pub(crate) fn adopt_approved(&self, plan: &Plan, said: &Attestation, fingerprint: Fingerprint) -> Result<()> {
        self.import(plan)?;
        let approved = self.change(|locked, now| {
            if now.is_some_and(|now| now.hash == plan.hash) {
                let receipt = self.attest(locked, Gate::PlanVerification, said, fingerprint)?;
                approve(locked, receipt.record.evidence.clone(), Some(receipt));
            }
            Ok(())
        });
        approved.map(drop)
    }

    /// Adds files to a running task, which keeps its state. The plan stays approved, by the word of `said`.
    pub(crate) fn amend(&self, task: &str, paths: &[RepoPath], said: &Attestation, at: Fingerprint) -> Result<()> {
        let amend = |locked: &mut Locked, plan: &Plan| {
            let (plan, state) = (plan.widened(task, paths)?, locked.state.tasks.get_mut(task));
            state.into_iter().try_for_each(|it| plan.task(task).map(|new| it.task_hash = Some(new.hash)))?;
            files::write_durable(&self.work.place("PLAN.json")?, plan.text().as_bytes())?;
            self.adopt(locked, &plan)?;
            locked.record("plan.amended", json!({"task": task, "files": paths}));
            let receipt = self.attest(locked, Gate::PlanVerification, said, at)?;
            approve(locked, receipt.record.evidence.clone(), Some(receipt));
            Ok(())
        };
        self.advance(amend).map(drop)
    }

    fn integrate(&self, locked: &mut Locked, said: &Attestation, fingerprint: Fingerprint) -> Result<Integration> {
        require_all_completed(&locked.state)?;
        said.report.map(|report| self.work.write("reports/_integration.md", report.as_bytes())).transpose()?;
        let receipt = self.attest(locked, Gate::IntegrationVerification, said, fingerprint)?;
        let (status, at, evidence) = (said.verdict, Timestamp::now(), receipt.record.evidence.clone());
        locked.record("integration.verified", json!({"status": status, "fingerprint": fingerprint}));
        let integration = Integration { status, at, evidence, fingerprint, receipt: Some(receipt) };
        Ok(locked.state.integration_verification.insert(integration).clone())
    }

    /// The caller's word can refuse a PASS. To grant one, the host runs each task's checks on the tree as it is.
    pub async fn verify_integration(
        &self,
        environment: &Environment,
        said: &Attestation<'_>,
        receipt: Option<&Path>,
    ) -> Result<Integration> {
        let (fingerprint, checks) = (self.work.workspace.fingerprint()?, self.project_checks()?);
        let planned = self.advance(|locked, plan| {
            require_patches_in_tree(&locked.state)?;
            require_all_completed(&locked.state)?;
            if said.verdict != Word::Pass {
                return Ok(Vec::new());
            }
            let current = self.fingerprint_beside(receipt)?;
            let receipt = self.shown(receipt, Gate::IntegrationVerification, locked)?;
            let hint = format!("run `{}`", locked.state.next_action);
            let is_fresh = receipt.is_none_or(|it| [current, fingerprint].contains(&it.record.workspace_fingerprint));
            ensure!(
                is_fresh,
                refusal("stale-receipt", "the integration's receipt is stale: files have changed since", hint)
            );
            super::require_harmless(&self.work.workspace, plan)?;
            let tasks = plan.tasks.iter();
            let required: std::collections::BTreeSet<_> =
                tasks.flat_map(|task| self.required(&locked.state, task, &checks)).collect();
            Ok(required.into_iter().collect())
        })?;
        for required in &planned.value {
            let ran = self.run(environment, None, required).await?;
            if !ran.receipt.record.passed {
                let output = clip_middle(format!("{}{}", ran.output.stdout, ran.output.stderr).trim(), 1500);
                let why = format!("`{}` fails on the integrated tree:\n{output}", command_line(&required.0));
                self.advance(|locked, _| {
                    self.integrate(locked, &Attestation::new(Word::Fail, "host", &why), fingerprint)
                })?;
                bail!(refusal("integration-failed", why, "mend that, and verify the integration again"));
            }
        }
        let message = "files changed while the checks ran";
        ensure!(
            self.work.workspace.fingerprint()? == fingerprint,
            refusal("stale-receipt", message, "have Git ignore what they write, and try again")
        );
        let same_plan = |plan: &Plan| planned.state.plan_hash == Some(plan.hash);
        let integrated = self.advance(|locked, plan| {
            ensure!(same_plan(plan), refusal("stale-receipt", "the plan changed while the checks ran", "try again"));
            self.integrate(locked, said, fingerprint)
        });
        Ok(integrated?.value)
    }

    fn end(&self, locked: &mut Locked, evidence: &str, fingerprint: Fingerprint) -> Result<()> {
        let state = &locked.state;
        require_unblocked(state)?;
        require_all_completed(state)?;
        let hint = format!("run `ues work verify-integration {}` again", self.slug());
        let receipt = state.integration_verification.as_ref().and_then(|it| it.receipt.as_ref());
        let passed = receipt.filter(|it| self.receipts.is_genuine(it)).map(|it| &it.record).filter(|it| {
            (it.kind, it.verdict, &it.slug, Some(it.plan_hash))
                == (Gate::IntegrationVerification, Word::Pass, self.slug(), state.plan_hash)
        });
        let passed = passed.ok_or_else(|| {
            let is_foreign = state.status == Status::ReadyToFinalize;
            let hint = if is_foreign { hint.clone() } else { format!("run `{}`", state.next_action) };
            refusal("not-verified", "the integration has no PASS that this host signed", hint)
        })?;
        let message = "the integration's PASS is stale: files have changed since";
        ensure!(passed.workspace_fingerprint == fingerprint, refusal("stale-receipt", message, hint));
        locked.record("work.finalized", json!({"evidence": noted(evidence)?, "fingerprint": fingerprint}));
        locked.state.status = Status::Completed;
        Ok(())
    }

    pub fn finalize(&self, evidence: &str) -> Result<Outcome<()>> {
        let fingerprint = self.work.workspace.fingerprint()?;
        self.advance(|locked, _| self.end(locked, evidence, fingerprint))
    }

    /// Fails unless a run may end this work now.
    pub(crate) fn check_open(&self) -> Result<()> {
        self.advance(|locked, _| require_unblocked(&locked.state)).map(drop)
    }

    /// Records a run's verdict on the whole, and on PASS ends the work. Unless it is FAIL, the change stays in the tree.
    pub(crate) fn conclude(&self, verdict: Word, evidence: &str, fingerprint: Fingerprint) -> Result<()> {
        let conclude = |locked: &mut Locked, _: Option<&Plan>| {
            locked.state.patches_held = verdict == Word::Fail;
            if locked.state.status != Status::Completed && require_all_completed(&locked.state).is_ok() {
                self.integrate(locked, &Attestation::new(verdict, "host", evidence), fingerprint)?;
                (verdict == Word::Pass).then(|| self.end(locked, evidence, fingerprint)).transpose()?;
            }
            Ok(())
        };
        self.change(conclude).map(drop)
    }
}
