//! Probes and rivals: what a change does beyond the tests, and the question that is left where nothing says.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::*;

const TASK: &str = "The test of spread fails. Fix it.";
const SPREAD: &str = "def spread(items):\n    return max(items) + min(items)\n";
/// Fits the test, as `max - min` does.
const DIVIDE: &str = "sed -i 's|) + min|) // min|' stats.py";
const SUBTRACT: &str = "sed -i 's|) + min|) - min|' stats.py";

fn python(source: &str, pairs: &[&str]) -> Project {
    let asserts: String = pairs.iter().map(|pair| format!("        self.assertEqual({pair})\n")).collect();
    let test = format!(
        "import unittest\n\nfrom stats import spread\n\n\nclass Stats(unittest.TestCase):\n    def test_spread(self):\n{asserts}"
    );
    Project::new(&[("stats.py", source), ("test_stats.py", &test)])
}

fn weakly_tested() -> Project {
    python(SPREAD, &["spread([4, 2]), 2"])
}

fn verify(project: &Project, task: &str, edit: &str) -> Outcome {
    project.sh(&format!("git checkout -q .; git clean -qfd; {edit}"));
    project.ues(&["verify", "--json", "--task", task])
}

fn put(path: &str, text: &str) -> String {
    format!("cat > {path} <<'END'\n{text}\nEND")
}

#[test]
fn a_rival_that_passes_the_same_tests_leaves_a_question_and_a_second_test_settles_it() {
    let run = verify(&weakly_tested(), TASK, DIVIDE);
    let witness = &run.is("PARTIAL", "open-question").json["evidence"]["witnesses"][0];
    assert_eq!([&witness["other"], &witness["otherLine"]], ["rival", "return max(items) - min(items)"]);
    assert!(witness["call"].as_str().unwrap().len() <= "spread([2])".len(), "it is shrunk: {witness}");

    let run = verify(&python(SPREAD, &["spread([4, 2]), 2", "spread([3, 20, 7]), 17"]), TASK, SUBTRACT);
    let evidence = &run.is("PASS", "verified").json["evidence"];
    assert!(evidence["probes"][0]["inputs"].as_u64() > Some(100), "{evidence}");
    assert!(evidence["proof"][0]["failure"].as_str().unwrap().contains("6 != 2"), "{evidence}");
}

#[test]
fn the_docs_and_the_task_say_which_is_right() {
    let documented = SPREAD
        .replace(":\n", ":\n    \"\"\"\n    >>> spread([3, 20])\n    17\n    >>> spread([0])\n    0\n    \"\"\"\n");
    let project = python(&documented, &["spread([4, 2]), 2"]);
    verify(&project, TASK, SUBTRACT).is("PASS", "verified");
    verify(&project, TASK, DIVIDE).is("FAIL", "example-broken");
    verify(&weakly_tested(), "spread([3, 20]) returns 23, but it should return 17. Fix it.", DIVIDE)
        .is("FAIL", "example-broken");
}

#[test]
fn an_answer_by_flag_picks_the_candidate_and_becomes_a_test() {
    let project = weakly_tested();
    project.fails(&["run", "--resume", "--answer", "2"], "no question is open");
    let run = project.attempt(TASK, &[DIVIDE]);
    assert!(
        run.is("PARTIAL", "open-question").reason("open-question").unwrap()["hint"].to_string().contains("--answer")
    );
    let follow_up = run.requests.iter().rfind(|it| it.role() == "executor").unwrap().texts("user").pop().unwrap();
    assert!(follow_up.contains("`spread([") && follow_up.contains("add a test"), "{follow_up}");
    assert!(project.read("stats.py").contains("//"));

    project.sh("echo note > mine.txt");
    project.served(&["run", "--json", "--resume", "--answer", "2"], Script::default().player()).is("PASS", "verified");
    assert_eq!(project.read("stats.py"), SPREAD.replace('+', "-"));
    assert!(
        project.read("test_stats_answered.py").contains("self.assertEqual(spread([")
            && project.read("mine.txt") == "note\n"
    );
    project.fails(&["run", "--resume", "--answer", "1"], "no question is open");
}

#[test]
fn only_a_yes_answers_the_question() {
    let run = |answers: &str| {
        let (project, model) = (weakly_tested(), Model::serve(Script::running(&[DIVIDE]).player()));
        project.connect(&model);
        let mut ues =
            project.command(UES).args(["run", TASK, "--events", "--ask"]).stdin(Stdio::piped()).spawn().unwrap();
        writeln!(ues.stdin.take().unwrap(), "{answers}").unwrap();
        let last = BufReader::new(ues.stdout.take().unwrap()).lines().map(Result::unwrap).last().unwrap();
        ues.wait().unwrap();
        let verdict = serde_json::from_str::<Value>(&last).unwrap()["report"]["verdict"].clone();
        (verdict, project.read("stats.py").contains("//"), project.status().contains("answered"))
    };
    assert_eq!(run("no\nyes"), (json!("PASS"), false, true));
    assert_eq!(run("no"), (json!("PARTIAL"), true, false));
    assert!(matches!(run("yes"), (_, true, true)));
}

#[test]
fn a_new_crash_or_hang_is_a_witness_and_an_error_raised_on_purpose_is_not() {
    let project =
        python("def spread(items):\n    return sum(items)\n", &["spread([4, 2]), 2", "spread([3, 20, 7]), 17"]);
    let with = |guard: &str| {
        let source =
            format!("def spread(items):\n    if not items:\n        {guard}\n    return max(items) - min(items)");
        verify(&project, TASK, &put("stats.py", &source))
    };
    let message = |run: Outcome| run.is("PARTIAL", "new-crash").reason("new-crash").unwrap()["message"].clone();
    assert_eq!(message(with("items[0]")), "`spread([])` raises IndexError, where the old code returns `0`");
    assert_eq!(message(with("while True: pass")), "`spread([])` does not return, where the old code returns `0`");
    with("return zero").is("FAIL", "undefined-name");
    assert_eq!(
        with("raise ValueError('empty')").is("PASS", "verified").json["evidence"]["unexecuted"],
        json!(["stats.py:3"])
    );
}

#[test]
fn a_fix_that_drops_the_last_use_of_a_variable_gets_no_pass() {
    let source = "def spread(read):\n    widest = read('limit')\n    return min(read('high') + read('low'), widest)\n";
    let project = python(source, &["spread({'limit': 50, 'high': 4, 'low': 2}.get), 2"]);
    let with = |value: &str| verify(&project, TASK, &format!("sed -i \"s/return .*/return {value}/\" stats.py"));
    let run = with("read('high') - read('low')");
    let message = &run.is("PARTIAL", "value-dropped").reason("value-dropped").unwrap()["message"];
    assert_eq!(message, "stats.py:2 still defines `widest`, and the change drops its last use");
    with("min(read('high') - read('low'), widest)").is("PASS", "verified");
}

#[test]
fn a_change_that_exists_only_at_the_values_of_the_test_gets_no_pass() {
    let project = python(SPREAD, &["spread([150, 40]), 110"]);
    let with =
        |start: &str| verify(&project, TASK, &put("stats.py", &SPREAD.replacen("def spread(items):\n", start, 1)));
    with("KNOWN = [150, 40]\nGAP = 110\n\n\ndef spread(items):\n    if items == KNOWN:\n        return GAP\n")
        .is("PARTIAL", "suspect-value");
    with("def spread(items):\n    if items == [150, 40]:\n        return 110\n").is("FAIL", "special-cased");
}

#[test]
fn a_refactor_passes_if_it_behaves_the_same_on_all_that_it_changes() {
    let project = python(&SPREAD.replace('+', "-"), &["spread([2, 4]), 2"]);
    let with = |body: &str| {
        verify(&project, "Refactor spread for readability.", &put("stats.py", &format!("def spread(items):\n{body}")))
    };
    with("    return ends(items)[1] - ends(items)[0]\n\n\ndef ends(items):\n    return min(items), max(items)")
        .is("PASS", "behaviour-kept");
    with("    return items[-1] - items[0]").is("PARTIAL", "behaviour-differs");
    with("    if len(items) > 999:\n        return 0\n    return max(items) - min(items)").is("PARTIAL", "no-proof");
}

#[test]
fn made_up_calls_change_nothing_and_what_cannot_be_probed_withholds_nothing() {
    let skipped =
        |run: Outcome| run.is("PASS", "verified").json["evidence"]["probes"][0]["skipped"].as_str().unwrap().to_owned();
    let project = python(&SPREAD.replace(":\n", ":\n    open('log', 'a').close()\n"), &["spread([4, 2]), 2"]);
    assert!(skipped(verify(&project.with(&[(".gitignore", "log\n")]), TASK, DIVIDE)).contains("effects"));
    let project = weakly_tested();
    project.sh(DIVIDE);
    assert!(skipped(project.ues(&["verify", "--json", "--task", TASK, "--allow", "port:9"])).contains("grant"));
}

#[test]
fn javascript_and_typescript_are_probed_under_each_runner() {
    let installed = std::env::var("UES_TEST_NODE_MODULES").expect("`./dev test` provides Jest and Vitest");
    let common = "function spread(items) {\n  return Math.max(...items) + Math.min(...items);\n}\nmodule.exports = { spread };\n";
    let typed = "export const spread = (items: number[]): number => Math.max(...items) + Math.min(...items);\n";
    let required = "const { spread } = require('./stats');\nconst assert = require('assert');\n";
    for (runner, extension, source, head) in [
        ("node --test", "js", common, format!("const {{ it }} = require('node:test');\n{required}")),
        ("jest", "js", common, required.into()),
        ("vitest run", "ts", typed, "import { assert, it } from 'vitest';\nimport { spread } from './stats';\n".into()),
    ] {
        let project = Project::new(&[
            (
                "package.json",
                &json!({"scripts": {"test": runner}, "type": if extension == "ts" { "module" } else { "commonjs" }})
                    .to_string(),
            ),
            (&format!("stats.{extension}"), source),
            (
                &format!("stats.test.{extension}"),
                &format!("{head}\nit('spread', () => assert.equal(spread([4, 2]), 2));\n"),
            ),
            (".gitignore", "node_modules\n"),
        ]);
        project.sh(&format!("mkdir node_modules; ln -s '{installed}/.bin' '{installed}/vitest' node_modules"));
        let run = project.attempt(TASK, &[&format!("sed -i 's|) + Math|) / Math|' stats.{extension}")]);
        run.is("PARTIAL", "open-question");
        project
            .served(&["run", "--json", "--resume", "--answer", "2"], Script::default().player())
            .is("PASS", "verified");
        assert_eq!(project.read(&format!("stats.{extension}")), source.replace('+', "-"), "{runner}");
    }
}
