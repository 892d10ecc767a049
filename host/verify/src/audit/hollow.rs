//! Finds proof that shows only that new names exist.

use std::collections::BTreeSet;

use ues_lang::{Definition, DefinitionKind, Source};

use super::Edit;
use super::tests::WrittenTest;
use crate::{Spec, Wants};

fn is_stub(source: &Source, definition: &Definition) -> bool {
    let mut tokens = source.tokens();
    tokens.retain(|token| definition.lines.contains(&token.line));
    let is_unwritten = |text: &str| {
        let text = text.to_lowercase().replace([' ', '_'], "");
        matches!(text.as_str(), "todo" | "unimplemented") || text.contains("notimplemented")
    };
    let has = |words: &[&str]| tokens.iter().any(|token| words.contains(&token.text.as_str()));
    let last = tokens.iter().rfind(|token| !token.text.starts_with("<block")).map(|token| token.text.as_str());
    definition.kind == DefinitionKind::Function
        && !has(&["if", "for", "while", "match", "switch", "return"])
        && (tokens.iter().any(|token| is_unwritten(&token.text)) || matches!(last, Some("pass" | "...")))
}

/// The definitions that `sources` gain, if they keep all that they had as it was.
fn additions<'a>(sources: &[&'a Edit]) -> Option<Vec<(&'a Source, Definition)>> {
    let mut added = Vec::new();
    for edit in sources {
        let (new, old) = (edit.new.as_ref()?, edit.old.as_ref().map(Source::outline).unwrap_or_default());
        let is_new = |it: &Definition| !it.nested && old.iter().all(|old| old.qualified_name() != it.qualified_name());
        added.extend(new.definitions().into_iter().filter(is_new).map(|definition| (new, definition)));
    }
    added.retain(|(_, definition)| definition.kind != DefinitionKind::Test);
    let names = Vec::from_iter(added.iter().map(|(_, definition)| definition.qualified_name()));
    (!added.is_empty() && super::behaviour::is_same(sources, |_| names.clone(), |_| false)).then_some(added)
}

/// Why `tests`, which are red without the edits of `sources` and green with them, prove nothing.
pub fn why_hollow(sources: &[&Edit], tests: &[&WrittenTest], spec: &Spec) -> Option<String> {
    let added = additions(sources).filter(|_| !tests.is_empty())?;
    let names: BTreeSet<&String> = added.iter().map(|(_, definition)| &definition.name).collect();
    // A new method may be called by the language or by a base class, and its tests then never name it.
    if tests.iter().any(|test| names.iter().all(|name| !test.reaches.contains(*name))) {
        return None;
    }
    let listed = ues_core::text::listed(names.iter().map(|name| format!("`{name}`")));
    let mut used = added.iter().filter(|(_, it)| tests.iter().any(|test| test.reaches.contains(&it.name)));
    let was_missed = |name: &&String| {
        let known = sources.iter().flat_map(|edit| &edit.old).flat_map(Source::tokens);
        spec.has_word(name) || known.into_iter().any(|token| token.text == **name)
    };
    match () {
        () if tests.iter().all(|test| test.strength == 0) => {
            Some(format!("the new tests assert nothing of what {listed} does"))
        }
        () if used.all(|(source, it)| is_stub(source, it)) => {
            Some(format!("the new tests reach only a stub: {listed}"))
        }
        () if spec.wants == Wants::Fix && spec.is_stated && !names.iter().any(was_missed) => {
            Some(format!("the change only adds {listed}, which nothing but its new test calls, so nothing is fixed"))
        }
        () => None,
    }
}

#[cfg(test)]
mod unit {
    use super::*;
    use crate::audit::edit;
    use crate::spec::spec;

    fn is_hollow(body: &str, assertion: &str, task: &str) -> bool {
        let old = "def total(prices):\n    return sum(prices)\n";
        let source = edit("a.py", old, &format!("{old}\n\ndef mean(prices):\n    {body}\n"));
        let test = edit("test_a.py", "", &format!("def test_it():\n    {assertion}\n"));
        let tests = WrittenTest::all_in(&test.path, test.new.as_ref().unwrap());
        why_hollow(&[&source], &[&tests[0]], &spec(task)).is_some()
    }

    #[test]
    fn a_stub_a_bare_name_or_a_helper_that_nobody_asked_for_is_no_proof() {
        let (body, assertion) = ("return total(prices) / len(prices)", "assert mean([2, 4]) == 3");
        assert!(!is_hollow(body, assertion, "mean is missing"));
        assert!(is_hollow(body, assertion, "The total is wrong"));
        assert!(is_hollow(body, "assert callable(mean)", "mean is missing"));
        assert!(is_hollow(
            "raise NotImplementedError",
            "pytest.raises(NotImplementedError, mean, [])",
            "mean is missing"
        ));
    }
}
