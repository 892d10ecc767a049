//! Choosing and installing components, and the examples.

use serde_json::{Value, json};

use crate::support::guests::{example, rogue, rogue_module};
use crate::support::*;

fn selected(project: &Project, flags: &[&str], kind: &str) -> Vec<(Value, Value)> {
    let listing = project.ok(&[&["component", "list"], flags].concat());
    let in_use =
        listing["components"].as_array().unwrap().iter().filter(|it| it["kind"] == kind && it["selected"] == true);
    in_use.map(|it| (it["source"].clone(), it["selectedBy"].clone())).collect()
}

#[test]
fn a_flag_beats_the_project_which_beats_the_user_which_beats_the_built_in() {
    let project = Project::python().user_config("# mine\r\n[confinement]\r\nwritable = []\r\n");
    let chosen = |flags: &[&str]| selected(&project, flags, "task-policy");
    assert_eq!(chosen(&[]), [(json!("builtin"), json!("default"))]);

    project.ok(&["component", "use", &rogue("task-policy")]);
    assert_eq!(chosen(&[]), [(json!("installed"), json!("user"))]);
    assert!(project.sh("cat ~/.config/ues/config.toml").starts_with("# mine\r\n[confinement]\r\n"));

    project.sh(&format!("mkdir tools; cp '{}' tools/policy.wasm", rogue("task-policy")));
    project.ok(&["component", "use", "--project", "tools/policy.wasm"]);
    assert_eq!(chosen(&[]), [(json!("file"), json!("project"))]);
    assert_eq!(chosen(&["--component", "task-policy=builtin"]), [(json!("builtin"), json!("flag"))]);

    project.sh("rm .ues.toml");
    project.ok(&["component", "remove", "rogue-task-policy"]);
    assert_eq!((chosen(&[]).remove(0).1, project.ues(&["task-policy", "x"]).stderr), (json!("default"), String::new()));
}

#[test]
fn other_bytes_get_neither_the_place_nor_the_grants_of_a_pinned_component() {
    let project = Project::python();
    project.sh(&format!("cp '{}' policy.wasm", rogue("task-policy")));
    project.ok(&["component", "use", "--project", "policy.wasm"]);
    project.ok(&["component", "add", "policy.wasm"]);
    assert_eq!(project.ok(&["component", "grant", "rogue-task-policy", "--asked"])["grants"]["env"], json!(["COLOUR"]));

    // An empty custom section leaves it a valid component.
    project.sh(r"printf '\0\1\0' >> policy.wasm");
    let outcome = project.ues(&["task-policy", "Fix the typo in README.md"]);
    assert!(outcome.json["contextBudget"] == 8000 && outcome.stderr.contains("is pinned to"), "{outcome:?}");
    project.fails(&["component", "add", "policy.wasm"], "--replace");
    project.fails(&["component", "add", "policy.wasm", "--sha256", &"0".repeat(64)], "not the one given");
    assert_eq!(project.ok(&["component", "add", "policy.wasm", "--replace"])["grants"]["env"], json!([]));
}

#[test]
fn inspect_shows_what_a_component_asks_for_without_compiling_it() {
    let project = Project::python();
    let output = project
        .command(UES)
        .args(["component", "inspect", &rogue("task-policy")])
        .env_remove("XDG_CACHE_HOME")
        .output();
    let shown = Outcome::of(output.unwrap(), None).json;
    assert_eq!(shown["asks"], json!({"log": true, "workspace": false, "env": ["COLOUR"], "programs": []}));
    assert!(shown["imports"].to_string().contains("ues:component/programs@1.0.0"));
    assert!(!project.home.join(".cache").exists());
}

#[test]
fn a_file_that_is_no_usable_component_is_refused_with_its_cause() {
    let (project, good) = (Project::python(), std::fs::read(rogue("task-policy")).unwrap());
    let renamed = |from: &str, to: &str| {
        let mut bytes = good.clone();
        (0..good.len())
            .filter(|at| good[*at..].starts_with(from.as_bytes()))
            .for_each(|at| bytes[at..at + to.len()].copy_from_slice(to.as_bytes()));
        bytes
    };
    let cases = [
        (good[..good.len() / 2].to_vec(), "cut short"),
        (Vec::new(), "not WebAssembly"),
        (std::fs::read(rogue_module("task-policy")).unwrap(), "core Wasm module"),
        (std::fs::read(rogue("compactor")).unwrap(), "is a compactor, and not a task-policy"),
        (renamed("ues:component/policy@1.0.0", "ues:component/policy@9.0.0"), "built for ues:component 9.0.0"),
        (renamed("ues:component/policy", "our:component/policy"), "another world"),
        (renamed("wasi:sockets/", "wasi:network/"), "which no component can be granted"),
    ];
    for (bytes, cause) in cases {
        std::fs::write(project.root.join("bad.wasm"), bytes).unwrap();
        project.fails(&["task-policy", "--component", "task-policy=bad.wasm", "x"], cause);
    }
    project.fails(&["task-policy", "--component", "task-policy=nobody", "x"], "no component named `nobody`");
}

#[test]
fn a_bad_config_names_its_file_and_a_project_cannot_grant() {
    let project = Project::python();
    let cases = [
        ("[components\n", ".ues.toml is invalid"),
        ("[components]\npolicy = 'a'", "the kinds are"),
        ("[components]\ncompactor = { file = 'a.wasm' }", "`sha256`"),
        ("[components]\ncompactor = { name = 'a', workspace = true }", "unknown field `workspace`"),
        ("[grants]\nworkspace = true", "only the user can set"),
    ];
    for (config, cause) in cases {
        write(&project.root.join(".ues.toml"), config);
        project.fails(&["task-policy", "x"], cause);
    }
}

#[test]
fn every_built_in_conforms_and_a_rule_breaker_does_not() {
    let project = Project::python();
    for name in ["task-policy", "compactor", "cli-adapter", "skill-compiler", "no-secrets", "tap", "junit", "slips"] {
        assert_eq!(project.ok(&["component", "test", name])["ok"], true);
    }
    let outcome = project.ues(&["component", "test", &rogue("skill-compiler")]);
    assert!(outcome.status == Some(1) && outcome.stdout.contains("not in the catalog"), "{outcome:?}");
}

#[test]
fn the_rust_example_gives_a_run_its_notes_once_it_is_granted() {
    let project =
        Project::python().with(&[("docs/decisions/1.md", "A late fee grows by the rate, and is never capped.")]);
    project.ok(&["component", "use", &example("decision-notes")]);
    assert!(!project.attempt(TASK, &[WRONG]).requests[0].prompt().contains("A note from"));

    project.ok(&["component", "grant", "decision-notes", "--asked"]);
    assert_eq!(project.ok(&["component", "test", "decision-notes"])["ok"], true);
    let prompt = project.attempt(TASK, &[FIX]).requests[0].prompt();
    assert!(prompt.contains("A note from decision-notes") && prompt.contains("never capped"), "{prompt}");
}

#[test]
fn the_python_example_compacts_a_childs_output() {
    let project = Project::python();
    project.ok(&["component", "use", &example("first-failure")]);
    let outcome = project
        .attempt(TASK, &["seq 9000; echo FAIL: first; seq 9000; echo FAIL: second; seq 9000; echo the end", FIX]);
    let shown = &outcome.tool_results("executor")[0];
    assert!(
        shown.starts_with("FAIL: first\n1\n2\n") && shown.contains("the end") && !shown.contains("second"),
        "{shown}"
    );
}
