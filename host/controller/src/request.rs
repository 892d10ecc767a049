//! What the user asked for.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use base64::Engine;
use serde::Serialize;
use ues_plugins::Profile;
use ues_workspace::{Problem, text};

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

/// What came with the task.
#[derive(Debug, Default)]
pub(crate) struct Material {
    /// Each text's title and content.
    pub texts: Vec<(String, String)>,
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
    pub(crate) fn material(&self) -> Result<Material> {
        let mut material = Material::default();
        if let Some(path) = &self.context {
            material.texts.push(("Background".into(), text::read(path, MAX_TEXT_BYTES)?));
        }
        for path in &self.attachments {
            match image(path) {
                Some(image) => material.images.push(image),
                None => material.texts.push((
                    format!("Attached file {}", path.file_name().unwrap_or_default().display()),
                    text::read(path, MAX_TEXT_BYTES)?,
                )),
            }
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
