//! `ues receipt verify`.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use ues_ledger::Receipts;
use ues_workspace::{Workspace, files};

#[derive(Serialize)]
pub struct Standing {
    pub genuine: bool,
    /// Whether it is for the tree as it is now.
    pub fresh: bool,
    pub passed: bool,
}

/// A receipt that was not issued here, or was edited, is an error.
pub fn verify(workspace: &Workspace, file: &Path) -> Result<Standing> {
    let receipt = Receipts::open(workspace)?.authenticate(files::read_text(file, 1 << 20)?.as_bytes())?;
    Ok(Standing { genuine: true, fresh: receipt.is_fresh(workspace.fingerprint()?), passed: receipt.claim().passed })
}
