//! What Git remembers of the files: which are changed now, and which commits touched them.

use serde::Serialize;
use serde::de::DeserializeOwned;
use ues_core::{RepoPath, Tree};
use ues_workspace::git::{self, Commit};
use ues_workspace::{Workspace, files};

const MAX_COMMITS: usize = 500;
/// A larger commit is an import or a sweep, and says nothing of any one file.
const MAX_FILES_IN_COMMIT: usize = 20;

#[derive(Debug, Default)]
pub struct History {
    /// Newest first.
    pub commits: Vec<Commit>,
    pub uncommitted: Vec<RepoPath>,
}

/// The value for `key` that is kept under `name` beside the index, or else a new one. Asking Git takes as long as a search.
fn remembered<T: Serialize + DeserializeOwned>(
    workspace: &Workspace,
    name: &str,
    key: &str,
    make: impl FnOnce() -> T,
) -> T {
    let folder = crate::index::folder(workspace);
    let kept = std::fs::read(folder.join(name)).ok().and_then(|bytes| postcard::from_bytes::<(String, T)>(&bytes).ok());
    kept.filter(|(known, _)| known == key).map(|(_, value)| value).unwrap_or_else(|| {
        let value = make();
        if folder.is_dir() {
            let _ = postcard::to_stdvec(&(key, &value)).map(|bytes| files::write_atomic(&folder.join(name), &bytes));
        }
        value
    })
}

impl History {
    /// Empty where Git cannot say.
    pub fn load(workspace: &Workspace, tree: &Tree) -> Self {
        let Some(head) = git::head(workspace) else { return Self::default() };
        let commits = remembered(workspace, "log", &head, || {
            let commits = git::log(workspace, MAX_COMMITS).unwrap_or_default().into_iter();
            commits.filter(|commit| (1..=MAX_FILES_IN_COMMIT).contains(&commit.files.len())).collect()
        });
        let uncommitted = remembered(workspace, "uncommitted", &format!("{head} {}", tree.fingerprint()), || {
            git::status(workspace).unwrap_or_default().into_iter().map(|change| change.path).collect()
        });
        Self { commits, uncommitted }
    }
}
