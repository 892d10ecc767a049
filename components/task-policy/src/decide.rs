//! Weighs the signals in a task, and sets the budgets.

use crate::lexicon::*;
use crate::reading::Reading;
use crate::{Decision, Intent, Profile, Repository, Risk, Signal};

/// In characters. A longer request that points nowhere is seldom one edit.
const SHORT_TASK: usize = 70;

pub fn classify(task: &str, repository: Repository) -> Decision {
    let reading = Reading::of(&ues_words::ends(task));
    let intent = reading.intent();
    let writes = intent != Intent::Question;
    let mut signals = Vec::new();
    let mut raise = |name: &str, weight: i32, evidence: Option<String>| {
        let raised = evidence.is_some();
        signals.extend(evidence.map(|evidence| Signal { name: name.into(), weight, evidence }));
        raised
    };
    let fact = |holds: bool, evidence: String| holds.then_some(evidence);

    let sensitive = raise("high-risk-operation", 4, reading.sensitive_change(intent));
    let declared = raise("declared-high-risk", 4, reading.find(HIGH_RISK).filter(|_| writes));
    let small = reading.is_cosmetic();
    let scale: Vec<String> = [WHOLE, STAGED, REBUILDS].into_iter().filter_map(|words| reading.find(words)).collect();
    let studies = reading.find(STUDIES).filter(|_| !small);
    let is_long = (writes || studies.is_some()) && !small && scale.len() >= 2;
    raise("explicit-long-horizon", 4, scale.first().filter(|_| is_long).cloned());
    raise("no-behaviour-change", -2, fact(small, "only docs, comments, names or layout".into()));

    let (files, length) = (reading.text.files.len(), reading.text.length);
    let sizeable = writes && !small;
    let is_tweak = reading.is_tweak();
    // The pages or modules that a symptom speaks of say nothing of the size of its fix.
    let breadth = if intent == Intent::Fix { reading.find_requested(BROAD) } else { reading.find(BROAD) };
    let breadth = breadth.or_else(|| scale.first().filter(|_| !is_long && !is_tweak).cloned());
    let broad = raise("broad-change", 2, breadth.filter(|_| sizeable));
    let inquiry = if writes {
        reading.find(INVESTIGATES).filter(|_| !small)
    } else {
        studies.filter(|_| files != 1 && length > SHORT_TASK || reading.find(INVESTIGATES).is_some())
    };
    let investigates = raise("debugging", 2, inquiry);
    let pointed = files == 1 || is_tweak || reading.cites_lint() || reading.find(POINTED).is_some();
    let bounded = pointed && !broad && !investigates && !reading.changes_and_tests() && reading.requests() <= 2;
    raise(
        "single-file-bounded",
        -1,
        fact(bounded && !small && intent != Intent::Sweep, "it points at one place".into()),
    );
    raise("open-ended", 3, fact(intent == Intent::Sweep, "it asks to fix whatever is broken".into()));
    let unbounded = sizeable && !bounded;
    raise(
        "unlocated-bug",
        2,
        fact(unbounded && intent == Intent::Fix && !investigates, "it gives a symptom, and not its place".into()),
    );
    let is_large = reading.wanted_clauses() > 1 || length > SHORT_TASK || intent == Intent::Preserve;
    raise(
        "several-parts",
        2,
        fact(unbounded && is_large && !broad && intent != Intent::Fix, "it asks for more than one edit".into()),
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
    let browser = raise("needs-browser", 0, reading.needs_browser(intent));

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
