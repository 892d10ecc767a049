//! Finds a project's pages, and the browser to look at them with.

use std::path::PathBuf;

use anyhow::Result;
use ues_browser::App;
use ues_browser::tools::Toolbox;
use ues_core::RepoPath;
use ues_lang::{Project, package_manager};
use ues_workspace::UserDirs;

use crate::config::{ProjectConfig, UserConfig};

pub fn program(user: &UserDirs) -> Result<PathBuf> {
    ues_browser::find(UserConfig::load(user)?.browser.program.as_deref())
}

pub fn toolbox(user: &UserDirs) -> Toolbox {
    Toolbox::new(&user.pi().join("mcp.json"))
}

/// The project's pages, with the folder in which their commands run.
pub fn app(project: &Project, config: &ProjectConfig, task: &str) -> Result<Option<(App, RepoPath)>> {
    let files = project.files;
    let dirs = if config.has_browser { vec![config.dir.clone()] } else { files.focus().and_above().collect() };
    for dir in dirs {
        if let Some(app) = config.browser.app(&dir.under(files.root()), package_manager(project, &dir), task)? {
            return Ok(Some((app, dir)));
        }
    }
    Ok(None)
}
