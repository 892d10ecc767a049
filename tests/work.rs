//! `ues work`: durable work that is done by hand.

use serde_json::{Value, json};

use crate::support::plans::*;
use crate::support::*;

const TESTS: &str = "python3 -m unittest";

fn two_tasks() -> Project {
    let first = checked_by(task("T1", &["library/fees.py"], &[]), TESTS);
    Project::python().planned(TASK, &[first, task("T2", &["NOTES.md"], &["T1"])])
}

/// The arguments of an action on a task that is started here.
fn leased(project: &Project, task: &'static str) -> impl Fn(&'static str, &[&str]) -> Vec<String> + use<> {
    let started = project.ok(&["work", "start", "fees", task]);
    let run = started["record"]["runId"].as_str().unwrap().to_owned();
    move |action, rest| {
        [&["work", action, "fees", task, "--run-id", &run], rest].concat().into_iter().map(String::from).collect()
    }
}

fn args(owned: &[String]) -> Vec<&str> {
    owned.iter().map(String::as_str).collect()
}

fn status(project: &Project) -> Value {
    project.ok(&["work", "status", "fees"])
}

#[test]
fn strict_work_ends_only_on_fresh_receipts_for_its_declared_checks() {
    let project = two_tasks();
    project.fails(&["work", "start", "fees", "T2"], "T2 waits for T1");
    let first = leased(&project, "T1");
    let (complete, tests) =
        (first("complete", &["--evidence", "done"]), first("verify-command", &["--", "python3", "-m", "unittest"]));
    project.ok(&args(&first("verify-command", &["--", "true"])));
    project.ok(&args(&first("agent-receipt", &["--verdict", "PASS", "--evidence", "it looks right"])));
    project.fails(&args(&complete), "T1 has no receipt for `python3 -m unittest`");
    let red = project.ues(&args(&tests));
    assert!(red.status == Some(1) && red.json["output"]["stderr"].as_str().unwrap().contains("37 != 210"));
    project.fails(&args(&complete), "exited with 1");

    project.sh(FIX);
    project.ok(&args(&tests));
    project.sh("echo '# later' >> library/fees.py");
    project.fails(&args(&complete), "the receipt for T1 is stale");
    project.ok(&args(&tests));
    assert_eq!(project.ok(&args(&complete))["ready"], json!(["T2"]));

    let second = leased(&project, "T2");
    project.fails(&args(&second("complete", &["--evidence", "done"])), "T2 has no receipt for `python3 -m unittest`");
    project.ok(&args(&second("verify-command", &["--", TESTS])));
    project.ok(&args(&second("complete", &["--evidence", "done"])));

    let (integrate, finalize) = (
        ["work", "verify-integration", "fees", "--verdict", "PASS", "--evidence", "all"],
        ["work", "finalize", "fees", "--evidence", "all"],
    );
    project.fails(&finalize, "no PASS");
    project.fails(&integrate, "needs --receipt-file");
    project.ok(&[&integrate[..], &[&project.gate("integration")]].concat());
    project.sh("sed -i 's/days \\* rate/0/' library/fees.py");
    project.fails(&finalize, "stale");
    project.fails(&[&integrate[..], &[&project.gate("integration")]].concat(), "fails on the integrated tree");
    project.sh("sed -i 's/return 0/return days * rate/' library/fees.py");
    project.ok(&[&integrate[..], &[&project.gate("integration")]].concat());
    assert_eq!(project.ok(&finalize)["state"]["status"], "completed");

    let events = project.ok(&["work", "events", "fees"]);
    for kind in "work.init plan.imported plan.approved task.started verification.receipt task.completed integration.verified work.finalized".split(' ') {
        assert!(events.as_array().unwrap().iter().any(|event| event["type"] == kind), "{kind}");
    }
    project.sh("cd .ues-work/fees; ls SPEC.md PLAN.json EVIDENCE.json ACTIVE_PLAN.json tasks/T1.md reports/T2.md plans/*/SCOPE.json");
    assert_eq!(project.status(), " M library/fees.py\n");
}

#[test]
fn a_plan_edited_after_approval_loses_it_and_receipts_cannot_be_forged() {
    let project = two_tasks();
    project.sh("sed -i 's/Do part T2/Do more/' .ues-work/fees/PLAN.json");
    assert_eq!(status(&project)["status"], "awaiting-plan-approval");
    project.fails(&["work", "start", "fees", "T1"], "edited since");

    let (approve, old) = (
        ["work", "approve-plan", "fees", "--evidence", "ok"],
        format!("--receipt-file={}/plan.json", project.home.display()),
    );
    project.fails(&[&approve[..], &[&old]].concat(), "the plan has changed");
    project.fails(&[&approve[..], &[&project.gate("integration")]].concat(), "another gate");
    let fresh = project.gate("plan");
    project.sh("sed -i 's/read it/read it twice/' ~/plan.json");
    project.fails(&[&approve[..], &[&fresh]].concat(), "was edited");
    let overruled = project.gate("plan");
    project.ok(&["work", "gate-receipt", "fees", "plan", "--verdict", "FAIL", "--evidence", "T2 is vague"]);
    project.fails(&[&approve[..], &[&overruled]].concat(), "overruled");
    project.ok(&[&approve[..], &[&project.gate("plan")]].concat());

    let first = leased(&project, "T1");
    project.ues(&args(&first("verify-command", &["--", TESTS])));
    project.sh("sed -i 's/\"passed\": false/\"passed\": true/' .ues-work/fees/EVIDENCE.json");
    project.fails(&args(&first("complete", &["--evidence", "done"])), "no receipt");
}

#[test]
fn one_small_task_needs_no_receipts_but_an_agent_can_veto_it() {
    let project = Project::python();
    project.ok(&["work", "init", "fees", ".", "--goal", TASK]);
    project.ok(&["work", "plan", "fees", &project.plan_file(&plan(TASK, &[task("T1", &["library"], &[])])), "."]);
    project.ok(&["work", "approve-plan", "fees", ".", "--evidence", "ok"]);
    assert!(project.ok(&["context-pack", "fees", "T1", "."])["budget"].is_u64());
    let first = leased(&project, "T1");
    project.ok(&args(&first("agent-receipt", &["--verdict", "fail", "--evidence", "it still adds"])));
    project.fails(&args(&first("complete", &["--evidence", "done"])), "it still adds");
    project.sh(FIX);
    assert_eq!(
        project.ok(&args(&first("complete", &["--evidence", "done"])))["record"]["evidenceStrength"],
        "narrative"
    );
    project.ok(&["work", "verify-integration", "fees", "--verdict", "PASS", "--evidence", "all"]);
    project.ok(&["work", "block", "fees", "--text", "waiting for the rates"]);
    project.fails(&["work", "finalize", "fees", "--evidence", "all"], "waiting for the rates");
    project.ok(&["work", "unblock", "fees"]);
    project.ok(&["work", "finalize", "fees", "--evidence", "all"]);
}

#[test]
fn a_lease_is_exclusive_until_it_runs_out_and_attempts_are_counted() {
    let project = two_tasks();
    let first = leased(&project, "T1");
    for (action, rest) in [
        ("heartbeat", &[][..]),
        ("checkpoint", &[]),
        ("checkpoint-resumed", &[]),
        ("attach-session", &["--session-id", "s1"]),
    ] {
        project.ok(&args(&first(action, rest)));
    }
    let state = project.work_state("fees");
    assert!(state["checkpoint"]["resumedAt"].is_string() && state["tasks"]["T1"]["owner"]["sessionID"] == "s1");
    project.fails(&["work", "start", "fees", "T1"], "running already");
    project.fails(&["work", "recover-task", "fees", "T1"], "not running on a lease that has run out");
    assert_eq!(project.ok(&["work", "recover", "fees"])["recovered"], json!([]));
    project.ok(&args(&first("fail", &["--reason", "wrong idea"])));

    project.ok(&["work", "start", "fees", "T1", "--lease-ms", "1"]);
    project.fails(&args(&first("heartbeat", &[])), "another run");
    assert_eq!(project.ok(&["work", "resume", "fees"])["recovered"], json!(["T1"]));
    project.ok(&["work", "start", "fees", "T1"]);
    assert_eq!(project.ok(&["work", "recover-task", "fees", "T1", "--force"])["attempts"], 3);
}

#[test]
fn sixteen_processes_lose_no_update() {
    let project = two_tasks();
    let winners: usize = std::thread::scope(|scope| {
        let project = &project;
        let writer = |n: usize| {
            scope.spawn(move || {
                (0..4).for_each(|round| {
                    drop(project.ok(&["work", "decision", "fees", "--text", &format!("{n}.{round}")]))
                });
                usize::from(project.ues(&["work", "start", "fees", "T1"]).status == Some(0))
            })
        };
        (0..16).map(writer).collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    let decisions = project.work_state("fees")["decisions"].take();
    let texts: std::collections::BTreeSet<_> =
        decisions.as_array().unwrap().iter().map(|it| it["text"].to_string()).collect();
    let events = project.ok(&["work", "events", "fees"]);
    assert_eq!(
        (winners, texts.len(), events.as_array().unwrap().iter().filter(|it| it["type"] == "work.decision").count()),
        (1, 64, 64)
    );
}

#[test]
fn damaged_or_newer_state_is_named_and_left_alone_and_a_torn_event_is_passed_over() {
    let project = two_tasks();
    project.sh("printf '{\"id\":\"to' >> .ues-work/fees/EVENTS.jsonl");
    project.ok(&["work", "decision", "fees", "--text", "round up"]);
    assert_eq!(project.ok(&["work", "events", "fees", "--limit", "1"])[0]["text"], "round up");

    project.sh("truncate -s 50 .ues-work/fees/STATE.json");
    project.fails(&["work", "status", "fees"], "STATE.json is cut off");
    project
        .sh("cd .ues-work/fees; printf '\\xef\\xbb\\xbf' > STATE.json; sed 's/$/\\r/' STATE.json.copy >> STATE.json");
    assert_eq!(status(&project)["ready"], json!(["T1"]));
    project.sh("sed -i 's/\"schemaVersion\": 4/\"schemaVersion\": 5/' .ues-work/fees/STATE.json");
    let newer = project.sh("cat .ues-work/fees/STATE.json");
    project.fails(&["work", "decision", "fees", "--text", "x"], "format version 5");
    assert_eq!(project.sh("cat .ues-work/fees/STATE.json"), newer);

    for slug in ["../out", "Fees", "a--b", "_attempts"] {
        assert_eq!(project.ues(&["work", "init", slug, "--goal", "g"]).status, Some(2), "{slug}");
    }
    project.sh("mkdir ~/elsewhere; ln -s ~/elsewhere .ues-work/linked");
    project.fails(&["work", "init", "linked", "--goal", "g"], "is a link");
}
