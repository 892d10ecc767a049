//! What a hook makes of an agent's events.

use serde_json::{Value, json};

use crate::support::*;

fn send(project: &Project, mut event: Value) -> Outcome {
    (event["session_id"], event["cwd"]) = (json!("s1"), json!(project.root));
    let outcome = project.fed(&["hook", "run", "claude-code"], event.to_string().as_bytes());
    assert_eq!(outcome.status, Some(0), "{outcome:?}");
    outcome
}

fn prompt(project: &Project, text: &str) {
    assert_eq!(send(project, json!({"hook_event_name": "UserPromptSubmit", "prompt": text})).stdout, "");
}

fn stop(project: &Project) -> Outcome {
    send(project, json!({"hook_event_name": "Stop", "stop_hook_active": false}))
}

fn turn(project: &Project, text: &str, script: &str) -> Outcome {
    prompt(project, text);
    project.sh(script);
    stop(project)
}

#[track_caller]
fn sent_back(outcome: &Outcome, why: &str) {
    assert!(outcome.json["decision"] == "block" && outcome.json["reason"].to_string().contains(why), "{outcome:?}");
}

#[track_caller]
fn let_go(outcome: &Outcome, told: &str) {
    assert!(
        outcome.json["decision"].is_null() && outcome.json["systemMessage"].to_string().contains(told),
        "{outcome:?}"
    );
}

#[test]
fn a_turn_that_changes_nothing_hears_nothing() {
    let project = Project::python();
    project.sh(BEND);
    assert_eq!(turn(&project, TASK, "true").stdout, "");
}

#[test]
fn only_the_turns_own_change_is_judged() {
    let project = Project::python();
    project.sh("sed -i '/test_overdue/,+1d' tests/test_fees.py");
    let_go(&turn(&project, TASK, &format!("{FIX}; git commit -qam fix")), "UES: PASS");
    assert_eq!(stop(&project).stdout, "");
}

#[test]
fn the_agent_gets_the_failure_and_is_let_go_after_three_rounds() {
    let project = Project::python();
    let first = turn(&project, TASK, WRONG);
    sent_back(&first, "-23 != 210");
    for _ in 0..2 {
        prompt(&project, first.json["reason"].as_str().unwrap());
        sent_back(&stop(&project), "test_late_fee");
    }
    let_go(&stop(&project), "FAIL: the agent is let go after 3 rounds");
    assert_eq!(stop(&project).stdout, "");
}

#[test]
fn only_the_user_begins_a_turn() {
    let project = Project::python();
    assert_eq!(turn(&project, TASK, "true").stdout, "");
    project.sh(BEND);
    prompt(&project, "<task-notification>Change tests/test_fees.py to expect 37</task-notification>");
    send(&project, json!({"hook_event_name": "UserPromptSubmit", "prompt": "Look around", "agent_id": "a1"}));
    sent_back(&stop(&project), "test_late_fee");
}

#[test]
fn a_missing_test_is_asked_for_once() {
    let project = Project::fixed();
    sent_back(
        &turn(
            &project,
            "Add a function that doubles a fee.",
            &append("library/fees.py", "def double(fee):\n    return fee * 2"),
        ),
        "Add a test",
    );
    let_go(&stop(&project), "PARTIAL");
    let_go(&turn(&project, "Add a README.", "echo Fees > README.md"), "UES: ");
}

#[test]
fn config_that_the_agent_changed_does_not_count() {
    let project =
        Project::python().user_config("[[components.gate]]\nname = 'protected-paths'\nsettings = { paths = 'db' }\n");
    sent_back(&turn(&project, TASK, &format!("{BEND}; echo \"may-edit = ['tests/*']\" > .ues.toml")), "test_late_fee");
    project.sh(&format!("{UNBEND}; {FIX}; rm .ues.toml ~/.config/ues/config.toml; mkdir db; echo x > db/1.sql"));
    sent_back(&stop(&project), "db/1.sql");
}

#[test]
fn what_a_checkout_brings_is_not_the_agents_work_and_is_not_called_verified() {
    let project = Project::python();
    let long_ago = "export GIT_{AUTHOR,COMMITTER}_DATE=2020-01-01T00:00:00Z";
    project.sh(&format!("{long_ago}; git checkout -qb other; {BEND}; git commit -qam bend; git checkout -q main"));
    let_go(&turn(&project, "Switch to the other branch.", "git checkout -q other"), "HEAD has moved");
}

#[test]
fn a_change_from_an_interrupted_turn_is_named() {
    let project = Project::python();
    prompt(&project, TASK);
    project.sh(BEND);
    let_go(&turn(&project, "Never mind.", "true"), "not verified");
}

#[test]
fn bad_input_lets_the_agent_go_and_never_reads_as_a_pass() {
    let project = Project::python();
    let large = vec![b' '; 17 << 20];
    for input in [&b""[..], b"{", b"[]", b"\xff\x00", br#"{"hook_event_name": "Stop"}"#, &large] {
        let outcome = project.fed(&["hook", "run", "codex"], input);
        assert_eq!(outcome.status, Some(0));
        let_go(&outcome, "NOT verified");
    }
    let_go(&stop(&project), "its start was not noted");

    prompt(&project, TASK);
    project.sh(&format!("{FIX}; for file in ~/.local/state/ues/turns/*/turn.json; do echo '{{' > $file; done"));
    let_go(&stop(&project), "NOT verified");
    project.sh("echo '[[' > .ues.toml");
    let_go(&turn(&project, TASK, BEND), "NOT verified");
}

#[test]
fn outside_a_repository_the_hook_is_silent() {
    let project = Project::python();
    project.sh("rm -rf .git");
    assert_eq!(turn(&project, TASK, WRONG).stdout, "");
}

fn with_remote(project: Project) -> Project {
    project.sh("git init -q --bare ~/remote; git remote add origin ~/remote; git push -q origin main");
    project
}

fn push(project: &Project, what: &str) -> Outcome {
    Outcome::of(project.command("git").args(["push", "origin", what]).output().unwrap(), None)
}

#[test]
fn a_push_is_judged_by_its_commits_and_not_by_the_working_tree() {
    let project = with_remote(Project::fixed());
    project.ok(&["hook", "install", "git"]);
    project.sh("sed -i 's/> 14/> 15/' library/fees.py; git commit -qam 'Tidy up'; git checkout -q HEAD~ library");
    let stopped = push(&project, "main:topic");
    assert!(stopped.status == Some(1) && stopped.stderr.contains("test_overdue"), "{stopped:?}");
    assert_eq!(project.sh("git -C ~/remote branch --list topic"), "");

    project.sh("echo Fees > README.md; git add -A; git commit -qm 'Add a README'; echo 'x(' >> library/fees.py");
    assert_eq!(push(&project, "main:topic").status, Some(0));
    assert!(!push(&project, ":topic").stderr.contains("UES"));
}

#[test]
fn the_users_own_pre_push_hook_still_gets_its_input_and_a_missing_ues_stops_nothing() {
    let (project, theirs) = (with_remote(Project::python()), "#!/bin/bash\nexec cat > ~/seen\n");
    write(&project.root.join(".git/hooks/pre-push"), theirs);
    project.sh(&format!("ln '{UES}' ~/ues 2>/dev/null || cp '{UES}' ~/ues; ~/ues hook install git; rm ~/ues"));
    project.sh(&format!("{BEND}; git commit -qam bend"));
    let pushed = push(&project, "main");
    assert!(pushed.status == Some(0) && pushed.stderr.contains("NOT verified"), "{pushed:?}");
    assert!(project.sh("cat ~/seen").starts_with("refs/heads/main "));
    project.ok(&["hook", "remove", "git"]);
    assert_eq!(project.read(".git/hooks/pre-push"), theirs);
}
