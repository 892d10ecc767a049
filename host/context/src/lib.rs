//! Finds the code that a task is about. Knows nothing of models, checks or verdicts.

mod citations;
mod corpus;
mod extract;
mod imports;
mod locate;
mod pack;
mod query;
mod reach;
mod relate;

pub use citations::{Citation, citations, supporting_citations};
pub use corpus::Corpus;
pub use extract::{extract, passages};
pub use locate::{Site, Suspect, locate};
pub use pack::{failing_line, fenced, pack, test_source};
pub use query::Query;
pub use relate::{Looseness, related};

use ues_workspace::RepoPath;

/// A test, or a whole check, that is red.
#[derive(Debug, Clone)]
pub struct Failure {
    pub file: Option<RepoPath>,
    /// As its runner names it.
    pub name: String,
    pub message: String,
}
