//! What the user has allowed a project's commands, by flag and in their own config.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use toml_edit::{Array, Item, Table};
use ues_core::Grant;
use ues_workspace::enclosure::{Enclosure, Permissions};
use ues_workspace::files::resolve_links;
use ues_workspace::process::Loopback;
use ues_workspace::{UserDirs, Workspace};

use crate::Environment;
use crate::config::{self, UserConfig};

/// A relative path is taken from `base`. A shell does not expand a `~` that follows `read:`.
fn resolved(path: &Path, base: &Path, user: &UserDirs) -> PathBuf {
    resolve_links(&path.strip_prefix("~").map_or_else(|_| base.join(path), |rest| user.home.join(rest)))
}

/// A grant as it was typed in the current folder.
pub fn typed(grant: &Grant, user: &UserDirs) -> Grant {
    grant.clone().map_path(|path| resolved(&path, &std::env::current_dir().unwrap_or_default(), user))
}

/// The key under which the config has the project's grants, if it has any.
fn key_of(config: &UserConfig, workspace: &Workspace) -> Option<String> {
    let is_it =
        |key: &&String| resolved(key.as_ref(), &workspace.user().home, workspace.user()) == workspace.state_root();
    config.projects.keys().find(is_it).cloned()
}

/// Those that the config has for this project alone.
pub fn saved(workspace: &Workspace) -> Result<BTreeSet<Grant>> {
    let config = UserConfig::load(workspace.user())?;
    let own = key_of(&config, workspace).into_iter().flat_map(|key| config.projects[&key].allow.clone());
    Ok(own.map(|grant| grant.map_path(|path| resolved(&path, workspace.state_root(), workspace.user()))).collect())
}

/// With no `workspace`, those that hold for every project.
pub fn permissions(environment: &Environment, workspace: Option<&Workspace>) -> Result<Permissions> {
    let (user, mut permissions) = (&environment.user, Permissions::default());
    let (config, from_home) = (UserConfig::load(user)?.confinement, |path: PathBuf| resolved(&path, &user.home, user));
    (permissions.is_off, permissions.accepted) = (config.enabled == Some(false), config.accepted);
    permissions.hidden = config.hidden.into_iter().map(from_home).collect();
    permissions
        .grant(config.writable.into_iter().map(Grant::Write).chain(config.allow).map(|it| it.map_path(from_home)));
    permissions.grant(environment.grants.iter().map(|grant| typed(grant, user)));
    permissions.grant(workspace.map(saved).transpose()?.unwrap_or_default());
    Ok(permissions)
}

fn section<'a>(item: &'a mut Item, name: &str) -> Result<&'a mut Item> {
    let mut new = Table::new();
    new.set_implicit(true);
    Ok(item.as_table_like_mut().context("a section of the config is no table")?.entry(name).or_insert(Item::Table(new)))
}

fn set_list(table: &mut Item, name: &str, values: impl Iterator<Item = String>) -> Result<()> {
    let (table, values) =
        (table.as_table_like_mut().context("a section of the config is no table")?, Array::from_iter(values));
    drop(if values.is_empty() { table.remove(name) } else { table.insert(name, toml_edit::value(values)) });
    Ok(())
}

fn rewrite(workspace: &Workspace, grants: &BTreeSet<Grant>, accepted: Option<Vec<String>>) -> Result<()> {
    let key = key_of(&UserConfig::load(workspace.user())?, workspace);
    let (has_project, key) =
        (key.is_some() || !grants.is_empty(), key.unwrap_or(workspace.state_root().display().to_string()));
    config::edit(&UserConfig::path(workspace.user()), |document| {
        if let Some(accepted) = accepted {
            set_list(section(document.as_item_mut(), "confinement")?, "accepted", accepted.into_iter())?;
        }
        if has_project {
            let project = section(section(document.as_item_mut(), "projects")?, &key)?;
            set_list(project, "allow", grants.iter().map(Grant::to_string))?;
        }
        Ok(())
    })
}

/// Weak confinement is saved for the machine, as the protections that it lacks now, so that a new gap is asked about.
pub fn save(workspace: &Workspace, loopback: &Loopback, new: &[Grant]) -> Result<()> {
    let mut grants = saved(workspace)?;
    grants.extend(new.iter().filter(|grant| **grant != Grant::WeakConfinement).cloned());
    let accepted = &UserConfig::load(workspace.user())?.confinement.accepted | &Enclosure::gaps(loopback);
    let accepted = new.contains(&Grant::WeakConfinement).then(|| accepted.iter().map(ToString::to_string).collect());
    rewrite(workspace, &grants, accepted)
}

pub fn remove(workspace: &Workspace, old: &[Grant]) -> Result<()> {
    let mut grants = saved(workspace)?;
    grants.retain(|grant| !old.contains(grant));
    rewrite(workspace, &grants, old.contains(&Grant::WeakConfinement).then(Vec::new))
}
