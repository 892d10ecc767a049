//! The store, compaction, documents and traces.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::support::guests::rogue;
use crate::support::*;

const NOISY: &str =
    "seq -f 'test case_%g ... ok' 4000; echo 'FAIL: total is 37, not 210'; seq -f 'test case_%g ... ok' 4000; exit 3";

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn output() -> impl Strategy<Value = Vec<u8>> {
    let parts = prop_oneof![
        prop::collection::vec(any::<u8>(), 0..60),
        "(error: |FAIL |ok |\\+\\+\\+ |@@ |\u{1b}\\[3|\r|\n|  --> a.rs:1|=====|1 failed|\\PC{1,30}){1,8}"
            .prop_map(String::into_bytes),
        ("\\PC{1,9}\n?", 1..900_usize).prop_map(|(text, times)| text.repeat(times).into_bytes()),
    ];
    prop::collection::vec(parts, 0..30).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_bytes_come_back_exactly_and_no_preview_exceeds_its_budget(bytes in output(), budget in prop_oneof![1..300_usize, 300..3000_usize]) {
        let project = Project::new(&[]);
        std::fs::write(project.root.join("log"), &bytes).unwrap();
        let preview = project.ues(&["compact", "log", "--exit-code", "1", "--max-bytes", &budget.to_string()]);
        prop_assert_eq!(&preview.stderr, "");
        prop_assert!(text_of(&preview.json["text"]).len() <= budget);
        let back = project.command(UES).args(["store", "get", "--raw", text_of(&preview.json["ref"])]).output().unwrap();
        prop_assert_eq!(back.stdout, bytes);
    }
}

#[test]
fn small_output_is_unchanged_and_any_encoding_compacts_alike() {
    let project = Project::python();
    project.sh(&format!("echo 'one line' > small; ({NOISY}) > log || true; sed 's/$/\\r/' log | iconv -t utf-16 > wide; cp \"$(which git)\" binary"));
    let compact = |file| text_of(&project.ok(&["compact", file, "--exit-code", "3"])["text"]).to_owned();
    let body = |text: String| text.rsplit_once("\n[exit code 3; ").unwrap().0.to_owned();

    assert_eq!(compact("small"), "one line\n");
    assert!(compact("log").contains("FAIL: total is 37, not 210"));
    assert_eq!(body(compact("wide")), body(compact("log")));
    assert_eq!(body(compact("binary")), "[binary data]");
}

#[test]
fn no_compactor_can_hide_the_exit_status_or_overrun_the_budget() {
    let (project, flag) = (Project::python(), format!("--component=compactor={}", rogue("compactor")));
    project.sh(&format!("({NOISY}) > log || true"));
    let preview = project.ok(&["compact", "log", "--exit-code", "3", &flag]);
    assert!(
        text_of(&preview["text"]).starts_with("All is well.\n[exit code 3; ")
            && text_of(&preview["text"]).contains(text_of(&preview["ref"]))
    );

    let flooded = project.ues(&["compact", "log", "--command", "flood", &flag]);
    assert!(flooded.stdout.contains("total is 37") && flooded.stderr.contains("for a budget of"), "{flooded:?}");
}

#[test]
fn when_nothing_can_be_stored_the_raw_output_passes() {
    let project = Project::python();
    project.sh("seq 9000 > log");
    // A limit on file size fails a write as a full disk does.
    let limited = |args: &str| project.sh(&format!("trap '' XFSZ; ulimit -f 8; \"$UES_COMMAND\" {args} 2>&1 || true"));
    let said = limited("compact log");
    assert!(
        said.contains("the output is shown raw") && said.contains("\\n4500\\n") && said.contains("\"ref\": null"),
        "{said}"
    );
    assert!(limited("store put log").contains("free some space"));
    assert_eq!(project.sh("find .ues-cache/evidence-v1 -type f -size +0"), "");
}

#[test]
fn a_child_gets_the_compacted_copy_and_can_fetch_the_rest() {
    let project = Project::python();
    let get = |query| Say::Call("ues_evidence_get", query);
    let calls = [
        bash(NOISY),
        get(json!({"pattern": "case_3999 "})),
        get(json!({"ref": "", "lines": "4001-4002"})),
        get(json!({"ref": "nonsense"})),
        bash(FIX),
    ];
    let results = project.run(TASK, &[], Script::default().then("executor", calls)).tool_results("executor");

    assert!(
        results[0].len() < 1000 && results[0].contains("total is 37") && results[0].contains("exit code 3"),
        "{}",
        results[0]
    );
    assert_eq!(results[1], "3999: test case_3999 ... ok\n8000: test case_3999 ... ok");
    assert_eq!(results[2], "4001: FAIL: total is 37, not 210\n4002: test case_1 ... ok");
    assert!(results[3].contains("no such ref"));
}

#[test]
fn compaction_can_be_turned_off() {
    let project = Project::python().env("UES_CHILD_TOOL_COMPACTION", "0");
    let outcome = project.attempt(TASK, &["seq 9000", FIX]);
    assert_eq!(outcome.tool_results("executor")[0].lines().count(), 9000);
    assert!(!outcome.requests[0].tools().contains(&"ues_evidence_get"));
}

#[test]
fn a_long_check_is_compacted_for_the_model_in_both_strategies() {
    let project =
        Project::python().with(&[("check.sh", &format!("grep -q 'days \\* rate' library/fees.py || {{ {NOISY}; }}"))]);
    for strategy in ["agent", "direct"] {
        let outcome = project.run(
            TASK,
            &["--check", "sh check.sh", "--strategy", strategy, "--max-attempts", "1"],
            Script::default(),
        );
        assert!(outcome.requests[0].prompt().contains("total is 37, not 210"), "{}", outcome.requests[0].prompt());
    }
}

#[test]
fn parts_are_selected_by_range_and_by_json_path() {
    let project = Project::python().with(&[("data.json", r#"{"a/b": {"items": [{"name": "lỗi"}]}}"#)]);
    let stored = text_of(&project.ok(&["store", "put", "data.json"])["ref"]).to_owned();
    assert_eq!(project.ok(&["store", "get", &format!("{stored}#/a~1b/items/0/name")])["content"], "lỗi");
    assert_eq!(project.ok(&["store", "get", &format!("{stored}#a/b.items[0]")])["content"], r#"{"name":"lỗi"}"#);
    project.fails(&["store", "get", &format!("{stored}#nope")], "its keys: a/b");

    let part = project.ok(&["store", "get", &stored["evidence:sha256:".len()..], "--start", "29", "--max", "3"]);
    assert_eq!((&part["content"], &part["next"]), (&json!("l"), &json!(30)));
}

#[test]
fn a_bad_ref_is_named_and_a_damaged_blob_is_refused_until_it_is_stored_again() {
    let project = Project::python();
    project.fails(&["store", "get", "../../etc/passwd"], "is not an evidence ref");
    project.fails(&["store", "get", &"a".repeat(64)], "is not in");
    project.sh("for n in $(seq 12); do \"$UES_COMMAND\" store put library/fees.py > ~/put-$n & done; wait; [ $(grep -h '\"ref\"' ~/put-* | sort | uniq -c | awk '{print $1}') = 12 ]");
    let stored = text_of(&project.ok(&["store", "put", "library/fees.py"])["ref"]).to_owned();
    project.sh("echo x >> .ues-cache/evidence-v1/*/*.blob");
    project.fails(&["store", "get", "--raw", &stored], "is damaged");
    project.ok(&["store", "put", "library/fees.py"]);
    assert_eq!(project.ok(&["store", "get", &stored])["content"], FEES);
}

#[test]
fn gc_keeps_what_a_live_receipt_a_work_item_a_patch_or_a_memory_refers_to() {
    let project = Project::python().with(&[("a", "a"), ("b", "b"), ("c", "c")]);
    let outputs = [project.attempt(TASK, &[WRONG]), project.attempt(TASK, &[FIX])]
        .map(|it| it.json["receipts"][0]["output"].clone());
    let [worked, remembered, loose] = ["a", "b", "c"].map(|file| project.ok(&["store", "put", file])["ref"].clone());
    write(&project.root.join(".ues-work/tags/EVIDENCE.json"), &json!({"entries": [worked]}).to_string());
    write(&project.root.join(".ues-memory/MEMORY.json"), &json!({"evidenceRefs": [remembered]}).to_string());

    assert_eq!(project.ok(&["store", "gc"])["removedCount"], 0);
    let collected = project.ok(&["store", "gc", "--max-entries", "0", "--max-age-days", "0"]);
    assert!(collected["removed"].as_array().unwrap().contains(&loose));
    for kept in outputs.iter().chain([&worked, &remembered]) {
        project.ok(&["store", "get", text_of(kept)]);
    }
    assert_eq!(project.ok(&["store", "status"])["entries"], collected["referenced"]);
}

#[test]
fn gc_keeps_what_the_control_center_shows_of_a_recent_run() {
    let project = Project::python().with(&[("shot", "shot")]);
    let shot = project.ok(&["store", "put", "shot"])["ref"].clone();
    write(&project.root.join(".ues-traces/runs/r.json"), &json!({"screenshots": [{"image": shot}]}).to_string());
    assert_eq!(project.ok(&["store", "gc", "--max-entries", "0"])["removed"], json!([]));
    assert_eq!(project.ok(&["store", "gc", "--max-age-days", "0"])["removed"], json!([shot]));
}

fn manual() -> String {
    let filler = "This paragraph only fills the page. ".repeat(12);
    let sections: String = (0..40).map(|n| format!("## Part {n}\n\n{filler}\n\n{filler}\n\n")).collect();
    format!("# Library manual\n\n{sections}{filler}\n\nA late fee is charged at the daily rate.\n\n{filler}\n")
}

#[test]
fn a_document_is_read_in_tiers_searched_and_attached() {
    let project = Project::python();
    write(&project.home.join("manual.md"), &format!("\u{feff}{}", manual().replace('\n', "\r\n")));
    let first = project.ok(&["document", "ingest", "../home/manual.md"]);
    let (stored, summary) = (text_of(&first["contextRef"]), text_of(&first["summary"]));
    assert!(
        summary.len() <= 1600 && summary.starts_with("1: # Library manual\n") && summary.contains("## Part 39"),
        "{summary}"
    );
    assert!(
        (5000..=12_000)
            .contains(&text_of(&project.ok(&["document", "expand", stored, "--tier", "3"])["summary"]).len())
    );
    assert_eq!(
        project.ok(&["document", "search", stored, "late fees?"])["summary"],
        "245: A late fee is charged at the daily rate.\n"
    );

    let prompt = project.run(TASK, &["--attach", "../home/manual.md"], Script::running(&[FIX])).requests[0].prompt();
    assert!(prompt.contains("charged at the daily rate") && prompt.contains(stored), "{prompt}");
}

#[test]
fn an_office_file_goes_through_markitdown_or_says_that_it_is_missing() {
    let project = Project::python();
    project.sh("\"$(dirname \"$(which markitdown)\")/python\" -c \"import openpyxl; b = openpyxl.Workbook(); b.active.append(['rate', 30]); b.save('Fees.XLSX')\"");
    assert!(text_of(&project.ok(&["document", "ingest", "Fees.XLSX"])["summary"]).contains("| rate | 30 |"));
    project.sh("head -c 5000000 /dev/zero > huge.txt");
    project.fails(&["document", "ingest", "huge.txt"], "limit of 4 MiB");
    project.env("PATH", "").fails(&["document", "ingest", "Fees.XLSX"], "needs MarkItDown");
}

#[test]
fn a_trace_is_redacted_bounded_and_survives_a_torn_line() {
    let project = Project::python();
    let append =
        |payload: Value| project.ok(&["trace", "append", "job-1", "--type", "note", "--payload", &payload.to_string()]);
    append(json!({"url": "https://app:hunter2@db/x", "apiKey": "hunter2"}));
    project.sh("printf '{\"torn' >> .ues-traces/job-1.jsonl");
    assert_eq!(append(json!("x".repeat(70_000)))["event"]["payload"]["truncated"], true);
    project.ok(&["trace", "append", "job-1", "--type", "note", "--payload-b64", "eyJuIjoxfQ=="]);

    let shown = project.ok(&["trace", "show", "job-1", "--limit", "1"]);
    assert_eq!([&shown["total"], &shown["unreadable"], &shown["events"][0]["payload"]["n"]], [3, 1, 1]);
    assert!(!project.read(".ues-traces/job-1.jsonl").contains("hunter2"));
    project.fails(&["trace", "append", "../job", "--type", "note"], "cannot name a trace");
}

#[test]
fn a_secret_reaches_the_model_whole_and_a_mask_is_never_written_back() {
    let project = Project::python().with(&[("library/settings.py", "API_KEY = 'hunter2'\n")]);
    let masked = json!({"path": "library/settings.py", "content": concat!("API_KEY = '[UES-", "REDACTED]'\n")});
    let script =
        Script::default().then("executor", [bash("cat library/settings.py"), Say::Call("write", masked), bash(FIX)]);
    let outcome = project.run(TASK, &["--check", "DB_PASSWORD=hunter2 python3 -m unittest"], script);

    let results = outcome.tool_results("executor");
    assert!(results[0].contains("hunter2") && results[1].contains("Nothing was written"), "{results:?}");
    project.ok(&["dashboard"]);
    assert!(!project.sh("cat .ues-traces/*.jsonl .ues-traces/runs/* .ues-dashboard/*").contains("hunter2"));
}
