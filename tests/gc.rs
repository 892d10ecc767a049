//! State stays within its limits, and nothing that is needed goes.

use serde_json::json;

use crate::support::*;

const AGE: &str = "find .ues-* ~/cache -exec touch -h -d '200 days ago' {} +";

fn project(limits: &str) -> Project {
    let project = Project::python().user_config(&format!("[state]\n{limits}"));
    let cache = project.home.join("cache");
    project.env("UES_CACHE_DIR", cache.to_str().unwrap())
}

fn count(project: &Project, pattern: &str) -> usize {
    project.sh(&format!("ls -d {pattern} 2>/dev/null || true")).lines().count()
}

/// One more run, on a tree and with an output of its own.
fn verify(project: &Project, bytes: usize) -> Outcome {
    project.sh(&format!("{FIX}; echo \"# $RANDOM$RANDOM\" >> library/fees.py"));
    project.ues(&["verify", &format!("--check=head -c {bytes} /dev/urandom | base64; python3 -m unittest")])
}

#[test]
fn the_end_of_a_run_removes_the_oldest_beyond_the_number_of_runs() {
    let project = project("max-runs = 3");
    let ids: Vec<_> = (0..6).map(|_| verify(&project, 10).json["traceID"].take()).collect();
    assert_eq!([count(&project, ".ues-traces/*.jsonl"), count(&project, ".ues-traces/runs/*")], [3, 3]);
    project.ok(&["trace", "show", ids[3].as_str().unwrap()]);
    project.fails(&["trace", "show", ids[2].as_str().unwrap()], "has no trace");
}

#[test]
fn and_beyond_the_size_while_the_last_receipt_stays_whole() {
    let project = project("max-project-mb = 2");
    for _ in 0..7 {
        verify(&project, 200_000);
    }
    let last = verify(&project, 200_000);
    let bytes: u64 = project.sh("cat $(find .ues-* -type f) | wc -c").trim().parse().unwrap();
    assert!(bytes <= 2 << 20, "{bytes}");
    project.ok(&["store", "get", last.json["receipts"][0]["output"].as_str().unwrap()]);
}

#[test]
fn age_removes_all_but_what_a_resume_an_undo_a_receipt_a_patch_or_the_user_needs() {
    let project = project("");
    let old = verify(&project, 10);
    project.sh("git checkout -q .; echo mine > ../note");
    let mine = project.ok(&["store", "put", "../note"])["ref"].take();
    let failed = project.attempt(TASK, &[WRONG]);
    let stopped = project.run_with(TASK, &[], |_| Say::Limit("Rate limit exceeded: free-models-per-day", ""));
    let passed = project.attempt(TASK, &[FIX]);
    project.sh(AGE);

    let collected = project.ok(&["gc"]);
    assert!(collected["project"]["freedBytes"].as_u64() > Some(0), "{collected}");
    assert_eq!(collected["kept"][0]["what"], "patches that were not applied");
    assert_eq!(count(&project, ".ues-traces/*.jsonl"), 2);
    project.fails(&["store", "get", old.json["receipts"][0]["output"].as_str().unwrap()], "is not in");
    for kept in [&mine, &passed.json["receipts"][0]["output"]] {
        project.ok(&["store", "get", kept.as_str().unwrap()]);
    }
    assert_eq!(project.ok(&["undo"])["undone"], json!(["library/fees.py"]));
    project.sh(&format!("git apply --check '{}'", failed.json["patch"].as_str().unwrap()));
    let resume = ["run", "--resume", stopped.json["traceID"].as_str().unwrap()];
    project.served(&resume, Script::running(&[FIX]).player()).is("PASS", "verified");
}

#[test]
fn the_cache_loses_projects_that_are_old_gone_or_too_large_and_works_on() {
    let project = project("max-cache-mb = 1000").env("UES_VIEW_BACKEND", "copy");
    project.sh(&format!("{FIX}; cp -r . ../gone; cp -r . ../old"));
    project.ues(&["verify", "../old"]).is("PASS", "verified");
    project.sh(&format!("cd ../old; {AGE}"));
    for dir in ["../gone", "."] {
        project.ues(&["verify", dir]).is("PASS", "verified");
    }
    project.sh("rm -rf ../gone");
    project.ok(&["gc"]);
    assert_eq!(count(&project, "~/cache/views/*"), 1);

    let project = project.user_config("[state]\nmax-cache-mb = 0");
    project.ok(&["gc", "../home"]);
    assert_eq!(count(&project, "~/cache/views/*"), 0);
    project.ues(&["verify"]).is("PASS", "verified");
}

#[test]
fn a_link_in_the_state_is_never_followed() {
    let project = project("");
    verify(&project, 10);
    project
        .sh(&format!("mkdir ~/mine; touch -d '200 days ago' ~/mine/file; ln -s ~/mine .ues-cache/browser-v1; {AGE}"));
    project.fails(&["gc", "--all"], "is a link");
    project.sh("test -e ~/mine/file");
}
