//! Says who does each task, and cuts the safe waves down to what may run at once.

use serde::Serialize;
use ues_lang::words;

use super::{Pattern, Plan, Risk, Task, waves};

const RUNNING: &str = "run rerun execute verify check confirm lint typecheck compile build chay kiem";
const CHECKS: &str = "test tests suite lint linter typecheck types compile build checks ci tsc mypy pytest clippy";
const SEEING: &str = "screenshot screenshots visual visually pixel mockup figma responsive viewport viewports";

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Options {
    pub max_concurrent: usize,
    #[serde(rename = "maxLLMConcurrent")]
    pub max_llm_concurrent: usize,
    pub max_vision_concurrent: usize,
    pub max_wave_cost: usize,
    pub min_agent_cost: usize,
    pub min_vision_agent_cost: usize,
}

impl Options {
    pub const DEFAULT: Self = Self {
        max_concurrent: 4,
        max_llm_concurrent: 4,
        max_vision_concurrent: 2,
        max_wave_cost: 24,
        min_agent_cost: 5,
        min_vision_agent_cost: 4,
    };
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Deterministic,
    Vision,
    Llm,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Execution {
    Deterministic,
    Inline,
    Agent,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Slot<'a> {
    #[serde(skip)]
    pub task: &'a Task,
    pub id: &'a str,
    pub kind: Kind,
    pub execution: Execution,
    pub estimated_cost: usize,
    writes: bool,
    files: Vec<&'a Pattern>,
    spawn_agent: bool,
    rationale: &'static str,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Wave<'a> {
    pub index: usize,
    pub total_estimated_cost: usize,
    agent_slots: usize,
    vision_agent_slots: usize,
    pub tasks: Vec<Slot<'a>>,
}

/// The output of `ues workflow-plan`.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Workflow<'a> {
    schema_version: u32,
    options: Options,
    pub waves: Vec<Wave<'a>>,
    task_count: usize,
    agent_task_count: usize,
    inline_task_count: usize,
    deterministic_task_count: usize,
    vision_agent_task_count: usize,
    /// The tasks that need no agent of their own.
    estimated_coordination_saved: usize,
}

impl Task {
    pub fn kind(&self) -> Kind {
        let (title, all) = (words::fold(&self.title), words::fold(&format!("{} {}", self.title, self.summary)));
        let is_among = |word: &str, list: &str| list.split(' ').any(|known| known == word);
        let only_runs = ["run ", "rerun ", "execute ", "chay "].iter().any(|verb| title.starts_with(verb));
        let only_checks = (self.scope.writes.is_empty() || only_runs && !self.scope.edits_code)
            && words::identifiers(&title).next().is_some_and(|verb| is_among(verb, RUNNING))
            && words::identifiers(&title).any(|word| is_among(word, CHECKS))
            && !words::identifiers(&title).any(|word| is_among(word, "fix add write update new sua them"));
        match self.deterministic {
            Some(true) => Kind::Deterministic,
            _ if words::identifiers(&all).any(|word| is_among(word, SEEING)) => Kind::Vision,
            None if only_checks => Kind::Deterministic,
            _ => Kind::Llm,
        }
    }

    fn slot(&self, options: &Options) -> Slot<'_> {
        let (kind, files): (_, Vec<_>) = (self.kind(), self.scope.writes.iter().chain(&self.scope.reads).collect());
        let risk = if self.risk >= Risk::High { 3 } else { 0 };
        let cost = (2 + files.len() + self.acceptance.len().min(3) + self.verification.len().min(2) + risk).min(12);
        let least = if kind == Kind::Vision { options.min_vision_agent_cost } else { options.min_agent_cost };
        let (execution, estimated_cost, rationale) = match kind {
            Kind::Deterministic => (Execution::Deterministic, 1, "commands settle it, so it needs no executor"),
            _ if cost < least => (Execution::Inline, cost, "it is too small for an agent of its own"),
            Kind::Vision => (Execution::Agent, cost, "it needs a model that can see"),
            Kind::Llm => (Execution::Agent, cost, "it is large enough for an agent of its own"),
        };
        let (writes, spawn_agent) = (!self.scope.writes.is_empty(), execution == Execution::Agent);
        Slot { task: self, id: &self.id, kind, execution, estimated_cost, writes, files, spawn_agent, rationale }
    }
}

impl Plan {
    pub fn workflow(&self, options: Options) -> Workflow<'_> {
        let mut waves: Vec<Wave> = Vec::new();
        for safe in waves::schedule(&self.tasks, true).0 {
            let mut slots: Vec<Slot> = safe.iter().map(|at| self.tasks[*at].slot(&options)).collect();
            slots.sort_by_key(|slot| slot.kind != Kind::Deterministic);
            let mut wave = Wave { index: waves.len(), ..Wave::default() };
            for slot in slots {
                let (agent, vision) =
                    (usize::from(slot.spawn_agent), usize::from(slot.spawn_agent && slot.kind == Kind::Vision));
                let fits = wave.tasks.len() < options.max_concurrent
                    && wave.total_estimated_cost + slot.estimated_cost <= options.max_wave_cost
                    && wave.agent_slots + agent <= options.max_llm_concurrent
                    && wave.vision_agent_slots + vision <= options.max_vision_concurrent;
                if !fits && !wave.tasks.is_empty() {
                    waves.push(std::mem::replace(&mut wave, Wave { index: waves.len() + 1, ..Wave::default() }));
                }
                wave.total_estimated_cost += slot.estimated_cost;
                wave.agent_slots += agent;
                wave.vision_agent_slots += vision;
                wave.tasks.push(slot);
            }
            waves.push(wave);
        }
        let count =
            |execution| waves.iter().flat_map(|wave| &wave.tasks).filter(|it| it.execution == execution).count();
        Workflow {
            schema_version: 2,
            options,
            task_count: self.tasks.len(),
            agent_task_count: count(Execution::Agent),
            inline_task_count: count(Execution::Inline),
            deterministic_task_count: count(Execution::Deterministic),
            vision_agent_task_count: waves.iter().map(|wave| wave.vision_agent_slots).sum(),
            estimated_coordination_saved: self.tasks.len() - count(Execution::Agent),
            waves,
        }
    }
}
