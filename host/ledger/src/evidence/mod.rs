//! Raw output, stored once under its SHA-256.

mod gc;
mod select;

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
pub(crate) use gc::note_digests;
pub use gc::{Collected, Retention, Status};
use jiff::Timestamp;
pub use select::{Excerpt, Selection};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use ues_core::decode::{Form, SAMPLE_BYTES};
use ues_core::text::clip;
use ues_core::{Digest, EvidenceRef, Problem};
use ues_workspace::secrets::redact;
use ues_workspace::{UserDirs, Workspace, files};

const FOLDER: &str = "evidence-v1";
const PREVIEW_BYTES: usize = 200;

/// What is known of stored bytes. Its texts are redacted; the bytes never are.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    #[serde(default)]
    schema_version: u32,
    pub r#ref: EvidenceRef,
    sha256: Digest,
    pub bytes: u64,
    pub encoding: String,
    media_type: String,
    kind: String,
    source: Option<String>,
    summary: Option<String>,
    created_at: Timestamp,
    last_seen_at: Timestamp,
    #[serde(default)]
    preview: String,
}

/// What the caller knows of the bytes that it stores.
#[derive(Debug, Clone, Copy, Default)]
pub struct Label<'a> {
    pub kind: &'a str,
    /// The command or the file that they came from.
    pub source: &'a str,
    pub summary: Option<&'a str>,
}

/// Stored bytes that match their digest, ready to be read from the start.
pub struct Blob {
    pub metadata: Metadata,
    pub form: Form,
    pub file: File,
}

#[derive(Debug, Clone)]
pub struct EvidenceStore {
    root: PathBuf,
}

impl EvidenceStore {
    pub fn new(workspace: &Workspace) -> Self {
        Self { root: workspace.state_root().to_owned() }
    }

    /// The store of the repository around `dir`, or outside any repository, the user's own.
    pub fn around(dir: &Path, user: &UserDirs) -> Result<Self> {
        if !dir.is_dir() {
            bail!(Problem::new(
                "no-such-folder",
                format!("{} is not a folder", dir.display()),
                "give the project's folder"
            ));
        }
        Ok(Self { root: ues_workspace::root_of(dir).unwrap_or_else(|| user.state.clone()) })
    }

    fn folder(&self) -> PathBuf {
        self.root.join(".ues-cache").join(FOLDER)
    }

    fn path(&self, digest: Digest, extension: &str) -> PathBuf {
        self.folder().join(&digest.short()[..2]).join(format!("{digest}.{extension}"))
    }

    fn lock_file(&self) -> Result<File> {
        files::open_state(&files::state_dir(&self.root, "cache", FOLDER)?.join("lock"))
    }

    /// Keeps `gc` out until the file is dropped.
    pub fn hold(&self) -> Result<File> {
        let lock = self.lock_file()?;
        lock.lock_shared()?;
        Ok(lock)
    }

    pub fn put(&self, bytes: &[u8], kind: &str, source: &str) -> Result<EvidenceRef> {
        Ok(self.put_stream(bytes, Label { kind, source, summary: None })?.metadata.r#ref)
    }

    /// Stores all that `from` gives. Storing the same bytes again mends a damaged copy.
    pub fn put_stream(&self, from: impl Read, label: Label) -> Result<Blob> {
        self.write(from, label).map_err(|error| {
            if error.is::<Problem>() {
                return error;
            }
            let is_full = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>()).any(|cause| {
                use io::ErrorKind::*;
                matches!(cause.kind(), StorageFull | QuotaExceeded | FileTooLarge)
            });
            let hint = if is_full { "free some space, as with `ues store gc`" } else { "check that it can be written" };
            let message = format!("nothing was stored in {}: {}", self.folder().display(), error.root_cause());
            Problem::new("store-failed", message, hint).into()
        })
    }

    fn write(&self, from: impl Read, label: Label) -> Result<Blob> {
        let _held = self.hold()?;
        let mut temp = NamedTempFile::new_in(self.folder())?;
        let sha256 = Digest::of_copy(from, temp.as_file_mut())?;
        files::state_dir(&self.root, "cache", &format!("{FOLDER}/{}", &sha256.short()[..2]))?;
        let mut blob = describe(temp.persist(self.path(sha256, "blob"))?, sha256, label)?;
        if let Some(earlier) = self.metadata(sha256) {
            let Metadata { created_at, source, summary, .. } = &mut blob.metadata;
            (*created_at, *source, *summary) =
                (earlier.created_at, source.take().or(earlier.source), summary.take().or(earlier.summary));
        }
        files::write_atomic(&self.path(sha256, "json"), &serde_json::to_vec(&blob.metadata)?)?;
        Ok(blob)
    }

    fn metadata(&self, digest: Digest) -> Option<Metadata> {
        let path = Some(self.path(digest, "json")).filter(|path| path.is_file())?;
        serde_json::from_slice(&fs::read(path).ok()?).ok().filter(|metadata: &Metadata| metadata.sha256 == digest)
    }

    /// Reads the bytes through once, to hold them to their digest.
    pub fn open(&self, evidence: EvidenceRef) -> Result<Blob> {
        let path = self.path(evidence.0, "blob");
        if !path.is_file() {
            let message = format!("{evidence} is not in {}", self.folder().display());
            bail!(Problem::new(
                "unknown-ref",
                message,
                "name the project that it came from; `store gc` may have removed it"
            ));
        }
        let file = File::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
        if Digest::of_copy(&file, io::sink())? != evidence.0 {
            let message = format!("{evidence} is damaged: it no longer matches its digest");
            bail!(Problem::new("damaged-evidence", message, "store the original again, or run its command again"));
        }
        let blob = describe(file, evidence.0, Label { kind: "unknown", ..Label::default() })?;
        let stored = self.metadata(evidence.0).filter(|stored| stored.bytes == blob.metadata.bytes);
        Ok(Blob { metadata: stored.unwrap_or(blob.metadata), ..blob })
    }

    /// The exact bytes that were stored.
    pub fn get(&self, evidence: EvidenceRef) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open(evidence)?.file.read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

fn describe(mut file: File, sha256: Digest, label: Label) -> Result<Blob> {
    let mut start = Vec::new();
    file.rewind()?;
    (&file).take(SAMPLE_BYTES as u64).read_to_end(&mut start)?;
    file.rewind()?;
    let (form, now) = (Form::of(&start), Timestamp::now());
    let shown = |text: &str| Some(clip(&redact(text), 1000)).filter(|text| !text.is_empty());
    let is_text = form != Form::Binary;
    let metadata = Metadata {
        schema_version: 1,
        r#ref: EvidenceRef(sha256),
        sha256,
        bytes: file.metadata()?.len(),
        encoding: form.name(),
        media_type: if is_text { "text/plain" } else { "application/octet-stream" }.into(),
        kind: clip(label.kind, 100),
        source: shown(label.source),
        summary: label.summary.and_then(shown),
        created_at: now,
        last_seen_at: now,
        preview: if is_text { clip(&redact(&clip(&form.decode(&start), 1000)), PREVIEW_BYTES) } else { String::new() },
    };
    Ok(Blob { metadata, form, file })
}
