//! Stores an output, and makes the short copy of it that a model reads.

use std::collections::VecDeque;
use std::io::{self, Read, Seek};
use std::time::Instant;

use anyhow::Result;
use serde::Serialize;
use ues_core::EvidenceRef;
use ues_core::decode::{Form, Pieces};
use ues_core::text::clip_middle;
use ues_ledger::EvidenceStore;
use ues_ledger::evidence::{Blob, Label};
use ues_plugins::compactor::{self, Source};
use ues_plugins::fabric::Fabric;
use ues_plugins::provider::{Capability, CompactRequest, MAX_COMPACTED_BYTES, Request, Response};
use ues_plugins::{Component, Kind};

use crate::components::Components;
use crate::switches;

/// A compactor can do nothing with less, so the host's own line gives way first.
const LEAST_BODY_BYTES: usize = 40;

/// Who reads a preview, which decides how they are told to get the rest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    Person,
    Child,
    /// A model without tools.
    Toolless,
}

#[derive(Debug, Clone, Copy)]
pub struct Order<'a> {
    pub command: &'a str,
    pub exit_code: Option<i32>,
    pub max_bytes: usize,
    pub reader: Reader,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Preview {
    pub text: String,
    /// `None` when the output could not be stored.
    pub r#ref: Option<EvidenceRef>,
    pub bytes: u64,
    pub exit_code: Option<i32>,
    /// False when `text` is the output as it was.
    pub compacted: bool,
}

pub struct Compaction<'a> {
    pub components: &'a Components,
    /// `None` outside a repository.
    pub fabric: Option<&'a Fabric>,
    pub store: &'a EvidenceStore,
}

/// Remembers both ends of what is read through it, so that they can be shown when nothing can be stored.
struct Ends<R> {
    from: R,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    limit: usize,
    bytes: u64,
}

impl<R: Read> Read for Ends<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.from.read(buffer)?;
        let (head, tail) = buffer[..length].split_at(length.min(self.limit - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        self.tail.drain(..self.tail.len().saturating_sub(self.limit));
        self.bytes += length as u64;
        Ok(length)
    }
}

impl<R> Ends<R> {
    fn text(&mut self) -> String {
        let left_out = self.bytes - (self.head.len() + self.tail.len()) as u64;
        let (form, tail) = (Form::of(&self.head), self.tail.make_contiguous());
        match left_out {
            0 => form.decode(&[&self.head[..], tail].concat()),
            _ => format!("{}\n[{left_out} bytes left out]\n{}", form.decode(&self.head), form.decode(tail)),
        }
    }
}

impl Order<'_> {
    /// No component has a say in this line.
    fn footer(&self, bytes: u64, stored: Option<EvidenceRef>) -> String {
        let status = self.exit_code.map(|code| format!("exit code {code}"));
        let rest = stored.and_then(|stored| match self.reader {
            Reader::Person => Some(format!("all {bytes} bytes: ues store get {stored}")),
            Reader::Child => Some(format!("shortened from {bytes} bytes; ues_evidence_get reads the rest of {stored}")),
            Reader::Toolless => None,
        });
        let line = |parts: &[&Option<String>]| {
            let parts: Vec<&str> = parts.iter().filter_map(|part| part.as_deref()).collect();
            if parts.is_empty() { String::new() } else { format!("\n[{}]", parts.join("; ")) }
        };
        let whole = Some(line(&[&status, &rest])).filter(|whole| whole.len() + LEAST_BODY_BYTES <= self.max_bytes);
        whole.or(Some(line(&[&status])).filter(|short| short.len() <= self.max_bytes)).unwrap_or_default()
    }
}

impl Compaction<'_> {
    /// When storing or compacting fails, the preview is the raw output, or both ends of a large one.
    pub async fn preview(&self, output: impl Read, order: Order<'_>) -> Result<Preview> {
        let limit = switches::visible_output_bytes() / 4 * 2;
        let mut ends = Ends { from: output, head: Vec::new(), tail: VecDeque::new(), limit, bytes: 0 };
        let stored =
            self.store.put_stream(&mut ends, Label { kind: "tool-output", source: order.command, summary: None });
        io::copy(&mut ends, &mut io::sink())?;
        let stored = self.components.or_warn(stored, "the output is shown raw")?;
        let r#ref = stored.as_ref().map(|blob| blob.metadata.r#ref);
        if let Some(blob) = stored
            && let Some(preview) =
                self.components.or_warn(self.of_stored(blob, order).await, "the output is shown raw")?
        {
            return Ok(preview);
        }
        let text = ends.text();
        let footer = if text.len() > order.max_bytes { order.footer(ends.bytes, r#ref) } else { String::new() };
        Ok(Preview { text: text + &footer, r#ref, bytes: ends.bytes, exit_code: order.exit_code, compacted: false })
    }

    pub async fn of_stored(&self, blob: Blob, order: Order<'_>) -> Result<Preview> {
        let (bytes, r#ref) = (blob.metadata.bytes, Some(blob.metadata.r#ref));
        let pieces = || (&blob.file).rewind().map(|()| Pieces::new(&blob.file));
        let whole = || -> Result<String> { Ok(pieces()?.collect::<io::Result<_>>()?) };
        let is_text = blob.form != Form::Binary;
        if is_text && bytes <= (2 * order.max_bytes as u64).saturating_add(4) {
            let text = whole()?;
            if text.len() <= order.max_bytes {
                return Ok(Preview { text, r#ref, bytes, exit_code: order.exit_code, compacted: false });
            }
        }
        let footer = order.footer(bytes, r#ref);
        let max_bytes = u32::try_from(order.max_bytes - footer.len()).unwrap_or(u32::MAX);
        let (command, exit_code, sandbox) =
            (clip_middle(order.command, 2000), order.exit_code, &self.components.sandbox);
        let request = || {
            let request =
                |text| Request::Compact(CompactRequest { command: command.clone(), exit_code, max_bytes, text });
            (bytes <= MAX_COMPACTED_BYTES).then(|| whole().map(request)).transpose()
        };
        let served = match self.fabric.filter(|_| is_text) {
            Some(fabric) => fabric.serve(sandbox, Capability::OutputCompaction, request).await?,
            None => None,
        };
        let body = match served {
            Some((_, Response::Compact(text))) => text,
            _ if !is_text => "[binary data]".chars().take(max_bytes as usize).collect(),
            _ => {
                let (source, started) = (Source { command, exit_code, max_bytes }, Instant::now());
                let compact = async |it: &Component| {
                    compactor::compact(sandbox, it, &source, pieces()?.map(|piece| Ok(piece?))).await
                };
                let text = self.components.ask(Kind::Compactor, compact).await?;
                self.fabric.inspect(|fabric| fabric.credit_native(Capability::OutputCompaction, started));
                text
            }
        };
        let text = format!("{}{footer}", body.trim_end()).trim_start_matches('\n').to_owned();
        Ok(Preview { text, r#ref, bytes, exit_code, compacted: true })
    }
}
