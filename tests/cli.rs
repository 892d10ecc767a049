//! The commands around `run`.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn task_policy_gives_the_budgets_and_takes_the_repository_into_account() {
    let project = Project::python().with(&[("a/go.mod", ""), ("b/go.mod", ""), ("c/go.mod", ""), ("d/go.mod", "")]);
    let policy = |args: &[&str]| {
        let json = project.ok(&[&["task-policy"], args].concat());
        (
            json["executionProfile"].clone(),
            json["contextBudget"].clone(),
            json["signals"].to_string().contains("monorepo"),
        )
    };
    assert_eq!(policy(&["Fix the typo in README.md"]), (json!("fast"), json!(8000), false));
    assert_eq!(policy(&["Đổi cách mã hóa mật khẩu", "--dir", "."]), (json!("deep"), json!(48000), true));
}

#[test]
fn guard_judges_without_running() {
    let project = Project::python();
    assert_eq!(project.ues(&["guard", "--", "touch ran; git clean -fd"]).json["kind"], "discard-work");
    assert_eq!(project.ues(&["guard", "--", "touch ran"]).json["risky"], false);
    assert_eq!(project.status(), "");
}

#[test]
fn events_stream_progress_and_end_with_the_result() {
    let project = Project::python();
    let model = Model::serve(Script::running(&[FIX]).player());
    project.connect(&model);
    let events: Vec<Value> = project
        .ues(&["run", "--events", TASK])
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();

    let mut stages: Vec<&str> = events.iter().filter_map(|event| event["stage"].as_str()).collect();
    stages.dedup();
    assert_eq!(stages, ["start", "baseline", "execute", "check", "verify"]);
    assert_eq!(events.last().unwrap()["report"]["verdict"], "PASS");
}

#[test]
fn only_a_genuine_receipt_for_this_tree_verifies() {
    let project = Project::python();
    let mut receipt = project.attempt(TASK, &[FIX]).json["receipts"][0].clone();
    let verify = |receipt: &Value| {
        write(&project.home.join("receipt.json"), &receipt.to_string());
        project.ues(&["receipt", "verify", "../home/receipt.json"])
    };
    assert_eq!(verify(&receipt).status, Some(0));
    project.sh("echo >> library/fees.py");
    assert_eq!((verify(&receipt).status, &verify(&receipt).json["fresh"]), (Some(1), &json!(false)));
    receipt["workspaceAfter"] = project.ues(&["fingerprint"]).json["fingerprint"].clone();
    assert!(verify(&receipt).stderr.contains("rejected"));
}

#[test]
fn the_project_commands_describe_the_stack_the_changes_and_what_to_check() {
    let project = Project::python().with(&[("pyproject.toml", ""), ("README.md", "")]);
    project
        .sh(&format!("git checkout -qb work; {FIX}; git commit -qam fix; echo 'def login(): pass' > library/auth.py"));

    let inspection = project.ues(&["inspect"]).json;
    assert_eq!(
        (&inspection["stack"]["stacks"], &inspection["important"]),
        (&json!(["python"]), &json!(["README.md", "pyproject.toml"]))
    );
    assert_eq!(project.ues(&["detect-stack"]).json["evidence"], json!(["pyproject.toml"]));
    assert_eq!(project.ues(&["working-tree"]).json["changes"], json!([{"status": "??", "path": "library/auth.py"}]));
    assert_eq!(project.ues(&["evidence"]).json["workingTree"]["branch"], "work");
    let scope = project.ues(&["review-scope", "main"]).json;
    assert_eq!(
        (&scope["overallRisk"], &scope["coverageRequired"]),
        (&json!("high"), &json!(["library/fees.py", "library/auth.py"]))
    );
    let plan = project.ues(&["verification-plan"]).json;
    assert_eq!(plan["recommended"][0]["tests"], json!(["tests/test_fees.py"]));
    assert!(plan["acceptancePrompts"].to_string().contains("No test imports library/auth.py"));
    assert!(project.ues(&["review-scope", "no-such-branch"]).stderr.contains("no commit"));
}

#[test]
fn marked_text_and_a_diff_come_out_as_utf8() {
    let project = Project::python();
    std::fs::write(project.home.join("log"), b"\xff\xfea\0\xe9\0\r\0\n\0").unwrap();
    assert_eq!(project.ok(&["text-read", "../home/log", "--start=1", "--max=1"])["text"], "é");
    assert_eq!(project.ues(&["normalize-text", "../home/log"]).stdout, "aé\n");
    std::fs::write(project.home.join("log"), b"caf\xe9").unwrap();
    project.fails(&["normalize-text", "../home/log", "--out=../home/log"], "not UTF-8");
    assert_eq!(std::fs::read(project.home.join("log")).unwrap(), b"caf\xe9");

    project.sh(&format!("{FIX}; git config diff.external false; git config diff.noprefix true"));
    project.ok(&["diff", "--out=../home/patch"]);
    assert_eq!(project.sh("git apply -R ~/patch; git status --porcelain"), "");
}

#[test]
fn a_line_on_standard_input_interrupts_a_run_as_a_signal_does() {
    let (project, model) = (Project::python(), Model::serve(Script::running(&[FIX, "sleep 600"]).player()));
    project.connect(&model);
    let mut command = project.command(UES);
    let mut run =
        command.args(["run", "--events", "--steer", TASK]).stdin(std::process::Stdio::piped()).spawn().unwrap();
    wait_until("the fix is made", || model.requests.lock().unwrap().len() > 1);
    std::io::Write::write_all(run.stdin.as_mut().unwrap(), b"{\"interrupt\": true}\n").unwrap();
    assert_eq!((run.wait_with_output().unwrap().status.code(), project.status()), (Some(130), String::new()));
}

#[test]
fn installed_packages_that_are_not_ignored_do_not_make_a_task_larger() {
    let project = Project::python();
    let signals = || project.ok(&["task-policy", "Fix the typo in README.md", "--dir", "."])["signals"].to_string();
    project.sh("mkdir -p env/bin node_modules/a; touch env/pyvenv.cfg env/bin/{1..20} node_modules/a/{1..20}");
    assert!(!signals().contains("many-changed-files"), "{}", signals());
    project.sh("touch library/{1..20}");
    assert!(signals().contains("20 uncommitted files"), "{}", signals());
}
