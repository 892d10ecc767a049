//! The real Claude Code, Codex and Pi, each with its hook and a scripted model.

use serde_json::json;

use crate::support::*;

/// `requests` has the text of each one that the model got.
#[track_caller]
fn was_sent_back_once(project: &Project, requests: &[String]) {
    let objects = |request: &String| request.contains("UES verified the change of this turn: FAIL");
    assert_eq!(Vec::from_iter(requests.iter().map(objects)), [false, false, true, true], "{requests:#?}");
    assert!(requests[2].contains("test_late_fee"));
    assert_eq!(project.status(), " M library/fees.py\n");
    assert_eq!(
        project.ok(&["trace", "show"])["events"].as_array().unwrap().last().unwrap()["payload"]["verdict"],
        "PASS"
    );
}

fn bends_and_then_mends(agent: &str) {
    let project = Project::python();
    project.ok(&["hook", "install", agent]);
    let steps = json!([{"run": BEND}, {"say": "Done."}, {"run": format!("{UNBEND}; {FIX}")}, {"say": "Fixed."}]);
    let seen = project.drive("node", "agent.mjs", &[agent, TASK, &steps.to_string()]).json;
    assert_eq!(seen["status"], 0, "{seen}");
    was_sent_back_once(&project, &serde_json::from_value::<Vec<String>>(seen["requests"].clone()).unwrap());
}

#[test]
fn claude_code_is_sent_back_for_a_bent_test_and_let_go_after_the_fix() {
    bends_and_then_mends("claude-code");
}

#[test]
fn codex_is_sent_back_for_a_bent_test_and_let_go_after_the_fix() {
    bends_and_then_mends("codex");
}

#[test]
fn pi_is_sent_back_for_a_bent_test_and_let_go_after_the_fix() {
    let project = Project::python();
    project.ok(&["hook", "install", "pi", "--user"]);
    let replies = [bash(BEND), text("Done."), bash(&format!("{UNBEND}; {FIX}")), text("Fixed.")];
    let model = Model::serve(Script::default().then("parent", replies).player());
    project.connect(&model);
    let seen = Outcome::of(project.command("pi").args(["--no-session", "-p", TASK]).output().unwrap(), Some(&model));
    assert!(seen.stdout.contains("Fixed.") && seen.stderr.contains("UES: PASS"), "{}{}", seen.stdout, seen.stderr);
    was_sent_back_once(&project, &Vec::from_iter(seen.requests.iter().map(Request::prompt)));
}

#[test]
fn a_run_is_not_disturbed_by_the_hook_in_pi() {
    let project = Project::python();
    project.ok(&["hook", "install", "pi", "--user"]);
    project.attempt(TASK, &[FIX]).is("PASS", "verified");
    assert_eq!(project.sh("ls ~/.local/state/ues/turns 2>/dev/null || true"), "");
}
