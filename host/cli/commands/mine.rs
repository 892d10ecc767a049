//! `ues eval mine`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand, value_parser};
use indicatif::{ProgressBar, ProgressStyle};
use ues_eval::{Mined, Mining};

use super::Context;
use super::eval::results_folder;
use crate::args::Dir;
use crate::output::{line, plain};
use crate::render::count;

#[derive(Subcommand)]
pub enum Command {
    /// Make a suite of this repository's own commits whose tests fail before them and pass after
    Mine(MineArgs),
}

#[derive(Args)]
pub struct MineArgs {
    #[command(flatten)]
    dir: Dir,
    /// How many tasks to find
    #[arg(long, default_value_t = 12, value_name = "N", value_parser = value_parser!(u16).range(1..=500))]
    count: u16,
    /// How many commits to look back
    #[arg(long, default_value_t = 500, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    commits: u32,
    /// Take only commits that change at most this many functions
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    max_functions: Option<u16>,
    /// Use this command instead of the detected checks; may be repeated
    #[arg(long = "check", value_name = "CMD", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    checks: Vec<String>,
    /// Where the suite goes [default: .ues-evals/mined]
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
}

fn render(Mined { suite, tasks, passed_over }: &Mined) -> String {
    let found = tasks.iter().map(|task| format!("{}  {}\n", task.id, line(&task.subject)));
    let others = passed_over.iter().map(|(why, number)| format!("Passed over {number}, since {why}.\n"));
    let suite = plain(&ues_lang::runners::quote(&suite.to_string_lossy()));
    format!(
        "{}\n{}{} saved. Try a model on them with:\n  ues eval-pi --suite {suite} --mode ues --model PROVIDER/ID",
        found.collect::<String>(),
        others.collect::<String>(),
        count(tasks.len(), "task")
    )
}

pub async fn execute(Command::Mine(args): Command, context: &Context<'_>) -> Result<i32> {
    let dir = context.workspace(&args.dir.dir).map(|_| args.dir.dir)?;
    let output_dir = match args.output_dir {
        Some(given) => std::path::absolute(given)?,
        None => results_folder(&dir)?.join("mined"),
    };
    let (count, commits, max_functions) =
        (args.count.into(), args.commits.try_into()?, args.max_functions.map(Into::into));
    let order = Mining { dir, output_dir, count, commits, max_functions, checks: args.checks };
    let style = ProgressStyle::with_template("{bar:24.cyan} {pos}/{len} {elapsed} {wide_msg:.dim}")?;
    let bar = ProgressBar::new(args.count.into()).with_style(style);
    let tell = |subject: &str, found: usize| {
        bar.set_position(found as u64);
        bar.set_message(line(subject));
    };
    let mined = ues_eval::mine(context.environment, &order, &tell).await;
    bar.finish_and_clear();
    context.output.show(&mined?, render).map(|()| 0)
}
