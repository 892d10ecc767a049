//! How the page leads to stored output: by a link where it is served, and by carrying it where it is a file.

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom};

use base64::Engine;
use maud::{Markup, html};
use ues_core::EvidenceRef;
use ues_ledger::EvidenceStore;
use ues_ledger::runs::Screenshot;
use ues_workspace::Workspace;

use crate::overview::Overview;

const MAX_OUTPUT_BYTES: u64 = 12_000;
const MAX_IMAGES: usize = 6;
const MAX_IMAGE_BYTES: usize = 500_000;

pub enum Evidence {
    Served,
    /// By their refs: each output with its command, and each image as a `data:` address.
    Embedded {
        outputs: BTreeMap<String, (String, String)>,
        images: BTreeMap<String, String>,
    },
}

/// The end of an output, which is where a runner sums up.
fn tail(store: &EvidenceStore, output: EvidenceRef) -> Option<String> {
    let (mut file, mut bytes) = (store.open(output).ok()?.file, Vec::new());
    let skipped = file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(MAX_OUTPUT_BYTES))).ok()?;
    file.read_to_end(&mut bytes).ok()?;
    let lead = if skipped > 0 { format!("[`ues store get {output}` has the start]\n") } else { String::new() };
    Some(lead + &ues_workspace::secrets::redact(&String::from_utf8_lossy(&bytes)))
}

impl Evidence {
    pub fn embedded(workspace: &Workspace, overview: &Overview) -> Self {
        let (store, claims) = (EvidenceStore::new(workspace), overview.receipts.iter().map(|it| it.claim()));
        let outputs =
            claims.filter_map(|it| Some((it.output.to_string(), (it.command.clone(), tail(&store, it.output)?))));
        let shots = overview.runs.iter().flat_map(|run| &run.record.ending).flat_map(|it| &it.screenshots);
        let images = shots.take(MAX_IMAGES).filter_map(|it| {
            let bytes = store.get(it.image).ok().filter(|bytes| bytes.len() <= MAX_IMAGE_BYTES)?;
            Some((
                it.image.to_string(),
                format!("data:image/png;base64,{}", base64::engine::general_purpose::STANDARD.encode(bytes)),
            ))
        });
        Self::Embedded { outputs: outputs.collect(), images: images.collect() }
    }

    pub fn is_served(&self) -> bool {
        matches!(self, Self::Served)
    }

    pub(super) fn link(&self, output: EvidenceRef) -> Markup {
        match self {
            Self::Served => html! { a href={"evidence/" (output)} { "output" } },
            Self::Embedded { outputs, .. } if outputs.contains_key(&output.to_string()) => {
                html! { a href={"#" (output)} { "output" } }
            }
            Self::Embedded { .. } => html! { code { "ues store get " (output) } },
        }
    }

    pub(super) fn figure(&self, shot: &Screenshot) -> Markup {
        let source = match self {
            Self::Served => Some(format!("evidence/{}", shot.image)),
            Self::Embedded { images, .. } => images.get(&shot.image.to_string()).cloned(),
        };
        let caption = format!("{} at {} px", shot.page, shot.width);
        html! {
            @if let Some(source) = source {
                figure { img src=(source) alt={"Screenshot of " (caption)} loading="lazy"; figcaption { (caption) } }
            }
        }
    }

    pub(super) fn appendix(&self) -> Markup {
        html! {
            @if let Self::Embedded { outputs, .. } = self && !outputs.is_empty() {
                section #outputs aria-label="Outputs" {
                    h2 { "Outputs" }
                    .list { @for (id, (command, text)) in outputs {
                        details id=(id) { summary { code.grow { (command) } } .body { pre tabindex="0" { (text) } } }
                    } }
                }
            }
        }
    }
}
