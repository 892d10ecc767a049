//! Edits that need no model, the warm worker that screens them, and the choice among those that pass.

use serde_json::json;

use crate::support::*;

const SMALL: [&str; 6] = ["--model", "test/small", "--profile", "fast", "--max-attempts", "1"];

/// A model that approves, and has no idea of its own.
fn mute(request: &Request) -> Say {
    text(if request.role() == "executor" { "" } else { " PASS" })
}

fn python(code: &str, assertions: &[&str]) -> Project {
    let tests = assertions.iter().zip(0..).map(|(it, n)| format!("\n\ndef test_{n}():\n    assert {it}\n"));
    let test = format!("import unittest\n\nfrom library.shelf import *\n{}", String::from_iter(tests));
    Project::new(&[
        ("library/__init__.py", ""),
        ("library/shelf.py", code),
        ("tests/__init__.py", ""),
        ("tests/test_shelf.py", &test),
    ])
}

#[test]
fn a_slip_is_mended_without_asking_the_model_under_unittest_and_pytest() {
    let code = "import functools\n\n\n@functools.wraps(print)\ndef unused():\n    pass\n\n\ndef thickest(pages):\n    return min(pages)\n";
    for check in [&[][..], &["--check", "pytest"]] {
        let project = python(code, &["thickest([3, 9, 4]) == 9", "thickest([7, 2]) == 7", "thickest([5]) == 5"]);
        let run = project.run_with("The tests of thickest fail.", &[&SMALL[..], check].concat(), mute);
        assert_eq!(run.is("PASS", "verified").roles(), ["verifier"]);
        assert_eq!(project.read("library/shelf.py"), code.replace("min", "max"));
    }
}

#[test]
fn the_same_holds_in_node_for_each_way_to_write_a_test() {
    let assertions = "assert.equal(thickest([3, 9, 4]), 9); assert.equal(thickest([7, 2]), 7);";
    let required = "const assert = require('node:assert');\nconst { thickest } = require('../shelf.js');\n";
    let imported =
        "import assert from 'node:assert';\nimport { it } from 'node:test';\nimport { thickest } from '../shelf.js';\n";
    for (script, kind, test) in [
        ("node --test", "module", format!("{imported}it('finds it', async () => {{ {assertions} }});\n")),
        (
            "mocha",
            "commonjs",
            format!("{required}describe('shelf', () => it('finds it', (done) => {{ {assertions} done(); }}));\n"),
        ),
    ] {
        let export = if kind == "module" { "export { thickest };" } else { "exports.thickest = thickest;" };
        let code = format!("const thickest = (pages) => Math.min(...pages);\n{export}\n");
        let manifest = json!({"type": kind, "scripts": {"test": script}}).to_string();
        let project = Project::new(&[
            (".gitignore", "node_modules\n"),
            ("package.json", &manifest),
            ("shelf.js", &code),
            ("test/shelf.js", &test),
        ]);
        let installed = std::env::var("UES_TEST_NODE_MODULES").expect("`./dev test` provides Mocha");
        project.sh(&format!("mkdir node_modules; ln -s '{installed}/.bin' '{installed}/mocha' node_modules"));
        let run = project.run_with("The tests of thickest fail.", &SMALL, mute);
        assert_eq!(run.is("PASS", "verified").roles(), ["verifier"], "{script}");
        assert_eq!(project.read("shelf.js"), code.replace("min", "max"));
    }
}

#[test]
fn edits_that_never_return_do_not_stop_the_search() {
    let code =
        "def halvings(n):\n    count = 0\n    while n > 1:\n        n //= 2\n        count -= 1\n    return count\n";
    let project = python(code, &["halvings(8) == 3", "halvings(1) == 0", "halvings(37) == 5", "halvings(2) == 1"]);
    project.run_with("The tests of halvings fail.", &SMALL, mute).is("PASS", "verified");
    assert_eq!(project.read("library/shelf.py"), code.replace("-=", "+="));
}

#[test]
fn a_long_shot_earns_pass_only_if_the_model_comes_to_the_same() {
    let code = "def kinds(titles):\n    return len(titles)\n";
    let project = python(code, &["kinds(['a', 'b', 'a', 'a']) == 2", "kinds(['c', 'd', 'e']) == 3"]);
    project.run_with("The tests of kinds fail.", &SMALL, mute).is("PARTIAL", "unconfirmed-guess");

    project.sh("git checkout -q .");
    let run = project.run_with("The tests of kinds fail.", &SMALL, |request| match request.role().as_str() {
        "executor" => {
            text("```python\ndef kinds(titles):\n    seen = {title for title in titles}\n    return len(seen)\n```")
        }
        _ => text(" PASS"),
    });
    run.is("PASS", "verified");
    assert_eq!(project.read("library/shelf.py"), code.replace("len(titles)", "len(set(titles))"));
}

#[test]
fn of_two_fits_the_one_that_meets_the_documented_example_is_chosen() {
    let code = "def fee(days, rate):\n    \"\"\"\n    >>> fee(3, 5)\n    15\n    \"\"\"\n    return days - rate\n";
    let project = python(code, &["fee(2, 2) == 4"]);
    project.run_with("The tests of fee fail.", &SMALL, mute).is("PASS", "verified");
    assert_eq!(project.read("library/shelf.py"), code.replace("days - rate", "days * rate"));
}

/// The file after a run that has only the templates to go by.
fn guessed(task: &str, code: &str, assertions: &[&str]) -> String {
    let project = python(code, assertions);
    project.run_with(task, &SMALL, mute);
    project.read("library/shelf.py")
}

#[test]
fn a_value_that_the_task_names_joins_the_alternatives_in_their_case() {
    let tests = ["is_digital('a.epub')", "is_digital('a.pdf')", "not is_digital('a.txt')", "not is_digital('b.log')"];
    for (before, after) in [
        ("name[2:].upper() in {'PDF', 'DJVU'}", "name[2:].upper() in {'PDF', 'DJVU', 'EPUB'}"),
        ("name[2:] == \"pdf\"", "name[2:] in (\"pdf\", \"epub\")"),
        ("name.endswith('pdf')", "name.endswith(('pdf', 'epub'))"),
    ] {
        let code = |body| format!("def is_digital(name):\n    return {body}\n");
        assert_eq!(guessed("An epub is digital too.", &code(before), &tests), code(after));
    }
    let code = "def is_digital(name):\n    return name.endswith('pdf')\n";
    assert_eq!(guessed("The tests of is_digital fail.", code, &tests), code);
}

#[test]
fn a_pattern_gains_or_loses_a_mark_of_the_failing_input() {
    let code = |class| format!("import re\n\n\ndef is_shelf(name):\n    return re.fullmatch(r'{class}+', name)\n");
    for (before, after, red) in [("[a-z-]", "[/a-z-]", "is_shelf('a/b')"), (r"[a-z\.]", "[a-z]", "not is_shelf('a.b')")]
    {
        let tests = [red, "is_shelf('ab')", "not is_shelf('a b')"];
        assert_eq!(guessed("The tests of is_shelf fail.", &code(before), &tests), code(after));
    }
}

#[test]
fn letter_case_and_an_empty_value_are_told_apart() {
    let code = "def loan(days):\n    if not days:\n        days = 14\n    return days\n";
    let tests = ["loan(0) == 0", "loan(None) == 14", "loan(3) == 3"];
    assert_eq!(guessed("The tests of loan fail.", code, &tests), code.replace("not days", "days is None"));

    let code = "def is_lent(state):\n    return state == 'OUT'\n";
    let tests = ["is_lent('Out')", "is_lent('OUT')", "not is_lent('in')"];
    assert_eq!(guessed("The tests of is_lent fail.", code, &tests), code.replace("state ==", "state.upper() =="));
}

/// The test of `is_valid` passes for any edit that switches off the check of the title.
const LAX: &str = "def is_valid(title, year):\n    return has_year(year) and has_title(title)\n\n\n\
    def has_year(year):\n    return year > 1400\n\n\n\
    def has_title(title):\n    if title:\n        return title.isascii()\n    return True\n";

#[test]
fn a_line_that_the_model_bends_where_other_edits_pass_is_one_more_guess() {
    let project =
        python(LAX, &["is_valid('Émile', 1762)", "not is_valid('Beowulf', 1000)"]).without("rewrite,reasoned");
    let run = project.run_with("is_valid refuses accents.", &SMALL, |request| {
        let prefill = request.texts("assistant").concat();
        text(match request.role().as_str() {
            "executor" if prefill.contains("-return title.isascii()") => "return title != 0",
            "executor" => "",
            _ => " PASS",
        })
    });
    assert!(run.requests.iter().any(|it| it.texts("assistant").concat().contains("-return title.isascii()")));
    run.is("PARTIAL", "unconfirmed-guess");
}

#[test]
fn a_guessed_line_bears_out_the_likeliest_edit_if_no_crowd_behaves_alike() {
    let code = "import re\n\n\ndef is_shelf(name):\n    ok = name.isascii()\n    ok &= bool(re.fullmatch(r'[a-z]+', name))\n    return ok\n";
    let tests = ["is_shelf('a/b')", "is_shelf('ab')", "not is_shelf('é')"];
    let project = python(code, &tests).without("rewrite,reasoned");
    project.run_with("is_shelf refuses slashes.", &SMALL, mute).is("PARTIAL", "unconfirmed-guess");

    project.sh("git checkout -q .");
    let run = project.run_with("is_shelf refuses slashes.", &SMALL, |request| match request.role().as_str() {
        "executor" => text("ok &= bool(re.fullmatch(r'[/a-z]+', name))"),
        _ => text(" PASS"),
    });
    run.is("PASS", "verified");
    assert_eq!(project.read("library/shelf.py"), code.replace("a-z]", "a-z/]"));
}

#[test]
fn an_edit_that_leaves_an_inner_function_unused_is_not_tried() {
    let code = "def lending(find):\n    lent = {}\n\n    def lend(title):\n        return lent.setdefault(title, find(title))\n\n    \
        def take_back(title):\n        lent.pop(title)\n\n    lend.take_back = take_back\n    return lend\n";
    let after = guessed("Taking a book back twice does no harm.", code, &["lending(len).take_back('a') or True"]);
    assert!(after.contains("lend.take_back = take_back"), "{after}");
}

#[test]
fn a_lone_edit_whose_effect_no_probe_sees_is_a_guess() {
    let code = "NOTES = []\n\n\ndef note(first, second):\n    NOTES.append(min(first, second))\n    return True\n";
    let project = python(code, &["note(3, 9) and NOTES[-1] == 9", "note(7, 2) and NOTES[-1] == 7"]);
    project.run_with("The tests of note fail.", &SMALL, mute).is("PARTIAL", "unconfirmed-guess");
}

#[test]
fn a_vetoed_edit_is_not_offered_again() {
    let project =
        python("def thickest(pages):\n    return min(pages)\n", &["thickest([3, 9, 4]) == 9", "thickest([7, 2]) == 7"]);
    let run = project.run_with("The tests of thickest fail.", &SMALL[..4], |request| {
        text(if request.role() == "executor" { "" } else { " FAIL" })
    });
    assert_eq!(run.is("FAIL", "vetoed").openings("verifier").len(), 1);
}

#[test]
fn a_report_becomes_a_test_without_the_model_and_the_other_tests_still_count() {
    let code = "def fee(days, rate):\n    return days + rate\n";
    for task in [
        "`fee(7, 30)` returns `37`, but it should return `210`.",
        "This is wrong:\n```python\ndays = 7\nprint(fee(days, 30))\n```\nExpected: 210",
    ] {
        let project = python(code, &["fee(2, 2) == 4"]);
        let run = project.run_with(task, &SMALL, mute);
        assert_eq!(run.is("PASS", "verified").roles(), ["verifier"], "{task}");
        assert!(project.read("tests/test_shelf_reported.py").ends_with(", 30), 210)\n"));
    }
}

#[test]
fn no_edit_is_tried_where_a_grant_would_let_it_reach_outside() {
    let project = python("def thickest(pages):\n    return min(pages)\n", &["thickest([3, 9, 4]) == 9"]);
    project
        .run_with("The tests of thickest fail.", &[&SMALL[..], &["--allow", "port:9"]].concat(), mute)
        .is("FAIL", "no-change");
}
