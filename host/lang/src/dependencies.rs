//! The dependencies that a change adds to a manifest, and how to install them.

use std::collections::BTreeSet;

use ues_core::{Change, RepoPath};

use crate::{Files, Project, Stack};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Install {
    pub manifest: RepoPath,
    /// Each as the manifest writes it.
    pub added: Vec<String>,
    /// To run in the manifest's folder.
    pub command: String,
    /// Succeeds there if they are installed already.
    pub probe: Option<String>,
    /// Whether running the checks would fetch them without asking.
    pub fetched_by_checks: bool,
}

/// The entries of these tables of a manifest, but for those that are the project's own.
pub(crate) fn named(manifest: &serde_json::Value, tables: &[&str]) -> Vec<String> {
    let entries = tables.iter().filter_map(|table| manifest.pointer(table)?.as_object()).flatten();
    let outside = entries.filter(|(_, spec)| spec.get("path").is_none() && spec.get("workspace").is_none());
    outside
        .map(|(name, spec)| format!("{name}@{}", spec.as_str().or(spec["version"].as_str()).unwrap_or("*")))
        .collect()
}

pub fn added(files: &dyn Files, change: &Change) -> Vec<Install> {
    let [before, after] = [&change.base, &change.tree].map(|tree| Project::new(files, tree));
    let install = |manifest: RepoPath| {
        let (_, toolchain) = Stack::all().find(|(_, it)| (it.declared)(manifest.name(), "").is_some())?;
        let declared = |project: &Project| {
            BTreeSet::from_iter(
                (toolchain.declared)(manifest.name(), &project.text(&manifest).unwrap_or_default()).unwrap_or_default(),
            )
        };
        let added: Vec<String> = declared(&after).difference(&declared(&before)).cloned().collect();
        let command = (!added.is_empty()).then(|| (toolchain.install)(&after, &manifest, &added))?;
        let probe = (toolchain.has_installed)(&after, &manifest, &added);
        Some(Install { manifest, added, command, probe, fetched_by_checks: toolchain.checks_fetch })
    };
    change.paths().into_iter().filter(|path| !crate::is_test_support(path.as_str())).filter_map(install).collect()
}
