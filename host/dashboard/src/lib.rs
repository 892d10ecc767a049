//! The Control Center: one page that says what is happening in a project, and whether that can be trusted.

mod answers;
mod overview;
mod page;
mod platform;
mod server;

use std::path::{Path, PathBuf};

use anyhow::Result;
use ues_workspace::{Workspace, files};

use overview::{Overview, Window};
pub use platform::Platform;
pub use server::Server;

/// Writes the page as it is now, with its evidence inside, and returns its file.
pub fn write(workspace: &Workspace, platform: Platform, runs: usize, output: Option<&Path>) -> Result<PathBuf> {
    let overview = Overview::gather(workspace, platform, Window { runs, before: None })?;
    let output = output.map_or_else(|| workspace.state_dir("dashboard", ""), |it| Ok(std::path::absolute(it)?))?;
    let file = if output.extension().is_some_and(|it| it.eq_ignore_ascii_case("html")) {
        output
    } else {
        files::rewrite(&output.join("data.json"), &serde_json::to_vec_pretty(&overview)?)?;
        output.join("index.html")
    };
    files::rewrite(&file, page::render(&overview, &page::Evidence::embedded(workspace, &overview)).as_bytes())?;
    Ok(file)
}
