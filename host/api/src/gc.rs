//! `ues gc`, and the same at the end of each run.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use ues_core::Problem;
use ues_ledger::prune::{Held, StateLimits, prune};
use ues_solve::Environment;
use ues_solve::config::UserConfig;
use ues_workspace::sandbox::Sandbox;
use ues_workspace::{Workspace, cache, files};

use crate::history::shelf::Shelf;

/// How long the end of a run trusts the last look at a project's ages, and at the cache.
const PROJECT_PAUSE: Duration = Duration::from_secs(86_400);
const CACHE_PAUSE: Duration = Duration::from_secs(3600);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Part {
    pub freed_bytes: u64,
    pub bytes: u64,
    pub limit_bytes: u64,
}

/// What is never pruned.
#[derive(Serialize)]
pub struct Kept {
    pub what: &'static str,
    pub folder: PathBuf,
    pub bytes: u64,
}

#[derive(Serialize)]
pub struct Collected {
    /// `None` outside a repository.
    pub project: Option<Part>,
    pub cache: Part,
    pub kept: Vec<Kept>,
}

fn stamp(workspace: &Workspace) -> PathBuf {
    workspace.user().cache.join(cache::PRUNED).join(workspace.id())
}

fn is_recent(stamp: &Path, pause: Duration) -> bool {
    files::written(stamp).and_then(|at| at.elapsed().ok()).is_some_and(|age| age < pause)
}

fn prune_project(workspace: &Workspace, limits: StateLimits) -> Result<Option<Held>> {
    let origin = Workspace::open(workspace.state_root(), workspace.user())?;
    let sandboxes = Sandbox::all(&origin).into_iter().filter_map(|sandbox| sandbox.workspace().ok());
    let fingerprints = sandboxes.chain([origin.clone()]).map(|it| it.fingerprint()).collect::<Result<Vec<_>>>()?;
    let held = prune(&origin, limits, &fingerprints)?;
    held.inspect(|_| Shelf::prune(workspace, limits.project_bytes()));
    held.iter().try_for_each(|held| files::write_atomic(&stamp(workspace), &serde_json::to_vec(held)?))?;
    Ok(held)
}

fn prune_cache(environment: &Environment, limits: StateLimits) -> Part {
    let (folder, limit_bytes) = (&environment.user.cache, limits.cache_bytes());
    let _ = files::write_atomic(&folder.join("swept"), b"");
    let (before, bytes) = cache::prune(folder, limits.cutoff(), limit_bytes);
    Part { freed_bytes: before.saturating_sub(bytes), bytes, limit_bytes }
}

/// Does little unless a limit is passed. What cannot be removed now is tried again later, and is no fault of the run.
pub(crate) fn tidy(environment: &Environment, dir: &Path) {
    let user = &environment.user;
    let (Ok(workspace), Ok(UserConfig { state: limits, .. })) = (Workspace::open(dir, user), UserConfig::load(user))
    else {
        return;
    };
    let last = std::fs::read(stamp(&workspace)).ok().and_then(|json| serde_json::from_slice::<Held>(&json).ok());
    let (last, now) = (last.unwrap_or_default(), Held::of(&workspace));
    // What has to be kept may be over a limit by itself, and would otherwise be gone through after every run.
    let has_too_many =
        now.runs > limits.max_runs && (last.runs <= limits.max_runs || now.runs > last.runs + limits.max_runs / 10);
    let limit = limits.project_bytes();
    let is_too_large = now.bytes > limit && (last.bytes <= limit || now.bytes > last.bytes + limit / 10);
    if has_too_many || is_too_large || !is_recent(&stamp(&workspace), PROJECT_PAUSE) {
        let _ = prune_project(&workspace, limits);
    }
    if !is_recent(&user.cache.join("swept"), CACHE_PAUSE) {
        prune_cache(environment, limits);
    }
}

/// With `all`, nothing is too new to go.
pub fn collect(environment: &Environment, dir: &Path, all: bool) -> Result<Collected> {
    let limits = UserConfig::load(&environment.user)?.state;
    let limits = if all { StateLimits { max_days: 0, ..limits } } else { limits };
    let workspace =
        ues_workspace::root_of(ues_workspace::folder(dir)?).map(|_| Workspace::open(dir, &environment.user));
    let (mut project, mut kept) = (None, Vec::new());
    if let Some(workspace) = workspace.transpose()? {
        let (before, busy) = (Held::of(&workspace).bytes, || {
            Problem::new("store-busy", "a run is going on here", "collect when it has ended")
        });
        let Held { bytes, .. } = prune_project(&workspace, limits)?.ok_or_else(busy)?;
        project = Some(Part { freed_bytes: before.saturating_sub(bytes), bytes, limit_bytes: limits.project_bytes() });
        let (work, private) = (workspace.state_root().join(".ues-work"), workspace.private_dir());
        let places = [
            ("patches that were not applied", work.join("_attempts")),
            ("patches of worktrees", work.join("_sandboxes")),
            ("changes that make no patch", private.join("removed")),
        ];
        kept.extend(places.map(|(what, folder)| Kept { what, bytes: files::size(&folder), folder }));
        kept.retain(|it| it.bytes > 0);
    }
    Ok(Collected { project, cache: prune_cache(environment, limits), kept })
}
