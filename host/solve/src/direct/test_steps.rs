//! Cuts a test down to what a small model needs in order to understand the line at which it fails.

use std::collections::BTreeSet;
use std::ops::Range;

use ues_lang::words::identifiers;

use super::splice::indent;

const DECLARES: [&str; 8] = ["const", "let", "var", "mut", "class", "def", "function", "for"];
const ASSERTS: [&str; 4] = ["assert", "self", "expect", "t"];

/// The lines from `start` on, until their brackets are closed.
fn statement(lines: &[&str], start: usize) -> Range<usize> {
    let mut open = 0;
    let is_last = |line: &&str| {
        open += line.matches(['(', '[']).count().cast_signed() - line.matches([')', ']']).count().cast_signed();
        open <= 0
    };
    start..start + lines[start..].iter().position(is_last).unwrap_or(0) + 1
}

/// The `failing` line of a test's `code`, after the nearest steps that make or change its values.
pub fn leading_up_to(failing: &str, code: &str, max_bytes: usize) -> Option<String> {
    let lines = Vec::from_iter(code.lines());
    let at = lines.iter().position(|line| line.trim() == failing)?;
    let text = |range: Range<usize>| lines[range].join("\n") + "\n";
    let (mut kept, mut margin) = (text(statement(&lines, at)), indent(lines[at]).len());
    let mut needed = BTreeSet::from_iter(lines[statement(&lines, at)].iter().flat_map(|it| identifiers(it)));
    for (start, line) in lines[..at].iter().enumerate().skip(1).rev().filter(|(_, it)| !it.trim().is_empty()) {
        let subject = identifiers(line).find(|word| !DECLARES.contains(word)).filter(|it| !ASSERTS.contains(it));
        let (depth, own) = (indent(line).len(), statement(&lines[..at], start));
        if depth < margin || depth == margin && subject.is_some_and(|it| needed.contains(it)) {
            if kept.len() + text(own.clone()).len() > max_bytes {
                break;
            }
            needed.extend(lines[own.clone()].iter().flat_map(|it| identifiers(it)));
            (kept, margin) = (text(own) + &kept, depth);
        }
    }
    Some(kept)
}

/// `line` with the values of a test's parameters in their places. `given` has the form `a = 1; b = 'x'`.
pub fn with_values(line: &str, given: &str) -> Option<String> {
    let values: Vec<(&str, &str)> = given.split("; ").map(|it| it.split_once(" = ")).collect::<Option<_>>()?;
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut text, mut rest) = (String::new(), Some(line).filter(|it| !it.contains(['"', '\'']))?);
    while let Some(start) = rest.find(is_word) {
        let (word, after) = rest[start..].split_at(rest[start..].find(|c| !is_word(c)).unwrap_or(rest.len() - start));
        text += &rest[..start];
        let is_free = !text.ends_with('.') && (!after.starts_with('=') || after.starts_with("=="));
        let value = values.iter().find(|it| it.0 == word && is_free).map_or(word, |it| it.1);
        let items = value.strip_prefix(['[', '(']).and_then(|it| it.strip_suffix([']', ')']));
        match items.zip(text.strip_suffix("(*")) {
            Some((items, call)) => text = format!("{call}({items}"),
            None => text += value,
        }
        rest = after;
    }
    Some(text + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_steps_that_the_failing_line_rests_on_are_kept() {
        let code = "def test_a():\n    other = 1\n    cart = Cart(\n        2)\n    assert cart.size == 0\n    \
            cart.add(3)\n    with raises(Full):\n        cart.add(4)\n    assert other\n";
        let steps = "    cart = Cart(\n        2)\n    cart.add(3)\n    with raises(Full):\n        cart.add(4)\n";
        assert_eq!(leading_up_to("cart.add(4)", code, 600).unwrap(), steps);
        assert_eq!(leading_up_to("cart.add(4)", code, 50).unwrap(), "    with raises(Full):\n        cart.add(4)\n");
        assert_eq!(leading_up_to("elsewhere()", code, 600), None);
    }

    #[test]
    fn parameters_give_way_to_their_values() {
        let filled = with_values("assert m.args(*args, want=want) == want", "args = [[], 2]; want = ''");
        assert_eq!(filled.unwrap(), "assert m.args([], 2, want='') == ''");
        assert_eq!(with_values("assert f(a)", "a = 'x; y'"), None);
    }
}
