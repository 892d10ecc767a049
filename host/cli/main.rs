//! The `ues` command: parses arguments, calls `ues_api`, and renders what comes back.

mod args;
mod assets;
mod commands;
mod formats;
mod help;
mod output;
mod progress;
#[cfg(test)]
mod reference;
mod render;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use args::Cli;
use assets::ASSETS;
use clap::Parser;
use output::Output;
use ues_api::Environment;
use ues_workspace::UserDirs;
use ues_workspace::process::{self, Supervisor};

/// What Linux gives the main thread. Windows gives an eighth of it.
const STACK_BYTES: usize = 8 << 20;

fn main() -> ExitCode {
    let argv: Vec<OsString> = std::env::args_os().collect();
    let status = process::serve(&argv).or_else(|| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || start(&argv));
        thread.ok()?.join().ok()
    });
    ExitCode::from(u8::try_from(status.unwrap_or(101)).unwrap_or(1))
}

fn start(argv: &[OsString]) -> i32 {
    match Cli::try_parse_from(argv) {
        Ok(cli) => {
            let output = Output::new(&cli);
            execute(cli, &output).unwrap_or_else(|error| output.error(&error))
        }
        // Only help needs the longer definition.
        Err(error) => output::usage_error(&help::command().try_get_matches_from(argv).err().unwrap_or(error), argv),
    }
}

fn execute(cli: Cli, output: &Output) -> Result<i32> {
    let supervisor = Supervisor::new(std::env::current_exe()?);
    let environment = Environment {
        assets: ASSETS,
        user: UserDirs::from_env()?,
        supervisor,
        components: cli.components,
        grants: cli.allowed,
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let status = runtime.block_on(async {
        if cli.command.starts_processes() {
            environment.supervisor.catch_interrupts()?;
        }
        commands::execute(cli.command, &commands::Context { environment: &environment, output }).await
    });
    // A read of standard input cannot be cancelled, and is not waited for.
    runtime.shutdown_background();
    status
}
