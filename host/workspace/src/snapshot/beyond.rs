//! What a run has touched that its diff does not show.

use std::collections::HashSet;
use std::fs;

use ues_core::{Area, Change, Digest, Entry, RepoPath};

use super::Snapshot;
use crate::scan::byproducts;

impl Snapshot {
    /// Changes when the ignored files that checks may read do: `.env`, and the top of each installed environment.
    pub fn environment(&self) -> Digest {
        let is_setting = |path: &RepoPath, entry: &Entry| {
            entry.area == Area::Ignored && (path.name().starts_with(".env") || byproducts::is_code(path.extension()))
        };
        let ignored: Vec<_> = self
            .now
            .0
            .iter()
            .filter(|(path, entry)| is_setting(path, entry))
            .map(|(path, entry)| (path, entry.digest))
            .collect();
        let installed = self.scanner.opaque.iter().map(|path| self.workspace.path(path)).flat_map(|top| {
            let libraries = fs::read_dir(top.join("lib"))
                .into_iter()
                .flatten()
                .flatten()
                .map(|python| python.path().join("site-packages"));
            libraries
                .chain([
                    top.join(".package-lock.json"),
                    top.join(".modules.yaml"),
                    top.join(".bin"),
                    top.join("Lib/site-packages"),
                ])
                .collect::<Vec<_>>()
        });
        let times: Vec<_> = installed.filter_map(|path| fs::metadata(path).ok()?.modified().ok()).collect();
        Digest::of(format!("{ignored:?} {times:?}"))
    }

    /// The ignored files that we have changed.
    pub fn ignored_changes(&self) -> Vec<RepoPath> {
        let ours = self.base.diff(&self.now).into_iter();
        ours.filter(|change| !(change.is_source() || change.is_git() || change.is_folder()))
            .map(|change| change.path)
            .collect()
    }

    /// The changed files in which we removed or replaced lines that no commit holds.
    pub fn uncommitted_losses(&self) -> Vec<RepoPath> {
        let loses = |change: &Change| {
            let [before, after] = [change.before, change.after]
                .map(|entry| entry.and_then(|entry| self.read(&entry).ok()).unwrap_or_default());
            let committed = crate::git::committed(&self.workspace, &change.path).unwrap_or_default();
            let kept: HashSet<&[u8]> = [&after, &committed]
                .into_iter()
                .flat_map(|bytes| bytes.split(|byte| *byte == b'\n'))
                .map(<[u8]>::trim_ascii)
                .collect();
            before.split(|byte| *byte == b'\n').any(|line| !kept.contains(line.trim_ascii()))
        };
        let dirty = crate::git::status(&self.workspace).unwrap_or_default();
        let was_there = |change: &Change| {
            change.before.is_some() && (change.after.is_none() || dirty.iter().any(|entry| entry.path == change.path))
        };
        self.changes()
            .into_iter()
            .filter(|change| was_there(change) && loses(change))
            .map(|change| change.path)
            .collect()
    }

    /// Code that children's commands wrote where snapshots do not reach, such as into installed packages.
    pub fn hidden_writes(&self) -> Vec<RepoPath> {
        if self.agent_times.is_empty() {
            return Vec::new();
        }
        (self.scanner.opaque_files().into_iter())
            .filter(|(path, _)| byproducts::is_code(path.extension()) || path.name() == "package.json")
            .filter(|(_, changed)| self.agent_times.iter().any(|during| during.contains(changed)))
            .map(|(path, _)| path)
            .collect()
    }

    /// The files that changed while a check was running.
    pub fn rewritten_by_checks(&self) -> impl Iterator<Item = &RepoPath> {
        self.check_output.touched.iter()
    }

    /// Whether a child's command wrote the file at `path`, wherever it is.
    pub fn written_by_agent(&self, path: &std::path::Path) -> bool {
        let changed =
            fs::metadata(path).ok().filter(fs::Metadata::is_file).map(|meta| crate::sys::Stat::of(&meta).changed);
        changed.is_some_and(|changed| self.agent_times.iter().any(|during| during.contains(&changed)))
    }

    /// Whether a change would make Git run something later. A check runs the model's code, so that is never adopted.
    pub(super) fn plants_code(&self, change: &Change) -> bool {
        const RUNS: [&str; 8] =
            ["hookspath", "fsmonitor", "sshcommand", "[alias", "[filter", "[include", "pager", "editor"];
        let count = |entry: Option<Entry>| {
            let text = String::from_utf8_lossy(&entry.and_then(|entry| self.read(&entry).ok()).unwrap_or_default())
                .to_lowercase();
            RUNS.iter().map(|key| text.matches(key).count()).sum::<usize>()
        };
        change.is_git()
            && (change.path.parent().name() == "hooks"
                || (change.path.name().starts_with("config") && count(change.after) > count(change.before)))
    }
}
