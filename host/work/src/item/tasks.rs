//! A task's life: its lease, its attempts, and its end.

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use ues_core::text::listed;
use ues_ledger::work::{AgentReceipt, Checkpoint, Entry, Locked, Owner, State, Strength, TaskState, TaskStatus, Word};
use ues_ledger::{Receipt, Signed};

use super::standing::status_of;
use super::{Item, Outcome, noted, refusal, require_patches_in_tree, require_unblocked};
use crate::plan::{Plan, Task};

pub const DEFAULT_LEASE_MS: u64 = 600_000;

/// One start of a task. Only its holder can go on with it.
#[derive(Debug, Clone)]
pub struct Lease {
    pub task: String,
    pub run_id: String,
}

fn renew(task: &mut TaskState) {
    let length = SignedDuration::from_millis(task.lease_ms.unwrap_or(DEFAULT_LEASE_MS).try_into().unwrap_or(i64::MAX));
    (task.heartbeat_at, task.lease_expires_at) = (Some(Timestamp::now()), Timestamp::now().checked_add(length).ok());
}

fn is_expired(task: &TaskState) -> bool {
    task.lease_expires_at.is_none_or(|end| end <= Timestamp::now())
}

fn release(task: &mut TaskState, status: TaskStatus) {
    (task.status, task.owner, task.lease_expires_at) = (status, None, None);
}

/// Frees the running tasks that `is_lost` picks, and names them.
fn free(locked: &mut Locked, reason: &str, is_lost: impl Fn(&str, &TaskState) -> bool) -> Vec<String> {
    let mut freed = Vec::new();
    for (id, task) in
        locked.state.tasks.iter_mut().filter(|(id, it)| it.status == TaskStatus::Running && is_lost(id, it))
    {
        release(task, TaskStatus::Retryable);
        task.last_failure = Some(reason.into());
        freed.push(id.clone());
    }
    freed.iter().for_each(|task| locked.record("task.recovered", json!({"task": task, "reason": reason})));
    freed
}

/// Frees a task as if its attempt had never begun.
fn give_back(locked: &mut Locked, id: &str, reason: &str) {
    if let Some(task) = locked.state.tasks.get_mut(id) {
        release(task, TaskStatus::Retryable);
        task.attempts = task.attempts.saturating_sub(1);
    }
    locked.record("task.recovered", json!({"task": id, "reason": reason}));
}

impl Lease {
    /// A lease that has run out still counts until its task is recovered.
    pub(super) fn held<'a>(&self, state: &'a mut State) -> Result<&'a mut TaskState> {
        let (Self { task: id, run_id }, slug) = (self, state.slug.clone());
        let see = format!("see `ues work status {slug}`");
        let task =
            state.tasks.get_mut(id).ok_or_else(|| refusal("no-such-task", format!("{slug} has no task {id}"), &see))?;
        ensure!(task.status == TaskStatus::Running, refusal("task-not-running", format!("{id} is not running"), &see));
        let message = format!("{id} is leased to another run than {run_id}");
        ensure!(
            task.run_id.as_ref() == Some(run_id),
            refusal("wrong-run", message, "use the runId that `work start` gave")
        );
        Ok(task)
    }
}

impl Item {
    /// `trace_id` is that of the run which starts it, if a run does.
    pub fn start(&self, id: &str, lease_ms: u64, trace_id: Option<String>) -> Result<Outcome<Lease>> {
        self.advance(|locked, plan| {
            let task = plan.task(id)?;
            require_unblocked(&locked.state)?;
            trace_id.is_none().then(|| require_patches_in_tree(&locked.state)).transpose()?;
            free(locked, "its lease ran out", |_, task| is_expired(task));
            let (state, slug) = (&mut locked.state, self.slug());
            let needed = task.depends_on.iter().map(|on| &plan.tasks[*on]);
            let open: Vec<&String> =
                needed.filter(|on| status_of(state, on) != TaskStatus::Completed).map(|on| &on.id).collect();
            ensure!(
                open.is_empty(),
                refusal("task-not-ready", format!("{id} waits for {}", listed(&open)), "complete that first")
            );
            let (record, run_id) = (state.tasks.entry(id.into()).or_default(), ues_ledger::new_id());
            ensure!(
                record.status != TaskStatus::Completed,
                refusal("task-completed", format!("{id} is completed"), format!("see `ues work status {slug}`"))
            );
            let hint = format!("wait for it, or run `ues work recover-task {slug} {id} --force`");
            ensure!(
                record.status != TaskStatus::Running,
                refusal("task-leased", format!("{id} is running already"), hint)
            );
            (record.status, record.attempts) = (TaskStatus::Running, record.attempts.saturating_add(1));
            (record.started_at, record.run_id) = (Some(Timestamp::now()), Some(run_id.clone()));
            (record.owner, record.lease_ms) = (Some(Owner { trace_id, session_id: None }), Some(lease_ms));
            renew(record);
            let attempt = record.attempts;
            locked.record("task.started", json!({"task": id, "runId": run_id, "attempt": attempt}));
            Ok(Lease { task: id.into(), run_id })
        })
    }

    /// Renews a lease, after `note` has changed its task.
    fn touch(&self, lease: &Lease, event: &str, note: impl FnOnce(&mut TaskState)) -> Result<Outcome<()>> {
        self.change(|locked, _| {
            let task = lease.held(&mut locked.state)?;
            note(task);
            renew(task);
            locked.record(event, json!({"task": lease.task, "runId": lease.run_id}));
            Ok(())
        })
    }

    pub fn heartbeat(&self, lease: &Lease) -> Result<Outcome<()>> {
        self.touch(lease, "task.heartbeat", |_| {})
    }

    pub fn attach_session(&self, lease: &Lease, session: &str) -> Result<Outcome<()>> {
        let session_id = Some(noted(session)?);
        self.touch(lease, "task.session-attached", |task| {
            task.owner = Some(Owner { session_id, trace_id: task.owner.take().and_then(|owner| owner.trace_id) });
        })
    }

    pub(crate) fn count_attempt(&self, lease: &Lease, attempt: u32, last_failure: &str) -> Result<()> {
        let failure = noted(last_failure).ok();
        self.touch(lease, "task.retried", |task| (task.attempts, task.last_failure) = (attempt, failure)).map(drop)
    }

    /// Notes where a task stands, for an agent that is about to lose its context. `is_resumed` says that it is back.
    pub fn checkpoint(&self, lease: &Lease, is_resumed: bool) -> Result<Outcome<()>> {
        let fingerprint = self.work.workspace.fingerprint()?;
        self.change(|locked, _| {
            let (state, Lease { task, run_id }) = (&mut locked.state, lease.clone());
            renew(lease.held(state)?);
            let own = state.checkpoint.take().filter(|it| it.run_id == run_id);
            ensure!(
                own.is_some() || !is_resumed,
                refusal("no-checkpoint", format!("{task} has no checkpoint"), "run `ues work checkpoint` first")
            );
            let new = Checkpoint {
                at: Timestamp::now(),
                task,
                run_id,
                plan_hash: state.plan_hash,
                fingerprint,
                resumed_at: None,
            };
            let resumed =
                own.filter(|_| is_resumed).map(|own| Checkpoint { resumed_at: Some(Timestamp::now()), ..own });
            state.checkpoint = resumed.or(Some(new));
            locked.record("work.checkpoint", json!({"task": lease.task, "resumed": is_resumed}));
            Ok(())
        })
    }

    /// Frees the tasks whose leases have run out, or with `force`, all that are running. `only` keeps it to one.
    pub fn recover(&self, only: Option<&str>, force: bool, reason: Option<&str>) -> Result<Outcome<Vec<String>>> {
        let reason = noted(reason.unwrap_or(if force { "it was recovered by force" } else { "its lease ran out" }))?;
        self.change(|locked, _| {
            let freed =
                free(locked, &reason, |id, task| only.is_none_or(|only| only == id) && (force || is_expired(task)));
            let message = format!("{} is not running on a lease that has run out", only.unwrap_or_default());
            ensure!(
                only.is_none() || !freed.is_empty(),
                refusal("task-leased", message, "if it is running, pass --force")
            );
            Ok(freed)
        })
    }

    /// For a run, which holds the tree's lock, so that any other run that has a lease here is dead.
    pub(crate) fn take_over(&self) -> Result<Outcome<()>> {
        self.change(|locked, _| {
            require_unblocked(&locked.state)?;
            let is_lost = |task: &TaskState| task.owner.as_ref().is_some_and(|it| it.trace_id.is_some());
            let lost = locked.state.tasks.iter().filter(|(_, it)| it.status == TaskStatus::Running && is_lost(it));
            for id in Vec::from_iter(lost.map(|(id, _)| id.clone())) {
                give_back(locked, &id, "its run was interrupted");
            }
            locked.state.patches_held = true;
            Ok(())
        })
    }

    /// For a task that was stopped through no fault of its own.
    pub(crate) fn put_off(&self, lease: &Lease, reason: &str) -> Result<Outcome<()>> {
        let reason = noted(reason)?;
        self.change(|locked, _| {
            lease.held(&mut locked.state)?;
            give_back(locked, &lease.task, &reason);
            Ok(())
        })
    }

    pub fn fail(&self, lease: &Lease, reason: &str) -> Result<Outcome<()>> {
        let reason = noted(reason)?;
        self.change(|locked, _| {
            let task = lease.held(&mut locked.state)?;
            release(task, TaskStatus::Failed);
            task.last_failure = Some(reason.clone());
            locked.record("task.failed", json!({"task": lease.task, "runId": lease.run_id, "reason": reason}));
            Ok(())
        })
    }

    /// For finished tasks whose saved change is lost, or no longer fits the tree.
    pub(crate) fn reopen(&self, ids: &[&str], reason: &str) -> Result<()> {
        let reopen = |locked: &mut Locked, _: Option<&Plan>| {
            for (_, task) in locked.state.tasks.iter_mut().filter(|(id, _)| ids.contains(&id.as_str())) {
                (task.status, task.patch, task.last_failure) = (TaskStatus::Retryable, None, Some(reason.into()));
            }
            ids.iter().for_each(|task| locked.record("task.recovered", json!({"task": task, "reason": reason})));
            Ok(())
        };
        self.change(reopen).map(drop)
    }

    /// An agent's word, which can veto a task and can never stand in for its checks.
    pub fn agent_receipt(
        &self,
        lease: &Lease,
        verdict: Word,
        verifier: &str,
        evidence: &str,
    ) -> Result<Signed<AgentReceipt>> {
        let Lease { task, run_id } = lease.clone();
        let (id, workspace_fingerprint) = (ues_ledger::new_id(), self.work.workspace.fingerprint()?);
        let (verifier, evidence, created_at) = (noted(verifier)?, noted(evidence)?, Timestamp::now());
        let receipt = self.receipts.sign(AgentReceipt {
            id,
            task,
            run_id,
            verdict,
            verifier,
            evidence,
            workspace_fingerprint,
            created_at,
        })?;
        let added = self.advance(|locked, _| {
            renew(lease.held(&mut locked.state)?);
            locked.evidence.add(&receipt);
            locked.record(
                "verification.receipt",
                json!({"task": lease.task, "receiptID": receipt.record.id, "verdict": verdict}),
            );
            Ok(())
        });
        added.map(|_| receipt)
    }

    /// For work done by hand in this tree.
    pub fn complete(&self, lease: &Lease, evidence: &str, report: Option<&str>) -> Result<Outcome<()>> {
        let (fingerprint, checks) = (self.work.workspace.fingerprint()?, self.project_checks()?);
        self.advance(|locked, plan| {
            let task = plan.task(&lease.task)?;
            lease.held(&mut locked.state)?;
            let mut ids =
                self.proof(locked, lease, self.required(&locked.state, task, &checks), plan.is_strict, fingerprint)?;
            let is_current = |it: &Signed<AgentReceipt>| {
                it.record.run_id == lease.run_id
                    && it.record.workspace_fingerprint == fingerprint
                    && self.receipts.is_genuine(it)
            };
            let word = locked.evidence.receipts().rfind(is_current).map(|it| it.record);
            if let Some(AgentReceipt { verifier, evidence, .. }) = word.as_ref().filter(|it| it.verdict != Word::Pass) {
                return Err(refusal(
                    "vetoed",
                    format!("{verifier} objects to {}: {evidence}", task.id),
                    "mend that, and verify again",
                ));
            }
            let strength = match (ids.is_empty(), &word) {
                (_, Some(_)) => Strength::IndependentAgentReceiptBacked,
                (false, None) => Strength::CommandReceiptBacked,
                (true, None) => Strength::Narrative,
            };
            ids.extend(word.map(|it| it.id));
            self.close(locked, lease, task, (evidence, report), strength, ids)
        })
    }

    /// For a task that a run has verified in a worktree, and whose change is saved as `patch`.
    pub(crate) fn accept(
        &self,
        lease: &Lease,
        evidence: &str,
        receipts: &[Receipt],
        patch: Option<String>,
    ) -> Result<()> {
        let accept = |locked: &mut Locked, plan: &Plan| {
            lease.held(&mut locked.state)?.patch = patch;
            receipts.iter().for_each(|receipt| locked.evidence.add(receipt));
            let own = locked.evidence.receipts::<ues_ledger::work::CommandReceipt>();
            let own = own.filter(|it| it.passed && it.run_id.as_ref() == Some(&lease.run_id)).map(|it| it.id);
            let ids: Vec<String> = receipts.iter().map(|it| it.id().to_owned()).chain(own).collect();
            let strength = if ids.is_empty() { Strength::Narrative } else { Strength::CommandReceiptBacked };
            self.close(locked, lease, plan.task(&lease.task)?, (evidence, None), strength, ids)
        };
        self.advance(accept).map(drop)
    }

    fn close(
        &self,
        locked: &mut Locked,
        lease: &Lease,
        task: &Task,
        (evidence, report): (&str, Option<&str>),
        evidence_strength: Strength,
        receipt_ids: Vec<String>,
    ) -> Result<()> {
        let (evidence, file, at) = (noted(evidence)?, format!("reports/{}.md", task.id), Timestamp::now());
        self.work
            .write(&file, report.unwrap_or(&format!("# {}: {}\n\n{evidence}\n", task.id, task.title)).as_bytes())?;
        let record = lease.held(&mut locked.state)?;
        release(record, TaskStatus::Completed);
        (record.completed_at, record.report, record.evidence_strength) =
            (Some(at), Some(file), Some(evidence_strength));
        locked.state.integration_verification = None;
        locked.record(
            "task.completed",
            json!({"task": task.id, "runId": lease.run_id, "evidenceStrength": evidence_strength}),
        );
        locked.evidence.entries.retain(|entry| entry.task != task.id);
        let (task, verification) = (task.id.clone(), task.verification.clone());
        locked.evidence.entries.push(Entry { task, at, evidence, verification, evidence_strength, receipt_ids });
        Ok(())
    }

    /// Why each completed task counts as such.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        Ok(self.work.lock()?.evidence.entries)
    }
}
