//! Signs that a guessed line which passes the tests fits only the tests.

use ues_lang::{Source, Token, words};

/// Whether the function around `line` declares a name of the `old` line that it no longer reads.
/// Such a guess has put another computation in the place of the one that it was to mend.
pub fn abandons_a_name(source: &Source, line: usize, old: &str) -> bool {
    let around = source.definitions().into_iter().filter(|it| it.lines.contains(&line));
    let Some(function) = around.min_by_key(|it| it.lines.len()) else { return false };
    let mut tokens = source.tokens();
    tokens.retain(|token| function.lines.contains(&token.line));
    let named = tokens.iter().position(|token| token.text == function.name);
    let is_declared = |at: usize| {
        let is_parameter = named.is_some_and(|named| at > named && tokens[at].line == tokens[named].line);
        let is_assigned = tokens.get(at + 1).is_some_and(|next| matches!(next.text.as_str(), "=" | ":="));
        is_parameter || (is_assigned && tokens[..at].last().is_none_or(|before| before.text != "."))
    };
    words::identifiers(old).any(|name| {
        let is_use = |token: &Token| match token.is_literal {
            true => token.text.contains(&format!("{{{name}")),
            false => token.text == name,
        };
        let uses: Vec<usize> = (0..tokens.len()).filter(|at| is_use(&tokens[*at])).collect();
        matches!(uses[..], [at] if tokens[at].line != line && is_declared(at))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn abandons(path: &str, code: &str, old: &str, new: &str) -> bool {
        let line = code.lines().position(|line| line.contains(old)).unwrap();
        abandons_a_name(&Source::parse(path, &code.replace(old, new)).unwrap(), line, old)
    }

    #[test]
    fn a_guess_that_leaves_a_variable_or_parameter_unread_is_told_from_a_mend() {
        let python = "def fee(days, rate):\n    \"\"\"At this rate.\"\"\"\n    late = round(days - 3)\n    return round(late + rate)\n";
        let guess = |new| abandons("a.py", python, "round(late + rate)", new);
        assert!(guess("days * rate") && guess("late * 7"));
        assert!(!guess("late * rate") && !guess("f'{late}' * rate"));

        let script = "function last(items) {\n  const end = items.length;\n  return items[end];\n}\n";
        assert!(abandons("a.js", script, "items[end]", "items[2]"));
        assert!(!abandons("a.js", script, "items[end]", "items[end - 1]"));
    }
}
