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
use tokio::signal::unix::{SignalKind, signal};
use ues_controller::Environment;
use ues_workspace::UserDirs;
use ues_workspace::process::{CancellationToken, Supervisor, keeper};

use args::Cli;
use assets::ASSETS;
use output::Output;

fn main() -> ExitCode {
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
    let cancel = CancellationToken::new();
    let supervisor = Supervisor::new(std::env::current_exe()?, cancel.clone());
    let environment =
        Environment { assets: ASSETS, user: UserDirs::from_env()?, supervisor, components: cli.components };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        if cli.command.starts_processes() {
            // The handlers stay in place, so a second Ctrl-C cannot cut the restoring of the tree short.
            for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
                let (mut signals, cancel) = (signal(kind)?, cancel.clone());
                tokio::spawn(async move { signals.recv().await.map(|()| cancel.cancel()) });
            }
        }
        commands::execute(cli.command, &commands::Context { environment: &environment, output }).await
    })
}
