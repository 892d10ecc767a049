//! The fields of each command's JSON, and Pi's tools. A field goes only with its upgrade step in CHANGELOG.md.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::support::parent::Parent;
use crate::support::plans::*;
use crate::support::*;

/// For each object, by its path, its fields and their types.
#[derive(Default)]
struct Shapes(BTreeMap<String, BTreeSet<String>>);

impl Shapes {
    fn add(&mut self, path: &str, value: &Value) -> String {
        match value {
            Value::Null => "null".into(),
            Value::Bool(_) => "bool".into(),
            Value::Number(_) => "number".into(),
            Value::String(_) => "string".into(),
            Value::Array(items) => {
                let kinds: BTreeSet<String> = items.iter().map(|item| self.add(path, item)).collect();
                format!("[{}]", Vec::from_iter(kinds).join("|"))
            }
            Value::Object(fields) => {
                for (name, field) in fields {
                    let kind = self.add(&format!("{path}.{name}"), field);
                    self.0.entry(path.into()).or_default().insert(format!("{name}:{kind}"));
                }
                "{}".into()
            }
        }
    }

    /// `line` is a command's name, a bar, and its arguments, in which `~` stands for a space.
    fn call(&mut self, project: &Project, line: &str) -> Value {
        let (name, rest) = line.split_once(" | ").unwrap_or((line, ""));
        let words: Vec<String> =
            name.split(' ').chain(rest.split_whitespace()).map(|it| it.replace('~', " ")).collect();
        let outcome = project.ues(&words.iter().map(String::as_str).collect::<Vec<_>>());
        assert!(!outcome.json.is_null(), "{line}: {}", outcome.stderr);
        self.add(name, &outcome.json);
        outcome.json
    }

    fn call_each(&mut self, project: &Project, lines: &str) {
        lines.lines().map(str::trim).filter(|line| !line.is_empty()).for_each(|line| drop(self.call(project, line)));
    }

    fn text(&self) -> String {
        let line = |(path, fields): (&String, &BTreeSet<String>)| {
            format!("{path}  {}\n", Vec::from_iter(fields.iter().cloned()).join(" "))
        };
        self.0.iter().map(line).collect()
    }
}

fn word(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
fn the_json_of_runs_and_their_records_keeps_its_fields() {
    let (project, mut shapes) = (Project::python(), Shapes::default());
    shapes.add("eval-pi", &super::formats::evaluate(&project).json);
    shapes.call(&project, "eval-report");
    let proposal = shapes.call(&project, "learn analyze")["proposals"][0]["id"].take();
    shapes.call_each(&project, &format!("learn accept | {0}\nlearn status\nlearn withdraw | {0}", word(&proposal)));

    shapes.add("run", &project.attempt(TASK, &[WRONG]).json);
    let answer = Script::default().then("executor", [text("It adds them, at library/fees.py:2.")]);
    shapes.add("run", &project.run("How is the late fee computed?", &[], answer).json);
    shapes.add("dispatch", &project.served(&["dispatch", "reviewer", "Look"], Script::default().player()).json);
    let streamed = project.served(&["run", "--events", TASK], Script::running(&[FIX]).player());
    let mut receipt = Value::Null;
    for mut event in streamed.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        if let Some(report) = event.get_mut("report").map(|report| std::mem::replace(report, json!({}))) {
            shapes.add("run", &report);
            receipt = report["receipts"][0].clone();
        }
        shapes.add(&format!("event {}", word(&event["type"])), &event);
    }
    shapes.add("error", &serde_json::from_str(&project.ues(&["run", "--json", ""]).stderr).unwrap());

    write(&project.home.join("receipt.json"), &receipt.to_string());
    let [old, new] =
        ["Fees~are~flat", "Fees~grow"].map(|it| shapes.call(&project, &format!("memory propose | {it}"))["id"].take());
    let (output, old, new) = (word(&receipt["output"]), word(&old), word(&new));
    shapes.call_each(
        &project,
        &format!(
            "
        receipt verify | ../home/receipt.json
        memory verify | {new} --verdict PASS --evidence {output}
        memory supersede | {old} {new}
        memory retrieve | fees
        memory status
        store get | {output}
        store put | library/fees.py
        store status
        store gc
        compact | library/fees.py
        document ingest | library/fees.py
        document expand | {output}
        document search | {output} tests
        trace append | mine --type note
        trace show | mine
        dashboard
        undo
    "
        ),
    );
    insta::assert_snapshot!(shapes.text());
}

#[test]
fn the_json_of_the_commands_that_need_no_model_keeps_its_fields() {
    let (project, mut shapes) = (Project::python().with(&[("pyproject.toml", "")]), Shapes::default());
    project.plan_file(&plan(TASK, &[checked_by(task("T1", &["library/fees.py"], &[]), "true")]));
    write(&project.home.join("spec.json"), r#"{"elements": [{"id": "a", "x": 0, "y": 0, "width": 90, "height": 9}]}"#);
    write(&project.home.join("boxes.json"), r#"[{"id": "a", "x": 0, "y": 0, "width": 9000, "height": 9}]"#);
    write(&project.home.join("a.css"), "a { --gap: 4px; color: red }");
    image::RgbImage::new(4, 4).save(project.home.join("a.png")).unwrap();
    shapes.call(&project, "sandbox create | fees T1");
    project.sh(&format!("{FIX}; cd ../.*.ues-sandboxes/fees-T1; echo a > NOTES.md"));
    shapes.call_each(
        &project,
        "
        version
        task-policy | Change~the~password~hashing
        capabilities | Fix~the~page
        guard | git~push
        fingerprint
        inspect
        detect-stack
        detect-tests
        working-tree
        evidence
        review-scope
        verification-plan
        text-read | library/fees.py
        normalize-text | library/fees.py --out ../home/out
        diff | --out ../home/out
        index build
        index status
        aci search | late~fee
        aci refs | late_fee
        aci text | rate
        aci view | library/fees.py
        hierarchy | late~fee
        repo-graph
        impact | late_fee
        context-pack | late~fee
        task-graph | ../home/PLAN.json
        workflow-plan | ../home/PLAN.json
        models set | heavy a/b
        models observe | a/b --passed
        models status
        model-policy | verifier
        component list
        component inspect | compactor
        capability-fabric select | git
        skills list
        skills lint
        skills compile | Fix~the~Django~view
        browser plan | http://localhost:3000
        visual spec | ../home/spec.json
        visual geometry | ../home/spec.json ../home/boxes.json
        visual compare | ../home/a.png ../home/a.png
        visual crop | ../home/a.png ../home/b.png --width 2 --height 2
        visual viewports
        ui tokens | ../home/a.css
        ui layout | ../home/boxes.json
        sandbox list
        sandbox integrate | fees-T1 --keep
        sandbox rollback | fees-T1 --keep
        sandbox remove | fees-T1 --force
        install
        remove
        status
        work init | fees --goal Fees
        work plan | fees ../home/PLAN.json
        work gate-receipt | fees plan --evidence read
        work approve-plan | fees --evidence read
    ",
    );
    let run = shapes.call(&project, "work start | fees T1")["record"]["runId"].take();
    let lease = format!("fees T1 --run-id {}", word(&run));
    shapes.call_each(
        &project,
        &format!(
            "
        work heartbeat | {lease}
        work verify-command | {lease} -- true
        work agent-receipt | {lease} --verdict PASS --evidence fine
        work complete | {lease} --evidence done
        work status | fees
        work resume | fees
        work verify-integration | fees --verdict PASS --evidence all
        work finalize | fees --evidence all
        work events | fees
    "
        ),
    );
    insta::assert_snapshot!(shapes.text());
}

#[test]
fn the_commands_and_tools_in_pi_keep_their_names_and_parameters() {
    let (project, model) = (Project::python(), Model::serve(|_| text("Done.")));
    let mut parent = Parent::start(&project, &model);
    let commands = parent.ask("get_commands")["commands"].take();
    let names = commands.as_array().unwrap().iter().map(|it| word(&it["name"])).filter(|it| it.starts_with("ues-"));
    let mut listed = format!("{}\n", names.collect::<Vec<_>>().join(" "));
    parent.say("Hello");
    parent.until(|event| event["type"] == "agent_settled");
    let asked = [model.requests.lock().unwrap()[0].clone(), project.attempt(TASK, &[FIX]).requests[0].clone()];
    for tool in asked.iter().flat_map(|request| request.0["tools"].as_array().unwrap()).map(|tool| &tool["function"]) {
        let parameters = tool["parameters"]["properties"].as_object().unwrap().iter();
        let parameters: String =
            parameters.map(|(name, it)| format!(" {name}:{}", it["type"].as_str().unwrap_or("any"))).collect();
        if word(&tool["name"]).starts_with("ues_") {
            listed += &format!("{} {parameters}; required {}\n", word(&tool["name"]), tool["parameters"]["required"]);
        }
    }
    insta::assert_snapshot!(listed);
}
