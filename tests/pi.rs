//! The Pi package, loaded into a real parent Pi.

use serde_json::json;

use crate::support::*;

fn pi(project: &Project, prompt: &str, script: Script) -> Outcome {
    let model = Model::serve(script.player());
    project.connect(&model);
    project.sh(&format!("pi install '{}'", env!("CARGO_MANIFEST_DIR")));
    Outcome::of(project.command("pi").args(["--no-session", "-p", prompt]).output().unwrap(), Some(&model))
}

#[test]
fn the_slash_command_needs_no_parent_turn_and_takes_the_same_flags() {
    let project = Project::python();
    let run = pi(&project, &format!("/ues-run --profile deep {TASK}"), Script::running(&[FIX]));

    assert_eq!((run.status, run.roles()), (Some(0), vec!["executor".into(), "verifier".into()]), "{}", run.stderr);
    for part in ["+    return days * rate", "PASS: 1 file changed", "test/large · agent · deep"] {
        assert!(run.stdout.contains(part), "{}", run.stdout);
    }
    assert!(run.stderr.contains("baseline"));
    assert_eq!(project.sh("ls -A ~/pi/sessions/* 2>/dev/null || true"), "");
}

#[test]
fn the_slash_command_exits_nonzero_without_pass() {
    let run = pi(&Project::python(), &format!("/ues-run {TASK} --max-attempts 1"), Script::running(&[WRONG]));
    assert!(run.status == Some(1) && run.stdout.contains("[target-red]"), "{run:?}");
}

#[test]
fn the_parent_model_can_call_both_tools_but_not_a_risky_command() {
    let project = Project::python();
    let calls = [
        Say::Call("ues_cli", json!({"args": ["guard", "--", "echo $(touch hacked)"]})),
        Say::Call("ues_execute", json!({"task": TASK})),
        bash("git reset --hard"),
    ];
    let results = pi(&project, "go", Script::running(&[FIX]).then("parent", calls)).tool_results("parent");

    assert!(
        results[0].starts_with("exitCode: 0") && results[1].contains("PASS") && results[2].contains("discards work"),
        "{results:#?}"
    );
    assert_eq!(project.status(), " M library/fees.py\n");
}

#[test]
fn a_provider_that_an_extension_registers_reaches_the_children() {
    let project = Project::python();
    let model = Model::serve(Script::running(&[FIX]).player());
    project.connect(&model);
    let cost = json!({"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0});
    let own = json!({"id": "own", "name": "own", "reasoning": false, "input": ["text"], "cost": cost, "contextWindow": 100_000, "maxTokens": 1000});
    let provider = json!({"baseUrl": model.url(), "api": "openai-completions", "apiKey": "none", "models": [own]});
    write(
        &project.home.join("pi/extensions/own.ts"),
        &format!("export default (pi) => pi.registerProvider('custom', {provider});"),
    );
    let settings = project.sh("cat ~/pi/settings.json");

    project.ues(&["run", TASK, "--model", "custom/own", "--thinking", "off"]).is("PASS", "verified");
    assert_eq!(project.sh("cat ~/pi/settings.json"), settings);
}
