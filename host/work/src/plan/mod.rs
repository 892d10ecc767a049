//! `PLAN.json`: what it says, whether it holds together, and in which order its tasks can run. Does no I/O but to read it.

mod forgiving;
mod scope;
mod validate;
mod waves;
pub mod workflow;

use std::path::Path;

use anyhow::{Result, bail};
pub use forgiving::from_reply;
pub use scope::{Pattern, Scope};
use serde::Serialize;
use serde_json::Value;
use ues_core::{Digest, Problem, RepoPath, text};
use ues_workspace::files;
pub(crate) use validate::argv;
pub use validate::is_id;
pub use waves::Deferral;

/// Limit: Plans | `PLAN.json` | {bytes} | Refused
pub const MAX_BYTES: u64 = 16 << 20;
/// Limit: Plans | Tasks in your plan | {} | Refused
pub const MAX_TASKS: usize = 20_000;
/// Limit: Plans | Levels of JSON in a plan | {} | Refused
const MAX_NESTING: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    Low,
    Medium,
    High,
    Critical,
}

#[derive(Debug, Clone)]
pub struct Task {
    pub id: String,
    pub title: String,
    pub summary: String,
    /// Positions in the plan.
    pub depends_on: Vec<usize>,
    pub scope: Scope,
    pub acceptance: Vec<String>,
    pub verification: Vec<String>,
    /// Each is a program and its arguments.
    pub commands: Vec<Vec<String>>,
    pub risk: Risk,
    pub deterministic: Option<bool>,
    pub hash: Digest,
}

/// A valid plan.
#[derive(Debug, Clone)]
pub struct Plan {
    pub goal: String,
    pub tasks: Vec<Task>,
    /// Whether its gates need receipts.
    pub is_strict: bool,
    pub hash: Digest,
    warnings: Vec<String>,
    /// As it was given, keys that we do not know included.
    source: Value,
}

/// The output of `ues task-graph`.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Analysis {
    pub valid: bool,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
    pub topological_waves: Vec<Vec<String>>,
    pub safe_waves: Vec<Vec<String>>,
    pub serialized: Vec<Deferral>,
    pub task_count: usize,
}

fn nesting(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(nesting).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(nesting).max().unwrap_or(0),
        _ => 0,
    }
}

/// A shell line that runs exactly `argv`, or that fails where none can.
pub fn command_line(argv: &[String]) -> String {
    shlex::try_join(argv.iter().map(String::as_str)).unwrap_or("false".into())
}

impl Plan {
    /// The plan, or all that is wrong with it.
    pub fn parse(text: &str) -> Result<Self, Vec<String>> {
        let too_deep = || vec![format!("the plan is nested deeper than the limit of {MAX_NESTING} levels")];
        match serde_json::from_str(text) {
            Ok(value) if nesting(&value) > MAX_NESTING => Err(too_deep()),
            Ok(value) => validate::plan(value),
            Err(error) if error.to_string().contains("recursion limit") => Err(too_deep()),
            Err(_) if text.trim_start().starts_with("```") => {
                Err(vec!["the plan is not JSON: take away the Markdown fence".into()])
            }
            Err(error) => Err(vec![format!("the plan is not JSON: {error}")]),
        }
    }

    pub fn read(file: &Path) -> Result<Self> {
        match Self::parse(&files::read_text(file, MAX_BYTES)?) {
            Ok(plan) => Ok(plan),
            Err(errors) => {
                let message =
                    format!("{} is invalid:\n  {}", file.display(), errors[..errors.len().min(10)].join("\n  "));
                bail!(Problem::new("bad-plan", message, "correct it; `ues task-graph` lists every error"))
            }
        }
    }

    /// One task, which may change anything.
    pub fn single(goal: &str) -> Result<Self> {
        let task = serde_json::json!({
            "id": "T1", "title": text::clip(goal.trim().lines().next().unwrap_or_default(), 100), "summary": goal,
            "files": ["."], "acceptance": ["The goal is met"], "verification": ["The project's checks pass"],
            "deterministic": false,
        });
        let plan = serde_json::json!({"schemaVersion": 1, "goal": goal, "longHorizon": true, "tasks": [task]});
        validate::plan(plan).map_err(|errors| anyhow::anyhow!(errors.join("; ")))
    }

    /// The same, where the task `id` may change these files too.
    pub fn widened(&self, id: &str, paths: &[RepoPath]) -> Result<Self> {
        let mut source = self.source.clone();
        let tasks = source["tasks"].as_array_mut().into_iter().flatten();
        for files in tasks.filter(|task| task["id"] == id).map(|task| &mut task["files"]) {
            let list = if files.is_object() { &mut files["modify"] } else { files };
            let known = list.as_array().into_iter().flatten().cloned();
            *list = known.chain(paths.iter().map(|it| it.as_str().into())).collect();
        }
        validate::plan(source).map_err(|errors| anyhow::anyhow!(errors.join("; ")))
    }

    /// For the person who is to approve it: each task with its files and commands, in the order in which they run.
    pub fn outline(&self) -> String {
        const MAX_SHOWN: usize = 30;
        let row = |at: usize| {
            let task = &self.tasks[at];
            let files = match task.scope.is_open() {
                true => "any file".into(),
                false => text::listed(task.scope.writes.iter().map(Pattern::as_str)),
            };
            let after = text::listed(task.depends_on.iter().map(|on| &self.tasks[*on].id));
            let runs = task.commands.iter().map(|argv| command_line(argv)).collect::<Vec<_>>().join("; ");
            let facts =
                [("changes", files), ("after", after), ("runs", runs)].into_iter().filter(|it| !it.1.is_empty());
            let facts = Vec::from_iter(facts.map(|(label, fact)| format!("{label} {fact}")));
            format!("\n  {}  {}\n      {}", task.id, text::clip(&task.title, 200), facts.join(" · "))
        };
        let rows: String = self.waves().into_iter().flatten().take(MAX_SHOWN).map(row).collect();
        let more = self.tasks.get(MAX_SHOWN).map(|_| format!("\n  and {} more", self.tasks.len() - MAX_SHOWN));
        format!("The plan has {}:{rows}{}", text::count(self.tasks.len(), "task"), more.unwrap_or_default())
    }

    pub fn text(&self) -> String {
        format!("{:#}\n", self.source)
    }

    pub fn task(&self, id: &str) -> Result<&Task> {
        let message = || format!("the plan has no task {}", text::clip(id, 60));
        let hint = || format!("its tasks are {}", text::listed(self.tasks.iter().map(|task| &task.id)));
        Ok(self
            .tasks
            .iter()
            .find(|task| task.id == id)
            .ok_or_else(|| Problem::new("no-such-task", message(), hint()))?)
    }

    /// A task as the file has it.
    pub fn as_given(&self, id: &str) -> impl Serialize + use<> {
        self.source["tasks"].as_array().and_then(|tasks| tasks.iter().find(|task| task["id"] == id)).cloned()
    }

    /// The positions of the tasks that can run side by side, wave by wave.
    pub fn waves(&self) -> Vec<Vec<usize>> {
        waves::schedule(&self.tasks, true).0
    }

    pub fn analysis(&self) -> Analysis {
        let named = |waves: Vec<Vec<usize>>| {
            waves.into_iter().map(|wave| wave.into_iter().map(|at| self.tasks[at].id.clone()).collect()).collect()
        };
        let (safe, serialized) = waves::schedule(&self.tasks, true);
        Analysis {
            valid: true,
            errors: Vec::new(),
            warnings: self.warnings.clone(),
            topological_waves: named(waves::schedule(&self.tasks, false).0),
            safe_waves: named(safe),
            serialized,
            task_count: self.tasks.len(),
        }
    }
}

impl Analysis {
    pub fn of(file: &Path) -> Result<Self> {
        let text = files::read_text(file, MAX_BYTES)?;
        Ok(Plan::parse(&text).map_or_else(
            |errors| {
                let listed =
                    serde_json::from_str::<Value>(&text).ok().and_then(|it| Some(it["tasks"].as_array()?.len()));
                Self { errors, task_count: listed.unwrap_or(0), ..Self::default() }
            },
            |plan| plan.analysis(),
        ))
    }
}

impl Task {
    /// The task in words, for whoever is to do it.
    pub fn brief(&self, focus: &RepoPath) -> String {
        let list = |title: &str, items: Vec<String>| match items.is_empty() {
            true => String::new(),
            false => format!("\n{title}:\n- {}", items.join("\n- ")),
        };
        let paths = |it: &[Pattern]| it.iter().map(|it| RepoPath::new(it.as_str()).seen_from(focus)).collect();
        [
            format!("{}\n{}", self.title, self.summary).trim_end().to_owned(),
            list("Change only", if self.scope.is_open() { Vec::new() } else { paths(&self.scope.writes) }),
            list("Read", paths(&self.scope.reads)),
            list("It is done when", self.acceptance.clone()),
            list("These must pass", self.commands.iter().map(|argv| command_line(argv)).collect()),
        ]
        .concat()
    }
}
