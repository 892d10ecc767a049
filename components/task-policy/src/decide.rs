//! Weighs the signals in a task, and sets the budgets.

use crate::lexicon::*;
use crate::reading::Reading;
use crate::{Decision, Intent, Profile, Repository, Risk, Signal};

/// Only this much of a task is read. What follows in a longer one is pasted material.
const MAX_TASK_BYTES: usize = 16 * 1024;

pub fn classify(task: &str, repository: Repository) -> Decision {
    let reading = Reading::of(&task[..task.floor_char_boundary(MAX_TASK_BYTES)]);
    let intent = reading.intent();
    let writes = intent != Intent::Question;
    let mut signals = Vec::new();
    let mut raise = |name: &str, weight: i32, evidence: Option<String>| {
        let raised = evidence.is_some();
        signals.extend(evidence.map(|evidence| Signal { name: name.into(), weight, evidence }));
        raised
    };
    let fact = |holds: bool, evidence: String| holds.then_some(evidence);

    let sensitive = raise("high-risk-operation", 4, reading.sensitive_change());
    let declared = raise("declared-high-risk", 4, reading.find(HIGH_RISK).filter(|_| writes));
    let scale = [WHOLE, STAGED, REBUILDS].map(|words| reading.find(words));
    let is_long = writes && !reading.is_cosmetic() && scale.iter().flatten().count() >= 2;
    raise("explicit-long-horizon", 4, scale.iter().flatten().next().filter(|_| is_long).cloned());

    let (files, length) = (reading.text.files.len(), reading.text.length);
    let small =
        raise("no-behaviour-change", -2, fact(reading.is_cosmetic(), "only docs, comments, names or layout".into()));
    let broad = raise(
        "broad-change",
        2,
        reading.find(BROAD).filter(|_| writes && !small).or(scale
            .iter()
            .flatten()
            .next()
            .filter(|_| writes && !small && !is_long)
            .cloned()),
    );
    let investigates = raise(
        "debugging",
        2,
        reading.find(INVESTIGATES).filter(|_| !small && (writes || reading.wanted_clauses() > 1)),
    );
    let pointed = files == 1
        || reading.text.has_trace && length < 60 && reading.find("this, nay").is_some()
        || reading.find(POINTED).is_some();
    let bounded = pointed && !broad && !investigates && !reading.repairs_and_tests();
    raise("single-file-bounded", -1, fact(bounded && !small, "it points at one place".into()));
    raise("open-ended", 3, fact(intent == Intent::Sweep, "it asks to fix whatever is broken".into()));
    raise(
        "unlocated-bug",
        2,
        fact(intent == Intent::Fix && !bounded && !investigates, "it gives a symptom, and not its place".into()),
    );
    let is_large =
        reading.wanted_clauses() > 1 || length > 90 || reading.repairs_and_tests() || intent == Intent::Preserve;
    raise(
        "several-parts",
        2,
        fact(
            writes && is_large && !bounded && !small && !broad && intent != Intent::Fix,
            "it asks for more than one edit".into(),
        ),
    );
    raise("several-files", 1, fact(files > 2, format!("{files} files are named")));
    raise("medium-request-text", 1, fact(length > 250, format!("{length} characters")));
    raise("long-request-text", 1, fact(length > 700, format!("{length} characters")));
    raise(
        "many-changed-files",
        1,
        fact(writes && repository.changed_files > 12, format!("{} uncommitted files", repository.changed_files)),
    );
    raise("large-repository", 1, fact(repository.files > 1500, format!("{} files", repository.files)));
    raise("monorepo", 1, fact(repository.packages > 3, format!("{} packages", repository.packages)));
    let browser = raise("needs-browser", 0, reading.find(BROWSER).filter(|_| writes && !small));

    let score: i32 = signals.iter().map(|signal| signal.weight).sum();
    let risk = match score {
        _ if sensitive || declared => Risk::High,
        3.. => Risk::Medium,
        _ => Risk::Low,
    };
    let (profile, context_budget, max_skills, check_timeout_seconds) = match score {
        _ if risk == Risk::High => (Profile::Deep, 48_000, 5, 900),
        _ if is_long => (Profile::Deep, 48_000, 5, 600),
        2.. => (Profile::Standard, 20_000, 4, 300),
        _ => (Profile::Fast, 8_000, 2, 120),
    };
    Decision {
        profile,
        risk,
        intent,
        browser,
        edits_tests: reading.edits_tests(),
        max_attempts: if risk == Risk::High { 2 } else { 3 },
        context_budget,
        max_skills,
        check_timeout_seconds,
        domains: reading.domains().into_iter().map(String::from).collect(),
        signals,
    }
}
