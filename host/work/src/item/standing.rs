//! Where a work item stands, which follows from its plan and its tasks.

use serde::Serialize;
use ues_ledger::work::{Locked, Note, Slug, State, Status, TaskStatus, Word};

use super::is_approved;
use crate::plan::{Plan, Task};

#[derive(Debug, Serialize)]
pub struct Counts {
    pub total: usize,
    pub pending: usize,
    pub running: usize,
    pub completed: usize,
    pub failed: usize,
    pub retryable: usize,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EvidenceCounts {
    entries: usize,
    receipts: usize,
    gate_receipts: usize,
}

/// The output of `ues work status`.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    pub slug: Slug,
    pub status: Status,
    pub goal: String,
    pub counts: Counts,
    pub ready: Vec<String>,
    pub running: Vec<String>,
    pub blockers: Vec<Note>,
    evidence: EvidenceCounts,
    pub next_action: String,
}

pub(super) fn status_of(state: &State, task: &Task) -> TaskStatus {
    state.tasks.get(&task.id).map(|it| it.status).unwrap_or_default()
}

fn ready(state: &State, plan: Option<&Plan>) -> Vec<String> {
    let tasks = plan.filter(|_| is_approved(state)).map_or(&[][..], |plan| &plan.tasks);
    let is_ready = |task: &&Task| {
        !matches!(status_of(state, task), TaskStatus::Running | TaskStatus::Completed)
            && task.depends_on.iter().all(|on| status_of(state, &tasks[*on]) == TaskStatus::Completed)
    };
    let mut ready: Vec<String> = tasks.iter().filter(is_ready).map(|task| task.id.clone()).collect();
    ready.sort();
    ready
}

fn with_status(state: &State, status: TaskStatus) -> Vec<String> {
    state.tasks.iter().filter(|(_, task)| task.status == status).map(|(id, _)| id.clone()).collect()
}

/// Sets the status and the next action. Only `finalize` sets `completed`.
pub(super) fn refresh(state: &mut State, plan: Option<&Plan>) {
    let all_are = |status| state.tasks.values().all(|task| task.status == status);
    let is_verified = state.integration_verification.as_ref().is_some_and(|it| it.status == Word::Pass);
    state.status = match plan {
        _ if state.status == Status::Completed => Status::Completed,
        None => Status::Planning,
        Some(_) if !is_approved(state) => Status::AwaitingPlanApproval,
        Some(_) if all_are(TaskStatus::Completed) && is_verified => Status::ReadyToFinalize,
        Some(_) if all_are(TaskStatus::Completed) => Status::IntegrationVerification,
        Some(_) if all_are(TaskStatus::Pending) => Status::Ready,
        Some(_) => Status::Executing,
    };
    let (slug, running) = (&state.slug, with_status(state, TaskStatus::Running));
    let gated = |gate: &str, action: &str| match state.evidence_policy.strict {
        true => format!(
            "ues work gate-receipt {slug} {gate} --evidence TEXT --out .ues-work/{slug}/{gate}-gate.json && \
             ues work {action} --evidence TEXT --receipt-file .ues-work/{slug}/{gate}-gate.json"
        ),
        false => format!("ues work {action} --evidence TEXT"),
    };
    state.next_action = match (state.status, ready(state, plan).first(), running.first()) {
        (Status::Completed, ..) => "none".into(),
        _ if !state.blockers.is_empty() => format!("ues work unblock {slug}"),
        (status, ..) if state.patches_held && status != Status::AwaitingPlanApproval => {
            format!("ues run --resume {slug}")
        }
        (Status::Planning, ..) => format!("ues work plan {slug} PLAN.json"),
        (Status::AwaitingPlanApproval, ..) => gated("plan", &format!("approve-plan {slug}")),
        (Status::IntegrationVerification, ..) => {
            gated("integration", &format!("verify-integration {slug} --verdict PASS"))
        }
        (Status::ReadyToFinalize, ..) => format!("ues work finalize {slug} --evidence TEXT"),
        (_, _, Some(task)) => {
            let run = state.tasks[task].run_id.as_deref().unwrap_or_default();
            format!("ues work complete {slug} {task} --run-id {run} --evidence TEXT")
        }
        (_, task, None) => format!("ues work start {slug} {}", task.map_or("", String::as_str)),
    };
}

impl Standing {
    pub(super) fn of(locked: &Locked, plan: Option<&Plan>) -> Self {
        let (state, [entries, receipts, gate_receipts]) = (&locked.state, locked.evidence.counts());
        let count = |status| state.tasks.values().filter(|task| task.status == status).count();
        Self {
            slug: state.slug.clone(),
            status: state.status,
            goal: state.goal.clone(),
            counts: Counts {
                total: state.tasks.len(),
                pending: count(TaskStatus::Pending),
                running: count(TaskStatus::Running),
                completed: count(TaskStatus::Completed),
                failed: count(TaskStatus::Failed),
                retryable: count(TaskStatus::Retryable),
            },
            ready: ready(state, plan),
            running: with_status(state, TaskStatus::Running),
            blockers: state.blockers.clone(),
            evidence: EvidenceCounts { entries, receipts, gate_receipts },
            next_action: state.next_action.clone(),
        }
    }
}
