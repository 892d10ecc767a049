//! What the user asked for.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use base64::Engine;
use serde::Serialize;
use ues_ledger::EvidenceRef;
use ues_plugins::Profile;
use ues_workspace::{Problem, text};

use crate::documents::{Document, Documents};

const MAX_TASK_BYTES: usize = 100 * 1024;
const MAX_TEXT_BYTES: u64 = 1 << 20;
const MAX_IMAGE_BYTES: u64 = 8 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    Auto,
    Agent,
    Direct,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Approval {
    Ask,
    Yes,
    No,
}

#[derive(Debug, Clone)]
pub struct Request {
    pub task: String,
    pub dir: PathBuf,
    pub model: Option<String>,
    pub thinking: Option<String>,
    pub strategy: Strategy,
    pub profile: Option<Profile>,
    pub max_attempts: Option<u32>,
    pub checks: Vec<String>,
    pub check_timeout: Option<Duration>,
    pub context: Option<PathBuf>,
    pub attachments: Vec<PathBuf>,
    pub install: Approval,
}

#[derive(Debug)]
pub(crate) struct Attachment {
    pub title: String,
    pub text: String,
    /// Where a child can read all of it.
    pub stored: Option<EvidenceRef>,
}

/// What came with the task.
#[derive(Debug, Default)]
pub(crate) struct Material {
    pub texts: Vec<Attachment>,
    /// Each image's media type and its data in Base64.
    pub images: Vec<(String, String)>,
}

pub(crate) fn check_task(task: &str) -> Result<()> {
    if task.trim().is_empty() {
        bail!(Problem::new(
            "empty-task",
            "the task is empty",
            "say what you want, as in: ues run \"Fix the failing test\""
        ));
    }
    if task.len() > MAX_TASK_BYTES {
        let message = format!("the task is longer than the limit of {} KiB", MAX_TASK_BYTES / 1024);
        bail!(Problem::new("task-too-long", message, "keep the request in the task, and pass the rest with --attach"));
    }
    Ok(())
}

impl Request {
    pub(crate) async fn material(&self, documents: &Documents<'_>) -> Result<Material> {
        let mut material = Material::default();
        if let Some(path) = &self.context {
            let text = text::read(path, MAX_TEXT_BYTES)?;
            material.texts.push(Attachment { title: "Background".into(), text, stored: None });
        }
        for path in &self.attachments {
            if let Some(image) = image(path) {
                material.images.push(image);
                continue;
            }
            let Document { text, stored, .. } = documents.ingest(path).await?;
            let title = format!("Attached file {}", path.file_name().unwrap_or_default().display());
            material.texts.push(Attachment { title, text, stored: Some(stored) });
        }
        Ok(material)
    }
}

fn image(path: &Path) -> Option<(String, String)> {
    let is_small_file = std::fs::metadata(path).is_ok_and(|meta| meta.is_file() && meta.len() <= MAX_IMAGE_BYTES);
    let bytes = is_small_file.then(|| std::fs::read(path).ok())??;
    let signatures: [(&[u8], usize, &str); 4] =
        [(b"\x89PNG", 0, "png"), (b"\xff\xd8\xff", 0, "jpeg"), (b"GIF8", 0, "gif"), (b"WEBP", 8, "webp")];
    let (.., kind) = signatures
        .iter()
        .find(|(signature, at, _)| bytes.get(*at..).is_some_and(|rest| rest.starts_with(signature)))?;
    Some((format!("image/{kind}"), base64::engine::general_purpose::STANDARD.encode(bytes)))
}
