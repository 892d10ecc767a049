//! A change that someone has made already: the working tree, against a commit.

use anyhow::Result;
use ues_core::text::{clip, listed};
use ues_core::{Change, Problem, Tree};
use ues_workspace::{Store, git, is_code};

/// More of the commits' messages than this is left out.
const MAX_TASK_BYTES: usize = 20_000;

pub struct Pending {
    pub change: Change,
    /// `None` before the first commit.
    pub base: Option<String>,
}

impl Pending {
    fn since(store: &Store, base: Option<String>) -> Result<Option<Self>> {
        let start = base.as_ref().map_or(Ok(Tree::default()), |commit| store.at_commit(commit))?;
        let change = Change { base: start, tree: store.latest()? };
        Ok((!change.files().is_empty()).then_some(Self { change, base }))
    }

    /// Against `base`, or else HEAD, or on a clean tree the point at which the branch began. `None` for no change.
    pub fn find(store: &Store, base: Option<&str>) -> Result<Option<Self>> {
        let workspace = store.workspace();
        if let Some(base) = base {
            let hint = "give a branch, a tag or a commit; in a shallow clone, run `git fetch --unshallow` first";
            let unknown = || {
                Problem::new("unknown-revision", format!("`{}` is no commit in this repository", clip(base, 200)), hint)
            };
            let commit = git::resolve(workspace, base).ok_or_else(unknown)?;
            // What the base has gained since the branch left it is no part of the change.
            return Self::since(store, Some(git::merge_base(workspace, &commit).unwrap_or(commit)));
        }
        match Self::since(store, git::head(workspace))? {
            None => git::branch_point(workspace).map_or(Ok(None), |point| Self::since(store, Some(point))),
            uncommitted => Ok(uncommitted),
        }
    }

    pub fn find_or_last_commit(store: &Store) -> Result<Option<Self>> {
        match (Self::find(store, None)?, git::resolve(store.workspace(), "HEAD~1")) {
            (None, Some(parent)) => Self::since(store, Some(parent)),
            (found, _) => Ok(found),
        }
    }

    /// What its commits say that it is for.
    pub fn stated_task(&self, store: &Store) -> Result<Option<String>> {
        let messages = self.base.as_ref().map(|base| git::messages_since(store.workspace(), base)).transpose()?;
        Ok(messages.filter(|it| !it.is_empty()).map(|it| clip(&it.join("\n\n"), MAX_TASK_BYTES)))
    }

    /// What its own new tests say that it is for. It names no test file and no manifest, which would be leave to edit them.
    pub fn implied_task(&self, store: &Store) -> String {
        let mut code = self.change.paths();
        code.retain(|path| is_code(path.extension()) && !ues_lang::is_test_support(path.as_str()));
        let tests = ues_verify::written_tests(store, &self.change);
        let subject = if code.is_empty() { "the code".into() } else { listed(&code) };
        let purpose =
            if tests.is_empty() { String::new() } else { format!(", so that these hold: {}", listed(&tests)) };
        format!("Change {subject}{purpose}")
    }
}
