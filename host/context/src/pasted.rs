//! The lists, tuples and records that a report pastes. Most hold no word, so no search for words finds them.

use std::collections::BTreeSet;

use ues_core::text::ends;
use ues_lang::words;

const MAX_VALUES: usize = 64;
const MAX_VALUE_BYTES: usize = 200;
const MAX_OUTPUT_BYTES: usize = 4000;

#[derive(Clone)]
pub(crate) struct Pasted(BTreeSet<String>);

/// Without the spaces and quotes, in which people and test runners differ.
fn bare(text: &str) -> String {
    words::fold(text).replace(|c: char| c.is_whitespace() || matches!(c, '\'' | '"' | '`'), "")
}

impl Pasted {
    /// Inner values count too, since a report often leaves out a part of the outer one.
    pub(crate) fn in_task(task: &str) -> Self {
        let (task, mut open) = (bare(task), Vec::new());
        let bracketed = task.char_indices().filter_map(|(at, c)| match c {
            '(' | '[' | '{' => {
                open.push(at);
                None
            }
            ')' | ']' | '}' => task.get(open.pop()?..=at),
            _ => None,
        });
        let values = bracketed.filter(|value| value.len() <= MAX_VALUE_BYTES && value.contains(','));
        Self(values.take(MAX_VALUES).map(String::from).collect())
    }

    /// Whether a test's output has two separate ones, such as what came and what was wanted. One may be chance.
    pub(crate) fn are_shown_by(&self, output: &str) -> bool {
        let output = bare(&ends(output, MAX_OUTPUT_BYTES));
        let shown: Vec<&String> = self.0.iter().filter(|value| output.contains(*value)).collect();
        let is_inner = |value: &String| shown.iter().any(|outer| *outer != value && outer.contains(value));
        shown.iter().filter(|value| !is_inner(value)).count() >= 2
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_separate_values_must_be_shown() {
        let pasted = Pasted::in_task("1) I get { k: [[1, 2], 'é'] } :( and not { k: [1, 2, 'é'] }, from f(x)");
        assert!(pasted.are_shown_by("want { n: 0, k: [ 1, 2, \"é\" ] }\ngot { n: 0, k: [\n  [ 1, 2 ],\n  \"é\" ] }"));
        assert!(!pasted.are_shown_by("f(x) is { k: [[1, 2], 'é'] }, not None"));
        assert!(!pasted.are_shown_by("[1, 2, 3] != [3, 2, 1]"));
    }
}
