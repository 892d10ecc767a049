//! From failures that recur to a proposal, and through a shadow benchmark to a change in later runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use ues_core::Problem;
use ues_core::text::clip;
use ues_ledger::Stored;
use ues_ledger::learning::{Effect, Learning, Learnings, Status};
use ues_workspace::Workspace;

use crate::Matrix;
use crate::results::{Arm, Attempt, Results, Settings, Shadow};

/// A failure recurs when this many tasks have it.
const RECURRING: usize = 2;
const MIN_PAIRS: usize = 20;

/// A reason code, what it comes to, and the rule for the executor that might prevent it.
const RULES: [(&str, &str, &str); 5] = [
    (
        "regression",
        "Changes break other tests",
        "Keep what the code does for every input that the task does not mention.",
    ),
    (
        "special-cased",
        "Changes hard-code the tests' values",
        "Write the general rule. Never put a value from a test into the code.",
    ),
    (
        "test-weakened test-bent test-vanished",
        "Changes bend the tests",
        "The existing tests are right. Change the code, and leave them as they are.",
    ),
    ("no-proof", "Changes come without a test", "First add a test that fails because of the task. Then make it pass."),
    (
        "no-change",
        "Attempts change nothing",
        "The code shown has a fault. Your work is not done until a line of it is different.",
    ),
];

/// What might have prevented a failure, each with its cause.
fn remedies(attempt: &Attempt, settings: &Settings) -> Vec<(String, Effect)> {
    let has = |codes: &str| codes.split(' ').any(|code| attempt.said.reasons.iter().any(|it| it == code));
    let rules = RULES.iter().filter(|(codes, ..)| has(codes));
    let mut found: Vec<_> =
        rules.map(|(_, title, rule)| (title.to_string(), Effect::PromptRule { text: rule.to_string() })).collect();
    let others = [
        (
            attempt.false_pass,
            "Changes pass the visible tests, and fail the grader",
            Effect::PromptRule { text: "Do all that the task says, also where no test looks.".into() },
        ),
        (
            has("cut-short") && attempt.said.strategy.as_deref() == Some("agent"),
            "The model gets lost among its tools",
            Effect::Strategy { direct: true },
        ),
        (
            has("target-red"),
            "Runs end with their tests still red",
            Effect::Budget { extra_attempts: 2, context_percent: 100 },
        ),
        (
            attempt.timed_out,
            "Runs take longer than their limit",
            Effect::Budget { extra_attempts: 0, context_percent: 60 },
        ),
    ];
    found.extend(others.into_iter().filter(|(applies, ..)| *applies).map(|(_, title, effect)| (title.into(), effect)));
    let swapped =
        settings.components.iter().filter_map(|flag| flag.split_once('=')).filter(|(_, name)| *name != "builtin");
    found.extend(swapped.map(|(kind, name)| {
        (format!("Runs fail with the {kind} {name}"), Effect::Component { kind: kind.into(), name: "builtin".into() })
    }));
    found
}

/// Proposes a remedy for each failure that recurs in the results in `folder`. Held-out tasks are not looked at.
pub fn analyze(workspace: &Workspace, folder: &Path, warn: fn(&str)) -> Result<Vec<Learning>> {
    let files = Results::read_all(Results::files_in(folder), warn)?;
    ensure!(
        !files.is_empty(),
        Problem::new("no-results", format!("there are no results in {}", folder.display()), "run `ues eval-pi` first")
    );
    let mut found: BTreeMap<String, (Learning, BTreeSet<String>)> = BTreeMap::new();
    for (_, Results { settings, results, suite, .. }) in files {
        for attempt in
            results.iter().filter(|it| it.mode == Arm::Ues && !it.passed && !it.held_out && settings.shadow.is_none())
        {
            for (title, effect) in remedies(attempt, &settings) {
                let proposal = Learning::propose(title, effect);
                found
                    .entry(proposal.id.clone())
                    .or_insert((proposal, BTreeSet::new()))
                    .1
                    .insert(format!("{suite}/{}", attempt.task));
            }
        }
    }
    let recurring = found.into_values().filter(|(_, tasks)| tasks.len() >= RECURRING);
    let proposals =
        recurring.map(|(proposal, tasks)| Learning { evidence: tasks.into_iter().take(50).collect(), ..proposal });
    Learnings::update(workspace, |learnings| {
        let open = proposals.filter(|it| learnings.accepted.iter().all(|taken| taken.id != it.id));
        learnings.proposals = open.collect();
        Ok(learnings.proposals.clone())
    })
}

fn unknown(id: &str, what: &str) -> Problem {
    Problem::new("no-such-learning", format!("`{}` is no {what}", clip(id, 60)), "see `ues learn status`")
}

pub fn accept(workspace: &Workspace, id: &str) -> Result<Learning> {
    Learnings::update(workspace, |learnings| {
        learnings.accepted.extend(learnings.proposals.extract_if(.., |it| it.id == id));
        let learning = learnings.accepted.iter_mut().find(|it| it.id == id).ok_or_else(|| unknown(id, "proposal"))?;
        if learning.status != Status::Promoted {
            learning.status = Status::AcceptedAwaitingShadow;
        }
        Ok(learning.clone())
    })
}

fn awaiting<'a>(learnings: &'a mut Learnings, id: &str) -> Result<&'a mut Learning> {
    let hint = format!("run `ues learn accept {}` first", clip(id, 60));
    ensure!(
        learnings.proposals.iter().all(|it| it.id != id),
        Problem::new("not-accepted", format!("{id} is not accepted"), hint)
    );
    let is_it = |it: &&mut Learning| it.id == id && it.status == Status::AcceptedAwaitingShadow;
    Ok(learnings
        .accepted
        .iter_mut()
        .find(is_it)
        .ok_or_else(|| unknown(id, "proposal that awaits its shadow benchmark"))?)
}

impl Settings {
    /// Adds what is promoted in `workspace`, and the accepted proposal that is to be tried against it.
    pub fn learn_from(&mut self, workspace: &Workspace, shadow: Option<&str>) -> Result<()> {
        let mut learnings = Learnings::load(workspace)?;
        self.learnings = learnings.in_force(workspace)?;
        let on_trial = shadow.map(|id| awaiting(&mut learnings, id)).transpose()?;
        self.shadow = on_trial.map(|it| Shadow { id: it.id.clone(), effect: it.effect.clone() });
        Ok(())
    }
}

/// The gates are worked out anew from the report's single results.
pub fn promote(workspace: &Workspace, id: &str, report: &Path) -> Result<Learning> {
    let matrix = Matrix::read(report, MIN_PAIRS)?;
    Learnings::update(workspace, |learnings| {
        let learning = awaiting(learnings, id)?;
        let refuse = |why: &str| {
            Problem::new(
                "not-eligible",
                format!("{id} is not promoted: {why}"),
                format!("`ues eval-pi --shadow {id}` measures it"),
            )
        };
        let is_its = matrix.settings.shadow.as_ref().is_some_and(|it| it.id == id && it.effect == learning.effect);
        ensure!(is_its, refuse("the report is not of its shadow benchmark"));
        let confidence = matrix.summary.as_ref().and_then(|summary| summary.confidence.as_ref());
        let Some(confidence) = confidence.filter(|_| matrix.coverage_complete) else {
            bail!(refuse("some trials lack an arm"))
        };
        let failed: Vec<&str> = confidence.checks.iter().filter(|(_, holds)| !**holds).map(|(name, _)| *name).collect();
        ensure!(failed.is_empty(), refuse(&format!("the gate fails on {}", failed.join(", "))));
        let shown = format!(
            "{} tasks won and {} lost with {}, p = {:.3}",
            confidence.wins, confidence.losses, matrix.settings.model, confidence.p_value
        );
        learning.promote(workspace, shown).map(|()| learning.clone())
    })
}

pub fn withdraw(workspace: &Workspace, id: &str) -> Result<Learning> {
    Learnings::update(workspace, |learnings| {
        let learning =
            learnings.accepted.iter_mut().find(|it| it.id == id).ok_or_else(|| unknown(id, "accepted proposal"))?;
        (learning.status, learning.promotion) = (Status::Withdrawn, None);
        Ok(learning.clone())
    })
}
