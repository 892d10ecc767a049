//! `ues component use`, which writes a choice into a config file and keeps the rest as it was written.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use toml_edit::{Array, ArrayOfTables, InlineTable, Item, Table, Value};
use ues_core::RepoPath;
use ues_plugins::{Component, Kind, Origin, Shown, gate};
use ues_workspace::{UserDirs, files};

use super::{Chooser, Components};
use crate::config::{ProjectConfig, UserConfig};

/// How a component is to be chosen.
#[derive(Default)]
pub struct Order<'a> {
    /// The folder whose project's config gets it, instead of the user's.
    pub project: Option<&'a Path>,
    /// Names and values, as they were typed.
    pub settings: &'a [(String, String)],
    pub is_optional: bool,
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

/// The name or the file that an entry chooses.
pub(super) fn subject(entry: &Item) -> Option<&str> {
    entry.as_str().or_else(|| entry.get("name").or(entry.get("file"))?.as_str())
}

impl Order<'_> {
    pub fn config(&self, user: &UserDirs) -> Result<PathBuf> {
        self.project.map_or_else(|| Ok(UserConfig::path(user)), ProjectConfig::path)
    }

    /// `earlier` ones, with those that are given now.
    fn settings(&self, component: &Component, mut earlier: toml::Table) -> toml::Table {
        for (name, _) in self.settings {
            let words = Vec::from_iter(self.settings.iter().filter(|it| it.0 == *name).map(|it| it.1.as_str()));
            let declared = component.package.settings().get(name);
            earlier.insert(name.clone(), declared.map_or(words.clone().into(), |it| it.typed(&words)));
        }
        earlier
    }
}

impl Components {
    /// Of the kinds that add up, a built-in that a run always has stands for no others.
    pub async fn choose(&mut self, component: Component, user: &UserDirs, order: &Order<'_>) -> Result<Selection> {
        self.sandbox.check(&component).await?;
        let (kind, origin, sha256) = (component.package.kind, component.origin, component.package.sha256);
        let (config, is_project) = (order.config(user)?, order.project.is_some());
        let inside = RepoPath::within(&config.with_file_name(""), &files::resolve_links(component.name.as_ref()));
        // What has been published is fetched by the team, and need not be committed.
        let source = self.registry.source(sha256).map(String::from).filter(|_| is_project);
        let file = inside.filter(|_| origin == Origin::File && is_project && source.is_none());
        let own_name = component.package.manifest.as_ref().filter(|_| origin == Origin::File).map(|it| it.name.clone());
        let meant = file.as_ref().map(ToString::to_string).or(own_name).unwrap_or(component.name.clone());
        let earlier =
            self.choices().find(|(_, it)| it.origin == config && it.subject() == meant).map(|(_, it)| it.clone());
        let settings = order.settings(&component, earlier.as_ref().map(|it| it.settings.clone()).unwrap_or_default());
        let set = component.clone().set(&settings)?;
        if kind == Kind::Gate && origin == Origin::BuiltIn {
            gate::rehearse(&self.sandbox, &set, &Shown::Sample(&[])).await?;
        }

        let mut name = component.name.clone();
        if origin == Origin::File && file.is_none() {
            let is_update = self.choices().any(|(_, it)| it.subject() == meant);
            name = self.registry.add(&component, None, is_update)?.name;
        }
        let mut entry = InlineTable::from_iter([file.map_or(("name", name.clone()), |it| ("file", it.to_string()))]);
        entry.extend((is_project && origin != Origin::BuiltIn).then(|| ("sha256", sha256.to_string())));
        entry.extend(source.map(|source| ("source", source)));
        entry.extend((order.is_optional || earlier.is_some_and(|it| it.optional)).then_some(("optional", true)));
        if !settings.is_empty() {
            entry.insert("settings", toml::Value::Table(settings).to_string().parse()?);
        }
        let entry = Item::Value(if entry.len() == 1 { name.as_str().into() } else { entry.into() });
        let joins = kind.adds_up() && (origin != Origin::BuiltIn || kind == Kind::Gate);
        edit(&config, kind, |entries| {
            entries.retain(|_| joins);
            match entries.iter_mut().find(|old| subject(old) == subject(&entry)) {
                Some(old) => *old = renewed(old, entry),
                None => entries.push(entry),
            }
        })?;
        let by_project = self.chosen.get(&kind).is_some_and(|all| all.iter().any(|(by, _)| *by == Chooser::Project));
        let is_overridden = !is_project && by_project && !kind.adds_up();
        Ok(Selection { name, kind, config, overridden_by: is_overridden.then_some(Chooser::Project) })
    }

    /// Takes a choice out of a config, even if its component cannot be had. Says whether there was one.
    pub fn unchoose(&self, name_or_file: &str, config: &Path) -> Result<bool> {
        let meant = name_or_file.trim_start_matches("./");
        let kinds = self.written.iter().filter(|(_, it)| it.origin == config && it.subject() == meant).map(|it| it.0);
        kinds
            .clone()
            .try_for_each(|kind| edit(config, kind, |entries| entries.retain(|it| subject(it) != Some(meant))))?;
        Ok(kinds.count() > 0)
    }
}

fn table(entry: Item) -> Table {
    match entry.as_str() {
        Some(name) => Table::from_iter([("name", name)]),
        None => entry.into_table().unwrap_or_default(),
    }
}

/// With the comment that stood above the `old` one.
fn renewed(old: &Item, new: Item) -> Item {
    let Some(old) = old.as_table() else { return new };
    let mut new = table(new);
    new.decor_mut().clone_from(old.decor());
    old.position().into_iter().for_each(|at| new.set_position(at));
    Item::Table(new)
}

/// Changes one key of `[components]`.
fn edit(path: &Path, kind: Kind, change: impl FnOnce(&mut Vec<Item>)) -> Result<()> {
    crate::config::edit(path, |document| {
        let given = document.get("components").and_then(|section| section.get(kind.name())).cloned();
        let is_inline =
            document.get("components").is_some_and(Item::is_value) || given.as_ref().is_some_and(Item::is_array);
        let mut entries = match given {
            Some(Item::Value(Value::Array(values))) => values.into_iter().map(Item::Value).collect(),
            Some(Item::ArrayOfTables(tables)) => tables.into_iter().map(Item::Table).collect(),
            given => Vec::from_iter(given),
        };
        let shown = |entries: &[Item]| format!("{entries:?}");
        let before = shown(&entries);
        change(&mut entries);
        if shown(&entries) == before {
            return Ok(());
        }
        let section = document.entry("components").or_insert_with(toml_edit::table);
        section.as_table_mut().into_iter().for_each(|it| it.set_implicit(true));
        let section = section.as_table_like_mut().context("`components` must be a section")?;
        match entries.last() {
            None => section.remove(kind.name()),
            Some(entry) if !kind.adds_up() => section.insert(kind.name(), entry.clone()),
            Some(_) if is_inline || entries.iter().all(Item::is_str) => {
                let values = entries.into_iter().filter_map(|entry| entry.into_value().ok());
                section.insert(kind.name(), toml_edit::value(Array::from_iter(values)))
            }
            Some(_) => {
                section.remove(kind.name());
                section.insert(kind.name(), ArrayOfTables::from_iter(entries.into_iter().map(table)).into())
            }
        };
        Ok(())
    })
}
