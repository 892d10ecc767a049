//! What the user has allowed one project's commands, and what this machine cannot enforce.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use ues_core::text::listed;
use ues_core::{Grant, Problem};

use super::Enclosure;
use crate::process::Loopback;

/// A protection that this machine cannot give.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Gap {
    Reads,
    Writes,
    Network,
    Loopback,
    Modes,
}

impl Gap {
    /// What a command can then do.
    pub fn lets(self) -> &'static str {
        match self {
            Self::Reads => "read your keys",
            Self::Writes => "write outside its view",
            Self::Network => "connect anywhere",
            Self::Loopback => "reach some servers on this machine",
            Self::Modes => "change the mode and the times of your files",
        }
    }
}

/// Its clones share their grants, so that one answer serves every task of a run.
#[derive(Debug, Clone, Default)]
pub struct Permissions {
    grants: Arc<Mutex<BTreeSet<Grant>>>,
    /// The user has turned confinement off.
    pub is_off: bool,
    /// More places to hide.
    pub hidden: Vec<PathBuf>,
    pub accepted: BTreeSet<Gap>,
}

impl Permissions {
    pub fn grant(&self, grants: impl IntoIterator<Item = Grant>) {
        self.grants.lock().unwrap_or_else(PoisonError::into_inner).extend(grants);
    }

    pub fn grants(&self) -> BTreeSet<Grant> {
        self.grants.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// No command runs while a protection is missing and the user does not know it.
    pub fn check_gaps(&self, loopback: &Loopback) -> Result<(), Problem> {
        let gaps = Enclosure::gaps(loopback);
        if self.is_off || self.allows(&Grant::WeakConfinement) || gaps.is_subset(&self.accepted) {
            return Ok(());
        }
        let can = listed(gaps.iter().map(|gap| gap.lets()));
        let message =
            format!("this machine cannot confine commands fully, since {}. A command could {can}", loopback.why_not());
        let hint = "accept that once with `ues allow weak-confinement`, or for one run with `--allow weak-confinement`";
        Err(Problem::new("weak-confinement", message, hint))
    }

    pub fn allows(&self, grant: &Grant) -> bool {
        self.grants().contains(grant)
    }
}
