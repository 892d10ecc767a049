//! `ues index`.

use std::time::Instant;

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;
use ues_context::index::{self, Oddity};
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

fn summary(summary: &index::Summary) -> String {
    let mut odd: Vec<&index::OddFile> = summary.skipped.iter().chain(&summary.irregular).collect();
    odd.sort_by_key(|it| it.reason as u8);
    let groups = odd.chunk_by(|a, b| a.reason == b.reason).map(|same| {
        let skipped = if same[0].reason.is_skipped() { "skipped, " } else { "" };
        format!("{skipped}{}: {}\n", name(same[0].reason), listed(same.iter().map(|it| &it.path)))
    });
    plain(&format!(
        "{}, {}\n{}",
        count(summary.files, "file"),
        count(summary.symbols, "symbol"),
        groups.collect::<String>()
    ))
}

pub fn execute(command: Index, context: &Context) -> Result<()> {
    let (Index::Status(at) | Index::Build(at) | Index::Rebuild(at)) = &command;
    let (started, afresh) = (Instant::now(), matches!(command, Index::Rebuild(_)));
    if let Index::Status(_) = command {
        let corpus = context.unindexed(&at.dir)?;
        let (stored, none) = (index::status(&corpus), index::Summary::default());
        let (held, fresh) = stored.as_ref().map_or((&none, false), |(summary, _, fresh)| (summary, *fresh));
        let value = json!({
            "exists": stored.is_some(), "fresh": fresh, "cacheFile": index::folder(corpus.workspace()),
            "generatedAt": stored.as_ref().and_then(|(_, at, _)| jiff::Timestamp::try_from(*at).ok()),
            "files": held.files, "symbols": held.symbols, "truncated": false, "skipped": held.skipped, "irregular": held.irregular,
        });
        return context.output.show(&value, |_| match (stored.is_some(), fresh) {
            (false, _) => "There is no index yet. The next query builds it.".into(),
            (_, true) => summary(held),
            (_, false) => summary(held) + "Files have changed since. The next query reads them.",
        });
    }
    let corpus = context.indexed(&at.dir, afresh)?;
    let (held, work) = (corpus.index().summary(), corpus.index().work);
    let stats = json!({
        "files": held.files, "reused": work.reused, "reparsed": work.reparsed, "removed": work.removed, "truncated": false,
        "skippedLarge": held.skipped.iter().filter(|it| it.reason == Oddity::Huge).count(),
        "cacheFile": index::folder(corpus.workspace()), "durationMs": started.elapsed().as_millis(),
    });
    let value = json!({"action": if afresh { "rebuild" } else { "build" }, "stats": stats, "skipped": held.skipped, "irregular": held.irregular});
    context.output.show(&value, |_| {
        format!("{}Read {} in {:.1} s.", summary(&held), count(work.reparsed, "file"), started.elapsed().as_secs_f64())
    })
}
