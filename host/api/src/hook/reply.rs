//! What a hook says to the agent and to the user.

use serde::{Deserialize, Serialize};
use ues_core::text::{clip, clip_middle, count};
use ues_core::{Code, Effect, Problem, Reason, RepoPath, Verdict};

use crate::Report;

/// How often one turn is sent back.
///
/// Limit: Hooks and MCP | Times that an agent is sent back in one turn | {} | It stops, and its change stays
pub const MAX_ROUNDS: u32 = 3;
/// All that is said to the agent starts with this.
pub(super) const OPENING: &str = "UES verified the change of this turn:";
/// Claude Code moves a longer text into a file.
const MAX_FEEDBACK_BYTES: usize = 8000;

/// The JSON that Claude Code and Codex read from a hook.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reply {
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<&'static str>,
    /// For the agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    /// For the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    system_message: Option<String>,
}

/// How often a turn has been sent back.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Rounds {
    all: u32,
    for_test: bool,
}

impl Reply {
    pub fn is_silent(&self) -> bool {
        self.decision.is_none() && self.system_message.is_none()
    }

    pub(super) fn sends_back(&self) -> bool {
        self.decision.is_some()
    }

    pub(super) fn telling(message: impl std::fmt::Display) -> Self {
        Self { system_message: Some(printable(&format!("UES: {message}"))), ..Self::default() }
    }

    /// The agent is let go, and the user must not take that for a pass.
    pub fn not_verified(error: &anyhow::Error) -> Self {
        Self::telling(format_args!("this turn is NOT verified: {}", clip(&Problem::explain(error), 600)))
    }

    pub(super) fn noting(mut self, note: Option<&str>) -> Self {
        match (&mut self.system_message, note) {
            (Some(message), Some(note)) => *message = format!("{message}\n{note}"),
            (None, Some(note)) => self.system_message = Self::telling(note).system_message,
            (_, None) => {}
        }
        self
    }

    pub(super) fn to(report: &Report, rounds: &mut Rounds) -> Self {
        let lacks_test = lacks_test(report) && !rounds.for_test;
        if rounds.all >= MAX_ROUNDS || !(report.verdict == Verdict::Fail || lacks_test) {
            return Self::telling(ending(report, rounds));
        }
        (rounds.all, rounds.for_test) = (rounds.all + 1, rounds.for_test || lacks_test);
        let advice = match lacks_test {
            true => "Add a test that fails without your change and passes with it. If none makes sense, say why.",
            false => {
                "Mend the code. Put back any test or check that you weakened. If a test is itself wrong, leave it, and tell the user."
            }
        };
        let reason = format!(
            "{OPENING} {}.\n\n{}\n{advice}",
            report.verdict,
            clip_middle(&report.objections(), MAX_FEEDBACK_BYTES)
        );
        let first = report.reasons.first().map(|it| clip(&it.message, 300)).unwrap_or_default();
        let told = format!("{}, so the agent is sent back ({} of {MAX_ROUNDS}): {first}", report.verdict, rounds.all);
        Self { decision: Some("block"), reason: Some(printable(&reason)), ..Self::telling(told) }
    }
}

fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "")
}

/// Whether a test is what is missing, in a project that has some way to run one.
fn lacks_test(report: &Report) -> bool {
    let is_source =
        |path: &String| ues_workspace::is_code(RepoPath::new(path).extension()) && !ues_lang::is_test_support(path);
    report.verdict == Verdict::Partial
        && report.reasons.iter().any(|it| it.is(Code::NoProof))
        && report.changed_files.iter().any(is_source)
}

fn ending(report: &Report, rounds: &Rounds) -> String {
    let outcome = match report.verdict {
        Verdict::Pass => "this turn's change is proven".into(),
        Verdict::Partial => "nothing is shown wrong, but this turn's change is not proven".into(),
        Verdict::Fail => {
            format!("the agent is let go after {}, and its change is still in your files", count(rounds.all, "round"))
        }
        Verdict::Blocked => "this turn's change could not be judged".into(),
    };
    let line = |it: &Reason| match it.effect {
        Effect::Blocks | Effect::Withholds => {
            format!("\n  {} [{}]\n    next: {}", clip(&it.message, 400), it.code, it.hint)
        }
        _ => format!("\n  {} [{}]", clip(&it.message, 400), it.code),
    };
    let deciding = report.reasons.iter().filter(|it| it.effect != Effect::Notes).take(5);
    format!("{}: {outcome}{}", report.verdict, deciding.map(line).collect::<String>())
}
