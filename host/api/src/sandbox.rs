//! `ues sandbox create`, `integrate`, `rollback` and `remove`: worktrees for work that is done by hand.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Serialize;
use ues_core::text::listed;
use ues_core::{Problem, RepoPath};
use ues_ledger::work::Slug;
use ues_solve::config::ProjectConfig;
use ues_workspace::sandbox::{Order, Sandbox, Start};
use ues_workspace::{Workspace, git};

use crate::inspect::Inspector;

/// What to do with the repository's uncommitted work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dirt {
    Refuse,
    Inherit,
    Leave,
}

pub fn create(
    workspace: &Workspace,
    slug: &Slug,
    task: &str,
    dirt: Dirt,
    start_point: Option<String>,
) -> Result<Sandbox> {
    let hint = "use up to 80 letters, digits and `._-`, starting with a letter or a digit";
    ensure!(ues_work::plan::is_id(task), Problem::new("usage", format!("{task:?} cannot name a task"), hint));
    let dirty: Vec<RepoPath> = git::status(workspace)?.into_iter().map(|change| change.path).collect();
    let hint = "commit it, or pass --inherit-dirty-root to take it along or --allow-dirty-root to leave it behind";
    let message = format!("the repository has uncommitted work: {}", listed(&dirty));
    ensure!(dirty.is_empty() || dirt != Dirt::Refuse, Problem::new("dirty-root", message, hint));
    let start = match start_point.filter(|point| point != "HEAD") {
        None if dirt != Dirt::Leave || dirty.is_empty() => Start::WorkingTree,
        Some(_) if dirt == Dirt::Inherit => {
            anyhow::bail!(Problem::new(
                "usage",
                "uncommitted work can be taken along only from HEAD",
                "leave out --start-point"
            ))
        }
        point => Start::Commit(point.unwrap_or("HEAD".into())),
    };
    let carry = &ProjectConfig::load(workspace)?.checks.carry;
    let checks: Vec<String> = Inspector::new(workspace)?.checks()?.into_iter().map(|check| check.command).collect();
    Sandbox::create(workspace, &Order { slug: slug.as_str(), task, start, carry, checks: &checks })
}

/// A branch that has commits of its own outlasts its sandbox, and a sandbox that holds other work stays.
fn discard(sandbox: Sandbox, warn: fn(&str)) -> Result<Option<PathBuf>> {
    if let other @ [_, ..] = &sandbox.other_work()[..] {
        warn(&format!("the sandbox is kept, since it holds {}", listed(other)));
        return Ok(None);
    }
    let is_unused = !sandbox.has_commits();
    sandbox.remove(is_unused)
}

#[derive(Serialize)]
pub struct Integrated {
    pub changed: Vec<RepoPath>,
    base: String,
    empty: bool,
}

pub fn integrate(sandbox: Sandbox, keep: bool, warn: fn(&str)) -> Result<Integrated> {
    let (changed, base) = (sandbox.integrate()?, sandbox.meta.integration_base.clone());
    (!keep).then(|| discard(sandbox, warn)).transpose()?;
    Ok(Integrated { empty: changed.is_empty(), changed, base })
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RolledBack {
    rolled_back: bool,
    dir: PathBuf,
    base: Option<String>,
    /// `None` if the sandbox had not been integrated.
    pub changed: Option<Vec<RepoPath>>,
    /// What the sandbox held.
    pub patch: Option<PathBuf>,
}

pub fn roll_back(workspace: &Workspace, path: &Path, keep: bool, warn: fn(&str)) -> Result<RolledBack> {
    let changed = Sandbox::roll_back(workspace, path)?;
    let (dir, base, patch) = match Sandbox::find(workspace, path) {
        Ok(it) => {
            (it.dir.clone(), Some(it.meta.integration_base.clone()), if keep { None } else { discard(it, warn)? })
        }
        Err(error) if changed.is_none() => return Err(error),
        Err(_) => (path.to_owned(), None, None),
    };
    Ok(RolledBack { rolled_back: changed.is_some(), dir, base, changed, patch })
}

#[derive(Serialize)]
pub struct Removed {
    pub dir: PathBuf,
    branch: Option<String>,
    head: Option<String>,
    /// Its changes, if it had any.
    pub patch: Option<PathBuf>,
}

pub fn remove(sandbox: Sandbox, force: bool, delete_branch: bool) -> Result<Removed> {
    let (changed, hint) = (sandbox.changes()?, "integrate it, or pass --force, which saves a patch first");
    let message =
        format!("the sandbox has changes that are not integrated: {}", listed(changed.iter().map(|it| &it.path)));
    ensure!(force || changed.is_empty(), Problem::new("sandbox-dirty", message, hint));
    let (message, hint) = ("its branch has commits of its own", "leave out --delete-branch, or pass --force");
    ensure!(force || !delete_branch || !sandbox.has_commits(), Problem::new("sandbox-dirty", message, hint));
    let (other, hint) = (sandbox.other_work(), "save that yourself, and then pass --force");
    ensure!(
        force || other.is_empty(),
        Problem::new("sandbox-dirty", format!("the sandbox holds {}", listed(&other)), hint)
    );
    let (dir, branch, head) = (sandbox.dir.clone(), sandbox.meta.branch.clone(), sandbox.head());
    Ok(Removed { dir, branch, head, patch: sandbox.remove(delete_branch)? })
}
