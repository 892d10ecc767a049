//! Git's pre-push hook: the commits that a push brings are judged, whatever the working tree holds.

use std::path::Path;

use anyhow::Result;
use ues_core::Problem;
use ues_solve::{Environment, Observer};
use ues_workspace::history::{self, Unpushed};
use ues_workspace::{Workspace, git};

use crate::{Report, Verification};

pub struct Pushed {
    /// As the remote names it.
    pub branch: String,
    pub report: Result<Report>,
}

/// `updates` has Git's line for each ref. Tags, deletions and commits that a remote has already are passed over.
pub async fn before_push(
    environment: &Environment,
    dir: &Path,
    updates: &str,
    observer: impl Fn() -> Box<dyn Observer>,
) -> Result<Vec<Pushed>> {
    let (workspace, mut all) = (&Workspace::open(dir, &environment.user)?, Vec::new());
    for line in updates.lines().filter(|line| !line.trim().is_empty()) {
        // What is pushed is named as the user typed it, spaces and all.
        let [theirs, name, ours, _] = line.rsplitn(4, ' ').collect::<Vec<_>>()[..] else {
            let message = "the hook's input is not what Git gives before a push";
            return Err(Problem::new("bad-event", message, "run `ues hook install git` again").into());
        };
        let Some((branch, tip)) = name.strip_prefix("refs/heads/").zip(git::resolve(workspace, ours)) else { continue };
        let report = match history::unpushed(workspace, &tip, theirs)? {
            Unpushed::Nothing => continue,
            Unpushed::Everything => {
                let hint = "`ues verify --base REV` judges a part of it";
                Err(Problem::new("no-base", "no remote has any of its history to judge it against", hint).into())
            }
            Unpushed::Since(base) => {
                let asked = Verification { dir: dir.into(), base: Some(base), head: Some(tip), ..Default::default() };
                crate::verify(environment, &asked, observer()).await
            }
        };
        if !report.as_ref().is_ok_and(|report| report.changed_files.is_empty()) {
            all.push(Pushed { branch: branch.into(), report });
        }
    }
    Ok(all)
}
