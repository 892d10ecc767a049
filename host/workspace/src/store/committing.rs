//! A commit of some changes alone. The user's other edits, staged or not, stay as they are.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Result, ensure};
use ues_core::text::{clip_middle, decode, listed};
use ues_core::{FileChange, Kind, Problem, RepoPath};

use super::Store;
use crate::git;

/// While one of these exists, a commit would become a part of what Git is in the middle of.
const IN_PROGRESS: [&str; 5] = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"];

fn input(scratch: &Path, bytes: &[u8]) -> Result<Stdio> {
    std::fs::write(scratch.join("input"), bytes)?;
    Ok(std::fs::File::open(scratch.join("input"))?.into())
}

impl Store {
    /// `changes` are against HEAD. The user's hooks, identity and signing apply, as they do to `git commit`.
    /// Also returns the files in which a hook has made the commit differ.
    pub fn commit(&self, changes: &[FileChange], message: &str) -> Result<(String, Vec<RepoPath>)> {
        let (workspace, scratch) = (self.workspace(), tempfile::tempdir()?);
        let busy =
            Problem::new("git-busy", "Git is in the middle of a merge or a rebase", "finish or abort that first");
        ensure!(!IN_PROGRESS.iter().any(|name| workspace.git_dir().join(name).exists()), busy);
        let (index, entries) = (scratch.path().join("index"), self.index_entries(changes, scratch.path())?);
        let with_index = |args: &[&str]| {
            let mut git = git::command(workspace.root());
            git.env("GIT_INDEX_FILE", &index).args(["-c", "core.splitIndex=false"]).args(args);
            git
        };
        git::checked(&mut with_index(&["read-tree", git::head(workspace).as_deref().unwrap_or("--empty")]))?;
        let update = ["update-index", "-z", "--index-info"];
        git::checked(with_index(&update).stdin(input(scratch.path(), &entries)?))?;
        let tree = decode(&git::checked(&mut with_index(&["write-tree"]))?).trim().to_owned();
        self.require_unstaged(changes, &tree)?;
        self.commit_as_user(&index, message)?;

        // Without this, the user's index would hold the commit's reverse. A hook may have added files to it.
        let names = ["diff-tree", "-r", "-z", "--root", "--name-only", "--no-commit-id", "--no-renames", "HEAD"];
        let committed = input(scratch.path(), &git::checked(&mut with_index(&names))?)?;
        let reset = ["--literal-pathspecs", "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"];
        git::checked(git::command(workspace.root()).args(reset).stdin(committed)).map_err(|error| {
            let message = format!("the commit is made, but your index could not follow it: {error}");
            Problem::new("git-busy", message, "run `git reset` on the files of that commit")
        })?;
        let rewritten = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", &tree, "HEAD"];
        let rewritten = git::checked(&mut with_index(&rewritten))?;
        Ok((git::head(workspace).unwrap_or_default(), git::records(&rewritten).map(RepoPath::from_bytes).collect()))
    }

    /// Gives HEAD another message, and runs no hook.
    pub fn reword(&self, message: &str) -> Result<String> {
        let scratch = tempfile::tempdir()?;
        std::fs::write(scratch.path().join("message"), message)?;
        let amend = ["commit", "--quiet", "--amend", "--only", "--allow-empty", "--cleanup=whitespace", "--file"];
        git::checked(git::command(self.workspace().root()).args(amend).arg(scratch.path().join("message")))?;
        Ok(git::head(self.workspace()).unwrap_or_default())
    }

    fn commit_as_user(&self, index: &Path, message: &str) -> Result<()> {
        let mut commit = git::as_user(self.workspace().root());
        commit.env("GIT_INDEX_FILE", index);
        commit.stdin(input(&index.with_file_name(""), message.as_bytes())?);
        let output = git::run(commit.args(["commit", "--quiet", "--cleanup=whitespace", "--file=-"]))?;
        let said = clip_middle(decode(&[output.stdout, output.stderr].concat()).trim(), 4000);
        let hint = "settle that and try again; if a hook has rewritten your files, run `ues verify` and `git commit`";
        ensure!(
            output.status.success(),
            Problem::new("commit-refused", format!("Git refused the commit: {said}"), hint)
        );
        Ok(())
    }

    /// As `git update-index --index-info` reads them. The content goes through the project's filters.
    fn index_entries(&self, changes: &[FileChange], scratch: &Path) -> Result<Vec<u8>> {
        let (root, mut entries) = (self.workspace().root(), Vec::new());
        for FileChange { path, before, after } in changes {
            let Some(entry) = after.or(*before) else { continue };
            let mut hash = git::command(root);
            hash.args(["hash-object", "-w", "--stdin"]).stdin(input(scratch, &self.read(path, &entry)?)?);
            if entry.kind == Kind::File {
                hash.arg("--path").arg(path.under("".as_ref()));
            }
            let mode = match entry.kind {
                _ if after.is_none() => "0",
                Kind::File if entry.is_executable() => "100755",
                Kind::File => "100644",
                _ => "120000",
            };
            let id = decode(&git::checked(&mut hash)?);
            entries.extend([format!("{mode} {}\t", id.trim()).as_bytes(), &path.to_bytes(), b"\0"].concat());
        }
        Ok(entries)
    }

    /// What the user has staged in one of these files would be lost, unless it is what the new `tree` holds.
    fn require_unstaged(&self, changes: &[FileChange], tree: &str) -> Result<()> {
        let staged = |against: Option<&str>| -> Result<Vec<RepoPath>> {
            let flags = "diff --cached --name-only -z --no-renames --no-relative".split(' ');
            let names = git::checked(git::command(self.workspace().root()).args(flags).args(against).arg("--"))?;
            Ok(git::records(&names).map(RepoPath::from_bytes).collect())
        };
        let (from_head, from_ours) = (staged(None)?, staged(Some(tree))?);
        let theirs = changes.iter().map(|it| &it.path).filter(|it| from_head.contains(it) && from_ours.contains(it));
        let theirs = listed(theirs);
        let hint = "commit those first, or unstage them with `git restore --staged`";
        ensure!(
            theirs.is_empty(),
            Problem::new("edit-overlap", format!("you have staged other edits of {theirs}"), hint)
        );
        Ok(())
    }
}
