//! Each mistake gets its cause and the next step, and the tree is unharmed.

use std::sync::mpsc;

use serde_json::Value;

use crate::support::*;

#[track_caller]
fn refused(outcome: &Outcome, status: i32, cause: &str, hint: &str) {
    let error = &serde_json::from_str::<Value>(&outcome.stderr).unwrap_or_else(|_| panic!("{outcome:?}"))["error"];
    assert_eq!((outcome.status, error["cause"].as_str()), (Some(status), Some(cause)), "{error}");
    assert!(error["hint"].as_str().unwrap().contains(hint), "{error}");
}

#[track_caller]
fn blocked(project: &Project, outcome: &Outcome, code: &str, hint: &str) {
    let reason = outcome.is("BLOCKED", code).reason(code).unwrap();
    assert!(reason["hint"].as_str().unwrap().contains(hint), "{reason}");
    assert_eq!(project.status(), "");
}

#[test]
fn no_pi() {
    let project = Project::python();
    let output = project.command(UES).args(["run", TASK]).env("UES_PI_COMMAND", "no-such-pi").output().unwrap();
    blocked(&project, &Outcome::of(output, None), "no-pi", "npm install");
}

#[test]
fn a_pi_that_cannot_start() {
    let project = Project::python();
    write(&project.home.join("pi.js"), "throw new Error('needs a newer Node')");
    let run = Outcome::of(
        project.command(UES).args(["run", TASK]).env("UES_PI_COMMAND", project.home.join("pi.js")).output().unwrap(),
        None,
    );
    blocked(&project, &run, "pi-failed", "pi --version");
    assert!(run.stdout.contains("needs a newer Node"));
}

#[test]
fn no_model() {
    let project = Project::python();
    blocked(&project, &project.ues(&["run", TASK]), "no-model", "/login");
}

#[test]
fn an_unknown_model_is_never_swapped_for_another() {
    let project = Project::python();
    for model in ["test/huge", "other/large"] {
        let run = project.run(TASK, &["--model", model], Script::default());
        blocked(&project, &run, "unknown-model", "test/large");
        assert!(run.requests.is_empty());
    }
}

#[test]
fn a_provider_error_midway_restores_the_tree_and_spends_no_retries() {
    let project = Project::python();
    let run = project.run(TASK, &[], Script::default().then("executor", [bash(FIX), Say::Error(401)]));
    blocked(&project, &run, "provider-error", "API key");
    assert_eq!(run.roles(), ["executor"]);
}

#[test]
fn an_image_for_a_model_that_cannot_see() {
    let project = Project::python();
    std::fs::write(project.home.join("shot.png"), b"\x89PNG\r\n\x1a\n\0").unwrap();
    blocked(&project, &project.run(TASK, &["--attach", "../home/shot.png"], Script::default()), "no-vision", "vision");
}

#[test]
fn what_stops_a_run_from_starting() {
    let project = Project::python();
    refused(&project.ues(&["run", "--json", TASK, "../home"]), 1, "not-a-repository", "git init");
    refused(&project.ues(&["run", "--json", "fix", "it"]), 1, "no-such-folder", "quotes");
    refused(&project.ues(&["run", "--json", " \n"]), 2, "empty-task", "ues run");
    refused(&project.ues(&["run", "--json", &"x".repeat(110_000)]), 2, "task-too-long", "--attach");
    refused(&project.ues(&["run", "--json", TASK, "--context", "missing.txt"]), 1, "unreadable-file", "path");
    assert_eq!(project.status(), "");
    assert_eq!(project.ues(&["run", "--json", TASK, "--max-attempts", "0"]).status, Some(2));
}

#[test]
fn a_bad_config_names_its_file_and_its_fault() {
    for (config, says) in [
        ("timeout = [", "line 1"),
        ("timeot = 5", "timeot"),
        ("[confinement]\nwritable = ['/']", "only the user"),
        ("[[checks]]\ncommand = 'x'\ndir = '..'", "no folder"),
    ] {
        let outcome = Project::python().with(&[(".ues.toml", config)]).ues(&["run", "--json", TASK]);
        refused(&outcome, 1, "bad-config", "");
        assert!(outcome.stderr.contains(says), "{}", outcome.stderr);
    }
}

#[test]
fn a_second_run_in_the_same_tree_is_refused_and_the_first_goes_on() {
    let project = Project::python();
    let ((started, has_started), (resume, may_resume)) = (mpsc::channel(), mpsc::channel::<()>());
    let mut play = Script::running(&[FIX]).player();
    std::thread::scope(|scope| {
        let first = scope.spawn(|| {
            project.run_with(TASK, &[], move |request| {
                let _ = (started.send(()), may_resume.recv());
                play(request)
            })
        });
        has_started.recv().unwrap();
        refused(&project.ues(&["run", "--json", TASK]), 1, "busy", "worktree");
        drop(resume);
        first.join().unwrap().is("PASS", "verified");
    });
}
