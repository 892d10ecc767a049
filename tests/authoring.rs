//! From `ues component new` to a run, in each language.

use std::path::PathBuf;

use crate::support::guests::{source, with_toolchain};
use crate::support::*;

const KINDS: [&str; 7] =
    ["gate", "test-runner", "proposer", "task-policy", "compactor", "capability-provider", "skill-compiler"];

/// Its dependencies are those that are installed or built already.
fn new(project: &Project, kind: &str, language: &str) -> PathBuf {
    let dir = project.home.join(format!("my-{kind}"));
    project.ok(&["component", "new", kind, dir.to_str().unwrap(), "--lang", language]);
    match language {
        "rust" => drop(std::fs::copy(source("components/Cargo.lock"), dir.join("Cargo.lock")).unwrap()),
        "typescript" => {
            let installed = std::env::var("UES_TEST_JCO_MODULES").expect("`./dev test` provides jco");
            project.sh(&format!("ln -s '{installed}' ~/my-{kind}/node_modules"));
        }
        _ => {}
    }
    dir
}

fn test(project: &Project, dir: &PathBuf) -> Outcome {
    Outcome::of(with_toolchain(project.command(UES).args(["component", "test"]).arg(dir)).output().unwrap(), None)
}

#[track_caller]
fn conforms(project: &Project, dir: &PathBuf) {
    let outcome = test(project, dir);
    assert_eq!(outcome.json["ok"], true, "{outcome:?}");
}

#[test]
fn a_new_rust_project_of_each_kind_conforms_and_a_policy_adjusts_a_run() {
    let project = Project::python().with(&[("pyproject.toml", "")]);
    KINDS.iter().for_each(|kind| conforms(&project, &new(&project, kind, "rust")));
    project.fails(&["component", "new", "compactor", "../home/my-compactor"], "nothing was written");

    let migration = ["task-policy", "Write a migration that drops the old orders table"];
    let usual = project.ok(&migration);
    project.ok(&["component", "use", "../home/my-task-policy/my-task-policy.wasm"]);
    assert_eq!(project.ok(&migration), usual);
    let outcome = project.attempt(&format!("{TASK} The ledger shows it."), &[FIX]);
    assert_eq!(outcome.is("PASS", "verified").json["profile"], "deep");
    let verdict = project.ok(&["trace", "show"])["events"].as_array().unwrap().last().unwrap()["payload"].clone();
    for record in [&outcome.json, &outcome.json["receipts"][0], &verdict] {
        assert_eq!(record["components"][1]["name"], "my-task-policy");
        assert_eq!(
            record["components"][1]["sha256"],
            project.ok(&["component", "inspect", "my-task-policy"])["sha256"]
        );
    }
}

#[test]
fn a_python_gate_fails_a_change_and_keeps_its_bytes_until_its_source_changes() {
    let project = Project::python();
    let dir = new(&project, "gate", "python");
    conforms(&project, &dir);
    let built = std::fs::read(dir.join("my-gate.wasm")).unwrap();
    conforms(&project, &dir);
    assert!(std::fs::read(dir.join("my-gate.wasm")).unwrap() == built);
    project.ok(&["component", "use", "../home/my-gate/my-gate.wasm", "--set", "words=HACK"]);
    project.attempt(TASK, &[FIX, &append("library/fees.py", "# HACK")]).is("FAIL", "gate-failed");

    project.sh(r#"sed -i 's/given = .*/raise ValueError("no words today")/' ~/my-gate/review.py"#);
    let broken = test(&project, &dir);
    assert!(broken.status == Some(1) && broken.stdout.contains("no words today"), "{broken:?}");
}

#[test]
fn a_typescript_proposer_mends_what_the_built_in_one_cannot() {
    let test = "import unittest\nfrom loans import days\n\n\nclass Loans(unittest.TestCase):
    def test_days(self):\n        self.assertEqual([days(1), days(2)], [28, 56])\n";
    let project =
        Project::new(&[("loans.py", "def days(renewals):\n    return renewals * 10\n"), ("test_loans.py", test)]);
    let run = || {
        project.run_with(
            "A loan lasts 28 days. Fix loans.py.",
            &["--strategy", "direct", "--max-attempts", "1"],
            |request| text(if request.role() == "executor" { "" } else { " PASS" }),
        )
    };
    run().is("FAIL", "no-change");
    conforms(&project, &new(&project, "proposer", "typescript"));
    project.ok(&["component", "use", "../home/my-proposer/my-proposer.wasm"]);
    run().is("PASS", "verified");
}
