//! `ues sandbox create`, `integrate`, `rollback` and `remove`: worktrees for work that is done by hand.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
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

/// Returns the files that it changed.
pub fn integrate(sandbox: Sandbox, keep: bool, warn: fn(&str)) -> Result<Vec<RepoPath>> {
    let changed = sandbox.integrate()?;
    (!keep).then(|| discard(sandbox, warn)).transpose().map(|_| changed)
}

/// Returns the files that it changed back, if the sandbox had been integrated, and the patch of what the sandbox held.
pub fn roll_back(
    workspace: &Workspace,
    path: &Path,
    keep: bool,
    warn: fn(&str),
) -> Result<(Option<Vec<RepoPath>>, Option<PathBuf>)> {
    let changed = Sandbox::roll_back(workspace, path)?;
    let patch = match Sandbox::find(workspace, path) {
        Ok(sandbox) if !keep => discard(sandbox, warn)?,
        Err(error) if changed.is_none() => return Err(error),
        _ => None,
    };
    Ok((changed, patch))
}

/// Returns the patch of its changes, if it had any.
pub fn remove(sandbox: Sandbox, force: bool, delete_branch: bool) -> Result<Option<PathBuf>> {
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
    sandbox.remove(delete_branch)
}
