//! Finds a test that does not return, long before its check's deadline.
//!
//! Nothing tells such a test from a slow one. So one that has never been seen to end is stopped early only in a run
//! that decides nothing, and gets all its time once before it counts against a change.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use ues_core::Results;
use ues_lang::runners::running_test;
use ues_workspace::process::Ending;

/// No test is stopped sooner than this.
pub(super) const LEAST: Duration = Duration::from_secs(10);
/// But for one that was stopped before and has never ended, in a run that decides nothing.
const AGAIN: Duration = Duration::from_secs(2);
/// With more slow tests than this, starting the suite again after each would cost more than it saves.
const MAX_GUESSES: usize = 3;

/// How long one test may run.
#[derive(Debug, Clone, Copy)]
pub(super) struct Patience {
    pub short: Duration,
    /// For a test that is not known yet, in a run that decides.
    pub long: Option<Duration>,
}

#[derive(Default)]
pub(super) struct Stalls {
    /// The tests that have ended by themselves, or have been given the long time in vain.
    known: RefCell<HashSet<String>>,
    /// Those that were stopped with neither.
    guessed: RefCell<HashSet<String>>,
}

impl Stalls {
    pub fn learn(&self, results: &Results) {
        let ended = results.cases().filter(|case| !Ending::is_cause(&case.message));
        self.known.borrow_mut().extend(ended.map(|case| case.id.name.clone()));
    }

    fn is_overdue(&self, test: &str, running: Duration, patience: Patience) -> bool {
        let mut guessed = self.guessed.borrow_mut();
        match patience.long {
            None if guessed.contains(test) && !self.known.borrow().contains(test) => running >= AGAIN,
            _ if running < patience.short => false,
            _ if self.known.borrow().contains(test) => true,
            Some(long) => running >= long && self.known.borrow_mut().insert(test.into()),
            None => guessed.len() < MAX_GUESSES && guessed.insert(test.into()),
        }
    }

    /// Is ready once the test that `report` shows to be running has had its time.
    pub async fn watch(&self, report: &Path, patience: Patience) {
        tokio::time::sleep(patience.short.min(AGAIN)).await;
        while !running_test(report).is_some_and(|(test, running)| self.is_overdue(&test, running, patience)) {
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_test_gets_its_whole_time_once_before_it_counts() {
        let (stalls, seconds) = (Stalls::default(), Duration::from_secs);
        let [hasty, deciding] = [None, Some(seconds(300))].map(|long| Patience { short: LEAST, long });
        let asked = [(9, hasty), (11, hasty), (3, hasty), (11, deciding), (300, deciding), (11, deciding)];
        let overdue = asked.map(|(running, patience)| stalls.is_overdue("a", seconds(running), patience));
        assert_eq!(overdue, [false, true, true, false, true, true]);
    }
}
