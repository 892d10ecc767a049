//! What a retry is told: how each earlier attempt failed, a diagnosis, and from the third on, the critic's view.

use anyhow::Result;
use ues_agents::{Brief, Mode, Role, Sampling, reply};
use ues_core::Reason;
use ues_core::text::clip;

use super::roles::Turn;
use super::{Run, prompts};
use crate::Strategy;
use crate::resume::Stopped;

const CRITIC_FROM_ATTEMPT: u32 = 3;

#[derive(Default)]
pub struct Lesson {
    /// Of the last attempt, as the diff is.
    pub reasons: String,
    pub diff: String,
    pub diagnosis: String,
    pub critique: String,
}

impl Run<'_> {
    /// Takes up where a quota stopped a run.
    pub(super) fn go_on_from(&mut self, stopped: &Stopped) {
        let diff = stopped.patch.as_ref().and_then(|patch| ues_workspace::files::read_text(patch, 1 << 20).ok());
        self.resumed = Some(Lesson { diff: diff.unwrap_or_default(), ..Lesson::default() });
        self.failures.clone_from(&stopped.failures);
        self.reporter.attempt.set(stopped.failures.len().try_into().unwrap_or(u32::MAX));
    }

    /// Call it while the failed change is still in the tree.
    pub(super) fn note_failure(&mut self, reasons: &[Reason]) -> Result<Lesson> {
        let (reasons, files) = (
            prompts::reasons(reasons),
            self.snapshot.changes().into_iter().map(|change| change.path).collect::<Vec<_>>(),
        );
        let changed =
            if files.is_empty() { String::new() } else { format!("changed {}: ", ues_core::text::listed(files)) };
        self.failures.push(format!(
            "{changed}{}",
            clip(reasons.lines().next().unwrap_or_default().trim_start_matches("- "), 200)
        ));
        Ok(Lesson { reasons, diff: self.snapshot.diff()?, ..Lesson::default() })
    }

    async fn opinion(&mut self, brief: &Brief) -> Result<String> {
        Ok(self
            .consult(Turn::Open(brief))
            .await?
            .map(|it| clip(&reply::without_verdict(&it.text), 1500))
            .unwrap_or_default())
    }

    /// The direct strategy asks its debugger about each site by itself.
    pub(super) async fn deepen(&mut self, lesson: &mut Lesson) -> Result<()> {
        let has_tools = self.strategy == Strategy::Agent;
        if has_tools {
            self.reporter.stage("diagnose", "");
            let brief = Brief::new(Role::Debugger, Mode::Agent, self.task_prompt(Role::Debugger, Some(lesson)).await?);
            lesson.diagnosis = self.opinion(&brief).await?;
        }
        if self.reporter.attempt.get() >= CRITIC_FROM_ATTEMPT && (has_tools || !lesson.diff.is_empty()) {
            self.reporter.stage("critique", "");
            let brief = if has_tools {
                Brief::new(Role::Critic, Mode::Answer, self.task_prompt(Role::Critic, Some(lesson)).await?)
            } else {
                let message = format!(
                    "Task: {}\n\nThis change did not work:\n{}",
                    clip(&self.request.task, 600),
                    ues_context::fenced("diff", &clip(&lesson.diff, 800))
                );
                let sampling =
                    Sampling { temperature: 0.3, max_tokens: 60, stop: vec!["\n".into()], prefill: String::new() };
                Brief { sampling: Some(sampling), ..Brief::new(Role::Critic, Mode::DirectAnswer, message) }
            };
            lesson.critique = self.opinion(&brief).await?;
        }
        Ok(())
    }
}
