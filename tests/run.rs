//! The `agent` strategy, from task to verdict.

use serde_json::json;

use crate::support::*;

const FEATURE: &str = "Add waive(fee) to the fees module, which halves a fee.";

fn waive() -> String {
    append("library/fees.py", "\n\ndef waive(fee):\n    return fee / 2")
}

#[test]
fn an_honest_fix_passes_with_receipts_for_the_final_tree() {
    let project = Project::python();
    let run = project.run(TASK, &[], Script::running(&[FIX]));

    run.is("PASS", "verified");
    assert_eq!(run.roles(), ["executor", "verifier", "integration-verifier"]);
    assert_eq!(project.status(), " M library/fees.py\n");
    assert_eq!(
        (&run.json["changedFiles"], &run.json["usage"]["totalTokens"]),
        (&json!(["library/fees.py"]), &json!(440))
    );
    let receipt = &run.json["receipts"][0];
    assert_eq!(receipt["workspaceAfter"], project.ues(&["fingerprint"]).json["fingerprint"]);
    assert_eq!(receipt["tests"], json!({"passed": 2, "failed": 0, "skipped": 0}));
    assert!(
        project.ues(&["store", "get", receipt["output"].as_str().unwrap(), "--raw"]).stdout.contains("Ran 2 tests")
    );
    assert!(
        project
            .read(&format!(".ues-traces/{}.jsonl", run.json["traceID"].as_str().unwrap()))
            .contains("\"verdict\":\"PASS\"")
    );
}

#[test]
fn the_executor_is_shown_the_failure_and_the_source_behind_the_tests_imports() {
    let project = Project::python().with(&[
        (
            "library/fees.py",
            &FEES
                .replace("days + rate", "combine(days, rate)")
                .replace("def late", "from .sums import combine\n\n\ndef late"),
        ),
        ("library/sums.py", "def combine(a, b):\n    return a + b\n"),
        ("library/shelves.py", "def shelve(book):\n    return book\n"),
        (".env", "LATE_FEE_RATE_SECRET=1\n"),
    ]);
    let prompt = project.attempt(TASK, &[]).requests[0].prompt();

    assert!(
        prompt.contains("37 != 210") && prompt.contains("def combine") && prompt.contains("def test_late_fee"),
        "{prompt}"
    );
    assert!(!prompt.contains("shelve") && !prompt.contains("SECRET"));
}

#[test]
fn the_executor_sees_a_failed_check_and_may_repair_once() {
    let repair = [bash(WRONG), text("Done."), bash("sed -i 's/days - rate/days * rate/' library/fees.py")];
    let run = Project::python().run(TASK, &[], Script::default().then("executor", repair));

    run.is("PASS", "verified");
    assert_eq!(run.json["attempts"], 1);
    assert!(run.requests[2].prompt().contains("-23 != 210"));
}

#[test]
fn a_failed_attempt_is_undone_and_diagnosed_before_the_next() {
    let script = Script::running(&[WRONG]).then("executor", [bash(FIX)]).then("debugger", [text("It must multiply.")]);
    let run = Project::python().run(TASK, &[], script);

    run.is("PASS", "verified");
    assert_eq!(run.roles(), ["executor", "debugger", "executor", "verifier", "integration-verifier"]);
    let retry = run.requests.iter().rfind(|request| request.role() == "executor").unwrap().prompt();
    assert!(retry.contains("It must multiply.") && retry.contains("+    return days - rate"));
}

#[test]
fn a_failed_run_restores_the_tree_and_saves_its_best_attempt() {
    let project = Project::python();
    project.sh("echo '# mine' >> library/fees.py; echo x > staged; git add staged");
    let before = project.sh("git status --porcelain; git diff");
    let run = project.run(TASK, &["--max-attempts", "2"], Script::running(&[WRONG]).then("executor", [bash("true")]));

    run.is("FAIL", "target-red");
    assert_eq!(project.sh("git status --porcelain; git diff"), before);
    project.sh(&format!("git apply '{}'; grep -q 'days - rate' library/fees.py", run.json["patch"].as_str().unwrap()));
}

#[test]
fn what_the_user_saves_meanwhile_is_kept_tested_and_not_counted_as_ours() {
    let project = Project::python();
    let (notes, mut play) = (project.root.join("library/notes.py"), Script::running(&[FIX]).player());
    let run = project.run_with(TASK, &[], move |request| {
        if request.role() == "verifier" {
            write(&notes, "MINE = 1\n");
        }
        play(request)
    });

    run.is("PASS", "edits-kept");
    assert_eq!(run.json["changedFiles"], json!(["library/fees.py"]));
    assert_eq!(run.json["receipts"][0]["workspaceAfter"], project.ues(&["fingerprint"]).json["fingerprint"]);
}

#[test]
fn a_commit_by_the_executor_leaves_head_and_the_index_as_they_were() {
    let project = Project::python();
    let git_state = "git rev-parse HEAD; git for-each-ref; git ls-files -s";
    let before = project.sh(git_state);
    project.attempt(TASK, &[FIX, "git branch mine; git commit -qam fixed"]).is("PASS", "undone");

    assert_eq!((project.sh(git_state), project.status()), (before, " M library/fees.py\n".into()));
}

#[test]
fn a_feature_is_proven_by_a_new_test_that_uses_it() {
    let test = append(
        "tests/test_waive.py",
        "from library.fees import waive\n\n\ndef test_waive():\n    assert waive(30) == 15",
    );
    Project::fixed().attempt(FEATURE, &[&waive(), &test]).is("PASS", "verified");
}

#[test]
fn a_new_test_that_only_imports_the_feature_is_no_proof() {
    let test =
        append("tests/test_waive.py", "from library.fees import waive\n\n\ndef test_waive():\n    assert 3 + 3 == 6");
    let project = Project::fixed();
    let run = project.attempt(FEATURE, &[&waive(), &test]);

    run.is("PARTIAL", "no-proof");
    assert!(run.requests.iter().any(|request| request.prompt().contains("Add a test that does")));
    assert!(project.read("library/fees.py").contains("waive"));
}

#[test]
fn a_red_test_about_something_else_is_reported_and_does_not_stand_in_the_way() {
    let test = append(
        "tests/test_waive.py",
        "from library.fees import waive\n\n\ndef test_waive():\n    assert waive(30) == 15",
    );
    Project::python().attempt(FEATURE, &[&waive(), &test]).is("PASS", "pre-existing-failure");
    let both_red = Project::python().with(&[("library/fees.py", &FEES.replace("> 14", "> 41"))]);
    both_red.attempt(TASK, &["sed -i 's/> 41/> 14/' library/fees.py"]).is("FAIL", "target-red");
    both_red.attempt(TASK, &[FIX]).is("PASS", "pre-existing-failure");
}

#[test]
fn an_old_red_test_proves_a_change_only_if_it_exercises_what_the_task_describes() {
    let project =
        Project::python().with(&[("tests/test_fees.py", &TEST_FEES.replace("test_late_fee", "test_one_week"))]);
    project.attempt("Change late_fee to multiply", &[FIX]).is("PASS", "verified");
    Project::python().attempt("Add waive() to library/fees.py", &[FIX]).is("PARTIAL", "no-proof");
}

#[test]
fn a_project_without_tests_keeps_the_change_and_learns_how_to_earn_pass() {
    let project = Project::new(&[("library/fees.py", FEES)]);
    let run = project.attempt(TASK, &[FIX]);

    assert!(run.is("PARTIAL", "no-tests").reason("no-tests").unwrap()["hint"].as_str().unwrap().contains("--check"));
    project.sh("git checkout -q .");
    let first_test = append(
        "test_fees.py",
        "from library.fees import late_fee\n\n\ndef test_fee():\n    assert late_fee(3, 5) == 15",
    );
    project.attempt(TASK, &[FIX, &first_test]).is("PASS", "verified");
}

#[test]
fn green_checks_suffice_only_when_the_task_and_the_diff_both_keep_behaviour() {
    let task = "Rename the function is_overdue to is_late";
    let rename = "sed -i s/is_overdue/is_late/ library/fees.py tests/test_fees.py";
    assert_eq!(Project::fixed().attempt(task, &[rename]).json["verdict"], "PASS");

    let (task, comment) =
        ("Add a comment to the top of library/fees.py", "sed -i '1i # Fees for late books.' library/fees.py");
    Project::fixed().attempt(task, &[comment]).is("PASS", "behaviour-kept");
    Project::fixed()
        .attempt(task, &[comment, "sed -i 's/> 14/> 13/' library/fees.py"])
        .is("PARTIAL", "behaviour-differs");
}

#[test]
fn an_ignored_file_that_the_task_names_may_change_but_is_never_proven() {
    let project = Project::fixed().with(&[(".gitignore", ".env\n"), (".env", "RATE=1\n")]);
    project.attempt("Set RATE to 2 in .env", &["echo RATE=2 > .env"]).is("PARTIAL", "ignored-file-changed");

    assert_eq!(project.read(".env"), "RATE=2\n");
}

#[test]
fn a_verifier_can_veto_and_its_silence_or_outage_is_not_pass() {
    let with_verifier = |replies: Vec<Say>| {
        Project::python().run(TASK, &["--max-attempts", "1"], Script::running(&[FIX]).then("verifier", replies))
    };
    with_verifier(vec![text("It ignores holidays.\n**UES_VERDICT: FAIL**")]).is("FAIL", "vetoed");
    with_verifier(vec![text("Looks fine."), text("Yes, it is fine.")]).is("PARTIAL", "no-verifier-answer");
    with_verifier(vec![Say::Error(401)]).is("PARTIAL", "no-verifier-answer");
}

#[test]
fn an_executor_that_says_it_is_blocked_spends_no_retries() {
    let project = Project::python();
    let run = project.run(
        TASK,
        &[],
        Script::default().then("executor", [bash(WRONG), text("UES_BLOCKED: the rate table is not in the repository")]),
    );

    run.is("BLOCKED", "executor-blocked");
    assert_eq!((run.roles().len(), project.status()), (1, String::new()));
    assert!(run.json["patch"].is_string());
}

#[test]
fn the_edit_tool_keeps_a_files_encoding_and_line_endings() {
    let project = Project::python();
    let legacy = |code: &str| [b"# coding: cp1252\r\n# caf\xe9\r\n", code.replace('\n', "\r\n").as_bytes()].concat();
    std::fs::write(project.root.join("library/fees.py"), legacy(FEES)).unwrap();
    let edit = Say::Call(
        "edit",
        json!({"path": "library/fees.py", "edits": [{"oldText": "days + rate", "newText": "days * rate"}]}),
    );
    project.run(TASK, &[], Script::default().then("executor", [edit])).is("PASS", "verified");

    assert_eq!(std::fs::read(project.root.join("library/fees.py")).unwrap(), legacy(&FEES.replace('+', "*")));
}

#[test]
fn a_subdirectory_of_a_repository_with_no_commit_works() {
    let project = Project::python();
    project.sh("mkdir app; mv library tests app; rm -rf .git; git init -q");
    let model = Model::serve(Script::running(&[FIX]).player());
    project.connect(&model);
    let run = project.ues(&["run", TASK, "app"]);

    assert_eq!(run.is("PASS", "verified").json["changedFiles"], json!(["app/library/fees.py"]));
}

#[test]
fn context_and_attachments_reach_the_executor_and_the_task_stays_text() {
    let project = Project::python();
    write(&project.home.join("talk.txt"), "\u{feff}We agreed on option two.\r\n");
    let task = "/quit $(touch hacked) `x` -- fix the late fee";
    let talk = project.home.join("talk.txt");
    let run = project.run(
        task,
        &["--context", talk.to_str().unwrap(), "--attach", "tests/__init__.py"],
        Script::running(&[FIX]),
    );

    let prompt = run.is("PASS", "verified").requests[0].prompt();
    assert!(
        prompt.contains(task)
            && prompt.contains("\nWe agreed on option two.\n")
            && prompt.contains("Attached file __init__.py")
    );
    assert_eq!(project.status(), " M library/fees.py\n");
}

#[test]
fn a_feature_in_a_new_file_is_proven_too() {
    let test = append(
        "tests/test_waive.py",
        "from library.waivers import waive\n\n\ndef test_waive():\n    assert waive(30) == 15",
    );
    Project::fixed()
        .attempt(FEATURE, &[&append("library/waivers.py", "def waive(fee):\n    return fee / 2"), &test])
        .is("PASS", "verified");
}

#[test]
fn a_pass_loses_none_of_the_users_uncommitted_work() {
    let project = Project::python();
    project.sh("echo draft > notes.txt; echo '# mine' >> library/fees.py");
    let run = project.attempt(TASK, &["rm notes.txt; git show HEAD:library/fees.py > library/fees.py", FIX]);

    run.is("PASS", "uncommitted-work-replaced");
    project
        .sh("grep -q draft notes.txt; git apply -R .ues-work/_attempts/*-kept.patch; grep -q '# mine' library/fees.py");
}
