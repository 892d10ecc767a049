//! What a retry is told: how each earlier attempt failed, a diagnosis, and from the third on, the critic's view.

use anyhow::Result;
use ues_agents::{Brief, Mode, Role, Sampling, reply};
use ues_core::Tree;
use ues_core::text::clip;

use crate::{Briefing, Crew, Gate, Stage, Strategy, Turn};

const CRITIC_FROM_ATTEMPT: u32 = 3;

#[derive(Default)]
pub struct Lesson {
    /// One line on how each attempt before the last has failed.
    pub earlier: Vec<String>,
    /// Of the last attempt, as the diff is.
    pub reasons: String,
    pub diff: String,
    pub diagnosis: String,
    pub critique: String,
}

async fn opinion(crew: &mut Crew, brief: &Brief, tree: &Tree) -> Result<String> {
    let reply = crew.consult(Turn::Open(brief), tree).await?;
    Ok(reply.map(|it| clip(&reply::without_verdict(&it.text), 1500)).unwrap_or_default())
}

impl Lesson {
    /// The direct strategy asks its debugger about each site by itself.
    pub(crate) async fn deepen(&mut self, briefing: &Briefing, crew: &mut Crew, gate: &Gate) -> Result<()> {
        let has_tools = crew.strategy == Strategy::Agent;
        if has_tools {
            crew.reporter.stage(Stage::Diagnose, "");
            let brief = Brief::new(
                Role::Debugger,
                Mode::Agent,
                briefing.task_prompt(crew, gate, Role::Debugger, Some(self)).await?,
            );
            self.diagnosis = opinion(crew, &brief, gate.judge.base()).await?;
        }
        if crew.reporter.attempt.get() >= CRITIC_FROM_ATTEMPT && (has_tools || !self.diff.is_empty()) {
            crew.reporter.stage(Stage::Critique, "");
            let brief = if has_tools {
                Brief::new(
                    Role::Critic,
                    Mode::Answer,
                    briefing.task_prompt(crew, gate, Role::Critic, Some(self)).await?,
                )
            } else {
                let message = format!(
                    "Task: {}\n\nThis change did not work:\n{}",
                    clip(&briefing.task, 600),
                    ues_context::fenced("diff", &clip(&self.diff, 800))
                );
                let sampling =
                    Sampling { temperature: 0.3, max_tokens: 60, stop: vec!["\n".into()], prefill: String::new() };
                Brief { sampling: Some(sampling), ..Brief::new(Role::Critic, Mode::DirectAnswer, message) }
            };
            self.critique = opinion(crew, &brief, gate.judge.base()).await?;
        }
        Ok(())
    }
}
