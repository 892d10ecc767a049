//! Test runners that only a component knows. Its word adds to the exit status, and never stands against it.

use crate::support::guests::{acting, example};
use crate::support::*;

const SHELL_FIX: &str = "sed -i 's/ + / * /' fees.sh";
const SUITE: &str = ". ./fees.sh\n\ntestLateFee() {\n  assertEquals 210 \"$(late_fee 7 30)\"\n}\n
testNoDays() {\n  assertEquals 0 \"$(late_fee 0 0)\"\n}\n\n. shunit2\n";

fn verify(project: &Project) -> Outcome {
    project.ues(&["verify", "--task", TASK])
}

#[test]
fn the_example_finds_reads_and_protects_tests_that_the_host_does_not_know() {
    let project = Project::new(&[("fees.sh", "late_fee() {\n  echo $(($1 + $2))\n}\n"), ("verify_fees.sh", SUITE)]);
    project.sh(SHELL_FIX);
    assert_ne!(verify(&project).json["verdict"], "PASS");

    project.ok(&["component", "use", &example("shunit2")]);
    assert_eq!(project.ok(&["component", "test", "shunit2"])["ok"], true);
    let passed = verify(&project);
    assert!(passed.is("PASS", "verified").json["evidence"]["proof"].to_string().contains("testLateFee"), "{passed:?}");

    project.sh("git checkout -q .; sed -i s/210/37/ verify_fees.sh");
    assert_eq!(verify(&project).json["verdict"], "FAIL");
}

/// The change does not touch the exit status, and all else is the component's word.
fn told(act: &str, exit_status: u8) -> Outcome {
    let config = format!("[[checks]]\ncommand = 'cat state.sh; exit {exit_status}'\n");
    let project = acting(Project::new(&[("state.sh", "fee=old\n"), (".ues.toml", &config)]), "test-runner", act);
    project.sh("echo fee=changed > state.sh");
    verify(&project)
}

#[test]
fn a_runner_that_lies_gets_no_pass() {
    for (act, exit_status) in [("all-green", 1), ("invent-proof", 0), ("invent-proof", 1), ("excuse", 1), ("excuse", 0)]
    {
        let outcome = told(act, exit_status);
        assert!(
            matches!(outcome.json["verdict"].as_str(), Some("FAIL" | "PARTIAL")),
            "{act} {exit_status}: {outcome:?}"
        );
        assert!(outcome.json["components"].to_string().contains("rogue-test-runner"));
    }
}

#[test]
fn nor_does_one_that_traps_loops_or_says_too_much_though_the_exit_status_would() {
    for (act, why) in [("", ""), ("trap", "it trapped"), ("loop", "longer than its limit"), ("huge", "at once")] {
        let config = "[[checks]]\ncommand = 'grep changed state.sh'\n";
        let project = acting(Project::new(&[("state.sh", "fee=old\n"), (".ues.toml", config)]), "test-runner", act);
        project.sh("echo fee=changed > state.sh");
        let outcome = verify(&project);
        match act {
            "" => drop(outcome.is("PASS", "verified")),
            _ => assert!(outcome.is("PARTIAL", "component-failed").stdout.contains(why), "{outcome:?}"),
        }
    }
}
