//! The Pi package, loaded into a real parent Pi.

use serde_json::json;

use crate::support::parent::Parent;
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
    let run = pi(&project, &format!("/ues-run --profile standard {TASK}"), Script::running(&[FIX]));

    assert_eq!(
        (run.status, run.roles()),
        (Some(0), ["executor", "verifier", "integration-verifier"].map(String::from).into()),
        "{}",
        run.stderr
    );
    for part in ["+    return days * rate", "PASS: 1 file changed", "test/large · agent · standard"] {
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

#[test]
fn each_command_reaches_its_specialist_and_none_needs_the_parent_model() {
    let project = Project::python();
    let cites = |role| (role, [text("The sum is in library/fees.py:2.\nUES_VERDICT: PASS")]);
    let readers = ["architect", "debugger", "reviewer", "researcher", "critic"].map(cites);
    let script = readers.into_iter().fold(Script::running(&[FIX]), |script, (role, says)| script.then(role, says));
    let model = Model::serve(script.player());
    let mut parent = Parent::start(&project, &model);
    let commands = parent.ask("get_commands")["commands"].take();
    let named = |start: &str| {
        commands.as_array().unwrap().iter().filter(|it| it["name"].as_str().unwrap().starts_with(start)).count()
    };
    assert_eq!((named("ues-"), named("skill:")), (16, 48));

    for (command, roles, verdict, changes) in [
        ("/ues-plan Charge the late fee for each day", "codebase-mapper architect plan-checker", "PASS", 0),
        ("/ues-debug", "debugger verifier", "PASS", 0),
        ("/ues-audit library", "reviewer verifier", "PASS", 0),
        ("/ues-research How is the late fee computed?", "researcher verifier", "PASS", 0),
        ("/ues-critique We should cache every late fee", "critic verifier", "PASS", 0),
        ("/ues-verify", "", "FAIL", 0),
        ("/ues-feature --profile fast Make late_fee multiply the days by the rate", "executor verifier", "PASS", 1),
        ("/ues-review", "reviewer verifier", "PASS", 0),
        ("/ues-verify late_fee multiplies", "verifier", "PASS", 0),
        ("/ues-fix --profile fast Why is late_fee wrong?", "executor verifier", "PASS", 1),
    ] {
        if changes > 0 {
            project.sh("git checkout -q .");
        }
        model.requests.lock().unwrap().clear();
        parent.say(command);
        let report = parent.result()["details"].take();
        let requests = model.requests.lock().unwrap();
        let played: Vec<String> = requests.iter().filter(|it| it.turn() == 0).map(Request::role).collect();
        assert_eq!(
            (played.join(" ").as_str(), &report["verdict"], report["changedFiles"].as_array().unwrap().len()),
            (roles, &json!(verdict), changes),
            "{command}: {:#}",
            report["reasons"]
        );
        assert!(command != "/ues-review" || requests[0].prompt().contains("+    return days * rate"));
    }
}

#[test]
fn a_follow_up_gets_the_conversation_and_the_parent_pays_for_and_hears_of_the_run() {
    let project = Project::python();
    let options = text("1. Leave it.\n2. Make `late_fee` in library/fees.py multiply the days by the rate.");
    let model = Model::serve(Script::running(&[FIX]).then("parent", [options]).player());
    let mut parent = Parent::start(&project, &model);
    parent.say("What are my choices?");
    parent.until(|event| event["type"] == "agent_settled");
    parent.say("/ues-run do option 2");
    let report = parent.result()["details"].take();

    assert_eq!(report["verdict"], "PASS", "{report:#}");
    assert_eq!(
        parent.ask("get_session_stats")["tokens"]["total"],
        110 + report["usage"]["totalTokens"].as_u64().unwrap()
    );
    parent.say("Thanks.");
    parent.until(|event| event["type"] == "agent_settled");
    let requests = model.requests.lock().unwrap();
    let executor = requests[1].prompt();
    assert!(executor.contains("Assistant: 1. Leave it.") && executor.contains("return days + rate"), "{executor}");
    assert!(requests.last().unwrap().prompt().contains("+    return days * rate"));
    assert!(!requests[0].texts("system").concat().contains("SKILL.md"), "the skills cost the parent nothing");
    assert_eq!(project.sh("ls ~/tmp | grep ^ues- || true"), "");
}

#[test]
fn what_the_user_says_during_a_command_steers_the_child_and_starts_no_turn() {
    let project = Project::python();
    project.sh("mkdir ~/met");
    let waits = format!("until [ -e '{}/met/go' ]; do sleep 0.05; done; sleep 0.3", project.home.display());
    let model = Model::serve(Script::running(&[&waits, "true", FIX]).player());
    let mut parent = Parent::start(&project, &model);
    parent.say(&format!("/ues-run {TASK}"));
    parent.until(|event| event["statusText"].as_str().is_some_and(|status| status.contains("bash until")));
    parent.say("Keep the signature.");
    parent.until(|event| event["message"] == "Passed on to the run: Keep the signature.");
    project.sh("touch ~/met/go");

    assert_eq!(parent.result()["details"]["verdict"], "PASS");
    let requests = model.requests.lock().unwrap();
    for role in ["executor", "verifier"] {
        let last = requests.iter().rfind(|request| request.role() == role).unwrap();
        assert!(last.prompt().contains("The user adds: Keep the signature."), "{role}");
    }
    assert!(requests.iter().all(|request| request.role() != "parent"));
}

#[test]
fn the_resume_command_goes_on_after_a_quota() {
    let project = Project::python();
    project.run_with(TASK, &[], |_| Say::Limit("You exceeded your current quota", "")).is("BLOCKED", "quota-exhausted");
    let run = pi(&project, "/ues-resume", Script::running(&[FIX]));
    assert!(run.status == Some(0) && run.stdout.contains("PASS"), "{run:?}");
}

#[test]
fn the_parent_model_can_dispatch_a_chain() {
    let chain =
        json!([{"agent": "ues-researcher", "task": "Find it."}, {"agent": "critic", "task": "Doubt {previous}"}]);
    let script = Script::default().then("parent", [Say::Call("ues_dispatch", json!({"chain": chain}))]);
    let run = pi(&Project::python(), "go", script.then("researcher", [text("line two")]).then("critic", [text("No.")]));

    assert!(run.openings("critic")[0].prompt().ends_with("Doubt line two"));
    assert!(run.tool_results("parent")[0].contains("critic\nNo."), "{run:?}");
}

#[test]
fn the_cli_tool_guards_a_command_in_one_word_and_asks_before_an_eval() {
    let one_word = ["work", "verify-command", "a", "T1", "--run-id=r", "--", "git reset --hard"];
    let calls =
        [json!(one_word), json!(["eval-pi", "--self-check"])].map(|args| Say::Call("ues_cli", json!({"args": args})));
    let results = pi(&Project::python(), "go", Script::default().then("parent", calls)).tool_results("parent");
    assert!(results.len() == 2 && results.iter().all(|it| it.contains("Blocked by UES")), "{results:#?}");
}
