//! The `[components]` section of a config file.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Deserialize;
use toml::Value;
use ues_core::{Digest, Problem, RepoPath, Tree};
use ues_plugins::{Component, Kind, Registry};
use ues_workspace::Store;

/// Config: Your or the project's `[components]`: one entry
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    /// An installed component, a built-in one, or `builtin`. An entry has this or `file`.
    name: Option<String>,
    /// A component's file, from the config file's folder. It needs `sha256`.
    file: Option<PathBuf>,
    /// The hash that the component must have. Default: any.
    pub sha256: Option<Digest>,
    /// Where `ues component sync` gets it. It needs `name` and `sha256`. Default: none.
    pub source: Option<String>,
    /// Whether a run goes on, with a warning, when a required component is missing or fails. Default: `false`.
    #[serde(default)]
    pub optional: bool,
    /// The component's own settings, which `ues component inspect` lists. Default: those of its manifest.
    #[serde(default)]
    pub settings: toml::Table,
    /// The config file.
    #[serde(skip)]
    pub origin: PathBuf,
    /// What the `file` held in the tree that the config is from, if that is not the working tree.
    #[serde(skip)]
    stored: Option<Vec<u8>>,
}

#[derive(Debug, Clone, Default)]
pub struct Choices(pub(super) Vec<(Kind, Choice)>);

impl Choices {
    pub fn parse(section: Option<Value>, origin: &Path) -> Result<Self, String> {
        let section = match section {
            Some(Value::Table(section)) => section,
            Some(_) => return Err("`components` must be a section".into()),
            None => return Ok(Self::default()),
        };
        let mut choices = Vec::new();
        for (key, value) in section {
            let kind: Kind = key.parse().map_err(|kinds| format!("[components] has `{key}`, but {kinds}"))?;
            let values = match value {
                Value::Array(values) if kind.adds_up() => values,
                value => vec![value],
            };
            for value in values {
                let choice = match value {
                    Value::String(name) => Choice { name: Some(name), ..Choice::default() },
                    Value::Table(table) => {
                        table.try_into().map_err(|error: toml::de::Error| format!("{key}: {}", error.message()))?
                    }
                    _ => {
                        return Err(format!(
                            "{key} takes a name, or a table such as {{ file = \"…\", sha256 = \"…\" }}"
                        ));
                    }
                };
                let is_file = |name: &String| name.contains(['/', '\\', '.']);
                match &choice {
                    Choice { source: Some(_), name: None, .. } | Choice { source: Some(_), sha256: None, .. } => {
                        return Err(format!("{key} has a `source`, and so needs a `name` and a `sha256`"));
                    }
                    Choice { name: Some(name), file: None, .. } if !is_file(name) => {}
                    Choice { name: None, file: Some(_), sha256: Some(_), .. } => {}
                    _ => {
                        return Err(format!(
                            "{key} needs a name, or a `file` with its `sha256`, as `ues component use` writes"
                        ));
                    }
                }
                choices.push((kind, Choice { origin: origin.to_owned(), ..choice }));
            }
        }
        Ok(Self(choices))
    }

    /// Takes the components that are files of the project from `tree`.
    pub fn read_from(&mut self, store: &Store, tree: &Tree) {
        for (_, choice) in &mut self.0 {
            let file = choice.path().and_then(|file| RepoPath::within(store.workspace().root(), &file));
            let entry = |file: &RepoPath| tree.file(file.as_str()).and(tree.get(file.as_str()));
            choice.stored = file.and_then(|file| store.read(&file, entry(&file)?).ok());
        }
    }
}

impl Choice {
    /// Its name or its file.
    pub fn subject(&self) -> String {
        self.name.clone().or(self.file.as_ref().map(|file| file.to_string_lossy().into())).unwrap_or_default()
    }

    pub fn path(&self) -> Option<PathBuf> {
        Some(self.origin.with_file_name("").join(self.file.as_ref()?.to_string_lossy().replace('\\', "/")))
    }

    pub fn resolve(&self, registry: &Registry, kind: Kind) -> Result<Component> {
        let component = match (self.path(), self.name.as_deref()) {
            (Some(file), _) => match &self.stored {
                Some(wasm) => registry.from_bytes(&file, wasm.clone())?,
                None => registry.from_file(&file)?,
            },
            (None, None | Some("builtin")) => registry.built_in(kind)?,
            (None, Some(name)) => match self.sha256.and_then(|pinned| registry.with_hash(pinned)) {
                Some(Ok(pinned)) => pinned,
                _ if self.source.is_some() => {
                    bail!(Problem::new(
                        "unknown-component",
                        format!("`{name}` is not installed"),
                        "run `ues component sync`"
                    ))
                }
                _ => registry.named(name)?,
            },
        };
        if let Some(pinned) = self.sha256.filter(|pinned| *pinned != component.package.sha256) {
            let message = format!(
                "`{}` has the hash {}, and is pinned to {}",
                component.name,
                component.package.sha256.short(),
                pinned.short()
            );
            bail!(Problem::new(
                "changed-component",
                message,
                "if you trust the new one, choose it again with `ues component use`"
            ));
        }
        super::of_kind(component, kind)?.set(&self.settings)
    }
}
