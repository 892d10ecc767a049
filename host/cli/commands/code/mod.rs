//! The commands that read the code through its index: `hierarchy`, `repo-graph`, `impact` and `context-pack` are here.

mod aci;
mod index;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::builder::RangedU64ValueParser;
use clap::{Args, Subcommand};
use console::style;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use ues_agents::Role;
use ues_api::code;
use ues_api::work::Item;
use ues_context::{Corpus, Ranking, hierarchy};

use super::Context;
use crate::args::{Dir, ProfileName};
use crate::output::{self, line, plain};
use crate::render::count;

#[derive(Subcommand)]
pub enum Command {
    /// Build the search index, or describe it; every query also brings it up to date
    #[command(subcommand)]
    Index(index::Index),
    /// Search and read the code
    #[command(subcommand)]
    Aci(aci::Aci),
    /// Rank folders for a text, each with an abstract, an overview and excerpts
    Hierarchy {
        #[command(flatten)]
        asked: Asked,
        /// How many folders
        #[arg(long, default_value_t = 6, value_name = "N")]
        max_scopes: usize,
        /// List all of each folder's files, and on a terminal show the excerpts too
        #[arg(long)]
        full: bool,
    },
    /// Show which file imports which, the hotspots and the external imports
    RepoGraph {
        #[command(flatten)]
        dir: Dir,
        /// Count the nodes and edges instead of listing them
        #[arg(long)]
        compact: bool,
    },
    /// Show where a path, a name or a text stands, what depends on it, and the tests that reach it
    Impact {
        #[command(flatten)]
        asked: Asked,
        /// How many results
        #[arg(long, default_value_t = 80, value_parser = positive())]
        limit: usize,
    },
    /// Print the code that a model would be shown for a task, or with SLUG TASK, for one of a plan
    ContextPack {
        #[command(flatten)]
        asked: Asked,
        /// The project, after the name of a work item and the id of its task
        #[arg(value_name = "WORK_DIR")]
        work_dir: Option<PathBuf>,
        /// The role whose budget counts
        #[arg(long, default_value = "executor")]
        role: Role,
        /// The attempt whose budget counts
        #[arg(long, default_value_t = 1, value_name = "N")]
        attempt: u32,
        /// The profile whose budget counts [default: by the task]
        #[arg(long)]
        profile: Option<ProfileName>,
        /// The model's window
        #[arg(long, value_name = "TOKENS")]
        window: Option<u32>,
        /// Instead of the budget that follows from the flags above
        #[arg(long, value_name = "BYTES")]
        budget: Option<u32>,
        /// A file that the task is known to be about, from the repository's root; may be repeated
        #[arg(long = "file", value_name = "PATH")]
        files: Vec<String>,
    },
}

#[derive(Args)]
pub struct Asked {
    /// Free text; no character in it is syntax
    query: String,
    #[command(flatten)]
    dir: Dir,
}

fn positive() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..)
}

/// Shows the progress of indexing, once that has taken a while.
fn with_bar<T>(work: impl FnOnce(code::Progress) -> Result<T>) -> Result<T> {
    let style = ProgressStyle::with_template("indexing {wide_bar:.cyan} {pos}/{len} files")?;
    let (bar, started, shown) = (ProgressBar::hidden().with_style(style), Instant::now(), std::sync::Once::new());
    let done = work(&|done, all| {
        if started.elapsed() > Duration::from_millis(200) {
            shown.call_once(|| bar.set_draw_target(ProgressDrawTarget::stderr()));
            bar.set_length(all as u64);
            bar.set_position(done as u64);
        }
    });
    bar.finish_and_clear();
    done
}

impl Context<'_> {
    fn unindexed(&self, dir: &Path) -> Result<Corpus> {
        code::unindexed(&self.workspace(dir)?)
    }

    fn indexed(&self, dir: &Path) -> Result<Corpus> {
        let corpus = with_bar(|progress| self.unindexed(dir)?.with_index(false, progress))?;
        corpus.index().warning.iter().for_each(|warning| output::warn(warning));
        Ok(corpus)
    }

    fn ranked(&self, asked: &Asked, limit: usize) -> Result<(Corpus, Ranking)> {
        let (query, corpus) = (asked.text()?, self.indexed(&asked.dir.dir)?);
        let ranking = code::search(&corpus, query, limit)?;
        Ok((corpus, ranking))
    }
}

impl Asked {
    fn text(&self) -> Result<&str> {
        code::query(&self.query)
    }
}

pub async fn execute(command: Command, context: &Context<'_>) -> Result<i32> {
    let output = context.output;
    match command {
        Command::Index(command) => index::execute(command, context)?,
        Command::Aci(command) => aci::execute(command, context)?,
        Command::Hierarchy { asked, max_scopes, full } => {
            let (corpus, ranking) = context.ranked(&asked, max_scopes.clamp(5, 25) * 4)?;
            output.show(&hierarchy::hierarchy(&corpus, ranking, max_scopes, full)?, |it| {
                let scope = |scope: &hierarchy::Scope| {
                    let excerpts = scope
                        .l2
                        .iter()
                        .filter(|_| full)
                        .map(|it| format!("{}:{}\n{}\n", it.path, it.start_line, it.text));
                    format!(
                        "{}\n{}{}\n",
                        style(line(&scope.l0)).bold(),
                        plain(&scope.l1),
                        plain(&excerpts.collect::<String>())
                    )
                };
                or_nothing(it.scopes.iter().map(scope).collect())
            })?;
        }
        Command::RepoGraph { dir, compact } => output.show(&context.indexed(&dir.dir)?.graph(compact), |it| {
            let hotspots: String = it
                .hotspots
                .iter()
                .take(12)
                .map(|it| format!("{:>5} in {:>4} out  {}\n", it.incoming, it.outgoing, it.path))
                .collect();
            let external: Vec<String> =
                it.external_imports.iter().take(12).map(|it| format!("{} ({})", it.name, it.count)).collect();
            plain(&format!(
                "{}, {}\n{hotspots}external: {}",
                count(it.scanned_files, "file"),
                count(it.edge_count, "import"),
                external.join(", ")
            ))
        })?,
        Command::Impact { asked, limit } => {
            output.show(&context.indexed(&asked.dir.dir)?.impact(asked.text()?, limit)?, |it| {
                let matches = it.matches.iter().map(|it| {
                    it.lines.first().map_or(format!("{}\n", it.path), |first| {
                        format!("{}:{}: {}\n", it.path, first.line, first.text)
                    })
                });
                let lists = [("imported by", &it.dependents), ("tests", &it.affected_tests)]
                    .into_iter()
                    .filter(|(_, paths)| !paths.is_empty());
                let lists = lists.map(|(title, paths)| {
                    format!("{title}:\n{}", paths.iter().map(|path| format!("  {path}\n")).collect::<String>())
                });
                or_nothing(plain(&matches.chain(lists).collect::<String>())) + more(it.truncated)
            })?
        }
        Command::ContextPack { asked, work_dir, role, attempt, profile, window, budget, files } => {
            let (has_work, work_dir) = (work_dir.is_some(), work_dir.unwrap_or(".".into()));
            let item = (|| Item::open(&context.workspace(&work_dir)?, asked.query.parse()?))();
            let planned = match item {
                Ok(item) if !asked.dir.dir.is_dir() || has_work => Some(item.brief(&asked.dir.dir.to_string_lossy())?),
                Err(error) if has_work => return Err(error),
                _ => None,
            };
            let (task, dir) =
                planned.as_ref().map_or((asked.text()?, &asked.dir.dir), |brief| (brief.as_str(), &work_dir));
            let asked =
                code::PackFor { task, role, attempt, profile: profile.map(Into::into), window, budget, files: &files };
            output
                .show(&code::context_pack(&context.indexed(dir)?, &context.components(dir)?, asked).await?, |it| {
                    format!("{}{}", plain(&it.text), style(format!("[{} of {} bytes]", it.bytes, it.budget)).dim())
                })?;
        }
    }
    Ok(0)
}

fn or_nothing(text: String) -> String {
    if text.is_empty() { "Nothing was found.".into() } else { text }
}

fn more(truncated: bool) -> &'static str {
    if truncated { "[there is more; raise --limit]" } else { "" }
}
