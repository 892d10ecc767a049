//! `ues --help`: the everyday commands first, and the rest by what they are for.

use std::fmt::Write;

use clap::{Command, CommandFactory};

use crate::args::Cli;

pub const EVERYDAY: &str = "run verify log show undo apply commit hook doctor";
pub const GROUPS: [(&str, &str); 8] = [
    ("Setting up", "init allow install status remove mcp dashboard gc completions man version"),
    ("Models", "models model-policy task-policy capabilities dispatch"),
    ("Long work", "work task-graph workflow-plan sandbox"),
    (
        "The project",
        "inspect detect-stack detect-tests working-tree evidence review-scope verification-plan diff fingerprint guard \
         text-read normalize-text",
    ),
    ("Finding code", "index aci repo-graph hierarchy impact context-pack document memory skills"),
    ("Records", "trace store receipt compact"),
    ("Web pages", "browser visual ui"),
    ("Extending and measuring", "component capability-fabric eval eval-pi eval-report learn"),
];

const EXAMPLES: &str = r#"  ues run "The late fee is wrong for a week. Fix it."
  ues run --continue "Also handle a negative number of days."
  ues commit
  ues verify --base main
"#;

pub fn command() -> Command {
    let command = Cli::command();
    let style = *command.get_styles().get_header();
    let heading = |title: &str| format!("\n{style}{title}:{style:#}\n");
    let mut text = format!("{{about}}\n\n{{usage-heading}} {{usage}}\n{}", heading("Everyday commands"));
    for inner in EVERYDAY.split(' ').filter_map(|name| command.find_subcommand(name)) {
        let _ = writeln!(text, "  {:<8}{}", inner.get_name(), inner.get_about().unwrap_or_default());
    }
    text += &(heading("Examples") + EXAMPLES + &heading("More commands, each with its own --help"));
    for (title, names) in GROUPS {
        let names = Vec::from_iter(names.split_whitespace());
        let rows = Vec::from_iter(names.chunks(5).map(|row| row.join(", ")));
        let _ = writeln!(text, "  {title:<25}{}", rows.join(&format!(",\n{:27}", "")));
    }
    command.help_template(text + &heading("Options") + "{options}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_one_group() {
        let mut grouped =
            Vec::from_iter(GROUPS.iter().map(|it| it.1).chain([EVERYDAY]).flat_map(str::split_whitespace));
        let command = Cli::command();
        let mut all = Vec::from_iter(command.get_subcommands().map(Command::get_name));
        [&mut grouped, &mut all].into_iter().for_each(|names| names.sort_unstable());
        assert_eq!(grouped, all);
    }
}
