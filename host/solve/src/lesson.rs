//! What a retry is told: how each earlier attempt failed, a diagnosis, and from the third on, the critic's view.

use anyhow::Result;
use ues_agents::{Brief, Mode, Role, reply};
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
    /// A model without tools gets no more than the reasons, since its samples are a diagnosis of their own.
    pub(crate) async fn deepen(&mut self, briefing: &Briefing, crew: &mut Crew, gate: &Gate) -> Result<()> {
        if crew.strategy != Strategy::Agent {
            return Ok(());
        }
        crew.reporter.stage(Stage::Diagnose, "");
        let message = briefing.task_prompt(crew, gate, Role::Debugger, Some(self)).await?;
        self.diagnosis = opinion(crew, &Brief::new(Role::Debugger, Mode::Agent, message), gate.judge.base()).await?;
        if crew.reporter.attempt.get() >= CRITIC_FROM_ATTEMPT {
            crew.reporter.stage(Stage::Critique, "");
            let message = briefing.task_prompt(crew, gate, Role::Critic, Some(self)).await?;
            self.critique = opinion(crew, &Brief::new(Role::Critic, Mode::Answer, message), gate.judge.base()).await?;
        }
        Ok(())
    }
}
