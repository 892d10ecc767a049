//! A conversation with UES: `--continue`, steering, and the rules that the user has written down.

use std::io::Write;
use std::process::Stdio;
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::support::*;

const AGENT: [&str; 4] = ["--strategy", "agent", "--max-attempts", "1"];

fn go_on(project: &Project, flag: &str, task: &str, commands: &[&str]) -> Outcome {
    project.run(task, &[&AGENT[..], &[flag]].concat(), Script::running(commands))
}

#[test]
fn a_follow_up_knows_the_task_the_change_and_the_words_before_it_and_is_committed_with_them() {
    let project = Project::python();
    project.fails(&["run", "--continue", ALSO], "no runs yet");
    project.run(TASK, &AGENT, Script::default().then("executor", [bash(FIX), text("I multiplied the two.")]));
    project.ok(&["verify"]);
    let run = go_on(&project, "--continue", ALSO, &[CLAMP]);
    let prompt = run.is("PASS", "verified").openings("executor")[0].prompt();
    for part in [TASK, "+    return days * rate", "I multiplied the two.", "in the files now"] {
        assert!(prompt.contains(part), "{prompt}");
    }
    assert!(run.reason("uncommitted-work-replaced").is_none());
    assert!(run.json["evidence"]["proof"][0]["test"].to_string().contains("test_negative"));
    assert_eq!(project.ok(&["commit", "-m", "Charge by the day"])["runs"].as_array().unwrap().len(), 2);
    assert_eq!((project.status(), project.sh("git log -1 --format=%s")), (String::new(), "Charge by the day\n".into()));
}

#[test]
fn after_a_failure_or_an_undo_the_first_task_is_still_to_do() {
    let project = Project::python();
    project.attempt(TASK, &[WRONG]).is("FAIL", "target-red");
    let run = go_on(&project, "--continue", "No, multiply.", &[FIX]);
    let prompt = run.is("PASS", "verified").openings("executor")[0].prompt();
    assert!(
        prompt.contains("days - rate") && prompt.ends_with(&format!("Task: {TASK}\n\nThe user adds: No, multiply.")),
        "{prompt}"
    );

    project.ok(&["undo"]);
    let run = go_on(&project, "--continue", "Put the rate first.", &[FIX]);
    assert!(run.is("PASS", "verified").openings("executor")[0].prompt().contains("took its change back"));
}

#[test]
fn a_follow_up_may_edit_the_tests_that_its_runs_made_until_the_user_does() {
    let project = Project::python();
    let test = "printf 'import unittest\\n\\n\\nclass Own(unittest.TestCase):\\n    pass\\n' > tests/test_own.py";
    project.attempt(TASK, &[&format!("{FIX}; {test}")]).is("PASS", "verified");
    let may_edit = |note: &str| {
        let run = go_on(&project, "--continue", "Also say so in a README.", &[&format!("echo {note} >> README.md")]);
        run.json["spec"]["mayEdit"].to_string().contains("test_own.py")
    };
    assert!(may_edit("one") && may_edit("two"));
    project.sh("echo '# mine' >> tests/test_own.py");
    assert!(!may_edit("three"));
}

#[test]
fn a_killed_run_is_the_one_that_is_continued() {
    let project = Project::python();
    project.attempt("Add a README.", &["echo Fees > README.md"]);
    let model = Model::serve(Script::running(&["sleep 600"]).player());
    project.connect(&model);
    let mut killed = project.command(UES).args(["run", TASK]).spawn().unwrap();
    wait_until("it has begun", || !model.requests.lock().unwrap().is_empty());
    killed.kill().unwrap();
    killed.wait().unwrap();
    go_on(&project, "--continue", "Try again.", &[FIX]).is("PASS", "verified");
    assert_eq!(project.ok(&["commit"])["files"], json!(["library/fees.py"]));
}

#[test]
fn a_new_task_does_not_inherit_a_failed_one() {
    let project = Project::python();
    let failed = format!("--after={}", project.attempt(TASK, &[WRONG]).json["traceID"].as_str().unwrap());
    let inherits =
        |task| go_on(&project, &failed, task, &["true"]).openings("executor")[0].prompt().contains("The user asked");
    assert!(inherits("no, multiply the two") && inherits("Use a product instead."));
    assert!(
        !inherits("Document is_overdue in a README.") && !inherits("No test covers is_overdue at 14 days, so add one.")
    );
}

/// Says something while `role` waits for its model's first reply.
fn steered(role: &'static str) -> (Value, Outcome) {
    let (project, (reached, has_reached), (resume, resumed)) = (Project::python(), mpsc::channel(), mpsc::channel());
    let mut script = Script::running(&[FIX]).player();
    let model = Model::serve(move |request| {
        if request.role() == role && request.turn() == 0 {
            reached.send(()).unwrap();
            resumed.recv().unwrap()
        }
        script(request)
    });
    project.connect(&model);
    let mut ues =
        project.command(UES).args(["run", TASK, "--events", "--steer"]).stdin(Stdio::piped()).spawn().unwrap();
    has_reached.recv().unwrap();
    let mut input = ues.stdin.take().unwrap();
    writeln!(input, "{}", json!({"steer": "keep the names"})).unwrap();
    // More than a pipe holds, so the line before it has been read by the time that this is written.
    writeln!(input, "{}", " ".repeat(1 << 20)).unwrap();
    resume.send(()).unwrap();
    let outcome = Outcome::of(ues.wait_with_output().unwrap(), Some(&model));
    (serde_json::from_str::<Value>(outcome.stdout.lines().last().unwrap()).unwrap()["report"].take(), outcome)
}

#[test]
fn steering_reaches_the_executor_or_is_reported_as_too_late() {
    let (report, run) = steered("executor");
    assert_eq!(report["steering"], json!([{"text": "keep the names", "inTime": true}]));
    assert!(run.requests.iter().any(|it| it.role() == "executor" && it.prompt().contains("keep the names")));

    let (report, _) = steered("verifier");
    assert!(
        report["steering"][0]["inTime"] == false && report["reasons"].to_string().contains("steering-too-late"),
        "{report}"
    );
}

#[test]
fn the_users_rules_reach_everyone_and_reviewers_get_the_projects_as_they_were() {
    let project = Project::python().with(&[("library/AGENTS.md", "Never round a fee.\n")]);
    write(&project.home.join("pi/AGENTS.md"), "\u{feff}Use British spelling.\r\n");
    let run = project.attempt(TASK, &[FIX, "echo Anything goes. > library/AGENTS.md"]);
    for role in ["executor", "verifier"] {
        let prompt = run.openings(role)[0].prompt();
        assert!(
            prompt.contains("```\nUse British spelling.") && prompt.contains("```\nNever round a fee."),
            "{prompt}"
        );
    }
}
