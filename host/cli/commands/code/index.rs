//! `ues index`.

use anyhow::Result;
use clap::Subcommand;
use ues_api::code::{self, IndexStatus, Indexing};
use ues_context::index::OddFile;
use ues_core::text::listed;

use crate::args::Dir;
use crate::commands::Context;
use crate::output::plain;
use crate::render::{count, name};

#[derive(Subcommand)]
pub enum Index {
    /// Say what is indexed and what is skipped, without building anything
    Status(Dir),
    /// Read the files that have changed
    Build(Dir),
    /// Read every file again
    Rebuild(Dir),
}

fn summary(files: usize, symbols: u64, odd: [&[OddFile]; 2]) -> String {
    let mut odd: Vec<&OddFile> = odd.into_iter().flatten().collect();
    odd.sort_by_key(|it| it.reason as u8);
    let groups = odd.chunk_by(|a, b| a.reason == b.reason).map(|same| {
        let skipped = if same[0].reason.is_skipped() { "skipped, " } else { "" };
        format!("{skipped}{}: {}\n", name(same[0].reason), listed(same.iter().map(|it| &it.path)))
    });
    plain(&format!("{}, {}\n{}", count(files, "file"), count(symbols, "symbol"), groups.collect::<String>()))
}

fn status(IndexStatus { exists, fresh, held, .. }: &IndexStatus) -> String {
    let held = summary(held.files, held.symbols, [&held.skipped, &held.irregular]);
    match (exists, fresh) {
        (false, _) => "There is no index yet. The next query builds it.".into(),
        (_, true) => held,
        (_, false) => held + "Files have changed since. The next query reads them.",
    }
}

pub fn execute(command: Index, context: &Context) -> Result<()> {
    let (at, action) = match command {
        Index::Status(at) => return context.output.show(&code::index_status(&context.workspace(&at.dir)?)?, status),
        Index::Build(at) => (at, Indexing::Build),
        Index::Rebuild(at) => (at, Indexing::Rebuild),
    };
    let indexed = super::with_bar(|progress| code::index(&context.workspace(&at.dir)?, action, progress))?;
    indexed.warning.iter().for_each(|warning| crate::output::warn(warning));
    context.output.show(&indexed, |it| {
        let held = summary(it.stats.files, it.symbols, [&it.skipped, &it.irregular]);
        format!("{held}Read {} in {:.1} s.", count(it.stats.reparsed, "file"), it.stats.duration_ms as f64 / 1000.0)
    })
}
