//! Probes call a changed function directly, in its old and its new version, to see where the two differ.
//!
//! A language's `Probing` finds the functions and runs them. Values and their variation are shared.

mod edits;
mod examples;
mod value;
mod vary;

use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};
use ues_core::RepoPath;

pub use self::edits::CheapEdit;
pub(crate) use self::examples::literal;
pub use self::examples::{Example, documented, requested};
pub use self::value::{Call, Outcome, Spelling, Value};
pub use self::vary::{Reach, smaller, varied};
use crate::{Language, Project, Source};

/// A function at the top of a file, or a method of a class that is.
#[derive(Debug, Clone)]
pub struct Function {
    pub name: String,
    pub owner: Option<String>,
    /// Counted from zero, without its decorators.
    pub lines: Range<usize>,
    pub bytes: Range<usize>,
    pub(crate) body: Range<usize>,
    pub statements: Vec<Statement>,
    /// Why it cannot be called on its own, if it cannot.
    pub obstacle: Option<&'static str>,
    /// The names by which a recording reads its arguments.
    pub(crate) parameters: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Statement {
    /// Without those of the statements inside it.
    pub lines: Range<usize>,
    pub(crate) start: usize,
}

impl Function {
    /// What its parameters are where a call leaves them out, as that is written.
    pub fn defaults(&self, source: &Source) -> Vec<String> {
        let head = &source.text[self.bytes.start..self.body.start];
        let parameters = head.rsplit_once(')').map_or("", |(parameters, _)| parameters);
        let values = parameters.split('=').skip(1).map(|rest| rest.rsplit_once(',').map_or(rest, |it| it.0));
        values.map(|value| value.split_whitespace().collect()).collect()
    }

    pub fn has_in_body(&self, edit: &CheapEdit) -> bool {
        self.body.start <= edit.bytes.start && edit.bytes.end <= self.body.end
    }

    pub fn qualified_name(&self) -> String {
        self.owner.as_ref().map_or(self.name.clone(), |owner| format!("{owner}.{}", self.name))
    }
}

pub trait Probing {
    fn spelling(&self) -> &'static Spelling;

    /// The name and the text of the program that records calls and runs a `Job`.
    fn shim(&self) -> (&'static str, &'static str);

    /// The command, in `dir`, that runs that program.
    fn interpreter(&self, project: &Project, dir: &RepoPath) -> String;

    fn functions(&self, source: &Source) -> Vec<Function>;

    /// The file, changed so that it writes a `Record` to `log` for what is done with `functions`.
    fn recording(&self, source: &Source, functions: &[&Function], shim: &Path, log: &Path) -> String;

    /// A statement that defines `function` as `text`, away from its place in the file.
    fn definition(&self, function: &Function, source: &Source, text: &str) -> String;

    /// The name and the text of the program that runs a `Screening`.
    fn worker(&self) -> (&'static str, &'static str);

    /// `function` with `edit` made, as that program takes it.
    fn variant(&self, function: &Function, source: &Source, edit: &CheapEdit) -> String;

    /// The file, changed so that a variant can stand in for each function, by its number. `None` if it can as it is.
    fn switchable(&self, _source: &Source, _functions: &[(&Function, usize)]) -> Option<String> {
        None
    }

    /// A statement of a test, indented, which asserts that `call` has this outcome.
    fn assertion(&self, call: &str, outcome: &Outcome) -> Option<String>;
}

impl Language {
    pub fn probing(self) -> Option<&'static dyn Probing> {
        self.support().probing()
    }
}

/// One line of a recording.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Record {
    Loaded,
    /// Counted from zero.
    Line(usize),
    /// Only calls from outside count, and not those that a function makes to itself.
    Call(String, Call),
    /// A call whose arguments cannot be kept.
    Entered(String),
}

/// The calls to make in one file.
#[derive(Debug, Serialize)]
pub struct Job {
    /// From the folder that the job runs in.
    pub path: String,
    pub old_text: Option<String>,
    pub trials: Vec<Trial>,
    /// It stops early, and has reported what it has done by then.
    pub seconds: f64,
}

/// The calls to make to one function. Each version is some definitions, which are run beside the rest of its file.
#[derive(Debug, Clone, Serialize)]
pub struct Trial {
    pub name: String,
    pub owner: Option<String>,
    pub calls: Vec<Call>,
    /// A rival is dropped unless it agrees with the new code on this many calls, from the first.
    pub pinned: usize,
    pub new: String,
    pub old: Option<String>,
    pub rivals: Vec<String>,
}

/// One line of what a job writes.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reply {
    /// The new file does not load, for this reason.
    Unloadable(String),
    /// For a trial and a version, by their places, the outcome of each call that there was time for.
    Ran(usize, Version, Vec<Outcome>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Version {
    New,
    Old,
    Rival(usize),
}

/// The variants that a warm worker is to run some tests on. For each, it writes a line: how many tests that mends.
#[derive(Debug, Default, Serialize)]
pub struct Screening {
    /// The check's own, which tells its runner.
    pub command: String,
    /// Files, from the folder that the worker runs in.
    pub tests: Vec<String>,
    pub places: Vec<Swapped>,
    /// Each with the number of its place.
    pub variants: Vec<(usize, String)>,
    pub seconds: f64,
}

/// A function that has variants.
#[derive(Debug, Serialize)]
pub struct Swapped {
    pub path: String,
    pub name: String,
    /// Counted from zero.
    pub line: usize,
}
