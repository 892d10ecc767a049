//! `ues index`, `aci`, `hierarchy`, `repo-graph`, `impact` and `context-pack`.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clap::builder::RangedU64ValueParser;
use clap::{Args, Subcommand, value_parser};
use console::style;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::json;
use ues_agents::Role;
use ues_context::index::{self, Oddity};
use ues_context::lookup::Matches;
use ues_context::{Corpus, History, Ranking, edit, hierarchy, rank};
use ues_controller::work::Item;
use ues_controller::{pack, policy};
use ues_workspace::text::{self, listed};
use ues_workspace::{Contents, Problem, RepoPath, files};

use super::Context;
use crate::args::{Dir, ProfileName};
use crate::output::{self, line, plain};
use crate::render::{count, name};

const MAX_VIEW_LINES: u32 = 240;

#[derive(Subcommand)]
pub enum Command {
    /// Build the search index, or describe it; every query also brings it up to date
    #[command(subcommand)]
    Index(Index),
    /// Search and read the code
    #[command(subcommand)]
    Aci(Aci),
    /// Rank folders for a text, each with an abstract, an overview and excerpts
    Hierarchy {
        #[command(flatten)]
        asked: Asked,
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
        /// Has no effect: the graph has no cap
        #[arg(long, hide = true)]
        max_files: Option<usize>,
    },
    /// Show where a path, a name or a text stands, what depends on it, and the tests that reach it
    Impact {
        #[command(flatten)]
        asked: Asked,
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
        #[arg(long, default_value = "executor")]
        role: Role,
        #[arg(long, default_value_t = 1, value_name = "N")]
        attempt: u32,
        /// [default: what the task policy says]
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

#[derive(Subcommand)]
pub enum Index {
    /// Say what is indexed and what is skipped, without building anything
    Status(Dir),
    /// Read the files that have changed
    Build(Dir),
    /// Read every file again
    Rebuild(Dir),
}

#[derive(Subcommand)]
pub enum Aci {
    /// Rank files and their symbols for a bug report or a few words
    Search {
        #[command(flatten)]
        asked: Asked,
        #[arg(long, default_value_t = 20, value_parser = positive())]
        limit: usize,
    },
    /// List the files that define and use a name
    Refs {
        symbol: String,
        #[command(flatten)]
        dir: Dir,
        #[arg(long, default_value_t = 40, value_parser = positive())]
        limit: usize,
    },
    /// Print some lines of a file
    View {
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
        #[arg(long, default_value_t = 80, value_parser = positive())]
        limit: usize,
    },
}

fn positive() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..)
}

impl Context<'_> {
    fn unindexed(&self, dir: &Path) -> Result<Corpus> {
        let workspace = self.workspace(dir)?;
        Ok(Corpus::new(&workspace, workspace.tree()?, Contents::on_disk(&workspace)))
    }

    fn indexed(&self, dir: &Path, afresh: bool) -> Result<Corpus> {
        let style = ProgressStyle::with_template("indexing {wide_bar:.cyan} {pos}/{len} files")?;
        let (bar, started) = (ProgressBar::hidden().with_style(style), Instant::now());
        let shown = std::sync::Once::new();
        let progress = |done: usize, all: usize| {
            if started.elapsed() > Duration::from_millis(200) {
                shown.call_once(|| bar.set_draw_target(ProgressDrawTarget::stderr()));
                bar.set_length(all as u64);
                bar.set_position(done as u64);
            }
        };
        let corpus = self.unindexed(dir)?.with_index(afresh, &progress);
        bar.finish_and_clear();
        corpus.inspect(|corpus| corpus.index().warning.iter().for_each(|warning| output::warn(warning)))
    }

    fn ranked(&self, asked: &Asked, limit: usize) -> Result<(Corpus, Ranking)> {
        let (query, corpus) = (asked.text()?, self.indexed(&asked.dir.dir, false)?);
        let ranking = rank(&corpus, query, &History::load(corpus.workspace(), corpus.tree()), &[], limit)?;
        Ok((corpus, ranking))
    }
}

impl Asked {
    fn text(&self) -> Result<&str> {
        if self.query.trim().is_empty() {
            bail!(Problem::new("usage", "the query is empty", "give a word, a name or a bug report"));
        }
        Ok(&self.query)
    }
}

pub async fn execute(command: Command, context: &Context<'_>) -> Result<i32> {
    let output = context.output;
    match command {
        Command::Index(command) => index(command, context)?,
        Command::Aci(command) => aci(command, context)?,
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
        Command::RepoGraph { dir, compact, .. } => {
            output.show(&context.indexed(&dir.dir, false)?.graph(compact), |it| {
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
            })?
        }
        Command::Impact { asked, limit } => {
            output.show(&context.indexed(&asked.dir.dir, false)?.impact(asked.text()?, limit)?, |it| {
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
            let decision = policy::classify(&context.components(dir)?, task, &context.facts(Some(dir))?).await?;
            let decision = policy::with_profile(decision, profile.map(Into::into));
            let budget = budget
                .map_or(pack::budget(&decision, role.name(), attempt, window.unwrap_or(0) as usize), |bytes| {
                    bytes as usize
                });
            let declared: Vec<RepoPath> =
                files.iter().map(|path| RepoPath::new(path.replace('\\', "/").trim_start_matches("./"))).collect();
            let corpus = context.indexed(dir, false)?;
            if let Some(path) = declared.iter().find(|path| corpus.tree().get(path.as_str()).is_none()) {
                let hint = "give its path from the repository's root";
                bail!(Problem::new("no-such-file", format!("{path} is no file of the project"), hint));
            }
            output.show(&pack::context_pack(&corpus, task, &declared, budget)?, |it| {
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

fn summary(summary: &index::Summary) -> String {
    let mut odd: Vec<&index::OddFile> = summary.skipped.iter().chain(&summary.irregular).collect();
    odd.sort_by_key(|it| it.reason as u8);
    let groups = odd.chunk_by(|a, b| a.reason == b.reason).map(|same| {
        let skipped = if same[0].reason.is_skipped() { "skipped, " } else { "" };
        format!("{skipped}{}: {}\n", name(same[0].reason), listed(same.iter().map(|it| &it.path)))
    });
    plain(&format!(
        "{}, {}\n{}",
        count(summary.files, "file"),
        count(summary.symbols, "symbol"),
        groups.collect::<String>()
    ))
}

fn index(command: Index, context: &Context) -> Result<()> {
    let (Index::Status(at) | Index::Build(at) | Index::Rebuild(at)) = &command;
    let (started, afresh) = (Instant::now(), matches!(command, Index::Rebuild(_)));
    if let Index::Status(_) = command {
        let corpus = context.unindexed(&at.dir)?;
        let (stored, none) = (index::status(&corpus), index::Summary::default());
        let (held, fresh) = stored.as_ref().map_or((&none, false), |(summary, _, fresh)| (summary, *fresh));
        let value = json!({
            "exists": stored.is_some(), "fresh": fresh, "cacheFile": index::folder(corpus.workspace()),
            "generatedAt": stored.as_ref().and_then(|(_, at, _)| jiff::Timestamp::try_from(*at).ok()),
            "files": held.files, "symbols": held.symbols, "truncated": false, "skipped": held.skipped, "irregular": held.irregular,
        });
        return context.output.show(&value, |_| match (stored.is_some(), fresh) {
            (false, _) => "There is no index yet. The next query builds it.".into(),
            (_, true) => summary(held),
            (_, false) => summary(held) + "Files have changed since. The next query reads them.",
        });
    }
    let corpus = context.indexed(&at.dir, afresh)?;
    let (held, work) = (corpus.index().summary(), corpus.index().work);
    let stats = json!({
        "files": held.files, "reused": work.reused, "reparsed": work.reparsed, "removed": work.removed, "truncated": false,
        "skippedLarge": held.skipped.iter().filter(|it| it.reason == Oddity::Huge).count(),
        "cacheFile": index::folder(corpus.workspace()), "durationMs": started.elapsed().as_millis(),
    });
    let value = json!({"action": if afresh { "rebuild" } else { "build" }, "stats": stats, "skipped": held.skipped, "irregular": held.irregular});
    context.output.show(&value, |_| {
        format!("{}Read {} in {:.1} s.", summary(&held), count(work.reparsed, "file"), started.elapsed().as_secs_f64())
    })
}

fn matches(found: &Matches) -> String {
    let lines = found.matches.iter().map(|it| format!("{}:{}: {}\n", it.path, it.line, it.preview));
    or_nothing(plain(&lines.collect::<String>()))
        + &if found.truncated { format!("[{} in all; raise --limit]", found.total) } else { String::new() }
}

fn aci(command: Aci, context: &Context) -> Result<()> {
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
            output.show(&context.indexed(&dir.dir, false)?.references(&symbol, limit)?, |it| {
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
            let lines = lines.min(MAX_VIEW_LINES);
            let first = start_line.unwrap_or(line.saturating_sub(lines / 2)).saturating_sub(1) as usize;
            let numbered = |at: usize, line: &str| format!("{}: {}\n", at + 1, text::clip(line, 1000));
            let content = text::read(&near, 64 << 20)?;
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
