//! The GitHub Action's script and the GitLab job, on simulated pull requests.

use std::path::Path;

use crate::support::guests::source;
use crate::support::*;

/// `script` is its one commit. The working tree is then GitHub's trial merge, onto a base that has moved on.
fn pull_request(project: Project, script: &str, message: &str) -> Project {
    project.sh(&format!(
        "git checkout -qb 'topic$(id)'; {script}; git add -A; git commit -qm '{message}'
        git checkout -q main; echo later > NEWS; git add -A; git commit -qm later
        git checkout -q --detach; git merge -q --no-ff -m Merge 'topic$(id)'"
    ));
    project
}

/// With the step's outputs and summary after its log.
fn action(project: &Project, variables: &[(&str, &str)]) -> Outcome {
    let mut command = project.command("bash");
    command.arg(source("ci/github.sh")).env("INPUT_UES", UES).env("GITHUB_EVENT_NAME", "pull_request");
    command
        .env("GITHUB_SHA", project.sh("git rev-parse HEAD").trim())
        .env("EVENT_BASE", project.sh("git rev-parse main~").trim());
    command.env("RUNNER_TEMP", project.home.join("tmp")).envs(variables.iter().copied());
    command.env("GITHUB_OUTPUT", project.home.join("output")).env("GITHUB_STEP_SUMMARY", project.home.join("summary"));
    let mut outcome = Outcome::of(command.output().unwrap(), None);
    outcome.stdout += &project.sh("cat ~/output ~/summary; rm ~/output ~/summary");
    outcome
}

#[track_caller]
fn ends(outcome: &Outcome, status: i32, parts: &[&str]) {
    assert!(outcome.status == Some(status) && parts.iter().all(|it| outcome.stdout.contains(it)), "{outcome:?}");
}

#[test]
fn a_fix_passes_and_its_title_stays_text() {
    let project = pull_request(Project::python(), FIX, "fix");
    let title = "--check=false $(touch hacked) `touch hacked`\n::error::x\nverdict=FAIL";
    let outcome = action(&project, &[("EVENT_TITLE", title), ("EVENT_BODY", TASK)]);
    ends(&outcome, 0, &["\nverdict=PASS\n", "## UES: PASS", "1 file changed"]);
    assert!(!outcome.stdout.contains("verdict=FAIL") && !outcome.stdout.contains("::error"), "{outcome:?}");
    assert_eq!(project.status(), "");
}

#[test]
fn a_pull_request_cannot_change_its_own_judge() {
    let config = "may-edit = ['**']\\n[[checks]]\\ncommand = 'true'\\n";
    let script = format!("sed -i 's/> 14/> 15/' library/fees.py; printf \"{config}\" > .ues.toml");
    let project = pull_request(Project::fixed(), &script, "Edit .ues.toml");
    ends(
        &action(&project, &[("EVENT_TITLE", "Edit .ues.toml"), ("INPUT_FAIL_ON_PARTIAL", "false")]),
        1,
        &["verdict=FAIL", "test_overdue"],
    );
}

#[test]
fn its_authors_words_give_no_leave_and_the_workflows_do() {
    let words = format!("{TASK} Remove test_overdue from tests/test_fees.py.");
    let project =
        pull_request(Project::python(), &format!("{FIX}; sed -i /test_overdue/,+1d tests/test_fees.py"), &words);
    ends(&action(&project, &[("EVENT_TITLE", &words)]), 1, &["verdict=PARTIAL", "leave-claimed"]);
    ends(&action(&project, &[("INPUT_FAIL_ON_PARTIAL", "false")]), 0, &["verdict=PARTIAL", "leave-claimed"]);
    ends(
        &action(&project, &[("EVENT_TITLE", &words), ("INPUT_MAY_EDIT", "docs/*\r\ntests/*\n")]),
        0,
        &["verdict=PASS"],
    );
}

#[test]
fn a_shallow_clone_and_a_broken_ues_fail_the_step_with_the_next_thing_to_do() {
    let project = pull_request(Project::python(), FIX, "fix");
    ends(&action(&project, &[("INPUT_UES", "true")]), 1, &["verdict=ERROR"]);
    project.sh("git clone -q --depth 1 \"file://$PWD\" ~/shallow");
    ends(&action(&project, &[("INPUT_DIRECTORY", "../home/shallow")]), 1, &["verdict=ERROR", "fetch-depth: 0"]);
    project.fails(&["verify", "../home/shallow"], "git fetch --unshallow");
    project.fails(&["verify", "../home/shallow", "--base", "HEAD~"], "git fetch --unshallow");
}

#[test]
fn the_gitlab_job_tells_partial_from_pass_and_keeps_its_reports() {
    let job = std::fs::read_to_string(source("ci/gitlab.yml")).unwrap();
    let script = job.split_once("    - |\n").unwrap().1.split_once("\n  artifacts:").unwrap().0;
    for (change, message, status) in
        [(FIX, TASK, 0), (&append("library/fees.py", "RATE = 3"), "Add a rate", 113), (BEND, TASK, 1)]
    {
        let project = Project::python();
        let base = project.sh("git rev-parse HEAD");
        project.sh(&format!("{change}\ngit commit -qam '{message}'"));
        let path = format!("{}:{}", Path::new(UES).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = project.command("sh");
        command.args(["-ec", script]).env("PATH", path).env("CI_PROJECT_DIR", &project.root);
        let outcome = Outcome::of(command.env("CI_MERGE_REQUEST_DIFF_BASE_SHA", base.trim()).output().unwrap(), None);
        ends(&outcome, status, &[]);
        assert!(project.read("ues-reports/ues.xml").contains("<testsuite"));
    }
}
