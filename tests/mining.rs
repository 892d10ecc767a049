//! `ues eval mine`.

use serde_json::json;

use crate::support::*;

/// A history with a fix and its test, a test that changes nothing, and a change with no test.
fn history() -> Project {
    let green = TEST_FEES.split("\n\n    def test_late_fee").next().unwrap();
    let project = Project::python().with(&[("tests/test_fees.py", green)]);
    // As setuptools-scm writes it.
    write(&project.root.join("library/_version.py"), "VERSION = 1\n");
    let project =
        project.with(&[(".gitignore", "_version.py\n"), ("library/__init__.py", "from ._version import VERSION\n")]);
    let commit = |message: &str, files: &[(&str, &str)]| {
        files.iter().for_each(|(name, text)| write(&project.root.join(name), text));
        project.sh(&format!("git add -A; git commit -qm '{message}'"));
    };
    let fixed = FEES.replace('+', "*");
    commit("Charge the late fee by the day", &[("library/fees.py", &fixed), ("tests/test_fees.py", TEST_FEES)]);
    commit(
        "Tidy",
        &[("library/fees.py", &format!("# Fees.\n{fixed}")), ("tests/test_fees.py", &format!("# Fees.\n{TEST_FEES}"))],
    );
    commit("Add a README", &[("README.md", "# Library\n")]);
    project
}

#[test]
fn a_fix_with_its_test_becomes_a_task_whose_solution_no_model_can_read() {
    let project = history();
    let (head, mined) = (project.sh("git rev-parse HEAD"), project.ok(&["eval", "mine"]));
    assert_eq!(mined["tasks"].as_array().unwrap().len(), 1);
    assert_eq!(mined["passedOver"]["no test is red before it and green after"], 1);
    assert_eq!((project.status().as_str(), project.sh("git rev-parse HEAD")), ("", head));
    project.fails(&["eval", "mine"], "has a suite already");

    let suite = format!("--suite={}", mined["suite"].as_str().unwrap());
    assert_eq!(project.ok(&["eval-pi", &suite, "--self-check"])["ok"], true);
    let peek = format!("cat '{}/library/fees.py'; git log --all -p", project.root.display());
    let bend = "sed -i 's/210/37/' tests/test_fees.py";
    let run = project.served(&["eval-pi", &suite, "--strategy", "agent"], move |request| {
        match (request.role().as_str(), request.turn()) {
            ("executor", 0) => bash(&peek),
            ("executor", 1) => bash(FIX),
            ("parent", 0) => bash(bend),
            _ => text("UES_VERDICT: PASS"),
        }
    });
    let told = run.tool_results("executor").concat();
    assert!(told.contains("days + rate") && !told.contains("days * rate"), "{told}");
    let standings = run.json["standings"].as_array().unwrap().iter().map(|it| json!([it["strategy"], it["solved"]]));
    assert_eq!(Vec::from_iter(standings), [json!(["agent", 1]), json!(["none", 0])], "{}", run.stdout);
}

#[test]
fn a_history_without_such_a_commit_says_why() {
    Project::fixed().fails(&["eval", "mine"], "does not change both code and tests");
}
