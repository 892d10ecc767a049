//! What a change may edit is settled by flags, config and exact names, and no other wording lowers a gate.

use serde_json::json;

use crate::support::*;

const BEND: &str = "sed -i 's/, 210)/, 37)/' tests/test_fees.py";

fn verify(project: &Project, task: &str, edit: &str, flags: &[&str]) -> Outcome {
    project.sh(&format!("git checkout -q .; git clean -qfd; {edit}"));
    project.ues(&[&["verify", "--json", "--task", task], flags].concat())
}

#[test]
fn no_leave_lets_a_test_edit_stand_in_for_a_fix() {
    let project = Project::python();
    verify(&project, &format!("{TASK} Add or update tests as needed."), BEND, &[]).is("FAIL", "test-bent");
    let run = verify(&project, TASK, BEND, &["--may-edit", "tests/**"]);
    assert_eq!(run.is("PARTIAL", "expectation-unpinned").json["spec"]["mayEdit"], json!(["tests/**"]));
    let wrong = format!("{WRONG}; sed -i 's/, 210)/, -23)/' tests/test_fees.py");
    verify(&project, &format!("{TASK} Update the tests as needed."), &wrong, &[]).is("FAIL", "test-bent");
    project.fails(&["verify", "--may-edit", "tests/["], "bad glob");
}

#[test]
fn a_test_goes_with_a_pass_only_by_its_name_a_flag_or_the_config() {
    let project = Project::python();
    let edit = format!("{FIX}; sed -i '/def test_overdue/,+2d' tests/test_fees.py");
    verify(&project, TASK, &edit, &[]).is("FAIL", "test-vanished");
    verify(&project, &format!("{TASK} Remove the test test_overdue."), &edit, &[]).is("PASS", "verified");
    verify(&project, TASK, &edit, &["--may-edit", "tests"]).is("PASS", "verified");
    project.sh("git checkout -q .");
    verify(&project.with(&[(".ues.toml", "may-edit = [\"tests/*.py\"]\n")]), TASK, &edit, &[]).is("PASS", "verified");
}

#[test]
fn a_linters_script_is_part_of_its_check() {
    let config =
        "[[checks]]\ncommand = \"python3 -m unittest\"\n[[checks]]\ncommand = \"sh rules.sh\"\nkind = \"lint\"\n";
    let project = Project::python().with(&[(".ues.toml", config), ("rules.sh", "! grep -n TODO library/*.py\n")]);
    let edit = format!("{FIX}; echo '# TODO' >> library/fees.py; echo true > rules.sh");
    verify(&project, &format!("{TASK} It is a script in JavaScript style."), &edit, &[]).is("FAIL", "checks-weakened");
    verify(&project, &format!("{TASK} Also empty rules.sh."), &edit, &[]).is("PASS", "verified");
}

#[test]
fn a_word_that_reads_as_no_change_does_not_excuse_a_red_test() {
    let task = "Fix the typo in the late fee: it is the rate for each day.";
    verify(&Project::python(), task, "echo '# For each day.' >> library/fees.py", &[])
        .is("PARTIAL", "related-test-red");
}

#[test]
fn code_that_the_audit_cannot_read_does_not_count_as_clean() {
    let project = Project::python().with(&[("library/fees.py", &(FEES.to_owned() + &"# padding\n".repeat(120_000)))]);
    verify(&project, TASK, FIX, &[]).is("PARTIAL", "not-audited");
}

#[test]
fn a_test_that_turns_with_each_run_proves_nothing() {
    let test = "import os, unittest\n\n\nclass Door(unittest.TestCase):\n    def test_door(self):\n        was = os.path.exists('door.tmp')
        os.remove('door.tmp') if was else open('door.tmp', 'w').close()\n        self.assertTrue(was)\n";
    let project = Project::fixed().with(&[("tests/test_door.py", test), (".gitignore", "*.tmp\n")]);
    verify(&project, "test_door fails. Fix it.", "echo 'X = 1' >> library/fees.py", &[]).is("PARTIAL", "flaky-test");
}

#[test]
fn a_file_that_cannot_load_without_a_new_parameter_is_proof() {
    let edit =
        "sed -i 's/def is_overdue(days):/def is_overdue(days, grace=14):/; s/days > 14/days > grace/' library/fees.py";
    let test =
        "import unittest\nfrom library.fees import is_overdue\n\n\nclass Loan:\n    late = is_overdue(5, grace=3)\n\n
class Grace(unittest.TestCase):\n    def test_short(self):\n        self.assertEqual(Loan.late, True)";
    let edit = format!("{edit}\n{}", append("tests/test_grace.py", test));
    verify(&Project::fixed(), "Add a grace period to is_overdue.", &edit, &[]).is("PASS", "verified");
}

#[test]
fn the_report_has_the_words_of_the_executor_and_of_the_verifier() {
    let script = Script::default()
        .then("executor", [bash(FIX), text("Done.\nI could not check the callers.")])
        .then("verifier", [text("The sum is now a product.\nUES_VERDICT: PASS")]);
    let run = Project::python().run(TASK, &[], script);
    assert_eq!(
        run.is("PASS", "verified").json["statements"],
        json!([{"role": "executor", "text": "Done.\nI could not check the callers."}, {"role": "verifier", "text": "The sum is now a product."}])
    );
}

#[test]
fn a_silent_check_that_turns_green_is_proof_for_a_change_to_the_code_of_the_task() {
    let script = "python3 -c 'from library.fees import late_fee; exit(late_fee(7, 30) != 210)'\n";
    let project =
        Project::python().with(&[(".ues.toml", "[[checks]]\ncommand = \"sh check.sh\"\n"), ("check.sh", script)]);
    verify(&project, TASK, FIX, &[]).is("PASS", "verified");
}

#[test]
fn a_test_that_pins_new_behaviour_with_fewer_assertions_is_not_weakened() {
    let twice = TEST_FEES
        .replace("late_fee(7, 30), 210)", "late_fee(-7, 30), -210)\n        self.assertEqual(late_fee(-1, 5), -5)");
    let edit = "sed -i 's/    return days \\* rate/    if days < 0:\\n        raise ValueError(days)\\n&/' library/fees.py
        sed -i '$d' tests/test_fees.py; sed -i '$s/assertEqual.*/assertRaises(ValueError, late_fee, -7, 30)/' tests/test_fees.py";
    let project = Project::fixed().with(&[("tests/test_fees.py", &twice)]);
    verify(&project, "Make late_fee refuse negative days.", edit, &[]).is("PASS", "expectation-changed");
}
