//! What the children are told of the task. What they are told of their role is in `agents/`.

use std::fmt::Write;

use anyhow::Result;
use serde_json::json;
use ues_agents::{Mode, Role};
use ues_context::{Failure, Pack, fenced};
use ues_core::text::{clip, clip_middle};
use ues_core::{Code, Proof, Reason};
use ues_ledger::Receipt;
use ues_verify::{CheckKind, Findings, Red};

use super::Run;
use super::recovery::Lesson;
use super::surroundings::failure;
use crate::Strategy;
use crate::compaction::Reader;
use crate::pack::code_pack;
use crate::request::Attachment;

pub const ASK_FOR_TEST: &str =
    "The checks pass, but none of them fails without your change. Add a test that does, beside the existing tests.";
const MAX_SHOWN_FAILURES: usize = 4;

pub fn reasons(reasons: &[Reason]) -> String {
    reasons
        .iter()
        .filter(|reason| reason.rejects())
        .map(|reason| format!("- {}\n", clip(&reason.message, 600)))
        .collect()
}

pub fn receipts(receipts: &[Receipt]) -> String {
    let line = |receipt: &Receipt| {
        let claim = receipt.claim();
        format!(
            "- `{}`: exit {}, {} passed, {} failed\n",
            claim.command, claim.exit_code, claim.tests.passed, claim.tests.failed
        )
    };
    receipts.iter().map(line).collect()
}

pub fn failures(red: &[Red], budget: usize) -> String {
    let shown = &red[..red.len().min(MAX_SHOWN_FAILURES)];
    let mut text: String = shown
        .iter()
        .map(|red| format!("{}\n{}", red.label, fenced("", &clip_middle(&red.case.message, budget / shown.len()))))
        .collect();
    if red.len() > shown.len() {
        let _ = writeln!(text, "and {} more.", red.len() - shown.len());
    }
    text
}

impl Run<'_> {
    /// The texts that came with the task.
    pub(super) fn background(&self, budget: usize) -> String {
        let (texts, has_tool) =
            (&self.material.texts, self.strategy != Strategy::Direct && crate::switches::compaction());
        let show = |Attachment { title, text, stored }: &Attachment| {
            let budget = budget / texts.len();
            let Some(stored) = stored.filter(|_| text.len() > budget) else {
                return format!("{title}:\n{}\n", fenced("", &clip_middle(text, budget)));
            };
            let rest = if has_tool { format!("; ues_evidence_get reads the rest of {stored}") } else { String::new() };
            let extract = ues_context::extract(text, &self.request.task, budget.saturating_sub(rest.len()));
            format!("{title}, in numbered extracts{rest}:\n{}\n", fenced("", &extract))
        };
        texts.iter().map(show).collect()
    }

    /// The failures that fit a `budget` for all of them.
    async fn shown(&self, red: &[Red], budget: usize) -> Result<Vec<Red>> {
        self.readable(red, budget / red.len().clamp(1, MAX_SHOWN_FAILURES), Reader::Child).await
    }

    pub(super) async fn repair_prompt(&self, findings: &Findings) -> Result<String> {
        if findings.evidence.reasons.iter().any(|reason| reason.is(Code::NoChange)) {
            return Ok("No file has changed. Make the change with your tools; text in a reply changes nothing.".into());
        }
        let budget = self.budget(Role::Executor) / 3;
        let failures = failures(&self.shown(&findings.red, budget).await?, budget);
        Ok(format!("The host rejects the change:\n{}\n{failures}\nRepair it.", reasons(&findings.evidence.reasons)))
    }

    /// What changes least comes first, so that a provider's prompt cache serves it again. All but the task's own
    /// text is within the role's budget.
    pub(super) async fn task_prompt(&self, role: Role, lesson: Option<&Lesson>) -> Result<String> {
        let budget = self.budget(role);
        let (targets, guidance) = (self.shown(self.judge.targets(), budget / 5).await?, self.guidance(role).await?);
        let rules = if role == Role::Executor { self.learnt.rules() } else { String::new() };
        let guidance = format!("{rules}{guidance}{}", crate::memory::notes(&self.recalled, budget / 10));
        let mut lately = self.background(budget / 5) + &self.pages_at_start(budget / 5);
        let focus = self.snapshot.workspace().focus();
        for check in self.judge.checks().iter().filter(|check| check.kind == CheckKind::Test).take(3) {
            let place = if check.dir == *focus { String::new() } else { format!(" in {}", check.dir.seen_from(focus)) };
            let _ = writeln!(lately, "Tests run with `{}`{place}.", check.command);
        }
        if !targets.is_empty() {
            let _ = write!(lately, "\nThese fail now, and must pass:\n{}", failures(&targets, budget / 5));
        }
        if let Some(Lesson { reasons, diff, diagnosis, critique }) = lesson {
            let earlier = &self.failures[..self.failures.len().saturating_sub(usize::from(!reasons.is_empty()))];
            for (failure, attempt) in earlier.iter().zip(1..).skip(earlier.len().saturating_sub(4)) {
                let _ = write!(lately, "\nAttempt {attempt} {failure}");
            }
            let tried = if diff.is_empty() { String::new() } else { fenced("diff", &clip(diff, budget / 10)) };
            let title =
                if reasons.is_empty() { "An attempt was interrupted here" } else { "An earlier attempt failed" };
            if !reasons.is_empty() || !tried.is_empty() {
                let _ = write!(lately, "\n{title}, and was undone:\n{}{tried}", clip(reasons, budget / 10));
            }
            for (title, said) in
                [("Diagnosis", diagnosis), ("Critique", critique)].into_iter().filter(|(_, said)| !said.is_empty())
            {
                let _ = writeln!(lately, "{title}: {}", clip(said, budget / 10));
            }
        }
        let lately = clip(&lately, budget * 2 / 3);
        let failing: Vec<Failure> = targets.iter().map(|target| failure(&target.case)).collect();
        let room = budget.saturating_sub(guidance.len() + lately.len() + "\nTask: ".len());
        let (Pack { instructions, code, files }, cached) =
            code_pack(&self.around.corpus, &self.around.query, &failing, room);
        let context = format!("{instructions}{guidance}{code}{lately}\nTask: ");
        self.reporter.record(
            "pack",
            json!({"role": role.name(), "budget": budget, "bytes": context.len(), "cached": cached, "files": files}),
        );
        Ok(format!("{}{}", context.trim_start(), self.request.task))
    }

    pub(super) async fn review_prompt(&self, role: Role, findings: &Findings) -> Result<String> {
        let diff = self.snapshot.diff()?;
        let proof = match &findings.evidence.proof {
            Proof::RedToGreen(tests) => format!("These tests failed before the change and pass now: {tests}."),
            _ => "No test fails without the change.".into(),
        };
        if self.mode() == Mode::Direct {
            let hunks: Vec<&str> = diff
                .lines()
                .filter(|line| !["diff --git", "index ", "--- "].iter().any(|header| line.starts_with(header)))
                .collect();
            return Ok(format!(
                "Task: {}\n\nChange:\n{}\n{}",
                clip_middle(&self.request.task, 1200),
                fenced("diff", &clip(&hunks.join("\n"), 2400)),
                clip(&proof, 300)
            ));
        }
        let mut noted: String =
            findings.evidence.reasons.iter().map(|reason| format!("- {}\n", clip(&reason.message, 400))).collect();
        if role == Role::IntegrationVerifier {
            let changed: Vec<_> = self.snapshot.changes().into_iter().map(|change| change.path).collect();
            let users = self.around.corpus.dependents(&changed, 1).into_keys().filter(|path| !changed.contains(path));
            let users: Vec<String> =
                users.take(20).map(|path| path.seen_from(self.snapshot.workspace().focus())).collect();
            noted += &if users.is_empty() {
                String::new()
            } else {
                format!("These import the changed files: {}\n", users.join(", "))
            };
        }
        let (task, background) =
            (&self.request.task, self.guidance(role).await? + &self.background(self.budget(role) / 4));
        Ok(format!(
            "Task: {task}\n\n{background}The change:\n{}\nThe host's checks:\n{}{noted}{proof}",
            fenced("diff", &clip_middle(&diff, self.budget(role))),
            receipts(&findings.receipts)
        ))
    }
}
