//! `ues store` and `ues compact`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use clap::{Args, Subcommand, value_parser};
use serde::Serialize;
use ues_api::compaction::{Compaction, Order, Reader};
use ues_core::Problem;
use ues_ledger::evidence::{Excerpt, Label, Metadata, Retention, Selection, Status};

use super::Context;
use crate::args::Dir;
use crate::output::{self, plain};
use crate::render::{count, size};

#[derive(Subcommand)]
pub enum Command {
    /// Store a file, or `-` for standard input, and print its ref
    Put {
        /// The file
        file: PathBuf,
        #[command(flatten)]
        dir: Dir,
        /// A word for what it is
        #[arg(long, default_value = "file")]
        kind: String,
        /// A line that describes it
        #[arg(long)]
        summary: Option<String>,
    },
    /// Print what a ref stands for
    Get {
        /// Add #/a/0 or #a[0] for a part of JSON
        #[arg(value_name = "REF")]
        evidence: String,
        #[command(flatten)]
        dir: Dir,
        /// Write all of the bytes exactly, and nothing else
        #[arg(long, group = "part")]
        raw: bool,
        /// From this byte on
        #[arg(long, group = "part", value_name = "BYTE")]
        start: Option<u64>,
        /// These lines, as in 120-160
        #[arg(long, group = "part", value_name = "RANGE")]
        lines: Option<String>,
        /// The lines that hold this text or match this regular expression
        #[arg(long, group = "part", allow_hyphen_values = true)]
        pattern: Option<String>,
        /// The most bytes to print
        #[arg(long, default_value_t = 24_000, value_parser = value_parser!(u32).range(1..))]
        max: u32,
    },
    /// Count what is stored
    Status(Dir),
    /// Remove old entries that no receipt, work item, saved patch or memory refers to
    Gc {
        #[command(flatten)]
        dir: Dir,
        /// How many entries may remain
        #[arg(long, default_value_t = 2000, value_name = "N")]
        max_entries: usize,
        /// The age at which an entry is old
        #[arg(long, default_value_t = 30, value_name = "N")]
        max_age_days: u32,
    },
}

#[derive(Args)]
pub struct CompactArgs {
    /// A command's output, or `-` for standard input
    file: PathBuf,
    #[command(flatten)]
    dir: Dir,
    /// The command that printed it
    #[arg(long, value_name = "CMD", default_value = "", hide_default_value = true)]
    command: String,
    /// That command's exit status
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    exit_code: Option<i32>,
    /// The most bytes to print
    #[arg(long, value_name = "N", default_value_t = 2000, value_parser = value_parser!(u32).range(1..=8 << 20))]
    max_bytes: u32,
}

#[derive(Serialize)]
struct Part {
    #[serde(flatten)]
    metadata: Metadata,
    #[serde(flatten)]
    excerpt: Excerpt,
}

fn input(file: &Path) -> Result<Box<dyn Read>> {
    if file == "-" {
        return Ok(Box::new(std::io::stdin().lock()));
    }
    let refuse = |why: String| Problem::new("unreadable-file", format!("{} {why}", file.display()), "check the path");
    if file.is_dir() {
        bail!(refuse("is a folder".into()));
    }
    Ok(Box::new(File::open(file).map_err(|error| refuse(format!("cannot be read: {error}")))?))
}

pub async fn compact(args: CompactArgs, context: &Context<'_>) -> Result<i32> {
    let (dir, from) = (&args.dir.dir, input(&args.file)?);
    let (store, components) = (context.store(dir)?, context.components(dir)?);
    let fabric = match ues_workspace::root_of(dir) {
        Some(_) => Some(ues_api::fabric::open(&components, &context.workspace(dir)?).await?),
        None => None,
    };
    let order = Order {
        command: &args.command,
        exit_code: args.exit_code,
        max_bytes: args.max_bytes as usize,
        reader: Reader::Person,
    };
    let preview =
        Compaction { components: &components, fabric: fabric.as_ref(), store: &store }.preview(from, order).await?;
    context.output.show(&preview, |it| plain(&console::strip_ansi_codes(&it.text)))?;
    Ok(0)
}

pub fn execute(command: Command, context: &Context) -> Result<i32> {
    let output = context.output;
    match command {
        Command::Put { file, dir, kind, summary } => {
            let label = Label { kind: &kind, source: &file.to_string_lossy(), summary: summary.as_deref() };
            output.show(&context.store(&dir.dir)?.put_stream(input(&file)?, label)?.metadata, |it| {
                it.r#ref.to_string()
            })?;
        }
        Command::Get { evidence, dir, raw, start, lines, pattern, max } => {
            let (evidence, path) =
                evidence.split_once('#').map_or((&evidence[..], None), |(it, path)| (it, Some(path)));
            let blob = context.store(&dir.dir)?.open(evidence.parse()?)?;
            let selection = match (path, pattern, lines) {
                (None, ..) if raw => return output::copy(blob.file).map(|()| 0),
                (Some(path), ..) => Selection::Json(path.into()),
                (_, Some(pattern), _) => Selection::Matching(pattern),
                (.., Some(lines)) => Selection::lines(&lines)?,
                _ => Selection::Bytes(start.unwrap_or(0)),
            };
            let part = Part { metadata: blob.metadata.clone(), excerpt: blob.select(&selection, max as usize)? };
            output.show(&part, |Part { metadata, excerpt }| {
                let more = match (&selection, excerpt.next) {
                    (Selection::Bytes(_), Some(next)) => {
                        format!("[{} bytes in all; --start {next} goes on, --raw gives all]", metadata.bytes)
                    }
                    _ if excerpt.truncated => "[there is more; raise --max]".into(),
                    _ => String::new(),
                };
                format!("{}\n{more}", plain(&console::strip_ansi_codes(excerpt.content.trim_end())))
            })?;
        }
        Command::Status(at) => output.show(&context.store(&at.dir)?.status(), status)?,
        Command::Gc { dir: Dir { dir }, max_entries, max_age_days } => {
            let fingerprint =
                ues_workspace::root_of(&dir).map(|_| context.workspace(&dir)?.fingerprint()).transpose()?;
            let max_age = Duration::from_secs(u64::from(max_age_days) * 86_400);
            output.show(&context.store(&dir)?.collect(Retention { max_entries, max_age, fingerprint })?, |it| {
                format!(
                    "Removed {} ({}); {} still referred to.\n{}",
                    count(it.removed.len(), "item"),
                    size(it.removed_bytes),
                    it.referenced,
                    status(&it.status)
                )
            })?;
        }
    }
    Ok(0)
}

fn status(status: &Status) -> String {
    let since = status.oldest.map(|oldest| format!(", since {}", oldest.strftime("%Y-%m-%d"))).unwrap_or_default();
    format!("{}, {}{since}, in {}", count(status.entries, "item"), size(status.bytes), status.root.display())
}
