//! The host's own providers, and `ues capability-fabric`.

use anyhow::Result;
use serde::Serialize;
use ues_agents::Pi;
use ues_plugins::fabric::{self, CAPABILITIES, Fabric, Native, Standing, Status};
use ues_plugins::provider::{Capability, Health};
use ues_workspace::Workspace;

use crate::components::Components;

fn health<T>(probe: Result<T>) -> Health {
    probe.map_or_else(|error| Health::Unavailable(format!("{error:#}")), |_| Health::Healthy)
}

fn on_path(name: &str) -> Health {
    if which::which(name).is_ok() { Health::Healthy } else { Health::Unavailable(format!("`{name}` is not on PATH")) }
}

pub async fn open(components: &Components, workspace: &Workspace) -> Result<Fabric> {
    let native = |id, capability, probe: Box<dyn Fn() -> Health>| Native { id, capability, serves: true, probe };
    let writable = || {
        let workspace = workspace.clone();
        Box::new(move || health(workspace.state_dir("cache", "").and_then(|cache| Ok(tempfile::tempfile_in(cache)?))))
    };
    let user = workspace.user().clone();
    let natives = vec![
        native("ues-index", Capability::CodeSearch, Box::new(|| Health::Healthy)),
        native("ues-reversible-compactor", Capability::OutputCompaction, Box::new(|| Health::Healthy)),
        native("ues-evidence-store", Capability::Evidence, writable()),
        native("ues-memory", Capability::Memory, writable()),
        native("ues-filesystem", Capability::Filesystem, writable()),
        native("git", Capability::Git, Box::new(|| health(ues_workspace::git::version()))),
        native("pi", Capability::AgentHost, Box::new(|| health(Pi::find()))),
        native("chromium", Capability::Browser, Box::new(move || health(crate::browser::program(&user)))),
        Native { serves: false, ..native("gh", Capability::Github, Box::new(|| on_path("gh"))) },
    ];
    Fabric::new(&components.sandbox, workspace, natives, &components.providers()?).await
}

#[derive(Serialize)]
pub struct Row<'a> {
    pub capability: &'static str,
    pub selected: Option<&'a str>,
    pub status: Status,
    pub fallbacks: Vec<&'a str>,
    pub providers: Vec<Standing<'a>>,
}

pub async fn row<'a>(components: &Components, fabric: &'a Fabric, capability: Capability) -> Result<Row<'a>> {
    let providers = fabric.rank(&components.sandbox, capability).await?;
    let mut usable = providers.iter().filter(|it| it.status.is_usable());
    let primary = usable.next();
    Ok(Row {
        capability: fabric::name(capability),
        selected: primary.map(|it| it.id),
        status: primary.map_or(Status::Unavailable, |it| it.status),
        fallbacks: usable.map(|it| it.id).collect(),
        providers,
    })
}

#[derive(Serialize)]
pub struct Overview<'a> {
    pub capabilities: Vec<&'static str>,
    pub rows: Vec<Row<'a>>,
}

pub async fn overview<'a>(components: &Components, fabric: &'a Fabric) -> Result<Overview<'a>> {
    let mut rows = Vec::new();
    for (capability, _) in CAPABILITIES {
        rows.push(row(components, fabric, capability).await?);
    }
    Ok(Overview { capabilities: CAPABILITIES.map(|(_, name)| name).into(), rows })
}
