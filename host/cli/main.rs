//! The `ues` command: parses arguments, calls the controller, and renders what comes back.

mod args;
mod assets;
mod commands;
mod output;
mod progress;
mod render;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use ues_controller::Environment;
use ues_workspace::UserDirs;
use ues_workspace::process::{Supervisor, keeper};

use args::Cli;
use assets::ASSETS;
use output::Output;

/// What Linux gives the main thread. Windows gives an eighth of it.
const STACK_BYTES: usize = 8 << 20;

fn main() -> ExitCode {
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(start);
    thread.ok().and_then(|thread| thread.join().ok()).unwrap_or(ExitCode::from(101))
}

fn start() -> ExitCode {
    let argv: Vec<_> = std::env::args_os().collect();
    let status = match argv.get(1) {
        Some(first) if first == keeper::ARGUMENT => keeper::main(&argv[2..]),
        _ => match Cli::try_parse_from(&argv) {
            Ok(cli) => {
                let output = Output::new(&cli);
                execute(cli, &output).unwrap_or_else(|error| output.error(&error))
            }
            Err(error) => output::usage_error(&error, &argv),
        },
    };
    ExitCode::from(u8::try_from(status).unwrap_or(1))
}

fn execute(cli: Cli, output: &Output) -> Result<i32> {
    let supervisor = Supervisor::new(std::env::current_exe()?);
    let environment =
        Environment { assets: ASSETS, user: UserDirs::from_env()?, supervisor, components: cli.components };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        if cli.command.starts_processes() {
            environment.supervisor.catch_interrupts()?;
        }
        commands::execute(cli.command, &commands::Context { environment: &environment, output }).await
    })
}
