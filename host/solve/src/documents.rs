//! Long text and documents: stored whole, and read in extracts.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::Serialize;
use ues_core::decode::Form;
use ues_core::text::clip;
use ues_core::{EvidenceRef, Problem};
use ues_ledger::EvidenceStore;
use ues_ledger::evidence::Label;
use ues_workspace::UserDirs;
use ues_workspace::process::{Confinement, Ending, Job, Supervisor};

/// Limit: Input | A document | {bytes} | Refused
pub const MAX_BYTES: u64 = 4 << 20;
/// Limit: Input | Converting a document to text | {seconds} | Refused
const CONVERTING_TIME: Duration = Duration::from_secs(120);
/// The size of the extracts T1, T2 and T3.
pub const TIERS: [usize; 3] = [1600, 5000, 12_000];
const CONVERTED: [&str; 7] = ["pdf", "docx", "pptx", "xlsx", "xls", "epub", "zip"];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Extract {
    pub context_ref: EvidenceRef,
    /// The file itself, where `context_ref` is the text that was made from it.
    #[serde(skip_serializing_if = "Option::is_none")]
    original_ref: Option<EvidenceRef>,
    pub bytes: usize,
    pub summary: String,
    /// Whether `summary` is the whole text.
    pub complete: bool,
}

pub struct Documents<'a> {
    pub store: &'a EvidenceStore,
    pub supervisor: &'a Supervisor,
    pub user: &'a UserDirs,
}

/// A document's text, as it is stored.
pub struct Document {
    pub text: String,
    pub stored: EvidenceRef,
    original: Option<EvidenceRef>,
}

impl Document {
    /// With a `query`, what bears on it goes before the outline.
    pub fn extract(&self, query: &str, max_bytes: usize) -> Extract {
        Extract {
            context_ref: self.stored,
            original_ref: self.original,
            bytes: self.text.len(),
            summary: ues_context::extract(&self.text, query, max_bytes),
            complete: self.text.len() <= max_bytes,
        }
    }

    /// Only the passages that bear on `query`.
    pub fn search(&self, query: &str, max_bytes: usize) -> Extract {
        Extract { summary: ues_context::passages(&self.text, query, max_bytes), complete: false, ..self.extract("", 0) }
    }
}

fn text_of(bytes: &[u8]) -> Option<String> {
    Some(Form::of(bytes)).filter(|form| *form != Form::Binary).map(|form| form.decode(bytes).replace("\r\n", "\n"))
}

impl Documents<'_> {
    pub async fn ingest(&self, path: &Path) -> Result<Document> {
        let refuse =
            |why: String, hint: &str| Problem::new("unreadable-file", format!("{} {why}", path.display()), hint);
        let mut bytes = Vec::new();
        if let Err(error) = std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        {
            bail!(refuse(format!("cannot be read: {error}"), "check the path"));
        }
        if bytes.len() as u64 > MAX_BYTES {
            bail!(refuse(
                format!("is larger than the limit of {} MiB", MAX_BYTES >> 20),
                "for a log, use `ues compact`"
            ));
        }
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let converted =
            CONVERTED.into_iter().find(|it| *it == extension).or(bytes.starts_with(b"%PDF-").then_some("pdf"));
        let text = match converted {
            Some(extension) => self.convert(path, &bytes, extension).await?,
            None => {
                text_of(&bytes).ok_or_else(|| refuse("is not text".into(), "save it as text, PDF or an Office file"))?
            }
        };
        let source = path.to_string_lossy();
        let put =
            |bytes: &[u8]| self.store.put_stream(bytes, Label { kind: "document", source: &source, summary: None });
        let original = put(&bytes)?.metadata.r#ref;
        let stored = if converted.is_some() { put(text.as_bytes())?.metadata.r#ref } else { original };
        Ok(Document { text, stored, original: converted.map(|_| original) })
    }

    pub fn open(&self, stored: EvidenceRef) -> Result<Document> {
        let (blob, mut bytes) = (self.store.open(stored)?, Vec::new());
        blob.file.take(MAX_BYTES * 4 + 1).read_to_end(&mut bytes)?;
        let text = text_of(&bytes).filter(|_| blob.metadata.bytes <= MAX_BYTES * 4);
        let refusal = || {
            Problem::new(
                "not-a-document",
                format!("{stored} is binary, or too large for an extract"),
                "read it with `ues store get`",
            )
        };
        Ok(Document { text: text.ok_or_else(refusal)?, stored, original: None })
    }

    async fn convert(&self, path: &Path, bytes: &[u8], extension: &str) -> Result<String> {
        let Ok(program) = which::which("markitdown") else {
            let message =
                format!("{} needs MarkItDown, which is not installed (UES_MARKITDOWN_UNAVAILABLE)", path.display());
            bail!(Problem::new(
                "markitdown-unavailable",
                message,
                "run `pip install 'markitdown[all]'`, or save it as text"
            ));
        };
        let scratch = tempfile::Builder::new().prefix("ues-document-").tempdir()?;
        let copy = scratch.path().join(format!("document.{extension}"));
        std::fs::write(&copy, bytes)?;
        let job = Job {
            confinement: Confinement::writing_only(self.user, scratch.path()),
            split_streams: true,
            ..Job::new(vec![program.into(), copy.into()], scratch.path().to_owned(), CONVERTING_TIME)
        };
        let finished = self.supervisor.run(job.env("PYTHONUTF8", "1").temp(scratch.path())).await?;
        let (text, said) = (String::from_utf8_lossy(&finished.output), String::from_utf8_lossy(&finished.errors));
        if finished.ending != Ending::Exited(0) || text.trim().is_empty() {
            let last = said
                .lines()
                .rfind(|line| line.contains("Error") || line.contains("Exception"))
                .unwrap_or("it found no text");
            let why = finished.ending.cause(finished.duration).unwrap_or_else(|| clip(last.trim(), 300));
            let message = format!("MarkItDown could not read {}: {why}", path.display());
            bail!(Problem::new("unreadable-file", message, "check the file, and that `markitdown[all]` is installed"));
        }
        Ok(text.replace("\r\n", "\n"))
    }
}
