//! An immutable set of files.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::{Digest, FileChange, Fingerprint, RepoPath};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    File = 0,
    Link = 1,
    /// A file that we may not read. Its digest stands for its size and time.
    Unreadable = 3,
}

/// What a path is to the project. Only `Source` counts towards the fingerprint and the diff.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Area {
    Source,
    /// Git ignores it. It is in a tree only because a task names it.
    Ignored,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub kind: Kind,
    pub area: Area,
    pub mode: u32,
    pub digest: Digest,
}

impl Entry {
    pub fn is_source(&self) -> bool {
        self.area == Area::Source
    }

    pub fn is_executable(&self) -> bool {
        self.kind == Kind::File && self.mode & 0o100 != 0
    }

    /// As in Git, the executable bit is all of the mode that counts: the rest follows each machine's umask.
    pub fn same(a: Option<&Entry>, b: Option<&Entry>) -> bool {
        let essence = |entry: &Entry| (entry.kind, entry.is_executable(), entry.digest);
        a.map(essence) == b.map(essence)
    }

    fn is_source_file(&self) -> bool {
        self.is_source() && self.kind == Kind::File
    }
}

/// Cheap to clone. It names each file's content, which a store holds.
#[derive(Debug, Clone, Default)]
pub struct Tree(Arc<Files>);

#[derive(Debug, Default)]
struct Files {
    entries: BTreeMap<RepoPath, Entry>,
    fingerprint: OnceLock<Fingerprint>,
}

impl From<BTreeMap<RepoPath, Entry>> for Tree {
    fn from(entries: BTreeMap<RepoPath, Entry>) -> Self {
        Self(Arc::new(Files { entries, fingerprint: OnceLock::new() }))
    }
}

impl FromIterator<(RepoPath, Entry)> for Tree {
    fn from_iter<I: IntoIterator<Item = (RepoPath, Entry)>>(entries: I) -> Self {
        BTreeMap::from_iter(entries).into()
    }
}

impl PartialEq for Tree {
    fn eq(&self, other: &Self) -> bool {
        self.diff(other).is_empty()
    }
}

impl Tree {
    pub fn get(&self, path: &str) -> Option<&Entry> {
        self.0.entries.get(path)
    }

    /// Everything in it, in path order.
    pub fn entries(&self) -> impl Iterator<Item = (&RepoPath, &Entry)> {
        self.0.entries.iter()
    }

    /// The tracked and unignored regular files.
    pub fn files(&self) -> impl Iterator<Item = &RepoPath> {
        self.files_from("")
    }

    /// The same with the links and the unreadable files.
    pub fn sources(&self) -> impl Iterator<Item = (&RepoPath, &Entry)> {
        self.entries().filter(|(_, entry)| entry.is_source())
    }

    /// The regular files from `start` on.
    pub fn files_from<'a>(&'a self, start: &str) -> impl Iterator<Item = &'a RepoPath> + use<'a> {
        self.range_from(start).filter(|(_, entry)| entry.is_source_file()).map(|(path, _)| path)
    }

    /// Everything inside `folder`, at any depth.
    pub fn below<'a>(&'a self, folder: &RepoPath) -> impl Iterator<Item = &'a RepoPath> + use<'a> {
        let start = if folder.is_root() { String::new() } else { format!("{}/", folder.as_str()) };
        self.range_from(&start).map(|(path, _)| path).take_while(move |path| path.as_str().starts_with(&start))
    }

    fn range_from<'a>(&'a self, start: &str) -> impl Iterator<Item = (&'a RepoPath, &'a Entry)> + use<'a> {
        self.0.entries.range::<str, _>((Bound::Included(start), Bound::Unbounded))
    }

    /// The tree's own copy of a regular file's path.
    pub fn file(&self, path: &str) -> Option<&RepoPath> {
        self.0.entries.get_key_value(path).filter(|(_, entry)| entry.is_source_file()).map(|(path, _)| path)
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.get(path).is_some_and(Entry::is_source)
    }

    pub fn has_folder(&self, path: &RepoPath) -> bool {
        self.below(path).next().is_some()
    }

    pub fn fingerprint(&self) -> Fingerprint {
        *self.0.fingerprint.get_or_init(|| self.fingerprint_of(|_| true))
    }

    pub fn fingerprint_of(&self, counts: impl Fn(&RepoPath) -> bool) -> Fingerprint {
        let mut hasher = Sha256::new_with_prefix(b"ues-tree-1\0");
        for (path, entry) in self.sources().filter(|(path, _)| counts(path)) {
            hasher.update((path.as_str().len() as u64).to_le_bytes());
            hasher.update(path.as_str());
            hasher.update([entry.kind as u8, u8::from(entry.is_executable())]);
            hasher.update(entry.digest.0);
        }
        Fingerprint(Digest(hasher.finalize().into()))
    }

    /// What turns this tree into `other`, in path order.
    pub fn diff(&self, other: &Tree) -> Vec<FileChange> {
        let mut changes = Vec::new();
        if Arc::ptr_eq(&self.0, &other.0) {
            return changes;
        }
        let (mut old, mut new) = (self.entries().peekable(), other.entries().peekable());
        while let Some(path) = old.peek().into_iter().chain(new.peek()).map(|(path, _)| *path).min() {
            let [before, after] =
                [old.next_if(|it| it.0 == path), new.next_if(|it| it.0 == path)].map(|it| Some(*it?.1));
            if !Entry::same(before.as_ref(), after.as_ref()) {
                changes.push(FileChange { path: path.clone(), before, after });
            }
        }
        changes
    }

    /// This tree with each of these paths set, or taken out.
    pub fn with(&self, entries: impl IntoIterator<Item = (RepoPath, Option<Entry>)>) -> Tree {
        let mut changed = None;
        for (path, entry) in entries {
            if changed.is_none() && self.get(path.as_str()) == entry.as_ref() {
                continue;
            }
            let files = changed.get_or_insert_with(|| self.0.entries.clone());
            match entry {
                Some(entry) => files.insert(path, entry),
                None => files.remove(&path),
            };
        }
        changed.map_or_else(|| self.clone(), Tree::from)
    }

    /// This tree with what each of `changes` ends with.
    pub fn after<'a>(&self, changes: impl IntoIterator<Item = &'a FileChange>) -> Tree {
        self.with(changes.into_iter().map(|change| (change.path.clone(), change.after)))
    }
}
