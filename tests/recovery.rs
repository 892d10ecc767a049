//! Retries, rate limits, and workers that die.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::*;

#[test]
fn each_retry_knows_more_and_the_third_gets_the_critic_and_a_stronger_tier() {
    let project = Project::python();
    project.ok(&["models", "set", "heavy", "test/larger"]);
    let script = Script::running(&[WRONG])
        .then("executor", [bash("sed -i 's/days + rate/days/' library/fees.py")])
        .then("executor", [bash(FIX)])
        .then("debugger", [text("The operator is wrong.")])
        .then("critic", [text("Neither attempt multiplied.")]);
    let run = project.run(TASK, &[], script);

    let roles = run.is("PASS", "verified").roles().join(" ");
    assert_eq!(roles, "executor debugger executor debugger critic executor verifier integration-verifier");
    let tries = run.openings("executor");
    assert_eq!(tries.iter().map(|it| it.model()).collect::<Vec<_>>(), ["large", "large", "larger"]);
    assert!(tries[1].prompt().contains("days - rate") && tries[1].prompt().contains("Diagnosis: The operator"));
    assert!(
        tries[2].prompt().contains("Attempt 1 changed library/fees.py")
            && tries[2].prompt().contains("Critique: Neither")
    );
    assert!(run.stderr.contains("the executor uses test/larger"), "{}", run.stderr);
    let trace = project.ok(&["trace", "show", run.json["traceID"].as_str().unwrap()]);
    let packs = trace["events"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["type"] == "pack" && it["payload"]["role"] == "executor");
    let budgets: Vec<u64> = packs.map(|it| it["payload"]["budget"].as_u64().unwrap()).collect();
    assert!(budgets[0] < budgets[1] && budgets[1] < budgets[2], "{budgets:?}");
}

#[test]
fn a_rate_limit_is_waited_out_for_as_long_as_the_provider_asks_with_a_countdown() {
    let (mut limited, mut player) = (None::<Instant>, Script::running(&[FIX]).player());
    let run = Project::python().served(&["run", "--events", TASK], move |request| match limited {
        None => {
            limited = Some(Instant::now());
            Say::Limit("Too many requests", "2")
        }
        Some(at) if at.elapsed() < Duration::from_millis(1900) => Say::Error(401),
        Some(_) => player(request),
    });
    assert!(run.status == Some(0) && run.stdout.contains("rate limited, going on in 1 s"), "{}", run.stdout);
}

#[test]
fn a_rate_limit_that_outlasts_the_retries_of_pi_costs_no_attempt() {
    let (mut refusals, mut player) = (0..5, Script::running(&[FIX]).player());
    let run = Project::python().run_with(TASK, &[], move |request| match refusals.next() {
        Some(_) => Say::Limit("Rate limit reached", ""),
        None => player(request),
    });
    assert_eq!(run.is("PASS", "verified").json["attempts"], 1);
}

#[test]
fn an_exhausted_quota_leaves_the_run_resumable_with_its_attempts_counted() {
    let project = Project::python();
    let (mut player, mut diagnosed) = (Script::running(&[WRONG]).player(), false);
    let stopped = project.run_with(TASK, &[], move |request| {
        diagnosed |= request.role() == "debugger";
        if diagnosed { Say::Limit("Rate limit exceeded: free-models-per-day", "") } else { player(request) }
    });
    let id = stopped.is("BLOCKED", "quota-exhausted").json["traceID"].as_str().unwrap();
    assert!(stopped.reason("quota-exhausted").unwrap()["hint"].as_str().unwrap().contains(id));
    assert_eq!(project.status(), "");

    let resumed = project.served(&["run", "--resume", id], Script::running(&[FIX]).player());
    assert_eq!(resumed.is("PASS", "verified").json["attempts"], 2);
    assert!(resumed.requests[0].prompt().contains("Attempt 1 changed library/fees.py"));
    project.fails(&["run", "--resume", id], "nothing to resume");
}

#[test]
fn a_verifier_without_quota_gives_partial() {
    let script = Script::running(&[FIX]).then("verifier", [Say::Limit("You exceeded your current quota", "")]);
    Project::python().run(TASK, &[], script).is("PARTIAL", "no-verifier-answer");
}

/// Starts Pi through a script that notes each process's id.
fn counting_starts(project: Project) -> Project {
    let script = project.home.join("counted-pi");
    write(&script, "#!/bin/sh\necho $$ >> \"$HOME/starts\"\nexec pi \"$@\"\n");
    project.sh("chmod +x ~/counted-pi");
    project.env("UES_PI_COMMAND", script.to_str().unwrap())
}

#[test]
fn one_warm_worker_plays_every_role_until_it_is_recycled_or_the_runtime_is_cli() {
    for (name, value, starts) in
        [("UES_CHILD_RUNTIME", "auto", 1), ("UES_RPC_MAX_CONVERSATIONS", "2", 2), ("UES_CHILD_RUNTIME", "cli", 3)]
    {
        let project = counting_starts(Project::python()).env(name, value);
        let run = project.run(TASK, &["--profile", "standard"], Script::running(&[FIX]));
        assert_eq!(run.is("PASS", "verified").roles(), ["executor", "verifier", "integration-verifier"]);
        assert_eq!(project.sh("cat ~/starts").lines().count(), starts, "{name}={value}");
        assert_eq!(run.openings("verifier")[0].0["messages"].as_array().unwrap().len(), 2, "a fresh conversation");
    }
}

#[test]
fn a_worker_that_dies_is_replaced() {
    let project = counting_starts(Project::python());
    let (starts, mut player) = (project.home.join("starts"), Script::running(&[FIX]).player());
    let run = project.run_with(TASK, &[], move |request| {
        let ids = std::fs::read_to_string(&starts).unwrap();
        if request.role() == "verifier" && ids.lines().count() == 1 {
            assert!(
                std::process::Command::new("sh")
                    .args(["-c", &format!("kill -9 {}", ids.trim())])
                    .status()
                    .unwrap()
                    .success()
            );
        }
        player(request)
    });
    assert_eq!(
        json!([run.is("PASS", "verified").json["attempts"], project.sh("cat ~/starts").lines().count()]),
        json!([1, 2])
    );
}
