//! `ues eval-pi` and `ues eval-report`.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::{Args, Subcommand, ValueEnum, value_parser};
use console::style;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;
use ues_agents::routing::THINKING_LEVELS;
use ues_core::Problem;
use ues_eval::{Arm, Attempt, Matrix, Order, Progress, Results, Settings, Shard, Suite, harbor, routing};
use ues_workspace::{RealPath, files};

use super::Context;
use crate::assets::SUITES;
use crate::output::{self, line, plain};
use crate::render::{count, mark, name};

#[derive(Subcommand)]
pub enum Command {
    /// Make a suite of your own project
    #[command(subcommand)]
    Eval(super::mine::Command),
    /// Run plain Pi and UES on the same tasks, and have a hidden grader judge both
    EvalPi(Box<EvalArgs>),
    /// Merge results into a report: JSON, Markdown and a chart
    EvalReport {
        /// Files of results, folders of them, or one or two Harbor jobs [default: .ues-evals]
        paths: Vec<PathBuf>,
        /// Where report.json, report.md and report.svg go [default: .ues-evals]
        #[arg(long, value_name = "DIR")]
        output_dir: Option<PathBuf>,
        /// The pairs that the gates need
        #[arg(long, default_value_t = 20, value_name = "N")]
        min_pairs: usize,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum ModeName {
    Both,
    Baseline,
    Ues,
}

#[derive(Args)]
pub struct EvalArgs {
    /// The model of both arms [default: $UES_EVAL_MODEL, or else Pi's default]
    #[arg(long, value_name = "PROVIDER/ID")]
    model: Option<String>,
    /// How long the model may think
    #[arg(long, value_name = "LEVEL", value_parser = THINKING_LEVELS)]
    thinking: Option<String>,
    /// For the UES arm [default: auto]
    #[arg(long, value_parser = ["auto", "agent", "direct"])]
    strategy: Option<String>,
    /// live, polyglot, repo-scale, long, routing, or a folder with a tasks.json
    #[arg(long, default_value = "live")]
    suite: String,
    /// How often each task is run
    #[arg(long, default_value_t = 1, value_name = "N", value_parser = value_parser!(u32).range(1..=20))]
    trials: u32,
    /// Run only this task; may be repeated
    #[arg(long = "task", value_name = "ID", value_delimiter = ',')]
    tasks: Vec<String>,
    /// Which arms to run
    #[arg(long, default_value = "both")]
    mode: ModeName,
    /// Run only the Ith of N parts, counted from 0 or from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Compare UES without and with this accepted proposal, instead of plain Pi and UES
    #[arg(long, value_name = "ID")]
    shadow: Option<String>,
    /// Use no model: check that each grader fails at the start and passes the reference solution
    #[arg(long)]
    self_check: bool,
    /// Start anew, even if the same command was interrupted
    #[arg(long)]
    fresh: bool,
    /// Keep each run's copy of the project
    #[arg(long)]
    keep: bool,
    /// Where the results go [default: .ues-evals]
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    /// The Pi to run
    #[arg(long, value_name = "PROGRAM")]
    pi_command: Option<PathBuf>,
    /// A Pi extension that registers the model's provider
    #[arg(long, value_name = "FILE")]
    provider_extension: Option<PathBuf>,
    /// For each run of either arm
    #[arg(long, default_value_t = 1_200_000, value_name = "N", value_parser = value_parser!(u64).range(1..=86_400_000))]
    timeout_ms: u64,
    /// How long a run may be silent
    #[arg(long, default_value_t = 420_000, value_name = "N", value_parser = value_parser!(u64).range(1..=86_400_000))]
    idle_timeout_ms: u64,
    /// The pairs that the gates need
    #[arg(long, default_value_t = 20, value_name = "N")]
    min_pairs: usize,
}

/// `.ues-evals` in the repository around here, or else here.
pub fn results_folder(dir: &Path) -> Result<PathBuf> {
    files::state_dir(&ues_workspace::root_of(dir).unwrap_or(dir.real()?), "evals", "")
}

fn row(done: &Attempt) -> String {
    let remarks =
        [(done.false_pass, "FALSE PASS"), (done.false_refusal, "false refusal"), (done.timed_out, "timed out")];
    let remarks = remarks.into_iter().filter(|(holds, _)| *holds).map(|(_, remark)| remark);
    let remarks: Vec<&str> = done.said.verdict.as_deref().into_iter().chain(remarks).collect();
    let spent = format!("{} s, {}", done.duration_ms / 1000, count(done.telemetry.tokens.unwrap_or(0), "token"));
    format!(
        "{} {:<9}{}  {}  {}",
        mark(done.passed),
        name(done.mode),
        line(&done.task),
        style(spent).dim(),
        remarks.join(", ")
    )
}

async fn without_model(args: &EvalArgs, suite: &Suite, context: &Context<'_>) -> Result<i32> {
    if suite.is_routing() {
        let scores = routing::score(context.environment, suite, Rc::new(output::warn)).await?;
        let shown = |it: &routing::Score| {
            let misses =
                it.misses.iter().map(|it| format!("  {}: wanted {:?}, got {:?}\n", it.id, it.expected, it.picked));
            format!(
                "{}: {} of {} right, {} with a forbidden skill\n{}",
                it.file,
                it.right,
                it.cases,
                it.forbidden,
                misses.collect::<String>()
            )
        };
        return context
            .output
            .show(&json!({"suite": suite.name, "scores": scores}), |_| {
                plain(&scores.iter().map(shown).collect::<String>())
            })
            .map(|()| 0);
    }
    let checks = ues_eval::check_suite(context.environment, suite, &args.tasks).await?;
    let (ok, rows) = (
        checks.iter().all(|it| it.ok),
        checks.iter().map(|it| format!("{} {}\n", mark(it.ok), plain(&format!("{} {}", it.task, it.detail)))),
    );
    context
        .output
        .show(&json!({"ok": ok, "suite": suite.name, "checks": checks}), |_| rows.collect())
        .map(|()| i32::from(!ok))
}

async fn evaluate(args: EvalArgs, context: &Context<'_>) -> Result<i32> {
    let (Context { environment, output }, suite) = (context, Suite::open(&args.suite, SUITES)?);
    if args.self_check || suite.is_routing() {
        return without_model(&args, &suite, context).await;
    }
    let named = args.model.or(std::env::var("UES_EVAL_MODEL").ok().filter(|model| !model.is_empty()));
    let Some(model) = named.or_else(|| ues_agents::default_model(&environment.user)) else {
        bail!(Problem::new("usage", "no model is named", "pass --model provider/id"));
    };
    let flag = |(kind, name): &(_, String)| {
        let file = Path::new(name).real().ok().filter(|file| file.is_file());
        format!("{kind}={}", file.map_or(name.clone(), |file| file.display().to_string()))
    };
    let (thinking, timeout_ms, idle_timeout_ms) = (args.thinking, args.timeout_ms, args.idle_timeout_ms);
    let components = environment.components.iter().map(flag).collect();
    let mut settings = Settings {
        model,
        thinking,
        strategy: args.strategy.filter(|it| it != "auto"),
        timeout_ms,
        idle_timeout_ms,
        components,
        ..Settings::default()
    };
    if args.shadow.is_some() || ues_workspace::root_of(".".as_ref()).is_some() {
        settings.learn_from(&context.workspace(".".as_ref())?, args.shadow.as_deref())?;
    }
    let order = Order {
        settings,
        trials: args.trials,
        arms: match args.mode {
            ModeName::Both => vec![Arm::Baseline, Arm::Ues],
            ModeName::Baseline => vec![Arm::Baseline],
            ModeName::Ues => vec![Arm::Ues],
        },
        only: args.tasks,
        shard: args.shard,
        min_pairs: args.min_pairs,
        is_fresh: args.fresh,
        keeps_copies: args.keep,
        output_dir: args
            .output_dir
            .map_or_else(|| results_folder(".".as_ref()), |dir| std::path::absolute(dir).map_err(Into::into))?,
        pi_command: args.pi_command,
        provider_extension: args.provider_extension,
    };
    let bar = ProgressBar::new(1)
        .with_style(ProgressStyle::with_template("{bar:24.cyan} {pos}/{len} {elapsed} {wide_msg:.dim}")?);
    bar.enable_steady_tick(Duration::from_secs(1));
    let tell = |progress: Progress| match progress {
        Progress::Resumed { file, done } => {
            bar.suspend(|| output::note(format_args!("Going on after {} in {}", count(done, "run"), file.display())))
        }
        Progress::Starting { task, arm, done, all } => {
            bar.update(|state| (state.set_len(all as u64), state.set_pos(done as u64)).0);
            bar.set_message(format!("{} on {}", name(arm), line(task)));
        }
        Progress::Finished(done) => bar.suspend(|| output::note(row(done))),
    };
    let evaluated = ues_eval::evaluate(environment, &suite, &order, &tell).await;
    bar.finish_and_clear();
    let (file, results) = evaluated?;
    let mut value = json!(results);
    value["file"] = json!(file);
    let earlier = Vec::from_iter(Results::files_in(&order.output_dir).iter().filter_map(|it| Results::read(it).ok()));
    let standings = ues_eval::standings(earlier.iter().collect(), results.suite_hash);
    value["standings"] = json!(standings);
    let report = ues_eval::markdown(&Matrix::merge(vec![(file.clone(), results)], order.min_pairs)?);
    let report = report + &ues_eval::standings_table(&standings);
    output.show(&value, |_| format!("{report}\nThe results are in {}.", file.display())).map(|()| 0)
}

pub async fn execute(command: Command, context: &Context<'_>) -> Result<i32> {
    let (paths, output_dir, min_pairs) = match command {
        Command::Eval(command) => return super::mine::execute(command, context).await,
        Command::EvalPi(args) => return evaluate(*args, context).await,
        Command::EvalReport { paths, output_dir, min_pairs } => (paths, output_dir, min_pairs),
    };
    let paths = if paths.is_empty() { vec![results_folder(".".as_ref())?] } else { paths };
    let matrix = if paths.iter().any(|path| harbor::is_job(path)) {
        harbor::report(&paths, min_pairs, output::warn)?
    } else {
        let found =
            paths.into_iter().flat_map(|path| if path.is_dir() { Results::files_in(&path) } else { vec![path] });
        Matrix::merge(Results::read_all(found, output::warn)?, min_pairs)?
    };
    for file in &matrix.left_out {
        output::warn(&format!(
            "{} is left out, since its model, settings or tasks differ from the newest",
            file.display()
        ));
    }
    let (folder, text) = (output_dir.map_or_else(|| results_folder(".".as_ref()), Ok)?, ues_eval::markdown(&matrix));
    let written = [
        ("json", format!("{:#}\n", json!(matrix))),
        ("md", format!("{text}\n![Tasks solved](report.svg)\n")),
        ("svg", ues_eval::chart(&matrix)),
    ];
    written.iter().try_for_each(|(kind, text)| {
        files::rewrite(&std::path::absolute(folder.join(format!("report.{kind}")))?, text.as_bytes())
    })?;
    context
        .output
        .show(&matrix, |_| format!("{text}\nreport.json, report.md and report.svg are in {}.", folder.display()))
        .map(|()| 0)
}
