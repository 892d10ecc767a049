//! Each case is a few lines that matter, in the form that a tool prints them, buried in that tool's routine.

use ues_builtin_compactor::{Compactor, Source};

const VERBS: [&str; 7] = ["handles", "reports error on", "retries failed", "parses", "warns of", "rejects", "merges"];
const NOUNS: [&str; 5] = ["cart", "timeout", "invoice", "header", "exception"];

/// `lines` lines of `shape`, with a number for `#` and some words for `@`.
fn routine(shape: &str, lines: usize) -> String {
    let name = |n: usize| format!("{} {}", VERBS[n % 7], NOUNS[n % 5]);
    let line =
        |n: usize| shape.replace("@_", &name(n).replace(' ', "_")).replace('@', &name(n)).replace('#', &n.to_string());
    (0..lines).map(|n| line(n) + "\n").collect()
}

fn compact(command: &str, output: &str, piece: usize) -> String {
    let mut compactor = Compactor::new(Source { command: command.into(), exit_code: Some(1), max_bytes: 1200 });
    let mut rest = output;
    while !rest.is_empty() {
        let (now, later) = rest.split_at(rest.ceil_char_boundary(piece));
        compactor.feed(now);
        rest = later;
    }
    let text = compactor.finish();
    assert!(text.len() <= 1200);
    text
}

/// What stands between `«` and `»` has to be kept.
#[track_caller]
fn keeps(command: &str, shape: &str, lines: usize, news: &str, end: &str) -> String {
    let marked = [routine(shape, lines), news.into(), routine(shape, lines), end.into()].concat();
    let text = compact(command, &marked.replace(['«', '»'], ""), 4093);
    for fact in marked.split('«').skip(1).filter_map(|rest| rest.split('»').next()) {
        assert!(text.contains(fact), "{fact:?} is not in:\n{text}");
    }
    text
}

#[test]
fn a_failure_keeps_its_name_message_values_and_place_among_alarming_passes() {
    let report = "____ «test_fee» ____\n\n>       assert fee(7) == 210\nE       «assert 37 == 210»\n\n«test_fees.py:9»: AssertionError\n\
        === «1 failed, 1600 passed» in 2.1s ===\n";
    assert!(!keeps("pytest -v", "test_a.py::test_@_# PASSED [ 12%]", 800, "", report).contains("PASSED"));

    let report = "\n  «1600 passing»\n  «1 failing»\n\n  1) cart\n       «adds tax»:\n     AssertionError: «expected 5 to equal 6»\n      \
        at next (node_modules/mocha/lib/a.js:1:2)\n      at Context.<anonymous> («test/cart.js:40»:7)\n";
    assert!(!keeps("mocha", "    \x1b[32m✔\x1b[0m @ #", 800, "", report).contains("node_modules"));

    let failure = "=== RUN   TestSplit\n    «bill_test.go:12: got 3, want 4»\n--- FAIL: «TestSplit» (0.00s)\n";
    keeps("go test -v", "=== RUN   Test@_#\n--- PASS: Test@_# (0.00s)", 800, failure, "FAIL\tshop\t0.1s\n");
}

#[test]
fn a_python_traceback_keeps_its_innermost_frame() {
    let frames = routine("  File \"app/layer#.py\", line 3, in call\n    step#()", 20);
    let failure = format!(
        "Traceback (most recent call last):\n{frames}  File \"«app/db.py\", line 88», in save\n    x\n«KeyError: 'id'»\n"
    );
    keeps("python job.py", "saved row #", 500, &failure, "");
}

#[test]
fn a_repeated_finding_is_counted_and_does_not_crowd_out_a_single_one() {
    let text = keeps(
        "tsc",
        "a.ts(#,1): error TS7006: Parameter 'p#' has no type.",
        300,
        "«b.ts(4,2): error TS2304»: No `x`.\n",
        "",
    );
    assert!(text.contains("[600 like this]"), "{text}");
    let finding = "«E9 Undefined name»\n --> «etl/load.py:8»:5\n  |\n8 |     rowz\n  |     ^^^^\n\n";
    keeps("lint", "E1 Unused import\n --> etl/m#.py:1:8\n  |\n1 | import os\n  |        ^^\n", 200, finding, "");
}

#[test]
fn an_unknown_tool_keeps_its_rare_lines_and_rare_values() {
    keeps(
        "./sync",
        "10:00:# INFO batch=# errors=0",
        900,
        "10:31:50 INFO «leader moved to the east zone»\n",
        "«stopped early»\n",
    );
    keeps("./proxy", "GET /api/items/# 200 #ms", 900, "«GET /api/items/7 502» 3ms\n", "");
}

#[test]
fn redraws_and_colours_are_gone() {
    let bar: String = (0..3000).map(|n| format!("\r\x1b[2K{n}/3000 [###   ]")).collect();
    let text = keeps("fetch", "", 0, &format!("{bar}\r\x1b[31m«checksum differs»\x1b[0m\n"), "");
    assert!(!text.contains(['\x1b', '\r', '#']), "{text:?}");
}

#[test]
fn facts_are_found_past_what_memory_holds_and_inside_one_long_line() {
    keeps(
        "./sync",
        "10:00:00 INFO copied the block # to the second disk of the pool",
        90_000,
        "NOTE «disk 4 went read-only»\n",
        "«done»\n",
    );
    let items = routine("{\"id\":#,\"state\":\"ready\"},", 4000).replace('\n', "");
    keeps("curl", "", 0, &format!("{items}{{\"id\":7,\"state\":\"«quarantined»\"}},{items}"), "");
}

#[test]
fn a_diff_keeps_the_change_that_is_not_made_everywhere() {
    let file = "--- a/m#.js\n+++ b/m#.js\n@@ -1 +1 @@\n-// (c) 2025\n+// (c) 2026".replace("@@", "§");
    let output = routine(&file, 150).replace('§', "@@")
        + "--- a/limits.js\n+++ b/limits.js\n@@ -1 +1 @@\n-MAX = 25\n+MAX = 2500\n";
    assert!(compact("git diff", &output, 999).contains("+++ b/limits.js\n@@ -1 +1 @@\n-MAX = 25\n+MAX = 2500"));
}

#[test]
fn source_code_is_shown_from_its_top_as_it_is() {
    let code = routine("def @_#():\n    raise Error(#)", 300);
    assert!(compact("cat app.py", &code, 999).starts_with(&code[..500]));
}
