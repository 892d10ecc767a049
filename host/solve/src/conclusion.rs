//! How a task ended.

use ues_context::Citation;
use ues_core::{Account, Code, Problem, Reason, Review, Verdict, decide, text};
use ues_ledger::Receipt;
use ues_verify::{Findings, Question};
use ues_workspace::process::Cancelled;

#[derive(Debug)]
pub struct Conclusion {
    pub verdict: Verdict,
    pub reasons: Vec<Reason>,
    pub receipts: Vec<Receipt>,
    pub answer: Option<String>,
    pub citations: Vec<Citation>,
    pub account: Account,
    pub question: Option<Question>,
}

impl Conclusion {
    pub fn new((verdict, reasons): (Verdict, Vec<Reason>), receipts: Vec<Receipt>) -> Self {
        Self {
            verdict,
            reasons,
            receipts,
            answer: None,
            citations: Vec::new(),
            account: Account::default(),
            question: None,
        }
    }

    pub fn of(findings: Findings, review: &Review) -> Self {
        let Findings { evidence, receipts, account, question, .. } = findings;
        Self { account, question, ..Self::new(decide(&evidence, review), receipts) }
    }

    pub fn blocked(reason: Reason) -> Self {
        Self::new((Verdict::Blocked, vec![reason]), Vec::new())
    }

    pub fn stopped_by(error: anyhow::Error) -> Self {
        if error.is::<Cancelled>() {
            return Self::blocked(Code::Interrupted.because("the run was interrupted"));
        }
        let hint = "check the disk space and permissions that the message names, and run again";
        let unexpected = |error| Problem::new("host-error", format!("{error:#}"), hint);
        Self::blocked(error.downcast::<Problem>().unwrap_or_else(unexpected).into())
    }

    /// Adds reasons, which can only make the verdict worse.
    pub fn add(&mut self, reasons: impl IntoIterator<Item = Reason>) {
        let new = Vec::from_iter(reasons.into_iter().filter(|reason| !self.reasons.contains(reason)));
        self.reasons.extend(new);
        self.verdict = self.verdict.lowered_by(&mut self.reasons);
    }

    /// The reason that decided it.
    pub fn summary(&self) -> String {
        let deciding = self.reasons.iter().min_by_key(|reason| reason.effect);
        deciding.map_or(self.verdict.to_string(), |reason| text::clip(&reason.message, 1500))
    }
}
