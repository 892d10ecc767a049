//! Durable work: the rules by which a work item goes from its goal to its end. `ues work` and a DEEP run both keep them.

mod commands;
mod gates;
mod standing;
mod tasks;

use anyhow::{Result, bail, ensure};
pub use commands::Ran;
pub use gates::Attestation;
use jiff::Timestamp;
use serde_json::json;
pub use standing::Standing;
pub use tasks::{DEFAULT_LEASE_MS, Lease};
use ues_core::text::clip;
use ues_core::{Problem, RepoPath};
use ues_ledger::Receipts;
use ues_ledger::work::{Approval, Locked, Note, Slug, State, Status, TaskState, Work};
use ues_workspace::Workspace;
use ues_workspace::guard::{self, Caller};

use crate::plan::Plan;

/// Limit: Records | A work item's `--text` or `--evidence` | {bytes} | Cut, without a warning
const MAX_NOTE_BYTES: usize = 20_000;

pub struct Item {
    pub work: Work,
    receipts: Receipts,
}

/// A work item as one action left it.
pub struct Outcome<T> {
    pub value: T,
    pub state: State,
    pub plan: Option<Plan>,
    pub standing: Standing,
}

fn refusal(code: &'static str, message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Problem::new(code, message, hint).into()
}

/// Text that goes on record.
fn noted(text: &str) -> Result<String> {
    ensure!(!text.trim().is_empty(), Problem::new("usage", "the text is empty", "say what was done, found or decided"));
    Ok(clip(&ues_workspace::secrets::redact(text), MAX_NOTE_BYTES))
}

fn is_approved(state: &State) -> bool {
    state
        .plan_approval
        .as_ref()
        .is_some_and(|it| matches!(it.status.as_str(), "approved" | "passed") && it.plan_hash == state.plan_hash)
}

impl Item {
    fn of(work: Work) -> Result<Self> {
        Ok(Self { receipts: Receipts::open(&work.workspace)?, work })
    }

    pub fn create(workspace: &Workspace, slug: Slug, goal: &str) -> Result<Self> {
        ues_solve::request::check_task(goal)?;
        Self::of(Work::create(workspace, slug, goal)?)
    }

    pub fn open(workspace: &Workspace, slug: Slug) -> Result<Self> {
        Self::of(Work::open(workspace, slug)?)
    }

    pub fn all(workspace: &Workspace) -> Result<Vec<Self>> {
        Work::all(workspace).into_iter().map(Self::of).collect()
    }

    pub fn slug(&self) -> &Slug {
        &self.work.slug
    }

    /// Does `action` under the lock, on a state that follows `PLAN.json` as that is now. An error changes nothing.
    fn change<T>(&self, action: impl FnOnce(&mut Locked, Option<&Plan>) -> Result<T>) -> Result<Outcome<T>> {
        self.change_locked(self.work.lock()?, action)
    }

    fn change_locked<T>(
        &self,
        mut locked: Locked,
        action: impl FnOnce(&mut Locked, Option<&Plan>) -> Result<T>,
    ) -> Result<Outcome<T>> {
        let file = self.work.dir.join("PLAN.json");
        let plan = (file.exists() || locked.state.plan_hash.is_some()).then(|| Plan::read(&file)).transpose()?;
        // The Node.js UES kept no hash of a task.
        for task in plan.iter().filter(|plan| locked.state.plan_hash == Some(plan.hash)).flat_map(|plan| &plan.tasks) {
            if let Some(state) = locked.state.tasks.get_mut(&task.id) {
                state.task_hash.get_or_insert(task.hash);
            }
        }
        let is_new = |plan: &&Plan| {
            locked.state.plan_hash != Some(plan.hash)
                || plan.tasks.iter().any(|it| !locked.state.tasks.contains_key(&it.id))
        };
        if let Some(plan) = plan.as_ref().filter(is_new).filter(|_| locked.state.status != Status::Completed) {
            self.adopt(&mut locked, plan)?;
        }
        standing::refresh(&mut locked.state, plan.as_ref());
        let value = action(&mut locked, plan.as_ref())?;
        standing::refresh(&mut locked.state, plan.as_ref());
        let standing = Standing::of(&locked, plan.as_ref());
        Ok(Outcome { value, state: locked.commit()?, plan, standing })
    }

    /// Like `change`, for what needs an approved plan and unfinished work.
    fn advance<T>(&self, action: impl FnOnce(&mut Locked, &Plan) -> Result<T>) -> Result<Outcome<T>> {
        self.change(|locked, plan| {
            let (State { slug, next_action, .. }, status) = (&locked.state, locked.state.status);
            ensure!(
                status != Status::Completed,
                refusal("work-completed", format!("{slug} is completed"), "start new work")
            );
            let Some(plan) = plan.filter(|_| is_approved(&locked.state)) else {
                let why = if plan.is_some() { "a plan that is not approved, or was edited since" } else { "no plan" };
                bail!(refusal("plan-not-approved", format!("{slug} has {why}"), format!("run `{next_action}`")));
            };
            action(locked, plan)
        })
    }

    /// Takes a new or edited plan, which then needs approval. A task that it leaves as it was keeps its state.
    fn adopt(&self, locked: &mut Locked, plan: &Plan) -> Result<()> {
        let (state, folder) = (&mut locked.state, format!("plans/{}", plan.hash));
        let scopes: serde_json::Map<_, _> =
            plan.tasks.iter().map(|task| (task.id.clone(), json!(task.scope))).collect();
        let active = json!({
            "schemaVersion": 1, "planHash": plan.hash, "importedAt": Timestamp::now(),
            "previousPlanHash": state.plan_hash, "relativeDir": folder,
        });
        self.work.write(&format!("{folder}/PLAN.json"), plan.text().as_bytes())?;
        self.work.write(
            &format!("{folder}/SCOPE.json"),
            format!("{:#}\n", json!({"schemaVersion": 1, "tasks": scopes})).as_bytes(),
        )?;
        self.work.write("ACTIVE_PLAN.json", format!("{active:#}\n").as_bytes())?;
        let mut earlier = std::mem::take(&mut state.tasks);
        for task in &plan.tasks {
            self.work.write(
                &format!("tasks/{}.md", task.id),
                format!("# {}: {}\n", task.id, task.brief(&RepoPath::default())).as_bytes(),
            )?;
            let kept = earlier.remove(&task.id).filter(|it| it.task_hash == Some(task.hash));
            state.tasks.insert(
                task.id.clone(),
                kept.unwrap_or(TaskState { task_hash: Some(task.hash), ..TaskState::default() }),
            );
        }
        let pending =
            Approval { status: "pending".into(), plan_hash: Some(plan.hash), at: None, evidence: None, receipt: None };
        (state.plan_hash, state.plan_approval, state.integration_verification) = (Some(plan.hash), Some(pending), None);
        (state.status, state.evidence_policy.strict) = (Status::AwaitingPlanApproval, plan.is_strict);
        locked.record("plan.imported", json!({"planHash": plan.hash, "taskCount": plan.tasks.len()}));
        Ok(())
    }

    pub fn look(&self) -> Result<Outcome<()>> {
        self.change(|_, _| Ok(()))
    }

    /// A task of its plan, in words.
    pub fn brief(&self, task: &str) -> Result<String> {
        let plan = self.look()?.plan.ok_or_else(|| {
            refusal("no-plan", format!("{} has no plan", self.slug()), "give it one with `ues work plan`")
        })?;
        Ok(plan.task(task)?.brief(&RepoPath::default()))
    }

    pub fn import(&self, plan: &Plan) -> Result<Outcome<()>> {
        let locked = self.work.lock()?;
        let message = format!("{} is completed", self.slug());
        ensure!(locked.state.status != Status::Completed, refusal("work-completed", message, "start new work"));
        ues_workspace::files::write_durable(&self.work.place("PLAN.json")?, plan.text().as_bytes())?;
        self.change_locked(locked, |_, _| Ok(()))
    }

    pub fn decide(&self, text: &str) -> Result<Outcome<()>> {
        let text = noted(text)?;
        self.change(|locked, _| {
            locked.record("work.decision", json!({"text": text}));
            locked.state.decisions.push(Note { at: Timestamp::now(), text });
            Ok(())
        })
    }

    pub fn block(&self, text: &str) -> Result<Outcome<()>> {
        let text = noted(text)?;
        self.change(|locked, _| {
            locked.record("work.blocked", json!({"text": text}));
            locked.state.blockers.retain(|it| it.text != text);
            locked.state.blockers.push(Note { at: Timestamp::now(), text });
            Ok(())
        })
    }

    /// Lifts the blocker with this text, or all of them.
    pub fn unblock(&self, text: Option<&str>) -> Result<Outcome<()>> {
        let text = text.map(noted).transpose()?;
        self.change(|locked, _| {
            let (blockers, before) = (&mut locked.state.blockers, "no blocker has that text");
            let is_lifted = |blocker: &Note| text.as_ref().is_none_or(|text| blocker.text == *text);
            ensure!(
                text.is_none() || blockers.iter().any(is_lifted),
                refusal("no-such-blocker", before, "see `ues work status`, or leave out --text to lift them all")
            );
            blockers.retain(|blocker| !is_lifted(blocker));
            locked.record("work.unblocked", json!({"text": text}));
            Ok(())
        })
    }
}

pub(crate) fn require_unblocked(state: &State) -> Result<()> {
    let Some(blocker) = state.blockers.first() else { return Ok(()) };
    let message = format!("{} is blocked: {}", state.slug, clip(&blocker.text, 300));
    Err(refusal("work-blocked", message, format!("settle that, then run `ues work unblock {}`", state.slug)))
}

/// Work by hand cannot go on from a tree that lacks what a run has finished.
fn require_patches_in_tree(state: &State) -> Result<()> {
    let message = format!("the finished tasks of {} are saved, and are not in the working tree", state.slug);
    let is_held = state.patches_held && state.tasks.values().any(|task| task.patch.is_some());
    ensure!(!is_held, refusal("patches-held", message, format!("run `ues run --resume {}`", state.slug)));
    Ok(())
}

/// A plan is in the repository and may be a model's, so the host runs its commands only if the guard lets a child.
pub(crate) fn require_harmless(workspace: &Workspace, plan: &Plan) -> Result<()> {
    for line in plan.tasks.iter().flat_map(|task| &task.commands).map(|argv| crate::plan::command_line(argv)) {
        if let Some(risk) = guard::judge(
            &line,
            &ues_workspace::view::Paths::real(workspace.root()),
            &workspace.path(workspace.focus()),
            Caller::Child,
        ) {
            bail!(refusal(
                "risky-command",
                format!("`{line}` is not allowed as a check: {}", risk.reason),
                "take it out of the plan"
            ));
        }
    }
    Ok(())
}
