//! Takes a sandbox's change into the repository's working tree, and back out.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ues_core::RepoPath;

use super::Sandbox;
use crate::snapshot::{Bundle, store};
use crate::{Overlap, Workspace};

/// It outlasts the sandbox, so that an integration can be rolled back after it is gone.
pub(super) fn last_integration(origin: &Workspace, name: &str) -> Result<PathBuf> {
    Ok(origin.state_dir("work", "_sandboxes")?.join(format!("{name}-integrated")))
}

impl Sandbox {
    fn advance(&self, by: &Bundle) -> Result<()> {
        store(&self.keep().join("base.json"), &self.base()?.with(&by.changes))
    }

    /// All of its change, or none of it if the repository's copy of one of those files has changed meanwhile.
    pub fn integrate(&self) -> Result<Vec<RepoPath>> {
        let trial = self.bundle(&self.keep().join("trial"), |_| true)?;
        if trial.is_empty() {
            return Ok(Vec::new());
        }
        trial.write_patch()?;
        trial.apply_to(
            &self.origin,
            Overlap::Refuse,
            "the sandbox is kept; make the same edits in it or take them back, or `sandbox remove --force` for a patch",
        )?;
        Bundle::save(&last_integration(&self.origin, &self.name())?, trial.changes.clone(), trial.objects())?
            .write_patch()?;
        self.advance(&trial)?;
        Ok(trial.paths().cloned().collect())
    }

    /// Takes the last integration of the sandbox at `path` out of the tree. `None` when there was none.
    pub fn roll_back(origin: &Workspace, path: &Path) -> Result<Option<Vec<RepoPath>>> {
        let folder = last_integration(origin, &path.file_name().unwrap_or_default().to_string_lossy())?;
        let Some(reverse) = Bundle::load(&folder)?.map(Bundle::reversed) else { return Ok(None) };
        reverse.apply_to(
            origin,
            Overlap::Merge,
            "take the change back by hand; its patch is in .ues-work/_sandboxes",
        )?;
        Self::find(origin, path).ok().map(|sandbox| sandbox.advance(&reverse)).transpose()?;
        Bundle::discard(&folder);
        Ok(Some(reverse.paths().cloned().collect()))
    }
}
