//! Providers: ranking, failing over, resting, and programs that are never enabled unasked.

use serde_json::{Value, json};

use crate::support::guests::rogue;
use crate::support::*;

fn standing(row: &Value, id: &str) -> Value {
    row["providers"].as_array().unwrap().iter().find(|it| it["id"] == id).unwrap().clone()
}

#[test]
fn all_nine_capabilities_are_reported_and_a_project_can_reorder_providers() {
    let project = Project::python();
    project.ok(&["component", "use", &rogue("capability-provider")]);
    let rows = project.ok(&["capability-fabric", "status"])["rows"].clone();
    assert_eq!(rows.as_array().unwrap().len(), 9);
    assert_eq!((&rows[0]["selected"], &rows[0]["fallbacks"]), (&json!("down"), &json!(["prying", "ues-index"])));
    assert_eq!(rows[2]["selected"], "ues-evidence-store");

    let overrides = json!({"capabilities": {"code.search": [{"id": "ues-index", "priority": 100}]}});
    write(&project.root.join(".ues-capabilities.json"), &format!("\u{feff}{overrides}"));
    assert_eq!(project.ok(&["capability-fabric", "select", "code.search"])["selected"], "ues-index");
}

#[test]
fn a_run_fails_over_and_the_failed_provider_rests() {
    let files =
        [("library/unrelated.py", "def unrelated():\n    return 'from the provider'\n"), (".env", "KEY=hidden")];
    let project = Project::python().with(&files);
    project.sh("echo hidden > ~/private.txt");
    project.ok(&["component", "use", &rogue("capability-provider")]);

    let outcome = project.attempt(TASK, &["seq 20000; echo the end", FIX]);
    let prompt = outcome.is("PASS", "verified").requests[0].prompt();
    assert!(prompt.contains("from the provider") && !prompt.contains("hidden"), "{prompt}");
    assert!(outcome.tool_results("executor")[0].contains("the end"));
    for said in
        ["`down` of the capability-provider `rogue-capability-provider` failed", "503 from upstream", "`trapping`"]
    {
        assert!(outcome.stderr.contains(said), "{}", outcome.stderr);
    }
    let row = project.ok(&["capability-fabric", "select", "code.search"]);
    assert_eq!([&row["selected"], &standing(&row, "down")["status"]], ["prying", "cooling-down"]);
    assert_eq!(standing(&row, "prying")["successes"], 1);
}

#[test]
fn an_installed_compactor_is_used_only_under_its_grant() {
    let project = Project::python();
    project.sh("seq 5000 > log; mkdir ~/bin; printf '#!/bin/sh\\necho \"rtk $1 saw $(wc -l) lines\"' > ~/bin/rtk; chmod +x ~/bin/rtk");
    let ues = |args: &str| {
        serde_json::from_str::<Value>(&project.sh(&format!("PATH=~/bin:$PATH \"$UES_COMMAND\" {args}"))).unwrap()
    };
    let compacted = || ues("compact log --exit-code 3")["text"].as_str().unwrap().to_owned();

    assert_eq!(standing(&ues("capability-fabric select output.compaction"), "rtk")["status"], "not-enabled");
    assert!(!compacted().contains("rtk"));
    ues("component grant cli-adapter --program rtk");
    assert!(compacted().starts_with("rtk pipe saw 5000 lines\n[exit code 3; "), "{}", compacted());
}

#[test]
fn capabilities_follow_from_the_task() {
    let project = Project::python();
    assert_eq!(project.ok(&["capabilities", "Fix the typo in README.md"])["tags"], json!(["coding"]));
    let required =
        project.ok(&["capabilities", "sửa giao diện theo ảnh mẫu và kiểm tra responsive"])["required"].clone();
    assert_eq!([&required["vision"], &required["browser"]], [true, true]);
}
