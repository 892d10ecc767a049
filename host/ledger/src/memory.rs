//! `.ues-memory/MEMORY.json`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ues_core::{Digest, RepoPath};

use crate::{Signed, Stored};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Episodic,
    Semantic,
    Procedural,
    Failure,
    Decision,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Global,
    Project,
    Module,
    File,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Superseded,
    Candidate,
    Verified,
}

/// What the host vouches for in a verified memory.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Seal {
    pub content_hash: Digest,
    #[serde(rename = "receiptID")]
    pub receipt_id: String,
    /// Its files as they were then. `None` for one that did not exist.
    pub files: BTreeMap<RepoPath, Option<Digest>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Memory {
    pub id: String,
    pub r#type: Kind,
    pub scope: Scope,
    pub content: String,
    pub status: Status,
    pub confidence: f64,
    #[serde(default)]
    pub evidence_refs: Vec<String>,
    #[serde(default)]
    pub files: Vec<RepoPath>,
    #[serde(default)]
    pub tags: Vec<String>,
    pub task_class: Option<String>,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    pub verified_at: Option<Timestamp>,
    pub verifier: Option<String>,
    pub superseded_by: Option<String>,
    #[serde(default)]
    pub usage_count: u64,
    pub last_used_at: Option<Timestamp>,
    pub seal: Option<Signed<Seal>>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Memories {
    pub memories: Vec<Memory>,
}

impl Stored for Memories {
    const FOLDER: &str = "memory";
    const FILE: &str = "MEMORY.json";
    const VERSION: u32 = 1;
}
