//! `ues dispatch`.

use serde_json::{Value, json};

use crate::support::*;

fn spec(project: &Project, spec: &Value) -> String {
    let file = project.home.join("spec.json");
    write(&file, &spec.to_string());
    format!("--spec={}", file.display())
}

#[test]
fn every_role_can_be_dispatched_and_only_two_can_write() {
    let project = Project::python();
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/agents")).unwrap();
    let roles: Vec<String> = files.map(|it| it.unwrap().path().file_stem().unwrap().to_str().unwrap().into()).collect();
    let chain: Vec<Value> = roles.iter().map(|role| json!({"agent": role, "task": "Look at late_fee."})).collect();
    let run = project.served(&["dispatch", &spec(&project, &json!({"chain": chain}))], |_| text("Seen."));

    assert_eq!((run.status, roles.len(), run.roles()), (Some(0), 12, roles), "{}", run.stderr);
    for request in &run.requests {
        let role = request.role();
        assert_eq!(request.tools().contains(&"edit"), role == "executor" || role == "merge-arbiter", "{role}");
        assert!(request.texts("system").concat().len() < 900 && request.prompt().contains("days + rate"), "{role}");
    }
}

#[test]
fn parallel_writers_need_distinct_folders_and_stay_in_them() {
    let project = Project::python();
    let writers = |folders: [&str; 2]| {
        spec(
            &project,
            &json!({"tasks": folders.map(|cwd| json!({"agent": "executor", "task": "Add a note.", "cwd": cwd}))}),
        )
    };
    project.fails(&["dispatch", &writers([".", "tests"])], "two writers");

    let note = |path: &str| Say::Call("write", json!({"path": path, "content": "x"}));
    let run = project.served(&["dispatch", &writers(["library", "tests"])], move |request| {
        [note("note.txt"), note("../stray.txt"), text("Added.")][request.turn()].clone()
    });
    assert_eq!(run.json["mode"], "parallel", "{}", run.stderr);
    assert_eq!(project.status(), "?? library/note.txt\n?? tests/note.txt\n");
}

#[test]
fn a_chain_stops_at_a_step_that_fails_and_limits_are_refused_at_once() {
    let project = Project::python();
    let steps = |count: usize| vec![json!({"agent": "executor", "task": "Go on."}); count];
    let chain = spec(&project, &json!({"chain": steps(2)}));
    let run = project.served(&["dispatch", &chain], |_| text("UES_BLOCKED: there is no such table"));
    assert_eq!((run.status, run.requests.len()), (Some(1), 1));

    project.fails(&["dispatch", &spec(&project, &json!({"chain": steps(13)}))], "limit of 12");
    project.fails(&["dispatch", &spec(&project, &json!({"chain": steps(1), "tasks": steps(1)}))], "not clear");
}
