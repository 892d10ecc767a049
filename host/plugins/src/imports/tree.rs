//! The `tree` import: the files that a component is asked about.

use ues_core::{Change, Entry, FileChange, RepoPath, Tree};
use ues_workspace::Store;

use super::Refusal;
pub(crate) use crate::bindings::ues::component::tree::Side;

/// Limit: Components | A file of the change that a component reads | {bytes} | Only named
pub(crate) const MAX_FILE_BYTES: usize = 4 << 20;

#[derive(Clone)]
pub enum Shown {
    Stored(Store, Change),
    /// Paths and texts, for a test of the component.
    Sample(&'static [(&'static str, &'static str)]),
}

fn side_of(change: &Change, side: Side) -> &Tree {
    if side == Side::Before { &change.base } else { &change.tree }
}

impl Shown {
    pub fn tree(store: &Store, tree: &Tree) -> Self {
        Self::Stored(store.clone(), Change::starting_at(tree.clone()))
    }

    pub(super) fn files(&self, side: Side) -> Vec<String> {
        match self {
            Self::Stored(_, change) => side_of(change, side).files().map(ToString::to_string).collect(),
            Self::Sample(files) => files.iter().map(|(path, _)| (*path).into()).collect(),
        }
    }

    pub(super) fn read(&self, side: Side, path: &str) -> Result<String, Refusal> {
        match self {
            Self::Stored(store, change) => {
                let entry = side_of(change, side).get(path).copied().filter(Entry::is_source);
                let file = FileChange { path: RepoPath::new(path), before: None, after: entry };
                if store.holds_secret(&file) {
                    return Err(Refusal::Denied("a file of secrets stays closed".into()));
                }
                let text = store.contents().text(&file.path, &entry.ok_or(Refusal::NotFound)?, MAX_FILE_BYTES);
                Ok(store.secrets().mask(&text.ok_or(Refusal::Failed("it is no text of at most 4 MiB".into()))?))
            }
            Self::Sample(files) => files.iter().find(|it| it.0 == path).map(|it| it.1.into()).ok_or(Refusal::NotFound),
        }
    }
}
