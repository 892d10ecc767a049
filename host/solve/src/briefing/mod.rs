//! What is settled about a task before its first attempt, and what models are told of it.

mod memories;
pub mod prompts;
mod providers;

use anyhow::Result;
use ues_core::Tree;
use ues_lang::{Globs, Project};
use ues_plugins::{Decision, Intent, Profile, Repository, Risk};
use ues_verify::{Breadth, Leave, Spec, Wants};
use ues_workspace::Store;

use crate::components::Components;
use crate::learnt::Learnt;
use crate::memory::Recall;
use crate::request::Material;
use crate::{CodeMap, Purpose, Reporter, Request, Services, Stage, policy};

#[derive(Clone)]
pub struct Briefing {
    pub task: String,
    /// Whether someone wrote the task, and it was not inferred from a change.
    pub is_stated: bool,
    pub leave: Leave,
    pub purpose: Purpose,
    /// The text by which the task's code is found.
    pub subject: String,
    pub decision: Decision,
    pub material: Material,
    /// The starting code.
    pub code: CodeMap,
    pub learnt: Learnt,
    stacks: Vec<String>,
    /// Whether a part of a slow suite will do: the user has said so, or the whole runs later.
    may_narrow: bool,
    /// The memories that fit the task, as they were when the run began.
    recalled: std::rc::Rc<Recall>,
}

async fn decide(components: &Components, request: &Request, subject: &str, facts: &Repository) -> Result<Decision> {
    let mut decision = policy::classify(components, &request.task, facts).await?;
    if subject != request.task {
        // A follow-up is as risky as what it refers to.
        let whole = policy::classify(components, subject, facts).await?;
        if whole.risk == Risk::High {
            decision = Decision { intent: decision.intent, edits_tests: decision.edits_tests, ..whole };
        }
    }
    let decision = policy::with_profile(decision, request.profile);
    Ok(Decision { intent: request.purpose.intent(decision.intent), ..decision })
}

impl Briefing {
    pub async fn new(
        request: &Request,
        (material, learnt): (Material, Learnt),
        (store, base): (&Store, &Tree),
        services: &Services,
        reporter: &Reporter,
    ) -> Result<Self> {
        let (facts, subject) =
            (policy::repository(store.workspace(), &Project::new(store, base)), request.subject(&material));
        let decision = learnt.budgeted(decide(&services.components, request, &subject, &facts).await?);
        reporter.record("policy", policy::Summary::from(decision.clone()));
        learnt.0.iter().for_each(|effect| reporter.record("learning", serde_json::json!({"effect": effect})));
        reporter.max_attempts.set(request.max_attempts.unwrap_or(decision.max_attempts.into()));
        reporter.stage(Stage::Start, "indexing");
        let code = CodeMap::new(store, base, &subject)?;
        code.corpus.index().warning.iter().for_each(|warning| reporter.warn(warning));
        let (task, purpose, stacks) = (request.task.clone(), request.purpose, facts.stacks);
        Ok(Self {
            task,
            is_stated: true,
            leave: Leave::Given,
            purpose,
            subject,
            decision,
            material,
            code,
            learnt,
            stacks,
            may_narrow: request.profile == Some(Profile::Fast),
            recalled: Default::default(),
        })
    }

    /// The same for one task of a plan, which starts from `base`.
    pub fn for_task(&self, task: String, decision: Decision, store: &Store, base: &Tree) -> Result<Self> {
        let subject = if task == self.task { self.subject.clone() } else { task.clone() };
        Ok(Self {
            code: CodeMap::new(store, base, &subject)?,
            task,
            subject,
            decision,
            may_narrow: true,
            ..self.clone()
        })
    }

    pub fn is_question(&self) -> bool {
        self.decision.intent == Intent::Question
    }

    /// What a change for this task is held to.
    pub fn spec(&self, editable: Vec<Globs>) -> Spec {
        Spec {
            task: self.task.clone(),
            is_stated: self.is_stated,
            leave: self.leave,
            is_foreign: self.purpose == Purpose::Verify,
            wants: match self.decision.intent {
                Intent::Question if self.purpose == Purpose::Verify => Wants::Sweep,
                _ if self.task == Purpose::Debug.default_task() => Wants::Sweep,
                _ if self.purpose == Purpose::Debug => Wants::Fix,
                Intent::Sweep => Wants::Sweep,
                Intent::Fix => Wants::Fix,
                Intent::Change => Wants::Change,
                Intent::Preserve | Intent::Question => Wants::Preserve,
                Intent::Tests => Wants::Tests,
            },
            edits_tests: self.decision.edits_tests,
            editable,
            breadth: match self.decision.profile {
                _ if self.purpose == Purpose::Verify => Breadth::Everything,
                Profile::Fast if self.may_narrow => Breadth::Targeted,
                Profile::Standard if self.may_narrow => Breadth::Affected,
                Profile::Fast | Profile::Standard => Breadth::Suites,
                Profile::Deep => Breadth::Everything,
            },
        }
    }
}
