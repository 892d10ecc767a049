//! `ues log`, `show`, `undo`, `apply` and `commit`.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Subcommand};
use serde::Serialize;
use ues_api::history;
use ues_workspace::Workspace;

use super::Context;
use crate::args::Dir;
use crate::output;
use crate::render::history as render;

#[derive(Subcommand)]
pub enum Command {
    /// List the runs, and what became of each one's change
    Log {
        #[command(flatten)]
        dir: Dir,
        /// How many, from the newest
        #[arg(long, short = 'n', default_value_t = 20)]
        limit: usize,
        #[command(flatten)]
        form: Form,
    },
    /// Show a run's diff, its evidence and the model's summary
    Show(Which),
    /// Take back the last change that a run kept; repeat it to go further back
    Undo(Which),
    /// Write a run's saved attempt, or a change that you undid, into your files
    Apply(Which),
    /// Commit a run's change and nothing else, with its evidence
    Commit {
        #[command(flatten)]
        which: Which,
        /// The message, before the evidence [default: the task]
        #[arg(long, short, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
        message: Option<String>,
    },
}

#[derive(Args)]
pub struct Which {
    /// A run's id, the six digits at its end, or `last` [default: the latest that fits]
    run: Option<String>,
    /// The project, or a folder in it [default: .]
    dir: Option<PathBuf>,
    #[command(flatten)]
    form: Form,
}

#[derive(Args, Clone, Copy)]
pub struct Form {
    /// Print what a terminal would show, even into a pipe
    #[arg(long)]
    text: bool,
}

impl Form {
    fn show<T: Serialize>(self, context: &Context, value: &T, for_people: fn(&T) -> String) -> Result<()> {
        match self.text {
            true => output::write(format!("{}\n", for_people(value).trim_end()).as_bytes()),
            false => context.output.show(value, for_people),
        }
    }
}

impl Which {
    fn open(self, context: &Context) -> Result<(Workspace, Option<String>, Form)> {
        let (run, dir) = match self.run.as_deref() {
            Some("last") => (self.run, self.dir.unwrap_or(".".into())),
            _ => super::optional_before_dir(self.run, self.dir),
        };
        Ok((context.workspace(&dir)?, run, self.form))
    }
}

pub fn execute(command: Command, context: &Context) -> Result<()> {
    match command {
        Command::Log { dir, limit, form } => {
            form.show(context, &render::Log { runs: history::log(&context.workspace(&dir.dir)?, limit)? }, render::log)
        }
        Command::Show(which) => {
            let (workspace, run, form) = which.open(context)?;
            form.show(context, &history::show(&workspace, run.as_deref().unwrap_or("last"))?, render::run)
        }
        Command::Undo(which) => {
            let (workspace, run, form) = which.open(context)?;
            form.show(context, &history::undo(&workspace, run.as_deref())?, render::undone)
        }
        Command::Apply(which) => {
            let (workspace, run, form) = which.open(context)?;
            form.show(context, &history::apply(&workspace, run.as_deref())?, render::taken)
        }
        Command::Commit { which, message } => {
            let (workspace, run, form) = which.open(context)?;
            form.show(context, &history::commit(&workspace, run.as_deref(), message.as_deref())?, render::committed)
        }
    }
}
