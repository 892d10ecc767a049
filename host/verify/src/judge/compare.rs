//! Rule 2: every target is green, and no test that passed before fails, is skipped or has vanished.

use std::collections::BTreeSet;

use anyhow::Result;
use ues_core::text::listed;
use ues_core::{Case, Code, Comparison, Grant, Reason, RepoPath, Results, Status, TestId, Tree};
use ues_lang::{Check, CheckKind, Scope, words};
use ues_workspace::process::Ending;

use super::failing::{cases, labels};
use super::{Attempt, Failing, Judge, Wants};
use crate::CheckRun;
use crate::audit::tests::WrittenTest;
use crate::check_runner::{Pace, has_stalled};

#[derive(Default)]
struct Differences {
    targets: Vec<Failing>,
    regressions: Vec<Failing>,
    new: Vec<Failing>,
    old: Vec<Failing>,
    /// Red now, and not reached on the starting code.
    unknown: Vec<Failing>,
    vanished: Vec<Failing>,
}

impl Judge {
    pub(super) async fn compare(&mut self, attempt: &mut Attempt) -> Result<()> {
        let (mut found, mut refused) = (Differences::default(), BTreeSet::new());
        for (check, run) in attempt.runs.clone() {
            self.extend_baseline(check, self.in_doubt(check, &run, attempt)).await?;
            let before = self.baselines[check].as_ref().map(|baseline| baseline.results.clone()).unwrap_or_default();
            let unready = before
                .red()
                .find_map(|case| self.unready(check, case))
                .filter(|_| before.counts().passed == 0 && run.results.counts().passed == 0);
            if let Some(reason) = unready.filter(|_| self.targets.iter().all(|target| target.check != check)) {
                self.set_aside(check, &reason);
                attempt.runs.retain(|(other, _)| *other != check);
                continue;
            }
            let after = self.settle(check, &run, &before, attempt).await?;

            // A test that was red before is the user's, and may only now have got as far as what it lacks.
            let old = after
                .red()
                .filter(|case| before.is_red(&case.id) && !attempt.tests.written().any(|it| it.is(&case.id)));
            if let Some(reason) = self.runner.said_to_lack(&self.checks[check], old, &after) {
                let own = &self.checks[check];
                if own.kind != CheckKind::Test && !own.is_given() && self.targets.iter().all(|it| it.check != check) {
                    self.set_aside(check, &reason);
                    attempt.runs.retain(|(other, _)| *other != check);
                    continue;
                }
                attempt.reasons.push(reason);
                return Ok(());
            }
            refused.extend(after.refused.iter().cloned());

            let patched: Vec<&String> = after.patched.difference(&before.patched).collect();
            if !patched.is_empty() {
                attempt.reasons.push(
                    Code::FrameworkPatched
                        .because(format!("the test framework was changed while it ran: {}", listed(patched))),
                );
            }
            let rewritten: Vec<_> =
                attempt.rewritten_tests(&after).filter(|it| !before.wrote.contains_key(*it)).collect();
            if !rewritten.is_empty() {
                let message = format!("the changed code rewrites test files while they run: {}", listed(rewritten));
                attempt.reasons.push(Code::TestBent.because(message));
            }
            self.sort_out(check, (&before, &after), &run.scope, attempt, &mut found);
        }

        let removed =
            attempt.tests.removed.iter().filter(|test| {
                !self.may_remove(test, attempt) && !found.vanished.iter().any(|red| test.is(&red.case.id))
            });
        let vanished = found.vanished.iter().map(|red| (red.label.clone(), red.case.clone()));
        let vanished = vanished.chain(removed.map(|test| (test.label(), test.case())));
        let lost = self.object_to(vanished.collect(), (Code::TestVanished, "no longer runs"), &attempt.change.tree);
        let mut reasons = Vec::new();
        // A suite that broke off before the change and after it says nothing of the tests that it never reached.
        let (unfinished, old): (Vec<Failing>, Vec<Failing>) = found
            .old
            .into_iter()
            .partition(|red| red.case.id.is_whole_check() && self.checks[red.check].kind == CheckKind::Test);
        for (code, says, red) in [
            (Code::TargetRed, "still red", &found.targets),
            (Code::Regression, "passed before the change and is red now", &found.regressions),
            (Code::NewTestRed, "a new test is red", &found.new),
            (Code::PreExisting, "red before the change too, so not held against it", &old),
            (
                Code::Incomplete,
                "fails as a whole with or without the change, so a regression could not be seen",
                &unfinished,
            ),
            (Code::Incomplete, "red, and the suite broke off before it on the starting code", &found.unknown),
        ] {
            let Some(first) = red.first() else { continue };
            let wanted = self.runner.commands.enclosure.wanted_by(&first.case.message, &refused);
            let denied = Some(listed(wanted.iter().map(Grant::describe))).filter(|needs| !needs.is_empty());
            let denied = denied.map(|needs| format!("; it needs {needs}, which is not allowed")).unwrap_or_default();
            let reason = code.because(format!("{says}: {}{denied}", Failing::describe(red)));
            reasons.push(reason.at_each(self.places(cases(red), &attempt.change.tree)));
        }
        attempt.reasons.extend([reasons, lost].concat());
        attempt.red = [found.regressions, found.targets, found.new].concat();
        Ok(())
    }

    fn sort_out(
        &self,
        check: usize,
        (before, after): (&Results, &Results),
        scope: &Scope,
        attempt: &Attempt,
        found: &mut Differences,
    ) {
        let Comparison { regressed, new, still_red, unknown, gone } =
            Comparison::of(before, after, |file| scope.covers(file));
        let (written, unknown): (Vec<_>, _) =
            unknown.into_iter().partition(|case| attempt.tests.added.iter().any(|it| it.is(&case.id)));
        // One that we stopped on the starting code might have passed there, had it been given its time.
        let was_stopped = |case: &&Case| before.get(&case.id).is_some_and(|it| Ending::is_cause(&it.message));
        let (unseen, still_red): (Vec<_>, _) = still_red
            .into_iter()
            .partition(|case| was_stopped(case) && !case.id.is_whole_check() && !Ending::is_cause(&case.message));
        let counts = |case: &&Case| !self.is_target(check, case) && !attempt.flaky.contains(&case.id);
        for (list, cases) in [
            (&mut found.regressions, regressed),
            (&mut found.new, [new, written].concat()),
            (&mut found.old, still_red),
            (&mut found.unknown, [unknown, unseen].concat()),
        ] {
            list.extend(cases.into_iter().filter(counts).map(|case| self.red(check, case)));
        }
        let is_missed = |case: &&Case| {
            (!case.id.name.is_empty() && case.id.set_up_of().is_none() || case.status == Status::Passed)
                && !self.may_vanish(case, before, after, attempt)
        };
        found.vanished.extend(gone.into_iter().filter(is_missed).map(|case| self.red(check, case)));
        for target in self.targets.iter().filter(|target| target.check == check && !after.is_green(&target.case.id)) {
            let id = &target.case.id;
            let failing = |cause: &Case| Failing { case: Case { id: id.clone(), ..cause.clone() }, ..target.clone() };
            let list = if after.is_red(id) && self.is_guess(target) { &mut found.old } else { &mut found.targets };
            list.extend(after.failure_of(id).map(failing).or_else(|| id.name.is_empty().then(|| target.clone())));
        }
    }

    /// A run has to aim at something, whatever its task says. Someone else's change is not failed on such a guess.
    fn is_guess(&self, target: &Failing) -> bool {
        let check = &self.checks[target.check];
        self.spec.is_foreign
            && self.spec.wants == Wants::Fix
            && check.kind == CheckKind::Test
            && check.source != Check::FROM_FLAG
            && !target.case.id.is_whole_check()
            && self.relations.clearly_related(&[&target.case]) == [false]
    }

    /// The tests whose result on the starting code matters. One that passes, unedited, needs none.
    fn in_doubt(&self, check: usize, run: &CheckRun, attempt: &Attempt) -> Scope {
        let unsure = run.results.cases().filter(|case| case.status != Status::Passed && !self.is_target(check, case));
        let is_silent = |file: &&_| !run.results.cases().any(|case| case.id.file.as_ref() == Some(*file));
        let check_of = &self.checks[check];
        let touches_harness = check_of.kind == CheckKind::Test
            && (!attempt.harness.is_empty() || attempt.tests.written().next().is_some());
        match (self.scope_of(check, unsure.clone()), &run.scope) {
            _ if !run.results.patched.is_empty() || attempt.rewritten_tests(&run.results).next().is_some() => {
                run.scope.clone()
            }
            _ if !check_of.can_narrow() && unsure.clone().next().is_none() && !touches_harness => {
                Scope::Files(Default::default())
            }
            (Scope::Files(mut files), Scope::Files(ran)) => {
                files.extend(ran.iter().filter(|file| is_silent(file) || attempt.harness.contains(*file)).cloned());
                Scope::Files(files)
            }
            _ => run.scope.clone(),
        }
    }

    /// Runs again what has newly turned red. A test that passes this time is flaky.
    async fn settle(
        &mut self,
        check: usize,
        run: &CheckRun,
        before: &Results,
        attempt: &mut Attempt,
    ) -> Result<Results> {
        let turned: Vec<&Case> =
            run.results.red().filter(|case| before.status(&case.id) == Some(Status::Passed)).collect();
        // Waiting out a second timeout would tell nothing new.
        let has_timed_out = matches!(run.receipt.claim().exit_code, 124 | 125) || has_stalled(&run.results);
        if turned.is_empty() || has_timed_out || run.results.lists_faults {
            return Ok(run.results.clone());
        }
        // The same tests run again, since one may fail only after another has run.
        let again = self.runner.run(&attempt.change.tree, &self.checks[check], &run.scope, Pace::Again).await?;
        let flaky: Vec<Failing> = turned
            .into_iter()
            .filter(|case| again.results.status(&case.id) == Some(Status::Passed))
            .map(|case| self.red(check, case))
            .collect();
        if !flaky.is_empty() {
            attempt
                .reasons
                .push(Code::Flaky.because(format!("failed and then passed on the same code: {}", labels(&flaky))));
            attempt.flaky.extend(flaky.into_iter().map(|red| red.case.id));
            attempt.runs.push((check, again));
        }
        Ok(run.results.clone())
    }

    fn may_vanish(&self, case: &Case, before: &Results, after: &Results, attempt: &Attempt) -> bool {
        let passes = |test: &WrittenTest| after.cases().any(|case| test.is(&case.id) && case.status == Status::Passed);
        if let Some((_, new)) = attempt.tests.moved.iter().find(|(old, _)| old.is(&case.id)) {
            return passes(new);
        }
        if let Some(test) = attempt.tests.removed.iter().find(|test| test.is(&case.id)) {
            return self.may_remove(test, attempt);
        }
        // A test that is named by its parameters or its position gets another name when those change.
        let family = |id: &TestId| {
            (
                id.file.clone(),
                id.name.split(['[', '/', '(']).next().filter(|_| id.name.contains(['[', '/'])).map(String::from),
            )
        };
        let size = |results: &Results, counts: fn(Status) -> bool| {
            results.cases().filter(|other| counts(other.status) && family(&other.id) == family(&case.id)).count()
        };
        let is_renamed = after.status(&case.id).is_none()
            && !case.id.name.is_empty()
            && size(after, |status| status == Status::Passed)
                >= size(before, |status| status == Status::Passed) + usize::from(case.status.is_red());
        let is_written_anew =
            case.id.file.as_ref().is_none_or(|file| attempt.edits.iter().any(|edit| edit.path == *file))
                || case.id.name.contains('[');
        (is_renamed && is_written_anew) || after.has_twin_of(case, before) || self.is_opened(case)
    }

    /// For tests, by their labels, that a change edits without leave. Words that may ask for that are enough to keep the
    /// change, and not to pass it.
    pub(super) fn object_to(
        &self,
        tests: Vec<(String, Case)>,
        (code, fault): (Code, &str),
        tree: &Tree,
    ) -> Vec<Reason> {
        let (spoken_of, others): (Vec<_>, Vec<_>) = tests.into_iter().partition(|(_, case)| self.is_spoken_of(case));
        let groups = [(code, "", others), (Code::TestsEdited, ", and the task does not name it", spoken_of)];
        let reason = |(code, aside, tests): (Code, &str, Vec<(String, Case)>)| {
            let reason = code.because(format!("{fault}{aside}: {}", listed(tests.iter().map(|it| &it.0))));
            (!tests.is_empty()).then(|| reason.at_each(self.places(tests.iter().map(|it| &it.1), tree)))
        };
        groups.into_iter().filter_map(reason).collect()
    }

    pub(super) fn file_of(&self, case: &Case) -> Option<RepoPath> {
        case.id.file.clone().or_else(|| self.relations.file_of(case))
    }

    /// Whether the spec lets this test be edited.
    pub(super) fn is_opened(&self, case: &Case) -> bool {
        (self.spec.edits_tests || !self.spec.editable.is_empty())
            && self.spec.may_edit_test(self.file_of(case).as_ref(), &case.id.name)
    }

    /// Whether the task reads as asking for tests like this one to change.
    pub(super) fn is_spoken_of(&self, case: &Case) -> bool {
        self.spec.edits_tests && self.relations.related(&[case], Wants::Fix) == [true]
    }

    /// A test may go when the task says so, or with the code that the task removes.
    fn may_remove(&self, test: &WrittenTest, attempt: &Attempt) -> bool {
        let task = words::terms(&self.spec.task);
        let mut removed =
            attempt.edits.iter().filter(|edit| !edit.is_test()).flat_map(|edit| edit.removed_definitions());
        let goes_with_its_code = removed
            .any(|definition| test.uses.contains(&definition.name) && words::terms(&definition.name).is_subset(&task));
        self.is_opened(&test.case())
            || (goes_with_its_code && matches!(self.spec.wants, Wants::Change | Wants::Preserve))
    }
}
