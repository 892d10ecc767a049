//! `ues document`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Subcommand, value_parser};
use ues_api::documents::{Documents, Extract, TIERS};

use super::Context;
use crate::args::Dir;
use crate::output::plain;

#[derive(Subcommand)]
pub enum Command {
    /// Store a document, and print its ref and its shortest extract
    Ingest {
        /// The document
        file: PathBuf,
        #[command(flatten)]
        dir: Dir,
    },
    /// Print a longer extract
    Expand {
        /// The document's ref
        #[arg(value_name = "REF")]
        evidence: String,
        #[command(flatten)]
        dir: Dir,
        /// 1, 2 or 3, for 1,600, 5,000 or 12,000 bytes
        #[arg(long, default_value_t = 2, value_parser = value_parser!(u8).range(1..=3))]
        tier: u8,
    },
    /// Print the passages that bear on a query
    Search {
        /// The document's ref
        #[arg(value_name = "REF")]
        evidence: String,
        /// What to look for
        query: String,
        #[command(flatten)]
        dir: Dir,
    },
}

pub async fn execute(command: Command, context: &Context<'_>) -> Result<i32> {
    let (Command::Ingest { dir, .. } | Command::Expand { dir, .. } | Command::Search { dir, .. }) = &command;
    let environment = context.environment;
    let documents =
        Documents { store: &context.store(&dir.dir)?, supervisor: &environment.supervisor, user: &environment.user };
    let extract = match &command {
        Command::Ingest { file, .. } => documents.ingest(file).await?.extract("", TIERS[0]),
        Command::Expand { evidence, tier, .. } => {
            documents.open(evidence.parse()?)?.extract("", TIERS[usize::from(tier - 1)])
        }
        Command::Search { evidence, query, .. } => documents.open(evidence.parse()?)?.search(query, TIERS[1]),
    };
    context.output.show(&extract, |Extract { summary, bytes, context_ref, .. }| {
        format!(
            "{}\n[{bytes} bytes in all: {context_ref}]",
            if summary.is_empty() { "Nothing was found.".into() } else { plain(summary.trim_end()) }
        )
    })?;
    Ok(0)
}
