//! Tells a failing test in a sentence. A small model cannot tell which side of `9 != 8` is the right one.

use ues_context::{Corpus, Site, failing_line, test_source};
use ues_core::text::clip;
use ues_lang::Source;
use ues_verify::{Failing, headline};

use super::test_steps::{leading_up_to, with_values};
use crate::code_map::failure;

const MAX_TEST_BYTES: usize = 600;
const MAX_SHOWN: usize = 2;
/// Begins the line that has the parameters of a test.
const GIVEN: &str = "Given: ";

/// A failure without its stack frames.
fn essence(message: &str) -> String {
    let is_noise = |line: &&str| {
        let starts = [
            "at ",
            "File \"",
            "Traceback",
            "^",
            "~",
            "?",
            "---",
            "...",
            "stack:",
            "at:",
            "operator:",
            "note: run with",
            "Use -v",
            GIVEN,
        ];
        line.is_empty() || starts.iter().any(|start| line.starts_with(start)) || line.contains(": in ")
    };
    let is_error = |line: &str| {
        line.starts_with("E ") || line.split([' ', ':']).next().is_some_and(|word| word.ends_with("Error"))
    };
    let message = message.split("\n    stack:").next().unwrap_or(message);
    let error = message.lines().position(|line| is_error(line.trim())).unwrap_or(0);
    let lines = message.lines().skip(error).map(|line| line.strip_prefix("E ").unwrap_or(line).trim());
    let lines = lines.filter(|line| !is_noise(line));
    clip(&lines.take(8).map(|line| clip(line, 160)).collect::<Vec<_>>().join("\n"), 320)
}

/// The two values that a runner says are not equal, in the order of the assertion.
fn values(message: &str) -> Option<[String; 2]> {
    let essence = essence(message);
    let sides = |line: &str| {
        let line = line.strip_prefix("AssertionError").map_or(line, |rest| rest.split_once(": ").map_or("", |it| it.1));
        let line = line.split_once(" differ: ").map_or(line, |it| it.1).trim_start_matches("assert ");
        let (left, right) = [" !== ", " != ", " == "].iter().find_map(|sign| line.split_once(sign))?;
        // A runner shortens a long value past all use.
        (!line.contains(" chars]") && !line.contains("...")).then(|| [left.to_owned(), right.to_owned()])
    };
    essence.lines().take(2).find_map(sides)
}

/// The call that gave `value`, with the values of its arguments, as pytest tells it.
fn evaluated(message: &str, value: &str) -> Option<String> {
    let call = message.lines().find_map(|line| line.split_once(&format!("where {value} = ")))?.1;
    let named =
        call.strip_prefix("<function ").and_then(|it| Some([it.split_once(" at ")?.0, it.split_once('>')?.1].concat()));
    Some(named.unwrap_or(call.into())).filter(|call| !call.contains(" at 0x") && !call.contains("..."))
}

/// Whether a failure is a wrong value, and no crash.
fn is_assertion(headline: &str) -> bool {
    headline.contains("Assertion") || headline.starts_with("assert")
}

/// `line` is the assertion that failed with `message`.
fn sentence(path: &str, line: &str, message: &str) -> Option<String> {
    let source = Source::parse(path, line).filter(|it| it.errors() == 0)?;
    let sides = source.compared()?;
    let is_call = |side: &str| side.contains('(') && !["set()", "list()", "dict()", "tuple()"].contains(&side);
    let own = usize::from(!is_call(sides[0]) && is_call(sides[1]));
    let (values, headline) = (values(message), headline(message));
    let written = Some(sides[own]).filter(|it| it.contains('(')).map(String::from);
    let call = values.as_ref().and_then(|values| evaluated(message, &values[own])).or(written)?;
    let (outcome, expected) = match values {
        Some(values) if is_assertion(&headline) => {
            (format!("returns `{}`, but it ", values[own]), values[1 - own].clone())
        }
        _ if headline.starts_with("timed out") => ("never returns, but it ".into(), sides[1 - own].into()),
        _ if is_assertion(&headline) => (String::new(), sides[1 - own].into()),
        _ => (format!("fails with `{headline}`, but it "), sides[1 - own].into()),
    };
    Some(format!("`{call}` {outcome}should return `{expected}`.\n"))
}

/// For an assertion that compares nothing, and has the values in it.
fn claim(line: &str, message: &str) -> Option<String> {
    let claim = line.strip_prefix("assert ").filter(|it| it.contains('(') && it.ends_with(')'))?;
    let (call, [is, should_be]) =
        claim.strip_prefix("not ").map_or((claim, ["false", "true"]), |it| (it, ["true", "false"]));
    let headline = headline(message);
    Some(match is_assertion(&headline) {
        true => format!("`{call}` is {is}, but it should be {should_be}.\n"),
        false => format!("`{call}` fails with `{headline}`, but it should be {should_be}.\n"),
    })
}

fn told(corpus: &Corpus, red: &Failing, code: &str) -> String {
    // One row of a test's table says all, and the others are many.
    let given = red.case.message.lines().find_map(|line| line.strip_prefix(GIVEN));
    let code = given.and(code.find("def ")).map_or(code, |at| &code[at..]);
    let line = failing_line(corpus, &failure(&red.case));
    let line = line.or_else(|| code.lines().nth(1).filter(|_| code.lines().count() == 2).map(|it| it.trim().into()));
    let path = red.case.id.file.as_ref().map_or("", |file| file.as_str());
    let steps = line.as_ref().filter(|_| code.len() > MAX_TEST_BYTES);
    let steps = steps.and_then(|line| leading_up_to(line, code, MAX_TEST_BYTES));
    let code = steps.as_deref().unwrap_or(code);
    let is_short = (1..=MAX_TEST_BYTES).contains(&code.len());
    // A call with the test's own variables means nothing without the lines that set them.
    let has_steps = is_short && code.lines().any(|line| line.contains(" = ")) || code.starts_with('@');
    let filled = line.as_ref().zip(given).and_then(|(line, given)| with_values(line, given));
    let worded = |line: String| sentence(path, &line, &red.case.message).or_else(|| claim(&line, &red.case.message));
    if let Some(sentence) = filled.filter(|_| !has_steps).and_then(worded) {
        return clip(&sentence, 400);
    }
    let given = given.map(|values| format!("With {values}:\n")).unwrap_or_default();
    match line.as_ref().and_then(|line| sentence(path, line, &red.case.message)) {
        Some(sentence) if !has_steps => clip(&(given + &sentence), 400),
        sentence => {
            let shown = if is_short { code.trim_end().into() } else { clip(&line.unwrap_or_default(), 200) };
            format!(
                "This test fails:\n{shown}\n{given}{}",
                sentence.unwrap_or_else(|| essence(&red.case.message) + "\n")
            )
        }
    }
}

/// What is wrong, by the shortest of the `red` tests that are about `site`.
pub fn symptoms(corpus: &Corpus, site: &Site, red: &[Failing]) -> String {
    let name = site.name.as_deref().and_then(|name| name.rsplit('.').next()).unwrap_or_default();
    let code = |red: &Failing| test_source(corpus, &failure(&red.case)).unwrap_or_default();
    let mut tests: Vec<(String, &Failing)> = red.iter().take(20).map(|red| (code(red), red)).collect();
    tests.sort_by_key(|(code, red)| {
        (!code.contains(name) && !red.case.message.contains(name), code.is_empty(), code.len())
    });
    let mut text = String::new();
    for said in tests.iter().take(MAX_SHOWN).map(|(code, red)| told(corpus, red, code)) {
        if text.is_empty() || text.len() + said.len() <= 300 && !text.contains(&said) {
            text += &said;
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::{claim, sentence};

    #[test]
    fn the_sentence_says_which_value_is_the_right_one() {
        let right = "`f(1)` returns `[9]`, but it should return `[8]`.\n";
        for (path, line, message) in [
            ("a.py", "self.assertEqual(f(1), [8])", "Traceback\nAssertionError: Lists differ: [9] != [8]\n\nFirst"),
            ("a.py", "assert m.f(n) == want", "E   assert [9] == [8]\nE    +  where [9] = <function f at 0x7f>(1)"),
            ("a.py", "self.assertEqual([8], f(1))", "AssertionError: [8] != [9]"),
            ("a.py", "assert f(1) == want", "a.py:3: in test\n    assert f(1) == want\nE   assert [9] == [8]"),
            (
                "a.js",
                "assert.strictEqual(f(1), [8]);",
                "AssertionError [ERR_ASSERTION]: Expected values:\n\n[9] !== [8]\n",
            ),
        ] {
            assert_eq!(sentence(path, line, message).as_deref(), Some(right), "{line}");
        }
        let crash = sentence("a.py", "assert f(1) == 8", "KeyError: 1").unwrap();
        assert_eq!(crash, "`f(1)` fails with `KeyError: 1`, but it should return `8`.\n");
    }

    #[test]
    fn an_assertion_that_compares_nothing_is_told_as_true_or_false() {
        let told = |line, message| claim(line, message).unwrap();
        assert_eq!(told("assert ok('a')", "E   assert None"), "`ok('a')` is false, but it should be true.\n");
        assert_eq!(told("assert not ok(1)", "AssertionError"), "`ok(1)` is true, but it should be false.\n");
        assert_eq!(told("assert ok(1)", "KeyError: 1"), "`ok(1)` fails with `KeyError: 1`, but it should be true.\n");
    }
}
