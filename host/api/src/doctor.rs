//! Whether this machine has what a run needs.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use serde::Serialize;
use ues_agents::{Abilities, Pi};
use ues_core::text::listed;
use ues_core::{Grant, Problem};
use ues_solve::Environment;
use ues_solve::config::UserConfig;
use ues_workspace::enclosure::{Enclosure, Gap};
use ues_workspace::process::{Confinement, Loopback};
use ues_workspace::view::{BackendKind, Choice, Views};
use ues_workspace::{Store, Workspace, git};

use crate::install::Installer;

#[derive(Serialize)]
pub struct Finding {
    pub name: &'static str,
    pub ok: bool,
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

#[derive(Serialize)]
pub struct Diagnosis {
    pub ok: bool,
    pub confinement: Confined,
    /// The protections that this machine cannot give.
    pub gaps: BTreeSet<Gap>,
    /// `None` where no view can be made.
    pub views: Option<BackendKind>,
    /// Of the model, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub abilities: Option<Abilities>,
    pub checks: Vec<Finding>,
}

/// What keeps commands from writing outside the project.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Confined {
    Landlock,
    /// Mounts alone, or macOS's sandbox.
    System,
    /// Nothing does. What they write inside it is dropped with their view.
    Undo,
}

/// Tries a view of the project that we are in, or else of an empty one.
fn views(environment: &Environment) -> Result<Choice> {
    let (scratch, user) = (tempfile::tempdir()?, &environment.user);
    let Ok(workspace) = Workspace::open(".".as_ref(), user) else {
        git::init(scratch.path())?;
        let empty = Workspace::open(scratch.path(), user)?;
        let choice = Views::new(&Store::open(&empty)?, &environment.supervisor)?.choice();
        empty.forget();
        return choice;
    };
    Views::new(&Store::open(&workspace)?, &environment.supervisor)?.choice()
}

fn confinement(environment: &Environment) -> (Confined, BTreeSet<Gap>, Result<String>) {
    let workspace = Workspace::open(".".as_ref(), &environment.user).ok();
    let permissions = ues_solve::grants::permissions(environment, workspace.as_ref()).unwrap_or_default();
    let loopback = Loopback::private(&environment.supervisor);
    let (gaps, grants) = (Enclosure::gaps(&loopback), permissions.grants());
    let (kind, mut said) = match gaps.contains(&Gap::Writes) {
        _ if permissions.is_off => return (Confined::Undo, gaps, Ok("turned off in config.toml".into())),
        true => (Confined::Undo, "none".to_owned()),
        false if cfg!(target_os = "linux") && Confinement::available() => (Confined::Landlock, "Landlock".into()),
        false => (Confined::System, "by the system".into()),
    };
    said += &match gaps.is_empty() {
        true => " and namespaces: commands have no network, no credentials, and write only in a private copy".into(),
        false => format!(
            ", and {}; as you accepted, a command can {}",
            loopback.why_not(),
            listed(gaps.iter().map(|it| it.lets()))
        ),
    };
    if !grants.is_empty() {
        said += &format!(". Allowed here: {}", listed(&grants));
    }
    let missing: Vec<_> = grants.iter().filter_map(Grant::path).filter(|path| !path.exists()).collect();
    if !missing.is_empty() {
        said += &format!(". Of no use until you create it: {}", listed(missing.iter().map(|it| it.display())));
    }
    (kind, gaps, permissions.check_gaps(&loopback).map(|()| said).map_err(Into::into))
}

pub(crate) fn finding(name: &'static str, result: Result<String>) -> Finding {
    match result {
        Ok(detail) => Finding { name, ok: true, detail, hint: None },
        Err(error) => Finding {
            name,
            ok: false,
            detail: format!("{error:#}"),
            hint: error.downcast_ref::<Problem>().map(|problem| problem.hint.clone()),
        },
    }
}

fn node_version() -> Result<String> {
    let printed =
        std::process::Command::new("node").arg("--version").output().map(|output| output.stdout).unwrap_or_default();
    let version = String::from_utf8_lossy(&printed).trim().trim_start_matches('v').to_owned();
    if version.split('.').filter_map(|part| part.parse::<u32>().ok()).lt([22, 19]) {
        let message =
            if version.is_empty() { "Node is not on PATH".into() } else { format!("Node {version} is too old for Pi") };
        bail!(Problem::new("no-node", message, "install Node 22.19 or later"));
    }
    Ok(version)
}

/// `ues run` works without the package, but not beside a wrong one.
fn package(environment: &Environment) -> Result<String> {
    match Installer::new(environment)?.status()?.problem {
        None => Ok("Pi has /ues-run, in this version".into()),
        Some(problem) if problem.code == "not-installed" => {
            Ok("not installed, and optional; `ues install` adds /ues-run to Pi".into())
        }
        Some(problem) => bail!(problem),
    }
}

pub async fn diagnose(environment: &Environment, model: Option<String>) -> Diagnosis {
    let (of_model, abilities) = crate::abilities::examine(environment, model).await;
    let config = UserConfig::load(&environment.user);
    let (confinement, gaps, of_confinement) = confinement(environment);
    let views = views(environment);
    let backend = views.as_ref().ok().map(|choice| choice.backend);
    let mut checks = vec![
        finding("git", git::version()),
        finding("node", node_version()),
        finding("pi", Pi::find().and_then(|pi| pi.version())),
        finding("package", package(environment)),
        finding("config", config.map(|_| environment.user.config.join("config.toml").display().to_string())),
        finding("views", views.map(|Choice { backend, why }| format!("{backend}, since {why}"))),
        finding("confinement", of_confinement),
        finding(
            "browser",
            Ok(ues_solve::browser::program(&environment.user).map_or_else(
                |why| format!("{why}, which only tasks about pages need"),
                |path| path.display().to_string(),
            )),
        ),
    ];
    checks.splice(3..3, of_model);
    Diagnosis { ok: checks.iter().all(|check| check.ok), confinement, gaps, views: backend, abilities, checks }
}
