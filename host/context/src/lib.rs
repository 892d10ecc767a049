//! Finds the code that a task is about. Knows nothing of models, checks or verdicts.

mod citations;
mod corpus;
pub mod diagnostics;
pub mod edit;
mod extract;
mod graph;
pub mod hierarchy;
mod history;
pub mod index;
mod locate;
pub mod lookup;
mod mentions;
mod missing;
mod pack;
mod pack_cache;
mod parts;
mod pasted;
mod query;
mod rank;
mod reach;
mod relate;
mod rules;
mod weak_lines;

pub use citations::{Citation, citations, supporting_citations};
pub use corpus::Corpus;
pub use extract::{extract, passages};
pub use graph::Graph;
pub use history::History;
pub use locate::{Site, Suspect, locate};
pub use mentions::has_file_name;
pub use pack::{Pack, PackOrder, failing_line, fenced, pack, test_source};
pub use pack_cache::cached_pack;
pub use query::Query;
pub use rank::{Hit, Ranking, SymbolHit, rank};
pub use relate::{Looseness, related};
pub use rules::{project_rules, user_rules};
use ues_core::RepoPath;

/// A test, or a whole check, that is red.
#[derive(Debug, Clone)]
pub struct Failure {
    pub file: Option<RepoPath>,
    /// As its runner names it.
    pub name: String,
    pub message: String,
}
