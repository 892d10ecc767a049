//! What the Node.js UES left behind is read, or else left as it is with a message.

use serde_json::{Value, json};

use crate::support::plans::*;
use crate::support::*;

const AT: &str = "2026-03-01T10:00:00.000Z";

fn put(project: &Project, name: &str, value: &Value) -> String {
    write(&project.root.join(name), &value.to_string());
    value.to_string()
}

#[test]
fn old_work_goes_on_and_keeps_its_finished_tasks_and_its_original() {
    let project = Project::python();
    let mut tasks = [task("T1", &["a"], &[]), task("T2", &["b"], &["T1"])];
    put(&project, ".ues-work/old/PLAN.json", &plan(TASK, &tasks));
    let hash = &project.sh("sha256sum .ues-work/old/PLAN.json")[..64];
    let original = put(
        &project,
        ".ues-work/old/STATE.json",
        &json!({
            "schemaVersion": 4, "slug": "old", "goal": TASK, "status": "executing", "createdAt": AT, "updatedAt": AT,
            "planHash": hash, "planApproval": {"status": "approved", "planHash": hash},
            "tasks": {"T1": {"status": "completed", "evidenceStrength": "receipt-backed", "theirs": 1}, "T2": {"status": "pending"}},
        }),
    );
    assert_eq!(project.ok(&["work", "status", "old"])["ready"], json!(["T2"]));

    tasks[1]["title"] = json!("Another title");
    project.ok(&["work", "plan", "old", &project.plan_file(&plan(TASK, &tasks))]);
    assert_eq!(project.ok(&["work", "status", "old"])["counts"]["completed"], 1);
    assert_eq!(project.read(".ues-work/old/STATE.json.original"), original);
}

#[test]
fn old_notes_results_and_learnings_are_named_and_do_not_stop_a_run() {
    let project = Project::python();
    let note = json!({"id": "m", "type": "semantic", "scope": "project", "content": "Late fees are flat", "status": "verified", "confidence": 0.9, "createdAt": AT, "theirs": 1});
    let memory = put(&project, ".ues-memory/MEMORY.json", &json!({"schemaVersion": 1, "memories": [note]}));
    let learnings = json!({"schemaVersion": 2, "proposals": [], "accepted": [{"id": "l", "candidateRule": "Test first", "status": "promoted"}]});
    let learnings = put(&project, ".ues-learning/LEARNINGS.json", &learnings);
    put(&project, ".ues-evals/pi-live-a-1.json", &json!({"schemaVersion": 1, "suite": "live", "results": []}));

    assert_eq!(project.ok(&["memory", "status"])["unsigned"], 1);
    project.fails(&["learn", "status"], "is from the Node.js UES");
    project.fails(&["eval-report"], "is from the Node.js UES, whose suites differ, and is left out");
    let run = project.attempt(TASK, &[FIX]);
    assert!(!run.is("PASS", "verified").requests[0].prompt().contains("flat"));
    assert_eq!(
        [project.read(".ues-memory/MEMORY.json.original"), project.read(".ues-learning/LEARNINGS.json")],
        [memory, learnings]
    );
}

#[test]
fn an_old_sandbox_is_named_and_left_alone() {
    let project = Project::python();
    project.sh("git worktree add -qb ues/old-T1 '../.thư viện.ues-sandboxes/old-T1'");
    put(&project, "../.thư viện.ues-sandboxes/old-T1.ues-meta.json", &json!({"schemaVersion": 1, "slug": "old"}));

    assert!(project.ues(&["sandbox", "list"]).stderr.contains("old-T1 is another UES's sandbox"));
    project.fails(&["sandbox", "create", "old", "T1"], "git worktree remove");
    project.fails(&["sandbox", "remove", "old-T1", "--force"], "not a sandbox that UES made");
    assert_eq!(project.read("../.thư viện.ues-sandboxes/old-T1/library/fees.py"), FEES);
}
