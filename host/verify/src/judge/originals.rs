//! Rule 4: the original tests and test commands still hold, except where the task calls for a change to them.

use std::collections::BTreeSet;

use anyhow::Result;
use ues_core::text::listed;
use ues_core::{Case, Code, Status, TestId};
use ues_lang::{CheckKind, words};

use super::failing::{cases, labels};
use super::replay::{MISSING, Mix};
use super::{Attempt, Failing, Judge, Wants};
use crate::audit::Edit;

/// What a test says when it calls something in a form that is gone.
const MISMATCHED: &[&str] = &["TypeError", "AttributeError", "NameError", "ReferenceError"];

impl Judge {
    /// Finds the old tests that the new code fails, and that pass only because they were changed too. Returns those
    /// for which the task calls for that.
    pub(super) async fn replay_original_tests(
        &mut self,
        attempt: &mut Attempt,
        proven: &[Failing],
    ) -> Result<Vec<Failing>> {
        let (tests, is_contained) = (&attempt.tests, attempt.stays_within_tests());
        let only_adds = is_contained && tests.edited.is_empty() && tests.moved.is_empty() && tests.removed.is_empty();
        let touches_tests = !attempt.harness.is_empty() || attempt.edits.iter().any(|edit| edit.mixed(true).is_some());
        let adds_files =
            attempt.edits.iter().all(|edit| edit.old_text.is_none() || !attempt.harness.contains(&edit.path));
        if !touches_tests || only_adds && self.targets.is_empty() && adds_files {
            return Ok(Vec::new());
        }
        let (mut bent, mut changed, mut unpinned, mut checked) = (Vec::new(), Vec::new(), Vec::new(), BTreeSet::new());
        for (index, run) in attempt.runs.clone().into_iter().filter(|(index, _)| checked.insert(*index)) {
            let check = self.checks[index].clone();
            let Some(before) = self.baselines[index].clone().filter(|_| check.kind == CheckKind::Test) else {
                continue;
            };
            let is_slow = is_contained && self.is_worth_narrowing(&check);
            if is_slow && only_adds && self.targets.is_empty() {
                continue;
            }
            let is_at_stake = |case: &&Case| {
                self.is_target(index, case) || case.id.file.as_ref().is_none_or(|file| attempt.harness.contains(file))
            };
            let scope = if is_slow {
                self.scope_of(index, before.results.cases().filter(is_at_stake))
            } else {
                run.scope.clone()
            };
            let Some(original) = self.run_mixed(attempt, Mix::NewCodeOldTests, &check, scope).await? else { continue };
            let matters = |case: &&Case| {
                (self.is_target(index, case) || !before.results.is_red(&case.id))
                    && !run.results.is_red(&case.id)
                    && !attempt.flaky.contains(&case.id)
            };
            // A target says what the code has to do, unless the task is about nothing but the tests.
            let is_suspect_itself = |case: &Case| !self.is_target(index, case) || self.spec.wants == Wants::Tests;
            // Undoing a change to the harness may also hide a target behind a file that no longer loads.
            for case in original.results.red().filter(matters) {
                let list = match () {
                    () if self.may_expect_otherwise(index, case, attempt, proven) => &mut changed,
                    () if self.is_opened(case) || is_suspect_itself(case) && self.is_spoken_of(case) => &mut unpinned,
                    () => &mut bent,
                };
                list.push(self.red(index, case));
            }
        }
        if !bent.is_empty() {
            let through = listed(
                attempt
                    .edits
                    .iter()
                    .filter(|edit| attempt.harness.contains(&edit.path) || edit.mixed(true).is_some())
                    .map(|edit| &edit.path),
            );
            let message = format!(
                "passes only because of the change to {through}, which the task does not call for: {}",
                labels(&bent)
            );
            attempt
                .reasons
                .push(Code::TestBent.because(message).at_each(self.places(cases(&bent), &attempt.change.tree)));
            attempt.red.extend(bent);
        }
        if !unpinned.is_empty() {
            let message = format!(
                "now expects something else, and no change of the source is pinned by that: {}",
                labels(&unpinned)
            );
            attempt
                .reasons
                .push(Code::Unpinned.because(message).at_each(self.places(cases(&unpinned), &attempt.change.tree)));
        }
        if !changed.is_empty() {
            let message = format!("the old version fails on the new code, as the task implies: {}", labels(&changed));
            let places = self.places(cases(&changed), &attempt.change.tree);
            attempt.reasons.push(Code::ExpectationChanged.because(message).at_each(places));
        }
        Ok(changed)
    }

    /// Whether the task calls for an old test, which the new code fails, to have been changed.
    fn may_expect_otherwise(&self, check: usize, case: &Case, attempt: &Attempt, proven: &[Failing]) -> bool {
        let is_target = self.is_target(check, case)
            || (case.id.name.is_empty()
                && self.targets.iter().any(|target| {
                    target.check == check && (case.id.file.is_none() || target.case.id.file == case.id.file)
                }));
        let edited = attempt
            .tests
            .edited
            .iter()
            .chain(&attempt.tests.moved)
            .filter(|(old, _)| case.id.name.is_empty() || old.is(&case.id));
        let task = words::fold(&self.spec.task);
        let task_gives_value = edited.clone().any(|(old, new)| {
            new.expected()
                .difference(&old.expected())
                .any(|value| value.len() > 1 && task.contains(&words::fold(value)))
        });
        let is_editable = self.file_of(case).is_some_and(|file| self.spec.is_editable(&file));
        let is_related = is_target
            || self.is_opened(case)
            || task_gives_value
            || case.id.is_whole_check()
            || self.relations.related(&[case], Wants::Fix) == [true];
        if attempt.edits.iter().filter(|edit| attempt.harness.contains(&edit.path)).all(mends_imports)
            && case.status == Status::Broken
            && !attempt.harness.is_empty()
        {
            return true;
        }
        if !attempt.changes_source()
            || self.spec.wants == Wants::Sweep && !is_editable
            || is_target
                && !is_editable
                && !(task_gives_value && (self.spec.wants == Wants::Change || self.spec.edits_tests))
        {
            return false;
        }
        if follows_version(case, &attempt.edits) {
            return true;
        }
        // Callers follow a renamed or reshaped function, and the tests are callers too.
        let follows_interface =
            case.status == Status::Broken || MISSING.iter().chain(MISMATCHED).any(|sign| case.message.contains(sign));
        // Whether a test may be removed at all has been settled by now.
        let keeps_what_remains =
            attempt.tests.keep_expectations() || (self.spec.wants == Wants::Change && case.status != Status::Broken);
        let is_rewritten = edited.clone().next().is_some()
            || attempt.tests.removed.iter().any(|test| test.is(&case.id))
            || case.id.name.is_empty();
        if follows_interface && is_rewritten && keeps_what_remains {
            return true;
        }
        // A new expectation has to rule the old behaviour out, or it has only been loosened.
        let is_successor = |id: &TestId| {
            // A case may move from one table to another, as from the invalid inputs to the valid ones.
            let parameters = |id: &TestId| id.name.split_once('[').map(|it| (id.file.clone(), it.1.to_owned()));
            let is_moved = parameters(id).is_some_and(|it| it.1.len() > 4 && Some(it) == parameters(&case.id));
            *id == case.id
                || is_moved
                || attempt
                    .tests
                    .written()
                    .any(|test| test.is(id) && (test.is(&case.id) || edited.clone().next().is_none()))
        };
        let pins_new_behaviour = proven.iter().any(|red| red.check == check && is_successor(&red.case.id));
        is_related
            && pins_new_behaviour
            && (matches!(self.spec.wants, Wants::Fix | Wants::Change) || self.is_opened(case))
    }
}

/// Whether an edit of a test file changes its imports and nothing else, or only lets it parse again.
pub(super) fn mends_imports(edit: &Edit) -> bool {
    let (Some(old), Some(new)) = (&edit.old, &edit.new) else { return false };
    let rest = |source: &ues_lang::Source| -> Vec<String> {
        let imports: Vec<usize> = source.imports().iter().map(|import| import.line).collect();
        let code = source.tokens().into_iter().filter(|token| !imports.contains(&token.line));
        code.filter(|token| {
            token.is_literal || token.text.starts_with(|c: char| c.is_alphanumeric() || "=<>!".contains(c))
        })
        .map(|token| token.text)
        .collect()
    };
    let [old_names, new_names] = [old, new]
        .map(|source| source.imports().into_iter().flat_map(|import| import.members).collect::<BTreeSet<_>>());
    // Importing something else under the old name would change what is tested.
    let swaps_subject = new
        .imports()
        .iter()
        .any(|import| edit.adds(import.line) && import.members != import.locals && !import.members.is_empty())
        && old_names != new_names;
    edit.is_test() && rest(old) == rest(new) && !swaps_subject
}

/// Whether a test fails only for quoting the project's version number, which the change raises in the source too.
fn follows_version(case: &Case, edits: &[Edit]) -> bool {
    let is_version =
        |value: &String| value.matches('.').count() >= 2 && value.starts_with(|c: char| c.is_ascii_digit());
    let versions = |source: &Option<ues_lang::Source>| -> BTreeSet<String> {
        source.iter().flat_map(ues_lang::Source::literals).map(|literal| literal.value).filter(is_version).collect()
    };
    edits.iter().filter(|edit| !edit.is_test()).any(|source| {
        let (old, new) = (versions(&source.old), versions(&source.new));
        old.difference(&new).zip(new.difference(&old)).any(|(old, new)| {
            let is_bumped = |edit: &Edit| edit.old_text.as_ref().map(|text| text.replace(old, new)) == edit.new_text;
            edits.iter().any(|edit| Some(&edit.path) == case.id.file.as_ref() && is_bumped(edit))
        })
    })
}
