//! Rule 3: a test that is red on the starting code, and green now.

use std::collections::BTreeSet;

use anyhow::Result;
use ues_core::{Case, Code, RedThenGreen, Results, Status};
use ues_lang::readiness::{Lack, lack};
use ues_lang::{CheckKind, Scope, words};

use super::failing::{headline, labels};
use super::replay::{MISSING, Mix};
use super::{Attempt, Failing, Judge, Wants};
use crate::audit::Edit;
use crate::check_runner::Pace;

const MAX_SHOWN: usize = 3;

impl Judge {
    /// The tests that are red on the starting code and green now, both seen twice or just now.
    pub(super) async fn prove(&mut self, attempt: &mut Attempt) -> Result<Vec<Failing>> {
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
            // A check that names no tests cannot be tied to the task, but the change that mends it can.
            let is_about_task = || {
                let files = self.relations.task_files();
                attempt.sources().iter().any(|edit| files.contains(&edit.path))
            };
            candidates.extend(
                mended
                    .iter()
                    .zip(self.relations.exercise_task(&mended))
                    .filter(|(case, exercises)| {
                        *exercises || !self.spec.is_stated || case.id.is_whole_check() && is_about_task()
                    })
                    .map(|(case, _)| (*case).clone()),
            );
            if proven.is_empty()
                && self.targets.is_empty()
                && self.spec.wants == Wants::Fix
                && matches!(check.kind, CheckKind::Build | CheckKind::Typecheck)
            {
                candidates.extend(run.results.cases().filter(|case| case.status == Status::Passed).cloned());
            }
            candidates.retain(|case| !attempt.flaky.contains(&case.id));
            if candidates.is_empty() {
                continue;
            }

            let is_new = |case: &Case| before.is_none_or(|before| before.status(&case.id) != Some(Status::Passed));
            let likely =
                candidates.iter().filter(|it| is_new(it) || attempt.tests.written().any(|test| test.is(&it.id)));
            let (likely, is_slow) = (Vec::from_iter(likely.cloned()), self.is_worth_narrowing(&check));
            let whole =
                if run.scope == Scope::All && !is_slow { Scope::All } else { self.scope_of(index, &candidates) };
            // In a slow suite, the likely tests are tried alone first. One of them may need the tests before it.
            let alone =
                Some(self.only(index, &likely)).filter(|it| is_slow && *it != whole && attempt.stays_within_tests());
            let mut found = (Vec::new(), Vec::new());
            if let Some(scope) = alone.filter(|scope| !scope.is_empty()) {
                found = self.red_then_green(index, likely, scope, attempt).await?;
            }
            if found.0.is_empty() || !found.1.is_empty() {
                found = self.red_then_green(index, candidates, whole, attempt).await?;
            }
            let (steady, flaky) = found;
            proven.extend(steady);
            if !flaky.is_empty() {
                let message =
                    format!("both passed and failed on the same code, and so proves nothing: {}", labels(&flaky));
                attempt.reasons.push(Code::Flaky.because(message));
            }
        }
        proven.dedup_by(|a, b| a.check == b.check && a.case.id == b.case.id);
        Ok(proven)
    }

    /// Those of `candidates` that are red on the starting code and green once more on the final code, and the flaky ones.
    async fn red_then_green(
        &mut self,
        index: usize,
        candidates: Vec<Case>,
        scope: Scope,
        attempt: &mut Attempt,
    ) -> Result<(Vec<Failing>, Vec<Failing>)> {
        let (check, mut proven) = (self.checks[index].clone(), Vec::new());
        // A test that turns with each run is seen only by two runs of the same code in a row.
        let own = if scope == Scope::All { self.scope_of(index, &candidates) } else { scope.clone() };
        let again = self.runner.run(&attempt.change.tree, &check, &own, Pace::Again).await?;
        let Some(start) = self.run_mixed(attempt, Mix::OldCodeNewTests, &check, scope).await? else {
            return Ok(Default::default());
        };
        let (on_start, mut shown) = (&start.results, Vec::new());
        // An installed package stays when the code is taken back, so a target that lacked it rests on the baseline.
        let lacked_package = |case: &Case| {
            self.runner.has_installed()
                && self.is_target(index, case)
                && matches!(lack(&case.message, &attempt.change.tree), Some(Lack::Package(_)))
        };
        let (red, green): (Vec<Case>, Vec<Case>) = candidates
            .into_iter()
            .partition(|case| lacked_package(case) || self.is_red_on_start(index, case, on_start, attempt));
        let is_untouched = |case: &&Case| {
            self.is_target(index, case)
                && on_start.is_green(&case.id)
                && attempt.harness.is_empty()
                && attempt.tests.written().next().is_none()
        };
        let mut flaky: Vec<Failing> = green.iter().filter(is_untouched).map(|case| self.red(index, case)).collect();
        // A test whose name differs in each run cannot be followed, and is not flaky for that.
        let is_followed = |case: &&Case| !again.results.has_twin_of(case, on_start);
        flaky.extend(
            green.iter().filter(|it| again.results.is_red(&it.id) && !is_untouched(it)).map(|it| self.red(index, it)),
        );
        for case in red.iter().filter(is_followed) {
            if !again.results.is_green(&case.id) {
                flaky.push(self.red(index, case));
                continue;
            }
            let (failure, test) = (on_start.failure_of(&case.id).unwrap_or(case), self.red(index, case));
            let [red_output, green_output] = [&start, &again].map(|run| run.receipt.claim().output);
            shown.push(RedThenGreen {
                test: test.label.clone(),
                failure: headline(&failure.message),
                red_output,
                green_output,
            });
            proven.push(test);
        }
        attempt.account.proof = shown.into_iter().take(MAX_SHOWN).collect();
        Ok((proven, flaky))
    }

    fn is_red_on_start(&self, check: usize, case: &Case, on_start: &Results, attempt: &Attempt) -> bool {
        let Some(cause) = on_start.failure_of(&case.id) else { return false };
        let had_begun = cause.id.name.is_empty()
            && cause.id.file.is_some()
            && on_start.cases().any(|it| it.id.file == cause.id.file && it.status == Status::Passed);
        let did_not_load = (cause.status == Status::Broken && !had_begun)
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
            .flat_map(|edit| {
                edit.touched_names().into_iter().chain(edit.new_names()).filter(|name| is_missing(edit, name))
            })
            .collect();
        let is_script = is_unnamed && written.peek().is_none() && !missing.is_empty();
        is_script || written.any(|test| test.strength > 0 && !test.reaches.is_disjoint(&missing))
    }
}
