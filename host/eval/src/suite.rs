//! A suite: its `tasks.json`, and the files that this names.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;
use ues_core::text::{clip, listed};
use ues_core::{Digest, Problem, RepoPath, TestId};
use ues_workspace::files;

use crate::Embedded;

/// Limit: Evals | A suite's `tasks.json` | {bytes} | Refused
const MAX_BYTES: u64 = 8 << 20;

#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "a fixture is a folder, or has `pypi`, `npm`, or `git` and `commit`")]
pub enum Fixture {
    Folder(String),
    Pypi { pypi: String },
    Npm { npm: String },
    Git { git: String, commit: String },
}

#[derive(Debug, Clone, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a grader is a script, or has `green`, or has `command` and maybe `restore` and `files`"
)]
pub enum Grader {
    Script(String),
    Command {
        command: String,
        /// Put back as the fixture has them.
        #[serde(default)]
        restore: Vec<String>,
        /// A folder to copy over the result.
        files: Option<String>,
    },
    /// The project's own tests, as the task began with them.
    Tests {
        green: Vec<TestId>,
        /// Those that may be red.
        #[serde(default)]
        excused: Vec<TestId>,
    },
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub id: String,
    pub fixture: Fixture,
    pub prompt: String,
    pub grader: Grader,
    pub prepare: Option<String>,
    pub setup: Option<String>,
    pub solution: Option<String>,
    /// Instead of the detected ones.
    #[serde(default)]
    pub checks: Vec<String>,
    #[serde(default, alias = "held_out", alias = "heldout")]
    pub held_out: bool,
}

pub struct Suite {
    pub name: String,
    pub folder: PathBuf,
    /// What no arm may read.
    pub(crate) secret: TempDir,
}

fn invalid(file: &Path, why: impl std::fmt::Display) -> Problem {
    Problem::new(
        "bad-suite",
        format!("{} is invalid: {why}", file.display()),
        "correct it; docs/evals.md gives the format",
    )
}

impl Suite {
    /// A built-in suite by its name, or else a folder or its `tasks.json`.
    pub fn open(name: &str, embedded: Embedded) -> Result<Self> {
        let secret = tempfile::Builder::new().prefix("ues-suite-").tempdir()?;
        let built_in: Vec<&str> = embedded.iter().filter_map(|(path, _)| path.strip_suffix("/tasks.json")).collect();
        if built_in.contains(&name) {
            embedded.iter().try_for_each(|(path, bytes)| files::rewrite(&secret.path().join(path), bytes))?;
            return Ok(Self { name: name.into(), folder: secret.path().join(name), secret });
        }
        let given = Path::new(name);
        let folders = [given.to_owned(), given.with_file_name(""), Path::new("evals").join(name)];
        let is_meant =
            |folder: &PathBuf| folder.join("tasks.json").is_file() && (*folder != folders[1] || given.is_file());
        let Some(folder) =
            folders.iter().find(|it| is_meant(it)).map(|it| files::resolve_links(&Path::new(".").join(it)))
        else {
            let hint = format!("give a folder with a tasks.json, or one of {}", built_in.join(", "));
            bail!(Problem::new("usage", format!("there is no suite {}", clip(name, 200)), hint));
        };
        Ok(Self { name: folder.file_name().unwrap_or_default().to_string_lossy().into_owned(), folder, secret })
    }

    pub(crate) fn read<T: DeserializeOwned>(file: &Path) -> Result<Vec<T>> {
        #[derive(Deserialize)]
        struct List<T> {
            version: Option<u32>,
            tasks: Vec<T>,
        }
        let list: List<T> =
            serde_json::from_str(&files::read_text(file, MAX_BYTES)?).map_err(|error| invalid(file, error))?;
        ensure!(list.version.is_none_or(|version| version == 1), invalid(file, "its version is not 1"));
        ensure!(!list.tasks.is_empty(), invalid(file, "it has no task"));
        Ok(list.tasks)
    }

    pub(crate) fn path(&self, written: &str) -> PathBuf {
        self.folder.join(written.replace('\\', "/"))
    }

    /// Changes with the wording of any task.
    pub(crate) fn hash(&self) -> Result<Digest> {
        Ok(Digest::of(files::read_text(&self.folder.join("tasks.json"), MAX_BYTES)?))
    }

    /// Those with these ids, or all.
    pub(crate) fn tasks(&self, only: &[String]) -> Result<Vec<Task>> {
        let file = self.folder.join("tasks.json");
        let (mut tasks, mut ids): (Vec<Task>, _) = (Self::read(&file)?, HashSet::new());
        for task in &tasks {
            let fault = |what: String| invalid(&file, format!("the task {:?} {what}", clip(&task.id, 80)));
            ensure!(!task.id.is_empty() && ids.insert(&task.id), fault("has an empty or repeated id".into()));
            ensure!(!task.prompt.trim().is_empty(), fault("has no prompt".into()));
            let (fixture, grader) = match (&task.fixture, &task.grader) {
                (Fixture::Folder(folder) | Fixture::Git { git: folder, .. }, grader) => (Some(folder), grader),
                (_, grader) => (None, grader),
            };
            let (graded, restored) = match grader {
                Grader::Script(script) => (Some(script), &[][..]),
                Grader::Command { files, restore, .. } => (files.as_ref(), &restore[..]),
                Grader::Tests { .. } => (None, &[][..]),
            };
            let mut named = [fixture, graded, task.setup.as_ref(), task.solution.as_ref()].into_iter().flatten();
            if let Some(missing) = named.find(|path| !self.path(path).exists()) {
                bail!(fault(format!("names {missing}, which does not exist")));
            }
            let is_inside =
                |path: &String| RepoPath::within("/r".as_ref(), path.as_ref()).is_some_and(|it| !it.is_root());
            ensure!(restored.iter().all(is_inside), fault("restores a path outside its fixture".into()));
        }
        if let Some(unknown) = only.iter().find(|id| !ids.contains(id)) {
            let hint = format!("its tasks are {}", listed(tasks.iter().map(|task| &task.id)));
            bail!(Problem::new("usage", format!("{} has no task {unknown}", self.name), hint));
        }
        tasks.retain(|task| only.is_empty() || only.contains(&task.id));
        Ok(tasks)
    }
}
