//! The dependencies that a change adds to a manifest, and how to install them.

use std::collections::BTreeSet;

use ues_core::{FileChange, RepoPath};

use crate::detect::{Project, interpreter, package_manager};
use crate::runners::quote;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Install {
    pub manifest: RepoPath,
    /// Each as the manifest writes it.
    pub added: Vec<String>,
    /// To run in the manifest's folder.
    pub command: String,
    /// Whether running the checks would fetch them without asking.
    pub fetched_by_checks: bool,
}

fn declared(name: &str, text: &str) -> BTreeSet<String> {
    let toml = || toml::from_str::<serde_json::Value>(text).unwrap_or_default();
    let named = |manifest: &serde_json::Value, tables: &[&str]| -> Vec<String> {
        let entries = tables.iter().filter_map(|table| manifest.pointer(table)?.as_object()).flatten();
        let outside = entries
            .filter(|(name, spec)| *name != "python" && spec.get("path").is_none() && spec.get("workspace").is_none());
        outside
            .map(|(name, spec)| format!("{name}@{}", spec.as_str().or(spec["version"].as_str()).unwrap_or("*")))
            .collect()
    };
    match name {
        "package.json" => named(
            &serde_json::from_str(text).unwrap_or_default(),
            &["/dependencies", "/devDependencies", "/optionalDependencies"],
        ),
        "Cargo.toml" => {
            named(&toml(), &["/dependencies", "/dev-dependencies", "/build-dependencies", "/workspace/dependencies"])
        }
        "pyproject.toml" => {
            let manifest = toml();
            let groups = ["/project/optional-dependencies", "/dependency-groups"]
                .into_iter()
                .filter_map(|table| manifest.pointer(table)?.as_object());
            let lists = groups.flat_map(|groups| groups.values()).chain(manifest.pointer("/project/dependencies"));
            let listed =
                lists.filter_map(|list| list.as_array()).flatten().filter_map(|spec| spec.as_str().map(String::from));
            listed.chain(named(&manifest, &["/tool/poetry/dependencies"])).collect()
        }
        "go.mod" => text
            .lines()
            .map(|line| line.trim().trim_start_matches("require "))
            .filter(|line| line.contains(" v") && !line.contains("=>"))
            .map(String::from)
            .collect(),
        _ if name.starts_with("requirements") && name.ends_with(".txt") => text
            .lines()
            .filter_map(|line| line.split(" #").next())
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with(['#', '-']))
            .map(String::from)
            .collect(),
        _ => Vec::new(),
    }
    .into_iter()
    .collect()
}

pub fn added(before: &Project, after: &Project) -> Vec<Install> {
    let install = |change: &FileChange| {
        let (manifest, dir) = (&change.path, change.path.parent());
        let declared = |project: &Project| declared(manifest.name(), &project.text(manifest).unwrap_or_default());
        let added: Vec<String> = declared(after).difference(&declared(before)).cloned().collect();
        added.first()?;
        let has = |lock: &str, tool: &str| after.on_disk_above(&dir, lock).is_some() && which::which(tool).is_ok();
        let command = match manifest.name() {
            "package.json" => match package_manager(after, &dir) {
                "pnpm" => "pnpm install --no-frozen-lockfile".into(),
                "npm" => "npm install --no-audit --no-fund".into(),
                manager => format!("YARN_ENABLE_IMMUTABLE_INSTALLS=false {manager} install"),
            },
            "Cargo.toml" => "cargo fetch".into(),
            "go.mod" => "go mod tidy".into(),
            "pyproject.toml" if has("uv.lock", "uv") => "uv sync".into(),
            "pyproject.toml" if has("poetry.lock", "poetry") => "poetry lock && poetry install".into(),
            _ => format!(
                "{} -m pip install -- {}",
                interpreter(after, &dir),
                added.iter().map(|spec| quote(spec)).collect::<Vec<_>>().join(" ")
            ),
        };
        Some(Install {
            manifest: manifest.clone(),
            added,
            command,
            fetched_by_checks: matches!(manifest.name(), "Cargo.toml" | "go.mod"),
        })
    };
    before
        .tree
        .diff(after.tree)
        .iter()
        .filter(|change| !ues_lang::is_test_support(change.path.as_str()))
        .filter_map(install)
        .collect()
}
