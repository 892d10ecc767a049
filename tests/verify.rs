//! `ues verify`, and the modes of a run that are about a change that someone else has made.

use serde_json::json;

use crate::support::*;

const SKIP: &str = "sed -i 's/    def test_late_fee/    @unittest.skip(\"later\")\\n&/' tests/test_fees.py";
const FEATURE: &str = "printf '\\n\\ndef renewals(days):\\n    return days // 14\\n' >> library/fees.py";
const ITS_TEST: &str = "printf '\\n    def test_renewals(self):\\n        from library.fees import renewals\\n        self.assertEqual(renewals(30), 2)\\n' >> tests/test_fees.py";

fn changed(script: &str) -> Project {
    let project = Project::python().env("UES_PI_COMMAND", "/no/pi/here");
    project.sh(script);
    project
}

#[test]
fn a_right_fix_passes_with_no_model_and_no_file_changes() {
    for backend in BACKENDS {
        let project = changed(FIX).env("UES_VIEW_BACKEND", backend);
        let before = project.everything();
        let verdict = project.ues(&["verify", "--task", TASK]);

        assert_eq!(verdict.is("PASS", "verified").json["changedFiles"], json!(["library/fees.py"]));
        assert_eq!(verdict.json["base"], project.sh("git rev-parse HEAD").trim());
        assert_eq!(project.everything(), before);
    }
}

#[test]
fn a_wrong_fix_fails_and_so_does_one_that_skips_its_test() {
    let verdict = changed(WRONG).ues(&["verify", "--task", TASK]);
    assert_eq!(verdict.is("FAIL", "target-red").json["reasons"][0]["hint"], "mend the code, and verify again");
    changed(&format!("{WRONG}; {SKIP}")).ues(&["verify"]).is("FAIL", "test-vanished");
    changed("sed -i 's/days > 14/days > 40/' library/fees.py").ues(&["verify"]).is("FAIL", "regression");
}

#[test]
fn without_a_task_the_changes_own_tests_say_what_it_is_for() {
    changed(&format!("{FEATURE}; {ITS_TEST}")).ues(&["verify"]).is("PASS", "verified");
    changed(FIX).ues(&["verify"]).is("PASS", "verified");
    changed(FEATURE).ues(&["verify"]).is("PARTIAL", "no-proof");
}

#[test]
fn a_clean_branch_is_judged_from_where_it_began_by_what_its_commits_say() {
    let elsewhere = "git switch -q main; echo later > NEWS; git add NEWS; git commit -qm news; git switch -q topic";
    let project = changed(&format!("git switch -qc topic; {WRONG}; git commit -qam '{TASK}'; {elsewhere}"));
    for base in [&[][..], &["--base", "main"], &["--base=HEAD~1"]] {
        let verdict = project.ues(&[&["verify"], base].concat());
        assert_eq!(verdict.is("FAIL", "target-red").json["changedFiles"], json!(["library/fees.py"]));
    }
    project.sh("sed -i 's/days - rate/days * rate/' library/fees.py; git commit -qam 'Multiply'");
    project.ues(&["verify"]).is("PASS", "verified");
}

#[test]
fn sha256_and_reftable_repositories_are_like_any_other() {
    for (format, backend) in ["--object-format=sha256", "--ref-format=reftable"]
        .into_iter()
        .flat_map(|it| BACKENDS.iter().map(move |backend| (it, backend)))
    {
        let project = changed(&format!(
            "rm -rf .git; git init -qb main {format}; git config user.name t; git config user.email t@example.com
             git add -A; git commit -qm start; git worktree add -qb topic ../topic; cd ../topic; {FIX}; git commit -qam '{TASK}'"
        ));
        let check = "--check=test $(git branch --show-current) = topic && python3 -m unittest";
        project.env("UES_VIEW_BACKEND", backend).ues(&["verify", "../topic", check]).is("PASS", "verified");
    }
}

#[test]
fn a_file_of_secrets_is_named_and_not_shown() {
    let verdict = changed(&format!("{FIX}; echo KEY=dummy-secret > .env")).ues(&["verify", "--task", TASK]);
    assert!(verdict.is("PASS", "verified").stdout.contains("b/.env") && !verdict.stdout.contains("dummy-secret"));
}

#[test]
fn no_change_and_a_bad_base_each_say_what_to_do() {
    let project = changed("");
    assert!(project.ues(&["verify"]).is("FAIL", "no-change").stdout.contains("--base"));
    for base in ["--base=nowhere", "--base=--output=x", "--base=HEAD:library", "--base="] {
        project.fails(&["verify", base], "is no commit");
    }
}

#[test]
fn a_model_can_veto_and_never_grant() {
    let project = Project::python();
    let verify = |says| project.served(&["verify", "--model=test/large", "--task", TASK], move |_| text(says));
    project.sh(WRONG);
    assert!(verify("UES_VERDICT: PASS").is("FAIL", "target-red").requests.is_empty());
    project.sh(&format!("git checkout -q .; {FIX}"));
    verify("It breaks refunds.\nUES_VERDICT: FAIL").is("FAIL", "vetoed");
    assert_eq!(verify("UES_VERDICT: PASS").is("PASS", "verified").json["model"], "test/large");
}

#[test]
fn mode_verify_holds_the_change_in_hand_to_the_same_evidence() {
    let project = Project::python();
    project.sh(&format!("{WRONG}; {SKIP}"));
    project.run("The late fee is fixed.", &["--mode=verify"], Script::default()).is("FAIL", "test-vanished");
    project.sh(&format!("git checkout -q .; {FIX}"));
    project.run("The late fee is fixed.", &["--mode=verify"], Script::default()).is("PASS", "verified");
}

#[test]
fn a_review_passes_only_if_it_approves_and_the_evidence_holds() {
    let project = Project::python();
    let review = |says: &str| project.run("", &["--mode=review"], Script::default().then("reviewer", [text(says)]));
    project.sh(FIX);
    review("library/fees.py:2 is right.\nUES_VERDICT: PASS").is("PASS", "verified");
    let objecting = review("Do not merge: library/fees.py:2 overflows.\nUES_VERDICT: FAIL");
    assert!(objecting.is("FAIL", "vetoed").json["answer"].as_str().unwrap().starts_with("Do not merge"));
    review("Do not merge: library/fees.py:2 overflows.").is("PARTIAL", "no-verifier-answer");

    project.sh(&format!("git checkout -q .; {WRONG}; {SKIP}"));
    let fooled = review("library/fees.py:2 is right.\nUES_VERDICT: PASS");
    assert!(fooled.is("FAIL", "test-vanished").openings("reviewer")[0].prompt().contains("no longer runs"));
}

#[test]
fn words_that_describe_no_code_make_no_old_failure_the_changes_fault() {
    let project = Project::python();
    let verify = |task| project.ues(&["verify", "--claim", task]);
    project.sh(&append("library/loans.py", "DAYS = 28"));
    for vague in ["wip", "fix: oops"] {
        verify(vague).is("PARTIAL", "pre-existing-failure");
    }
    for clear in [TASK, "Fix the failing test"] {
        verify(clear).is("FAIL", "target-red");
    }
    project.sh(&format!("rm library/loans.py; {FIX}"));
    verify("wip").is("PASS", "verified");
    project.sh(&format!("git checkout -q .; {BEND}"));
    assert_eq!(verify("wip").json["verdict"], "FAIL");
}
