//! Skills: what a specialist knows, cut down for one role and one task.

mod catalog;
mod lint;

use anyhow::Result;
pub use catalog::{Catalog, Entry};
pub use lint::{Lint, lint};
use ues_agents::Role;
use ues_plugins::skills::{self, MicroSkill, Request, Skill};
use ues_plugins::{Component, Decision, Kind, Repository};

use crate::components::Components;

/// The share of a prompt's budget that skills may take.
const SHARE: usize = 6;

/// What the skills are picked for.
pub struct Occasion<'a> {
    pub task: &'a str,
    pub role: &'a str,
    pub decision: &'a Decision,
    pub stacks: &'a [String],
    pub files: Vec<String>,
    /// Of the whole prompt.
    pub budget: usize,
}

pub async fn compile(components: &Components, catalog: &Catalog, occasion: Occasion<'_>) -> Result<Vec<MicroSkill>> {
    for (file, why) in &catalog.unreadable {
        components.sandbox.warn(&format!("the skill {} is left out: {why}", file.display()));
    }
    let request = Request {
        task: occasion.task.into(),
        role: occasion.role.into(),
        stacks: occasion.stacks.into(),
        domains: occasion.decision.domains.clone(),
        files: occasion.files,
        max_skills: occasion.decision.max_skills,
        max_bytes: u32::try_from(occasion.budget / SHARE)?,
    };
    let catalog: Vec<Skill> = catalog.entries.iter().map(|entry| entry.skill.clone()).collect();
    let compile = async |it: &Component| skills::compile(&components.sandbox, it, &request, &catalog).await;
    components.ask(Kind::SkillCompiler, compile).await
}

/// Outside a run, at the full budget.
pub async fn for_task(
    components: &Components,
    catalog: &Catalog,
    task: &str,
    role: Role,
    facts: &Repository,
) -> Result<Vec<MicroSkill>> {
    let decision = &crate::policy::classify(components, task, facts).await?;
    let words = task.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let (files, budget) =
        (words.filter(|word| word.contains('.')).map(String::from).collect(), decision.context_budget as usize);
    compile(components, catalog, Occasion { task, role: role.name(), decision, stacks: &facts.stacks, files, budget })
        .await
}
