//! `ues verify`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueEnum, value_parser};
use ues_api::{Observer, Report, Task, Verification};
use ues_core::Problem;

use super::Context;
use crate::args::Dir;
use crate::formats::{github, junit, markdown, sarif};
use crate::{output, progress, render};

#[derive(Args)]
pub struct VerifyArgs {
    #[command(flatten)]
    dir: Dir,
    /// Judge the working tree against this [default: HEAD, or on a clean tree, where the branch began]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Judge this commit, and not the working tree
    #[arg(long, value_name = "REV", requires = "base")]
    head: Option<String>,
    /// What the change is meant to do [default: the commits' messages, or else its new tests]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    task: Option<String>,
    /// The same in its author's words, such as a pull request's title; they give no leave to edit tests or checks
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "task")]
    claim: Option<String>,
    /// Use this command instead of the detected checks; may be repeated
    #[arg(long = "check", value_name = "CMD", value_parser = NonEmptyStringValueParser::new())]
    checks: Vec<String>,
    /// The time limit of each check
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u64).range(1..=86_400))]
    check_timeout: Option<u64>,
    /// Give up after this long
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u64).range(1..=604_800))]
    time_limit: Option<u64>,
    /// Let the change edit these tests, or these scripts and settings of checks; may be repeated
    #[arg(long, value_name = "GLOB", value_parser = NonEmptyStringValueParser::new())]
    may_edit: Vec<String>,
    /// Have this model review the change too; it can veto a PASS, and needs Pi
    #[arg(long, value_name = "PROVIDER/ID")]
    model: Option<String>,
    /// Print the report as text, json, markdown, sarif, junit or github, or write it to a file; may be repeated
    #[arg(long = "format", value_name = "FORMAT[=FILE]", value_parser = outlet)]
    outlets: Vec<(Format, Option<PathBuf>)>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
    Sarif,
    Junit,
    Github,
}

fn outlet(text: &str) -> Result<(Format, Option<PathBuf>), String> {
    let (name, file) = text.split_once('=').map_or((text, None), |(name, file)| (name, Some(PathBuf::from(file))));
    let format = Format::from_str(name, true).map_err(|_| "give text, json, markdown, sarif, junit or github")?;
    let folder = file.as_ref().map(|file| file.with_file_name("."));
    match file {
        Some(file) if file.file_name().is_none() || file.is_dir() => Err("give a file after the `=`".into()),
        _ if folder.is_some_and(|it| !it.is_dir()) => Err("the file's folder does not exist".into()),
        file => Ok((format, file)),
    }
}

impl Format {
    fn write(self, report: &Report) -> Result<String> {
        let text = match self {
            Self::Text => render::verification(report),
            Self::Json => serde_json::to_string_pretty(report)?,
            Self::Markdown => markdown::summary(report),
            Self::Sarif => serde_json::to_string_pretty(&sarif::log(report))?,
            Self::Junit => junit::results(report)?,
            Self::Github => github::log(report),
        };
        Ok(format!("{}\n", text.trim_end()))
    }
}

pub async fn execute(args: VerifyArgs, context: &Context<'_>) -> Result<i32> {
    let printed = Vec::from_iter(args.outlets.iter().filter(|(_, file)| file.is_none()).map(|(format, _)| *format));
    let hint = "send the others to files, as in --format sarif=ues.sarif";
    ensure!(printed.len() <= 1, Problem::new("usage", "only one format can be printed", hint));
    let asked = Verification {
        dir: args.dir.dir,
        base: args.base,
        head: args.head,
        task: args.task.map(Task::Given).or(args.claim.map(Task::Claimed)),
        checks: args.checks,
        check_timeout: args.check_timeout.map(Duration::from_secs),
        time_limit: args.time_limit.map(Duration::from_secs),
        may_edit: args.may_edit,
        model: args.model,
    };
    let is_for_github = printed == [Format::Github];
    let observer: Box<dyn Observer> =
        if is_for_github { Box::new(github::Warnings) } else { Box::new(progress::Spinner::new()) };
    let report = match ues_api::verify(context.environment, &asked, observer).await {
        Err(error) if is_for_github => {
            return output::write(github::error(&error).as_bytes()).map(|()| output::status_of(&error));
        }
        report => report?,
    };
    match printed.first() {
        Some(format) => output::write(format.write(&report)?.as_bytes())?,
        None => context.output.show(&report, render::verification)?,
    }
    for (format, file) in args.outlets.iter().filter_map(|(format, file)| Some((format, file.as_ref()?))) {
        let text = format.write(&report)?;
        std::fs::write(file, &*console::strip_ansi_codes(&text))
            .with_context(|| format!("cannot write {}", file.display()))?;
    }
    Ok(super::run::exit_status(report.verdict, context))
}
