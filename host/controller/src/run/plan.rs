//! A plan in words: mapped, written, checked, and revised once.

use anyhow::Result;
use ues_agents::{Brief, Mode, Role, reply};
use ues_verify::Review;
use ues_workspace::text::clip;

use super::Run;
use super::roles::Turn;
use crate::request::Attachment;

impl Run<'_> {
    /// Where the code of the task is, in the mapper's words. A model without tools has only the pack to go by anyway.
    pub(super) async fn map(&mut self) -> Result<()> {
        self.reporter.stage("map", "");
        let brief = Brief::new(Role::CodebaseMapper, Mode::Agent, self.task_prompt(Role::CodebaseMapper, None).await?);
        if let Ok(reply) = self.consult(Turn::Open(&brief)).await? {
            self.note_down("Where the code is", &reply.text);
        }
        Ok(())
    }

    fn note_down(&mut self, title: &str, said: &str) {
        let text = Some(clip(&reply::without_verdict(said), 4000)).filter(|text| !text.is_empty());
        self.material.texts.extend(text.map(|text| Attachment { title: title.into(), text, stored: None }));
    }

    /// Gives the executor of a DEEP task a plan. One that does not get past its checker is left out, with a warning.
    pub(super) async fn plan(&mut self) -> Result<()> {
        self.map().await?;
        let mut objection = String::new();
        for _ in 0..2 {
            self.reporter.stage("plan", "");
            let brief =
                Brief::new(Role::Architect, Mode::Agent, self.task_prompt(Role::Architect, None).await? + &objection);
            let Ok(plan) = self.consult(Turn::Open(&brief)).await? else { break };
            let plan = reply::without_verdict(&plan.text);
            match self
                .review(Role::PlanChecker, Mode::Agent, format!("Task: {}\n\nPlan:\n{plan}", self.request.task))
                .await?
            {
                Review::Approved => {
                    self.note_down("The plan", &plan);
                    return Ok(());
                }
                Review::Objected(why) => objection = format!("\n\nThis plan was rejected:\n{plan}\n\nBecause: {why}"),
                Review::Missing(_) => break,
            }
        }
        self.reporter.warn("no plan got past the plan-checker, so the task is done without one, under the same checks");
        Ok(())
    }
}
