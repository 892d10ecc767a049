//! What two runs of one check say of a change.

use crate::{Case, RepoPath, Results, Status, TestId};

/// Each list holds tests that are not as they should be after the change.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Comparison<'a> {
    /// Red now, and not before. A file or a check that no longer loads counts here too.
    pub regressed: Vec<&'a Case>,
    /// Red now, and not there before.
    pub new: Vec<&'a Case>,
    /// Red before and after.
    pub still_red: Vec<&'a Case>,
    /// Red now, and never reached before, as the check broke off.
    pub unknown: Vec<&'a Case>,
    /// Ran before, and are skipped or missing now.
    pub gone: Vec<&'a Case>,
}

impl<'a> Comparison<'a> {
    /// `was_run` says whether the later run was asked for the tests of a file.
    pub fn of(before: &'a Results, after: &'a Results, was_run: impl Fn(Option<&RepoPath>) -> bool) -> Self {
        let mut found = Self::default();
        let broke_off = before.status(&TestId::default()) == Some(Status::Failed);
        // A red test's exit status hides whatever else a check fails for, such as its coverage.
        let was_hidden = before.red().next().is_some()
            && before.cases().all(|case| case.status != Status::Passed || after.get(&case.id).is_some());
        for case in after.red() {
            match before.status(&case.id) {
                None if broke_off && !before.lists_faults => found.unknown.push(case),
                None if was_hidden && case.id.is_whole_check() && case.status == Status::Failed => {
                    found.still_red.push(case)
                }
                _ if before.is_red(&case.id) => found.still_red.push(case),
                None if !case.id.name.is_empty() => found.new.push(case),
                _ => found.regressed.push(case),
            }
        }
        let is_gone = |Case { id, status, .. }: &&Case| {
            *status != Status::Skipped
                && !after.lists_faults
                && was_run(id.file.as_ref())
                && !after.is_red(id)
                && !after.is_green(id)
        };
        found.gone = before.cases().filter(is_gone).collect();
        found
    }
}

impl Results {
    /// Whether a test that passed `before` passes under another name, as one does that quotes a temporary path or a port.
    pub fn has_twin_of(&self, case: &Case, before: &Results) -> bool {
        let is_fixed = |word: &&str| !word.contains(|c: char| c.is_ascii_digit() || c == '/' || c == '\\');
        let gist = |case: &Case| Vec::from_iter(case.id.name.split(' ').filter(is_fixed).map(String::from));
        let own = gist(case);
        let passing = |results: &Results| {
            results
                .cases()
                .filter(|it| it.status == Status::Passed && it.id.file == case.id.file && gist(it) == own)
                .count()
        };
        case.status == Status::Passed
            && self.get(&case.id).is_none()
            && !own.is_empty()
            && passing(self) >= passing(before)
    }

    /// What keeps a target from being green: its own failure, or that of what it is in or of what is in it.
    pub fn failure_of(&self, target: &TestId) -> Option<&Case> {
        let inside =
            || self.red().find(|case| target.name.is_empty() && (target.file.is_none() || case.id.file == target.file));
        self.get(target).or_else(|| self.obstacle(target)).or_else(inside).filter(|case| case.status.is_red())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Status::{Broken, Failed, Passed, Skipped};

    fn id(name: &str) -> TestId {
        TestId { file: Some(RepoPath::new("test_a.py")), name: name.into() }
    }

    fn results(cases: &[(&str, Status)]) -> Results {
        let mut results = Results::default();
        cases.iter().for_each(|(name, status)| results.add(id(name), *status, ""));
        results
    }

    fn names(cases: &[&Case]) -> String {
        cases.iter().map(|case| case.id.name.as_str()).collect()
    }

    #[test]
    fn each_test_is_judged_by_what_it_was_before() {
        let before =
            results(&[("a", Passed), ("b", Failed), ("c", Passed), ("d", Failed), ("e", Skipped), ("g", Failed)]);
        let after = results(&[("a", Failed), ("b", Failed), ("c", Skipped), ("f", Failed), ("g", Passed)]);
        let Comparison { regressed, new, still_red, gone, .. } = Comparison::of(&before, &after, |_| true);
        assert_eq!([regressed, new, still_red, gone].map(|cases| names(&cases)), ["a", "f", "b", "cd"]);
    }

    #[test]
    fn a_red_test_that_the_starting_code_never_reached_is_neither_old_nor_new() {
        let mut before = results(&[("a", Passed)]);
        before.break_down(Failed, "crashed", None);
        let after = results(&[("a", Passed), ("b", Failed)]);
        assert_eq!(names(&Comparison::of(&before, &after, |_| true).unknown), "b");
    }

    #[test]
    fn a_name_that_differs_in_each_run_is_the_same_test() {
        let before = results(&[("/tmp/aX exists", Passed), ("port 41 is open", Passed), ("port 42 is open", Passed)]);
        let after = results(&[("/tmp/bY exists", Passed), ("port 43 is open", Passed)]);
        assert_eq!(Vec::from_iter(before.cases().map(|case| after.has_twin_of(case, &before))), [true, false, false]);
    }

    #[test]
    fn a_test_that_was_not_asked_for_has_not_gone() {
        assert_eq!(Comparison::of(&results(&[("a", Passed)]), &Results::default(), |_| false), Comparison::default());
    }

    #[test]
    fn a_target_fails_with_the_file_that_does_not_load() {
        assert_eq!(results(&[("", Broken)]).failure_of(&id("a")).map(|case| case.status), Some(Broken));
        assert_eq!(results(&[("a", Passed)]).failure_of(&id("a")), None);
    }
}
