//! Each command with its arguments, as `--help` has them.

use clap::{Arg, Command, CommandFactory};

use super::cell;
use crate::args::Cli;
use crate::help::{EVERYDAY, GROUPS};

fn row(arg: &Arg) -> String {
    let choices = Vec::from_iter(arg.get_possible_values().iter().map(|it| it.get_name().to_owned()));
    let value = match arg.get_value_names() {
        _ if !choices.is_empty() => choices.join("|"),
        Some([name, ..]) => name.to_string(),
        _ => arg.get_id().as_str().to_uppercase(),
    };
    let name = match arg.get_long() {
        Some(long) if !arg.get_action().takes_values() => format!("--{long}"),
        Some(long) if arg.is_require_equals_set() => format!("--{long}[={value}]"),
        Some(long) => format!("--{long} {value}"),
        None if arg.is_required_set() => value,
        None => format!("[{value}]"),
    };
    let defaults = arg.get_default_values().iter().filter(|_| arg.get_action().takes_values());
    let default: String = defaults.map(|it| format!(" [default: {}]", it.display())).collect();
    let help = arg.get_help().map(ToString::to_string).unwrap_or_default();
    format!("| `{}` | {} |\n", cell(&name), cell(format!("{help}{default}").trim()))
}

fn table(command: &Command) -> String {
    let rows: String = command.get_arguments().filter(|it| !it.is_hide_set()).map(row).collect();
    if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n|---|---|\n{rows}") }
}

fn entry(above: &str, command: &Command) -> String {
    let (path, about) = (format!("{above} {}", command.get_name()), command.get_about().unwrap_or_default());
    let inner = command.get_subcommands().filter(|it| !it.is_hide_set()).map(|it| entry(&path, it));
    format!("\n### `{path}`\n\n{about}.\n{}{}", table(command), inner.collect::<String>())
}

pub fn page() -> String {
    let cli = Cli::command();
    let group = |(title, names): (&str, &str)| {
        let commands = names.split_whitespace().filter_map(|name| cli.find_subcommand(name));
        format!("\n## {title}\n{}", commands.map(|it| entry("ues", it)).collect::<String>())
    };
    let groups: String = [("Every day", EVERYDAY)].into_iter().chain(GROUPS).map(group).collect();
    format!("# Commands\n\nEvery command takes these:\n{}{groups}", table(&cli))
}
