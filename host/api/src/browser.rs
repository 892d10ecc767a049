//! `ues browser`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use ues_browser::{Chromium, Order, Serving, Visit};
use ues_core::{Digest, Problem};
use ues_lang::Project;
use ues_solve::Environment;
use ues_solve::browser::{app, program, toolbox};
use ues_solve::config::ProjectConfig;
use ues_workspace::{RealPath, Workspace, files};

#[derive(Serialize)]
pub struct Availability {
    pub available: bool,
    pub detail: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Playwright {
    /// Whether the project has it as a dependency. UES does not need it.
    pub available: bool,
    /// The servers in Pi's `mcp.json` whose tools a model can get.
    pub mcp_servers: Vec<String>,
}

#[derive(Serialize)]
pub struct Site {
    pub url: Option<String>,
    pub serving: Serving,
    pub pages: Vec<String>,
}

/// The output of `ues browser capability`.
#[derive(Serialize)]
pub struct Capability {
    pub chromium: Availability,
    pub playwright: Playwright,
    pub storybook: bool,
    /// What a run would look at.
    pub site: Option<Site>,
}

pub fn capability(workspace: &Workspace) -> Result<Capability> {
    let (tree, found) = (workspace.tree()?, program(workspace.user()));
    let project = Project::new(workspace, &tree);
    let site = app(&project, &ProjectConfig::load(workspace)?, "")?.map(|(app, _)| Site {
        pages: app.pages.iter().map(|page| page.name().into()).collect(),
        url: app.url.map(Into::into),
        serving: app.serving,
    });
    let manifests = workspace.focus().and_above().map(|dir| workspace.path(&dir.join("package.json")));
    let manifests: String = manifests.filter_map(|file| files::read_text(&file, 1 << 20).ok()).collect();
    Ok(Capability {
        chromium: Availability {
            available: found.is_ok(),
            detail: found.map_or_else(|error| format!("{error:#}"), |path| path.display().to_string()),
        },
        playwright: Playwright {
            available: ["\"playwright\"", "\"playwright-core\"", "\"@playwright/test\""]
                .iter()
                .any(|it| manifests.contains(it)),
            mcp_servers: toolbox(workspace.user()).server_names(),
        },
        storybook: manifests.contains("\"@storybook/") || manifests.contains("\"storybook\""),
        site,
    })
}

/// One look at any address, signed in as the project in `dir` says where that is on this machine.
pub async fn inspect(environment: &Environment, dir: &Path, order: Order<'_>) -> Result<Visit> {
    let login = ProjectConfig::find(dir, &environment.user)?.login(dir)?.filter(|_| ues_browser::is_local(&order.url));
    let order = Order { login: login.as_ref(), ..order };
    let mut browser = Chromium::launch(&program(&environment.user)?, &environment.supervisor, None).await?;
    let seen = ues_browser::visit(&mut browser, &order).await;
    browser.close().await;
    let seen = seen?;
    let Some(why) = &seen.failure else { return Ok(seen) };
    let hint = match () {
        () if why.contains("net::") => "check the address, and that its server is running",
        () if why.contains("selector") => "give a CSS selector, or text= and some words",
        () => "raise --timeout-ms, or look for a request or a script that never ends",
    };
    Err(Problem::new("page-failed", format!("{} cannot be inspected: {why}", order.url), hint).into())
}

/// Writes a visit's screenshot to `file`, or else into the cache of the project around `dir`.
pub fn save_screenshot(seen: &Visit, file: Option<PathBuf>, dir: &Path) -> Result<PathBuf> {
    let file = match file {
        Some(file) => std::path::absolute(file)?,
        None => files::state_dir(&ues_workspace::root_of(dir).unwrap_or(dir.real()?), "cache", "browser-v1")?
            .join(format!("{}.png", Digest::of(&seen.screenshot).short())),
    };
    files::rewrite(&file, &seen.screenshot).map(|()| file)
}
