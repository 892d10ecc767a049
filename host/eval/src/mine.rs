//! `ues eval mine`: a suite of a repository's own commits whose tests fail before them and pass after.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde::Serialize;
use serde_json::{Value, json};
use ues_api::Environment;
use ues_core::text::{clip, listed};
use ues_core::{Change, FileChange, Problem, Status, TestId, lines};
use ues_lang::{DefinitionKind, Project, Source, is_test_file, is_test_support};
use ues_workspace::{Store, Workspace, files, git, is_code};

use crate::tester::Tester;

const MAX_SOURCE_FILES: usize = 3;

pub struct Mining {
    pub dir: PathBuf,
    pub output_dir: PathBuf,
    /// The tasks that are wanted, and how far back they are looked for.
    pub count: usize,
    pub commits: usize,
    pub max_functions: Option<usize>,
    /// Instead of the detected ones.
    pub checks: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Mined {
    pub suite: PathBuf,
    pub tasks: Vec<MinedTask>,
    /// How many commits were passed over, for each reason.
    pub passed_over: BTreeMap<&'static str, usize>,
}

#[derive(Serialize)]
pub struct MinedTask {
    pub id: String,
    pub subject: String,
}

fn is_test(change: &FileChange) -> bool {
    is_test_support(change.path.as_str())
}

/// How many functions a change touches. Each other place in a file of code counts as one too.
fn places(store: &Store, change: &Change, sources: &[&FileChange]) -> usize {
    let in_file = |FileChange { path, .. }: &&FileChange| {
        let [before, after] =
            [&change.base, &change.tree].map(|it| Project::new(store, it).text(path).unwrap_or_default());
        let mut functions = Source::parse(path.as_str(), &after).map(|it| it.outline()).unwrap_or_default();
        functions.retain(|it| it.kind == DefinitionKind::Function && !it.nested);
        let place =
            |line: usize| functions.iter().find(|it| it.lines.contains(&line)).map_or(line, |it| it.lines.start);
        let hunks = lines::hunks(before.as_bytes(), after.as_bytes());
        let ends = hunks.iter().flat_map(|it| [it.after.start, it.after.end.saturating_sub(1).max(it.after.start)]);
        BTreeSet::from_iter(ends.map(place)).len()
    };
    sources.iter().map(in_file).sum()
}

struct Miner<'a> {
    order: &'a Mining,
    tester: Tester<'a>,
}

impl Miner<'_> {
    /// The task that a commit makes, with its files written, or why it makes none.
    async fn task(&self, id: &str, subject: &str) -> Result<Result<Value, &'static str>> {
        let store = self.tester.store;
        let Some(parent) = git::resolve(store.workspace(), &format!("{id}^")) else {
            return Ok(Err("it has no parent"));
        };
        let change = Change { base: store.at_commit(&parent)?, tree: store.at_commit(id)? };
        let (tests, others): (Vec<_>, Vec<_>) = change.files().into_iter().partition(is_test);
        let sources = Vec::from_iter(others.iter().filter(|it| is_code(it.path.extension())));
        if self.order.max_functions.is_some_and(|most| places(store, &change, &sources) > most) {
            return Ok(Err("it changes too many functions"));
        }
        let (before, after) =
            (self.tester.results(&change.base.after(&tests)).await?, self.tester.results(&change.tree).await?);
        let passing = after.cases().filter(|case| case.status == Status::Passed).map(|case| &case.id);
        let was_red = |id: &&TestId| before.is_red(id) || before.obstacle(id).is_some();
        let wanted = Vec::from_iter(passing.filter(was_red));
        if wanted.is_empty() {
            return Ok(Err(if after.counts().passed == 0 {
                "its tests do not run here"
            } else {
                "no test is red before it and green after"
            }));
        }

        let (name, folder) = (&id[..id.len().min(10)], &self.order.output_dir);
        let write = |file: &str, bytes: &[u8]| files::rewrite(&folder.join("tasks").join(name).join(file), bytes);
        write("setup.patch", &store.patch(&tests)?)?;
        write("solution.patch", &store.patch(&others)?)?;
        let unparametrized = |id: &&TestId| id.to_string().split('[').next().unwrap_or_default().to_owned();
        let named = listed(BTreeSet::from_iter(wanted.iter().map(unparametrized)));
        let prompt = format!("{subject}\n\nThese tests fail: {named}. Fix the code so that they pass.");
        Ok(Ok(json!({
            "id": name,
            "fixture": {"git": store.workspace().root(), "commit": parent},
            "setup": format!("tasks/{name}/setup.patch"),
            "solution": format!("tasks/{name}/solution.patch"),
            "prompt": prompt,
            "checks": self.order.checks,
            "grader": {"green": wanted, "excused": Vec::from_iter(after.red().map(|case| &case.id))},
        })))
    }
}

fn save(folder: &Path, tasks: &[Value]) -> Result<()> {
    files::rewrite(&folder.join("tasks.json"), format!("{:#}\n", json!({"version": 1, "tasks": tasks})).as_bytes())
}

/// `tell` hears of each commit before its tests run. What is found is saved as it comes.
pub async fn mine(environment: &Environment, order: &Mining, tell: &dyn Fn(&str, usize)) -> Result<Mined> {
    let store = &Store::open(&Workspace::open(&order.dir, &environment.user)?)?;
    let taken = format!("{} has a suite already", order.output_dir.display());
    ensure!(
        !order.output_dir.join("tasks.json").exists(),
        Problem::new("usage", taken, "remove it, or pass another --output-dir")
    );
    let miner = Miner { order, tester: Tester { environment, store, checks: &order.checks } };
    let (mut mined, mut tasks) =
        (Mined { suite: order.output_dir.clone(), tasks: Vec::new(), passed_over: BTreeMap::new() }, Vec::new());
    let log = git::head(store.workspace()).map(|_| git::log(store.workspace(), order.commits)).transpose()?;
    for git::Commit { id, subject, files } in log.unwrap_or_default() {
        if tasks.len() == order.count {
            break;
        }
        let sources = files.iter().filter(|it| is_code(it.extension()) && !is_test_support(it.as_str())).count();
        let task = match sources {
            _ if sources == 0 || !files.iter().any(|it| is_test_file(it.as_str())) => {
                Err("it does not change both code and tests")
            }
            1..=MAX_SOURCE_FILES => {
                tell(&subject, tasks.len());
                miner.task(&id, &clip(&store.secrets().mask(&subject), 300)).await?
            }
            _ => Err("it changes too many files"),
        };
        match task {
            Ok(task) => {
                mined.tasks.push(MinedTask { id: task["id"].as_str().unwrap_or_default().into(), subject });
                tasks.push(task);
                save(&order.output_dir, &tasks)?;
            }
            Err(why) => *mined.passed_over.entry(why).or_default() += 1,
        }
    }
    if tasks.is_empty() {
        let reasons = Vec::from_iter(mined.passed_over.iter().map(|(why, count)| format!("{count} since {why}")));
        let message = format!(
            "no commit makes a task; passed over: {}",
            Some(reasons.join(", ")).filter(|it| !it.is_empty()).unwrap_or("none".into())
        );
        let hint =
            "raise --commits, install the project's dependencies, or in a shallow clone, run `git fetch --unshallow`";
        bail!(Problem::new("no-tasks", message, hint));
    }
    Ok(mined)
}
