//! Signed records of what the host ran. The key lives outside the workspace, where confined commands cannot read it.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};
use hmac::{Hmac, Mac};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use ues_core::{Counts, Digest, EvidenceRef, Fingerprint, Problem, RepoPath};
use ues_workspace::Workspace;
use ues_workspace::files::{create_private_dir, write_atomic};

use crate::ComponentUse;

const VERSION: u32 = 1;

/// What a receipt vouches for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Claim {
    /// Identifies the check with its selection of tests and its environment.
    pub check: Digest,
    pub command: String,
    pub cwd: RepoPath,
    pub exit_code: i32,
    pub passed: bool,
    pub tests: Counts,
    pub output: EvidenceRef,
    /// The outcome of each test.
    pub results: EvidenceRef,
    pub workspace_before: Fingerprint,
    pub workspace_after: Fingerprint,
    pub started_at: Timestamp,
    pub duration_ms: u64,
    /// Those that had had a say in the run by then.
    pub components: Vec<ComponentUse>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    schema_version: u32,
    id: String,
    #[serde(flatten)]
    claim: Claim,
    signature: String,
}

impl Receipt {
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn claim(&self) -> &Claim {
        &self.claim
    }

    /// A copy to show, whose command holds no secret. Its signature fits only if there was none.
    pub fn redacted(mut self) -> Self {
        self.claim.command = ues_workspace::secrets::redact(&self.claim.command).into_owned();
        self
    }

    /// Whether the tree was `now` from the check's start to its end.
    pub fn is_fresh(&self, now: Fingerprint) -> bool {
        [self.claim.workspace_before, self.claim.workspace_after] == [now; 2]
    }
}

/// Any other record that only the host can issue.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Signed<T> {
    #[serde(flatten)]
    pub record: T,
    #[serde(default)]
    signature: String,
}

pub struct Receipts {
    workspace: Workspace,
    key: Vec<u8>,
}

impl Receipts {
    pub fn open(workspace: &Workspace) -> Result<Self> {
        let folder = workspace.user().secrets();
        let key = key(&folder).with_context(|| format!("cannot open the receipt key in {}", folder.display()))?;
        Ok(Self { workspace: workspace.clone(), key })
    }

    fn mac_of(&self, content: impl Serialize) -> Result<Hmac<Sha256>> {
        let mut mac = Hmac::<Sha256>::new_from_slice(&self.key).ok().context("the receipt key is unusable")?;
        mac.update(&serde_json::to_vec(&content)?);
        Ok(mac)
    }

    /// The signature holds in this repository and in its sandboxes.
    pub fn sign<T: Serialize>(&self, record: T) -> Result<Signed<T>> {
        let mac = self.mac_of((self.workspace.state_root().to_string_lossy(), &record))?;
        Ok(Signed { signature: hex::encode(mac.finalize().into_bytes()), record })
    }

    pub fn is_genuine<T: Serialize>(&self, signed: &Signed<T>) -> bool {
        let mac = self.mac_of((self.workspace.state_root().to_string_lossy(), &signed.record));
        mac.is_ok_and(|mac| mac.verify_slice(&hex::decode(&signed.signature).unwrap_or_default()).is_ok())
    }

    /// The signature covers the working tree's place too, since ignored files and installed packages differ by place.
    fn mac(&self, id: &str, claim: &Claim) -> Result<Hmac<Sha256>> {
        self.mac_of((VERSION, self.workspace.id(), id, claim))
    }

    /// One check at one fingerprint has one file, so finding it again takes no search.
    fn name(check: Digest, fingerprint: Fingerprint) -> String {
        format!("{}-{}", fingerprint.0.short(), check.short())
    }

    pub fn issue(&self, claim: Claim) -> Result<Receipt> {
        let id = crate::new_id();
        let signature = hex::encode(self.mac(&id, &claim)?.finalize().into_bytes());
        let name = Self::name(claim.check, claim.workspace_after);
        let receipt = Receipt { schema_version: VERSION, id, claim, signature };
        let folder = self.workspace.state_dir("cache", "receipts-v1")?;
        write_atomic(&folder.join(format!("{name}.json")), &serde_json::to_vec_pretty(&receipt)?)?;
        Ok(receipt)
    }

    /// Parses a receipt, and accepts it only if this host issued it, unchanged, for this working tree.
    pub fn authenticate(&self, json: &[u8]) -> Result<Receipt> {
        let reject = |why: String| {
            Problem::new("forged-receipt", format!("the receipt is rejected: {why}"), "run the check again through UES")
        };
        let receipt: Receipt = serde_json::from_slice(json).map_err(|error| reject(error.to_string()))?;
        let signature = hex::decode(&receipt.signature).unwrap_or_default();
        if receipt.schema_version != VERSION || self.mac(&receipt.id, &receipt.claim)?.verify_slice(&signature).is_err()
        {
            bail!(reject("it was edited, or was not issued here".into()));
        }
        Ok(receipt)
    }

    fn named_from(&self, start: String) -> impl Iterator<Item = Receipt> {
        let files =
            fs::read_dir(self.workspace.state_root().join(".ues-cache/receipts-v1")).into_iter().flatten().flatten();
        let named = files.filter(move |file| file.file_name().to_string_lossy().starts_with(&start));
        named.filter_map(|file| self.authenticate(&fs::read(file.path()).ok()?).ok())
    }

    /// Every genuine one that is kept.
    pub fn all(&self) -> impl Iterator<Item = Receipt> {
        self.named_from(String::new())
    }

    /// Those of checks that ended on this tree.
    pub fn at(&self, fingerprint: Fingerprint) -> impl Iterator<Item = Receipt> {
        self.named_from(fingerprint.0.short())
    }

    /// The latest genuine receipt for `check` on a tree that had `fingerprint` from its start to its end.
    pub fn find(&self, check: Digest, fingerprint: Fingerprint) -> Option<Receipt> {
        let path =
            self.workspace.state_root().join(format!(".ues-cache/receipts-v1/{}.json", Self::name(check, fingerprint)));
        let receipt = self.authenticate(&fs::read(path).ok()?).ok()?;
        (receipt.claim.check == check && receipt.is_fresh(fingerprint)).then_some(receipt)
    }
}

fn key(folder: &Path) -> Result<Vec<u8>> {
    let path = folder.join("receipts.key");
    if !path.exists() {
        create_private_dir(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&crate::random::<32>()?)?;
        // Of two first runs, one wins, and both then read its key.
        let _ = file.persist_noclobber(&path);
    }
    let key = fs::read(&path)?;
    anyhow::ensure!(key.len() == 32, "it is damaged; delete {} to get a new one", path.display());
    Ok(key)
}

#[cfg(test)]
mod tests {
    use ues_workspace::UserDirs;

    use super::*;
    use crate::EvidenceStore;

    fn workspace(home: &Path, name: &str) -> Workspace {
        let root = home.join(name);
        assert!(std::process::Command::new("git").args(["init", "-q"]).arg(&root).status().unwrap().success());
        Workspace::open(&root, &UserDirs::under(home)).unwrap()
    }

    fn claim(workspace: &Workspace) -> Claim {
        let output = EvidenceStore::new(workspace).put(b"1 failed", "check-output", "pytest").unwrap();
        let fingerprint = workspace.fingerprint().unwrap();
        Claim {
            check: Digest::of("pytest"),
            command: "pytest".into(),
            cwd: RepoPath::default(),
            exit_code: 1,
            passed: false,
            tests: Counts { passed: 0, failed: 1, skipped: 0 },
            output,
            results: output,
            workspace_before: fingerprint,
            workspace_after: fingerprint,
            started_at: Timestamp::now(),
            duration_ms: 5,
            components: Vec::new(),
        }
    }

    #[test]
    fn a_receipt_with_any_field_edited_is_rejected() {
        let home = tempfile::tempdir().unwrap();
        let workspace = workspace(home.path(), "repo");
        let receipts = Receipts::open(&workspace).unwrap();
        let genuine = serde_json::to_value(receipts.issue(claim(&workspace)).unwrap()).unwrap();
        assert!(receipts.authenticate(genuine.to_string().as_bytes()).is_ok());

        for (field, value) in genuine.as_object().unwrap() {
            let mut edited = genuine.clone();
            edited[field] = match value {
                serde_json::Value::Bool(flag) => (!flag).into(),
                serde_json::Value::Number(number) => (number.as_i64().unwrap() + 1).into(),
                serde_json::Value::String(_) if field == "startedAt" => "2020-01-01T00:00:00Z".into(),
                serde_json::Value::String(text) if text.len() >= 64 => Digest::of("other").to_string().into(),
                serde_json::Value::String(text) => format!("{text}0").into(),
                serde_json::Value::Array(_) => {
                    serde_json::json!([{"kind": "compactor", "name": "a", "sha256": Digest::of("a")}])
                }
                _ => serde_json::json!({"passed": 1, "failed": 0, "skipped": 0}),
            };
            assert!(receipts.authenticate(edited.to_string().as_bytes()).is_err(), "{field} is not covered");
        }
    }

    #[test]
    fn a_receipt_from_another_tree_or_another_key_is_rejected() {
        let (home, other_home) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let ours = workspace(home.path(), "repo");
        let json = serde_json::to_vec(&Receipts::open(&ours).unwrap().issue(claim(&ours)).unwrap()).unwrap();

        assert!(Receipts::open(&workspace(home.path(), "other")).unwrap().authenticate(&json).is_err());
        let stranger = Workspace::open(ours.root(), &UserDirs::under(other_home.path())).unwrap();
        assert!(Receipts::open(&stranger).unwrap().authenticate(&json).is_err());
    }

    #[test]
    fn a_receipt_is_found_only_for_its_check_and_its_fingerprint() {
        let home = tempfile::tempdir().unwrap();
        let workspace = workspace(home.path(), "repo");
        let receipts = Receipts::open(&workspace).unwrap();
        let receipt = receipts.issue(claim(&workspace)).unwrap();
        let (check, fingerprint) = (receipt.claim.check, receipt.claim.workspace_after);

        assert_eq!(receipts.find(check, fingerprint), Some(receipt));
        assert_eq!(receipts.find(Digest::of("cargo test"), fingerprint), None);
        fs::write(workspace.root().join("new.py"), "").unwrap();
        assert_eq!(receipts.find(check, workspace.fingerprint().unwrap()), None);
    }
}
