//! Keeps what runs leave in a project within its limits, by removing the oldest.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use ues_core::{Fingerprint, RepoPath};
use ues_workspace::files::{self, written};
use ues_workspace::{Workspace, git};

use crate::evidence::note_digests;
use crate::runs::{self, RunRecord};
use crate::work::{Status, Work};
use crate::{EvidenceStore, Receipts, TraceId, trace};

const FOLDERS: [&str; 3] = [".ues-cache", ".ues-traces", ".ues-work"];

/// Config: Your `config.toml`: `[state]`
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub struct StateLimits {
    /// How many runs of a project are kept. The oldest go first. Default: 200.
    pub max_runs: usize,
    /// For how many days a run, or the cache of an unused project, is kept. Default: 90.
    pub max_days: u32,
    /// The size of a project's records, in MB. Default: 200.
    pub max_project_mb: u32,
    /// The size of the cache of all projects, in MB. Those used longest ago go first. Default: 10000.
    pub max_cache_mb: u32,
}

impl Default for StateLimits {
    fn default() -> Self {
        Self { max_runs: 200, max_days: 90, max_project_mb: 200, max_cache_mb: 10_000 }
    }
}

impl StateLimits {
    /// What was made before this is too old.
    pub fn cutoff(&self) -> SystemTime {
        let age = Duration::from_secs(u64::from(self.max_days) * 86_400);
        SystemTime::now().checked_sub(age).unwrap_or(SystemTime::UNIX_EPOCH)
    }

    pub fn project_bytes(&self) -> u64 {
        u64::from(self.max_project_mb) << 20
    }

    pub fn cache_bytes(&self) -> u64 {
        u64::from(self.max_cache_mb) << 20
    }
}

/// How much a project holds.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Held {
    pub runs: usize,
    pub bytes: u64,
}

impl Held {
    pub fn of(workspace: &Workspace) -> Self {
        let traces = files::entries(&workspace.state_root().join(".ues-traces"));
        let runs = traces.iter().filter(|path| path.extension() == Some("jsonl".as_ref())).count();
        Self { runs, bytes: FOLDERS.iter().map(|name| files::size(&workspace.state_root().join(name))).sum() }
    }
}

struct Run {
    ended: SystemTime,
    /// Its trace, its record, and the attempts that its applied change has replaced.
    files: Vec<PathBuf>,
    /// It is going on, can be resumed, or has a patch that was never applied.
    is_needed: bool,
}

fn starts_with(path: &Path, start: &str) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(start))
}

struct Pruner<'a> {
    workspace: &'a Workspace,
    /// Those of the working tree and its sandboxes, whose receipts are live at any age.
    fingerprints: &'a [Fingerprint],
}

impl Pruner<'_> {
    /// Each folder is made by the one function that refuses a link in its place.
    fn entries(&self, name: &str, inner: &str) -> Result<Vec<PathBuf>> {
        let exists = self.workspace.state_root().join(format!(".ues-{name}")).join(inner).exists();
        Ok(if exists { files::entries(&self.workspace.state_dir(name, inner)?) } else { Vec::new() })
    }

    /// Newest first.
    fn runs(&self) -> Result<Vec<Run>> {
        let (workspace, patches, receipts) =
            (self.workspace, self.entries("work", "_attempts")?, Receipts::open(self.workspace)?);
        self.entries("traces", "runs")?;
        let traced = trace::traces(workspace).into_iter().map(|(id, _)| id);
        let ids: HashSet<String> =
            traced.chain(runs::ids(workspace)).filter(TraceId::is_generated).map(|id| id.to_string()).collect();
        let run = |name: &String| {
            let (id, trace) = (name.parse().ok()?, workspace.state_root().join(format!(".ues-traces/{name}.jsonl")));
            let mut files = vec![trace::life_of(&trace), trace, runs::folder(workspace).join(format!("{name}.json"))];
            let ended = files.iter().filter_map(|file| written(file)).max()?;
            // The patch that ends in `-kept` is the only copy of work that the change replaced.
            let attempts =
                patches.iter().filter(|it| starts_with(it, name) && !starts_with(it, &format!("{name}-kept")));
            let attempts: Vec<PathBuf> = attempts.cloned().collect();
            let was_applied = || {
                let ending = RunRecord::load(workspace, &receipts, &id).ok().and_then(|(record, _)| record.ending);
                ending.is_some_and(|ending| ending.keeps_change())
            };
            let can_resume = workspace.private_dir().join(format!("stopped/{name}.json")).exists();
            let is_needed = can_resume || trace::is_live(workspace, &id) || !attempts.is_empty() && !was_applied();
            files.extend(attempts);
            Some(Run { ended, files, is_needed })
        };
        let mut runs: Vec<Run> = ids.iter().filter_map(run).collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.ended));
        Ok(runs)
    }

    /// Work that a run planned and completed. Any other is the user's own, or can be resumed.
    fn finished_work(&self, cutoff: SystemTime) -> Result<Vec<PathBuf>> {
        self.entries("work", "")?;
        let is_done = |work: &Work| {
            let is_shipped =
                git::committed(self.workspace, &RepoPath::new(format!(".ues-work/{}/STATE.json", work.slug))).is_some();
            !is_shipped
                && work.lock().is_ok_and(|it| {
                    it.state.status == Status::Completed && it.state.tasks.values().any(|task| task.patch.is_some())
                })
        };
        let old =
            Work::all(self.workspace).into_iter().filter(|work| written(&work.dir.join("STATE.json")) < Some(cutoff));
        Ok(old.filter(is_done).map(|work| work.dir).collect())
    }

    /// With `is_pressed`, the evidence of an old note or of an old patch's run goes too. Neither is of less use for that.
    fn remove_before(&self, runs: &[Run], cutoff: SystemTime, is_pressed: bool) -> Result<()> {
        let is_old = |path: &PathBuf| written(path) < Some(cutoff);
        let is_live = |path: &PathBuf| self.fingerprints.iter().any(|it| starts_with(path, &it.0.short()));
        let mut gone: Vec<PathBuf> =
            self.entries("cache", "receipts-v1")?.into_iter().filter(|it| !is_live(it)).collect();
        gone.extend(self.entries("cache", "browser-v1")?);
        gone.retain(is_old);
        gone.extend(runs.iter().filter(|run| run.ended < cutoff && !run.is_needed).flat_map(|run| run.files.clone()));
        gone.extend(self.finished_work(cutoff)?);
        gone.iter().try_for_each(|path| files::remove_all(path))?;

        let (root, mut needed) = (self.workspace.state_root(), HashSet::new());
        let notes = (!is_pressed).then_some(".ues-memory");
        let folders = [".ues-cache/receipts-v1", ".ues-learning"].into_iter().chain(notes).map(|name| root.join(name));
        let kept = runs
            .iter()
            .filter(|run| run.ended >= cutoff || run.is_needed && !is_pressed)
            .flat_map(|it| it.files.clone());
        let mut referrers = folders.chain(Work::all(self.workspace).into_iter().map(|work| work.dir)).chain(kept);
        referrers.try_for_each(|path| note_digests(&path, &mut needed))?;
        EvidenceStore::new(self.workspace).prune(cutoff, &needed);
        Ok(())
    }
}

/// Goes a tenth below the limits, so that the next runs have nothing to do. `None` while another run is going.
pub fn prune(workspace: &Workspace, limits: StateLimits, fingerprints: &[Fingerprint]) -> Result<Option<Held>> {
    let Some(_lock) = EvidenceStore::new(workspace).take()? else { return Ok(None) };
    let pruner = Pruner { workspace, fingerprints };
    let runs = pruner.runs()?;
    let after = |run: &Run| run.ended + Duration::from_nanos(100);
    let spare: Vec<&Run> = runs.iter().filter(|run| !run.is_needed).collect();
    let first_too_many = spare.get(limits.max_runs - limits.max_runs / 10).filter(|_| spare.len() > limits.max_runs);
    let mut cutoff = first_too_many.map(|run| after(run)).into_iter().fold(limits.cutoff(), SystemTime::max);
    pruner.remove_before(&runs, cutoff, false)?;

    let mut held = Held::of(workspace);
    let target = if held.bytes > limits.project_bytes() { limits.project_bytes() / 10 * 9 } else { u64::MAX };
    // The newest run stays whatever its size, since its report may be on the user's screen.
    let mut left = runs.iter().filter(|run| run.ended >= cutoff).count();
    while held.bytes > target && left > 1 {
        left = left * 3 / 4;
        cutoff = after(&runs[left]);
        pruner.remove_before(&runs, cutoff, true)?;
        held = Held::of(workspace);
    }
    Ok(Some(held))
}
