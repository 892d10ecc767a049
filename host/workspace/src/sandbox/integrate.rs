//! Takes a sandbox's change into the repository's working tree, and back out.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ues_core::{FileChange, RepoPath};

use super::Sandbox;
use crate::{Bundle, Lock, Overlap, Store, Workspace};

/// It outlasts the sandbox, so that an integration can be rolled back after it is gone.
pub(super) fn last_integration(origin: &Workspace, name: &str) -> Result<PathBuf> {
    Ok(origin.state_dir("work", "_sandboxes")?.join(format!("{name}-integrated")))
}

fn apply(store: &Store, changes: &[FileChange], overlap: Overlap, hint: &str) -> Result<()> {
    let (lock, _) = Lock::take(store)?;
    Ok(lock.apply(changes, overlap, None)?.map(drop).map_err(|clash| clash.problem(hint))?)
}

impl Sandbox {
    fn advance(&self, by: &[FileChange]) -> Result<()> {
        self.save_base(&self.base()?.after(by))
    }

    /// All of its change, or none of it if the repository's copy of one of those files has changed meanwhile.
    pub fn integrate(&self) -> Result<Vec<RepoPath>> {
        let (store, changes) = (Store::open(&self.origin)?, self.changes()?);
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        self.lend(&changes, &store)?;
        let hint =
            "the sandbox is kept; make the same edits in it or take them back, or `sandbox remove --force` for a patch";
        apply(&store, &changes, Overlap::Refuse, hint)?;
        let bundle = Bundle::save(&last_integration(&self.origin, &self.name())?, changes, &store)?;
        // A file may be too large for one, and the bundle is what a rollback uses.
        let _ = bundle.write_patch(&store);
        self.advance(&bundle.changes)?;
        Ok(bundle.paths().cloned().collect())
    }

    /// Takes the last integration of the sandbox at `path` out of the tree. `None` when there was none.
    pub fn roll_back(origin: &Workspace, path: &Path) -> Result<Option<Vec<RepoPath>>> {
        let (store, name) = (Store::open(origin)?, path.file_name().unwrap_or_default().to_string_lossy());
        let folder = last_integration(origin, &name)?;
        let Some(bundle) = Bundle::load(&folder, &store)? else { return Ok(None) };
        let hint = "take the change back by hand; its patch is in .ues-work/_sandboxes";
        apply(&store, &bundle.reversed(), Overlap::Merge, hint)?;
        Self::find(origin, path).ok().map(|sandbox| sandbox.advance(&bundle.reversed())).transpose()?;
        Bundle::discard(&folder);
        Ok(Some(bundle.paths().cloned().collect()))
    }
}
