//! A day's work at a real terminal, and the same in Pi's own screen.

use std::sync::mpsc;

use serde_json::json;

use crate::support::plans::task;
use crate::support::tmux::Terminal;
use crate::support::*;

const SPREAD: &str = "spread gives the wrong result for [4, 2]. Fix it.";
const FEATURE: &str = "Add the length of a loan to the library, and document it.";
const LOANS: &str = "printf 'def loan_days():\\n    return 28\\n' > library/loans.py
printf 'import unittest\\nfrom library.loans import loan_days\\nclass Loans(unittest.TestCase):\\n    def test_days(self):\\n        self.assertEqual(loan_days(), 28)\\n' > tests/test_loans.py";
/// An editor that gives the second task another title.
const EDITOR: &str = "sed -i s/part.T2/the-notes/";

/// The model does each task as it should, but for the spread. It begins the notes only when it is told to.
fn project() -> (Project, Model, mpsc::Sender<()>) {
    let (go, gone) = mpsc::channel();
    let plan = json!({"tasks": [task("T1", &["library", "tests"], &[]), task("T2", &["NOTES"], &["T1"])]});
    let mut others = Script::default().then("architect", [text(&format!("UES_PLAN_JSON:\n{plan}"))]).player();
    let model = Model::serve(move |request| {
        if request.role() != "executor" || request.turn() > 0 {
            return others(request);
        }
        let prompt = request.prompt();
        bash(match prompt.rsplit("Task: ").next().unwrap() {
            TASK => FIX,
            ALSO => CLAMP,
            SPREAD => "sed -i 's|) + min|) // min|' stats.py",
            task if task.starts_with("Do part T1") => LOANS,
            task if task.starts_with("Do the-notes") => gone.recv().map_or("false", |()| "echo 28 days > NOTES"),
            _ => "false",
        })
    });
    let test = "import unittest\nfrom stats import spread\n\n\nclass Stats(unittest.TestCase):
    def test_spread(self):\n        self.assertEqual(spread([4, 2]), 2)\n";
    let files =
        [("stats.py", "def spread(items):\n    return max(items) + min(items)\n"), ("tests/test_stats.py", test)];
    let project = Project::python().with(&files).env("EDITOR", EDITOR).without("templates");
    project.connect(&model);
    (project, model, go)
}

#[track_caller]
fn ends_with_the_fix_committed_and_the_feature_in_hand(project: &Project) {
    assert_eq!(
        project.sh("git log -1 --format=%s"),
        "The late fee adds the rate to the days, but it should be the rate for…\n"
    );
    assert_eq!(project.status(), "?? NOTES\n?? library/loans.py\n?? tests/test_loans.py\n");
}

#[test]
fn a_fix_a_follow_up_a_question_two_undos_a_commit_and_an_edited_plan() {
    let (project, _model, go) = project();
    project.sh(&format!("mkdir ~/bin; ln -s '{UES}' ~/bin/ues"));
    let terminal = Terminal::start(&project, "PATH=~/bin:$PATH bash --norc");
    terminal.enter(&format!("ues run '{TASK}'"));
    terminal.shows("PASS: 1 file changed", 1);
    terminal.enter(&format!("ues run --continue '{ALSO}'"));
    terminal.shows("PASS: 2 files changed", 1);
    terminal.enter(&format!("ues run '{SPREAD}'"));
    for (answer, times) in [("n", 1), ("y", 2)] {
        terminal.shows("[y/N]", times);
        terminal.enter(answer);
    }
    terminal.shows("PASS: 2 files changed", 2);
    terminal.enter("ues undo && ues undo && ues commit && ues log");
    terminal.shows("PASS     committed", 1);
    terminal.shows("PASS     undone", 2);

    terminal.enter(&format!("ues run --profile deep '{FEATURE}'"));
    for (answer, shown) in [("e", "T2  Do part T2"), ("y", "T2  Do the-notes")] {
        terminal.shows(shown, 1);
        terminal.enter(answer);
    }
    terminal.shows("1 of 2 tasks done", 1);
    terminal.shows("running  T2  Do the-notes", 1);
    go.send(()).unwrap();
    terminal.shows("PASS: 3 files changed", 1);
    ends_with_the_fix_committed_and_the_feature_in_hand(&project);
}

#[test]
fn the_same_in_pi_whose_session_is_kept() {
    let (project, _model, go) = project();
    project.sh(&format!("pi install '{}'", env!("CARGO_MANIFEST_DIR")));
    let terminal = Terminal::start(&project, "pi");
    terminal.shows("large", 1);
    terminal.enter(&format!("/ues-run {TASK}"));
    terminal.shows("PASS: 1 file changed", 1);
    terminal.enter(&format!("/ues-run {ALSO}"));
    terminal.shows("PASS: 2 files changed", 1);
    assert!(project.ok(&["show"])["follows"].is_string());
    terminal.enter(&format!("/ues-run {SPREAD}"));
    terminal.shows("The tests leave", 1);
    terminal.press("Escape");
    terminal.shows("Is it right that `spread", 1);
    terminal.press("Enter");
    terminal.shows("PASS: 2 files changed", 2);
    for (command, shown, times) in [
        ("/ues-undo", "Undone: ", 1),
        ("/ues-undo", "`/ues-apply ", 2),
        ("/ues-commit", "Committed library/fees.py", 1),
        ("/ues-status", "PASS     undone", 2),
    ] {
        terminal.enter(&format!("{command} "));
        terminal.shows(shown, times);
    }

    terminal.enter(&format!("/ues-run --profile deep {FEATURE}"));
    terminal.shows("Edit the plan", 1);
    terminal.press("Down");
    terminal.press("Enter");
    terminal.shows("\"verification\"", 1);
    terminal.press("C-g");
    terminal.shows("\"Do the-notes\"", 1);
    terminal.press("Enter");
    terminal.shows("T2  Do the-notes", 1);
    terminal.press("Enter");
    terminal.shows("running  T2  Do the-notes", 1);
    terminal.enter("/ues-show last");
    terminal.shows("queued   /ues-show last", 1);
    go.send(()).unwrap();
    terminal.shows("PASS: its change is in your files", 1);
    ends_with_the_fix_committed_and_the_feature_in_hand(&project);
    assert!(project.sh("cat ~/pi/sessions/*/*.jsonl").contains("Committed library/fees.py"));
}
