//! Each archive in `releases/` holds all that one release stored, and a compiled component of each world.
//!
//! Before a format changes, add one: `UES_TEST_RECORD=NAME ./dev test formats`. Never replace one.

use std::fs::{self, File};
use std::path::Path;

use serde_json::{Value, json};

use crate::support::guests::{source, with_toolchain};
use crate::support::plans::*;
use crate::support::*;

const KINDS: [&str; 4] = ["task-policy", "compactor", "capability-provider", "skill-compiler"];

/// A signature holds only in its repository's place, so that is always the same.
fn place() -> Project {
    let _ = fs::remove_dir_all("/tmp/ues-formats");
    Project::in_folder(tempfile::Builder::new().prefix("ues-formats").rand_bytes(0).tempdir_in("/tmp").unwrap())
}

fn add_components(project: &Project) {
    for kind in KINDS {
        let dir = project.home.join(format!("tmp/old-{kind}"));
        project.ok(&["component", "new", kind, dir.to_str().unwrap()]);
        fs::copy(source("components/Cargo.lock"), dir.join("Cargo.lock")).unwrap();
        let built = with_toolchain(project.command(UES).args(["component", "build"]).arg(&dir)).output().unwrap();
        assert!(built.status.success(), "{built:?}");
        project.ok(&["component", "add", dir.join(format!("old-{kind}.wasm")).to_str().unwrap()]);
    }
    project.ok(&["component", "grant", "old-capability-provider", "--asked"]);
    project.ok(&["component", "use", "old-compactor"]);
}

/// Two failures of one kind, and the proposal that comes of them.
pub fn evaluate(project: &Project) -> Outcome {
    LIBRARY.iter().for_each(|(name, text)| write(&project.home.join("suite/fees").join(name), text));
    let task = |id| json!({"id": id, "fixture": "fees", "prompt": TASK, "grader": {"command": "python3 -m unittest"}});
    write(&project.home.join("suite/tasks.json"), &json!({"version": 1, "tasks": [task("a"), task("b")]}).to_string());
    project.served(&["eval-pi", "--suite=../home/suite"], Script::running(&[WRONG]).player())
}

fn store_everything(project: Project) -> Project {
    let project = project.initialised().with(&LIBRARY).with(&[(".ues.toml", "timeout = 60\n")]);
    evaluate(&project);
    project.ok(&["eval-report"]);
    let proposal = project.ok(&["learn", "analyze"])["proposals"][0]["id"].take();
    project.ok(&["learn", "accept", proposal.as_str().unwrap()]);
    add_components(&project);
    project.ok(&["models", "set", "heavy", "test/larger"]);

    let stopped = project.run_with(TASK, &[], |_| Say::Limit("Rate limit exceeded: free-models-per-day", ""));
    write(&project.home.join("stopped"), stopped.is("BLOCKED", "quota-exhausted").json["traceID"].as_str().unwrap());
    project.ok(&["sandbox", "create", "notes", "T1"]);
    project.sh("cd ../.*.ues-sandboxes/notes-T1; echo kept > NOTES.md");
    project.attempt(TASK, &[WRONG]).is("FAIL", "target-red");
    let passed = project.attempt(TASK, &[FIX]);
    write(&project.home.join("receipt.json"), &passed.is("PASS", "verified").json["receipts"][0].to_string());

    // Unlike a run's own, this note never expires.
    let note = project.ok(&["memory", "propose", "Renewals are free", "--file=library/fees.py"])["id"].take();
    let output = passed.json["receipts"][0]["output"].as_str().unwrap();
    project.ok(&["memory", "verify", note.as_str().unwrap(), "--evidence", output]);

    let project = project.planned(TASK, &[checked_by(task("T1", &["library/fees.py"], &[]), "python3 -m unittest")]);
    let run = project.ok(&["work", "start", "fees", "T1"])["record"]["runId"].take();
    let lease = ["fees", "T1", "--run-id", run.as_str().unwrap()];
    project.ok(&[&["work", "verify-command"], &lease[..], &["--", "python3", "-m", "unittest"]].concat());
    project.ok(&[&["work", "complete"], &lease[..], &["--evidence", "done"]].concat());
    project.ok(&[
        "work",
        "verify-integration",
        "fees",
        "--verdict=PASS",
        "--evidence=all",
        &project.gate("integration"),
    ]);

    // A command that is killed while it applies a change leaves its journal.
    project.ok(&["sandbox", "create", "half", "T1", "--inherit-dirty-root"]);
    project.sh("cd ../.*.ues-sandboxes/half-T1; echo 1 | tee half.py > other-half.py");
    project.command(UES).args(["sandbox", "integrate", "half-T1"]).env("UES_TEST_CRASH_AT", "5").output().unwrap();
    assert!(project.root.join("half.py").exists());
    project
}

fn open_everything(project: &Project) {
    let journals = || project.sh("find ~/.local/state/ues -name journal.json -o -name applying.json").lines().count();
    assert_eq!(journals(), 1);
    project.ok(&["fingerprint"]);
    assert_eq!((journals(), project.root.join("half.py").exists()), (0, false));

    assert_eq!(project.ok(&["receipt", "verify", "../home/receipt.json"])["passed"], true);
    let receipt: Value = serde_json::from_str(&project.read("../home/receipt.json")).unwrap();
    assert!(
        project.ues(&["store", "get", receipt["output"].as_str().unwrap(), "--raw"]).stdout.contains("Ran 2 tests")
    );
    let trace = project.ok(&["trace", "show", &project.read("../home/stopped")]);
    assert!(trace["total"].as_u64() > Some(3) && trace["unreadable"] == 0, "{trace}");
    assert_eq!(project.ok(&["memory", "retrieve", "renewals"])["results"][0]["stale"], false);
    assert_eq!(project.ok(&["models", "status"])["tiers"]["heavy"], "test/larger");
    assert_eq!(project.ok(&["learn", "status"])["accepted"][0]["status"], "accepted-awaiting-shadow");
    assert_eq!(project.ok(&["eval-report"])["pairedResults"].as_array().unwrap().len(), 4);

    project.ok(&["dashboard"]);
    let shown: Value = serde_json::from_str(&project.read(".ues-dashboard/data.json")).unwrap();
    let runs = shown["runs"].as_array().unwrap();
    assert!(
        shown["problems"] == json!([]) && runs.len() == 3 && runs.iter().all(|it| it["genuine"] == true),
        "{shown}"
    );

    for kind in KINDS {
        assert_eq!(project.ok(&["component", "test", &format!("old-{kind}")])["ok"], true);
    }
    assert!(project.ok(&["component", "list"]).to_string().contains(r#""selectedBy":"user""#));
    let policy = project.ok(&["task-policy", "--component=task-policy=old-task-policy", "Fix the ledger"]);
    assert_eq!(policy["executionProfile"], "deep");

    assert_eq!(project.ok(&["work", "events", "fees"])[0]["type"], "work.init");
    assert_eq!(project.ok(&["work", "finalize", "fees", "--evidence=all"])["state"]["status"], "completed");
    assert_eq!(project.ok(&["undo"])["undone"], json!(["library/fees.py"]));
    let resume = ["run", "--resume", &project.read("../home/stopped")];
    project.served(&resume, Script::running(&[FIX]).player()).is("PASS", "verified");
    assert_eq!(project.ok(&["sandbox", "integrate", "notes-T1"])["changed"], json!(["NOTES.md"]));
}

#[test]
fn all_that_this_and_each_earlier_release_stored_opens_whole() {
    let turn = File::create("/tmp/ues-formats.lock").unwrap();
    turn.lock().unwrap();
    let (releases, project) = (source("tests/promises/releases"), store_everything(place()));
    if let Ok(name) = std::env::var("UES_TEST_RECORD") {
        let kept = "home/.config home/.local home/receipt.json home/stopped 'thư viện' .*.ues-sandboxes";
        let flags = "--owner=0 --group=0 --exclude='*.sample' --exclude=__pycache__";
        project.sh(&format!("cd ..; tar {flags} -czf '{}/{name}.tar.gz' {kept}", releases.display()));
    }
    open_everything(&project);
    drop(project);

    let archives: Vec<_> = fs::read_dir(&releases).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!archives.is_empty());
    for archive in archives {
        let project = place();
        let unpack = format!("mkdir -p home/tmp; tar --no-same-owner -xzf '{}'", archive.display());
        let top: &Path = project.home.parent().unwrap();
        assert!(project.command("bash").current_dir(top).args(["-ec", &unpack]).status().unwrap().success());
        open_everything(&project);
    }
}
