//! The verdict, as a pure function. PASS needs each piece of evidence to be present, and not just no objection.

use serde::Serialize;

use crate::{Code, Effect, Reason};

/// From best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    Pass,
    Partial,
    Fail,
    Blocked,
}

impl Verdict {
    pub fn keeps_change(self) -> bool {
        matches!(self, Self::Pass | Self::Partial)
    }

    /// The worse of this and what `reasons` call for. Puts those in order, without any that no longer holds.
    pub fn lowered_by(self, reasons: &mut Vec<Reason>) -> Self {
        let verdict = self.max(match reasons.iter().map(|reason| reason.effect).min() {
            Some(Effect::Blocks) => Self::Blocked,
            Some(Effect::Fails) => Self::Fail,
            Some(Effect::Withholds) => Self::Partial,
            _ => Self::Pass,
        });
        reasons.retain(|reason| verdict == Self::Pass || reason.effect != Effect::Passes);
        reasons.sort_by_key(|reason| reason.effect);
        reasons.dedup();
        verdict
    }
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_uppercase())
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Proof {
    #[default]
    Missing,
    /// These were red on the starting code, and are green now.
    RedToGreen(String),
    /// No behaviour was to change, and the code is the same or behaves the same under probes.
    BehaviourKept,
    /// Nothing changed, and the answer rests on this.
    Answer(String),
}

/// What the verifier said.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Review {
    Approved,
    Objected(String),
    /// No verdict, for this reason.
    Missing(String),
}

#[derive(Debug, Clone, Default)]
pub struct Evidence {
    /// Whether the host's own receipts are for the fingerprint that the tree has now.
    pub fresh: bool,
    /// How many tests passed in those receipts.
    pub tests_passed: usize,
    /// How many more test commands succeeded, and said nothing of single tests.
    pub commands_passed: usize,
    pub proof: Proof,
    /// What the checks and the audit found.
    pub reasons: Vec<Reason>,
}

impl Evidence {
    pub fn is_tested(&self) -> bool {
        self.tests_passed + self.commands_passed > 0
    }
}

pub fn decide(evidence: &Evidence, review: &Review) -> (Verdict, Vec<Reason>) {
    let mut reasons = evidence.reasons.clone();
    if let Review::Objected(objection) = review {
        reasons.push(Code::Vetoed.because(format!("the verifier objected: {objection}")));
    }
    if !reasons.iter().any(Reason::rejects) {
        let explaining = [Code::NoCitations, Code::NoProof, Code::BehaviourDiffers, Code::Unpinned, Code::StillRed];
        let is_explained = reasons.iter().any(|reason| explaining.iter().any(|code| reason.is(*code)));
        match &evidence.proof {
            Proof::Answer(_) => {}
            _ if is_explained => {}
            _ if !evidence.is_tested() => {
                reasons.push(Code::NoTests.because("no test ran, so nothing shows that the code works"))
            }
            Proof::Missing => reasons.push(
                Code::NoProof
                    .because("nothing is newly broken, but no test goes from failing to passing with this change"),
            ),
            Proof::RedToGreen(_) | Proof::BehaviourKept => {}
        }
        if !evidence.fresh {
            reasons.push(Code::TreeChanged.because("files changed during or after the last checks"));
        }
        if let Review::Missing(why) = review {
            reasons.push(Code::NoReview.because(format!("the verifier gave no verdict: {why}")));
        }
    }
    let verdict = match (reasons.iter().map(|reason| reason.effect).min(), &evidence.proof) {
        (Some(Effect::Blocks), _) => Verdict::Blocked,
        (Some(Effect::Fails), _) => Verdict::Fail,
        (Some(Effect::Withholds), _) | (_, Proof::Missing) => Verdict::Partial,
        (_, proof) => {
            reasons.push(match proof {
                Proof::RedToGreen(tests) => {
                    Code::Verified.because(format!("red before the change and green after it: {tests}"))
                }
                Proof::Answer(basis) => Code::Answered.because(basis),
                _ => Code::BehaviourKept.because("no behaviour was to change, and the checks pass"),
            });
            Verdict::Pass
        }
    };
    reasons.sort_by_key(|reason| reason.effect);
    reasons.dedup();
    (verdict, reasons)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn complete() -> Evidence {
        Evidence { fresh: true, tests_passed: 2, proof: Proof::RedToGreen("test_a".into()), ..Evidence::default() }
    }

    fn outcome(evidence: Evidence, review: Review) -> (Verdict, &'static str) {
        let (verdict, reasons) = decide(&evidence, &review);
        (verdict, reasons[0].code)
    }

    #[test]
    fn pass_needs_every_piece_of_evidence() {
        assert_eq!(outcome(complete(), Review::Approved), (Verdict::Pass, "verified"));
        assert_eq!(
            outcome(Evidence { fresh: false, ..complete() }, Review::Approved),
            (Verdict::Partial, "tree-changed")
        );
        assert_eq!(
            outcome(Evidence { tests_passed: 0, ..complete() }, Review::Approved),
            (Verdict::Partial, "no-tests")
        );
        assert_eq!(
            outcome(Evidence { proof: Proof::Missing, ..complete() }, Review::Approved),
            (Verdict::Partial, "no-proof")
        );
        assert_eq!(outcome(complete(), Review::Missing("silence".into())), (Verdict::Partial, "no-verifier-answer"));
    }

    #[test]
    fn a_verifier_can_veto_but_never_grant() {
        assert_eq!(outcome(complete(), Review::Objected("wrong".into())), (Verdict::Fail, "vetoed"));
        for code in Code::ALL.iter().filter(|code| code.parts().1 < Effect::Passes) {
            let evidence = Evidence { reasons: vec![code.because("found")], ..complete() };
            assert_ne!(decide(&evidence, &Review::Approved).0, Verdict::Pass, "{code:?}");
        }
    }
}
