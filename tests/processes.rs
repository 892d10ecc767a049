//! Nothing hangs, and nothing that we started outlives us.

use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

/// Sleeps under a name that only this test uses, ignoring SIGTERM, in a session of its own.
fn daemon(project: &Project) -> String {
    format!("setsid bash -c 'trap \"\" TERM; exec -a {}/daemon sleep 600' &", project.home.display())
}

fn daemon_runs(project: &Project) -> bool {
    project.sh("ps -eo args").lines().any(|line| line.starts_with(&format!("{}/daemon", project.home.display())))
}

fn start_and_signal(project: &Project, signal: Signal) -> (Child, Model) {
    let model = Model::serve(Script::running(&[&format!("{WRONG}; {} sleep 600", daemon(project))]).player());
    project.connect(&model);
    let run = project.command(UES).args(["run", TASK]).spawn().unwrap();
    wait_until("the executor is at work", || daemon_runs(project));
    kill_process(Pid::from_child(&run), signal).unwrap();
    (run, model)
}

#[test]
fn ctrl_c_ends_the_children_and_saves_the_attempt() {
    let project = Project::python();
    let (run, _model) = start_and_signal(&project, Signal::INT);
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    let outcome = Outcome::of(run.wait_with_output().unwrap(), None);

    assert_eq!(outcome.is("BLOCKED", "interrupted").status, Some(130));
    assert!(!daemon_runs(&project) && outcome.json["patch"].is_string());
    assert_eq!(project.status(), "");
    assert_eq!(project.sh("ls $TMPDIR | grep -c ^ues- || true"), "0\n");
}

#[test]
fn after_kill_9_the_children_end_and_there_is_nothing_to_take_back() {
    let project = Project::python();
    let (mut run, _model) = start_and_signal(&project, Signal::KILL);
    run.wait().unwrap();
    wait_until("the daemon has ended", || !daemon_runs(&project));

    assert_eq!((project.status(), project.ues(&["fingerprint"]).stderr), (String::new(), String::new()));
}

#[test]
fn a_daemon_that_holds_the_pipes_neither_blocks_nor_survives_its_command() {
    let project = Project::python();
    let run = project.attempt(TASK, &[&format!("{} sleep 0.2; cat; echo \"CI=$CI\"", daemon(&project)), FIX]);

    assert_eq!(run.is("PASS", "verified").tool_results("executor")[0], "CI=true");
    assert!(!daemon_runs(&project));
}

#[test]
fn a_test_that_hangs_is_never_a_pass() {
    let hang = Script::running(&["sed -i 's/return days + rate/while True: pass/' library/fees.py"]);
    let run = Project::python().run(TASK, &["--check-timeout", "3", "--max-attempts", "1"], hang);
    assert!(run.is("FAIL", "target-red").stdout.contains("timed out after 3 s"));
}

#[test]
fn a_claim_that_a_hung_check_refutes_gives_the_cause() {
    let project =
        Project::python().with(&[("library/fees.py", &FEES.replace("return days + rate", "while True: pass"))]);
    let run = project.run("All the tests pass.", &["--mode", "verify", "--check-timeout", "3"], Script::default());
    assert!(run.is("FAIL", "target-red").stdout.contains("timed out after 3 s"), "{}", run.stdout);
}

#[test]
fn a_test_that_eats_memory_is_ended_and_the_cause_is_given() {
    // It stops at 1 GB, so that a fault in the guard cannot take the machine down.
    let hoard = "kept = [bytes(range(250)) * 4000 for _ in range(1000)]; __import__(\"time\").sleep(600)";
    let script = Script::running(&[&format!("sed -i 's/return days + rate/{hoard}/' library/fees.py")]);
    let project = Project::python().env("UES_COMMAND_MEMORY_MB", "400");
    let run = project.run(TASK, &["--check-timeout", "60", "--max-attempts", "1"], script);

    assert!(run.is("FAIL", "target-red").stdout.contains("used more than 400 MiB of memory"), "{}", run.stdout);
    assert_eq!(project.status(), "");
}

#[test]
fn a_watcher_is_ended_long_before_its_deadline_and_a_flood_at_its_limit() {
    let run =
        Project::python().attempt(TASK, &["echo 'Jest did not exit one second after the test run'; sleep 600", "yes"]);
    let results = run.tool_results("executor");

    assert!(results[0].contains("stopped making progress"), "{}", results[0]);
    assert!(
        results[1].contains("printed more than")
            && results[1].contains("evidence:sha256:")
            && results[1].len() < 25_000
    );
}
