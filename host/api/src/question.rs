//! The question that a run has left open, kept for `ues run --resume --answer`. A project keeps only its latest.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use ues_core::{Change, FileChange, Problem, Tree};
use ues_solve::Request;
use ues_workspace::{Bundle, Overlap, Store, Workspace, files};

const VERSION: u32 = 1;

/// It holds commands to run, so it lives in the user's state, where no repository can plant one.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Asked {
    schema_version: u32,
    pub id: String,
    pub request: Request,
}

fn folder(workspace: &Workspace) -> PathBuf {
    workspace.private_dir().join("question")
}

/// The run whose question is open.
pub fn asking_run(workspace: &Workspace) -> Option<String> {
    Asked::find(workspace, None).ok().map(|it| it.id)
}

impl Asked {
    /// `trees` are what each answer makes of the change's tree.
    pub fn save(store: &Store, id: String, request: &Request, change: &Change, trees: &[Tree; 2]) -> Result<()> {
        let folder = folder(store.workspace());
        Self::forget(store.workspace());
        Bundle::save(&folder.join("change"), change.all(), store)?;
        for (tree, number) in trees.iter().zip(1..) {
            Bundle::save(&folder.join(number.to_string()), change.tree.diff(tree), store)?;
        }
        let dir = std::path::absolute(&request.dir)?;
        let request = Request { dir, context: None, attachments: Vec::new(), ..request.clone() };
        files::write_durable(
            &folder.join("run.json"),
            &serde_json::to_vec(&Self { schema_version: VERSION, id, request })?,
        )
    }

    pub fn find(workspace: &Workspace, id: Option<&str>) -> Result<Self> {
        let file = folder(workspace).join("run.json");
        let none = |message: String| {
            Problem::new("nothing-to-resume", message, "--answer is for the latest run that ended with `open-question`")
        };
        ensure!(file.exists(), none(format!("no question is open in {}", workspace.root().display())));
        let asked: Self = ues_ledger::stored::read(&file, VERSION)?;
        ensure!(id.is_none_or(|id| id == asked.id), none(format!("the open question is that of the run {}", asked.id)));
        Ok(asked)
    }

    /// From the user's files without the run's change, to those files with the answer.
    pub fn answered(store: &Store, now: &Tree, answer: u8) -> Result<Change> {
        let merged = |name: &str, is_undone: bool| -> Result<Tree> {
            let lost = || {
                Problem::new(
                    "damaged-state",
                    "the open question's files are gone",
                    "add a test that answers it, and run `ues verify`",
                )
            };
            let undoing = Bundle::load(&folder(store.workspace()).join(name), store)?.ok_or_else(lost)?.reversed();
            let changes = if is_undone { undoing } else { undoing.into_iter().map(FileChange::reversed).collect() };
            let hint = "you have edited that since; add a test that answers the question, and run `ues verify`";
            Ok(store.merge(now, &changes, Overlap::Merge)?.map_err(|clash| clash.problem(hint))?)
        };
        Ok(Change { base: merged("change", true)?, tree: merged(&answer.to_string(), false)? })
    }

    pub fn forget(workspace: &Workspace) {
        let _ = files::remove_all(&folder(workspace));
    }
}
