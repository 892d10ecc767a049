//! `ues capability-fabric`.

use anyhow::Result;
use clap::Subcommand;
use console::style;
use ues_api::fabric::{self, Row};
use ues_plugins::fabric::CAPABILITIES;
use ues_plugins::provider::Capability;

use super::Context;
use crate::args::Dir;
use crate::output::line;
use crate::render::{mark, name};

#[derive(Subcommand)]
pub enum Command {
    /// Probe and rank the providers of every capability
    Status(Dir),
    /// Show which provider would serve one capability; exit 1 if none would
    Select {
        /// The capability, such as code.search
        #[arg(value_parser = capability)]
        capability: Capability,
        #[command(flatten)]
        dir: Dir,
    },
}

fn capability(text: &str) -> Result<Capability, String> {
    let known = CAPABILITIES.iter().find(|(_, name)| name.eq_ignore_ascii_case(&text.replace('-', ".")));
    known
        .map(|(capability, _)| *capability)
        .ok_or(format!("they are {}", CAPABILITIES.map(|(_, name)| name).join(", ")))
}

pub async fn execute(command: Command, context: &Context<'_>) -> Result<i32> {
    let (Command::Status(at) | Command::Select { dir: at, .. }) = &command;
    let components = context.components(&at.dir)?;
    let fabric = fabric::open(&components, &context.workspace(&at.dir)?).await?;
    let Command::Select { capability, .. } = command else {
        let overview = fabric::overview(&components, &fabric).await?;
        return context.output.show(&overview, |it| it.rows.iter().map(row).collect()).map(|()| 0);
    };
    let selected = fabric::row(&components, &fabric, capability).await?;
    context.output.show(&selected, row)?;
    Ok(i32::from(selected.selected.is_none()))
}

fn row(row: &Row) -> String {
    let providers = row.providers.iter().map(|it| {
        let detail = it.detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default();
        let text = line(&format!("{:<26}{:>6.1}  {}{detail}", it.id, it.score, name(it.status)));
        format!("    {}\n", if row.selected == Some(it.id) { style(text) } else { style(text).dim() })
    });
    let none = if row.providers.is_empty() { "  no provider" } else { "" };
    format!(
        "{} {}{none}\n{}",
        mark(row.selected.is_some()),
        style(row.capability).bold(),
        providers.collect::<String>()
    )
}
