//! Routes roles to the user's models, for one task.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use anyhow::Result;
use serde::Serialize;
use ues_agents::routing::{Demand, ModelPolicy, Route, Tier};
use ues_agents::{Role, Roles};
use ues_plugins::{Decision, Intent, Profile};

use crate::events::Reporter;
use crate::policy::Needs;
use crate::{Briefing, Environment, ModelChoice};

pub const TASK_CLASSES: [&str; 10] = [
    "general",
    "repo-scale",
    "debugging",
    "architecture",
    "security",
    "migration",
    "frontend",
    "backend",
    "visual",
    "browser",
];

fn class(decision: &Decision, needs: &Needs) -> &'static str {
    let touches = |domains: &[&str]| decision.domains.iter().any(|domain| domains.contains(&domain.as_str()));
    let has = |signal: &str| decision.signals.iter().any(|it| it.name == signal);
    match () {
        () if needs.tags.contains(&"vision") => "visual",
        () if decision.browser => "browser",
        () if touches(&["auth", "security", "secrets"]) => "security",
        () if touches(&["database"]) => "migration",
        () if has("explicit-long-horizon") => "architecture",
        () if touches(&["payment", "public-api"]) => "backend",
        () if has("large-repository") => "repo-scale",
        () if matches!(decision.intent, Intent::Fix | Intent::Sweep) => "debugging",
        () => "general",
    }
}

#[derive(Clone)]
pub struct Router {
    pub policy: ModelPolicy,
    pub class: &'static str,
    task_tier: Tier,
    required: Vec<&'static str>,
    told: Rc<RefCell<HashSet<(Role, String)>>>,
}

/// The output of `ues model-policy`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Routing {
    pub role: Role,
    attempt: u32,
    enabled: bool,
    base_tier: Tier,
    pub tier: Tier,
    /// `None` for the user's own.
    pub model: Option<String>,
    thinking: Option<String>,
    task_class: &'static str,
    required: Vec<&'static str>,
}

impl Router {
    /// A model that the user names for a run `is_pinned`, and plays every role.
    pub fn new(environment: &Environment, task: &str, decision: &Decision, is_pinned: bool) -> Result<Self> {
        let (mut policy, needs) = (ModelPolicy::load(&environment.user)?, Needs::of(task, decision));
        policy.enabled &= !is_pinned;
        let declared = |tag: &&'static str| match *tag {
            "tool-calling" => "toolCalling",
            "long-context" => "longContext",
            same => same,
        };
        let task_tier = match decision.profile {
            Profile::Fast => Tier::Light,
            Profile::Standard => Tier::Standard,
            Profile::Deep => Tier::Heavy,
        };
        Ok(Self {
            policy,
            class: class(decision, &needs),
            task_tier,
            required: needs.tags.iter().map(declared).collect(),
            told: Rc::default(),
        })
    }

    pub fn for_task(environment: &Environment, briefing: &Briefing, choice: &ModelChoice) -> Result<Self> {
        let mut router = Self::new(environment, &briefing.task, &briefing.decision, choice.model.is_some())?;
        router.required.extend((!briefing.material.images.is_empty()).then_some("vision"));
        Ok(router)
    }

    fn demand(&self, roles: &Roles, role: Role, attempt: u32) -> Demand {
        Demand {
            role,
            role_tier: roles.tier(role),
            task_tier: self.task_tier,
            attempt,
            class: self.class,
            required: self.required.clone(),
        }
    }

    /// Says so, once, when a role gets a model other than the user's own.
    pub fn route(&self, roles: &Roles, role: Role, reporter: &Reporter) -> Option<Route> {
        let route = self.policy.route(&self.demand(roles, role, reporter.attempt.get()))?;
        if self.told.borrow_mut().insert((role, route.model.clone())) {
            reporter.notice(&format!("the {} uses {}, of your {} tier", role.name(), route.model, route.tier.name()));
        }
        Some(route)
    }

    pub fn explain(&self, roles: &Roles, role: Role, attempt: u32) -> Routing {
        let demand = self.demand(roles, role, attempt);
        let ((base_tier, tier), route) = (self.policy.tiers_for(&demand), self.policy.route(&demand));
        let (model, thinking, tier) =
            route.map_or((None, None, tier), |route| (Some(route.model), route.thinking, route.tier));
        Routing {
            role,
            attempt,
            enabled: self.policy.enabled,
            base_tier,
            tier,
            model,
            thinking,
            task_class: self.class,
            required: demand.required,
        }
    }
}
