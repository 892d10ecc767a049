//! Runs that change nothing.

use serde_json::json;

use crate::support::*;

const QUESTION: &str = "When is a book overdue?";
const SWEEP: &str = "kiểm tra project, tìm lỗi, sửa lỗi cần thiết và chạy test xác minh";

fn answering(answer: &str) -> Script {
    Script::default().then("executor", [text(answer)])
}

#[test]
fn a_question_gets_an_answer_with_checked_citations_and_changes_nothing() {
    let project = Project::python();
    let run = project.run(
        QUESTION,
        &[],
        Script::default().then("executor", [bash(FIX), text("After 14 days (`library/fees.py:6`).")]),
    );

    run.is("PASS", "answered");
    assert_eq!(run.json["citations"], json!([{"path": "library/fees.py", "line": 6, "text": "return days > 14"}]));
    assert_eq!(
        (run.requests[0].tools(), project.status()),
        (vec!["read", "bash", "ues_code", "ues_evidence_get"], String::new())
    );
    assert!(run.requests[0].prompt().contains("6:     return days > 14"));
}

#[test]
fn an_answer_that_cites_what_does_not_exist_fails() {
    for answer in ["See library/fees.py:60.", "See library/loans.py:2."] {
        let run = Project::python().run(QUESTION, &["--max-attempts", "1"], answering(answer));
        assert!(run.is("FAIL", "bad-citation").json["answer"] == answer && run.json["citations"].is_null());
    }
}

#[test]
fn an_answer_without_citations_gets_those_of_the_code_that_it_names_or_is_partial() {
    let run =
        Project::python().run(QUESTION, &["--strategy", "direct"], answering("is_overdue says so after 14 days."));
    assert_eq!(run.is("PASS", "answered").json["citations"][0]["line"], 5);
    Project::python().run(QUESTION, &[], answering("After two weeks.")).is("PARTIAL", "no-citations");
}

#[test]
fn a_sweep_that_finds_nothing_says_what_ran_in_the_users_language() {
    for strategy in ["agent", "direct"] {
        let run = Project::fixed().run(SWEEP, &["--strategy", strategy], Script::default());
        let answer = run.is("PASS", "answered").json["answer"].as_str().unwrap();
        assert!(answer.starts_with("Đã chạy `python3 -m unittest`") && answer.contains("2 test"), "{answer}");
    }
    Project::new(&[("library/fees.py", FEES)]).run(SWEEP, &[], Script::default()).is("PARTIAL", "no-tests");
}

#[test]
fn a_sweep_targets_every_red_check() {
    let project = Project::python().with(&[("library/fees.py", &FEES.replace("> 14", "> 41"))]);
    project.attempt(SWEEP, &[FIX]).is("FAIL", "target-red");
    project.attempt(SWEEP, &[FIX, "sed -i 's/> 41/> 14/' library/fees.py"]).is("PASS", "verified");
}

#[test]
fn a_sweep_may_keep_to_the_tests_that_it_names() {
    let project = Project::python()
        .with(&[("tests/test_loans.py", "import unittest\n\n\ndef test_renewal():\n    assert False\n")]);
    for task in ["Make the fees tests pass", "Fix the failing test test_late_fee"] {
        project.attempt(task, &[FIX]).is("PASS", "pre-existing-failure");
        project.sh("git checkout -q .");
    }
    project.attempt("Make all the tests pass, starting with the fees tests", &[FIX]).is("FAIL", "target-red");
}
