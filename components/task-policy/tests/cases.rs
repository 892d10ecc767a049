//! `cases.jsonl` and `intents.jsonl` hold model-labelled tasks.

use ues_builtin_task_policy::{Repository, Risk, classify};

const NO_REPOSITORY: Repository = Repository { files: 0, changed_files: 0, packages: 0, stacks: Vec::new() };

fn name(value: &dyn std::fmt::Debug) -> String {
    format!("{value:?}").rsplit(':').next().unwrap_or_default().to_lowercase()
}

#[test]
fn labelled_tasks_get_their_profile_risk_intent_and_browser() {
    let mut wrong = Vec::new();
    for line in include_str!("cases.jsonl").lines() {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        let decision = classify(case["task"].as_str().unwrap(), NO_REPOSITORY);
        let got = serde_json::json!([
            name(&decision.profile),
            decision.risk == Risk::High,
            decision.browser,
            name(&decision.intent)
        ]);
        let want = serde_json::json!([case["profile"], case["highRisk"], case["browser"], case["intent"]]);
        if got != want {
            wrong.push(format!("got {got}, want {want}: {}", case["task"]));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn code_and_pasted_issues_are_not_taken_for_requests() {
    let misread = include_str!("intents.jsonl").lines().filter_map(|line| {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        let intent = name(&classify(case["task"].as_str().unwrap(), NO_REPOSITORY).intent);
        (case["intent"] != intent).then(|| format!("got {intent}: {line}\n"))
    });
    assert_eq!(misread.collect::<String>(), "");
}

#[test]
fn an_issue_about_something_sensitive_is_high_risk() {
    let task =
        "Old password works\n**Describe the bug**\nAfter a reset, the docs say that it expires, and it does not.";
    assert_eq!(classify(task, NO_REPOSITORY).risk, Risk::High);
}

#[test]
fn only_a_task_that_asks_for_it_lets_tests_be_edited() {
    for task in [
        "The fee test is outdated; update it",
        "Raise the limit and update the tests",
        "cap nhat test cho ham tinh phi",
    ] {
        assert!(classify(task, NO_REPOSITORY).edits_tests, "{task}");
    }
    for task in [
        "Fix the failing test",
        "Update total so the test passes",
        "Change it to satisfy the tests",
        "Fix the fee. Do not change the tests.",
        "doi ham de test qua",
    ] {
        assert!(!classify(task, NO_REPOSITORY).edits_tests, "{task}");
    }
}

#[test]
fn diacritics_do_not_change_the_decision() {
    let composed = classify("Đổi mật khẩu", NO_REPOSITORY);
    assert_eq!(composed.risk, Risk::High);
    for task in ["Đo\u{302}\u{309}i ma\u{323}\u{302}t kha\u{302}\u{309}u", "Doi mat khau"] {
        assert_eq!(classify(task, NO_REPOSITORY), composed, "{task}");
    }
}

#[test]
fn a_request_counts_before_or_after_a_long_paste() {
    let (request, paste) = ("Change how passwords are hashed.", "12:00:01 worker é ready\n".repeat(3000));
    for task in [format!("{request}\n{paste}"), format!("{paste}\n{request}")] {
        assert_eq!(classify(&task, NO_REPOSITORY).risk, Risk::High);
    }
}

#[test]
fn the_words_of_a_symptom_do_not_make_a_fix_broad() {
    let is_broad = |task| classify(task, NO_REPOSITORY).signals.iter().any(|signal| signal.name == "broad-change");
    assert!(!is_broad("The export is wrong. The last two pages are blank."));
    assert!(is_broad("The export is wrong. Fix it across all modules."));
}
