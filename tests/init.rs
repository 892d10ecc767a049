//! `ues init`.

use serde_json::json;

use crate::support::*;

#[test]
fn it_tries_what_it_finds_and_writes_it_and_changes_nothing_else() {
    let project = Project::python().with(&[("ruff.toml", ""), (".ues.toml", "# Ours.\r\ntimeout = 90\r\n")]);
    assert_eq!(project.ok(&["init", "--dry-run"])["written"], false);
    assert_eq!(project.status(), "");

    let found = project.ok(&["init"]);
    let tests = &found["checks"][0];
    assert_eq!(tests["tests"], json!({"passed": 1, "failed": 1, "skipped": 0}));
    assert!(tests["failure"].as_str().unwrap().contains("test_late_fee"), "{found}");
    assert_eq!((&found["checks"][1]["kind"], project.status().as_str()), (&json!("lint"), " M .ues.toml\n"));
    assert!(project.read(".ues.toml").starts_with("# Ours.\r\ntimeout = 90\r\n"));

    project.sh("git commit -qam init");
    let again = project.ok(&["init"]);
    assert_eq!((&again["written"], &again["checks"][0]["source"]), (&json!(false), &json!(".ues.toml")));
    project.attempt(TASK, &[FIX]).is("PASS", "verified");
}

#[test]
fn tests_with_unusual_names_are_known_by_their_runner_and_get_a_glob() {
    let settings = "[pytest]\npython_files = check_*.py\ntestpaths = qa\n";
    let files = [LIBRARY[0], LIBRARY[1], ("qa/check_fees.py", TEST_FEES), ("pytest.ini", settings)];
    let project = Project::new(&files).with(&[(".ues.toml", "[[checks]]\ncommand = 'pytest qa'\n")]);
    project.attempt(TASK, &["sed -i s/210/37/ qa/check_fees.py"]).is("FAIL", "test-bent");
    assert_eq!(project.ok(&["init"])["tests"], json!(["qa/*.py"]));
}

#[test]
fn a_glob_makes_a_test_of_what_no_runner_reports() {
    let script = "from library.fees import late_fee\nassert late_fee(7, 30) == 210\n";
    let config = "[[checks]]\ncommand = 'for it in qa/*.py; do PYTHONPATH=. python3 $it || exit; done'\n";
    let project = Project::new(&[LIBRARY[0], LIBRARY[1], ("qa/late.py", script), (".ues.toml", config)]);
    project.fails(&["init", "--tests", "q/**"], "no file matches");
    assert_eq!(project.ok(&["init", "--tests", "qa"])["checks"][0]["exitStatusOnly"], true);

    project.sh("git commit -qam init");
    project.attempt(TASK, &["sed -i s/210/37/ qa/late.py"]).is("FAIL", "test-bent");
    let run = project.attempt(TASK, &[FIX]);
    assert_eq!(run.is("PASS", "exit-status-only").json["receipts"][0]["tests"]["passed"], 0);
}

#[test]
fn a_project_with_nothing_to_run_is_told_what_to_write() {
    let project = Project::new(&[("notes.txt", "")]);
    project.fails(&["init"], "shows how this project is tested");
    assert_eq!(project.status(), "");
}
