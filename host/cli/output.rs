//! Where results and errors go, and in which form.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use console::style;
use serde::Serialize;
use serde_json::json;
use ues_core::Problem;
use ues_workspace::process::Cancelled;

use crate::args::{Cli, Command};

pub struct Output {
    /// Whether results are JSON.
    pub json: bool,
    /// Whether errors are too, which only a flag asks for.
    json_errors: bool,
}

/// A reader that has gone away, as `head` does, is no error.
pub fn copy(mut from: impl io::Read) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match io::copy(&mut from, &mut stdout).and_then(|_| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn write(bytes: &[u8]) -> Result<()> {
    copy(bytes)
}

pub fn note(line: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

pub fn warn(message: &str) {
    note(format_args!("{} {}", style("warning:").for_stderr().yellow().bold(), plain(message)));
}

/// Text from a repository or a model, without the control characters that would drive the terminal.
pub fn plain(text: &str) -> String {
    text.replace("\r\n", "\n").replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}")
}

/// The same, for text that has to stay within its row.
pub fn line(text: &str) -> String {
    plain(text).replace(['\n', '\t'], " ")
}

impl Output {
    pub fn new(cli: &Cli) -> Self {
        let json_errors = cli.json
            || match &cli.command {
                Command::Run(run) => run.stream.events,
                Command::Dispatch(dispatch) => dispatch.stream.events,
                _ => false,
            };
        Self { json: json_errors || !io::stdout().is_terminal(), json_errors }
    }

    /// Prints `value` as JSON, or as `for_people` puts it.
    pub fn show<T: Serialize>(&self, value: &T, for_people: impl FnOnce(&T) -> String) -> Result<()> {
        let mut value_json = serde_json::to_value(value)?;
        if let Some(object) = value_json.as_object_mut().filter(|object| !object.contains_key("schemaVersion")) {
            object.shift_insert(0, "schemaVersion".into(), json!(1));
        }
        let text = if self.json { serde_json::to_string_pretty(&value_json)? } else { for_people(value) };
        write(format!("{}\n", text.trim_end()).as_bytes())
    }

    /// Reports an error, and returns the exit status.
    pub fn error(&self, error: &anyhow::Error) -> i32 {
        let (problem, status) = (error.downcast_ref::<Problem>(), status_of(error));
        let (message, hint) = (format!("{error:#}"), problem.map(|problem| problem.hint.as_str()));
        if self.json_errors {
            note(error_json(status, problem.map(|problem| problem.code), &message, hint));
        } else {
            note(format_args!("{} {}", style("error:").for_stderr().red().bold(), plain(&message)));
            hint.inspect(|hint| note(format_args!("{} {}", style("hint:").for_stderr().cyan().bold(), plain(hint))));
        }
        status
    }
}

pub fn status_of(error: &anyhow::Error) -> i32 {
    match Problem::code_of(error) {
        _ if error.is::<Cancelled>() => 130,
        Some("usage" | "empty-task" | "task-too-long") => 2,
        _ => 1,
    }
}

fn error_json(status: i32, cause: Option<&str>, message: &str, hint: Option<&str>) -> serde_json::Value {
    let command =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).find(|word| !word.starts_with('-'));
    let code = if status == 2 { "UES_USAGE" } else { "UES_ERROR" };
    let usage = message.lines().find_map(|line| line.strip_prefix("Usage: "));
    json!({"ok": false, "error": {"code": code, "cause": cause, "message": message, "command": command, "usage": usage, "hint": hint, "recoverable": hint.is_some()}, "exitCode": status})
}

/// Prints help, or what is wrong with the arguments, and returns the exit status.
pub fn usage_error(error: &clap::Error, argv: &[OsString]) -> i32 {
    let wants_json = argv.iter().take_while(|word| *word != "--").any(|word| word == "--json" || word == "--events");
    if error.use_stderr() && wants_json {
        note(error_json(2, None, error.to_string().trim_start_matches("error: ").trim_end(), Some("see `ues --help`")));
    } else {
        let _ = error.print();
    }
    error.exit_code()
}
