//! Setting UES up: in Pi, in the shell and in `man`.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::{CommandFactory, Subcommand};
use clap_complete::Shell;
use serde_json::json;
use ues_api::install::{Installer, Status};

use super::Context;
use crate::args::Cli;
use crate::output::{self, plain};
use crate::render::mark;

#[derive(Subcommand)]
pub enum Command {
    /// Add /ues-run and the rest to Pi; run it again after an update
    Install,
    /// Say whether Pi has UES, and in this binary's version
    Status,
    /// Take back what `install` did; your settings and records stay
    Remove,
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: Shell,
    },
    /// Print the man page
    Man {
        /// Write a page for every command into this folder instead
        dir: Option<PathBuf>,
    },
}

pub fn execute(command: Command, context: &Context) -> Result<i32> {
    let installer = || Installer::new(context.environment);
    let show = |status: Status| context.output.show(&status, described).map(|()| i32::from(!status.ok));
    let mut text = Vec::new();
    match command {
        Command::Install => return show(installer()?.install()?),
        Command::Status => return show(installer()?.status()?),
        Command::Remove => {
            let removed = installer()?.remove()?;
            let said = if removed { "Removed UES from Pi." } else { "Pi has no UES package." };
            context.output.show(&json!({"removed": removed}), |_| said.into())?;
        }
        Command::Completions { shell } => clap_complete::generate(shell, &mut Cli::command(), "ues", &mut text),
        Command::Man { dir: None } => clap_mangen::Man::new(Cli::command()).render(&mut text)?,
        Command::Man { dir: Some(dir) } => std::fs::create_dir_all(&dir)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &dir))
            .with_context(|| format!("cannot write the pages into {}", dir.display()))?,
    }
    output::write(&text).map(|()| 0)
}

fn described(status: &Status) -> String {
    let packages = status.packages.iter().map(|it| format!("package  {} {}  {}\n", it.name, it.version, it.source));
    let verdict = match &status.problem {
        Some(problem) => format!("{}\nhint: {}", problem.message, problem.hint),
        None => "Pi has UES. Start `pi` in a repository, and type /ues-run with your task.".into(),
    };
    let found =
        format!("binary   ues {}  {}\n{}", status.version, status.binary.display(), packages.collect::<String>());
    format!("{}{} {}", plain(&found), mark(status.ok), plain(&verdict))
}
