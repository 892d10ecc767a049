//! `ues task-graph` and `ues workflow-plan`.

use serde_json::{Value, json};

use crate::support::plans::*;
use crate::support::*;

fn graph(project: &Project, tasks: &[Value]) -> Outcome {
    project.ues(&["task-graph", &project.plan_file(&plan("Mend the fees", tasks))])
}

#[test]
fn readers_share_a_wave_and_a_writer_waits_for_whoever_touches_its_files() {
    let reads = |id, file| with(task(id, &[], &[]), "files", json!({"read": [file]}));
    let tasks = [
        reads("A", "src/a.py"),
        reads("B", "src/a.py"),
        task("C", &[".\\src\\a.py"], &[]),
        task("D", &["docs/"], &[]),
        task("E", &["docs/**/*.md"], &[]),
        task("F", &[], &["A"]),
    ];
    let found = graph(&Project::new(&[]), &tasks).json;

    assert_eq!(found["topologicalWaves"], json!([["A", "B", "C", "D", "E"], ["F"]]));
    assert_eq!(found["safeWaves"], json!([["A", "B", "D"], ["C", "E"], ["F"]]));
    assert_eq!(found["serialized"][0], json!({"task": "C", "conflictsWith": "A", "reason": "write/read on src/a.py"}));
    assert_eq!(found["warnings"], json!(["task F: has no files, so it runs alone"]));
}

#[test]
fn each_error_names_its_task_and_its_field() {
    let (project, good) = (Project::new(&[]), || task("A", &["a"], &[]));
    for (field, value, error) in [
        ("id", json!("../A"), "tasks[0]: id must be"),
        ("title", json!(" "), "task A: title must be a non-empty string"),
        ("acceptance", json!([]), "task A: acceptance must be a non-empty array"),
        ("verification", json!("run it"), "task A: verification must be an array"),
        ("dependsOn", json!(["A"]), "task A: dependsOn names the task itself"),
        ("dependsOn", json!(["Z"]), "task A: dependsOn names the unknown task \"Z\""),
        ("risk", json!("huge"), "task A: risk must be"),
        ("files", json!(["/etc/passwd"]), "task A: files has \"/etc/passwd\", which is an absolute path"),
        ("files", json!({"read": ["C:\\a"]}), "task A: files.read has \"C:\\\\a\", which names a drive"),
        ("files", json!({"create": ["a/../../b"]}), "task A: files.create has \"a/../../b\", which leads out"),
        ("files", json!([".git/hooks/x"]), "task A: files has \".git/hooks/x\", which is Git's"),
        ("verificationCommands", json!([{"args": []}]), "task A: verificationCommands[0].command must be"),
    ] {
        let found = graph(&project, &[with(good(), field, value)]);
        assert!(
            found.status == Some(1) && found.json["errors"][0].as_str().unwrap().starts_with(error),
            "{}",
            found.stdout
        );
    }
    assert_eq!(
        graph(&project, &[good(), good()]).json["errors"],
        json!(["task A: id is a duplicate of that of tasks[0]"])
    );
    let cycle = [task("A", &["a"], &["B"]), task("B", &["b"], &["A"]), task("C", &["c"], &["A"])];
    assert_eq!(graph(&project, &cycle).json["errors"], json!(["task A: dependsOn forms a cycle: A -> B -> A"]));
}

#[test]
fn a_plan_reads_the_same_however_it_was_saved_and_one_past_the_limits_is_refused() {
    let project = Project::new(&[]);
    let clean = format!("{:#}", plan("Sửa phí", &[task("A", &["thư/a.py"], &[]), task("B", &["thư"], &[])]));
    let read = |bytes: &[u8]| {
        std::fs::write(project.root.join("PLAN.json"), bytes).unwrap();
        project.ues(&["task-graph", "PLAN.json"]).stdout
    };
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in
        [format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(), utf16, clean.replace('/', "\\\\").into()]
    {
        assert_eq!(read(&saved), read(clean.as_bytes()));
    }
    assert!(read(&clean.as_bytes()[..40]).contains("not JSON"));
    assert!(read("[".repeat(100_000).as_bytes()).contains("limit of 32 levels"));
    assert!(read(plan("g", &vec![json!({}); 20_001]).to_string().as_bytes()).contains("limit of 20000"));
    assert!(read(clean.replace("\": 1", "\": 2").as_bytes()).contains("newer UES"));
}

#[test]
fn a_workflow_puts_commands_first_and_keeps_to_its_slots() {
    let project = Project::new(&[]);
    let titled = |id, title, files: Value| with(with(task(id, &[], &[]), "title", json!(title)), "files", files);
    let tasks = [
        titled("A", "Add the fee", json!(["a", "b"])),
        titled("B", "Match the screenshot", json!(["c"])),
        titled("C", "Run the tests", json!({"read": ["tests"]})),
        titled("D", "Add a test for the build", json!(["d"])),
    ];
    let file = project.plan_file(&plan("g", &tasks));
    let flow = project.ok(&["workflow-plan", &file, "--max-llm-concurrent=2", "--min-agent-cost", "6"]);

    let slots = flow["waves"][0]["tasks"].as_array().unwrap().iter();
    assert_eq!(
        slots.map(|it| json!([it["id"], it["kind"], it["execution"], it["estimatedCost"]])).collect::<Value>(),
        json!([
            ["C", "deterministic", "deterministic", 1],
            ["A", "llm", "agent", 6],
            ["B", "vision", "agent", 5],
            ["D", "llm", "inline", 5]
        ])
    );
    assert_eq!(project.ok(&["workflow-plan", &file, "--max-llm-concurrent=1"])["waves"].as_array().unwrap().len(), 3);
}

#[test]
fn the_published_schema_requires_what_the_validator_does() {
    let schema: Value = serde_json::from_str(include_str!("../docs/plan.schema.json")).unwrap();
    let (project, example) = (Project::new(&[]), &schema["examples"][0]);
    let is_valid = |plan: &Value| project.ues(&["task-graph", &project.plan_file(plan)]).status == Some(0);
    assert!(is_valid(example));
    for (place, rules) in [("", &schema), ("/tasks/0", &schema["$defs"]["task"])] {
        for field in rules["properties"].as_object().unwrap().keys() {
            let mut without = example.clone();
            without.pointer_mut(place).unwrap().as_object_mut().unwrap().remove(field);
            assert_eq!(!is_valid(&without), rules["required"].as_array().unwrap().contains(&json!(field)), "{field}");
        }
    }
}

#[test]
fn a_command_with_a_nul_a_reserved_id_and_a_misspelt_key_are_pointed_out() {
    let project = Project::python();
    let graph = |task| project.ues(&["task-graph", &project.plan_file(&plan("Fees", &[task]))]).json;
    let with_nul =
        with(task("T1", &["a"], &[]), "verificationCommands", json!([{"command": "false", "args": ["a\0"]}]));
    assert_eq!(graph(with_nul)["errors"], json!(["task T1: verificationCommands[0] holds a NUL"]));
    assert_eq!(graph(task("Aux.1", &["a"], &[]))["valid"], false);
    let misspelt = graph(with(task("T1", &["a"], &[]), "depends_on", json!([])));
    assert_eq!(misspelt["warnings"], json!(["task T1: depends_on is not read; write dependsOn"]));
}
