//! Puts an open question to the user, and judges the change again with the test that the answer becomes.

use anyhow::Result;
use ues_agents::Role;
use ues_core::{Change, Verdict, Witness};

use super::Gate;
use crate::{Briefing, Conclusion, Crew};

/// One answer may bring up the next question.
const MAX_QUESTIONS: usize = 3;

impl Gate {
    /// Only a yes chooses, since a closed terminal or a dismissed dialog reads as a no.
    async fn choose(
        &self,
        Witness { call, outcome, other_outcome, other_line, .. }: &Witness,
    ) -> Result<Option<usize>> {
        let other = other_line.as_ref().map(|line| format!(" (`{line}`)")).unwrap_or_default();
        let first = format!(
            "The tests leave `{call}` open: with this change it {outcome}, and with another{other} it {other_outcome}. Is it right that it {outcome}?"
        );
        for (choice, question) in [first, format!("Is it right that `{call}` {other_outcome}?")].iter().enumerate() {
            if self.ask(question).await? {
                return Ok(Some(choice));
            }
        }
        Ok(None)
    }

    /// `conclusion` stands where nobody answers, or where the answer's change is rejected.
    pub(crate) async fn settle(
        &mut self,
        briefing: &Briefing,
        crew: &mut Crew,
        change: &mut Change,
        mut conclusion: Conclusion,
    ) -> Result<Conclusion> {
        for _ in 0..MAX_QUESTIONS {
            let can_ask = self.is_whole && self.terms.is_none() && self.reporter.observer.can_ask();
            let Some(question) =
                conclusion.question.as_ref().filter(|_| can_ask && conclusion.verdict == Verdict::Partial)
            else {
                break;
            };
            let Some(trees) = &question.trees else { break };
            let Some(choice) = self.choose(&question.witness).await? else { break };
            self.doubt = None;
            let mut chosen = Change { base: change.base.clone(), tree: trees[choice].clone() };
            let findings = self.examine(&mut chosen).await?;
            let judged = self.verdict_on(briefing, crew, &mut chosen, findings).await?;
            if !judged.verdict.keeps_change() {
                self.reporter.warn(&format!("your answer could not be taken: {}", judged.summary()));
                self.judge.rebase(change.base.clone());
                break;
            }
            if choice == 1 {
                self.reporter.unquote(Role::Executor);
                self.reporter.notice("By your answer, the other fix has taken the place of the model's.");
            }
            (*change, conclusion) = (chosen, judged);
        }
        Ok(conclusion)
    }
}
