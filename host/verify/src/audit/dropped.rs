//! A fix that leaves a local unread has mostly taken out some behaviour that no test looks at.

use ues_core::{Code, Reason};
use ues_lang::words::identifiers;
use ues_lang::{Definition, DefinitionKind, Language, Source, Token};

use super::Edit;

/// The outermost functions, since an inner one reads the variables of those around it.
fn functions(source: &Source) -> Vec<Definition> {
    let mut all = source.definitions();
    all.retain(|it| it.kind == DefinitionKind::Function && !it.nested);
    all
}

fn within<'a>(tokens: &'a [Token], function: &Definition) -> &'a [Token] {
    let first_of = |line: usize| tokens.partition_point(|token| token.line < line);
    tokens.get(first_of(function.lines.start)..first_of(function.lines.end)).unwrap_or_default()
}

/// How often `name` stands for itself, and not for a member of something else. A string may interpolate it.
fn mentions(tokens: &[Token], name: &str) -> usize {
    let is_mention = |at: &usize| match &tokens[*at] {
        Token { text, is_literal: true, .. } => text.contains(['{', '$']) && identifiers(text).any(|it| it == name),
        Token { text, .. } => text == name && tokens[..*at].last().is_none_or(|before| before.text != "."),
    };
    (0..tokens.len()).filter(is_mention).count()
}

/// The names that the body of a function declares.
fn locals(tokens: &[Token], language: Language) -> Vec<&Token> {
    let (mut locals, mut open) = (Vec::new(), 0);
    for [earlier, before, token, next] in tokens.array_windows() {
        let is_after = |words: &[&str]| words.contains(&before.text.as_str());
        open += i32::from(is_after(&["(", "[", "{"])) - i32::from(is_after(&[")", "]", "}"]));
        let is_assigned = language == Language::Python && open == 0 && before.line < token.line && next.text == "=";
        // What follows such a word may be a type or a pattern, and a function within an expression is used there.
        let is_declared = is_after(&["const", "let", "val", "var"]) && matches!(next.text.as_str(), "=" | ":");
        let is_defined = is_after(&["def", "function"]) && earlier.line < before.line;
        let is_name = token.text.starts_with(char::is_lowercase);
        locals.extend((is_name && (is_assigned || is_declared || is_defined)).then_some(token));
    }
    locals
}

/// The first local that a function read before the change, and now only declares.
fn stranded(edit: &Edit) -> Option<(String, usize)> {
    let (old, new) = (edit.old.as_ref()?, edit.new.as_ref().filter(|_| !edit.is_test())?);
    let (old_tokens, new_tokens, old_functions) = (old.tokens(), new.tokens(), functions(old));
    functions(new).into_iter().find_map(|function| {
        let mut namesakes = old_functions.iter().filter(|it| it.name == function.name && it.owners == function.owners);
        let (Some(earlier), None) = (namesakes.next(), namesakes.next()) else { return None };
        let (before, after) = (within(&old_tokens, earlier), within(&new_tokens, &function));
        let is_changed = before.iter().map(|it| &it.text).ne(after.iter().map(|it| &it.text));
        let is_tested_inline = edit.inline_tests.iter().any(|it| it.contains(&function.lines.start));
        (is_changed && !is_tested_inline).then_some(())?;
        let declared = locals(before, old.language);
        let was_read =
            |name: &str| (1..mentions(before, name)).contains(&declared.iter().filter(|it| it.text == name).count());
        let is_stranded =
            |it: &&Token| it.text != function.name && mentions(after, &it.text) == 1 && was_read(&it.text);
        locals(after, new.language).into_iter().find(is_stranded).map(|it| (it.text.clone(), it.line))
    })
}

pub fn value(edit: &Edit) -> Option<Reason> {
    let (name, line) = stranded(edit).map(|(name, line)| (name, line + 1))?;
    let message = format!("{}:{line} still defines `{name}`, and the change drops its last use", edit.path);
    Some(Code::ValueDropped.because(message).at(&edit.path, Some(line)))
}

#[cfg(test)]
mod tests {
    use crate::audit::edit;

    fn stranded(path: &str, code: &str, old: &str, new: &str) -> Option<String> {
        assert!(code.contains(old));
        super::stranded(&edit(path, code, &code.replace(old, new))).map(|it| it.0)
    }

    #[test]
    fn a_variable_or_an_inner_function_that_loses_its_last_use_is_found() {
        let code = "def lending(shelf):\n    spare = shelf.spare\n    def lend(title):\n        return shelf.get(title, spare)\n    return lend\n";
        let after = |old, new| stranded("a.py", code, old, new);
        assert_eq!(after("title, spare", "title").as_deref(), Some("spare"));
        assert_eq!(after("return lend", "return shelf.lend").as_deref(), Some("lend"));
        assert_eq!(after("title, spare", "f'{title + spare}'"), None);

        let code = "function last(items) {\n  const end = items.length;\n  return items[end];\n}\n";
        assert_eq!(stranded("a.js", code, "[end]", "[2]").as_deref(), Some("end"));
        assert_eq!(
            stranded("a.js", code, "  const end = items.length;\n  return items[end]", "return items.at(-1)"),
            None
        );
    }

    #[test]
    fn a_parameter_a_keyword_a_field_and_what_was_never_read_are_no_loss() {
        let code = "def f(rate):\n    idle = 1\n    idle = 2\n    return g(\n        size=1,\n    ) + size + rate\n";
        assert_eq!(stranded("a.py", code, " + size + rate", ""), None);
        assert_eq!(stranded("a.py", code, "    idle = 2\n", ""), None);
        let code = "let count = 0;\nfunction reset() {\n  log(count);\n  count = 0;\n}\n";
        assert_eq!(stranded("a.js", code, "  log(count);\n", ""), None);
    }

    #[test]
    fn a_type_a_pattern_and_a_function_that_names_itself_are_no_locals() {
        let code = "int f(void) {\n  const char *a = g();\n  char b = 1;\n  return *a;\n}\n";
        assert_eq!(stranded("a.c", code, "  char b = 1;\n", ""), None);
        let code = "fn f() -> u8 {\n    let mut a = g();\n    if let Some(b) = a { h(&mut a, Some(b)) }\n}\n";
        assert_eq!(stranded("a.rs", code, "&mut a, Some(b)", "b"), None);
        let code = "function f() {\n  return function again(n) {\n    return again(n);\n  };\n}\n";
        assert_eq!(stranded("a.js", code, "return again(n)", "return n"), None);
    }
}
