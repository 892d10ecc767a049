//! Raw output, stored once under its SHA-256.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ues_workspace::files::write_atomic;
use ues_workspace::{Digest, Problem, Workspace};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct EvidenceRef(Digest);

impl fmt::Display for EvidenceRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "evidence:sha256:{}", self.0)
    }
}

impl FromStr for EvidenceRef {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let digest = text.trim().trim_start_matches("evidence:").trim_start_matches("sha256:").parse();
        digest.map(Self).map_err(|_| {
            Problem::new(
                "bad-ref",
                format!("`{text}` is not an evidence ref"),
                "a ref is `evidence:sha256:` and 64 hex digits",
            )
        })
    }
}

impl From<EvidenceRef> for String {
    fn from(evidence: EvidenceRef) -> Self {
        evidence.to_string()
    }
}

impl TryFrom<String> for EvidenceRef {
    type Error = Problem;

    fn try_from(text: String) -> Result<Self, Problem> {
        text.parse()
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Metadata<'a> {
    schema_version: u32,
    r#ref: EvidenceRef,
    sha256: Digest,
    bytes: usize,
    kind: &'a str,
    source: &'a str,
    created_at: Timestamp,
}

#[derive(Debug, Clone)]
pub struct EvidenceStore {
    workspace: Workspace,
}

impl EvidenceStore {
    pub fn new(workspace: &Workspace) -> Self {
        Self { workspace: workspace.clone() }
    }

    fn shard(digest: Digest) -> String {
        format!("evidence-v1/{}", &digest.short()[..2])
    }

    /// Stores `bytes`. `kind` says what they are, and `source` what produced them.
    pub fn put(&self, bytes: &[u8], kind: &str, source: &str) -> Result<EvidenceRef> {
        let sha256 = Digest::of(bytes);
        let folder = self.workspace.state_dir("cache", &Self::shard(sha256))?;
        let r#ref = EvidenceRef(sha256);
        let metadata = Metadata {
            schema_version: 1,
            r#ref,
            sha256,
            bytes: bytes.len(),
            kind,
            source,
            created_at: Timestamp::now(),
        };
        write_atomic(&folder.join(format!("{sha256}.blob")), bytes)?;
        write_atomic(&folder.join(format!("{sha256}.json")), &serde_json::to_vec(&metadata)?)?;
        Ok(r#ref)
    }

    /// The exact bytes that were stored.
    pub fn get(&self, evidence: EvidenceRef) -> Result<Vec<u8>> {
        let folder = self.workspace.root().join(".ues-cache").join(Self::shard(evidence.0));
        let Ok(bytes) = std::fs::read(folder.join(format!("{}.blob", evidence.0))) else {
            bail!(Problem::new(
                "unknown-ref",
                format!("{evidence} is not in the store of {}", self.workspace.root().display()),
                "name the project that the run was in",
            ));
        };
        if Digest::of(&bytes) != evidence.0 {
            bail!(Problem::new(
                "damaged-evidence",
                format!("{evidence} no longer matches its digest"),
                "run the check again"
            ));
        }
        Ok(bytes)
    }
}
