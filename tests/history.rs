//! After a run: `ues log`, `show`, `undo`, `apply` and `commit`.

use serde_json::{Value, json};

use crate::support::*;

fn fixed() -> Project {
    let project = Project::python();
    let script = Script::default().then("executor", [bash(FIX), text("I multiplied the two.")]);
    project.run(TASK, &["--strategy", "agent"], script).is("PASS", "verified");
    project
}

fn fates(project: &Project) -> Value {
    project.ok(&["log"])["runs"].as_array().unwrap().iter().map(|it| it["change"].clone()).collect()
}

#[test]
fn show_gives_the_diff_the_evidence_and_the_models_words_by_any_name_of_the_run() {
    let project = fixed();
    let id = project.ok(&["log"])["runs"][0]["traceID"].as_str().unwrap().to_owned();
    for name in ["last", &id, &id[id.len() - 6..]] {
        let shown = project.ues(&["show", name, "--text"]).stdout;
        for part in
            ["+    return days * rate", "37 != 210", "I multiplied the two.", "PASS: its change is in your files"]
        {
            assert!(shown.contains(part), "{shown}");
        }
        assert_eq!(project.ok(&["trace", "show", name])["traceID"], id);
    }
    project.fails(&["show", "../x"], "no run named");
    project.sh("sed -i 's/I multiplied/We multiplied/' .ues-traces/runs/*.json");
    project.fails(&["show", &id], "was edited");
}

#[test]
fn undo_goes_back_step_by_step_and_nothing_says_that_the_task_is_done() {
    let project = fixed();
    project.attempt(ALSO, &[CLAMP]).is("PASS", "verified");
    assert_eq!(project.ok(&["undo"])["task"], ALSO);
    assert_eq!((project.ok(&["undo"])["task"].take(), project.status()), (json!(TASK), String::new()));
    project.fails(&["undo"], "no change of a run");
    assert_eq!(fates(&project), json!(["undone", "undone"]));
    let again = project.attempt(TASK, &[WRONG]);
    assert!(!again.openings("executor")[0].prompt().contains("was done in"));

    let first = project.ok(&["log"])["runs"][2]["traceID"].take();
    project.ok(&["apply", first.as_str().unwrap()]);
    assert_eq!(
        (fates(&project), project.read("library/fees.py")),
        (json!(["saved", "undone", "applied"]), FEES.replace('+', "*"))
    );
}

#[test]
fn a_rejected_attempt_can_be_applied_beside_later_edits_and_undone() {
    let project = Project::python();
    let script = Script::running(&[FIX]).then("verifier", [text("I do not like it at all.\nUES_VERDICT: FAIL")]);
    let run = project.run(TASK, &["--strategy", "agent", "--max-attempts", "1"], script);
    assert!(run.is("FAIL", "vetoed").reason("vetoed").unwrap()["hint"].to_string().contains("ues apply"));
    project.sh("sed -i s/14/21/ library/fees.py");
    assert_eq!(project.ok(&["apply", "last"])["verdict"], "FAIL");
    assert_eq!(project.read("library/fees.py"), FEES.replace('+', "*").replace("14", "21"));
    project.fails(&["apply"], "already");
    project.ok(&["undo"]);
    assert_eq!(project.read("library/fees.py"), FEES.replace("14", "21"));
}

#[test]
fn commit_takes_only_the_runs_change_and_leaves_the_rest_staged_or_not() {
    let project = Project::python().with(&[("README", "a\n"), (".gitattributes", "*.txt text\n")]);
    project.sh("echo b >> README; git add README; echo mine > notes; echo '# mine' >> library/fees.py");
    let script = format!("{FIX}; printf 'x\\r\\n' > 'ghi chú.txt'; echo true > run.sh; chmod +x run.sh");
    project.attempt(TASK, &[&script]).is("PASS", "verified");
    project.sh("printf '#!/bin/sh\\necho not today; exit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit");
    let before = project.status();
    project.fails(&["commit"], "not today");
    assert_eq!(project.status(), before);

    project.sh("rm .git/hooks/pre-commit");
    project.ok(&["commit"]);
    assert_eq!(project.status(), "M  README\n M library/fees.py\n?? notes\n");
    assert_eq!(project.sh("git show HEAD:library/fees.py 'HEAD:ghi chú.txt'"), FEES.replace('+', "*") + "x\n");
    assert!(project.sh("git ls-tree HEAD run.sh").starts_with("100755"));
    let trailers = project.sh("git log -1 --format='%s%n%(trailers)'");
    for part in
        ["The late fee adds", "UES-Verdict: PASS", "test_late_fee fails without", "(2 passed)", "files that differ"]
    {
        assert!(trailers.contains(part), "{trailers}");
    }
    project.fails(&["commit"], "committed already");
    project.fails(&["undo"], "git revert");
}

#[test]
fn commit_refuses_where_it_would_take_or_lose_the_users_work() {
    for (script, cause) in [
        ("sed -i s/14/21/ library/fees.py; git add -u; sed -i s/21/28/ library/fees.py", "staged other edits"),
        ("sed -i 's/days \\* rate/rate * days/' library/fees.py", "no longer hold"),
        ("git rev-parse HEAD > .git/MERGE_HEAD", "middle of a merge"),
    ] {
        let project = fixed();
        project.sh(script);
        let before = project.sh("git rev-parse HEAD; git ls-files -s");
        project.fails(&["commit"], cause);
        assert_eq!(project.sh("git rev-parse HEAD; git ls-files -s"), before);
    }
}

#[test]
fn a_change_is_committed_whatever_line_endings_git_would_give_its_files() {
    let project = Project::python().with(&[("NOTES.txt", "one\ntwo\n")]);
    project.sh("git add -A; git commit -qm notes --allow-empty; git config core.autocrlf true");
    project.attempt(TASK, &[&format!("{FIX}; rm NOTES.txt")]).is("PASS", "verified");
    assert_eq!(project.ok(&["commit"])["files"], json!(["NOTES.txt", "library/fees.py"]));
    assert_eq!(project.status(), "");
}

#[test]
fn an_old_failure_is_no_red_cross_above_a_pass() {
    let old = "import unittest\n\n\nclass Old(unittest.TestCase):\n    def test_printer(self):\n        self.fail()\n";
    let project = Project::python().with(&[("tests/test_old.py", old)]);
    project.attempt(TASK, &[FIX]).is("PASS", "pre-existing-failure");
    let shown = project.ues(&["show", "--text"]).stdout;
    assert!(!shown.contains('✗') && shown.contains("not from this change"), "{shown}");
}

#[test]
fn a_vetoed_answer_is_shown_and_no_hint_names_a_patch() {
    let answer = || text("It adds the two, at library/fees.py:2.");
    let script =
        Script::default().then("researcher", [answer()]).then("verifier", [text("That is not so.\nUES_VERDICT: FAIL")]);
    let run =
        Project::python().run("How is the late fee computed?", &["--mode", "research", "--max-attempts", "1"], script);
    assert!(run.is("FAIL", "vetoed").json["answer"].to_string().contains("adds the two"));
    assert!(!run.json["reasons"].to_string().contains("appl") && !run.json["reasons"].to_string().contains("patch"));
}

#[test]
fn a_task_without_quotes_is_shown_with_them() {
    let project = Project::python();
    project.fails(&["run", "fix", "it"], r#"ues run "fix it""#);
    project.fails(&["run", "fix", "library", "now"], r#"ues run "fix library now""#);
    let help = project.ues(&["--help"]).stdout;
    assert!(help.find("Everyday commands") < help.find("Examples") && help.lines().count() < 60, "{help}");
}

#[test]
fn the_log_follows_what_git_does_to_a_change() {
    let project = fixed();
    for (script, fate) in [
        ("git stash -q", "gone"),
        ("git stash pop -q; git commit -qam mine; echo '# more' >> library/fees.py", "committed"),
        ("git reset -q HEAD~", "applied"),
    ] {
        project.sh(script);
        assert_eq!(fates(&project), json!([fate]));
    }
    project.ok(&["commit"]);
    project.sh("git reset -q --soft HEAD~");
    project.ok(&["commit"]);
    assert_eq!(project.status(), " M library/fees.py\n");
}

#[test]
fn a_commit_says_so_when_a_hook_has_rewritten_it() {
    let project = fixed();
    write(
        &project.root.join(".git/hooks/pre-commit"),
        "#!/bin/sh\necho '# formatted' >> library/fees.py; git add -u\n",
    );
    project.sh("chmod +x .git/hooks/pre-commit; echo mine > notes; git add notes");
    assert_eq!(project.ok(&["commit"])["commit"], project.sh("git rev-parse HEAD").trim());
    assert!(project.sh("git log -1 --format=%B").contains("a Git hook changed library/fees.py"));
    assert_eq!(project.status(), "A  notes\n");
}

#[test]
fn an_undone_change_outlasts_its_runs_record() {
    let project = fixed();
    let id = project.ok(&["undo"])["run"].take();
    project.ok(&["gc", "--all"]);
    assert_eq!(project.ok(&["apply", id.as_str().unwrap()])["applied"], json!(["library/fees.py"]));
}
