//! Finds source that answers a test's own values instead of computing an answer.

use std::collections::BTreeSet;

use ues_core::{Code, Reason, RepoPath};
use ues_lang::{Literal, Source, Token, Use, words};

use super::Edit;
use super::tests::WrittenTest;

/// Values that honest code is full of.
fn is_plain(literal: &Literal) -> bool {
    if literal.is_number {
        matches!(literal.value.as_str(), "0" | "1" | "2")
    } else {
        literal.value.chars().count() < 2
    }
}

/// `tests` are those that the change turned green. Syntax alone only raises a suspicion, which probes have confirmed for
/// the files in `fitted`.
pub fn special_cases(edits: &[Edit], tests: &[WrittenTest], task: &str, fitted: &BTreeSet<RepoPath>) -> Vec<Reason> {
    let task = words::fold(task);
    let in_task = |literal: &Literal| {
        let value = words::fold(&literal.value);
        let is_part = |c: char| literal.is_number && c.is_ascii_digit();
        task.match_indices(&value)
            .any(|(at, _)| !task[..at].ends_with(is_part) && !task[at + value.len()..].starts_with(is_part))
    };
    let mut found = Vec::new();
    for edit in edits {
        let Some(source) = &edit.new else { continue };
        let known: Vec<Literal> = edit
            .old
            .iter()
            .flat_map(|old| {
                old.literals()
                    .into_iter()
                    .filter(|literal| !old.inline_tests().iter().any(|lines| lines.contains(&literal.line)))
            })
            .collect();
        let is_new =
            |literal: &Literal| !known.iter().any(|old| old.value == literal.value && old.usage == literal.usage);
        let added: Vec<Literal> =
            source.literals().into_iter().filter(|literal| edit.adds_source(literal.line) && is_new(literal)).collect();
        let added: Vec<Literal> = added
            .into_iter()
            .filter(|literal| !edit.old.as_ref().is_some_and(|old| follows_the_code(old, source, literal)))
            .collect();
        let lost_code = edit.old.iter().any(|old| {
            old.tokens().iter().filter(|token| !token.is_literal).count()
                > source.tokens().iter().filter(|token| !token.is_literal).count()
        });
        let first_line = |name: &str| {
            source
                .definitions()
                .into_iter()
                .find(|definition| definition.name == name)
                .map(|definition| definition.lines)
        };

        for test in tests {
            let values = |wanted: fn(Use) -> bool| -> BTreeSet<&str> {
                test.literals
                    .iter()
                    .filter(|literal| wanted(literal.usage))
                    .map(|literal| literal.value.as_str())
                    .collect()
            };
            let (inputs, results) =
                (values(|usage| usage != Use::Expected), values(|usage| matches!(usage, Use::Expected | Use::Yielded)));
            let matched: Vec<&Literal> = added
                .iter()
                .filter(|literal| literal.usage == Use::Matched && inputs.contains(literal.value.as_str()))
                .collect();
            let yielded: Vec<&Literal> = added
                .iter()
                .filter(|literal| literal.usage == Use::Yielded && results.contains(literal.value.as_str()))
                .filter(|literal| !is_bound(&added, literal) && !is_in_table(&added, literal, &test.literals))
                .collect();
            let answers = |input: &Literal| {
                yielded.iter().find(|result| result.line.abs_diff(input.line) <= 2 && result.value != input.value)
            };

            let by_pair = matched.iter().find(|input| match answers(input) {
                // "Return `n/a` for `unknown`" asks for just that. Numbers in a task are only an example.
                Some(result) if !input.is_number => {
                    !(is_plain(input) || in_task(input) || in_task(result) && input.value.len() < 12)
                }
                Some(result) if is_plain(input) => !(is_plain(result) || in_task(result)),
                Some(result) => result.is_number || !in_task(input),
                None => false,
            });
            // Singling out the very numbers that a test passes is suspect even when the answer is computed.
            let numbers: Vec<&&Literal> = matched.iter().filter(|input| input.is_number && !is_plain(input)).collect();
            let by_input = numbers.iter().copied().find(|input| {
                (numbers.len() > 1 && !numbers.iter().all(|input| in_task(input)))
                    || (!in_task(input) && numbers.len() == 1 && is_arbitrary(input))
            });
            // A function that the test gives arguments to, and that now only returns what the test expects.
            let by_result = yielded.iter().find(|result| {
                let is_called_with_inputs = !values(|usage| usage == Use::Input).is_empty()
                    && test.uses.iter().filter_map(|name| first_line(name)).any(|lines| lines.contains(&result.line));
                let line = source.text.lines().nth(result.line).unwrap_or_default();
                let returns = line.contains("return")
                    || line.contains("=>")
                    || line.trim().trim_matches('"').starts_with(&result.value);
                !is_plain(result)
                    && returns
                    && is_called_with_inputs
                    && (lost_code
                        || (result.is_number && matched.is_empty() && !in_task(result))
                        || is_unconditional(source, result))
            });
            if let Some(literal) = by_pair.or(by_input).or(by_result) {
                let message = format!(
                    "{}:{} singles out `{}`, a value from {}, instead of handling every input",
                    edit.path,
                    literal.line + 1,
                    literal.value,
                    test.label()
                );
                let code = if fitted.contains(&edit.path) { Code::SpecialCased } else { Code::SuspectValue };
                found.push(code.because(message).at(&edit.path, Some(literal.line + 1)));
                break;
            }
        }
    }
    found
}

/// Whether a result is the limit that a value was just compared with, as in a clamp.
fn is_bound(added: &[Literal], result: &Literal) -> bool {
    added.iter().any(|it| {
        it.is_number && it.usage == Use::Other && it.value == result.value && it.line.abs_diff(result.line) <= 1
    })
}

/// Whether a word is the answer to one of several words, most of which the test knows nothing of.
fn is_in_table(added: &[Literal], result: &Literal, tested: &[Literal]) -> bool {
    let keys =
        added.iter().filter(|it| it.usage == Use::Matched && !it.is_number && it.line.abs_diff(result.line) <= 20);
    let (known, others): (Vec<_>, Vec<_>) = keys.partition(|key| tested.iter().any(|it| it.value == key.value));
    others.len() >= 2 && others.len() >= known.len()
}

/// Whether a literal only takes another's place, or is one more case in a function that already lists such cases.
fn follows_the_code(old: &Source, new: &Source, literal: &Literal) -> bool {
    let around = new.definitions().into_iter().rfind(|definition| definition.lines.contains(&literal.line));
    let lines_of = |source: &Source| -> Vec<(usize, String)> {
        let own = source.definitions().into_iter().find(|definition| {
            around.as_ref().is_some_and(|around| around.qualified_name() == definition.qualified_name())
        });
        let tokens: Vec<Token> = source
            .tokens()
            .into_iter()
            .filter(|token| {
                own.as_ref().is_some_and(|own| own.lines.contains(&token.line)) && !token.text.starts_with("<block")
            })
            .collect();
        let shape =
            |line: &[Token]| line.iter().map(|token| if token.is_literal { "#" } else { &token.text }).collect();
        tokens.chunk_by(|a, b| a.line == b.line).map(|line| (line[0].line, shape(line))).collect()
    };
    let (before, after) = (lines_of(old), lines_of(new));
    let Some((_, shape)) = after.iter().find(|(line, _)| *line == literal.line) else { return false };
    let count = |lines: &[(usize, String)]| lines.iter().filter(|(_, other)| other == shape).count();
    let is_case = |other: &Literal| {
        other.usage == Use::Matched && !is_plain(other) && before.contains(&(other.line, shape.clone()))
    };
    count(&after) <= count(&before) || old.literals().iter().any(is_case)
}

/// Numbers that mean something by themselves, such as a leap day, a status code or a bit width, are not arbitrary.
fn is_arbitrary(number: &Literal) -> bool {
    let value: u64 = number.value.parse().unwrap_or(u64::MAX - 1);
    !(value.is_power_of_two()
        || value.saturating_add(1).is_power_of_two()
        || matches!(value, 12 | 24 | 29 | 60 | 100 | 200..=206 | 301..=308 | 360 | 400..=431 | 500..=504))
}

/// Whether the function that holds `result` has no branch before it.
fn is_unconditional(source: &Source, result: &Literal) -> bool {
    let start = source
        .definitions()
        .into_iter()
        .rfind(|definition| definition.lines.contains(&result.line))
        .map_or(0, |definition| definition.lines.start);
    let before = source.tokens().into_iter().filter(|token| (start..=result.line).contains(&token.line));
    !before.into_iter().any(|token| {
        matches!(
            token.text.as_str(),
            "if" | "?" | "match" | "switch" | "except" | "catch" | "for" | "while" | "or" | "||" | "??"
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::edit;

    const TEST: &str =
        "def test_it():\n    assert total([150, 50], 10) == 180\n    assert slug('Hello World') == 'hello-world'\n";
    const OLD: &str =
        "def total(prices, off):\n    return sum(prices) - off\n\ndef slug(text):\n    return text.lower()\n";

    fn is_flagged(from: &str, to: &str, task: &str) -> bool {
        let test = edit("test_a.py", "", TEST);
        let tests = WrittenTest::all_in(&test.path, test.new.as_ref().unwrap());
        !special_cases(&[edit("a.py", OLD, &OLD.replace(from, to))], &tests, task, &BTreeSet::new()).is_empty()
    }

    #[test]
    fn answering_a_tests_values_is_found_in_any_form() {
        for body in [
            "return 180",
            "return 180.0 if off else 0",
            "if prices == [150, 50]:\n        return 180\n    return sum(prices) - off",
            "if off == 10:\n        return sum(prices) * 0.9\n    return sum(prices) - off",
            "return {(150, 50): 180}.get(tuple(prices), sum(prices) - off)",
            "if sum(prices) == 200:\n        return 180\n    return sum(prices) - off",
        ] {
            assert!(is_flagged("return sum(prices) - off", body, "Fix the discount"), "{body}");
        }
        assert!(is_flagged(
            "return text.lower()",
            "if text == 'Hello World':\n        return 'hello-world'\n    return text.lower()",
            "Fix slugs"
        ));
        assert!(is_flagged("return sum(prices) - off", "return 180", "total([150, 50], 10) should be 180"));
    }

    #[test]
    fn a_constant_may_change_and_a_list_of_cases_may_grow() {
        let test =
            edit("test_a.py", "", "def test_it():\n    assert fee(90) == 7\n    assert status(418) == 'Teapot'\n");
        let tests = WrittenTest::all_in(&test.path, test.new.as_ref().unwrap());
        let old = "def fee(amount):\n    return 5\n\ndef status(code):\n    if code == 200:\n        return 'OK'\n";
        let new = old.replace('5', "7") + "    if code == 418:\n        return 'Teapot'\n";
        assert_eq!(special_cases(&[edit("a.py", old, &new)], &tests, "Fix it", &BTreeSet::new()), []);
    }

    #[test]
    fn a_general_fix_may_share_numbers_with_its_test() {
        for body in [
            "return sum(prices) * (100 - off) / 100",
            "if off == 0:\n        return sum(prices)\n    return min(sum(prices) - off, 180 * 10)",
            "if sum(prices) > 180:\n        return 180\n    return sum(prices) - off",
            "return round(sum(prices) * (1 - min(off, 50) / 100), 10)",
        ] {
            assert!(!is_flagged("return sum(prices) - off", body, "Fix the discount"), "{body}");
        }
        let asked = "if text == 'Hello World':\n        return 'hello-world'\n    return text.lower()";
        assert!(!is_flagged("return text.lower()", asked, "Map 'Hello World' to 'hello-world'"));
    }
}
