//! A change's author may say what it is for, and cannot give it leave to edit its own judges.

use anyhow::Result;
use ues_core::{Code, Effect, Reason};
use ues_workspace::is_code;

use super::{Attempt, Judge};
use crate::{Leave, audit};

impl Judge {
    /// What the audit would have found, had the author's words given no leave.
    pub(super) async fn leave_taken(&mut self, attempt: &Attempt) -> Result<Vec<Reason>> {
        if self.spec.leave != Leave::Claimed {
            return Ok(Vec::new());
        }
        self.spec.leave = Leave::None;
        let found = self.audit_again(attempt).await;
        self.spec.leave = Leave::Claimed;
        let is_new = |it: &Reason| it.effect <= Effect::Withholds && !attempt.reasons.contains(it);
        let claimed = |it: Reason| {
            let message = format!("only the author's own words allow this: {}", it.message);
            Code::LeaveClaimed.because(message).at_each(it.places)
        };
        Ok(found?.into_iter().filter(is_new).map(claimed).collect())
    }

    async fn audit_again(&mut self, first: &Attempt) -> Result<Vec<Reason>> {
        let mut again = self.attempt(&first.change.tree);
        again.reasons.extend(audit::framework::tampering(&again.edits, &self.spec));
        let mut paths = again.edits.iter().map(|edit| &edit.path);
        let names_a_judge =
            paths.any(|it| self.spec.names_file(it) && (again.harness.contains(it) || !is_code(it.extension())));
        if names_a_judge || self.spec.edits_tests {
            self.run_checks(&mut again).await?;
            self.compare(&mut again).await?;
            self.replay(&mut again).await?;
        }
        Ok(again.reasons)
    }
}
