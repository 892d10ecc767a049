//! A change as a value: two trees. It may come from a model, a commit or the user's working tree.

use serde::Serialize;

use crate::{Entry, RepoPath, Tree};

#[derive(Debug, Clone, Default)]
pub struct Change {
    pub base: Tree,
    pub tree: Tree,
}

/// One path that differs between two trees.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct FileChange {
    pub path: RepoPath,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

impl FileChange {
    pub fn is_source(&self) -> bool {
        self.before.iter().chain(&self.after).any(Entry::is_source)
    }

    pub fn reversed(self) -> Self {
        Self { before: self.after, after: self.before, ..self }
    }
}

impl Change {
    /// No change yet.
    pub fn starting_at(base: Tree) -> Self {
        Self { tree: base.clone(), base }
    }

    pub fn all(&self) -> Vec<FileChange> {
        self.base.diff(&self.tree)
    }

    /// The diff: all but the ignored files.
    pub fn files(&self) -> Vec<FileChange> {
        self.all().into_iter().filter(FileChange::is_source).collect()
    }

    pub fn paths(&self) -> Vec<RepoPath> {
        self.files().into_iter().map(|change| change.path).collect()
    }

    /// The changed files that Git ignores.
    pub fn ignored(&self) -> Vec<RepoPath> {
        self.all().into_iter().filter(|change| !change.is_source()).map(|change| change.path).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.base == self.tree
    }

    /// The new tree, with the files that `chosen` picks as they were.
    pub fn without(&self, chosen: impl Fn(&FileChange) -> bool) -> Tree {
        self.tree.with(self.all().into_iter().filter(chosen).map(|change| (change.path, change.before)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Area, Digest, Kind};

    fn tree(files: &[(&str, &str, u32)]) -> Tree {
        let entry = |text, mode| Entry { kind: Kind::File, area: Area::Source, mode, digest: Digest::of(text) };
        files.iter().map(|(path, text, mode)| (RepoPath::new(*path), entry(text, *mode))).collect()
    }

    #[test]
    fn a_change_is_content_and_the_executable_bit_but_not_the_umask() {
        let base = tree(&[("a", "1", 0o644), ("b", "1", 0o644), ("c", "1", 0o644), ("d", "1", 0o644)]);
        let tree = tree(&[("a", "1", 0o600), ("b", "1", 0o755), ("bb", "1", 0o644), ("d", "2", 0o644)]);
        let change = Change { base, tree };
        assert_eq!(change.paths(), ["b", "bb", "c", "d"].map(RepoPath::new));
        assert_eq!(change.base.after(&change.all()).fingerprint(), change.tree.fingerprint());
        assert_eq!(change.without(|_| true).fingerprint(), change.base.fingerprint());
    }

    #[test]
    fn a_folder_is_not_the_start_of_a_name() {
        let tree = tree(&[("src.rs", "", 0), ("src/a", "", 0), ("src2/b", "", 0)]);
        assert_eq!(Vec::from_iter(tree.below(&RepoPath::new("src"))), [&RepoPath::new("src/a")]);
    }
}
