//! Asks the task policy, and holds its answer to the built-in's floors.

use std::collections::HashSet;

use anyhow::{Context, Result};
use serde::Serialize;
use ues_core::RepoPath;
use ues_lang::{Project, words};
use ues_plugins::{Component, Decision, Intent, Kind, Profile, Repository, Risk, Signal};
use ues_workspace::{Workspace, git};

use crate::components::Components;

pub const NO_REPOSITORY: Repository = Repository { files: 0, changed_files: 0, packages: 0, stacks: Vec::new() };

pub fn repository(workspace: &Workspace, project: &Project) -> Repository {
    let count = |count: usize| u32::try_from(count).unwrap_or(u32::MAX);
    let is_manifest =
        |name: &str| matches!(name, "package.json" | "Cargo.toml" | "pyproject.toml" | "go.mod" | "pom.xml");
    // The tree leaves out installed packages, even where nobody has told Git to ignore them.
    let files: HashSet<&RepoPath> = project.tree.files().collect();
    let changes = git::status(workspace).unwrap_or_default();
    Repository {
        files: count(files.len()),
        changed_files: count(changes.iter().filter(|it| it.status != "??" || files.contains(&it.path)).count()),
        packages: count(project.tree.files().filter(|path| is_manifest(path.name())).count()),
        stacks: project.stacks(),
    }
}

pub async fn classify(components: &Components, task: &str, repository: &Repository) -> Result<Decision> {
    crate::request::check_task(task)?;
    let decide = async |it: &Component, built_in: Option<&Decision>| {
        ues_plugins::policy::decide(&components.sandbox, it, (task, repository), built_in).await
    };
    let floor = components.ask_built_in(Kind::TaskPolicy, async |it| decide(it, None).await).await?;
    let floor = floor.context("the built-in policy has decided nothing")?;
    Ok(match components.ask_chosen(Kind::TaskPolicy, async |it| decide(it, Some(&floor)).await).await?.flatten() {
        Some(decision) => raised(decision, &floor),
        None => floor,
    })
}

/// No component can lower a gate. What the task asks for decides which proof is needed, so that stays the built-in's too.
fn raised(mut decision: Decision, floor: &Decision) -> Decision {
    let mut risk = decision.risk;
    if floor.risk as u8 > risk as u8 {
        let reasons: Vec<&str> = floor.signals.iter().filter(|it| it.weight > 0).map(|it| it.name.as_str()).collect();
        decision.signals.push(Signal { name: "built-in-floor".into(), weight: 0, evidence: reasons.join(", ") });
        risk = floor.risk;
    }
    let profile = if risk == Risk::High { Profile::Deep } else { decision.profile };
    // Budgets that were only handed back follow the profile.
    let budgets = |it: &Decision| (it.context_budget, it.max_skills, it.check_timeout_seconds);
    if budgets(&decision) == budgets(floor) {
        decision = with_profile(Decision { profile: floor.profile, ..decision }, Some(profile));
    }
    Decision {
        risk,
        profile,
        intent: floor.intent,
        browser: decision.browser || floor.browser,
        edits_tests: decision.edits_tests && floor.edits_tests,
        ..decision
    }
}

pub fn profile_name(profile: Profile) -> &'static str {
    match profile {
        Profile::Fast => "fast",
        Profile::Standard => "standard",
        Profile::Deep => "deep",
    }
}

/// `decision` with the profile that the user chose, and that profile's budgets.
pub fn with_profile(decision: Decision, profile: Option<Profile>) -> Decision {
    let profile = profile.unwrap_or(decision.profile);
    let (context_budget, max_skills, check_timeout_seconds) = match profile {
        _ if profile == decision.profile => return decision,
        Profile::Fast => (8_000, 2, 120),
        Profile::Standard => (20_000, 4, 300),
        Profile::Deep => (48_000, 5, 600),
    };
    Decision { profile, context_budget, max_skills, check_timeout_seconds, ..decision }
}

/// The output of `ues task-policy`.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    schema_version: u32,
    pub score: i64,
    pub signals: Vec<Signal>,
    pub risk: &'static str,
    mode: &'static str,
    pub execution_profile: &'static str,
    pub intent: &'static str,
    pub browser: bool,
    edits_tests: bool,
    model_tier: &'static str,
    pub max_attempts: u8,
    pub context_budget: u32,
    max_skills: u8,
    pub check_timeout_seconds: u32,
    require_plan_check: bool,
    require_integration_verification: bool,
    domains: Vec<String>,
    profile: ProfileSummary,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct ProfileSummary {
    name: &'static str,
    context_strategy: &'static str,
    skill_loading: &'static str,
    durable_state: bool,
    worktree: bool,
    critic: bool,
    verification: &'static str,
    #[serde(rename = "fullCI")]
    full_ci: bool,
}

impl From<Decision> for Summary {
    fn from(decision: Decision) -> Self {
        let (mode, model_tier, context_strategy, skill_loading, verification) = match decision.profile {
            Profile::Fast => ("inline", "light", "minimal", "direct", "targeted"),
            Profile::Standard => ("standard", "standard", "focused", "selective", "affected"),
            Profile::Deep => ("long-horizon", "heavy", "wide", "selective", "full"),
        };
        let (name, deep) = (profile_name(decision.profile), decision.profile == Profile::Deep);
        Self {
            schema_version: 4,
            score: decision.signals.iter().map(|signal| i64::from(signal.weight)).sum(),
            risk: match decision.risk {
                Risk::Low => "low",
                Risk::Medium => "medium",
                Risk::High => "high",
            },
            mode,
            execution_profile: name,
            intent: match decision.intent {
                Intent::Question => "question",
                Intent::Sweep => "sweep",
                Intent::Fix => "fix",
                Intent::Change => "change",
                Intent::Preserve => "preserve",
                Intent::Tests => "tests",
            },
            browser: decision.browser,
            edits_tests: decision.edits_tests,
            model_tier,
            max_attempts: decision.max_attempts,
            context_budget: decision.context_budget,
            max_skills: decision.max_skills,
            check_timeout_seconds: decision.check_timeout_seconds,
            require_plan_check: deep,
            require_integration_verification: decision.profile != Profile::Fast,
            profile: ProfileSummary {
                name,
                context_strategy,
                skill_loading,
                durable_state: deep,
                worktree: deep,
                critic: decision.risk == Risk::High,
                verification,
                full_ci: deep,
            },
            signals: decision.signals,
            domains: decision.domains,
        }
    }
}

/// The output of `ues capabilities`: what a model needs for a task.
#[derive(Debug, Serialize)]
pub struct Needs {
    pub required: Required,
    pub tags: Vec<&'static str>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Required {
    coding: bool,
    reasoning: bool,
    tool_calling: bool,
    vision: bool,
    browser: bool,
    long_context: bool,
}

impl Needs {
    pub fn of(task: &str, decision: &Decision) -> Self {
        const PICTURES: [&str; 8] =
            ["screenshot", "mockup", "mock-up", "figma", "visual", "attached image", "anh mau", "anh chup"];
        let (folded, is_deep) = (words::fold(task), decision.profile == Profile::Deep);
        let required = Required {
            coding: decision.intent != Intent::Question,
            reasoning: is_deep || decision.signals.iter().any(|signal| signal.name == "debugging"),
            // A smaller task can be done without tools.
            tool_calling: is_deep || decision.browser,
            vision: PICTURES.iter().any(|word| folded.contains(word))
                && (decision.browser || decision.intent == Intent::Question),
            browser: decision.browser,
            long_context: is_deep,
        };
        let tags = [
            (required.coding, "coding"),
            (required.reasoning, "reasoning"),
            (required.tool_calling, "tool-calling"),
            (required.vision, "vision"),
            (required.browser, "browser"),
            (required.long_context, "long-context"),
        ];
        Self { tags: tags.into_iter().filter_map(|(is_needed, tag)| is_needed.then_some(tag)).collect(), required }
    }
}
