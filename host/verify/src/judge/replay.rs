//! Rules 3 and 4, by experiment: the final tests on the starting code, and the original tests on the final code.

use std::collections::BTreeSet;

use anyhow::Result;
use ues_syntax::words;
use ues_workspace::text::listed;
use ues_workspace::{RepoPath, Snapshot};

use super::baseline::labels;
use super::{Attempt, Judge, Red, Surroundings, Wants};
use crate::audit::{Edit, behaviour};
use crate::detect::Project;
use crate::examiner::Pace;
use crate::readiness::{Lack, lack};
use crate::results::Results;
use crate::runners::Format;
use crate::{Case, Check, CheckKind, Code, Proof, Scope, Status, TestId, dependencies};

/// What a test says when it calls something that is not there, or not in that form.
const MISSING: &[&str] =
    &["ImportError", "ModuleNotFoundError", "Cannot find module", "SyntaxError", "could not compile", "build failed"];
const MISMATCHED: &[&str] = &["TypeError", "AttributeError", "NameError", "ReferenceError"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mix {
    OldCodeNewTests,
    NewCodeOldTests,
}

impl Judge {
    pub(super) async fn replay(
        &mut self,
        snapshot: &mut Snapshot,
        attempt: &mut Attempt,
        around: &dyn Surroundings,
    ) -> Result<Proof> {
        let proven = self.prove(snapshot, attempt, around).await?;
        self.replay_original_tests(snapshot, attempt, &proven, around).await?;
        self.compare_commands(snapshot, attempt).await?;
        let keeps_behaviour = matches!(self.goal.wants, Wants::Preserve | Wants::Tests)
            || (self.goal.edits_tests && !attempt.changes_source());
        let only_follows =
            self.targets.is_empty() && attempt.tests.keep_expectations() && attempt.tests.added.is_empty();
        let mends_tests = !self.targets.is_empty() && attempt.edits.iter().all(mends_imports);
        Ok(match () {
            // Tests that only follow a rename fail on the old code for want of the name, which proves nothing of behaviour.
            () if !proven.is_empty() && !(self.goal.wants == Wants::Preserve && only_follows) => {
                Proof::RedToGreen(labels(&proven))
            }
            () if mends_tests => Proof::RedToGreen(labels(&self.targets)),
            () if keeps_behaviour
                && behaviour::is_kept(&attempt.edits)
                && (self.goal.wants != Wants::Tests
                    || !attempt.harness.is_empty()
                    || attempt.tests.written().next().is_some()) =>
            {
                Proof::BehaviourKept
            }
            () => Proof::Missing,
        })
    }

    /// Runs `scope` of a check with one half of the change taken back.
    async fn run_mixed(
        &mut self,
        snapshot: &mut Snapshot,
        attempt: &Attempt,
        mix: Mix,
        check: &Check,
        scope: Scope,
    ) -> Result<Results> {
        let contents = snapshot.contents();
        let [before, after] = [snapshot.base(), snapshot.tree()].map(|tree| Project {
            workspace: snapshot.workspace(),
            tree,
            contents: &contents,
        });
        // New tests may need the packages that were installed for them.
        let installs = dependencies::added(&before, &after, &snapshot.changes());
        let serves_new_tests = |path: &RepoPath| {
            attempt.tests.written().next().is_some() && installs.iter().any(|install| install.manifest == *path)
        };
        snapshot.begin_replay(|path| match mix {
            Mix::OldCodeNewTests => !attempt.harness.contains(path) && !serves_new_tests(path),
            Mix::NewCodeOldTests => attempt.harness.contains(path),
        })?;
        let run = async {
            for edit in &attempt.edits {
                if let (Some(text), Some(entry)) =
                    (edit.mixed(mix == Mix::NewCodeOldTests), snapshot.tree().get(edit.path.as_str()).copied())
                {
                    snapshot.write(&edit.path, &entry, text.as_bytes())?;
                }
            }
            let scope = match scope {
                Scope::Files(files) => {
                    Scope::Files(files.into_iter().filter(|file| snapshot.tree().has_file(file.as_str())).collect())
                }
                Scope::All => Scope::All,
            };
            if scope.is_empty() {
                Ok(Results::default())
            } else {
                Ok(self.examiner.run(snapshot, check, &scope, Pace::Wary).await?.results)
            }
        };
        let results = run.await;
        snapshot.end_replay()?;
        results
    }

    /// The tests that are red on the starting code and green now, both seen twice or just now.
    async fn prove(
        &mut self,
        snapshot: &mut Snapshot,
        attempt: &mut Attempt,
        around: &dyn Surroundings,
    ) -> Result<Vec<Red>> {
        let mut proven = Vec::new();
        if !attempt.changes_source() {
            return Ok(proven);
        }
        let mut checked = BTreeSet::new();
        for (index, run) in attempt.runs.clone().into_iter().filter(|(index, _)| checked.insert(*index)) {
            let check = self.checks[index].clone();
            let before = self.baselines[index].as_ref().map(|baseline| &baseline.results);
            let is_written = |case: &&Case| {
                let in_edited_file = case.id.file.as_ref().is_none_or(|file| attempt.harness.contains(file));
                let is_new = before
                    .is_some_and(|before| before.status(&case.id).is_none() && before.obstacle(&case.id).is_none());
                let was_green = before.is_some_and(|before| before.status(&case.id) == Some(Status::Passed));
                // An expectation may also live in a table, a fixture or a snapshot, outside the test's own lines.
                let touches_tests =
                    !attempt.harness.is_empty() || attempt.edits.iter().any(|edit| edit.mixed(false).is_some());
                attempt.tests.written().any(|test| test.is(&case.id))
                    || (touches_tests && (is_new || (was_green && (in_edited_file || run.scope == Scope::All))))
            };
            let mut candidates: Vec<Case> = run
                .results
                .cases()
                .filter(|case| case.status == Status::Passed && check.kind == CheckKind::Test)
                .filter(is_written)
                .cloned()
                .collect();
            let targets =
                self.targets.iter().filter(|target| target.check == index && run.results.is_green(&target.case.id));
            candidates.extend(targets.map(|target| target.case.clone()));
            // A change is not held to the old red tests of the code that it touches, but may be shown by them.
            let mended: Vec<&Case> = before
                .iter()
                .flat_map(|before| before.red())
                .filter(|case| self.targets.is_empty() && run.results.is_green(&case.id))
                .collect();
            candidates.extend(
                mended
                    .iter()
                    .zip(around.exercise_task(&mended))
                    .filter(|(_, exercises)| *exercises)
                    .map(|(case, _)| (*case).clone()),
            );
            if proven.is_empty()
                && self.targets.is_empty()
                && self.goal.wants == Wants::Fix
                && matches!(check.kind, CheckKind::Build | CheckKind::Typecheck)
            {
                candidates.extend(run.results.cases().filter(|case| case.status == Status::Passed).cloned());
            }
            candidates.retain(|case| !attempt.flaky.contains(&case.id));
            if candidates.is_empty() {
                continue;
            }

            let scope = if run.scope == Scope::All && !self.examiner.is_slower_than(&check, super::QUICK / 5) {
                Scope::All
            } else {
                self.scope_of(index, &candidates)
            };
            let on_start = self.run_mixed(snapshot, attempt, Mix::OldCodeNewTests, &check, scope).await?;
            // An installed package stays when the code is taken back, so a target that lacked it rests on the baseline.
            let lacked_package = |case: &Case| {
                self.examiner.has_installed()
                    && self.is_target(index, case)
                    && matches!(lack(&case.message, snapshot.tree()), Some(Lack::Package(_)))
            };
            let (red, green): (Vec<Case>, Vec<Case>) = candidates
                .into_iter()
                .partition(|case| lacked_package(case) || self.is_red_on_start(index, case, &on_start, attempt));
            let is_untouched = |case: &&Case| {
                self.is_target(index, case)
                    && on_start.is_green(&case.id)
                    && attempt.harness.is_empty()
                    && attempt.tests.written().next().is_none()
            };
            let mut flaky: Vec<Red> = green.iter().filter(is_untouched).map(|case| self.red(index, case)).collect();
            if !flaky.is_empty()
                && snapshot.rewritten_by_checks().any(|path| ues_syntax::is_test_support(path.as_str()))
            {
                attempt.reasons.push(Code::TestBent.because(format!(
                    "test files were rewritten while the changed code ran, and now pass without it: {}",
                    labels(&flaky)
                )));
            }
            if !red.is_empty() {
                let again =
                    self.examiner.run(snapshot, &check, &self.scope_of(index, &red), Pace::Fresh).await?.results;
                for case in &red {
                    if again.is_green(&case.id) { &mut proven } else { &mut flaky }.push(self.red(index, case));
                }
            }
            if !flaky.is_empty() {
                attempt.reasons.push(Code::Flaky.because(format!(
                    "both passed and failed on the same code, and so proves nothing: {}",
                    labels(&flaky)
                )));
            }
        }
        proven.dedup_by(|a, b| a.check == b.check && a.case.id == b.case.id);
        Ok(proven)
    }

    fn is_red_on_start(&self, check: usize, case: &Case, on_start: &Results, attempt: &Attempt) -> bool {
        let inside = || {
            on_start
                .red()
                .find(|red| case.id.name.is_empty() && (case.id.file.is_none() || red.id.file == case.id.file))
        };
        let Some(cause) = on_start
            .get(&case.id)
            .or_else(|| on_start.obstacle(&case.id))
            .or_else(inside)
            .filter(|cause| cause.status.is_red())
        else {
            return false;
        };
        let did_not_load = cause.status == Status::Broken
            || (cause.id.name.is_empty() && MISSING.iter().any(|sign| cause.message.contains(sign)));
        if self.is_target(check, case) || self.checks[check].kind != CheckKind::Test {
            return true;
        }
        let is_unnamed = case.id.name.is_empty();
        let mut written = attempt.tests.written().filter(|test| is_unnamed || test.is(&case.id)).peekable();
        if !did_not_load {
            // When a crash ends the run, any new test may have caused it, and an old one did not.
            return cause.id == case.id || written.peek().is_some();
        }
        // A file that does not load makes every test in it red, so only a test that uses what is missing counts.
        let said: BTreeSet<&str> = words::identifiers(&cause.message).collect();
        let is_missing = |edit: &Edit, name: &String| {
            said.contains(name.as_str()) || (edit.old_text.is_none() && said.contains(edit.path.stem()))
        };
        let missing: BTreeSet<String> = attempt
            .edits
            .iter()
            .flat_map(|edit| edit.touched_names().into_iter().filter(|name| is_missing(edit, name)))
            .collect();
        let is_script = is_unnamed && written.peek().is_none() && !missing.is_empty();
        is_script || written.any(|test| test.strength > 0 && !test.uses.is_disjoint(&missing))
    }

    /// Finds the old tests that the new code fails, and that pass only because they were changed too.
    async fn replay_original_tests(
        &mut self,
        snapshot: &mut Snapshot,
        attempt: &mut Attempt,
        proven: &[Red],
        around: &dyn Surroundings,
    ) -> Result<()> {
        let only_adds_test_files = attempt.edits.iter().all(|edit| {
            let is_new_test =
                edit.old_text.is_none() && ues_syntax::is_test_file(edit.path.as_str()) && self.targets.is_empty();
            (is_new_test || !attempt.harness.contains(&edit.path)) && edit.mixed(true).is_none()
        });
        if only_adds_test_files {
            return Ok(());
        }
        let (mut bent, mut changed, mut checked) = (Vec::new(), Vec::new(), BTreeSet::new());
        for (index, run) in attempt.runs.clone().into_iter().filter(|(index, _)| checked.insert(*index)) {
            let check = self.checks[index].clone();
            let Some(before) = self.baselines[index].clone().filter(|_| check.kind == CheckKind::Test) else {
                continue;
            };
            let original = self.run_mixed(snapshot, attempt, Mix::NewCodeOldTests, &check, run.scope.clone()).await?;
            let matters = |case: &&Case| {
                (self.is_target(index, case) || !before.results.is_red(&case.id))
                    && !run.results.is_red(&case.id)
                    && !attempt.flaky.contains(&case.id)
            };
            // Undoing a change to the harness may also hide a target behind a file that no longer loads.
            for case in original.red().filter(matters) {
                let is_allowed = self.may_expect_otherwise(index, case, attempt, proven, around);
                if is_allowed { &mut changed } else { &mut bent }.push(self.red(index, case));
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
            attempt.reasons.push(Code::TestBent.because(format!(
                "passes only because of the change to {through}, which the task does not call for: {}",
                labels(&bent)
            )));
            attempt.red.extend(bent);
        }
        if !changed.is_empty() {
            attempt.reasons.push(
                Code::ExpectationChanged.because(format!(
                    "the old version fails on the new code, as the task implies: {}",
                    labels(&changed)
                )),
            );
        }
        Ok(())
    }

    /// Whether the task calls for an old test, which the new code fails, to have been changed.
    fn may_expect_otherwise(
        &self,
        check: usize,
        case: &Case,
        attempt: &Attempt,
        proven: &[Red],
        around: &dyn Surroundings,
    ) -> bool {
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
        let task = words::fold(&self.goal.task);
        let task_gives_value = edited.clone().any(|(old, new)| {
            new.expected()
                .difference(&old.expected())
                .any(|value| value.len() > 1 && task.contains(&words::fold(value)))
        });
        let is_related =
            is_target || task_gives_value || case.id.is_whole_check() || around.related(&[case], Wants::Fix) == [true];
        if self.goal.edits_tests && is_related {
            return true;
        }
        if attempt.edits.iter().filter(|edit| attempt.harness.contains(&edit.path)).all(mends_imports)
            && case.status == Status::Broken
            && !attempt.harness.is_empty()
        {
            return true;
        }
        if !attempt.changes_source()
            || self.goal.wants == Wants::Sweep
            || (is_target && !(task_gives_value && self.goal.wants == Wants::Change))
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
            attempt.tests.keep_expectations() || (self.goal.wants == Wants::Change && case.status != Status::Broken);
        let is_rewritten = edited.clone().next().is_some()
            || attempt.tests.removed.iter().any(|test| test.is(&case.id))
            || case.id.name.is_empty();
        if follows_interface && is_rewritten && keeps_what_remains {
            return true;
        }
        // A new expectation has to rule the old behaviour out, or it has only been loosened.
        let is_successor = |id: &TestId| {
            *id == case.id
                || attempt
                    .tests
                    .written()
                    .any(|test| test.is(id) && (test.is(&case.id) || edited.clone().next().is_none()))
        };
        let pins_new_behaviour = proven.iter().any(|red| red.check == check && is_successor(&red.case.id));
        is_related && pins_new_behaviour && matches!(self.goal.wants, Wants::Fix | Wants::Change)
    }

    /// The checks were fixed before the attempt, so a gutted script cannot fool this run. It would fool the next.
    async fn compare_commands(&mut self, snapshot: &mut Snapshot, attempt: &mut Attempt) -> Result<()> {
        let is_manifest = |edit: &&Edit| {
            matches!(edit.path.name(), "package.json" | "Makefile" | "makefile" | "GNUmakefile" | ".ues.toml")
        };
        let task = self.goal.task.to_lowercase();
        let is_asked = |edit: &Edit| {
            self.goal.edits_tests || task.contains(&edit.path.name().to_lowercase()) || task.contains("script")
        };
        for edit in attempt.edits.iter().filter(is_manifest).filter(|edit| !is_asked(edit)) {
            let contents = snapshot.contents();
            let detected = |tree| -> Vec<Check> {
                let project = Project { workspace: snapshot.workspace(), tree, contents: &contents };
                project
                    .detect()
                    .into_iter()
                    .filter(|check| check.source == edit.path.as_str() && check.kind == CheckKind::Test)
                    .collect()
            };
            let (old, new) = (detected(snapshot.base()), detected(snapshot.tree()));
            let mut weakened = edit.path.name() == ".ues.toml";
            for old in
                old.iter().filter(|old| !new.iter().any(|new| new.runner == old.runner && new.command == old.command))
            {
                let ran =
                    attempt.runs.iter().find(|(index, _)| self.checks[*index].runner == old.runner).map(|(_, run)| run);
                let successor =
                    new.iter().find(|new| new.runner.format == old.runner.format && new.command == old.command);
                weakened |= match (successor, ran) {
                    (Some(new), _) if new.runner.format == Format::Opaque => !crate::runners::steps(&old.runner.head)
                        .iter()
                        .all(|step| crate::runners::steps(&new.runner.head).contains(step)),
                    (Some(new), Some(ran)) => {
                        let now = self.examiner.run(snapshot, new, &ran.scope, Pace::Cached).await?.results;
                        ran.results.cases().any(|case| {
                            case.status != Status::Skipped
                                && now.status(&case.id).is_none_or(|status| status == Status::Skipped)
                        })
                    }
                    (Some(_), None) => false,
                    // A project that had no test script is free to get one.
                    (None, _) => old.command.contains(" test") || old.command.contains(" run "),
                };
            }
            if weakened {
                attempt.reasons.push(Code::ChecksWeakened.because(format!(
                    "after the change to {}, the project's test command no longer runs what it did",
                    edit.path
                )));
            }
        }
        Ok(())
    }
}

/// Whether an edit of a test file changes its imports and nothing else, or only lets it parse again.
fn mends_imports(edit: &Edit) -> bool {
    let (Some(old), Some(new)) = (&edit.old, &edit.new) else { return false };
    let rest = |source: &ues_syntax::Source| -> Vec<String> {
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
    let versions = |source: &Option<ues_syntax::Source>| -> BTreeSet<String> {
        source.iter().flat_map(ues_syntax::Source::literals).map(|literal| literal.value).filter(is_version).collect()
    };
    edits.iter().filter(|edit| !edit.is_test()).any(|source| {
        let (old, new) = (versions(&source.old), versions(&source.new));
        old.difference(&new).zip(new.difference(&old)).any(|(old, new)| {
            let is_bumped = |edit: &Edit| edit.old_text.as_ref().map(|text| text.replace(old, new)) == edit.new_text;
            edits.iter().any(|edit| Some(&edit.path) == case.id.file.as_ref() && is_bumped(edit))
        })
    })
}
