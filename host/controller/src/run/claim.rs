//! `--mode verify`: whether a claim about the project holds. The host's checks can refute it, and so can the verifier.

use anyhow::Result;
use ues_agents::{Mode, Role};
use ues_core::{Code, Proof, Review, decide};
use ues_verify::Red;
use ues_workspace::Author;

use super::{Conclusion, Run, prompts};
use crate::Strategy;
use crate::pack::code_pack;

impl Run<'_> {
    pub(super) async fn verify_claim(&mut self) -> Result<Conclusion> {
        let mut findings = self.judge.unchanged();
        let (results, mut review) = (prompts::receipts(&findings.receipts), Review::Missing("it was not asked".into()));
        if !findings.red.is_empty() {
            let red = Code::TargetRed
                .because(format!("the claim does not hold, since these fail: {}", Red::describe(&findings.red)));
            findings.evidence.reasons.push(red.with_hint("have them fixed with `ues run`"));
        } else {
            let (mode, budget) = if self.strategy == Strategy::Direct {
                (Mode::DirectAnswer, 1600)
            } else {
                (Mode::Answer, self.budget(Role::Verifier))
            };
            let code = code_pack(&self.around.corpus, &self.around.query, &[], budget).0.code;
            let message = format!(
                "{code}{}The host ran these checks:\n{results}\nQuestion: Is this true of the project? {}\n\nAnswer: Yes.",
                self.background(budget / 4) + &self.pages_at_start(budget / 3),
                self.request.task
            );
            review = self.review(Role::Verifier, mode, message).await?;
        }
        if findings.evidence.tests_passed > 0 {
            findings.evidence.proof =
                Proof::Answer("nothing changed, the checks on it pass, and the verifier agrees".into());
        }
        findings.evidence.reasons.extend(self.unseen(&findings.receipts));
        self.snapshot.hand_to(Author::User)?;
        findings.evidence.fresh = findings.is_fresh(&self.snapshot);
        let conclusion = Conclusion::new(decide(&findings.evidence, &review), findings.receipts);
        Ok(Conclusion {
            answer: (conclusion.verdict == ues_core::Verdict::Pass).then(|| "The claim holds.".into()),
            ..conclusion
        })
    }
}
