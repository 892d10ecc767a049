//! Whether a diff looks as if it keeps behaviour: docs, comments, layout, names, tests, or code moved about.

use std::collections::BTreeSet;

use ues_lang::{DefinitionKind, Source, Token, is_documentation};

use super::Edit;

const OPERATORS: &[&str] = &["-", "*", "/", "//", "%", "**", "<<", "<", "<=", ">", ">=", "==", "!=", "===", "!==", "+"];

/// The tokens of a file that make its behaviour: not its imports, and not its tests.
fn code(source: &Source) -> Vec<Token> {
    let mut skipped = source.inline_tests();
    let is_plain_import = |line: usize| {
        source.text.lines().nth(line).is_some_and(|text| {
            !text.contains("=>") && !text.contains(").") && !text.contains(';')
                || text.trim_end().ends_with(';') && text.matches(';').count() == 1
        })
    };
    skipped.extend(
        source
            .imports()
            .iter()
            .filter(|import| is_plain_import(import.line))
            .map(|import| import.line..import.line + 1),
    );
    source.tokens().into_iter().filter(|token| !skipped.iter().any(|lines| lines.contains(&token.line))).collect()
}

fn is_name(token: &Token) -> bool {
    const MEANINGFUL: &[&str] = &[
        "True",
        "False",
        "None",
        "true",
        "false",
        "null",
        "undefined",
        "nil",
        "and",
        "or",
        "not",
        "in",
        "is",
        "break",
        "continue",
    ];
    !token.is_literal
        && token.text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && !MEANINGFUL.contains(&token.text.as_str())
}

/// A refactor replaces code. One that removes none, and calls something new from outside, does more than before.
fn only_adds_a_call(old: &[Token], new: &[Token], known: &BTreeSet<String>, defined: &BTreeSet<String>) -> bool {
    let shape = |token: &Token| if is_name(token) { "name".to_owned() } else { token.text.clone() };
    let mut remaining = new.iter().map(shape);
    let is_new_call = |pair: &[Token]| {
        is_name(&pair[0]) && pair[1].text == "(" && !known.contains(&pair[0].text) && !defined.contains(&pair[0].text)
    };
    !old.is_empty()
        && new.len() > old.len()
        && new.windows(2).any(is_new_call)
        && old.iter().map(shape).all(|token| remaining.any(|other| other == token))
}

/// Nor does a refactor only put more lines into a function.
fn only_adds_to_a_function(edit: &Edit, old: &[Token], new: &[Token]) -> bool {
    let (added, kept): (Vec<&Token>, Vec<&Token>) = new.iter().partition(|token| edit.adds(token.line));
    let functions = edit.new.iter().flat_map(Source::outline).filter(|it| it.kind == DefinitionKind::Function);
    let mut older = functions.filter(|function| function.lines.clone().any(|line| !edit.adds(line)));
    kept.iter().map(|token| &token.text).eq(old.iter().map(|token| &token.text))
        && older.any(|function| added.iter().any(|token| function.lines.contains(&token.line)))
}

/// What may have an effect in a file that the audit cannot read: its tokens, or else all but its whole-line comments.
fn substance(edit: &Edit, text: &str) -> Vec<String> {
    if let Some(source) = Source::parse(edit.path.as_str(), text).filter(|source| source.errors() == 0) {
        return source.tokens().into_iter().map(|token| token.text).collect();
    }
    let is_comment = |line: &str| {
        ["# ", "//", "-- "].iter().any(|mark| line.starts_with(mark))
            || [("/*", "*/"), ("<!--", "-->")].iter().any(|(open, close)| {
                line.starts_with(open) && line.find(close).is_some_and(|at| at + close.len() == line.len())
            })
    };
    let has_braces =
        matches!(edit.path.extension(), "css" | "scss" | "json" | "kt" | "php" | "swift" | "dart" | "html");
    let lines = text.lines().filter(|line| !line.trim().is_empty() && !is_comment(line.trim()));
    lines.map(|line| if has_braces { line.trim() } else { line.trim_end() }.to_owned()).collect()
}

pub fn is_kept(edits: &[Edit]) -> bool {
    let is_inert =
        |edit: &&Edit| edit.is_test() || is_documentation(edit.path.as_str()) || edit.path.name() == ".gitignore";
    let edits: Vec<&Edit> = edits.iter().filter(|edit| !is_inert(edit)).collect();
    let declared = |side: fn(&Edit) -> &Option<Source>| -> BTreeSet<String> {
        edits.iter().flat_map(|edit| side(edit)).flat_map(Source::tokens).map(|token| token.text).collect()
    };
    let (old_names, new_names) = (declared(|edit| &edit.old), declared(|edit| &edit.new));
    let defined: BTreeSet<String> = edits
        .iter()
        .flat_map(|edit| &edit.new)
        .flat_map(Source::definitions)
        .map(|definition| definition.name)
        .collect();
    let (mut before, mut after, mut dropped) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for edit in &edits {
        if edit.old.is_none() && edit.new.is_none() {
            let [old, new] = [&edit.old_text, &edit.new_text].map(|text| Some(substance(edit, text.as_ref()?)));
            if old.is_none() || old != new {
                return false;
            }
            continue;
        }
        let [old, new] = [&edit.old, &edit.new].map(|source| source.as_ref().map(code).unwrap_or_default());
        // The same shape with a token swapped is a rename only if the old name is gone or the new one is new.
        let is_renamed = |(old, new): (&Token, &Token)| {
            old.text == new.text
                || (is_name(old) && is_name(new) && (!new_names.contains(&old.text) || !old_names.contains(&new.text)))
        };
        let differing = old.iter().zip(&new).filter(|(old, new)| old.text != new.text).count();
        if old.len() == new.len() && differing <= 4 && !old.iter().zip(&new).all(is_renamed) {
            return false;
        }
        if only_adds_a_call(&old, &new, &old_names, &defined) || only_adds_to_a_function(edit, &old, &new) {
            return false;
        }
        let telling = |token: &&Token| {
            (token.is_literal && !matches!(token.text.as_str(), "0" | "1" | "\"\""))
                || OPERATORS.contains(&token.text.as_str())
        };
        let gone = edit.removed_definitions();
        dropped.extend(
            old.iter()
                .filter(|token| gone.iter().any(|definition| definition.lines.contains(&token.line)))
                .filter(telling)
                .map(|token| token.text.clone()),
        );
        before.extend(old.iter().filter(telling).map(|token| token.text.clone()));
        after.extend(new.iter().filter(telling).map(|token| token.text.clone()));
    }
    // Moving code about neither invents values and operations nor loses them. Loops bring and take these three.
    let comes_with_loops = |text: &&String| matches!(text.as_str(), "+" | "<" | ">");
    let is_a_name = |text: &&String| {
        text.starts_with('"') && [&old_names, &new_names].iter().any(|names| names.contains(text.trim_matches('"')))
    };
    let mut unexplained =
        before.symmetric_difference(&after).filter(|text| !dropped.contains(*text) && !is_a_name(text));
    let flips_a_bound = |text: &&String| before.contains(&format!("{text}=")) != after.contains(&format!("{text}="));
    unexplained.all(|text| comes_with_loops(&text) && !flips_a_bound(&text))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::edit;

    const OLD: &str =
        "import os\n\ndef fee(total, limit):\n    if total < limit:\n        return total * 3\n    return 50\n";

    #[test]
    fn comments_renames_and_extractions_keep_behaviour() {
        for new in [
            OLD.replace("import os\n", "# Fees.\n"),
            OLD.replace("total", "amount"),
            OLD.replace("total * 3", "triple(total)") + "\ndef triple(n):\n    return n * 3\n",
        ] {
            assert!(is_kept(&[edit("a.py", OLD, &new), edit("README.md", "a", "b")]), "{new}");
        }
    }

    #[test]
    fn a_changed_value_operator_or_operand_does_not() {
        for new in [
            OLD.replace("50", "60"),
            OLD.replace('<', "<="),
            OLD.replace("total * 3", "limit * 3"),
            OLD.replace("return 50", "return 50 - total"),
            OLD.replace("total * 3", "abs(total) * 3"),
        ] {
            assert!(!is_kept(&[edit("a.py", OLD, &new)]), "{new}");
        }
        assert!(!is_kept(&[edit("limits.yml", "max: 1\n", "max: 2\n")]));
        assert!(!is_kept(&[edit("limits.yml", "a:\n  max: 1\n", "a:\nmax: 1\n")]));
        assert!(!is_kept(&[edit("a.c", "void f(int *p) {\n}\n", "void f(int *p) {\n* p = 0;\n}\n")]));
        assert!(is_kept(&[edit("limits.yml", "max: 1\n", "# At most.\nmax: 1\n\n")]));
    }
}
