//! What has become of a run's change. Git can commit or discard it at any time, so that is read off the files.

use std::cell::OnceCell;

use anyhow::Result;
use serde::Serialize;
use ues_core::{FileChange, RepoPath, Tree};
use ues_ledger::TraceId;
use ues_workspace::{Bundle, Overlap, Store, Workspace, git};

use super::shelf::Shelf;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    /// It is in the user's files, and not in HEAD.
    Applied,
    Committed,
    /// It was applied, and is now in neither, as after a stash or on another branch.
    Gone,
    Undone,
    /// It was never applied.
    Saved,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Aftermath {
    /// `None` where it has no change, or that is no longer kept.
    pub change: Option<Fate>,
    pub files: Vec<RepoPath>,
    /// If `ues commit` has made one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The run that it went on from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follows: Option<String>,
}

pub(super) struct Trees {
    pub store: Store,
    pub head: Tree,
    pub now: Tree,
}

impl Trees {
    pub fn read(store: &Store) -> Result<Self> {
        let head = git::head(store.workspace()).map_or(Ok(Tree::default()), |commit| store.at_commit(&commit))?;
        Ok(Self { store: store.clone(), head, now: store.latest()? })
    }

    /// `None` where other edits of the same lines leave that unclear.
    pub fn holds(&self, tree: &Tree, changes: &[FileChange]) -> Result<Option<bool>> {
        let merged = self.store.merge(tree, changes, Overlap::Merge)?;
        Ok(merged.ok().map(|it| it.diff(tree).is_empty()))
    }

    /// That of a change which has been applied.
    pub fn fate(&self, shelf: &Shelf) -> Result<Fate> {
        let all = shelf.change(&self.store)?.into_iter().flat_map(|it| it.changes);
        let changes = Vec::from_iter(all.filter(FileChange::is_source));
        let is_clean =
            |it: &FileChange| ues_core::Entry::same(self.head.get(it.path.as_str()), self.now.get(it.path.as_str()));
        Ok(match (self.holds(&self.head, &changes)?, self.holds(&self.now, &changes)?) {
            _ if changes.is_empty() => Fate::Applied,
            (Some(true), _) => Fate::Committed,
            (_, Some(false)) => Fate::Gone,
            (None, None) if changes.iter().all(is_clean) || shelf.note()?.is_some_and(|it| it.commit.is_some()) => {
                Fate::Committed
            }
            _ => Fate::Applied,
        })
    }
}

/// Reads the trees only once a run needs them.
pub struct Fates<'a> {
    workspace: &'a Workspace,
    /// If the caller has it open already.
    store: Option<&'a Store>,
    trees: OnceCell<Option<Trees>>,
}

impl<'a> Fates<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, store: None, trees: OnceCell::new() }
    }

    pub(super) fn in_store(store: &'a Store) -> Self {
        Self { store: Some(store), ..Self::new(store.workspace()) }
    }

    pub fn of(&self, id: &TraceId) -> Aftermath {
        let shelf = Shelf::of(self.workspace, id);
        let Ok(Some(note)) = shelf.note() else { return Aftermath::default() };
        let store = || self.store.cloned().map_or_else(|| Store::open(self.workspace), Ok);
        let trees = || self.trees.get_or_init(|| store().and_then(|it| Trees::read(&it)).ok());
        let change = match () {
            () if note.is_undone => Some(Fate::Undone),
            () if shelf.applied_at().is_some() => trees().as_ref().and_then(|it| it.fate(&shelf).ok()),
            () => Bundle::saved_at(&shelf.saved()).map(|_| Fate::Saved),
        };
        let commit = note.commit.filter(|_| change == Some(Fate::Committed));
        Aftermath { change, files: note.files, commit, follows: note.request.earlier.map(|it| it.run) }
    }
}
