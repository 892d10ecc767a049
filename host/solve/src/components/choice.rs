//! The `[components]` section of a config file.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Deserialize;
use toml::Value;
use ues_core::{Digest, Problem};
use ues_plugins::{Component, Kind, Registry};

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    name: Option<String>,
    /// From the config file's folder.
    file: Option<PathBuf>,
    sha256: Option<Digest>,
    /// The config file.
    #[serde(skip)]
    pub origin: PathBuf,
}

#[derive(Debug, Default)]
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
                Value::Array(values) if kind == Kind::CapabilityProvider => values,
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
}

impl Choice {
    pub fn resolve(&self, registry: &Registry, kind: Kind) -> Result<Component> {
        let component = match (&self.file, self.name.as_deref()) {
            (Some(file), _) => {
                registry.from_file(&self.origin.with_file_name("").join(file.to_string_lossy().replace('\\', "/")))?
            }
            (None, None | Some("builtin")) => registry.built_in(kind)?,
            (None, Some(name)) => registry.named(name)?,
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
        Ok(component)
    }
}
