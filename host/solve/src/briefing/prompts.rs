//! What the children are told of the task. What they are told of their role is in `agents/`.

use std::fmt::Write;

use anyhow::Result;
use serde_json::json;
use ues_agents::{Mode, Role};
use ues_context::{Failure, Pack, fenced};
use ues_core::Counts;
use ues_core::text::{clip, clip_middle};
use ues_core::{Change, Code, Proof, Reason, RepoPath};
use ues_lang::CheckKind;
use ues_ledger::Receipt;
use ues_verify::{Failing, Findings};

use crate::code_map::failure;
use crate::compaction::Reader;
use crate::pack::code_pack;
use crate::request::Attachment;
use crate::{Briefing, Crew, Gate, Lesson, Strategy};

pub const ASK_FOR_TEST: &str =
    "The checks pass, but none of them fails without your change. Add a test that does, beside the existing tests.";
pub const ASK_FOR_VERDICT: &str = "End with one line: `UES_VERDICT: PASS` or `UES_VERDICT: FAIL`.";

const MAX_SHOWN_FAILURES: usize = 4;

pub fn reasons(reasons: &[Reason]) -> String {
    reasons
        .iter()
        .filter(|reason| reason.rejects())
        .map(|reason| format!("- {}\n", clip(&reason.message, 600)))
        .collect()
}

/// What the executor may yet settle, of the reasons that withhold PASS.
pub fn doubts(reasons: &[Reason]) -> Option<String> {
    let asking = |reason: &Reason| {
        let request = match () {
            () if reason.is(Code::OpenQuestion) => {
                "If the task or the docs say which is right, add a test of that call, and mend the code if it fails. If not, change nothing."
            }
            () if reason.is(Code::NewCrash) || reason.is(Code::BehaviourDiffers) => {
                "Unless the task calls for that, mend the code."
            }
            () if reason.is(Code::SuspectValue) => "Make the code right for every input.",
            () if reason.is(Code::ValueDropped) => {
                "Keep what the old code did with it, unless the task calls for that to go."
            }
            () if reason.is(Code::GateWithheld) => "Mend that if you can. If the task calls for it, change nothing.",
            () => return None,
        };
        Some(format!("- {}\n  {request}\n", clip(&reason.message, 900)))
    };
    let asked: String = reasons.iter().filter_map(asking).collect();
    (!asked.is_empty()).then(|| format!("The checks pass, but the host has doubts:\n{asked}"))
}

/// A diff without the headers that tell a model nothing.
pub fn hunks(diff: &str) -> String {
    let is_header = |line: &&str| ["diff --git", "index ", "--- "].iter().any(|header| line.starts_with(header));
    diff.lines().filter(|line| !is_header(line)).collect::<Vec<_>>().join("\n")
}

pub fn receipts(receipts: &[Receipt]) -> String {
    let line = |receipt: &Receipt| {
        let claim = receipt.claim();
        let Counts { passed, failed, .. } = claim.tests;
        let counts = if passed + failed > 0 { format!(", {passed} passed, {failed} failed") } else { String::new() };
        format!("- `{}`: exit {}{counts}\n", claim.command, claim.exit_code)
    };
    receipts.iter().map(line).collect()
}

pub fn failures(red: &[Failing], budget: usize) -> String {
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

/// The failures that fit a `budget` for all of them.
async fn shown(crew: &Crew, red: &[Failing], budget: usize) -> Result<Vec<Failing>> {
    crew.readable(red, budget / red.len().clamp(1, MAX_SHOWN_FAILURES), Reader::Child).await
}

pub async fn repair(crew: &Crew, findings: &Findings) -> Result<String> {
    if findings.evidence.reasons.iter().any(|reason| reason.is(Code::NoChange)) {
        return Ok("No file has changed. Make the change with your tools; text in a reply changes nothing.".into());
    }
    let budget = crew.budget(Role::Executor) / 3;
    let failures = failures(&shown(crew, &findings.red, budget).await?, budget);
    Ok(format!("The host rejects the change:\n{}\n{failures}\nRepair it.", reasons(&findings.evidence.reasons)))
}

impl Briefing {
    /// What is remembered of such tasks.
    pub fn notes(&self, budget: usize) -> String {
        crate::memory::notes(&self.recalled, budget)
    }

    /// The project's rules are those from before the change.
    fn rules_for(&self, crew: &Crew, change: &Change, budget: usize) -> String {
        let folders = Vec::from_iter(change.paths().iter().map(RepoPath::parent));
        crew.user_rules(budget) + &ues_context::project_rules(&self.code.corpus, &folders, budget)
    }

    /// The texts that came with the task.
    pub fn background(&self, crew: &Crew, budget: usize) -> String {
        let (texts, has_tool) =
            (&self.material.texts, crew.strategy != Strategy::Direct && crate::switches::compaction());
        let show = |Attachment { title, text, stored }: &Attachment| {
            let budget = budget / texts.len();
            let Some(stored) = stored.filter(|_| text.len() > budget) else {
                return format!("{title}:\n{}\n", fenced("", &clip_middle(text, budget)));
            };
            let rest = if has_tool { format!("; ues_evidence_get reads the rest of {stored}") } else { String::new() };
            let extract = ues_context::extract(text, &self.task, budget.saturating_sub(rest.len()));
            format!("{title}, in numbered extracts{rest}:\n{}\n", fenced("", &extract))
        };
        texts.iter().map(show).collect()
    }

    /// What changes least comes first, so that a provider's prompt cache serves it again. All but the task's own
    /// text is within the role's budget.
    pub async fn task_prompt(&self, crew: &Crew, gate: &Gate, role: Role, lesson: Option<&Lesson>) -> Result<String> {
        let budget = crew.budget(role);
        let (targets, guidance) =
            (shown(crew, gate.judge.targets(), budget / 5).await?, self.guidance(crew, role).await?);
        let rules = if role == Role::Executor { self.learnt.rules() } else { String::new() };
        let guidance = format!("{}{rules}{guidance}{}", crew.user_rules(budget), self.notes(budget / 10));
        let mut lately = self.background(crew, budget / 5) + &gate.pages_at_start(self, budget / 5);
        let focus = crew.services.workspace.focus();
        for check in gate.judge.checks().iter().filter(|check| check.kind == CheckKind::Test).take(3) {
            let place = if check.dir == *focus { String::new() } else { format!(" in {}", check.dir.seen_from(focus)) };
            let _ = writeln!(lately, "Tests run with `{}`{place}.", check.command);
        }
        if !targets.is_empty() {
            let _ = write!(lately, "\nThese fail now, and must pass:\n{}", failures(&targets, budget / 5));
        }
        if let Some(Lesson { earlier, reasons, diff, diagnosis, critique }) = lesson {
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
            code_pack(&self.code.corpus, &self.code.query, &failing, room);
        let context = format!("{instructions}{guidance}{code}{lately}\nTask: ");
        crew.reporter.record(
            "pack",
            json!({"role": role.name(), "budget": budget, "bytes": context.len(), "cached": cached, "files": files}),
        );
        Ok(format!("{}{}", context.trim_start(), self.task))
    }

    pub async fn review_prompt(&self, crew: &Crew, role: Role, change: &Change, findings: &Findings) -> Result<String> {
        let diff = crew.store().diff(&change.files())?;
        let proof = match &findings.evidence.proof {
            Proof::RedToGreen(_) if crew.mode() == Mode::Direct => {
                "With this change, the tests that failed before now pass.".into()
            }
            Proof::RedToGreen(tests) => format!("These tests failed before the change and pass now: {tests}."),
            _ => "No test fails without the change.".into(),
        };
        if crew.mode() == Mode::Direct {
            return Ok(format!(
                "Task: {}\n\nChange:\n{}\n{}",
                clip_middle(&self.task, 1200),
                fenced("diff", &clip(&hunks(&diff), 2400)),
                clip(&proof, 300)
            ));
        }
        let mut noted: String =
            findings.evidence.reasons.iter().map(|reason| format!("- {}\n", clip(&reason.message, 400))).collect();
        if role == Role::IntegrationVerifier {
            let changed = change.paths();
            let users = self.code.corpus.dependents(&changed, 1).into_keys().filter(|path| !changed.contains(path));
            let users: Vec<String> =
                users.take(20).map(|path| path.seen_from(crew.services.workspace.focus())).collect();
            noted += &if users.is_empty() {
                String::new()
            } else {
                format!("These import the changed files: {}\n", users.join(", "))
            };
        }
        let (task, budget) = (&self.task, crew.budget(role));
        let background = self.rules_for(crew, change, budget) + &self.guidance(crew, role).await?;
        let background = background + &self.background(crew, budget / 4);
        Ok(format!(
            "Task: {task}\n\n{background}The change:\n{}\nThe host's checks:\n{}{noted}{proof}",
            fenced("diff", &clip_middle(&diff, crew.budget(role))),
            receipts(&findings.receipts)
        ))
    }
}
