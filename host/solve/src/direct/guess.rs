//! What is worth trying of a guessed line, and signs that one which passes the tests fits only the tests.

use ues_core::lines::{self, Hunk};
use ues_lang::{Source, Token, words};

/// A guess that changes a line in more places, and passes, most likely fits just the tests.
const MAX_EDITS_IN_LINE: usize = 2;
const MAX_LONE_EDITS: usize = 4;

/// `line` cut into names, operators and single marks, each with the blank space before it.
fn pieces(line: &str) -> Vec<&str> {
    let class = |c: char| [c.is_alphanumeric() || c == '_', "<>=!&|+-*/%?".contains(c)];
    let (mut pieces, mut start, mut last) = (Vec::new(), 0, ' ');
    for (at, c) in line.char_indices() {
        if !last.is_whitespace() && (class(c) != class(last) || class(c) == [false; 2]) {
            pieces.push(&line[std::mem::replace(&mut start, at)..at]);
        }
        last = c;
    }
    pieces.push(&line[start..]);
    pieces
}

/// `old` with each edit of `new` alone, and then with all, if they are few. A model's fix often comes with more.
pub fn least_edits(old: &str, new: &str) -> Vec<String> {
    let (before, after) = (pieces(old), pieces(new));
    let listed = |pieces: &[&str]| pieces.iter().map(|piece| format!("{}\n", piece.trim())).collect::<String>();
    let opened = |pieces: &[&str]| {
        let step = |piece: &&str| i32::from(piece.ends_with(['(', '['])) - i32::from(piece.ends_with([')', ']']));
        pieces.iter().map(step).sum::<i32>()
    };
    // An edit that opens a bracket goes on to the one that closes it.
    let (mut edits, mut open) = (Vec::<Hunk>::new(), 0);
    for hunk in lines::hunks(listed(&before).as_bytes(), listed(&after).as_bytes()) {
        let goes_on = open != 0;
        open += opened(&after[hunk.after.clone()]) - opened(&before[hunk.before.clone()]);
        match edits.last_mut().filter(|_| goes_on) {
            Some(last) => (last.before.end, last.after.end) = (hunk.before.end, hunk.after.end),
            None => edits.push(hunk),
        }
    }
    let alone =
        |it: &Hunk| [&before[..it.before.start], &after[it.after.clone()], &before[it.before.end..]].concat().concat();
    let alone = edits.iter().filter(|_| edits.len() > 1).take(MAX_LONE_EDITS).map(alone);
    alone.chain((1..=MAX_EDITS_IN_LINE).contains(&edits.len()).then(|| new.into())).collect()
}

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
    fn each_edit_of_a_line_is_tried_alone_with_its_brackets() {
        let (old, new) = ("  return f'{n} Byte'", "  return f'{int(n)} Byte' if n == 1 else None");
        let alone = ["  return f'{int(n)} Byte'", "  return f'{n} Byte' if n == 1 else None", new];
        assert_eq!(least_edits(old, new), alone);
        assert_eq!(least_edits("a + b + c", "a - b * c + 1"), ["a - b + c", "a + b * c", "a + b + c + 1"]);
        assert!(least_edits("a + b", "a+b").is_empty());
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
