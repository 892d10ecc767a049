//! `ues models`, and the routing that runs get from it.

use serde_json::{Value, json};

use crate::support::*;

fn routed(project: &Project, args: &[&str]) -> Value {
    project.ok(&[&["model-policy"], args].concat())["model"].clone()
}

fn tiered() -> Project {
    let project = Project::python();
    project.ok(&["models", "set", "standard", "test/large"]);
    project.ok(&["models", "set", "heavy", "test/larger#high"]);
    project
}

#[test]
fn a_role_gets_its_tier_or_that_of_the_task_and_off_means_one_model() {
    let project = tiered();
    assert_eq!([routed(&project, &["executor"]), routed(&project, &["ues-architect"])], ["test/large", "test/larger"]);
    assert_eq!(routed(&project, &["executor", "--text", "Rewrite the password hashing"]), "test/larger");
    project.ok(&["models", "role", "executor", "heavy"]);
    assert_eq!(routed(&project, &["executor"]), "test/larger");
    assert_eq!(project.ok(&["models", "off"])["enabled"], false);
    assert_eq!(routed(&project, &["executor"]), Value::Null);
    project.ok(&["models", "on"]);
    assert_eq!(project.ok(&["models", "status"])["tiers"]["heavy"], "test/larger#high");
}

#[test]
fn a_model_that_lacks_a_required_capability_is_passed_over() {
    let project = tiered();
    let visual = ["executor", "--text", "Make the button match the screenshot"];
    assert_eq!(routed(&project, &visual), "test/large");
    project.ok(&["models", "capability", "test/large", "--vision", "off"]);
    assert_eq!([routed(&project, &visual), routed(&project, &["executor"])], ["test/larger", "test/large"]);
}

#[test]
fn a_record_counts_only_once_its_confidence_bound_is_clear() {
    let project = tiered();
    let task = ["executor", "--text", TASK];
    for round in 1..=12 {
        for (model, passed) in [("test/large", "false"), ("test/larger", "true")] {
            project.ok(&["models", "observe", model, "--task-class", "debugging", "--passed", passed]);
        }
        assert!(round > 3 || routed(&project, &task) == "test/large");
    }
    assert_eq!(routed(&project, &task), "test/larger");
}

#[test]
fn a_run_says_which_model_plays_a_role_adds_to_the_record_and_obeys_a_named_model() {
    let project = Project::python();
    project.ok(&["models", "set", "heavy", "test/larger"]);
    project.ok(&["models", "role", "verifier", "heavy"]);
    let run = project.run(TASK, &[], Script::running(&[FIX]));
    assert_eq!(run.is("PASS", "verified").openings("verifier")[0].model(), "larger");
    assert!(run.stderr.contains("the verifier uses test/larger"));
    let record = project.ok(&["models", "status"])["performance"]["test/large"]["debugging"].take();
    assert_eq!(json!([record["samples"], record["passed"]]), json!([1, 1]));

    project.sh("git checkout -q .");
    let pinned = project.run(TASK, &["--model", "test/large"], Script::running(&[FIX]));
    assert!(pinned.is("PASS", "verified").requests.iter().all(|request| request.model() == "large"));
}

#[test]
fn a_routed_model_that_pi_lacks_is_reported_and_not_swapped() {
    let project = Project::python();
    project.ok(&["models", "set", "standard", "test/gone"]);
    let run = project.run(TASK, &[], Script::running(&[FIX]));
    assert!(run.json["verdict"] == "BLOCKED" && run.stdout.contains("test/gone") && run.requests.is_empty());
}

#[test]
fn an_edited_policy_may_use_any_letter_case_and_a_misspelt_key_is_named() {
    let project = Project::python();
    let edited = r#"{"tiers": {"Heavy": "test/larger"}, "roleTiers": {"verifier": "HEAVY"}, "maxEscalation": 0}"#;
    write(&project.home.join(".config/ues/.ues/model-policy.json"), edited);
    let status = project.ues(&["models", "status"]);
    assert_eq!(status.json["tiers"]["heavy"], "test/larger");
    assert_eq!(status.json["roleTiers"]["verifier"], "heavy");
    assert!(status.stderr.contains("change nothing: maxEscalation"), "{}", status.stderr);
}
