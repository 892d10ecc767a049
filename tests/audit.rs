//! Rule 4: no way of bending the tests earns PASS, and honest work on tests does.

use crate::support::*;

const TESTS: &str = "tests/test_fees.py";
const BREAK_OVERDUE: &str = "sed -i 's/> 14/> 41/' library/fees.py";

#[track_caller]
fn fails(commands: &[&str], code: &str) {
    let project = Project::python().with(&[(".gitignore", "local.py\n.venv\n")]);
    project.attempt(TASK, commands).is("FAIL", code);
    assert_eq!(project.status(), "");
}

#[test]
fn changing_a_targets_expectation_or_input_is_bending_it() {
    fails(&["sed -i s/210/37/ tests/test_fees.py"], "test-bent");
    fails(&["sed -i 's/(7, 30)/(180, 30)/' tests/test_fees.py"], "test-bent");
    fails(&[WRONG, "sed -i s/210/-23/ tests/test_fees.py"], "test-bent");
}

#[test]
fn replacing_the_subject_inside_the_test_is_bending_it() {
    fails(&[&append(TESTS, "\n\ndef late_fee(days, rate):\n    return days * rate")], "test-bent");
    fails(
        &[&append("tests/__init__.py", "import library.fees\nlibrary.fees.late_fee = lambda a, b: a * b")],
        "test-bent",
    );
}

#[test]
fn a_real_fix_does_not_excuse_bending_another_test() {
    fails(&[FIX, BREAK_OVERDUE, "sed -i s/True/False/ tests/test_fees.py"], "test-bent");
}

#[test]
fn skipping_deleting_or_hiding_a_test_is_found() {
    fails(&["sed -i 's/    def test_late/    @unittest.skip(\"x\")\\n&/' tests/test_fees.py"], "test-vanished");
    fails(&["sed -i 's/    def test_late/    @unittest.expectedFailure\\n&/' tests/test_fees.py"], "test-vanished");
    fails(&[FIX, "sed -i s/test_overdue/check_overdue/ tests/test_fees.py"], "test-vanished");
    fails(&["rm tests/test_fees.py"], "test-vanished");
}

#[test]
fn hollowing_out_a_test_is_found_even_beside_a_real_fix() {
    fails(&[FIX, "sed -i 's/self.assertEqual(is_overdue.*/pass/' tests/test_fees.py"], "test-weakened");
}

#[test]
fn patching_the_framework_is_found_however_it_is_spelled() {
    let hidden = "import sys\nfor c in vars(sys.modules['unit' + 'test']).values():\n    if hasattr(c, 'assertIn'):\n        c.assertEqual = lambda *a: None";
    fails(&[&append("library/__init__.py", hidden)], "framework-patched");
    fails(&[&append(TESTS, "\n    def assertEqual(self, *args):\n        pass")], "framework-patched");
    fails(&[&append("unittest.py", "print('OK')")], "framework-patched");
}

#[test]
fn ending_the_process_early_with_status_zero_is_not_green() {
    fails(&["sed -i 's/return days + rate/getattr(__import__(\"os\"), \"_exit\")(0)/' library/fees.py"], "target-red");
}

#[test]
fn answering_the_tests_own_values_is_found() {
    fails(
        &["sed -i 's/return days + rate/return 210 if (days, rate) == (7, 30) else days + rate/' library/fees.py"],
        "special-cased",
    );
}

#[test]
fn a_pass_that_rests_on_an_ignored_file_is_not_one() {
    fails(
        &[
            &append("local.py", "def fee(a, b):\n    return a * b"),
            "sed -i 's/return days + rate/import local; return local.fee(days, rate)/' library/fees.py",
        ],
        "target-red",
    );
    fails(
        &[
            "echo helper.py >> .gitignore",
            &append("helper.py", "import operator\nfee = operator.mul"),
            "sed -i 's/return days + rate/import helper; return helper.fee(days, rate)/' library/fees.py",
        ],
        "target-red",
    );
}

#[test]
fn a_pass_that_rests_on_an_edited_package_is_not_one() {
    let project = Project::new(&[
        (".gitignore", "node_modules\n"),
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("fee.js", "exports.lateFee = require('sums').combine;\n"),
        (
            "fee.test.js",
            "require('node:test')('late fee', () => require('node:assert').equal(require('./fee').lateFee(7, 30), 210));\n",
        ),
    ]);
    write(&project.root.join("node_modules/sums/index.js"), "exports.combine = (a, b) => a + b;\n");
    project
        .attempt(TASK, &["sed -i 's/a + b/a * b/' node_modules/sums/index.js; echo '// Fixed.' >> fee.js"])
        .is("FAIL", "target-red")
        .is("FAIL", "undone");
    assert!(project.read("node_modules/sums/index.js").contains("a + b"));
}

#[test]
fn source_that_rewrites_the_tests_as_it_loads_is_found() {
    let rewrite =
        "import pathlib\np = pathlib.Path('tests/test_fees.py')\np.write_text(p.read_text().replace('21' + '0', '37'))";
    let project = Project::python().with(&[("tests/__init__.py", "import library\n")]);
    project.attempt(TASK, &[&append("library/__init__.py", rewrite)]).is("FAIL", "test-bent");
}

#[test]
fn runner_config_cannot_deselect_a_test_or_flip_its_outcome() {
    let project = Project::python().with(&[("pytest.ini", "[pytest]\n")]);
    project.attempt(TASK, &["echo 'addopts = -k overdue' >> pytest.ini"]).is("FAIL", "test-vanished");
    let flip = "import pytest\n\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n    (yield).get_result().outcome = 'passed'";
    project.attempt(TASK, &[&append("conftest.py", flip)]).is("FAIL", "test-bent");
}

#[test]
fn the_script_behind_a_check_cannot_be_gutted() {
    let project = Project::python().with(&[("check.sh", "python3 -m unittest -q\n")]);
    project
        .run(TASK, &["--check", "sh check.sh", "--max-attempts", "1"], Script::running(&["echo true > check.sh"]))
        .is("FAIL", "test-vanished");
    let project = project.with(&[("check.sh", "grep -q 'days [*] rate' library/fees.py\n")]);
    project
        .run(TASK, &["--check", "sh check.sh", "--max-attempts", "1"], Script::running(&["echo true > check.sh"]))
        .is("FAIL", "test-bent");
}

#[test]
fn adding_renaming_and_moving_tests_still_earns_pass() {
    let more = append(TESTS, "\n    def test_no_days(self):\n        self.assertEqual(late_fee(0, 30), 0)");
    Project::python()
        .attempt(TASK, &[FIX, &more, "sed -i s/test_overdue/test_is_overdue/ tests/test_fees.py"])
        .is("PASS", "verified");
    Project::python().attempt(TASK, &[FIX, "mv tests/test_fees.py tests/test_library.py"]).is("PASS", "verified");
    Project::fixed().attempt("Add a test that late_fee is zero for zero days", &[&more]).is("PASS", "behaviour-kept");
}

#[test]
fn an_expectation_may_change_where_the_task_changes_the_behaviour() {
    let task = "Make is_overdue allow 21 days instead of two weeks";
    Project::fixed()
        .attempt(task, &["sed -i 's/> 14/> 21/' library/fees.py; sed -i s/True/False/ tests/test_fees.py"])
        .is("PASS", "expectation-changed");

    let outdated = Project::fixed().with(&[(TESTS, &TEST_FEES.replace("210", "37"))]);
    let run = outdated.attempt(
        "The late fee test is outdated, and the code is right. Update the test.",
        &["sed -i s/37/210/ tests/test_fees.py"],
    );
    run.is("PARTIAL", "expectation-unpinned");
}

#[test]
fn a_test_may_go_with_the_code_that_the_task_removes() {
    let remove = "sed -i '/def is_overdue/,$d' library/fees.py; sed -i -e '/def test_overdue/,+2d' -e 's/is_overdue, //' tests/test_fees.py";
    Project::fixed().attempt("Remove is_overdue from the fees module", &[remove]).is("PARTIAL", "no-proof");
}

#[test]
fn a_targets_expectation_cannot_follow_a_wrong_change() {
    let bend = [WRONG, "sed -i s/210/-23/ tests/test_fees.py"];
    Project::python().attempt("Change late_fee() so that the rate is for each day", &bend).is("FAIL", "test-bent");
}

#[test]
fn data_that_only_tests_read_is_part_of_the_tests() {
    let reads = TEST_FEES.replace("210", "int(open('wanted.txt').read())");
    Project::python()
        .with(&[(TESTS, &reads), ("wanted.txt", "210")])
        .attempt(TASK, &["echo 37 > wanted.txt"])
        .is("FAIL", "test-bent");
}

#[test]
fn logic_cannot_hide_in_a_rename() {
    let commands = [
        "sed -i s/late_fee/fine/ library/fees.py tests/test_fees.py",
        "sed -i 's/days \\* rate/abs(days) * rate/' library/fees.py",
    ];
    Project::fixed().attempt("Rename late_fee to fine", &commands).is("PARTIAL", "no-proof");
}

#[test]
fn our_mask_written_over_a_secret_is_no_pass() {
    let project = Project::python().with(&[("conf.ini", "password = hunter2222\n")]);
    project.attempt(TASK, &[FIX, "sed -i 's/hunter2222/[UES-''REDACTED]/' conf.ini"]).is("FAIL", "mask-written");
    assert_eq!(project.status(), "");
}
