//! What the user asked for.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use base64::Engine;
use serde::{Deserialize, Serialize};
use ues_core::{EvidenceRef, Problem};
use ues_plugins::{Intent, Profile};
use ues_workspace::files;

use crate::documents::{Document, Documents};

/// Limit: Input | A task | {bytes} | Refused
const MAX_TASK_BYTES: usize = 100 * 1024;
/// Limit: Input | A `--context` file, a receipt, a report or a dispatch spec | {bytes} | Refused
const MAX_TEXT_BYTES: u64 = 1 << 20;
/// Limit: Input | An attached image | {bytes} | Refused
const MAX_IMAGE_BYTES: u64 = 8 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    Auto,
    Agent,
    Direct,
}

/// What the user wants done with the task. All but the first three change nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    /// Whatever the task says.
    Run,
    Feature,
    Fix,
    Plan,
    Debug,
    Review,
    Verify,
    Audit,
    Research,
    Critique,
}

impl Purpose {
    /// The user's word settles whether anything is to change, and never which proof a change needs.
    pub fn intent(self, read: Intent) -> Intent {
        match (self, read) {
            (Self::Feature, Intent::Question | Intent::Fix) => Intent::Change,
            (Self::Fix, Intent::Question | Intent::Change) => Intent::Fix,
            (Self::Run | Self::Feature | Self::Fix, read) => read,
            _ => Intent::Question,
        }
    }

    /// The task of a command that was given none.
    pub fn default_task(self) -> &'static str {
        match self {
            Self::Review => "Review the changes.",
            Self::Audit => "Audit this project for its most serious faults.",
            Self::Verify => "All the tests pass.",
            Self::Debug => "Why do the tests fail?",
            _ => "",
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelChoice {
    /// For every role, whatever the routing says.
    pub model: Option<String>,
    /// For the roles that routing gives none.
    pub default_model: Option<String>,
    pub thinking: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Approval {
    Ask,
    Yes,
    No,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub task: String,
    pub dir: PathBuf,
    pub purpose: Purpose,
    pub models: ModelChoice,
    pub strategy: Strategy,
    pub profile: Option<Profile>,
    pub max_attempts: Option<u32>,
    pub checks: Vec<String>,
    pub check_timeout: Option<Duration>,
    /// For the whole run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_limit: Option<Duration>,
    /// Globs for the tests and the files of checks that the change may edit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub may_edit: Vec<String>,
    pub context: Option<PathBuf>,
    pub attachments: Vec<PathBuf>,
    /// Whether the task may name an image that was pasted into Pi, wherever that lies.
    #[serde(skip, default = "yes")]
    pub reads_pasted: bool,
    pub install: Approval,
    /// The run that this one goes on from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier: Option<Earlier>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Earlier {
    pub run: String,
    /// Its tasks and the files that it changed, by which a follow-up's code is found.
    pub subject: String,
    /// What models are told of it.
    pub account: String,
    /// Its new test files, which this run alone may edit.
    #[serde(default)]
    pub own_tests: Vec<String>,
}

fn yes() -> bool {
    true
}

#[derive(Debug, Clone)]
pub struct Attachment {
    pub title: String,
    pub text: String,
    /// Where a child can read all of it.
    pub stored: Option<EvidenceRef>,
}

/// What came with the task.
#[derive(Debug, Clone, Default)]
pub struct Material {
    pub texts: Vec<Attachment>,
    /// Each image's media type and its data in Base64.
    pub images: Vec<(String, String)>,
}

pub fn check_task(task: &str) -> Result<()> {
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

/// Whether a task makes no sense without what was said before it, as "do option 2" does.
pub fn refers_back(task: &str) -> bool {
    const SIGNS: &str = "option approach plan suggestion step it that this those them same above again ahead one \
                         do nay tren vua phuong cach buoc lai tiep";
    let folded = ues_lang::words::fold(task);
    let words: Vec<&str> = folded.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let names_code = task.trim_end_matches(['.', ' ']).contains(['_', '`', '(', '.']);
    words.len() <= 8 && !names_code && words.iter().any(|word| SIGNS.split_whitespace().any(|sign| sign == *word))
}

/// Whether a task reads like an addition to the one before it, or a correction of that.
pub fn follows_up(task: &str) -> bool {
    const OPENINGS: &str = "also and but no nope instead actually wait oops still again khong nhung";
    const ENDINGS: [&str; 5] = [" too", " instead", " as well", " again", " nua"];
    let folded = ues_lang::words::fold(task);
    let words: Vec<&str> = folded.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    // "No test covers the fee" starts something new.
    let opens = |word: &&str| OPENINGS.split(' ').any(|it| it == *word) && !folded.trim_start().starts_with("no ");
    let text = words.join(" ");
    words.first().is_some_and(opens)
        || words.get(1) == Some(&"also")
        || ENDINGS.iter().any(|it| text.ends_with(it))
        || refers_back(task)
}

impl Request {
    /// With every setting left to UES, and nothing to be installed.
    pub fn new(task: String, dir: PathBuf) -> Self {
        Self {
            task,
            dir,
            purpose: Purpose::Run,
            models: ModelChoice::default(),
            strategy: Strategy::Auto,
            profile: None,
            max_attempts: None,
            checks: Vec::new(),
            check_timeout: None,
            time_limit: None,
            may_edit: Vec::new(),
            context: None,
            attachments: Vec::new(),
            reads_pasted: true,
            install: Approval::No,
            earlier: None,
        }
    }

    /// What the task is about: its own words, and for a follow-up, the end of its background too.
    pub fn subject(&self, material: &Material) -> String {
        if let Some(Earlier { subject, .. }) = self.earlier.as_ref().filter(|it| !it.subject.is_empty()) {
            return format!("{}\n\n{subject}", self.task);
        }
        match material.texts.first().filter(|_| self.context.is_some() && refers_back(&self.task)) {
            Some(Attachment { text, .. }) => {
                format!("{}\n\n{}", self.task, &text[text.ceil_char_boundary(text.len().saturating_sub(4000))..])
            }
            None => self.task.clone(),
        }
    }

    pub async fn material(&self, documents: &Documents<'_>) -> Result<Material> {
        let mut material = Material::default();
        if let Some(path) = &self.context {
            let text = files::read_text(path, MAX_TEXT_BYTES)?;
            material.texts.push(Attachment { title: "Background".into(), text, stored: None });
        }
        let earlier =
            |it: &Earlier| Attachment { title: "The run before".into(), text: it.account.clone(), stored: None };
        material.texts.extend(self.earlier.as_ref().filter(|it| !it.account.is_empty()).map(earlier));
        // Pi saves a pasted image, and puts its path into the text.
        let pasted = self.task.split_whitespace().filter(|word| self.reads_pasted && word.contains("pi-clipboard-"));
        for word in pasted {
            material.images.extend(image(word.trim_matches(|c: char| "@\"'`(),.".contains(c)).as_ref())?);
        }
        for path in &self.attachments {
            if let Some(image) = image(path)? {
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

/// `None` for a file that is no image.
fn image(path: &Path) -> Result<Option<(String, String)>> {
    let mut bytes = Vec::new();
    if path.is_file() {
        let _ = std::fs::File::open(path).and_then(|file| file.take(MAX_IMAGE_BYTES + 1).read_to_end(&mut bytes));
    }
    let signatures: [(&[u8], usize, &str); 4] =
        [(b"\x89PNG", 0, "png"), (b"\xff\xd8\xff", 0, "jpeg"), (b"GIF8", 0, "gif"), (b"WEBP", 8, "webp")];
    let found = signatures.iter().find(|(start, at, _)| bytes.get(*at..).is_some_and(|rest| rest.starts_with(start)));
    let Some((.., kind)) = found else { return Ok(None) };
    if bytes.len() as u64 > MAX_IMAGE_BYTES {
        let message = format!("{} is larger than the limit of {} MiB", path.display(), MAX_IMAGE_BYTES >> 20);
        bail!(Problem::new("unreadable-file", message, "crop it, or scale it down"));
    }
    Ok(Some((format!("image/{kind}"), base64::engine::general_purpose::STANDARD.encode(bytes))))
}
