//! The tools. Their caller is a model, so none takes a command, a grant or leave to edit tests.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Result, ensure};
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ues_agents::Role;
use ues_api::components::Components;
use ues_api::{Environment, Event, ModelChoice, Observer, Report, Request, Task, Verification, code};
use ues_context::Corpus;
use ues_core::Problem;
use ues_core::text::clip_middle;
use ues_ledger::EvidenceStore;
use ues_ledger::evidence::Selection;
use ues_workspace::{Workspace, files};

use crate::call::Progress;

/// Limit: Hooks and MCP | The diff in a report over MCP | {bytes} | Cut
const MAX_DIFF_BYTES: usize = 12_000;
const MAX_EXCERPT_BYTES: usize = 24_000;

#[derive(Clone, Copy)]
pub enum Name {
    Verify,
    Run,
    Search,
    ContextPack,
    Evidence,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Verify {
    /// What the change is meant to do, in the user's words if you have them.
    #[serde(default)]
    task: String,
    /// A branch or commit to judge against. By default HEAD, or on a clean tree, where the branch began.
    #[serde(default)]
    base: String,
    /// A folder of the repository, from the one that the server was started in.
    #[serde(default)]
    dir: PathBuf,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Run {
    /// What to change, or a question about the code.
    task: String,
    /// One of Pi's models, as PROVIDER/ID. By default the user's choice.
    #[serde(default)]
    model: String,
    /// A folder of the repository, from the one that the server was started in.
    #[serde(default)]
    dir: PathBuf,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    /// A bug report, a name or a few words. No character in it is syntax.
    query: String,
    /// How many files, up to 50. By default 10.
    #[serde(default)]
    limit: u32,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ContextPack {
    task: String,
    /// The most bytes to return, up to 100,000. By default, what the task calls for.
    #[serde(default)]
    budget: u32,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Evidence {
    /// As a report gives it, such as the `output` of a receipt.
    r#ref: String,
    /// Only the lines that hold this text or match this regular expression.
    #[serde(default)]
    pattern: String,
    /// Only these lines, as in 120-160.
    #[serde(default)]
    lines: String,
    /// From this byte on.
    #[serde(default)]
    start: u64,
}

impl Name {
    pub const ALL: [Self; 5] = [Self::Verify, Self::Run, Self::Search, Self::ContextPack, Self::Evidence];

    pub fn text(self) -> &'static str {
        match self {
            Self::Verify => "verify",
            Self::Run => "run",
            Self::Search => "search",
            Self::ContextPack => "context_pack",
            Self::Evidence => "evidence",
        }
    }

    /// `reaches_out` says whether the project's commands can use the network.
    pub fn described(self, reaches_out: bool) -> Tool {
        let tool = |title: &str, description: &'static str| {
            Tool::new(self.text(), description, JsonObject::new()).with_title(title)
        };
        let acts = ToolAnnotations::new().read_only(false);
        let reads = ToolAnnotations::new().read_only(true).open_world(false);
        match self {
            // It changes none of the user's files, but it runs the project's code and keeps records.
            Self::Verify => tool(
                "Verify a change",
                "Runs the project's checks on the current change in a private copy, looks for bent tests and new \
                 crashes, and gives PASS, PARTIAL (not proven), FAIL or BLOCKED, with reasons. Edits no file.",
            )
            .with_input_schema::<Verify>()
            .annotate(acts.destructive(false).idempotent(true).open_world(reaches_out)),
            Self::Run => tool(
                "Make a verified change",
                "Has a model under Pi do a task. On PASS or PARTIAL its change is written to the working tree, and \
                 `ues undo` takes it back. On FAIL or BLOCKED no file changes. May take minutes.",
            )
            .with_input_schema::<Run>()
            .annotate(acts.destructive(true).idempotent(false).open_world(true)),
            Self::Search => tool("Search the code", "Ranks the repository's files and their definitions for a text.")
                .with_input_schema::<Search>()
                .annotate(reads),
            Self::ContextPack => tool(
                "Get the code for a task",
                "Returns the code, the tests and the project's rules that a task is about.",
            )
            .with_input_schema::<ContextPack>()
            .annotate(reads),
            Self::Evidence => tool("Read stored output", "Reads the output of a check that a report refers to.")
                .with_input_schema::<Evidence>()
                .annotate(reads),
        }
    }
}

/// A model fills in every field, so a null or an empty one counts as absent.
fn parse<T: DeserializeOwned>(mut arguments: JsonObject) -> Result<T> {
    arguments.retain(|_, value| !value.is_null());
    let invalid = |error| Problem::new("usage", format!("the arguments are invalid: {error}"), "see the tool's schema");
    Ok(serde_json::from_value(arguments.into()).map_err(invalid)?)
}

fn given(text: String) -> Option<String> {
    Some(text).filter(|text| !text.trim().is_empty())
}

fn reported(report: Report) -> Result<Value> {
    Ok(serde_json::to_value(Report { diff: clip_middle(&report.diff, MAX_DIFF_BYTES), ..report })?)
}

pub struct Call {
    pub environment: Environment,
    pub workspace: Workspace,
    pub progress: Progress,
}

impl Call {
    fn folder(&self, dir: PathBuf) -> Result<PathBuf> {
        let real = files::resolve_links(&self.workspace.path(self.workspace.focus()).join(&dir));
        let message = format!("{} is no folder of the repository that this server was started in", dir.display());
        let is_inside =
            real.is_dir() && ues_workspace::root_of(&real).is_some_and(|it| it.starts_with(self.workspace.root()));
        ensure!(is_inside, Problem::new("outside", message, "leave out `dir`"));
        Ok(real)
    }

    fn corpus(&self) -> Result<Corpus> {
        code::unindexed(&self.workspace)?.with_index(false, &|_, _| {})
    }

    pub async fn make(self, name: Name, arguments: JsonObject) -> Result<Value> {
        let (environment, observer) = (&self.environment, Box::new(self.progress.clone()));
        Ok(match name {
            Name::Verify => {
                let Verify { task, base, dir } = parse(arguments)?;
                let (dir, task) = (self.folder(dir)?, given(task).map(Task::Claimed));
                let asked = Verification { dir, base: given(base), task, ..Verification::default() };
                reported(ues_api::verify(environment, &asked, observer).await?)?
            }
            Name::Run => {
                let Run { task, model, dir } = parse(arguments)?;
                let models = ModelChoice { model: given(model), ..ModelChoice::default() };
                let request = Request { models, reads_pasted: false, ..Request::new(task, self.folder(dir)?) };
                reported(ues_api::run(environment, &request, observer).await?)?
            }
            Name::Search => {
                let Search { query, limit } = parse(arguments)?;
                let limit = if limit == 0 { 10 } else { limit.min(50) as usize };
                serde_json::to_value(code::search(&self.corpus()?, &query, limit)?)?
            }
            Name::ContextPack => {
                let ContextPack { task, budget } = parse(arguments)?;
                let warn = Rc::new(move |message: &str| observer.event(&Event::Warning { message }));
                let components = Components::open(environment, &self.folder(PathBuf::new())?, warn)?;
                let (task, budget) = (code::query(&task)?, (budget > 0).then_some(budget.min(100_000)));
                let asked = code::PackFor {
                    task,
                    role: Role::Executor,
                    attempt: 1,
                    profile: None,
                    window: None,
                    budget,
                    files: &[],
                };
                serde_json::to_value(code::context_pack(&self.corpus()?, &components, asked).await?)?
            }
            Name::Evidence => {
                let Evidence { r#ref, pattern, lines, start } = parse(arguments)?;
                let selection = match (given(pattern), given(lines)) {
                    (Some(pattern), _) => Selection::Matching(pattern),
                    (None, Some(lines)) => Selection::lines(&lines)?,
                    (None, None) => Selection::Bytes(start),
                };
                let stored = EvidenceStore::new(&self.workspace).open(r#ref.trim().parse()?)?;
                serde_json::to_value(stored.select(&selection, MAX_EXCERPT_BYTES)?)?
            }
        })
    }
}
