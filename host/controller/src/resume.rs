//! A run that the provider's quota stopped, kept so that `ues run --resume` can go on with it.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use ues_workspace::{Problem, Workspace, files};

use crate::Request;

const VERSION: u32 = 1;

/// It holds commands to run, so it lives in the user's state, where no repository can plant one.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stopped {
    schema_version: u32,
    pub id: String,
    pub request: Request,
    /// The attempts that ran to their end.
    pub attempts: u32,
    /// One line on how each of them failed.
    pub failures: Vec<String>,
    /// The unfinished attempt.
    pub patch: Option<PathBuf>,
}

fn folder(workspace: &Workspace) -> PathBuf {
    workspace.private_dir().join("stopped")
}

impl Stopped {
    pub(crate) fn save(
        workspace: &Workspace,
        id: String,
        request: &Request,
        failures: Vec<String>,
        patch: Option<PathBuf>,
    ) -> Result<()> {
        let absolute = |path: &PathBuf| std::path::absolute(path).unwrap_or(path.clone());
        let (context, attachments) =
            (request.context.as_ref().map(absolute), request.attachments.iter().map(absolute).collect());
        let request = Request { dir: absolute(&request.dir), context, attachments, ..request.clone() };
        let stopped =
            Self { schema_version: VERSION, id, request, attempts: u32::try_from(failures.len())?, failures, patch };
        files::write_atomic(&folder(workspace).join(format!("{}.json", stopped.id)), &serde_json::to_vec(&stopped)?)
    }

    /// The one with this id, or else the latest.
    pub fn find(workspace: &Workspace, id: Option<&str>) -> Result<Self> {
        let read = |path: PathBuf| {
            serde_json::from_slice::<Self>(&std::fs::read(path).ok()?).ok().filter(|it| it.schema_version == VERSION)
        };
        let mut all = files::entries(&folder(workspace)).into_iter().filter_map(read);
        let Some(mut stopped) = all.rfind(|stopped| id.is_none_or(|id| id == stopped.id)) else {
            let message = format!(
                "there is nothing to resume{} in {}",
                id.map(|id| format!(" by the name {id}")).unwrap_or_default(),
                workspace.root().display()
            );
            bail!(Problem::new(
                "nothing-to-resume",
                message,
                "only a run that a quota stopped can be resumed; start a new one"
            ));
        };
        stopped.request.context.take_if(|path| !path.exists());
        Ok(stopped)
    }

    pub(crate) fn forget(&self, workspace: &Workspace) {
        let _ = std::fs::remove_file(folder(workspace).join(format!("{}.json", self.id)));
    }
}
