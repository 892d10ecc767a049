//! A change that someone has made already: the working tree or a commit, against an earlier tree.

use anyhow::{Result, ensure};
use ues_core::text::{clip, listed};
use ues_core::{Change, Problem, Tree};
use ues_solve::config::ConfigFile;
use ues_workspace::{Store, Workspace, git, history, is_code};

/// More of the commits' messages than this is left out.
const MAX_TASK_BYTES: usize = 20_000;
const DEEPEN: &str = "run `git fetch --unshallow`; in GitHub Actions, give actions/checkout `fetch-depth: 0`, and in \
                      GitLab CI, set `GIT_DEPTH: 0`";

pub struct Pending {
    pub change: Change,
    /// The commit that it starts from, if it starts from one.
    pub base: Option<String>,
    /// The commit that it ends with, if it is not the working tree.
    pub head: Option<String>,
    /// The project's config, as it was before the change.
    pub config: ConfigFile,
}

pub fn commit(workspace: &Workspace, revision: &str) -> Result<String> {
    Ok(git::resolve(workspace, revision).ok_or_else(|| {
        let message = format!("`{}` is no commit in this repository", clip(revision, 200));
        match history::is_shallow(workspace) {
            true => Problem::new("unknown-revision", format!("{message}, which is a shallow clone"), DEEPEN),
            false => Problem::new("unknown-revision", message, "give a branch, a tag or a commit"),
        }
    })?)
}

fn require_history(workspace: &Workspace) -> Result<()> {
    let message = "this is a shallow clone, which lacks the commit at which the branch began";
    ensure!(!history::is_shallow(workspace), Problem::new("shallow-clone", message, DEEPEN));
    Ok(())
}

impl Pending {
    fn between(store: &Store, base: Option<String>, head: Option<String>) -> Result<Self> {
        let start = base.as_ref().map_or(Ok(Tree::default()), |commit| store.at_commit(commit))?;
        let tree = head.as_ref().map_or_else(|| store.latest(), |commit| store.at_commit(commit))?;
        Ok(Self { config: ConfigFile::in_tree(store, &start)?, change: Change { base: start, tree }, base, head })
    }

    /// From where `head`, or else the working tree, has left `base`. What that has gained since is no part of it.
    pub fn against(store: &Store, base: &str, head: Option<&str>) -> Result<Self> {
        let workspace = store.workspace();
        let (base, head) = (commit(workspace, base)?, head.map(|head| commit(workspace, head)).transpose()?);
        let common = history::common_ancestor(workspace, &base, head.as_deref().unwrap_or("HEAD"));
        let base = common.map_or_else(|| require_history(workspace).map(|()| base), Ok)?;
        Self::between(store, Some(base), head)
    }

    /// The working tree against HEAD, or if that is clean, against the point at which the branch began.
    pub fn find(store: &Store) -> Result<Self> {
        let uncommitted = Self::between(store, git::head(store.workspace()), None)?;
        match uncommitted.is_empty().then(|| history::branch_point(store.workspace())).flatten() {
            Some(point) => Self::between(store, Some(point), None),
            None => Ok(uncommitted),
        }
    }

    /// The same, where to find nothing for want of history is an error.
    pub fn require(store: &Store) -> Result<Self> {
        let found = Self::find(store)?;
        if found.is_empty() { require_history(store.workspace()).map(|()| found) } else { Ok(found) }
    }

    pub fn find_or_last_commit(store: &Store) -> Result<Self> {
        match (Self::find(store)?, git::resolve(store.workspace(), "HEAD~1")) {
            (found, Some(parent)) if found.is_empty() => Self::between(store, Some(parent), None),
            (found, _) => Ok(found),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.change.files().is_empty()
    }

    /// What its commits say that it is for.
    pub fn claimed_task(&self, store: &Store) -> Result<Option<String>> {
        let tip = self.head.as_deref().unwrap_or("HEAD");
        let messages = self.base.as_ref().map(|base| history::messages(store.workspace(), base, tip)).transpose()?;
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
