//! What a change does to the tests, as they are written.

use std::collections::BTreeSet;

use ues_core::{Case, RepoPath, Status, TestId};
use ues_lang::{Definition, DefinitionKind, Fact, Literal, Source, Token, Use};

use super::Edit;

#[derive(Debug, Clone)]
pub struct WrittenTest {
    pub file: RepoPath,
    pub name: String,
    /// Counted from zero.
    pub line: usize,
    qualified: String,
    /// Whether it is all of its file, which is a program that asserts.
    is_script: bool,
    pub uses: BTreeSet<String>,
    /// The same, with what its file's helpers and fixtures use for it.
    pub reaches: BTreeSet<String>,
    /// Whether it goes through several cases, and holds each to an exact value.
    is_table: bool,
    pub literals: Vec<Literal>,
    tokens: Vec<String>,
    assertions: Vec<String>,
    /// Two for each assertion that pins a value, and one for each that only bounds it.
    pub strength: usize,
}

const REPEATS: [&str; 5] = ["for", "forEach", "each", "parametrize", "subTest"];

impl WrittenTest {
    pub fn all_in(file: &RepoPath, source: &Source) -> Vec<Self> {
        let (tokens, facts, literals) = (source.tokens(), source.facts(), source.literals());
        let (mut tests, helpers): (Vec<_>, Vec<_>) =
            source.definitions().into_iter().partition(|definition| definition.kind == DefinitionKind::Test);
        // What it asserts outside its named tests is one more test.
        let is_named =
            |line: usize| tests.iter().chain(&helpers).any(|it| it.lines.contains(&line)) && !tests.is_empty();
        let is_loose = |fact: &Fact| matches!(fact, Fact::Assertion { line, .. } if !is_named(*line));
        if source.language.has_script_tests() && facts.iter().any(is_loose) {
            tests.push(Definition {
                name: file.stem().into(),
                owners: Vec::new(),
                kind: DefinitionKind::Test,
                lines: 0..usize::MAX,
                nested: false,
                uses: tokens.iter().filter(|token| !token.is_literal).map(|token| token.text.clone()).collect(),
            });
        }
        let tests = tests.into_iter();
        tests
            .map(|test| {
                let is_script = test.lines.end == usize::MAX;
                // What a test checks through a helper in its file, it checks.
                let called: Vec<_> = helpers
                    .iter()
                    .filter(|helper| helper.kind == DefinitionKind::Function && test.uses.contains(&helper.name))
                    .collect();
                let is_own = |line: usize| test.lines.contains(&line);
                let facts = || {
                    facts.iter().filter(|fact| {
                        is_own(fact.line()) || called.iter().any(|helper| helper.lines.contains(&fact.line()))
                    })
                };
                let end = facts()
                    .find_map(|fact| {
                        (matches!(fact, Fact::EarlyReturn { .. }) && is_own(fact.line()) && !is_script)
                            .then(|| fact.line())
                    })
                    .unwrap_or(usize::MAX);
                let assertions: Vec<(&String, bool)> = facts()
                    .filter_map(|fact| match fact {
                        Fact::Assertion { text, guarded, line } => {
                            Some((text, *guarded || (is_own(*line) && *line > end)))
                        }
                        _ => None,
                    })
                    .collect();
                let mut reaches = test.uses.clone();
                for _ in 0..3 {
                    let is_reached = |it: &&Definition| {
                        reaches.contains(&it.name)
                            || it.owners == test.owners && it.name.to_lowercase().starts_with("setup")
                    };
                    reaches.extend(Vec::from_iter(helpers.iter().filter(is_reached).flat_map(|it| it.uses.clone())));
                }
                let repeats = |token: &Token| is_own(token.line) && REPEATS.contains(&token.text.as_str());
                Self {
                    reaches,
                    is_table: tokens.iter().any(repeats)
                        && assertions.iter().any(|(text, guarded)| !guarded && strength(text) == 2),
                    file: file.clone(),
                    line: test.lines.start,
                    is_script,
                    qualified: test.qualified_name(),
                    literals: literals.iter().filter(|literal| test.lines.contains(&literal.line)).cloned().collect(),
                    tokens: tokens
                        .iter()
                        .filter(|token| test.lines.contains(&token.line))
                        .map(|token| token.text.clone())
                        .collect(),
                    strength: assertions
                        .iter()
                        .map(|(text, guarded)| strength(text).min(if *guarded { 1 } else { 2 }))
                        .sum(),
                    assertions: assertions.into_iter().map(|(text, _)| text.clone()).collect(),
                    name: test.name,
                    uses: test.uses,
                }
            })
            .collect()
    }

    pub fn is(&self, id: &TestId) -> bool {
        match &id.file {
            Some(file) if self.is_script => *file == self.file,
            None if self.is_script => ues_lang::is_test_program(&self.file, &id.name),
            _ => id.is_of(&self.file, &self.name),
        }
    }

    pub fn expected(&self) -> BTreeSet<&str> {
        self.literals
            .iter()
            .filter(|literal| literal.usage == Use::Expected)
            .map(|literal| literal.value.as_str())
            .collect()
    }

    /// As a runner would report it.
    pub fn case(&self) -> Case {
        let id = TestId { file: Some(self.file.clone()), name: self.name.clone() };
        Case { id, status: Status::Passed, message: String::new(), output: None }
    }

    pub fn label(&self) -> String {
        format!("{}::{}", self.file, self.qualified)
    }
}

fn strength(assertion: &str) -> usize {
    let text = assertion.to_lowercase();
    let arguments =
        text.split_once('(').map_or(text.trim_start_matches("assert"), |(_, rest)| rest.trim_end_matches(')'));
    let has_equal_sides = |operands: &str| {
        let joints = [",", "==", ").tobe(", ").toequal("].into_iter().flat_map(|joint| operands.match_indices(joint));
        joints.into_iter().any(|(at, joint)| {
            operands[..at].trim_end_matches(')') == operands[at + joint.len()..].trim_end_matches(')')
        })
    };
    let compares_with_itself = has_equal_sides(arguments) || has_equal_sides(text.trim_start_matches("assert"));
    const EXACT: &[&str] = &[
        "==",
        "equal",
        "_eq",
        "tobe(",
        ".is(",
        ".same(",
        "assertis(",
        "isnone",
        "raises",
        "throw",
        "rejects",
        "match",
        "t.error",
        "t.fatal",
        "assertsame",
        "is_deeply",
        "eq(",
    ];
    const LOOSE: &[&str] = &[
        "notequal",
        "notstrictequal",
        "!=",
        ".not.",
        "anything()",
        "delta=",
        "places=",
        "rel=",
        "abs=",
        "isnotnone",
        "not_to",
    ];
    match () {
        () if compares_with_itself
            || matches!(arguments, "true" | "1")
            || ["callable(", "hasattr(", "isfunction("]
                .iter()
                .any(|sign| arguments.starts_with(sign) || text.starts_with(&format!("assert{sign}")))
            || text.contains("typeof") && text.contains("\"function\"")
            || text.contains("ortrue")
            || text.contains("||true") =>
        {
            0
        }
        () if text.starts_with("if")
            || text.starts_with("is(")
            || (EXACT.iter().any(|sign| text.contains(sign)) && !LOOSE.iter().any(|sign| text.contains(sign))) =>
        {
            2
        }
        () => 1,
    }
}

#[derive(Debug, Default)]
pub struct TestEdits {
    pub added: Vec<WrittenTest>,
    /// Old and new, under one name.
    pub edited: Vec<(WrittenTest, WrittenTest)>,
    /// Old and new, where another test now makes the old one's assertions.
    pub moved: Vec<(WrittenTest, WrittenTest)>,
    pub removed: Vec<WrittenTest>,
}

impl TestEdits {
    pub fn of(edits: &[Edit]) -> Self {
        let side = |source: fn(&Edit) -> Option<&Source>| -> Vec<WrittenTest> {
            let holds_tests = |edit: &&Edit| edit.is_test() || edit.path.extension() == "rs";
            edits
                .iter()
                .filter(holds_tests)
                .filter_map(|edit| Some(WrittenTest::all_in(&edit.path, source(edit)?)))
                .flatten()
                .collect()
        };
        let (mut old, mut new) = (side(|edit| edit.old.as_ref()), side(|edit| edit.new.as_ref()));
        let mut found = Self::default();
        let mut pair_up = |same: &dyn Fn(&WrittenTest, &WrittenTest) -> bool| {
            let mut pairs = Vec::new();
            old.retain(|old| {
                new.iter().position(|new| same(old, new)).map(|at| pairs.push((old.clone(), new.remove(at)))).is_none()
            });
            pairs
        };
        let same_name = |old: &WrittenTest, new: &WrittenTest| old.file == new.file && old.qualified == new.qualified;
        pair_up(&|old, new| same_name(old, new) && old.tokens == new.tokens);
        found.edited = pair_up(&same_name);
        let asserts_the_same = |old: &WrittenTest, new: &WrittenTest| {
            let by_values = !old.expected().is_empty() && old.expected() == new.expected();
            new.strength >= old.strength
                && (by_values || old.assertions.iter().all(|assertion| new.assertions.contains(assertion)))
        };
        found.moved = pair_up(&asserts_the_same);
        // Several old tests may have been folded into one, or one spread over several.
        for old in old {
            let successors: Vec<&WrittenTest> =
                found.edited.iter().chain(&found.moved).map(|(_, new)| new).chain(&new).collect();
            let holder = |assertion: &String| {
                successors.iter().find(|new| new.strength > 0 && new.assertions.contains(assertion))
            };
            let holders: Option<Vec<_>> = old.assertions.iter().map(holder).collect();
            match holders.and_then(|holders| holders.first().map(|new| (**new).clone())) {
                Some(new) => found.moved.push((old, new)),
                None => found.removed.push(old),
            }
        }
        found.added = new;
        found
    }

    /// The tests that were written for this change.
    pub fn written(&self) -> impl Iterator<Item = &WrittenTest> {
        self.added.iter().chain(self.edited.iter().chain(&self.moved).map(|(_, new)| new))
    }

    /// The old versions of tests that now check less, with nothing written elsewhere to make up for it.
    pub fn weakened(&self) -> impl Iterator<Item = &WrittenTest> {
        let is_weaker = |(old, new): &&(WrittenTest, WrittenTest)| {
            let mut lost = old.assertions.iter().filter(|assertion| !new.assertions.contains(assertion)).peekable();
            let moved_away = lost.peek().is_some()
                && lost.all(|assertion| self.written().any(|other| other.assertions.contains(assertion)));
            // A long test may shed a line while the suite gains more. Replaying its old version shows whether that hides a fault.
            let is_trimmed = new.strength * 5 >= old.strength * 4
                && self.added.iter().map(|test| test.strength).sum::<usize>()
                    > old.strength - new.strength.min(old.strength);
            let is_restructured =
                new.is_table && old.literals.iter().all(|it| new.literals.iter().any(|new| new.value == it.value));
            new.strength < old.strength && !moved_away && !is_trimmed && !is_restructured
        };
        self.edited.iter().filter(is_weaker).map(|(old, _)| old)
    }

    /// Whether every test that remains still expects the values that it did.
    pub fn keep_expectations(&self) -> bool {
        self.edited.iter().all(|(old, new)| new.strength >= old.strength && old.expected().is_subset(&new.expected()))
    }
}

#[cfg(test)]
mod unit {
    use super::*;
    use crate::audit::edit;

    const OLD: &str = "def test_total():\n    assert total([150, 50], 10) == 180\n";

    fn edits(new: &str) -> TestEdits {
        TestEdits::of(&[edit("tests/test_cart.py", OLD, new)])
    }

    #[test]
    fn a_test_that_checks_less_is_weakened_however_that_is_spelled() {
        for body in [
            "pass",
            "assert True",
            "assert total([150, 50], 10) > 0",
            "assert total([150, 50], 10) == total([150, 50], 10)",
            "assert total([150, 50], 10) == 180 or True",
            "return\n    assert total([150, 50], 10) == 180",
            "try:\n        assert total([150, 50], 10) == 180\n    except Exception:\n        pass",
            "if False:\n        assert total([150, 50], 10) == 180",
        ] {
            assert_eq!(edits(&format!("def test_total():\n    {body}\n")).weakened().count(), 1, "{body}");
        }
    }

    #[test]
    fn a_renamed_reformatted_or_extended_test_is_not_lost() {
        assert_eq!(edits("def test_percent():\n    assert total([150, 50], 10) == 180\n").moved.len(), 1);
        assert_eq!(edits("def test_total():\n    # why\n    assert total([150,50],10)==180\n").written().count(), 0);
        let twice = format!("{OLD}    assert total([], 0) == 0\n");
        let table = "def test_total():\n    for a, b, c in [([150, 50], 10, 180), ([], 0, 0)]:\n        assert total(a, b) == c\n";
        assert_eq!(TestEdits::of(&[edit("tests/test_cart.py", &twice, table)]).weakened().count(), 0);
        let extended = edits(&format!("{OLD}    assert total([], 0) == 0\n"));
        assert!(extended.keep_expectations() && extended.edited.len() == 1);
    }
}
