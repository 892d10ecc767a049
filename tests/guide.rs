//! The guide's commands, as a reader would type them.

use serde_json::json;

use crate::support::guests::source;
use crate::support::plans::{task, with};
use crate::support::*;

fn blocks(language: &str) -> String {
    let guide = std::fs::read_to_string(source("docs/guide.md")).unwrap();
    guide.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(&format!("{language}\n"))).collect()
}

fn edit(script: &str, name: &str, assertion: &str) -> String {
    let test = format!(
        "import unittest\nfrom timesheet.shifts import *\nclass {name}(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual({assertion})"
    );
    format!("sed -i '{script}' timesheet/shifts.py\n{}", append(&format!("tests/test_{name}.py"), &test))
}

fn model() -> Model {
    let tasks = [
        with(task("T1", &["timesheet", "tests"], &[]), "title", json!("Take breaks off a shift")),
        task("T2", &["README.md"], &["T1"]),
    ];
    let plan = text(&format!("UES_PLAN_JSON:\n{}", json!({"tasks": tasks})));
    let mut others = Script::default().then("architect", [plan]).player();
    Model::serve(move |request| {
        if request.role() != "executor" || request.turn() > 0 {
            return others(request);
        }
        bash(&match request.prompt().rsplit("Task: ").next().unwrap().split(' ').next().unwrap() {
            "My" => "sed -i 's/total = shift/total += shift/' timesheet/shifts.py".into(),
            "Also" => {
                edit("s/in shifts:/in filter(None, shifts):/", "Empty", r#"total_minutes(["", "09:00-10:00"]), 60"#)
            }
            "Take" => edit(
                r#"s|    start, end = shift|    shift, _, pause = shift.partition("/")\n&|; s|% MINUTES_PER_DAY$|& - int(pause or 0)|"#,
                "Breaks",
                r#"shift_length("09:00-17:30/30"), 480"#,
            ),
            _ => "echo 'A shift may end in a break, as 09:00-17:30/30 does.' >> README.md".into(),
        })
    })
}

#[test]
fn its_story_runs_from_start_to_end_with_the_verdicts_that_it_tells_of() {
    let (project, model) = (Project::new(&[]), model());
    project.connect(&model);
    project.sh(&format!(
        "cp -r '{}' .; mkdir ~/bin; ln -s '{UES}' ~/bin/ues; git config --global user.name t; git config --global user.email t@example.com",
        source("examples").display()
    ));
    project.sh(&format!("PATH=~/bin:$PATH\n{}", blocks("sh")));
    let log = project.ok(&["log", "../home/sample"]);
    let verdicts = log["runs"].as_array().unwrap().iter().rev().map(|it| it["ending"]["verdict"].as_str().unwrap());
    assert_eq!(Vec::from_iter(verdicts), ["PASS", "PASS", "PASS", "PARTIAL", "PASS", "PASS", "FAIL"]);
    assert_eq!(project.sh("git -C ~/sample status --porcelain"), "");
}

#[test]
fn the_commands_that_cannot_run_here_have_real_flags() {
    let (project, shown) = (Project::new(&[]), blocks("console"));
    let lines = Vec::from_iter(shown.lines().filter_map(|line| line.strip_prefix("$ ues ")));
    assert!(lines.len() > 10);
    for line in lines {
        project.sh(&format!("'{UES}' {line} --help"));
    }
}
