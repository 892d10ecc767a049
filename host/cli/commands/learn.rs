//! `ues learn`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use console::style;
use serde_json::json;
use ues_core::text::listed;
use ues_eval::learn;
use ues_ledger::Stored;
use ues_ledger::learning::{Learning, Learnings, Status};

use super::Context;
use crate::args::Dir;
use crate::output::line;
use crate::render::name;

#[derive(Args)]
pub struct Which {
    /// The proposal's id
    id: String,
    #[command(flatten)]
    dir: Dir,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the proposals, and what is accepted or promoted
    Status(Dir),
    /// Propose a remedy for each failure that recurs in benchmark results
    Analyze {
        #[command(flatten)]
        dir: Dir,
        /// Where the results are [default: .ues-evals]
        #[arg(long, value_name = "DIR")]
        eval_dir: Option<PathBuf>,
    },
    /// Accept a proposal for a shadow benchmark; runs do not change yet
    Accept(Which),
    /// Have later runs follow it, if its shadow benchmark passes the gate
    Promote {
        #[command(flatten)]
        which: Which,
        /// From `ues eval-pi --shadow`, or from `ues eval-report` on its shards
        #[arg(long, value_name = "FILE")]
        report: PathBuf,
    },
    /// Stop following it
    Withdraw(Which),
}

fn shown(it: &Learning) -> String {
    let last = match (it.status, &it.promotion) {
        (Status::Proposed, _) => format!("next: ues learn accept {}", it.id),
        (Status::AcceptedAwaitingShadow, _) => format!("next: ues eval-pi --shadow {}", it.id),
        (_, promotion) => promotion.as_ref().map(|it| it.record.shown.clone()).unwrap_or_default(),
    };
    let body = [format!("{}: {}", it.title, listed(&it.evidence)), it.candidate_rule.clone(), last];
    let body: String = body.iter().filter(|row| !row.is_empty()).map(|row| format!("  {}\n", line(row))).collect();
    format!("{}  {}\n{body}", style(line(&it.id)).bold(), name(it.status))
}

fn all<'a>(learnings: impl IntoIterator<Item = &'a Learning>, none: &str) -> String {
    Some(learnings.into_iter().map(shown).collect::<String>()).filter(|text| !text.is_empty()).unwrap_or(none.into())
}

pub fn execute(command: Command, context: &Context) -> Result<()> {
    let (output, open) = (context.output, |dir: &Dir| context.workspace(&dir.dir));
    match command {
        Command::Status(dir) => {
            let none = "Nothing is proposed. `ues learn analyze` reads the results of `ues eval-pi`.";
            output.show(&Learnings::load(&open(&dir)?)?, |it| all(it.proposals.iter().chain(&it.accepted), none))
        }
        Command::Analyze { dir, eval_dir } => {
            let workspace = open(&dir)?;
            let proposals = learn::analyze(
                &workspace,
                &eval_dir.map_or_else(|| super::eval::results_folder(&dir.dir), Ok)?,
                crate::output::warn,
            )?;
            output
                .show(&json!({"proposals": proposals}), |_| all(&proposals, "No failure recurs that has a new remedy."))
        }
        Command::Accept(which) => output.show(&learn::accept(&open(&which.dir)?, &which.id)?, shown),
        Command::Promote { which, report } => {
            output.show(&learn::promote(&open(&which.dir)?, &which.id, &report)?, shown)
        }
        Command::Withdraw(which) => output.show(&learn::withdraw(&open(&which.dir)?, &which.id)?, shown),
    }
}
