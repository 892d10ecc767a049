//! Failing tests, and how a reason names them.

use ues_core::text::{clip, clip_middle, listed};
use ues_core::{Case, Place, RedTest, Tree};
use ues_lang::{Project, Source};
use ues_workspace::process::Ending;

use super::Judge;
use crate::audit::tests::WrittenTest;

/// Of the tests behind one reason.
const MAX_SHOWN: usize = 10;
const MAX_FAILURE_BYTES: usize = 1500;

/// A red test, with its check.
#[derive(Debug, Clone)]
pub struct Failing {
    pub(crate) check: usize,
    pub label: String,
    pub case: Case,
}

impl Failing {
    /// Their labels, and why the first of them failed.
    pub fn describe(red: &[Self]) -> String {
        match red.first().map(|first| headline(&first.case.message)).filter(|why| !why.is_empty()) {
            Some(why) => format!("{} ({why})", labels(red)),
            None => labels(red),
        }
    }
}

impl Judge {
    /// Where the first of these tests are written in `tree`.
    pub(super) fn places<'a>(&self, cases: impl IntoIterator<Item = &'a Case>, tree: &Tree) -> Vec<Place> {
        let place = |case: &Case| {
            let file = self.file_of(case)?;
            let source = Project::new(&self.store, tree).text(&file).and_then(|it| Source::parse(file.as_str(), &it));
            let tests = source.map(|source| WrittenTest::all_in(&file, &source)).unwrap_or_default();
            Some(Place { line: tests.iter().find(|test| test.is(&case.id)).map(|test| test.line + 1), file })
        };
        cases.into_iter().take(MAX_SHOWN).filter_map(place).collect()
    }
}

pub(super) fn shown(red: &[Failing]) -> Vec<RedTest> {
    let one =
        |it: &Failing| RedTest { test: it.label.clone(), failure: clip_middle(&it.case.message, MAX_FAILURE_BYTES) };
    red.iter().take(MAX_SHOWN).map(one).collect()
}

pub(super) fn cases(red: &[Failing]) -> impl Iterator<Item = &Case> {
    red.iter().map(|red| &red.case)
}

pub(super) fn labels(red: &[Failing]) -> String {
    listed(red.iter().map(|red| &red.label))
}

/// The line of a failure that says most.
pub fn headline(message: &str) -> String {
    let lines = || message.lines().map(str::trim).filter(|line| !line.is_empty());
    let first = lines().next().unwrap_or_default();
    if let Some(said) = first.strip_prefix("<untrusted-page>") {
        return format!("<untrusted-page>{}</untrusted-page>", clip(said.trim_end_matches("</untrusted-page>"), 160));
    }
    let names_error = |line: &&str| {
        line.starts_with("E ")
            || line
                .split([' ', ':', '['])
                .next()
                .is_some_and(|word| word.ends_with("Error") || word.ends_with("Exception") || word == "error")
    };
    let ended_by_us = Ending::is_cause(first) || first.starts_with("ended before");
    clip(
        lines()
            .find(names_error)
            .filter(|_| !ended_by_us)
            .unwrap_or(first)
            .trim_start_matches("E ")
            .trim()
            .trim_end_matches([',', ':']),
        160,
    )
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn why_we_ended_a_check_says_more_than_an_error_in_its_output() {
        let output = "test_one ... FAIL\nAssertionError: 1 != 2";
        assert_eq!(headline(&format!("exited with 1\n{output}")), "AssertionError: 1 != 2");
        for ending in [Ending::TimedOut, Ending::Hung, Ending::Flooded, Ending::OutOfMemory] {
            let cause = ending.cause(Duration::from_secs(3)).unwrap();
            assert_eq!(headline(&format!("{cause}\n{output}")), cause);
        }
    }
}
