//! `ues memory`, and what runs remember.

use serde_json::{Value, json};

use crate::support::*;

fn propose(project: &Project, text: &str, flags: &[&str]) -> String {
    project.ok(&[&["memory", "propose", text], flags].concat())["id"].as_str().unwrap().into()
}

fn found(project: &Project, query: &str) -> Vec<Value> {
    let results = project.ok(&["memory", "retrieve", query])["results"].take();
    results.as_array().unwrap().iter().map(|it| json!([it["id"], it["stale"]])).collect()
}

/// Fixes the fee without remembering that, and returns the output of its receipt.
fn passed(project: Project) -> (Project, String) {
    let project = project.env("UES_MEMORY", "0");
    let output =
        project.attempt(TASK, &[FIX]).is("PASS", "verified").json["receipts"][0]["output"].as_str().unwrap().into();
    (project, output)
}

#[test]
fn a_pass_is_remembered_and_shown_to_later_runs_and_a_failure_is_only_proposed() {
    let project = Project::python();
    project.attempt("The late fee is wrong on holidays. Fix it.", &[WRONG]).is("FAIL", "target-red");
    assert!(!project.attempt(TASK, &[FIX]).is("PASS", "verified").requests[0].prompt().contains("Verified notes"));
    assert_eq!(project.ok(&["memory", "status"])["byStatus"], json!({"candidate": 1, "verified": 1}));

    let ask = || project.run("How is the late fee computed?", &[], Script::default()).requests[0].prompt();
    let (first, second) = (ask(), ask());
    assert!(first.contains("was done in library/fees.py") && !first.contains("holidays") && first == second, "{first}");
    assert_eq!(project.ok(&["memory", "status"])["memories"][1]["usageCount"], 2);
    assert!(project.ok(&["context-pack", "late fee"])["text"].as_str().unwrap().contains("Verified notes"));
    assert_eq!(found(&project, "parse the shelf labels"), Vec::<Value>::new());
}

#[test]
fn only_a_fresh_passing_receipt_of_the_hosts_verifies_and_an_edited_memory_is_not_retrieved() {
    let (project, output) = passed(Project::python());
    let id = propose(&project, "Late fees are whole cents.", &["--type", "semantic"]);
    assert!(found(&project, "late fees").is_empty());
    project.sh("echo 'all tests pass' > ~/claim.txt");
    let claim = project.ok(&["store", "put", project.home.join("claim.txt").to_str().unwrap()])["ref"].take();
    let verify = |evidence| ["memory", "verify", &id, "--verdict", "PASS", "--verifier", "me", "--evidence", evidence];
    project.fails(&verify(claim.as_str().unwrap()), "neither a receipt");
    project.sh("touch later.py");
    project.fails(&verify(&output), "is stale");
    project.sh("rm later.py");
    assert_eq!(project.ok(&verify(&output))["status"], "verified");
    assert_eq!(found(&project, "late fees"), [json!([id, false])]);

    project.sh("sed -i 's/whole cents/free/' .ues-memory/MEMORY.json");
    assert!(found(&project, "late fees").is_empty());
}

#[test]
fn a_stale_memory_is_ranked_down_and_an_expired_or_superseded_one_is_gone() {
    let (project, output) = passed(Project::python());
    let verified = |text: &str, flags: &[&str]| {
        let id = propose(&project, text, flags);
        project.ok(&["memory", "verify", &id, "--evidence", &output]);
        id
    };
    let near = verified("Overdue books double the late fee.", &["--file", "library/fees.py"]);
    let far = verified("Overdue books get a reminder by post.", &[]);
    verified("Overdue books double the late fee today.", &["--expires-in-days", "0"]);
    assert_eq!(found(&project, "late fee for overdue books"), [json!([near, false]), json!([far, false])]);
    assert_eq!(found(&project, "remindr")[0][0], far.as_str());

    project.sh("echo '# changed' >> library/fees.py");
    assert_eq!(found(&project, "late fee for overdue books"), [json!([far, false]), json!([near, true])]);
    project
        .fails(&["memory", "supersede", &near, &propose(&project, "Unproven.", &[])], "not another, verified memory");
    assert_eq!(project.ok(&["memory", "supersede", &near, &far])["supersededBy"], far.as_str());
    assert_eq!(found(&project, "late fee for overdue books"), [json!([far, false])]);
}

#[test]
fn concurrent_writers_lose_nothing_and_a_damaged_file_stops_no_run() {
    let project = Project::python();
    std::thread::scope(|scope| {
        for writer in 0..16 {
            let project = &project;
            scope
                .spawn(move || (0..3).for_each(|round| drop(propose(project, &format!("Note {writer}.{round}"), &[]))));
        }
    });
    assert_eq!(project.ok(&["memory", "status"])["entries"], 48);

    project.sh("truncate -s 99 .ues-memory/MEMORY.json");
    project.fails(&["memory", "propose", "More"], "cut off");
    assert!(project.attempt(TASK, &[FIX]).is("PASS", "verified").stderr.contains("without its memory"));
    assert_eq!(project.read(".ues-memory/MEMORY.json").len(), 99);
}
