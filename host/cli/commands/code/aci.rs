//! `ues aci`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::{Subcommand, value_parser};
use console::style;
use serde_json::json;
use ues_context::edit;
use ues_context::lookup::Matches;
use ues_core::{Problem, RepoPath, text};
use ues_workspace::{Workspace, files};

use super::{Asked, more, or_nothing, positive};
use crate::args::Dir;
use crate::commands::Context;
use crate::output::{line, plain};
use crate::render::count;

/// Limit: Code | Lines in one `ues aci view` | {} | Cut
const MAX_VIEW_LINES: u32 = 240;

#[derive(Subcommand)]
pub enum Aci {
    /// Rank files and their symbols for a bug report or a few words
    Search {
        #[command(flatten)]
        asked: Asked,
        /// How many files
        #[arg(long, default_value_t = 20, value_parser = positive())]
        limit: usize,
    },
    /// List the files that define and use a name
    Refs {
        /// The name
        symbol: String,
        #[command(flatten)]
        dir: Dir,
        /// How many results
        #[arg(long, default_value_t = 40, value_parser = positive())]
        limit: usize,
    },
    /// Print some lines of a file
    View {
        /// The file
        file: PathBuf,
        #[command(flatten)]
        dir: Dir,
        /// The line to have in the middle
        #[arg(long, default_value_t = 1)]
        line: u32,
        /// The line to start on instead
        #[arg(long)]
        start_line: Option<u32>,
        /// How many, up to 240
        #[arg(long, default_value_t = 120, value_parser = value_parser!(u32).range(1..))]
        lines: u32,
    },
    /// Count every line that holds a text, in any letter case, and list them up to the limit
    Text {
        #[command(flatten)]
        asked: Asked,
        /// How many lines
        #[arg(long, default_value_t = 80, value_parser = positive())]
        limit: usize,
    },
}

fn matches(found: &Matches) -> String {
    let lines = found.matches.iter().map(|it| format!("{}:{}: {}\n", it.path, it.line, it.preview));
    or_nothing(plain(&lines.collect::<String>()))
        + &if found.truncated { format!("[{} in all; raise --limit]", found.total) } else { String::new() }
}

pub fn execute(command: Aci, context: &Context) -> Result<()> {
    let output = context.output;
    match command {
        Aci::Search { asked, limit } => output.show(&context.ranked(&asked, limit)?.1, |it| {
            let hit = |hit: &ues_context::Hit| {
                let symbols: String = hit
                    .definitions
                    .iter()
                    .take(2)
                    .map(|it| format!("  {:>5}  {}\n", it.line, line(&it.preview)))
                    .collect();
                format!(
                    "{}  {}\n{symbols}",
                    style(line(&hit.path.to_string())).bold(),
                    style(line(&hit.reasons[..hit.reasons.len().min(3)].join("; "))).dim()
                )
            };
            or_nothing(it.results.iter().map(hit).collect())
        }),
        Aci::Refs { symbol, dir, limit } => {
            output.show(&context.indexed(&dir.dir)?.references(&symbol, limit)?, |it| {
                let file = |it: &ues_context::lookup::Reference| {
                    let defines = it.definitions.iter().map(|it| format!(", defines {} on line {}", it.name, it.line));
                    let lines = it.evidence.iter().map(|it| format!("  {:>5}  {}\n", it.line, it.preview));
                    format!(
                        "{}: {}{}\n{}",
                        it.path,
                        count(it.references, "line"),
                        defines.collect::<String>(),
                        lines.collect::<String>()
                    )
                };
                or_nothing(plain(&it.results.iter().map(file).collect::<String>())) + more(it.truncated)
            })
        }
        Aci::Text { asked, limit } => {
            output.show(&context.unindexed(&asked.dir.dir)?.find_text(asked.text()?, limit), matches)
        }
        Aci::View { file, dir, line, start_line, lines } => {
            let workspace = context.workspace(&dir.dir)?;
            let (path, near) = viewable(&workspace, &file)?;
            let lines = lines.min(MAX_VIEW_LINES);
            let first = start_line.unwrap_or(line.saturating_sub(lines / 2)).saturating_sub(1) as usize;
            let numbered = |at: usize, line: &str| format!("{}: {}\n", at + 1, text::clip(line, 1000));
            let content = files::read_text(&near, 64 << 20)?;
            let total = content.lines().count();
            if start_line.unwrap_or(line) as usize > total.max(1) {
                bail!(Problem::new("bad-range", format!("{path} ends at line {total}"), "ask for earlier lines"));
            }
            let mut value =
                serde_json::to_value(edit::view(&content, first..first + lines as usize, usize::MAX, numbered))?;
            value["path"] = json!(path);
            output.show(&value, |it| plain(it["text"].as_str().unwrap_or_default()))
        }
    }
}

/// The file that a user names from the focus or from the root, if it may be shown.
fn viewable(workspace: &Workspace, file: &Path) -> Result<(RepoPath, PathBuf)> {
    let file = PathBuf::from(file.to_string_lossy().replace('\\', "/"));
    let near = Some(workspace.path(workspace.focus()).join(&file))
        .filter(|it| it.exists())
        .unwrap_or(workspace.root().join(&file));
    let Some(path) = RepoPath::within(workspace.root(), &files::resolve_links(&near))
        .filter(|it| !it.is_secret() && (near.is_file() || !near.exists()))
    else {
        let is_folder = near.is_dir() && files::resolve_links(&near).starts_with(workspace.root());
        let what = if is_folder { "is a folder" } else { "is no file of the project, or holds secrets" };
        bail!(Problem::new("unreadable-file", format!("{} {what}", file.display()), "name a file inside it"));
    };
    Ok((path, near))
}
