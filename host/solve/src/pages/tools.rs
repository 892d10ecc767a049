//! The browser tools of models, and the server behind them.

use std::rc::Rc;

use anyhow::Result;
use serde_json::{Map, Value};
use tempfile::TempDir;
use ues_agents::{ToolResult, ToolSpec};
use ues_browser::Site;
use ues_browser::tools::{Offer, Setting, Toolbox};
use ues_core::{Fingerprint, RepoPath};
use ues_verify::Commands;
use ues_workspace::view::Launcher;

use super::Lookout;
use crate::crew::Workbench;

pub struct BrowserTools {
    lookout: Rc<Lookout>,
    dir: RepoPath,
    toolbox: Toolbox,
    /// The server behind a conversation's tools, with the tree that it was started on.
    site: Option<(Site, Fingerprint)>,
    scratch: TempDir,
    commands: Commands,
}

fn setting<'a>(lookout: &'a Lookout, scratch: &'a TempDir, commands: &'a Commands) -> Setting<'a> {
    let (browser, login_file) = (&lookout.surveyor.program, lookout.surveyor.app.login_file.as_deref());
    Setting {
        supervisor: commands.supervisor(),
        scratch: scratch.path(),
        browser,
        loopback: commands.enclosure.loopback(),
        login_file,
    }
}

impl BrowserTools {
    pub fn new(lookout: Rc<Lookout>, dir: RepoPath, commands: &Commands) -> Result<Self> {
        Ok(Self {
            lookout,
            dir,
            toolbox: crate::browser::toolbox(commands.workspace().user()),
            site: None,
            scratch: tempfile::Builder::new().prefix("ues-mcp-").tempdir()?,
            commands: commands.clone(),
        })
    }

    pub async fn offer(&mut self, sees_images: bool, warn: &dyn Fn(&str)) -> Result<Vec<ToolSpec>> {
        let with = setting(&self.lookout, &self.scratch, &self.commands);
        let offers = self.toolbox.offer(&self.lookout.concerns, sees_images, &with, warn).await?;
        Ok(offers
            .into_iter()
            .map(|Offer { name, description, parameters }| ToolSpec { name, description, parameters })
            .collect())
    }

    async fn close_site(&mut self) {
        if let Some((site, _)) = self.site.take() {
            site.close().await;
        }
    }

    /// The parts of the result, as JSON. A page that is opened after an edit comes from a server that has seen it.
    pub async fn call(
        &mut self,
        (tool, arguments): (&str, Map<String, Value>),
        (workbench, tree): (&Workbench, Fingerprint),
        max_bytes: usize,
    ) -> Result<ToolResult> {
        if arguments.contains_key("url") && self.site.as_ref().is_some_and(|(_, started_on)| *started_on != tree) {
            self.close_site().await;
        }
        let (lookout, dir) = (Rc::clone(&self.lookout), self.dir.clone());
        let called = async {
            let (view, commands) = (workbench.view()?, &workbench.commands);
            let job = &|line: &str| {
                commands.confined(
                    view,
                    commands.job(view, line, &dir, commands.timeout()).for_check(),
                    workbench.scratch(),
                )
            };
            let launcher = Launcher { view, job, enclosure: &commands.enclosure };
            let url = match &self.site {
                Some((site, _)) => site.url.clone(),
                None => {
                    let (site, _) = self.site.insert((lookout.surveyor.open_site(launcher).await?, tree));
                    site.seed(&lookout.surveyor.app, launcher, commands.supervisor())
                        .await
                        .map(|()| site.url.clone())?
                }
            };
            let with = setting(&lookout, &self.scratch, &self.commands);
            self.toolbox.call(tool, arguments, &url, max_bytes, &with).await
        };
        let called = called.await;
        self.commands.supervisor().check_cancelled()?;
        Ok(called.map(|parts| Value::from(parts).to_string()).map_err(|error| format!("{error:#}")))
    }

    /// Ends all that a conversation's tools have started.
    pub async fn rest(&mut self) {
        self.toolbox.rest().await;
        self.close_site().await;
    }
}
