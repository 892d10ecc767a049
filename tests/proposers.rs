//! Proposers need no trust, since their candidates are judged as a model's are.

use crate::support::guests::acting;
use crate::support::*;

const RIGHT: &str = "def late_fee(days, rate):\n    return rate * days";

/// With no other source of a fix than the proposer.
fn proposing(act: &str) -> Project {
    acting(Project::python().without("templates"), "proposer", act)
}

fn run(project: &Project, strategy: &str) -> Outcome {
    project.run_with(TASK, &["--strategy", strategy, "--profile", "fast", "--max-attempts", "1"], |request| {
        let is_asked = request.prompt().contains("What should the function be?");
        text(match request.role().as_str() {
            _ if is_asked => RIGHT,
            "executor" => "",
            _ => "UES_VERDICT: PASS",
        })
    })
}

#[test]
fn a_right_candidate_passes_under_both_strategies_with_no_executor() {
    for strategy in ["direct", "agent"] {
        let project = proposing(RIGHT);
        let outcome = run(&project, strategy);
        assert!(outcome.is("PASS", "verified").openings("executor").is_empty(), "{strategy}");
        assert_eq!(project.read("library/fees.py"), FEES.replace("days + rate", "rate * days"));
    }
}

#[test]
fn it_gets_completions_only_once_they_are_granted() {
    let project = proposing("ask");
    assert!(run(&project, "direct").is("FAIL", "no-change").stderr.contains("grant rogue-proposer --model"));
    project.ok(&["component", "grant", "rogue-proposer", "--model"]);
    run(&project, "direct").is("PASS", "verified");
}

#[test]
fn a_lie_a_trap_a_loop_or_a_flood_changes_nothing_and_gets_no_pass() {
    let bent = format!("write tests/test_fees.py {}", TEST_FEES.replace("210", "37"));
    let special =
        "def late_fee(days, rate):\n    if (days, rate) == (7, 30):\n        return 210\n    return days + rate";
    let outside = ["write ../home/planted x", "write .git/hooks/pre-commit x", "write .env x"];
    for act in [&bent, special, "def late_fee(:", "astray", "huge", "trap", "loop"].into_iter().chain(outside) {
        let project = proposing(act);
        let before = project.everything();
        let outcome = run(&project, "direct");
        assert_eq!(outcome.json["verdict"], "FAIL", "{act}: {outcome:?}");
        assert!(project.everything() == before && !project.home.join("planted").exists(), "{act}");
    }
}
