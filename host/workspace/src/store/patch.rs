//! A change as text: a diff to read, or a patch to keep.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use ues_core::{Entry, FileChange, Kind, RepoPath, text};

use super::Store;
use crate::git::{self, NULL_DEVICE};
use crate::{files, scan};

/// A diff only names a larger file, and a patch cannot hold one: Git needs several times its size in memory.
///
/// Limit: Code | A file in a diff or a patch | {bytes} | Only named, and saved as a file
const MAX_DIFFED_BYTES: u64 = 16 << 20;

impl Store {
    fn is_large(&self, change: &FileChange) -> bool {
        let is_large = |entry: &Entry| self.size(&change.path, entry).is_ok_and(|size| size > MAX_DIFFED_BYTES);
        change.after.iter().chain(&change.before).filter(|entry| entry.kind == Kind::File).any(is_large)
    }

    /// A unified diff, for people and models to read. It only names a file of secrets, and masks their values.
    pub fn diff(&self, changes: &[FileChange]) -> Result<String> {
        let is_withheld = |change: &FileChange| change.path.is_secret() || self.is_large(change);
        let (withheld, small): (Vec<_>, Vec<_>) = changes.iter().cloned().partition(is_withheld);
        let named = withheld.iter().map(|FileChange { path, .. }| {
            format!("diff --git a/{path} b/{path}\nBinary files a/{path} and b/{path} differ\n")
        });
        Ok(self.secrets().mask(&text::decode(&self.compare(&small, false)?)) + &named.collect::<String>())
    }

    /// A patch that `git apply` is proven to take, binary files included.
    pub fn patch(&self, changes: &[FileChange]) -> Result<Vec<u8>> {
        ensure!(!changes.iter().any(|change| self.is_large(change)), "a file is too large for a patch");
        ensure!(!changes.iter().any(|change| self.holds_secret(change)), "a file of secrets cannot go into a patch");
        self.compare(changes, true)
    }

    /// Keeps a change that is not applied, as the patch `name`, or where it makes none, as a folder of its new files.
    pub fn set_aside(&self, changes: &[FileChange], name: &str) -> Result<Option<PathBuf>> {
        if changes.is_empty() {
            return Ok(None);
        }
        // An ignored file may hold secrets, and never goes into a patch.
        if let Some(Ok(patch)) = changes.iter().all(FileChange::is_source).then(|| self.patch(changes)) {
            let save = |folder: PathBuf| {
                let path = folder.join(format!("{name}.patch"));
                files::write_atomic(&path, &patch).map(|()| Some(path))
            };
            // The project's disk may be full, which is one reason for a change not to be applied.
            let beside = self.workspace().state_dir("work", "_attempts").and_then(save);
            return beside.or_else(|_| save(self.workspace().private_dir().join("removed")));
        }
        let folder = self.workspace().private_dir().join("removed").join(scan::now().to_string());
        self.lay_out(changes.iter().filter_map(|change| Some((&change.path, change.after?))), &folder)?;
        Ok(Some(folder))
    }

    pub(crate) fn lay_out<'a>(&self, files: impl Iterator<Item = (&'a RepoPath, Entry)>, folder: &Path) -> Result<()> {
        files::create_private_dir(folder)?;
        files.into_iter().try_for_each(|(path, entry)| self.create(path, &entry, &path.under(folder)))
    }

    fn compare(&self, changes: &[FileChange], is_patch: bool) -> Result<Vec<u8>> {
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        let scratch = tempfile::tempdir()?;
        let (before, after) = (scratch.path().join("a"), scratch.path().join("b"));
        self.lay_out(changes.iter().filter_map(|change| Some((&change.path, change.before?))), &before)?;
        self.lay_out(changes.iter().filter_map(|change| Some((&change.path, change.after?))), &after)?;
        let isolated = |dir: &Path| {
            let mut git = git::command(dir);
            git.env("GIT_CONFIG_GLOBAL", NULL_DEVICE).env("GIT_CONFIG_NOSYSTEM", "1").env_remove("GIT_DIFF_OPTS");
            git.env("GIT_CEILING_DIRECTORIES", scratch.path().parent().unwrap_or(dir));
            git.arg("-c").arg(format!("core.attributesFile={NULL_DEVICE}"));
            git
        };
        let options = "diff --no-index --no-prefix --no-ext-diff --no-textconv --no-renames --no-color".split(' ');
        let output =
            git::run(isolated(scratch.path()).args(options).args(is_patch.then_some("--binary")).args(["a", "b"]))?;
        ensure!(matches!(output.status.code(), Some(0 | 1)), "`git diff` failed: {}", text::decode(&output.stderr));
        if is_patch && !output.stdout.is_empty() {
            fs::write(scratch.path().join("patch"), &output.stdout)?;
            let check = git::run(isolated(&before).args(["apply", "--check", "../patch"]))?;
            ensure!(check.status.success(), "the patch would not apply: {}", text::decode(&check.stderr));
        }
        Ok(output.stdout)
    }

    /// The files in which `changes` remove or replace lines that no commit holds.
    pub fn uncommitted_losses(&self, changes: &[FileChange]) -> Vec<RepoPath> {
        let loses = |change: &&FileChange| {
            let Some(before) = change.before else { return false };
            // Only what Git lacks is ever a loss, and to read a large file for its lines would cost more than it tells.
            if self.is_large(change) {
                return !self.state().blobs.contains_key(&before.digest);
            }
            let [before, after] = [Some(before), change.after]
                .map(|entry| entry.and_then(|entry| self.read(&change.path, &entry).ok()).unwrap_or_default());
            let committed = git::committed(self.workspace(), &change.path).unwrap_or_default();
            let lines = |bytes| <[u8]>::split(bytes, |byte| *byte == b'\n').map(<[u8]>::trim_ascii);
            let kept: HashSet<&[u8]> = lines(&after[..]).chain(lines(&committed[..])).collect();
            lines(&before[..]).any(|line| !kept.contains(line))
        };
        changes.iter().filter(loses).map(|change| change.path.clone()).collect()
    }
}
