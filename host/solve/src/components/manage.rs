//! `ues component list`, `inspect`, `add`, `remove`, `use`, `grant` and `revoke`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Serialize;
use toml_edit::{Array, InlineTable, Item, Value};
use ues_core::{Digest, Problem, RepoPath};
use ues_plugins::{Component, Grants, Kind, Origin};
use ues_workspace::{UserDirs, files};

use super::{Chooser, Components};
use crate::config::{ProjectConfig, UserConfig};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    pub name: String,
    pub kind: Kind,
    pub source: Origin,
    pub sha256: Digest,
    pub selected: bool,
    pub selected_by: Option<Chooser>,
    pub grants: Grants,
}

#[derive(Serialize)]
pub struct Listing {
    pub components: Vec<Listed>,
}

/// What can be told of a component without running it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Inspection {
    pub name: String,
    pub kind: Kind,
    pub source: Origin,
    pub sha256: Digest,
    pub bytes: usize,
    pub version: Option<String>,
    pub description: Option<String>,
    pub imports: Vec<String>,
    pub asks: Grants,
    pub grants: Grants,
    /// The command that grants what it asks for and lacks.
    pub grant_command: Option<String>,
}

impl From<Component> for Inspection {
    fn from(component: Component) -> Self {
        let (package, manifest) = (&component.package, component.package.manifest.as_ref());
        let lacking = package.asks().without(&component.grants);
        Self {
            kind: package.kind,
            source: component.origin,
            sha256: package.sha256,
            bytes: package.bytes(),
            version: manifest.and_then(|manifest| manifest.version.clone()),
            description: manifest.and_then(|manifest| manifest.description.clone()),
            imports: package.imports.clone(),
            asks: package.asks(),
            grant_command: (!lacking.is_empty()).then(|| component.grant_command(&lacking)),
            grants: component.grants,
            name: component.name,
        }
    }
}

#[derive(Serialize)]
pub struct Selection {
    pub name: String,
    pub kind: Kind,
    pub config: PathBuf,
    /// Who has more say here, and has chosen another.
    #[serde(rename = "overriddenBy")]
    pub overridden_by: Option<Chooser>,
}

impl Components {
    pub fn list(&self) -> Listing {
        let listed = |(name, kind, sha256, source)| Listed {
            name,
            kind,
            source,
            sha256,
            selected: false,
            selected_by: None,
            grants: self.registry.grants(sha256),
        };
        let mut components: Vec<Listed> = self.registry.list().into_iter().map(listed).collect();
        for kind in Kind::ALL {
            let mut selected = self.selected(kind);
            if selected.is_empty() || kind == Kind::CapabilityProvider {
                selected.splice(..0, self.registry.built_in(kind).map(|built_in| (Chooser::Default, built_in)));
            }
            for (chooser, Component { name, origin, package, .. }) in selected {
                if origin == Origin::File {
                    components.push(listed((name.clone(), kind, package.sha256, origin)));
                }
                for it in components.iter_mut().filter(|it| it.name == name && it.source == origin) {
                    (it.selected, it.selected_by) = (true, Some(chooser));
                }
            }
        }
        components.sort_by_key(|it| it.kind);
        Listing { components }
    }

    pub fn find(&self, name_or_file: &str) -> Result<Component> {
        self.registry.find(name_or_file)
    }

    pub async fn add(
        &mut self,
        file: &Path,
        name: Option<&str>,
        pin: Option<Digest>,
        replace: bool,
    ) -> Result<Inspection> {
        let component = self.registry.from_file(file)?;
        if pin.is_some_and(|pin| pin != component.package.sha256) {
            let message =
                format!("{} has the hash {}, and not the one given", file.display(), component.package.sha256);
            bail!(Problem::new("changed-component", message, "download it again, or ask its author"));
        }
        self.sandbox.check(&component).await?;
        Ok(self.registry.add(&component, name, replace)?.into())
    }

    /// Also takes it out of the user's config.
    pub fn remove(&mut self, name: &str, user: &UserDirs) -> Result<Kind> {
        let kind = self.registry.remove(name)?;
        if UserConfig::path(user).is_file() {
            let is_it =
                |value: &Value| value.as_str().or_else(|| value.as_inline_table()?.get("name")?.as_str()) == Some(name);
            edit(&UserConfig::path(user), kind, |values| values.retain(|value| !is_it(value)))?;
        }
        Ok(kind)
    }

    pub fn regrant(
        &mut self,
        name_or_file: &str,
        change: impl FnOnce(&Grants, &Grants) -> Grants,
    ) -> Result<Inspection> {
        let component = self.find(name_or_file)?;
        let grants = self.registry.regrant(component.package.sha256, |now| change(now, &component.package.asks()))?;
        Ok(Component { grants, ..component }.into())
    }

    /// Writes the choice into the user's config, or with `project`, into that folder's. A built-in provider stands
    /// for no other providers.
    pub async fn choose(&mut self, component: Component, user: &UserDirs, project: Option<&Path>) -> Result<Selection> {
        self.sandbox.check(&component).await?;
        let (kind, origin) = (component.package.kind, component.origin);
        let config = project.map_or_else(|| Ok(UserConfig::path(user)), ProjectConfig::path)?;
        let pinned = |key: &str, value: &str| {
            Value::from(InlineTable::from_iter([(key, value), ("sha256", &component.package.sha256.to_string())]))
        };
        let inside = RepoPath::within(&config.with_file_name(""), &files::resolve_links(component.name.as_ref()));
        let mut name = component.name.clone();
        if origin == Origin::File && (project.is_none() || inside.is_none()) {
            let is_chosen = |name: &str| self.selected(kind).iter().any(|(_, it)| it.name == name);
            let is_update = component.package.manifest.as_ref().is_some_and(|manifest| is_chosen(&manifest.name));
            name = self.registry.add(&component, None, is_update)?.name;
        }
        let value = match inside.filter(|_| origin == Origin::File && project.is_some()) {
            Some(file) => pinned("file", file.as_str()),
            None if project.is_some() && origin != Origin::BuiltIn => pinned("name", &name),
            None => name.as_str().into(),
        };
        edit(&config, kind, |values| {
            let subject = |value: &Value| {
                let named = || value.as_inline_table()?.iter().find(|(key, _)| *key != "sha256")?.1.as_str();
                value.as_str().or_else(named).map(String::from)
            };
            values.retain(|old| {
                kind == Kind::CapabilityProvider && origin != Origin::BuiltIn && subject(old) != subject(&value)
            });
            values.push(value);
        })?;
        let by_project =
            self.chosen.get(&kind).is_some_and(|chosen| chosen.iter().any(|(by, _)| *by == Chooser::Project));
        let is_overridden = project.is_none() && by_project && kind != Kind::CapabilityProvider;
        Ok(Selection { name, kind, config, overridden_by: is_overridden.then_some(Chooser::Project) })
    }
}

/// Changes one key of `[components]`.
fn edit(path: &Path, kind: Kind, change: impl FnOnce(&mut Vec<Value>)) -> Result<()> {
    crate::config::edit(path, |document| {
        let given = document.get("components").and_then(|section| section.get(kind.name()));
        let mut values = match given.cloned().map(Item::into_value) {
            Some(Ok(Value::Array(values))) => values.into_iter().collect(),
            Some(Ok(value)) => vec![value],
            _ => Vec::new(),
        };
        let before: Vec<String> = values.iter().map(Value::to_string).collect();
        change(&mut values);
        if values.iter().map(Value::to_string).eq(before) {
            return Ok(());
        }
        let section = document.entry("components").or_insert_with(toml_edit::table);
        let section = section.as_table_like_mut().context("`components` must be a section")?;
        match values.last() {
            None => section.remove(kind.name()),
            Some(_) if kind == Kind::CapabilityProvider => {
                section.insert(kind.name(), toml_edit::value(Array::from_iter(values)))
            }
            Some(value) => section.insert(kind.name(), toml_edit::value(value.clone())),
        };
        Ok(())
    })
}
