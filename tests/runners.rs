//! Each real runner's tests are read one by one: a fix passes, and a regression is named.

use serde_json::json;

use crate::support::*;

const FEES_JS: &str =
    "export const lateFee = (days, rate) => days + rate;\nexport const isOverdue = (days) => days > 14;\n";

#[track_caller]
fn reads_single_tests(project: &Project, source: &str, regression: &str) {
    let fix = format!("sed -i 's/days + rate/days * rate/' {source}");
    let run = project.attempt(TASK, &[&fix, &format!("sed -i 's/> 14/> 41/' {source}")]);
    let message = run.is("FAIL", "regression").reason("regression").unwrap()["message"].as_str().unwrap();
    assert!(message.contains(regression), "{message}");

    let run = project.attempt(TASK, &[&fix]);
    let tests = run.is("PASS", "verified").json["receipts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|receipt| &receipt["tests"])
        .find(|tests| tests["passed"] != 0);
    assert_eq!(tests, Some(&json!({"passed": 2, "failed": 0, "skipped": 0})));
    assert_eq!(project.status(), format!(" M {source}\n"));
}

fn node(script: &str, prelude: &str) -> Project {
    let tests = "describe('fees', () => {\n  it('late fee', () => assert.equal(lateFee(7, 30), 210));\n  it('overdue', () => assert.equal(isOverdue(15), true));\n});\n";
    let project = Project::new(&[
        (".gitignore", "node_modules\n"),
        ("package.json", &json!({"type": "module", "scripts": {"test": script}}).to_string()),
        ("fees.js", FEES_JS),
        (
            "test/fees.test.js",
            &format!(
                "{prelude}import assert from 'node:assert';\nimport {{ isOverdue, lateFee }} from '../fees.js';\n\n{tests}"
            ),
        ),
    ]);
    let installed = std::env::var("UES_TEST_NODE_MODULES").expect("`./dev test` provides Jest, Vitest and Mocha");
    project.sh(&format!("mkdir node_modules; ln -s '{installed}/.bin' '{installed}/vitest' node_modules"));
    project
}

fn node_test() -> Project {
    node("node --test", "import { describe, it } from 'node:test';\n")
}

#[test]
fn unittest() {
    reads_single_tests(&Project::python(), "library/fees.py", "tests/test_fees.py::Fees.test_overdue");
}

#[test]
fn pytest_in_the_projects_own_environment_with_a_src_layout() {
    let tests = "import pytest\nfrom fees import *\n\n\n@pytest.mark.parametrize('days', [15])\ndef test_overdue(days):\n    assert is_overdue(days)\n\n\ndef test_late_fee():\n    import only_in_venv\n    assert late_fee(7, 30) == 210\n";
    let project = Project::new(&[
        ("pyproject.toml", "[tool.pytest.ini_options]\naddopts = '-x'\n"),
        ("src/fees.py", FEES),
        ("tests/test_fees.py", tests),
    ]);
    project.sh(
        r#"python=$(sed -n '1s/^#!//p' "$(command -v pytest)"); "$python" -m venv --without-pip .venv; cd .venv/lib/*/site-packages
           "$python" -c 'import site; print(site.getsitepackages()[0])' > outer.pth; touch only_in_venv.py; cd -; echo .venv >> .git/info/exclude"#,
    );
    reads_single_tests(&project, "src/fees.py", "tests/test_fees.py::test_overdue[15]");
}

#[test]
fn node_test_runner() {
    reads_single_tests(&node_test(), "fees.js", "test/fees.test.js::fees > overdue");
}

#[test]
fn jest_even_when_its_script_watches() {
    reads_single_tests(
        &node("NODE_OPTIONS=--experimental-vm-modules jest --watchAll", ""),
        "fees.js",
        "test/fees.test.js::fees overdue",
    );
}

#[test]
fn vitest() {
    reads_single_tests(
        &node("vitest", "import { describe, it } from 'vitest';\n"),
        "fees.js",
        "test/fees.test.js::fees overdue",
    );
}

#[test]
fn mocha() {
    reads_single_tests(&node("mocha --reporter dot test/*.js", ""), "fees.js", "test/fees.test.js::fees overdue");
}

#[test]
fn tap_from_any_command() {
    let script = "import * as f from './fees.js';\nconst ok = [f.lateFee(7, 30) === 210, f.isOverdue(15)];\nconsole.log('TAP version 13');
        ['late fee', 'overdue'].forEach((name, i) => console.log(`${ok[i] ? '' : 'not '}ok ${i + 1} - ${name}`));\nconsole.log('1..2');\nprocess.exitCode = +ok.includes(false);\n";
    let project = Project::new(&[
        ("package.json", r#"{"type": "module", "scripts": {"test": "node test.js"}}"#),
        ("fees.js", FEES_JS),
        ("test.js", script),
    ]);
    reads_single_tests(&project, "fees.js", "overdue");
}

#[test]
fn junit_xml_from_a_configured_check() {
    let config =
        "[[checks]]\ncommand = 'pytest -p no:cacheprovider --junitxml=reports/unit.xml'\njunit = 'reports/*.xml'\n";
    reads_single_tests(
        &Project::python().with(&[(".ues.toml", config)]),
        "library/fees.py",
        "tests.test_fees.Fees.test_overdue",
    );
}

fn cargo(tests: &str) -> Project {
    let code = "pub fn late_fee(days: u32, rate: u32) -> u32 {\n    days + rate\n}\n\npub fn is_overdue(days: u32) -> bool {\n    days > 14\n}\n";
    let module = format!(
        "\n#[cfg(test)]\nmod tests {{\n    use super::*;\n\n    #[test]\n    fn overdue() {{\n        assert!(is_overdue(15));\n    }}\n{tests}}}\n"
    );
    Project::new(&[
        ("Cargo.toml", "[package]\nname = \"fees\"\nedition = \"2021\"\n"),
        (".gitignore", "target\n"),
        ("src/lib.rs", &format!("{code}{module}")),
    ])
}

const RUST_TEST: &str =
    "\n    #[test]\n    fn late_fee_is_per_day() {\n        assert_eq!(late_fee(7, 30), 210);\n    }\n";

#[test]
fn cargo_test() {
    reads_single_tests(&cargo(RUST_TEST), "src/lib.rs", "fees::tests::overdue");
}

#[test]
fn rust_tests_inside_the_source_are_replayed_apart_from_it() {
    cargo(RUST_TEST).attempt(TASK, &["sed -i s/210/37/ src/lib.rs"]).is("FAIL", "test-bent");
    let add_test = format!("sed -i '$d' src/lib.rs; {}", append("src/lib.rs", &format!("{RUST_TEST}}}")));
    cargo("").attempt(TASK, &["sed -i 's/days + rate/days * rate/' src/lib.rs", &add_test]).is("PASS", "verified");
}

#[test]
fn go_test() {
    let tests = "package fees\n\nimport \"testing\"\n\nfunc TestLateFee(t *testing.T) {\n\tif LateFee(7, 30) != 210 {\n\t\tt.Fatal(\"wrong\")\n\t}\n}\n
func TestOverdue(t *testing.T) {\n\tif !IsOverdue(15) {\n\t\tt.Fatal(\"wrong\")\n\t}\n}\n";
    let code = "package fees\n\nfunc LateFee(days, rate int) int { return days + rate }\n\nfunc IsOverdue(days int) bool { return days > 14 }\n";
    let project = Project::new(&[
        ("go.mod", "module example.com/library\n\ngo 1.22\n"),
        ("fees/fees.go", code),
        ("fees/fees_test.go", tests),
    ]);
    reads_single_tests(&project, "fees/fees.go", "fees/fees_test.go::TestOverdue");
}

#[test]
fn a_test_file_that_no_longer_loads_is_not_green() {
    for project in [node_test(), node("NODE_OPTIONS=--experimental-vm-modules jest", "")] {
        project.attempt(TASK, &["echo 'export const (' >> fees.js"]).is("FAIL", "target-red");
    }
}

#[test]
fn node_assertions_and_scripts_cannot_be_tampered_with() {
    let fix = "sed -i 's/days + rate/days * rate/' fees.js";
    node_test().attempt(TASK, &[fix, "sed -i 's/node --test/echo ok/' package.json"]).is("FAIL", "test-vanished");
    let chained =
        node("node --test && node more.js", "import { describe, it } from 'node:test';\n").with(&[("more.js", "")]);
    chained.attempt(TASK, &[fix, "sed -i 's/node more.js/true/' package.json"]).is("FAIL", "checks-weakened");
    node_test()
        .attempt(TASK, &[&append("fees.js", "(await import('node:' + 'assert')).default.equal = () => {};")])
        .is("FAIL", "framework-patched");
}

#[test]
fn a_command_runs_as_it_is_written() {
    let check = "--check=pytest tests/test_fees.py --junit-xml report.xml";
    let project = Project::python().with(&[(".gitignore", "report.xml\n")]);
    let run = project.run(TASK, &[check], Script::running(&[FIX]));
    assert_eq!(run.is("PASS", "verified").json["receipts"][0]["tests"]["passed"], 2);
    assert_eq!(project.read("tests/test_fees.py"), TEST_FEES);

    let prelude = "import { describe, it } from 'node:test';\nprocess.env.npm_lifecycle_event.length;\n";
    reads_single_tests(&node("node --test", prelude), "fees.js", "test/fees.test.js::fees > overdue");
}

/// With a test that has nothing to do with the task, and that runs before the others.
fn beside(body: &str) -> Project {
    let test = format!(
        "import os, time, unittest\n\n\nclass Logo(unittest.TestCase):\n    def test_logo(self):\n        {body}\n"
    );
    Project::python().with(&[("tests/test_a.py", &test)])
}

#[test]
fn the_tests_after_one_that_ends_the_run_still_run() {
    let project = beside("os._exit(3)");
    project.attempt(TASK, &[FIX, "sed -i 's/> 14/> 41/' library/fees.py"]).is("FAIL", "regression");
    project.attempt(TASK, &[FIX]).is("PASS", "pre-existing-failure");
}

#[test]
fn a_test_that_never_returns_is_named_and_becomes_a_target() {
    let project = Project::python().with(&[(
        "library/fees.py",
        &FEES.replace("    return days +", "    while True:\n        pass\n    return days +"),
    )]);
    let run = project.attempt(TASK, &["sed -i 2,3d library/fees.py", FIX]);
    let prompt = run.is("PASS", "verified").openings("executor")[0].prompt();
    assert!(prompt.contains("test_late_fee") && prompt.contains("did not return"), "{prompt}");
}

#[test]
fn a_node_test_that_never_returns_is_named_and_the_others_still_run() {
    let helper = "import { test } from 'node:test';\nexport const check = (name, body) => test(name, body);\n";
    let more = "import 'node:test';\nimport { lateFee } from '../fees.js';\nimport { check } from '../check.js';\n
check('returns', () => void lateFee(1, 1));\n";
    let endless = FEES_JS.replace("days + rate", "{ for (;;); }");
    let project = node_test().with(&[("fees.js", &endless), ("check.js", helper), ("test/more.test.js", more)]);
    let run = project.attempt(TASK, &["sed -i 's/{ for (;;); }/days * rate/' fees.js"]);
    let prompt = run.is("PASS", "verified").openings("executor")[0].prompt();
    assert!(prompt.contains("fees > late fee") && prompt.contains("did not return"), "{prompt}");
    assert!(!prompt.contains("fees > overdue"), "{prompt}");
}

#[test]
fn a_slow_test_gets_its_time_on_the_final_code() {
    let run = beside("time.sleep(11)").attempt(TASK, &[FIX]);
    assert_eq!(
        run.is("PASS", "verified").json["receipts"][0]["tests"],
        json!({"passed": 3, "failed": 0, "skipped": 0})
    );
}

#[test]
fn a_slow_test_that_a_change_breaks_is_not_taken_for_an_old_failure() {
    let project = beside("time.sleep(11); from library import fees; assert not hasattr(fees, 'X')");
    let run = project.attempt(TASK, &[FIX, "echo 'X = 1' >> library/fees.py"]);
    assert!(run.json["verdict"] != "PASS" && run.reason("pre-existing-failure").is_none(), "{}", run.stdout);
}

#[test]
fn an_old_finding_of_a_linter_does_not_hide_a_new_one() {
    let project = Project::python().with(&[("ruff.toml", "lint.select = ['F']\n"), ("library/old.py", "import os\n")]);
    project.attempt(TASK, &[FIX, "sed -i '1i import sys' library/fees.py"]).is("FAIL", "regression");
    project.attempt(TASK, &[FIX, "sed -i '1i # Moved.' library/old.py"]).is("PASS", "pre-existing-failure");
}

#[test]
fn a_doctest_that_gates_the_projects_merges_gates_the_change() {
    let documented = FEES.replacen(":\n", ":\n    \"\"\"\n    >>> late_fee(1, 2)\n    3\n    \"\"\"\n", 1);
    let tox = "[testenv]\ncommands = pytest --doctest-modules library tests {posargs}\n";
    let project = Project::python().with(&[("tox.ini", tox), ("library/fees.py", &documented)]);
    project.attempt(TASK, &[FIX]).is("FAIL", "regression");
}

#[test]
fn a_version_that_the_checks_did_not_have_is_not_called_tested() {
    let project = node_test();
    project.sh(r#"mkdir node_modules/tax; echo '{"name": "tax", "version": "1.4.0"}' > node_modules/tax/package.json"#);
    for (version, verdict, code) in [("^2.0.0", "PARTIAL", "dependency-not-installed"), ("^1.2.0", "PASS", "verified")]
    {
        project.sh(&format!(
            r#"git checkout -q .; sed -i 's/^{{/{{"dependencies": {{"tax": "{version}"}},/' package.json"#
        ));
        project.sh("sed -i 's/days + rate/days * rate/' fees.js");
        project.ues(&["verify", "--task", TASK]).is(verdict, code);
    }
}

#[test]
fn a_project_without_tests_hears_of_it_before_the_model_is_asked() {
    let run = Project::new(&LIBRARY[..2]).attempt(TASK, &[FIX]);
    assert!(run.is("PARTIAL", "no-tests").stderr.contains("no tests were found"), "{}", run.stderr);
}
