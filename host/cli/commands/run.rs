//! `ues run` and `ues dispatch`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum, value_parser};
use console::style;
use serde::Serialize;
use serde_json::json;
use ues_agents::Role;
use ues_agents::routing::THINKING_LEVELS;
use ues_api::dispatch::{self, Dispatched, Spec};
use ues_api::history::{self, Follow};
use ues_api::{Approval, ModelChoice, Observer, Purpose, Request, Strategy};
use ues_core::text::listed;
use ues_core::{Problem, Verdict};

use super::Context;
use crate::args::{Dir, ProfileName};
use crate::output::{self, plain};
use crate::{progress, render};

#[derive(Args)]
struct ModelFlags {
    /// For every role, whatever `ues models` says [default: Pi's default]
    #[arg(long, value_name = "PROVIDER/ID")]
    model: Option<String>,
    /// For the roles that `ues models` gives none
    #[arg(long, value_name = "PROVIDER/ID")]
    default_model: Option<String>,
    /// How long the model may think [default: Pi's default]
    #[arg(long, value_name = "LEVEL", value_parser = THINKING_LEVELS)]
    thinking: Option<String>,
}

impl From<ModelFlags> for ModelChoice {
    fn from(ModelFlags { model, default_model, thinking }: ModelFlags) -> Self {
        Self { model, default_model, thinking }
    }
}

#[derive(Args, Clone, Copy)]
pub struct Stream {
    /// Print progress and the result as one JSON object per line
    #[arg(long, conflicts_with = "json")]
    pub events: bool,
    /// Pass each line {"steer": "text"} of standard input on to the model, and stop at {"interrupt": true}
    #[arg(long, requires = "events")]
    steer: bool,
    /// Ask for a missing grant, a plan's approval or which of two fixes is right, with a `question` event, and read yes or no from standard input
    #[arg(long, requires = "events")]
    ask: bool,
}

impl Stream {
    fn observer(self, context: &Context) -> Box<dyn Observer> {
        if self.events {
            Box::new(progress::Lines {
                steers: self.steer,
                asks: self.ask,
                supervisor: context.environment.supervisor.clone(),
            })
        } else {
            Box::new(progress::Spinner::new())
        }
    }

    fn finish<T: Serialize>(self, context: &Context, report: &T, for_people: fn(&T) -> String) -> Result<()> {
        if !self.events {
            return context.output.show(report, for_people);
        }
        let text = for_people(report);
        output::write(
            format!("{}\n", json!({"type": "result", "schemaVersion": 1, "text": console::strip_ansi_codes(&text), "report": report}))
                .as_bytes(),
        )
    }
}

#[derive(Args)]
pub struct RunArgs {
    /// What to change, or what to answer
    task: Option<String>,
    /// The project, or a folder in it [default: .]
    dir: Option<PathBuf>,
    #[arg(hide = true)]
    unquoted: Vec<String>,
    /// Go on from the last run, or from the one named: from its task, its change and the model's words
    #[arg(long = "continue", value_name = "RUN", num_args = 0..=1, require_equals = true, default_missing_value = "last", conflicts_with = "resume")]
    continued: Option<String>,
    /// The same, but only if the task reads like a follow-up, as "no, also handle X" does
    #[arg(long, value_name = "RUN", conflicts_with_all = ["resume", "continued"])]
    after: Option<String>,
    /// What to do with the task; from `plan` on, nothing is changed
    #[arg(long, default_value = "run")]
    mode: ModeName,
    /// Go on with durable work, or with a run that a quota stopped, by its name or `last`
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = "last", conflicts_with_all = ["context", "attachments"])]
    resume: Option<String>,
    /// Settle the run's open question by its first or its second answer, which becomes a test
    #[arg(long, value_name = "N", requires = "resume", value_parser = value_parser!(u8).range(1..=2))]
    answer: Option<u8>,
    #[command(flatten)]
    models: ModelFlags,
    /// Whether the model gets tools, or is only asked for code
    #[arg(long, default_value = "auto")]
    strategy: StrategyName,
    /// How much context and checking the task gets; `deep` plans it first [default: by the task]
    #[arg(long)]
    profile: Option<ProfileName>,
    /// How often the change is tried [default: 3, or 2 at high risk]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=20))]
    max_attempts: Option<u32>,
    /// Stop after this long, with the best result so far
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u64).range(1..=604_800))]
    time_limit: Option<u64>,
    /// Use this command instead of the detected checks; may be repeated
    #[arg(long = "check", value_name = "CMD", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    checks: Vec<String>,
    /// The time limit of each check
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u64).range(1..=86_400))]
    check_timeout: Option<u64>,
    /// Let the change edit these tests, or these scripts and settings of checks; may be repeated
    #[arg(long, value_name = "GLOB", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    may_edit: Vec<String>,
    /// A text file with background, such as the conversation so far
    #[arg(long, value_name = "FILE")]
    context: Option<PathBuf>,
    /// A text file or an image for the model; may be repeated
    #[arg(long = "attach", value_name = "FILE")]
    attachments: Vec<PathBuf>,
    /// Whether to install dependencies that the change declares [default: ask on a terminal, else no]
    #[arg(long, value_name = "WHETHER")]
    install_deps: Option<ApprovalName>,
    #[command(flatten)]
    pub stream: Stream,
}

#[derive(Clone, Copy, ValueEnum)]
enum StrategyName {
    /// Choose by what the model and its server can do, and by its record
    Auto,
    /// The model works with tools
    Agent,
    /// The model only rewrites the code that it is shown
    Direct,
}

#[derive(Clone, Copy, ValueEnum)]
enum ApprovalName {
    Ask,
    Yes,
    No,
}

#[derive(Clone, Copy, ValueEnum)]
enum ModeName {
    /// Whatever the task says
    Run,
    /// Add behaviour
    Feature,
    /// Fix a bug
    Fix,
    /// Write a plan, and have it checked
    Plan,
    /// Run the checks, and find the cause of a failure
    Debug,
    /// Review what is uncommitted, or else the branch or the last commit
    Review,
    /// Judge the change in hand, and say whether a claim holds
    Verify,
    /// Look for faults in a part of the project
    Audit,
    /// Establish facts from the project and its dependencies
    Research,
    /// Find the weak points of a proposal
    Critique,
}

impl From<ModeName> for Purpose {
    fn from(name: ModeName) -> Self {
        match name {
            ModeName::Run => Self::Run,
            ModeName::Feature => Self::Feature,
            ModeName::Fix => Self::Fix,
            ModeName::Plan => Self::Plan,
            ModeName::Debug => Self::Debug,
            ModeName::Review => Self::Review,
            ModeName::Verify => Self::Verify,
            ModeName::Audit => Self::Audit,
            ModeName::Research => Self::Research,
            ModeName::Critique => Self::Critique,
        }
    }
}

impl RunArgs {
    /// A shell has split a task that was given without quotes, and its second word would be taken for a folder.
    fn require_quoted(&self) -> Result<()> {
        let Some((task, dir)) = self.task.as_ref().zip(self.dir.as_ref()) else { return Ok(()) };
        let is_word = !dir.exists() && dir.components().count() == 1 && !task.contains(' ');
        let words = [task.clone(), dir.display().to_string()].into_iter().chain(self.unquoted.clone());
        let hint = format!("put it in quotes: ues run \"{}\"", words.collect::<Vec<_>>().join(" "));
        ensure!(self.unquoted.is_empty(), Problem::new("usage", "the task has to be one argument", hint));
        let message = format!("`{task}` was read as the task, and there is no folder `{}`", dir.display());
        ensure!(!is_word, Problem::new("no-such-folder", message, hint));
        Ok(())
    }

    fn into_request(self) -> Request {
        let can_ask = !self.stream.events && progress::is_attended();
        let purpose = Purpose::from(self.mode);
        Request {
            task: self.task.filter(|task| !task.trim().is_empty()).unwrap_or(purpose.default_task().into()),
            dir: self.dir.unwrap_or(".".into()),
            purpose,
            models: self.models.into(),
            strategy: match self.strategy {
                StrategyName::Auto => Strategy::Auto,
                StrategyName::Agent => Strategy::Agent,
                StrategyName::Direct => Strategy::Direct,
            },
            profile: self.profile.map(Into::into),
            max_attempts: self.max_attempts,
            checks: self.checks,
            check_timeout: self.check_timeout.map(Duration::from_secs),
            time_limit: self.time_limit.map(Duration::from_secs),
            may_edit: self.may_edit,
            context: self.context,
            attachments: self.attachments,
            reads_pasted: true,
            earlier: None,
            install: match self.install_deps {
                Some(ApprovalName::Yes) => Approval::Yes,
                Some(ApprovalName::Ask) => Approval::Ask,
                None if can_ask => Approval::Ask,
                Some(ApprovalName::No) | None => Approval::No,
            },
        }
    }
}

pub async fn run(mut args: RunArgs, context: &Context<'_>) -> Result<i32> {
    args.require_quoted()?;
    let follow = args.continued.take().map(Follow::Always).or(args.after.take().map(Follow::IfMeant));
    let (stream, resume, answer) = (args.stream, args.resume.take(), args.answer);
    if resume.is_some() && args.dir.is_none() {
        args.dir = args.task.take().map(PathBuf::from);
    }
    let (request, observer) = (args.into_request(), stream.observer(context));
    let name = resume.as_deref().filter(|name| *name != "last");
    let report = match (&resume, answer) {
        (Some(_), Some(answer)) => ues_api::answer(context.environment, name, request, answer, observer).await?,
        (Some(_), None) => ues_api::resume(context.environment, name, request, observer).await?,
        (None, _) => match &follow {
            Some(follow) => history::follow_up(context.environment, follow, request, observer).await?,
            None => ues_api::run(context.environment, &request, observer).await?,
        },
    };
    stream.finish(context, &report, render::report)?;
    Ok(exit_status(report.verdict, context))
}

pub fn exit_status(verdict: Verdict, context: &Context) -> i32 {
    match verdict {
        Verdict::Pass => 0,
        _ if context.environment.supervisor.check_cancelled().is_err() => 130,
        _ => 1,
    }
}

#[derive(Args)]
pub struct DispatchArgs {
    /// One of the twelve roles, such as reviewer; with --spec, the project
    #[arg(required_unless_present = "spec")]
    agent: Option<String>,
    /// What the role is to do
    #[arg(required_unless_present = "spec", conflicts_with = "spec")]
    task: Option<String>,
    #[command(flatten)]
    dir: Dir,
    /// A JSON file with `tasks` to run side by side or a `chain`, each a list of {agent, task, cwd}
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
    #[command(flatten)]
    models: ModelFlags,
    #[command(flatten)]
    pub stream: Stream,
}

pub async fn dispatch(args: DispatchArgs, context: &Context<'_>) -> Result<i32> {
    let dir = args.agent.as_ref().filter(|_| args.spec.is_some()).map_or(args.dir.dir, PathBuf::from);
    let role = |name: String| name.parse::<Role>().map_err(|why| Problem::new("usage", why, "name one of them"));
    let spec = match args.spec {
        Some(file) => serde_json::from_str(&ues_workspace::files::read_text(&file, 1 << 20)?).map_err(|error| {
            Problem::new(
                "usage",
                format!("what to dispatch is invalid: {error}"),
                "give `tasks` or `chain`, each a list of {agent, task, cwd}",
            )
        })?,
        None => Spec { agent: args.agent.map(role).transpose()?, task: args.task, ..Spec::default() },
    };
    let done =
        dispatch::dispatch(context.environment, spec, &dir, &args.models.into(), args.stream.observer(context)).await?;
    args.stream.finish(context, &done, dispatched)?;
    Ok(i32::from(!done.ok))
}

fn dispatched(done: &Dispatched) -> String {
    let results = done
        .results
        .iter()
        .map(|it| format!("{} {}\n{}\n\n", render::mark(it.ok), style(it.agent.name()).bold(), plain(&it.text)));
    let changed = Some(listed(done.changed_files.iter().map(|path| path.display()))).filter(|files| !files.is_empty());
    let changed = changed.map(|files| format!("Changed, and not verified: {}\n", plain(&files))).unwrap_or_default();
    format!("{}{changed}{}", results.collect::<String>(), style(render::count(done.usage.total_tokens, "token")).dim())
}
