//! The outcome of each test in one run of a check.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Digest, EvidenceRef, Grant, RepoPath};

const SET_UP: &str = " (set-up)";
const MAX_MESSAGE_BYTES: usize = 6000;

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TestId {
    pub file: Option<RepoPath>,
    /// Empty for a file as a whole. With no file either, it stands for the whole check.
    pub name: String,
}

impl TestId {
    /// The name for a failure of what sets up, or tears down, the tests whose names start with `group`.
    pub fn set_up(group: &str) -> String {
        format!("{group}{SET_UP}")
    }

    /// That group, if this is such a failure. It has a name only for as long as it fails.
    pub fn set_up_of(&self) -> Option<&str> {
        self.name.strip_suffix(SET_UP)
    }

    fn is_set_up_by(&self, other: &TestId) -> bool {
        self.file == other.file && other.set_up_of().is_some_and(|group| self.name.starts_with(group))
    }

    pub fn is_whole_check(&self) -> bool {
        self.file.is_none() && self.name.is_empty()
    }

    /// Whether this is a result of the test written as `name` in `file`, with or without parameters.
    pub fn is_of(&self, file: &RepoPath, name: &str) -> bool {
        let bare = self.name.split(['[', '/']).next().unwrap_or_default();
        let ends_with_name = |full: &str| {
            full.strip_suffix(name).is_some_and(|rest| !rest.ends_with(|c: char| c.is_alphanumeric() || c == '_'))
        };
        self.file.as_ref().is_none_or(|own| own == file) && (ends_with_name(&self.name) || ends_with_name(bare))
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) if self.name.is_empty() => file.fmt(f),
            Some(file) => write!(f, "{file}::{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// From best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    Skipped,
    Failed,
    /// It did not load or compile.
    Broken,
}

impl Status {
    pub fn is_red(self) -> bool {
        self >= Self::Failed
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Case {
    #[serde(flatten)]
    pub id: TestId,
    pub status: Status,
    #[serde(default)]
    pub message: String,
    /// All that a whole check printed, where `message` has only its ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<EvidenceRef>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Results {
    cases: BTreeMap<TestId, Case>,
    /// Parts of the test framework that were replaced while it ran.
    pub patched: BTreeSet<String>,
    /// What the run made of the tree's files in its view: each one's new content, or `None` where it was removed.
    pub wrote: BTreeMap<RepoPath, Option<Digest>>,
    /// Whether only what is wrong is listed, as by a linter, so that all else is right.
    pub lists_faults: bool,
    /// What the run tried to connect to, and was refused.
    pub refused: BTreeSet<Grant>,
    /// Why they cannot bear a PASS, where they rest on the word of a component. Such results are never reused.
    pub doubt: Option<String>,
    /// Only in a traced run, and never stored.
    pub ran: Vec<Ran>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Counts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

/// A line, counted from one, with how many failing and passing tests run it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ran {
    pub file: RepoPath,
    pub line: usize,
    pub failed: u32,
    pub passed: u32,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    cases: Vec<Case>,
    patched: BTreeSet<String>,
    #[serde(default)]
    wrote: BTreeMap<RepoPath, Option<Digest>>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    refused: BTreeSet<Grant>,
    #[serde(default)]
    lists_faults: bool,
}

impl From<Stored> for Results {
    fn from(stored: Stored) -> Self {
        Self {
            cases: stored.cases.into_iter().map(|case| (case.id.clone(), case)).collect(),
            patched: stored.patched,
            wrote: stored.wrote,
            refused: stored.refused,
            lists_faults: stored.lists_faults,
            doubt: None,
            ran: Vec::new(),
        }
    }
}

impl From<Results> for Stored {
    fn from(results: Results) -> Self {
        let Results { cases, patched, wrote, refused, lists_faults, .. } = results;
        Self { cases: cases.into_values().collect(), patched, wrote, refused, lists_faults }
    }
}

impl Results {
    /// Of several results under one name, such as subtests, the worst stands.
    pub fn add(&mut self, id: TestId, status: Status, message: &str) {
        if self.get(&id).is_none_or(|known| known.status < status) {
            let message = crate::text::clip_middle(strip_ansi_escapes::strip_str(message).trim(), MAX_MESSAGE_BYTES);
            self.cases.insert(id.clone(), Case { id, status, message, output: None });
        }
    }

    /// Adds a red result for the check as a whole.
    pub fn break_down(&mut self, status: Status, message: &str, output: Option<EvidenceRef>) {
        self.add(TestId::default(), status, message);
        self.cases.entry(TestId::default()).and_modify(|case| case.output = output);
    }

    pub fn merge(&mut self, other: &Results) {
        for case in other.cases() {
            if self.get(&case.id).is_none_or(|known| known.status < case.status) {
                self.cases.insert(case.id.clone(), case.clone());
            }
        }
        self.patched.extend(other.patched.iter().cloned());
        self.doubt = self.doubt.take().or(other.doubt.clone());
        self.wrote.extend(other.wrote.clone());
        self.refused.extend(other.refused.iter().cloned());
    }

    /// Rewrites each test's name and message.
    pub fn map_texts(&mut self, new: impl Fn(&str) -> String) {
        let mut cases = Vec::from_iter(std::mem::take(&mut self.cases).into_values());
        // Where two names become one, the worst stands.
        cases.sort_by_key(|case| case.status);
        for mut case in cases {
            (case.id.name, case.message) = (new(&case.id.name), new(&case.message));
            self.cases.insert(case.id.clone(), case);
        }
    }

    pub fn cases(&self) -> impl Iterator<Item = &Case> + Clone {
        self.cases.values()
    }

    pub fn red(&self) -> impl Iterator<Item = &Case> {
        self.cases().filter(|case| case.status.is_red())
    }

    pub fn get(&self, id: &TestId) -> Option<&Case> {
        self.cases.get(id)
    }

    pub fn status(&self, id: &TestId) -> Option<Status> {
        let is_unlisted = self.lists_faults
            && !id.name.is_empty()
            && self.get(&TestId::default()).is_none_or(|it| !it.status.is_red());
        self.get(id).map(|case| case.status).or(is_unlisted.then_some(Status::Passed))
    }

    /// What kept `id` from being reported: its file did not load, its set-up failed, or the whole check broke.
    pub fn obstacle(&self, id: &TestId) -> Option<&Case> {
        let above = [TestId { file: id.file.clone(), name: String::new() }, TestId::default()];
        let set_up = || self.red().find(|case| id.set_up_of().is_none() && id.is_set_up_by(&case.id));
        above.iter().filter_map(|id| self.get(id)).find(|case| case.status.is_red()).or_else(set_up)
    }

    /// A file, or a whole check, is green when tests in it passed and none is red.
    pub fn is_green(&self, id: &TestId) -> bool {
        if id.set_up_of().is_some() {
            return self.get(id).is_none()
                && self.cases().any(|case| case.status == Status::Passed && case.id.is_set_up_by(id));
        }
        if !id.name.is_empty() {
            return self.status(id) == Some(Status::Passed);
        }
        let inside = || self.cases().filter(|case| id.file.is_none() || case.id.file == id.file);
        inside().any(|case| case.status == Status::Passed) && !inside().any(|case| case.status.is_red())
    }

    pub fn is_red(&self, id: &TestId) -> bool {
        self.status(id).map_or(self.obstacle(id).is_some(), Status::is_red)
    }

    /// Whether all that is known is an exit status.
    pub fn is_opaque(&self) -> bool {
        self.cases.len() == 1 && self.get(&TestId::default()).is_some()
    }

    /// Of single tests. An exit status is none.
    pub fn counts(&self) -> Counts {
        let tests = || self.cases().filter(|case| !case.id.is_whole_check());
        let count = |wanted: fn(Status) -> bool| tests().filter(|case| wanted(case.status)).count();
        Counts {
            passed: count(|status| status == Status::Passed),
            failed: count(Status::is_red),
            skipped: count(|status| status == Status::Skipped),
        }
    }
}
