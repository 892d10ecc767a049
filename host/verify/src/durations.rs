//! How long each check took last time, so that deadlines and the choice of tests can follow it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use ues_core::Digest;
use ues_workspace::Workspace;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Took {
    pub milliseconds: u64,
    /// Otherwise it was stopped, and takes longer than this.
    pub finished: bool,
}

impl Took {
    pub fn duration(self) -> Duration {
        Duration::from_millis(self.milliseconds)
    }
}

pub struct Durations {
    file: PathBuf,
    known: BTreeMap<Digest, Took>,
}

impl Durations {
    pub fn load(workspace: &Workspace) -> Self {
        let file = workspace.user().cache.join("durations-v1").join(workspace.id());
        Self {
            known: std::fs::read(&file).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default(),
            file,
        }
    }

    pub fn get(&self, check: Digest) -> Option<Took> {
        self.known.get(&check).copied()
    }

    pub fn record(&mut self, check: Digest, took: Took) {
        self.known.insert(check, took);
        // Without the record, the next run only measures again.
        if let Ok(json) = serde_json::to_vec(&self.known) {
            let _ = ues_workspace::files::write_atomic(&self.file, &json);
        }
    }
}
