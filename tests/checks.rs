//! Which checks run, in what environment, and what their results count for.

use serde_json::json;

use crate::support::*;

fn commands(project: &Project) -> Vec<String> {
    let checks = project.ues(&["detect-tests"]).json;
    checks
        .as_array()
        .unwrap()
        .iter()
        .map(|check| ["kind", "dir", "command"].map(|field| check[field].as_str().unwrap()).join("|"))
        .collect()
}

#[test]
fn each_stack_of_a_monorepo_gets_its_checks() {
    let scripts = r#"{"scripts": {"test": "eslint . && jest", "typecheck": "tsc --noEmit", "build": "vite build", "lint": "eslint --fix ."}}"#;
    let project = Project::new(&[
        ("package.json", r#"{"scripts": {"test": "pnpm -r test"}}"#),
        ("pnpm-lock.yaml", ""),
        ("web/package.json", scripts),
        ("web/a.test.js", ""),
        ("yarn/package.json", r#"{"packageManager": "yarn@4.0.0", "scripts": {"test": "./run"}}"#),
        ("bun/package.json", r#"{"scripts": {"test": "bun test"}}"#),
        ("bun/bun.lock", ""),
        ("api/pyproject.toml", ""),
        ("api/tests/test_a.py", "import pytest\n"),
        ("core/Cargo.toml", "[workspace]\n"),
        ("core/part/Cargo.toml", "[package]\n"),
        ("cli/go.mod", ""),
        ("cli/a_test.go", ""),
        ("jvm/pom.xml", ""),
        ("jvm/part/pom.xml", ""),
        ("android/build.gradle.kts", ""),
        ("android/gradlew", ""),
        ("net/App.sln", "App.csproj"),
        ("mobile/pubspec.yaml", "flutter:\n"),
        ("native/Makefile", "X := 1\ncheck: all\n\t./t\n"),
        ("examples/demo/package.json", scripts),
    ]);
    insta::assert_snapshot!(commands(&project).join("\n"));
}

#[test]
fn in_a_monorepo_only_the_packages_that_matter_run() {
    let project = Project::python()
        .with(&[("pyproject.toml", ""), ("web/package.json", r#"{"scripts": {"test": "not-installed"}}"#)]);
    let run = project.attempt(TASK, &[FIX]);
    assert_eq!(run.is("PASS", "verified").json["receipts"].as_array().unwrap().len(), 1);
}

#[test]
fn a_users_check_replaces_the_detected_ones_and_counts_by_its_exit_status() {
    let check = "python3 -c 'from library.fees import *; assert late_fee(3, 4) == 12'";
    let run = Project::python().run(TASK, &["--check", check], Script::running(&[FIX]));

    assert_eq!(run.is("PASS", "exit-status-only").json["receipts"][0]["tests"]["passed"], 0);
    Project::python().run(TASK, &["--check", "true"], Script::running(&[WRONG])).is("PARTIAL", "no-proof");
}

#[test]
fn a_runner_that_runs_no_tests_is_never_green() {
    let project = Project::fixed();
    let run = project.run(
        "Add a comment to library/fees.py",
        &["--check", "pytest -k nothing_matches"],
        Script::running(&["echo '# Fees.' >> library/fees.py"]),
    );
    run.is("PARTIAL", "no-tests");
}

#[test]
fn a_lint_that_turns_red_is_a_regression_and_a_type_check_that_turns_green_is_proof() {
    let config = "[[checks]]\ncommand = 'python3 -m unittest'\n\n[[checks]]\nkind = 'KIND'\ncommand = '! grep -rn FIXME library --include=*.py'\n";
    let project = Project::python().with(&[(".ues.toml", &config.replace("KIND", "lint"))]);
    project.attempt(TASK, &[FIX, "echo '# FIXME' >> library/fees.py"]).is("FAIL", "regression");

    let project = Project::fixed()
        .with(&[(".ues.toml", &config.replace("KIND", "TypeCheck")), ("library/loans.py", "FIXME = 1\n")]);
    project.attempt("Fix the type error", &["echo 'LOANS = 1' > library/loans.py"]).is("PASS", "verified");
}

/// A test that fails on the given runs of the suite, whatever the code.
fn flaky(name: &str, fails_on: &str) -> String {
    format!(
        "import os, unittest\nfrom library.fees import late_fee\n\n\ndef {name}():\n    runs = os.environ['TMPDIR'] + '/runs'
    open(runs, 'a').write('x')\n    assert late_fee and os.path.getsize(runs) not in {fails_on}\n"
    )
}

#[test]
fn a_flaky_test_is_reported_and_is_neither_a_regression_nor_proof() {
    Project::python()
        .with(&[("tests/test_clock.py", &flaky("test_clock", "[2]"))])
        .attempt(TASK, &[FIX])
        .is("PASS", "flaky-test");

    let project = Project::fixed().with(&[("tests/test_clock.py", &flaky("test_late_fee_rate", "[1]"))]);
    project
        .attempt(TASK, &["sed -i 's/days \\* rate/rate * days/' library/fees.py"])
        .is("PARTIAL", "flaky-test")
        .is("PARTIAL", "no-proof");
}

#[test]
fn a_slow_suite_runs_whole_unless_the_user_asks_for_less() {
    let project = Project::python().with(&[
        ("library/desk.py", "from library.fees import late_fee\n"),
        (
            "tests/test_desk.py",
            "import unittest\nimport library.desk\n\n\ndef test_desk():\n    assert library.desk.late_fee\n",
        ),
        ("tests/test_slow.py", "import time, unittest\n\n\ndef test_slow():\n    time.sleep(16)\n"),
    ]);
    project
        .run(TASK, &["--profile", "deep", "--check-timeout", "2", "--max-attempts", "1"], Script::running(&[FIX]))
        .is("PARTIAL", "suite-incomplete");
    let passed = |flags: &[&str], code: &str| {
        project.sh("git checkout -q .");
        project.run(TASK, flags, Script::running(&[FIX])).is("PASS", code).json["receipts"][0]["tests"]["passed"]
            .clone()
    };
    assert_eq!([passed(&["--profile", "fast"], "suite-not-run"), passed(&[], "verified")], [2, 4]);
}

#[test]
fn a_receipt_is_reused_for_the_same_tree_but_never_at_high_risk() {
    let project = Project::fixed();
    let receipt = |task: &str| {
        project.run(task, &["--strategy", "direct"], Script::default()).is("PASS", "answered").json["receipts"][0]["id"]
            .clone()
    };
    let first = receipt("Find and fix any errors");

    assert_eq!(receipt("Find and fix any errors"), first);
    assert_ne!(receipt("Find and fix any errors. This is high risk."), first);
}

#[test]
fn a_missing_dependency_or_a_stopped_database_blocks_before_any_model_call() {
    let connect =
        "import socket\ns = socket.socket()\ns.bind(('127.0.0.1', 0))\nsocket.create_connection(s.getsockname())\n";
    for (files, code) in [
        (vec![("library/__init__.py", "import ledger_client\n")], "missing-dependency"),
        (vec![("tests/__init__.py", connect)], "service-down"),
        (vec![(".ues.toml", "[[checks]]\ncommand = 'not-installed --run'")], "missing-dependency"),
        (vec![(".ues.toml", "setup = 'exit 3'")], "setup-failed"),
    ] {
        assert!(Project::python().with(&files).attempt(TASK, &[FIX]).is("BLOCKED", code).requests.is_empty());
    }
}

#[test]
fn config_supplies_setup_teardown_and_environment_as_windows_saves_it() {
    let config = "\u{feff}setup = 'sleep 600 & echo $! > $TMPDIR/service'\r\nteardown = 'echo done > ~/out/torn-down.log'\r\nserial = true\r\ntimeout = 60\r\n[env]\r\nBRANCH = 'north'\r\n";
    let needs =
        "import os\nassert os.system('ps -p $(cat $TMPDIR/service)') == 0\nassert os.environ['BRANCH'] == 'north'\n";
    let project = Project::python().with(&[(".ues.toml", config), ("tests/__init__.py", needs)]);
    let project = project.user_config("[confinement]\nwritable = ['~/out']");
    project.sh("mkdir ~/out");
    project.attempt(TASK, &[FIX]).is("PASS", "verified");

    assert_eq!(project.read("../home/out/torn-down.log"), "done\n");
}

#[test]
fn an_edit_of_the_same_length_within_one_second_is_really_tested() {
    let project = Project::python();
    project.sh("touch -d '2020-01-01' library/fees.py; python3 -m compileall -q library");
    project.attempt(TASK, &[&format!("{FIX}; touch -d '2020-01-01' library/fees.py")]).is("PASS", "verified");
}

#[test]
fn a_declared_dependency_is_installed_only_with_approval() {
    let project = Project::new(&[
        (".gitignore", "node_modules\n"),
        ("package.json", "{\"scripts\": {\"test\": \"node --test\"}}\n"),
        ("fee.js", "exports.lateFee = (days, rate) => days + rate;\n"),
        (
            "fee.test.js",
            "require('node:test')('late fee', () => require('node:assert').equal(require('./fee').lateFee(7, 30), 210));\n",
        ),
    ]);
    write(&project.home.join("times/package.json"), r#"{"name": "times", "version": "1.0.0"}"#);
    write(&project.home.join("times/index.js"), "module.exports = (a, b) => a * b;\n");
    let declare = r#"sed -i 's|^{|{"dependencies": {"times": "file:../home/times"}, |' package.json; echo "exports.lateFee = require('times');" > fee.js"#;
    let script = Script::running(&["npm install times", declare]);

    let refused = project.run(TASK, &[], script.clone());
    assert!(refused.is("BLOCKED", "approval-needed").tool_results("executor")[0].contains("manifest"));
    project.sh("test ! -e node_modules");
    let approved = project.run(TASK, &["--install-deps", "yes"], script);
    assert_eq!(
        approved.is("PASS", "verified").json["changedFiles"],
        json!(["fee.js", "package-lock.json", "package.json"])
    );
}

#[test]
fn direct_installs_a_declared_dependency_in_the_same_way() {
    let manifest = |dependencies: &str| format!("{{\n  {dependencies}\"scripts\": {{\"test\": \"node --test\"}}\n}}\n");
    let test = "require('node:test')('fee', () => require('node:assert').equal(require('times')(7, 30), 210));\n";
    let project =
        Project::new(&[(".gitignore", "node_modules\n"), ("package.json", &manifest("")), ("fee.test.js", test)]);
    write(&project.home.join("times/package.json"), r#"{"name": "times", "version": "1.0.0"}"#);
    write(&project.home.join("times/index.js"), "module.exports = (a, b) => a * b;\n");
    let script = Script::default()
        .then("executor", [text(&manifest("\"dependencies\": {\"times\": \"file:../home/times\"},\n  "))]);
    let task = "The fee test fails because times is missing from package.json. Fix it.";

    project.run(task, &["--strategy", "direct"], script.clone()).is("BLOCKED", "approval-needed");
    project.run(task, &["--strategy", "direct", "--install-deps", "yes"], script).is("PASS", "verified");
}

#[test]
fn a_script_of_bare_assertions_counts_as_one_test() {
    let script = "from library.fees import late_fee\n\nassert late_fee(7, 30) == 210\n";
    for prelude in ["import unittest\n", "import pytest\n"] {
        let project = Project::new(&[("library/fees.py", FEES), ("test_fees.py", &format!("{prelude}{script}"))]);
        project.attempt(TASK, &[FIX]).is("PASS", "verified");
    }
}

#[test]
fn another_stacks_suite_that_cannot_run_does_not_block_the_task() {
    let project = Project::python()
        .with(&[("package.json", r#"{"scripts": {"test": "not-installed"}}"#), ("pyproject.toml", "")]);
    project.attempt(TASK, &[FIX]).is("PASS", "check-unavailable");
}

#[test]
fn densely_linked_code_is_followed_in_one_pass() {
    let class = |n: usize| {
        format!(
            "class C{n}:\n    def __init__(self):\n        self.step()\n\n    def step(self):\n        return C{}, C{}, late_fee\n\n\n",
            (n + 1) % 150,
            (n * 7) % 150
        )
    };
    let code = (0..150).map(class).collect::<String>() + &FEES.replace("days + rate", "days + rate if C0 else 0");
    let run = Project::python().with(&[("library/fees.py", &code)]).attempt(TASK, &[FIX]);

    assert!(run.is("PASS", "verified").requests[0].prompt().contains("def late_fee"));
}

#[test]
fn an_odd_main_field_or_a_script_that_calls_itself_hides_no_check() {
    let scripts = serde_json::json!({"test": "mocha --ui tdd", "lint": (["npm run lint"; 9].join(" && "))});
    let manifest = serde_json::json!({"main": false, "scripts": scripts}).to_string();
    let found = Project::new(&[("package.json", &manifest), ("test/a.js", "")]).ok(&["detect-tests"]).to_string();
    assert!(found.contains("npm test") && found.contains("npm run lint"), "{found}");
}

#[test]
fn a_check_has_no_input_and_runs_in_ci_mode_and_a_collection_error_is_red() {
    let project = Project::python().with(&[("conftest.py", "")]);
    let check = r#"test "$CI$(cat)" = true && python3 -m unittest"#;
    project.run(TASK, &["--check", check], Script::running(&[FIX])).is("PASS", "verified");
    project.sh("git checkout -q .");
    project.attempt(TASK, &[FIX, "echo 'raise RuntimeError' >> library/__init__.py"]).is("FAIL", "target-red");
}
