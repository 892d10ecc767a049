//! `ues allow`: what one project's commands may use for good.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use ues_core::Grant;
use ues_solve::config::UserConfig;
use ues_solve::{Environment, grants};
use ues_workspace::Workspace;
use ues_workspace::enclosure::Gap;
use ues_workspace::process::Loopback;

#[derive(Serialize)]
pub struct Allowed {
    pub project: PathBuf,
    /// Its own, and those for every project.
    pub allow: BTreeSet<Grant>,
    /// The protections that the user has agreed to go without on this machine.
    pub accepted: BTreeSet<Gap>,
    pub config: PathBuf,
}

/// Adds `given` to the user's config, or takes them out. With none it changes nothing.
pub fn allow(environment: &Environment, workspace: &Workspace, given: &[Grant], is_removal: bool) -> Result<Allowed> {
    let given: Vec<Grant> = given.iter().map(|grant| grants::typed(grant, &environment.user)).collect();
    match is_removal {
        _ if given.is_empty() => {}
        true => grants::remove(workspace, &given)?,
        false => grants::save(workspace, &Loopback::private(&environment.supervisor), &given)?,
    }
    let (permissions, config) =
        (grants::permissions(environment, Some(workspace))?, UserConfig::path(&environment.user));
    Ok(Allowed {
        project: workspace.state_root().into(),
        allow: permissions.grants(),
        accepted: permissions.accepted,
        config,
    })
}
