//! `ocskill`, the name that scripts for the Node.js UES may use. It runs the `ues` beside it.

use std::env::{args_os, consts::EXE_SUFFIX, current_exe};
use std::process::{Command, ExitCode};

use ues_workspace::process::become_command;

fn main() -> ExitCode {
    let ues = current_exe().map(|own| own.with_file_name(format!("ues{EXE_SUFFIX}")));
    match ues.and_then(|ues| become_command(Command::new(ues).args(args_os().skip(1)))) {
        Ok(status) => ExitCode::from(u8::try_from(status).unwrap_or(1)),
        Err(error) => {
            eprintln!("error: the `ues` beside `ocskill` cannot be started: {error}\nhint: install UES again");
            ExitCode::FAILURE
        }
    }
}
