//! Finds a test that does not return, long before its check's deadline.
//!
//! Nothing tells such a test from a slow one. So one that has never been seen to end is stopped early only in a run
//! that decides nothing, and gets all its time once before it counts against a change.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use ues_core::Results;
use ues_lang::runners::running_test;
use ues_workspace::process::Ending;

/// No test is stopped sooner than this.
const LEAST: Duration = Duration::from_secs(10);
/// But in a run that decides nothing, once a test has been stopped: that one, and in a quick suite, the others.
const AGAIN: Duration = Duration::from_secs(2);
/// With more slow tests than this, starting the suite again after each would cost more than it saves.
const MAX_GUESSES: usize = 5;

/// How long one test may run.
#[derive(Debug, Clone, Copy)]
pub(super) struct Patience {
    /// A few times what the suite takes, as far as that is known. `None` where no test is stopped by itself.
    pub usual: Option<Duration>,
    /// For a test that is not known yet, in a run that decides.
    pub long: Option<Duration>,
}

#[derive(Default)]
pub(super) struct Stalls {
    /// The tests that have ended by themselves, or have been given the long time in vain.
    known: RefCell<HashSet<String>>,
    /// Those that were stopped with neither.
    guessed: RefCell<HashSet<String>>,
    /// Whether a test has been seen to take its time, and then end.
    has_slow_tests: Cell<bool>,
}

impl Stalls {
    pub fn learn(&self, results: &Results) {
        let ended = results.cases().filter(|case| !Ending::is_cause(&case.message));
        self.known.borrow_mut().extend(ended.map(|case| case.id.name.clone()));
    }

    /// For a run that was given up as a whole, so that the next need not wait for the same test again.
    pub fn note_last(&self, report: &Path) {
        self.guessed.borrow_mut().extend(running_test(report).filter(|it| it.1 >= LEAST).map(|it| it.0));
    }

    fn is_overdue(&self, test: &str, running: Duration, Patience { usual, long }: Patience) -> bool {
        let Some(usual) = usual.filter(|usual| running >= AGAIN.max(*usual)) else { return false };
        let (mut guessed, mut known) = (self.guessed.borrow_mut(), self.known.borrow_mut());
        // A bug that hangs one test mostly hangs the next too.
        let is_likely = usual.is_zero() && !self.has_slow_tests.get() && guessed.iter().any(|it| !known.contains(it));
        match long {
            None if guessed.contains(test) => true,
            _ if known.contains(test) => running >= LEAST,
            Some(long) => running >= long.max(LEAST) && known.insert(test.into()),
            None => (running >= LEAST || is_likely) && guessed.len() < MAX_GUESSES && guessed.insert(test.into()),
        }
    }

    /// Is ready once the test that `report` shows to be running has had its time.
    pub async fn watch(&self, report: &Path, patience: Patience) {
        let mut slow = None;
        loop {
            tokio::time::sleep(Duration::from_millis(250)).await;
            let now = running_test(report);
            let has_ended = slow.as_ref().is_some_and(|slow| now.as_ref().is_none_or(|it| it.0 != *slow));
            self.has_slow_tests.update(|has| has || has_ended);
            if now.as_ref().is_some_and(|(test, running)| self.is_overdue(test, *running, patience)) {
                return;
            }
            slow = now.filter(|it| it.1 >= AGAIN / 4).map(|it| it.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_test_gets_its_whole_time_once_before_it_counts() {
        let (stalls, seconds) = (Stalls::default(), Duration::from_secs);
        let [hasty, deciding] = [None, Some(seconds(300))].map(|long| Patience { usual: Some(Duration::ZERO), long });
        let asked = [(9, hasty), (11, hasty), (3, hasty), (11, deciding), (300, deciding), (11, deciding)];
        let overdue = asked.map(|(running, patience)| stalls.is_overdue("a", seconds(running), patience));
        assert_eq!(overdue, [false, true, true, false, true, true]);
    }

    #[test]
    fn the_neighbours_of_a_test_that_hangs_are_soon_stopped_unless_the_suite_is_slow() {
        let (stalls, hasty) = (Stalls::default(), Patience { usual: Some(Duration::ZERO), long: None });
        let is_overdue = |test, seconds| stalls.is_overdue(test, Duration::from_secs(seconds), hasty);
        assert_eq!([is_overdue("a", 3), is_overdue("a", 10), is_overdue("b", 3)], [false, true, true]);
        stalls.has_slow_tests.set(true);
        assert!(!is_overdue("c", 3));
    }
}
