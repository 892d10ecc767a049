//! What a run settles before its first attempt: its policy, its checks, its model and its baseline.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ues_agents::{Model, Role};
use ues_core::{Problem, Reason};
use ues_plugins::{Decision, Intent, Profile, Repository, Risk};
use ues_verify::detect::Project;
use ues_verify::{Breadth, Examiner, Goal, Judge, Limits, Wants};
use ues_workspace::Snapshot;

use super::{Run, Surroundings};
use crate::components::Components;
use crate::config::ProjectConfig;
use crate::events::Reporter;
use crate::learnt::Learnt;
use crate::models::Router;
use crate::request::Material;
use crate::services::Services;
use crate::{Environment, Purpose, Request, Strategy, policy};

/// A model with no more than this is taken to be too small to drive tools.
const SMALL_WINDOW_TOKENS: usize = 16_384;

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

fn goal(request: &Request, decision: &Decision) -> Goal {
    Goal {
        task: request.task.clone(),
        wants: match decision.intent {
            _ if request.purpose == Purpose::Verify || request.task == Purpose::Debug.default_task() => Wants::Sweep,
            _ if request.purpose == Purpose::Debug => Wants::Fix,
            Intent::Sweep => Wants::Sweep,
            Intent::Fix => Wants::Fix,
            Intent::Change => Wants::Change,
            Intent::Preserve | Intent::Question => Wants::Preserve,
            Intent::Tests => Wants::Tests,
        },
        edits_tests: decision.edits_tests,
        breadth: match decision.profile {
            Profile::Fast => Breadth::Targeted,
            Profile::Standard => Breadth::Affected,
            Profile::Deep => Breadth::Everything,
        },
    }
}

impl<'a> Run<'a> {
    /// `decision` is that of the run which this one is a part of, if it is.
    pub(super) async fn open(
        environment: &'a Environment,
        request: &'a Request,
        snapshot: Snapshot,
        material: Material,
        reporter: Rc<Reporter>,
        decision: Option<Decision>,
    ) -> Result<Self> {
        let (workspace, warner) = (snapshot.workspace(), Rc::clone(&reporter));
        let config = ProjectConfig::load(workspace)?;
        let without =
            |error: &anyhow::Error| reporter.warn(&format!("the run goes on without what was learnt: {error:#}"));
        let learnt = Learnt::load(workspace).inspect_err(without).unwrap_or_default();
        let warn = Rc::new(move |warning: &str| warner.warn(warning));
        let components = Components::preferring(environment, &request.dir, &learnt.components(), warn)?;
        let project = Project { workspace, tree: snapshot.tree(), contents: &snapshot.contents() };
        let (facts, subject) = (policy::repository(&project), request.subject(&material));
        let decision = match decision {
            Some(decision) => decision,
            None => {
                let decision = learnt.budgeted(decide(&components, request, &subject, &facts).await?);
                reporter.record("policy", policy::Summary::from(decision.clone()));
                learnt.0.iter().for_each(|effect| reporter.record("learning", serde_json::json!({"effect": effect})));
                decision
            }
        };
        let mut router = Router::new(environment, &request.task, &decision, request.models.model.is_some())?;
        if !material.images.is_empty() {
            router.require_vision();
        }
        reporter.max_attempts.set(request.max_attempts.unwrap_or(decision.max_attempts.into()));
        reporter.stage("start", "indexing");

        let checks = project.checks(&request.checks, &config.checks, &config.dir)?;
        let services = Services::open(components, workspace).await?;
        let limits = Limits {
            timeout: Duration::from_secs(decision.check_timeout_seconds.into()),
            fixed_timeout: request.check_timeout,
            reuse_receipts: decision.risk != Risk::High,
            writable: services.writable.clone(),
            components: services.components.sandbox.used.clone(),
        };
        let announcer = Rc::clone(&reporter);
        let announce = Box::new(move |command: &str| announcer.detail(command));
        let examiner = Examiner::new(workspace, &environment.supervisor, config.checks.clone(), limits, announce)?;
        let around = Surroundings::new(&snapshot, &subject)?;
        around.corpus.index().warning.iter().for_each(|warning| reporter.warn(warning));
        let mut run = Self {
            judge: Judge::new(examiner, checks, goal(request, &decision)),
            strategy: request.strategy,
            stacks: facts.stacks,
            environment,
            request,
            config,
            services,
            subject,
            material,
            decision,
            reporter,
            router,
            snapshot,
            around,
            worker: None,
            model: None,
            used_tools: None,
            seen: HashSet::new(),
            failures: Vec::new(),
            resumed: None,
            notes: Vec::new(),
            patch: None,
            installed: Vec::new(),
            deep: None,
            part: None,
            commands: Vec::new(),
            scope: Default::default(),
            recalled: Default::default(),
            learnt,
            lane: None,
            unseen: None,
        };
        run.open_lane().map(|()| run)
    }

    /// Returns why the run cannot go on, if it cannot.
    pub(super) async fn prepare(&mut self) -> Result<Option<Reason>> {
        let worker = self.worker.as_mut().context("Pi is not running")?;
        let route = self.router.route(worker.roles(), Role::Executor, &self.reporter);
        let is_question = self.decision.intent == Intent::Question;
        // A bad model is reported without waiting for the baseline.
        let baseline = async {
            if is_question && self.lane.is_none() && !matches!(self.request.purpose, Purpose::Debug | Purpose::Verify) {
                return Ok(None);
            }
            self.reporter.stage("baseline", "");
            match self.judge.examiner.set_up(&mut self.snapshot, &self.config.dir).await? {
                Some(reason) => Ok(Some(reason)),
                None => self.judge.take_baseline(&mut self.snapshot, &self.around).await,
            }
        };
        let fit = async {
            let model = worker.model(route.as_ref()).await?;
            let (message, hint) = (
                format!("{} cannot see the attached image", model.name()),
                "choose a model with vision, or describe the image in the task",
            );
            ensure!(self.material.images.is_empty() || model.sees_images(), Problem::new("no-vision", message, hint));
            Ok(())
        };
        let ((), unready) = tokio::try_join!(fit, baseline)?;
        let model = self.take_model().await?;
        let targets: Vec<&String> = self.judge.targets().iter().map(|target| &target.label).collect();
        self.reporter.record("baseline", serde_json::json!({"model": model.name(), "strategy": self.strategy, "checks": self.judge.checks(), "targets": &targets[..targets.len().min(50)]}));
        if unready.is_none() {
            self.consult_providers().await?;
            self.recall();
        }
        Ok(unready)
    }

    /// Settles the executor's model for this attempt, and with a new one, the strategy.
    pub(super) async fn take_model(&mut self) -> Result<Model> {
        let model = self.model_of(Role::Executor).await?;
        if self.request.strategy == Strategy::Auto && self.model.as_ref().is_none_or(|last| last.name() != model.name())
        {
            let is_weak = (1..=SMALL_WINDOW_TOKENS).contains(&model.context_window)
                || self.router.policy.cannot_use_tools(&model.name());
            self.strategy =
                if self.learnt.prefers_direct().unwrap_or(is_weak) { Strategy::Direct } else { Strategy::Agent };
            self.used_tools = None;
        }
        Ok(self.model.insert(model).clone())
    }
}
