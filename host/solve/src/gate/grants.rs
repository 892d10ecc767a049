//! Asks the user, where there is one to ask, for what the checks lack. A yes is remembered.

use anyhow::Result;
use ues_core::{Code, Grant, Reason};

use super::Gate;
use crate::{Answer, grants};

impl Gate {
    pub(super) async fn ask(&self, question: &str) -> Result<bool> {
        Ok(self.reporter.ask(question, None, self.commands().supervisor()).await? == Answer::Yes)
    }

    async fn ask_for(&self, wanted: Vec<Grant>, question: &str) -> Result<bool> {
        let is_granted = self.reporter.observer.can_ask() && self.ask(question).await?;
        if is_granted {
            let commands = self.commands();
            if let Err(why) = grants::save(commands.workspace(), commands.views.loopback(), &wanted) {
                self.reporter.warn(&format!("your answer holds for this run only: {why:#}"));
            }
            commands.enclosure.permissions.grant(wanted);
        }
        Ok(is_granted)
    }

    /// Fails if this machine lacks a protection, and the user does not accept that.
    pub(crate) async fn settle_gaps(&self) -> Result<()> {
        let Err(problem) = self.commands().enclosure.check_gaps() else { return Ok(()) };
        let question = format!("{}. Accept that on this machine from now on?", capitalised(&problem.message));
        if self.ask_for(vec![Grant::WeakConfinement], &question).await? { Ok(()) } else { Err(problem.into()) }
    }

    /// Whether `obstacle` is a want of grants, which the user now gives.
    pub(super) async fn is_granted(&self, obstacle: &Reason) -> Result<bool> {
        let wanted = Vec::from_iter(&self.judge.runner.wanted - &self.commands().enclosure.permissions.grants());
        if !obstacle.is(Code::GrantNeeded) || wanted.is_empty() {
            return Ok(false);
        }
        let names = wanted.iter().map(Grant::to_string).collect::<Vec<_>>().join(", ");
        let question = format!("{}. Allow {names} for this project's checks and models from now on?", obstacle.message);
        self.ask_for(wanted, &question).await
    }
}

fn capitalised(text: &str) -> String {
    text.chars().take(1).flat_map(char::to_uppercase).chain(text.chars().skip(1)).collect()
}
