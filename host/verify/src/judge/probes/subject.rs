//! A changed function, and the calls and the versions that it is probed with.

use std::ops::Range;

use ues_core::{OtherVersion, lines};
use ues_lang::probes::{self, Call, CheapEdit, Function, Probing, Reach, Trial, Value};
use ues_lang::{Excerpt, Source, words};

use crate::audit::Edit;

const NEAR: usize = 130;
const FAR: usize = 70;
/// Of the tests' own calls. New tests mostly come last.
const MAX_PINNED: usize = 200;
const SMALL_EDIT_TOKENS: usize = 8;
/// Limit: Code | Other fixes that probes try for a function | {} | Not tried
const MAX_EDITS: usize = 600;
const MAX_RIVAL_BYTES: usize = 4 << 20;
const MAX_COMMENT_LINES: usize = 60;

/// A changed file in a language that has probes.
pub(super) struct Target<'a> {
    pub edit: &'a Edit,
    pub new: &'a Source,
    pub probing: &'static dyn Probing,
    /// Those that are new, or differ by more than comments and layout.
    pub functions: Vec<Function>,
    pub old_functions: Vec<Function>,
}

/// What documentation or the task says that a call returns.
pub(super) struct Expectation {
    pub call: usize,
    pub value: Value,
    pub by: OtherVersion,
}

pub(super) struct Subject {
    pub function: Function,
    pub trial: Trial,
    /// How many of its calls, from the first, the function is surely meant for.
    pub near: usize,
    pub expectations: Vec<Expectation>,
    /// What made each of the trial's rivals.
    pub edits: Vec<CheapEdit>,
    /// Whether the change is itself a small edit of the old function, and no rewrite.
    pub is_small_edit: bool,
    /// The numbers that the change brings into the file.
    pub new_numbers: Vec<f64>,
}

/// What a function's rivals are made of.
pub(super) struct Rivalry<'a> {
    /// More versions of the file.
    pub others: &'a [String],
    /// Of the target's `excerpts` for it.
    pub edits: Vec<CheapEdit>,
}

fn numbers(source: &Source, lines: &Range<usize>) -> Vec<f64> {
    let literals = source.literals().into_iter().filter(|it| it.is_number && lines.contains(&it.line));
    literals.filter_map(|it| it.value.parse().ok()).filter(|it: &f64| it.is_finite()).collect()
}

impl<'a> Target<'a> {
    pub fn of(edit: &'a Edit) -> Option<Self> {
        let new = edit.new.as_ref()?;
        let probing = new.language.probing()?;
        let old_functions = edit.old.as_ref().map(|old| probing.functions(old)).unwrap_or_default();
        let (before, after) = (edit.old.as_ref().map(Source::skeleton).unwrap_or_default(), new.skeleton());
        let code = |bones: &[ues_lang::Bone], it: &Function| {
            Vec::from_iter(bones.iter().filter(|bone| it.lines.contains(&bone.line)).map(|bone| bone.text.clone()))
        };
        let mut functions = probing.functions(new);
        functions.retain(|it| {
            let mut namesakes = old_functions.iter().filter(|old| old.qualified_name() == it.qualified_name());
            !namesakes.any(|old| code(&before, old) == code(&after, it))
        });
        Some(Self { edit, new, probing, functions, old_functions })
    }

    /// `None` too where the name has several definitions, as a property or an overload has.
    pub fn former(&self, function: &Function) -> Option<&Function> {
        let mut namesakes = self.old_functions.iter().filter(|it| it.qualified_name() == function.qualified_name());
        namesakes.next().filter(|it| namesakes.next().is_none() && it.obstacle.is_none())
    }

    pub fn names_used(&self) -> impl Iterator<Item = &'a str> {
        let older = self.functions.iter().filter(|it| self.former(it).is_some());
        older.flat_map(|it| words::identifiers(&self.new.text[it.bytes.clone()]))
    }

    /// A recorded call has its default arguments filled in, so no probe would see them change.
    pub fn keeps_defaults(&self, function: &Function) -> bool {
        let old = self.edit.old.as_ref().zip(self.former(function));
        old.is_some_and(|(old, former)| former.defaults(old) == function.defaults(self.new))
    }

    /// Its own text, and the comment above it.
    fn documentation(&self, function: &Function) -> String {
        let others = self.probing.functions(self.new).into_iter().map(|it| it.lines.end);
        let start = others.filter(|end| *end <= function.lines.start).max().unwrap_or_default();
        let start = start.max(function.lines.start.saturating_sub(MAX_COMMENT_LINES));
        let lines = self.new.text.lines().take(function.lines.end).skip(start);
        Vec::from_iter(lines.map(|line| line.trim_start().trim_start_matches(['*', '/', '#']))).join("\n")
    }

    pub fn definition(&self, function: &Function) -> String {
        self.probing.definition(function, self.new, &self.new.text[function.bytes.clone()])
    }

    /// The helpers of an old function, and then itself.
    fn parts<'b>(&'b self, old: &Source, former: &'b Function) -> Vec<&'b Function> {
        let own = &old.text[former.bytes.clone()];
        let is_helper = |it: &&Function| {
            it.owner.is_none()
                && it.obstacle.is_none()
                && it.name != former.name
                && words::identifiers(own).any(|name| name == it.name)
        };
        self.old_functions.iter().filter(is_helper).take(3).chain([former]).collect()
    }

    /// The old code whose edits may rival a function.
    pub fn excerpts(&self, function: &Function) -> Vec<Excerpt> {
        let Some((old, former)) = self.edit.old.as_ref().zip(self.former(function)) else { return Vec::new() };
        self.parts(old, former)
            .iter()
            .filter_map(|it| old.excerpt(&self.edit.path, &it.name, it.bytes.clone()))
            .collect()
    }

    /// The other versions, and then the cheap edits, first those where the change was made.
    fn rivals(&self, old: &Source, former: &Function, rivalry: Rivalry) -> (Vec<CheapEdit>, Vec<String>) {
        let (parts, Rivalry { others, mut edits }) = (self.parts(old, former), rivalry);
        let hunks = lines::hunks(old.text.as_bytes(), self.new.text.as_bytes());
        let distance = |line: usize| {
            hunks.iter().map(|it| it.before.start.saturating_sub(line) + (line + 1).saturating_sub(it.before.end)).min()
        };
        edits.sort_by_key(|edit| distance(edit.line));
        let is_inside = |edit: &CheapEdit| {
            parts.iter().any(|it| it.bytes.start <= edit.bytes.start && edit.bytes.end <= it.bytes.end)
        };
        edits.splice(..0, others.iter().filter_map(|text| CheapEdit::between(&old.text, text)).filter(is_inside));
        edits.truncate(MAX_EDITS.min(MAX_RIVAL_BYTES / parts.iter().map(|it| it.bytes.len()).sum::<usize>().max(1)));
        let text = |edit: &CheapEdit| {
            let each =
                parts.iter().map(|it| self.probing.definition(it, old, &edit.within(&old.text, it.bytes.clone())));
            each.collect()
        };
        let texts = edits.iter().map(text).collect();
        (edits, texts)
    }

    /// `texts` are the task and the project's own documentation.
    pub fn subject(
        &self,
        function: &Function,
        recorded: &[Call],
        (task, docs): (&str, &str),
        rivalry: Option<Rivalry>,
    ) -> Subject {
        let mut calls = recorded[recorded.len().saturating_sub(MAX_PINNED)..].to_vec();
        let (pinned, mut expectations) = (calls.len(), Vec::new());
        let documented = probes::documented(&format!("{}\n\n{docs}", self.documentation(function)), &function.name);
        let examples =
            [(OtherVersion::Task, probes::requested(task, &function.name)), (OtherVersion::Documentation, documented)];
        for (by, examples) in examples.into_iter().filter(|_| function.owner.is_none()) {
            for example in examples {
                // Where the tests make the very call, they say what is right.
                let expected =
                    example.expected.filter(|_| by == OtherVersion::Task || !recorded.contains(&example.call));
                expectations.extend(expected.map(|value| Expectation { call: calls.len(), value, by }));
                calls.push(example.call);
            }
        }
        let old = self.edit.old.as_ref().zip(self.former(function));
        let mut constants = numbers(self.new, &function.lines);
        constants.extend(old.iter().flat_map(|(old, former)| numbers(old, &former.lines)));
        let [near, far] = [(Reach::Near, NEAR), (Reach::Far, FAR)]
            .map(|(reach, count)| probes::varied(&calls, &constants, reach, count));
        calls.extend(near);
        let near = calls.len();
        calls.extend(Vec::from_iter(far.into_iter().filter(|call| !calls.contains(call))));

        let known = self.edit.old.as_ref().map(|old| numbers(old, &(0..usize::MAX))).unwrap_or_default();
        let mut new_numbers = numbers(self.new, &(0..usize::MAX));
        new_numbers.retain(|number| !known.contains(number) && number.abs() > 2.0);
        let (edits, rivals) =
            old.zip(rivalry).map(|((old, former), rivalry)| self.rivals(old, former, rivalry)).unwrap_or_default();
        let is_small_edit = old.is_some_and(|(old, former)| {
            let [before, after] = [(old, former), (self.new, function)].map(|(source, it)| {
                let tokens = source.tokens().into_iter().filter(|token| it.lines.contains(&token.line));
                Vec::from_iter(tokens.map(|token| token.text.replace('\n', " "))).join("\n")
            });
            let hunks = lines::hunks(before.as_bytes(), after.as_bytes());
            hunks.iter().map(|it| it.before.len().max(it.after.len())).sum::<usize>() <= SMALL_EDIT_TOKENS
        });
        let (name, owner, new) = (function.name.clone(), function.owner.clone(), self.definition(function));
        let old = old.map(|(old, former)| self.probing.definition(former, old, &old.text[former.bytes.clone()]));
        let trial = Trial { name, owner, calls, pinned, new, old, rivals };
        Subject { function: function.clone(), trial, near, expectations, edits, is_small_edit, new_numbers }
    }
}
