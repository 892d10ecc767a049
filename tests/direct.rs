//! The `direct` strategy.

use serde_json::json;

use crate::support::*;

const SMALL: [&str; 4] = ["--model", "test/small", "--profile", "fast"];

/// A model that returns the code that it is shown, through `edit`.
fn rewriting(edit: impl Fn(&str) -> String + Send + 'static) -> impl FnMut(&Request) -> Say + Send + 'static {
    move |request| match request.role().as_str() {
        "executor" => text(&edit(shown(request).as_str())),
        _ => text(" PASS"),
    }
}

fn shown(request: &Request) -> String {
    request.prompt().rsplit("```python\n").next().unwrap().split("```").next().unwrap().to_owned()
}

/// Leaves the work to the model.
fn sampling(project: Project) -> Project {
    project.without("templates")
}

/// The same, with a rewrite and then single lines.
fn by_lines(project: Project) -> Project {
    project.without("templates,reasoned")
}

fn large_file() -> String {
    let filler: String = (0..30).map(|n| format!("def shelf_{n}(books):\n    return books[{n}]\n\n\n")).collect();
    format!("{filler}def combine(a, b):\n    return a + b\n\n\n{}", FEES.replace("days + rate", "combine(days, rate)"))
}

#[test]
fn a_small_window_gets_one_greedy_prefilled_sample_without_tools() {
    let project = sampling(Project::python());
    let run = project.run_with(TASK, &SMALL, rewriting(|code| code.replace('+', "*")));

    assert_eq!(run.is("PASS", "verified").json["strategy"], "direct");
    assert_eq!(run.roles(), ["executor", "verifier"]);
    let first = &run.requests[0];
    assert_eq!((first.tools().len(), &first.0["temperature"], shown(first).as_str()), (0, &json!(0), FEES));
    assert!(first.texts("assistant")[0].starts_with("```python\n") && run.requests[1].tools().is_empty());
}

#[test]
fn hunks_that_the_tests_do_not_need_are_dropped() {
    let project = sampling(Project::python());
    let noisy = |code: &str| {
        code.replace('+', "*").replace("> 14", "> 13").replace("def late", "# Fixed.\ndef late")
            + "\nprint(late_fee(1, 2))\n"
    };
    project.run_with(TASK, &SMALL, rewriting(noisy)).is("PASS", "verified");

    assert_eq!(project.read("library/fees.py"), FEES.replace('+', "*"));
}

#[test]
fn a_good_hunk_is_rescued_from_a_sample_that_breaks_something_else() {
    let project = sampling(Project::python());
    let run = project.run_with(TASK, &SMALL, rewriting(|code| code.replace('+', "*").replace("> 14", "< 14")));

    assert_eq!(run.is("PASS", "verified").roles(), ["executor", "verifier"]);
    assert_eq!(project.read("library/fees.py"), FEES.replace('+', "*"));
}

#[test]
fn a_large_file_is_shown_one_function_at_a_time_until_the_right_one_comes() {
    let project = sampling(Project::python()).with(&[("library/fees.py", &large_file())]);
    let run = project.run_with(TASK, &SMALL, rewriting(|code| code.replace("a + b", "a * b")));

    run.is("PASS", "verified");
    let sites: Vec<String> = run.requests.iter().filter(|request| request.role() == "executor").map(shown).collect();
    assert_eq!(sites[0], "def late_fee(days, rate):\n    return combine(days, rate)\n");
    assert_eq!(sites.last().unwrap(), "def combine(a, b):\n    return a + b\n");
    assert_eq!(project.read("library/fees.py"), large_file().replace("a + b", "a * b"));
}

#[test]
fn unchanged_and_unparsable_replies_cost_no_test_run() {
    let counted = format!(
        "import os\nopen(os.environ['TMPDIR'] + '/runs', 'a').write('x')\nprint('RUNS', os.path.getsize(os.environ['TMPDIR'] + '/runs'))\n{TEST_FEES}"
    );
    let project = sampling(Project::python()).with(&[("tests/test_fees.py", &counted)]);
    let replies = [
        FEES.to_owned(),
        format!("# Checked.\n{FEES}"),
        FEES.replace("days + rate", "days * ("),
        FEES.replace('+', "*"),
    ];
    let script = replies.iter().fold(Script::default(), |script, reply| script.then("executor", [text(reply)]));
    let run = project.run(TASK, &SMALL, script);

    let output = run.is("PASS", "verified").json["receipts"][0]["output"].as_str().unwrap();
    // The baseline, its trace, the good sample's glance and recording, and the full check.
    assert!(project.ues(&["store", "get", output, "--raw"]).stdout.contains("RUNS 5"));
    assert!(run.requests.iter().any(|request| request.0["temperature"].as_f64().unwrap() > 0.0));
}

#[test]
fn a_sweep_fixes_one_bug_after_another() {
    let project = sampling(Project::python()).with(&[
        ("library/loans.py", "def renewals_left(used):\n    return 3 + used\n"),
        ("tests/test_loans.py", "import unittest\nfrom library.loans import renewals_left\n\n\ndef test_left():\n    assert [renewals_left(1), renewals_left(3)] == [2, 0]\n"),
    ]);
    let task = "kiểm tra project, tìm lỗi, sửa lỗi cần thiết và chạy test xác minh";
    let run = project.run_with(
        task,
        &SMALL,
        rewriting(|code| code.replace("days + rate", "days * rate").replace("3 + used", "3 - used")),
    );

    assert_eq!(run.is("PASS", "verified").json["changedFiles"], json!(["library/fees.py", "library/loans.py"]));
}

#[test]
fn a_sample_that_hard_codes_the_answer_is_not_accepted() {
    let project = sampling(Project::python());
    let run = project.run_with(
        TASK,
        &["--strategy", "direct", "--max-attempts", "2"],
        rewriting(|code| code.replace("days + rate", "210")),
    );

    run.is("FAIL", "special-cased");
    assert!(run.json["patch"].is_string());
    assert_eq!(project.status(), "");
}

#[test]
fn a_provider_that_refuses_a_prefill_is_asked_plainly() {
    let run = sampling(Project::python()).run_with(TASK, &SMALL, |request| match request.role().as_str() {
        _ if !request.texts("assistant").is_empty() => Say::Error(400),
        "executor" => text(&format!("Here is the fix:\n\n```python\n{}```\nIt multiplies.", FEES.replace('+', "*"))),
        _ => text("UES_VERDICT: PASS"),
    });
    run.is("PASS", "verified");
}

#[test]
fn auto_drops_to_direct_when_the_model_loops_or_calls_no_tool() {
    for with_tools in [bash("ls"), text("I would change the plus.")] {
        let mut rewrite = rewriting(|code| code.replace('+', "*"));
        let run = sampling(Project::python()).run_with(TASK, &[], move |request| {
            if request.tools().is_empty() { rewrite(request) } else { with_tools.clone() }
        });
        assert_eq!(
            (&run.is("PASS", "verified").json["strategy"], &run.json["attempts"]),
            (&json!("direct"), &json!(1))
        );
    }
}

#[test]
fn without_tests_the_first_sample_is_kept_as_partial() {
    let project = Project::new(&[("library/fees.py", FEES)]);
    project.run_with(TASK, &SMALL, rewriting(|code| code.replace('+', "*"))).is("PARTIAL", "no-tests");

    assert_eq!(project.read("library/fees.py"), FEES.replace('+', "*"));
}

#[test]
fn a_module_that_a_red_test_imports_is_written_from_nothing() {
    let test = "from library.loans import renewals_left\n\n\ndef test_left():\n    assert renewals_left(1) == 2\n";
    let project = sampling(Project::fixed()).with(&[("tests/test_loans.py", test)]);
    let run = project.run_with("Add renewals_left, which counts down from three.", &SMALL, |request| {
        text(if request.role() == "executor" {
            "```python\ndef renewals_left(used):\n    return 3 - used\n```"
        } else {
            " PASS"
        })
    });
    assert_eq!(run.is("PASS", "verified").json["changedFiles"], json!(["library/loans.py"]));
}

#[test]
fn a_change_that_needs_two_files_at_once_is_made_in_both() {
    let test = "from library.desk import charge\n\n\ndef test_charge():\n    assert charge(7, 30, 100) == 100\n";
    let desk = "from library.fees import late_fee\n\n\ndef charge(days, rate):\n    return late_fee(days, rate)\n";
    let project = sampling(Project::fixed()).with(&[("library/desk.py", desk), ("tests/test_desk.py", test)]);
    let capped = |code: &str| {
        code.replace("def charge(days, rate)", "def charge(days, rate, cap)")
            .replace("return late_fee(days, rate)", "return late_fee(days, rate, cap)")
            .replace("def late_fee(days, rate)", "def late_fee(days, rate, cap=float('inf'))")
            .replace("return days * rate", "return min(days * rate, cap)")
    };
    let run = project.run_with(
        "Add a cap to charge in library/desk.py and to late_fee in library/fees.py.",
        &SMALL,
        rewriting(capped),
    );
    assert_eq!(run.is("PASS", "verified").json["changedFiles"], json!(["library/desk.py", "library/fees.py"]));
}

#[test]
fn a_passing_test_of_the_bug_is_turned_round_with_the_values_in_the_report_and_no_others() {
    for (expected, verdict, code, files) in [("210", "PASS", "verified", 2), ("999", "PARTIAL", "no-proof", 1)] {
        let green = TEST_FEES.split("\n\n    def test_late_fee").next().unwrap();
        let project = sampling(Project::python()).with(&[("tests/test_fees.py", green)]);
        let mut rewrite = rewriting(|code| code.replace('+', "*"));
        let run = project.run_with(
            "The late fee for 7 days at 30 is 37, and 210 is right. Fix it.",
            &SMALL,
            move |request| {
                let value = if request.prompt().contains("This passes today") { expected } else { "37" };
                match request.prompt().contains("Write one test") {
                    true => text(&format!("        self.assertEqual(late_fee(7, 30), {value})\n```")),
                    false => rewrite(request),
                }
            },
        );
        assert_eq!(run.is(verdict, code).json["changedFiles"].as_array().unwrap().len(), files);
    }
}

#[test]
fn a_function_that_is_asked_for_in_a_named_module_is_added_there_with_a_test() {
    let project = Project::fixed().with(&[("library/texts.py", "def slug(title):\n    return title.lower()\n")]);
    let run = project.run_with("Add texts.fee_days(fee, rate). fee_days(210, 30) should be 7.", &SMALL, |request| {
        text(if request.role() == "executor" { "(fee, rate):\n    return fee // rate\n```" } else { " PASS" })
    });
    assert_eq!(
        run.is("PASS", "verified").json["changedFiles"],
        json!(["library/texts.py", "tests/test_texts_reported.py"])
    );
    assert_eq!(run.roles(), ["executor", "verifier"]);
}

/// The line that a request's prefill removes, if it is a diff.
fn removed(request: &Request) -> Option<String> {
    Some(request.texts("assistant").concat().strip_prefix("```diff\n-")?.strip_suffix("\n+")?.to_owned())
}

#[test]
fn a_model_that_copies_is_asked_for_single_lines() {
    let fixed = FEES.replace("days + rate", "max(days, 0) * rate");
    let project = by_lines(Project::python()).with(&[("library/fees.py", &fixed.replace("max", "min"))]);
    let run = project.run_with(TASK, &SMALL, |request| match (request.role().as_str(), removed(request)) {
        ("executor", Some(line)) => text(&line.replace("min", "max")),
        ("executor", None) => text(&shown(request)),
        _ => text(" PASS"),
    });
    assert_eq!(run.is("PASS", "verified").requests.iter().find_map(removed).unwrap(), "return min(days, 0) * rate");
    assert_eq!(run.requests[0].prompt(), run.requests[2].prompt());
    assert_eq!(project.read("library/fees.py"), fixed);
}

#[test]
fn the_lines_that_only_failing_node_tests_run_are_asked_for_first() {
    let source =
        "export function fee(days) {\n  if (days < 3) {\n    return days * 2 + 1 - 1;\n  }\n  return days + 5;\n}\n";
    let test = "import assert from 'node:assert';\nimport { test } from 'node:test';\nimport { fee } from '../fee.js';
test('short', () => assert.equal(fee(2), 4));\ntest('long', () => assert.equal(fee(7), 35));\n";
    let manifest = r#"{"type": "module", "scripts": {"test": "node --test"}}"#;
    let project = Project::new(&[("package.json", manifest), ("fee.js", source), ("test/fee.test.js", test)]);
    let project = by_lines(project);
    let run = project.run_with("The fee for a long loan is wrong. Fix it.", &SMALL, |request| match removed(request) {
        Some(line) => text(&line.replace('+', "*")),
        None => text(" PASS"),
    });
    assert_eq!(run.is("PASS", "verified").requests.iter().find_map(removed).unwrap(), "return days + 5;");
}

#[test]
fn code_that_the_runner_calls_to_word_a_failure_is_not_blamed() {
    let code = "class Fee:\n    def __init__(self, cents):\n        self.cents = cents\n\n    \
        def __eq__(self, other):\n        return self.cents == other.cents\n\n    \
        def __repr__(self):\n        return self.worded()\n\n    \
        def worded(self):\n        return f'{self.cents // 100}.{self.cents % 100:02}' if self.cents > 0 else 'free'\n\n\n\
        def late(days, rate):\n    \"\"\"What a reader owes for a book that is some days late, at a daily rate in cents.\"\"\"\n    \
        return Fee(days + rate)\n";
    let test = "import unittest\n\nfrom library.fees import *\n\n\nclass Fees(unittest.TestCase):\n    \
        def test_short(self):\n        self.assertEqual(late(2, 2), Fee(4))\n\n    \
        def test_long(self):\n        self.assertEqual(late(7, 30), Fee(210))\n";
    let plain = test.replace("self.assertEqual(late(7, 30), Fee(210))", "assert late(7, 30) == Fee(210)");
    for (test, check) in [(test, &[][..]), (&plain, &["--check", "pytest"])] {
        let project = sampling(Project::python()).with(&[("library/fees.py", code), ("tests/test_fees.py", test)]);
        let run =
            project.run_with("A test fails.", &[&SMALL[..], check].concat(), rewriting(|it| it.replace('+', "*")));
        assert!(run.is("PASS", "verified").requests.iter().all(|it| !it.prompt().contains("def worded")));
    }
}

#[test]
fn a_function_that_a_red_test_wants_is_drafted_into_a_large_file_and_then_mended() {
    let test = "from library.fees import halved\n\n\ndef test_half():\n    assert halved(8) == 4\n";
    let file = large_file().replace("a + b", "a * b");
    let project = by_lines(Project::python()).with(&[("library/fees.py", &file), ("tests/test_half.py", test)]);
    let run = project.run_with("Add halved(fee) to library/fees.py.", &SMALL, |request| {
        text(match request.role().as_str() {
            "executor" if removed(request).is_some() => "return fee // 2",
            "executor" if request.prompt().contains("Write only") => "(fee):\n    return fee // 3\n```",
            _ => " PASS",
        })
    });
    assert_eq!(run.is("PASS", "verified").requests[0].texts("assistant"), ["```python\ndef halved"]);
    assert_eq!(project.read("library/fees.py"), format!("{file}\n\ndef halved(fee):\n    return fee // 2\n"));
}

#[test]
fn a_line_that_is_bent_in_many_places_is_not_tried() {
    let run = by_lines(Project::python()).run_with(TASK, &SMALL, |request| match removed(request) {
        Some(_) => text("return 2 * days - rate + 226"),
        None => text(&shown(request)),
    });
    run.is("FAIL", "no-change");
}

#[test]
fn a_function_is_asked_for_with_its_purpose_and_the_wrong_value() {
    let doc = "    \"\"\"What a reader owes for a late book: the rate once for each day by which it is late, in cents.\"\"\"\n";
    let file = large_file().replace("    return combine(days, rate)", &format!("{doc}    return days + rate"));
    let project = sampling(Project::python()).with(&[("library/fees.py", &file)]);
    let run = project.run_with(TASK, &SMALL, rewriting(|code| code.replace('+', "*")));
    let prompt = run.is("PASS", "verified").requests[0].prompt();
    let told =
        "in cents.\n\nBug report: ".to_owned() + TASK + "\n`late_fee(7, 30)` returns `37`, but it should return `210`.";
    assert!(prompt.contains(&told), "{prompt}");
    assert_eq!(project.read("library/fees.py"), file.replace("days + rate", "days * rate"));
}

#[test]
fn a_guessed_line_that_passes_by_ignoring_a_parameter_is_not_taken() {
    let project = by_lines(Project::python());
    let mut guesses = ["return days * 30", "return days * rate"].into_iter();
    let run = project.run_with(TASK, &SMALL, move |request| match (request.role().as_str(), removed(request)) {
        ("executor", Some(_)) => text(guesses.next().unwrap_or_default()),
        ("executor", None) => text(&shown(request)),
        _ => text(" PASS"),
    });
    run.is("PASS", "verified");
    assert_eq!(project.read("library/fees.py"), FEES.replace('+', "*"));
}

#[test]
fn a_new_comment_is_no_fix_for_a_bug_even_without_tests() {
    let project = Project::new(&[("library/fees.py", FEES)]);
    project.run_with(TASK, &SMALL, rewriting(|code| code.replace("+ rate", "+ rate  # fixed"))).is("FAIL", "no-change");
    assert_eq!(project.read("library/fees.py"), FEES);
}

#[test]
fn the_line_that_crashes_is_asked_for_first_and_may_get_a_guard() {
    // The test's call is on line 7, and so is a harmless statement of `means.py`.
    let code = "\"\"\"Means.\"\"\"\n\n\ndef mean_fee(fees):\n    fees = list(fees)\n    count = len(fees)
    total = sum(fees)\n    return total / count\n";
    let test = "import unittest\nfrom library.means import mean_fee\n\n\nclass Means(unittest.TestCase):
    def test_none(self):\n        self.assertEqual(mean_fee([]), 0)\n";
    let project = by_lines(Project::fixed()).with(&[("library/means.py", code), ("tests/test_means.py", test)]);
    let run = project.run_with("The mean of no fees crashes. It should be 0.", &SMALL, |request| {
        match (request.role().as_str(), removed(request)) {
            ("executor", Some(line)) if line.ends_with("if not count:") => text("return 0"),
            ("executor", Some(_)) => text("if not count:"),
            ("executor", None) => text(&shown(request)),
            _ => text(" PASS"),
        }
    });
    assert_eq!(run.is("PASS", "verified").requests.iter().find_map(removed).unwrap(), "return total / count");
    let guarded = "    if not count:\n        return 0\n    return total";
    assert_eq!(project.read("library/means.py"), code.replace("    return total", guarded));
}

#[test]
fn the_line_whose_names_the_task_gives_is_asked_for_first() {
    let code = "DAY_RATE, WEEK_RATE = 1, 7\n\n\ndef late_fee(days, rate):\n    unit_rate = WEEK_RATE
    return round(max(days, 0) * rate * unit_rate)\n\n\ndef is_overdue(days):\n    return days > 14\n";
    let project = by_lines(Project::python()).with(&[("library/fees.py", code)]);
    let task = "Fees are too high, since unit_rate is WEEK_RATE and not DAY_RATE.";
    let run = project.run_with(task, &SMALL, |request| match (request.role().as_str(), removed(request)) {
        ("executor", Some(line)) => text(&line.replace("WEEK", "DAY")),
        ("executor", None) => text(&shown(request)),
        _ => text(" PASS"),
    });
    assert_eq!(run.is("PASS", "verified").requests.iter().find_map(removed).unwrap(), "unit_rate = WEEK_RATE");
}

#[test]
fn a_function_that_nothing_calls_is_no_fix_for_a_bug() {
    let adding = |name: &'static str| {
        rewriting(move |code| format!("{code}\n\ndef {name}(days, rate):\n    return days * rate\n"))
    };
    let project = Project::new(&[("library/fees.py", FEES)]);
    project.run_with(TASK, &SMALL, adding("fixed_fee")).is("FAIL", "no-change");
    let run = project.run_with("Fix the NameError: library/fees.py lacks flat_fee.", &SMALL, adding("flat_fee"));
    assert_eq!(run.json["changedFiles"], json!(["library/fees.py"]));
}

/// A function of some 9,000 bytes, which has a bug far from either end.
fn long_function() -> String {
    let branch = |n| format!("  if (kind === {n}) {{\n    return days * {n} + 1;\n  }}\n");
    let [first, last] = [0..90, 90..180].map(|kinds| kinds.map(branch).collect::<String>());
    format!(
        "exports.fee = function (kind, days) {{\n{first}  if (kind === 'week') {{\n    return days + 7;\n  }}\n{last}}};\n"
    )
}

#[test]
fn of_a_long_function_the_part_that_only_a_failing_tape_test_runs_is_shown() {
    let test = "const test = require('tape');\nconst { fee } = require('../fee.js');
test('last', (t) => { t.equal(fee(179, 1), 180); t.end(); });\ntest('long fee', (t) => { t.equal(fee('week', 3), 21); t.end(); });\n";
    let manifest = r#"{"scripts": {"test": "tape test/*.js"}}"#;
    let project = Project::new(&[
        (".gitignore", "node_modules\n"),
        ("package.json", manifest),
        ("fee.js", &long_function()),
        ("test/fee.js", test),
    ]);
    let installed = std::env::var("UES_TEST_NODE_MODULES").expect("`./dev test` provides tape");
    project.sh(&format!("mkdir node_modules; ln -s '{installed}/.bin' '{installed}/tape' node_modules"));
    let project = by_lines(project);
    let run = project.run_with("The fee for a long loan is wrong. Fix it.", &SMALL, |request| match removed(request) {
        Some(line) => text(&line.replace('+', "*")),
        None => text(" PASS"),
    });
    let asked = run.is("PASS", "verified").openings("executor");
    assert!(asked[0].prompt().len() < 1500);
    let mut lines: Vec<_> = asked.iter().filter_map(|request| removed(request)).collect();
    lines.dedup();
    assert_eq!(lines, ["if (kind === 'week') {", "return days + 7;"]);
    assert_eq!(project.read("fee.js"), long_function().replace("days + 7", "days * 7"));
}

#[test]
fn without_tests_the_part_of_a_long_function_that_has_the_tasks_words_is_rewritten() {
    let project = Project::new(&[("fee.js", &long_function())]);
    let run = project.run_with("Fix the week price in fee.js: it should multiply.", &SMALL, |request| {
        let code = request.prompt().split("```").nth(1).unwrap_or_default().replace("days + 7", "days * 7");
        text(if request.role() == "executor" { code.split_once('\n').unwrap().1 } else { " PASS" })
    });
    assert_eq!(run.json["verdict"], "PARTIAL");
    assert_eq!(project.read("fee.js"), long_function().replace("days + 7", "days * 7"));
}
