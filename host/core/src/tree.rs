use std::collections::BTreeMap;
use std::ops::Bound;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::{Digest, Fingerprint, RepoPath};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    File = 0,
    Link = 1,
    Folder = 2,
    /// A file that we may not read. Its digest stands for its size and time.
    Unreadable = 3,
}

/// What a path is to the project. Only `Source` counts towards the fingerprint and the diff.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Area {
    Source,
    Ignored,
    Git,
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
        self.area == Area::Source && self.kind != Kind::Folder
    }

    /// Whether both stand for the same thing on disk, whatever the ignore rules now say of it.
    pub fn same(a: Option<&Entry>, b: Option<&Entry>) -> bool {
        let on_disk = |entry: &Entry| (entry.kind, entry.mode, entry.digest);
        a.map(on_disk) == b.map(on_disk)
    }
}

/// One path that differs between two trees.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub path: RepoPath,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

impl Change {
    pub fn is_source(&self) -> bool {
        self.before.iter().chain(&self.after).any(Entry::is_source)
    }

    pub fn is_git(&self) -> bool {
        self.before.iter().chain(&self.after).any(|entry| entry.area == Area::Git)
    }

    pub fn is_folder(&self) -> bool {
        self.before.iter().chain(&self.after).all(|entry| entry.kind == Kind::Folder)
    }
}

/// The files of a working tree at one moment.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tree(pub BTreeMap<RepoPath, Entry>);

impl Tree {
    pub fn get(&self, path: &str) -> Option<&Entry> {
        self.0.get(path)
    }

    /// The tracked and unignored regular files, in path order.
    pub fn files(&self) -> impl Iterator<Item = &RepoPath> {
        self.0.iter().filter(|(_, entry)| entry.is_source() && entry.kind == Kind::File).map(|(path, _)| path)
    }

    /// The same with the links and the unreadable files.
    pub fn sources(&self) -> impl Iterator<Item = (&RepoPath, &Entry)> {
        self.0.iter().filter(|(_, entry)| entry.is_source())
    }

    /// The regular files from `start` on, in path order.
    pub fn files_from<'a>(&'a self, start: &str) -> impl Iterator<Item = &'a RepoPath> + use<'a> {
        let rest = self.0.range::<str, _>((Bound::Included(start), Bound::Unbounded));
        rest.filter(|(_, entry)| entry.is_source() && entry.kind == Kind::File).map(|(path, _)| path)
    }

    /// The tree's own copy of a regular file's path.
    pub fn file(&self, path: &str) -> Option<&RepoPath> {
        self.0
            .get_key_value(path)
            .filter(|(_, entry)| entry.is_source() && entry.kind == Kind::File)
            .map(|(path, _)| path)
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.get(path).is_some_and(Entry::is_source)
    }

    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprint_of(|_| true)
    }

    pub fn fingerprint_of(&self, counts: impl Fn(&RepoPath) -> bool) -> Fingerprint {
        let mut hasher = Sha256::new_with_prefix(b"ues-tree-1\0");
        for (path, entry) in self.0.iter().filter(|(path, entry)| entry.is_source() && counts(path)) {
            // As in Git, the executable bit is all of the mode: the rest follows each machine's umask.
            let executable = entry.kind == Kind::File && entry.mode & 0o100 != 0;
            hasher.update((path.as_str().len() as u64).to_le_bytes());
            hasher.update(path.as_str());
            hasher.update([entry.kind as u8, u8::from(executable)]);
            hasher.update(entry.digest.0);
        }
        Fingerprint(Digest(hasher.finalize().into()))
    }

    /// What turns this tree into `other`, in path order.
    pub fn diff(&self, other: &Tree) -> Vec<Change> {
        let added = other.0.keys().filter(|path| !self.0.contains_key(*path));
        let mut changes: Vec<Change> = (self.0.keys().chain(added))
            .map(|path| (path, self.0.get(path), other.0.get(path)))
            .filter(|(_, before, after)| !Entry::same(*before, *after))
            .map(|(path, before, after)| Change { path: path.clone(), before: before.copied(), after: after.copied() })
            .collect();
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        changes
    }

    pub fn set(&mut self, path: &RepoPath, entry: Option<Entry>) {
        match entry {
            Some(entry) => self.0.insert(path.clone(), entry),
            None => self.0.remove(path),
        };
    }

    pub fn with(&self, changes: &[Change]) -> Tree {
        let mut tree = self.clone();
        for change in changes {
            tree.set(&change.path, change.after);
        }
        tree
    }
}
