//! Text as UTF-8, for shells whose redirections write another encoding.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Subcommand;
use serde_json::json;
use ues_api::inspect::Inspector;
use ues_core::Problem;
use ues_workspace::files;

use super::Context;
use crate::args::Dir;
use crate::output::{self, plain};

/// Limit: Input | A file for `text-read` or `normalize-text` | {bytes} | Refused
const MAX_BYTES: u64 = 64 << 20;

#[derive(Subcommand)]
pub enum Command {
    /// Print the changes to tracked files as a patch, whatever Git's diff settings say
    Diff {
        #[command(flatten)]
        dir: Dir,
        /// A branch, tag or commit
        #[arg(long, default_value = "HEAD")]
        base: String,
        /// Write it to this file
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Print a part of a text file that is in UTF-8 or has a byte-order mark
    TextRead {
        /// The file
        file: PathBuf,
        /// The first character
        #[arg(long, default_value_t = 0)]
        start: usize,
        /// How many characters
        #[arg(long, default_value_t = 24_000)]
        max: usize,
    },
    /// Print a text file as UTF-8 with LF line endings
    NormalizeText {
        /// The file
        file: PathBuf,
        /// Write it to this file, which may be the same
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
}

pub fn execute(command: Command, context: &Context) -> Result<()> {
    let (bytes, out) = match command {
        Command::Diff { dir, base, out } => (Inspector::new(&context.workspace(&dir.dir)?)?.patch(&base)?, out),
        Command::NormalizeText { file, out } => {
            let text = files::read_text(&file, MAX_BYTES)?;
            let message = format!("{} has bytes that are not UTF-8, and no byte-order mark", file.display());
            let hint = "convert it from its own encoding, as in `iconv -f cp1252 -t utf-8`";
            let is_whole = !text.contains(char::REPLACEMENT_CHARACTER) || std::fs::read_to_string(&file).is_ok();
            ensure!(is_whole, Problem::new("unreadable-file", message, hint));
            (text.into_bytes(), out)
        }
        Command::TextRead { file, start, max } => {
            let whole = files::read_text(&file, MAX_BYTES)?;
            let (part, total) = (whole.chars().skip(start).take(max).collect::<String>(), whole.chars().count());
            let read = json!({"start": start, "totalChars": total, "truncated": start.saturating_add(max) < total, "text": part});
            return context.output.show(&read, |_| plain(&part));
        }
    };
    let Some(out) = out else { return output::write(&bytes) };
    files::rewrite(&std::path::absolute(&out)?, &bytes)?;
    let file = out.display().to_string();
    context.output.show(&json!({"file": file, "bytes": bytes.len()}), |_| format!("Wrote {}.", plain(&file)))
}
