//! The user's `config.toml`, and a project's `.ues.toml`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use ues_verify::Settings;
use ues_workspace::process::Confinement;
use ues_workspace::{Problem, RepoPath, UserDirs, Workspace, text};

const MAX_CONFIG_BYTES: u64 = 256 * 1024;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct UserConfig {
    confinement: ConfinementConfig,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct ConfinementConfig {
    enabled: Option<bool>,
    writable: Vec<String>,
}

impl UserConfig {
    pub fn load(user: &UserDirs) -> Result<Self> {
        read(&user.config.join("config.toml"))?.map_or_else(|| Ok(Self::default()), |(path, table)| parse(&path, table))
    }

    pub fn wants_confinement(&self) -> bool {
        self.confinement.enabled != Some(false)
    }

    /// The extra folders that commands may write, or `None` where commands are not confined.
    pub fn writable(&self, user: &UserDirs) -> Option<Vec<PathBuf>> {
        let resolve = |path: &String| user.home.join(path.strip_prefix("~/").unwrap_or(path));
        (self.wants_confinement() && Confinement::available())
            .then(|| self.confinement.writable.iter().map(resolve).collect())
    }
}

#[derive(Debug, Default)]
pub struct ProjectConfig {
    /// The folder of the file, which is the nearest one at or above the user's folder.
    pub dir: RepoPath,
    pub checks: Settings,
}

impl ProjectConfig {
    pub fn load(workspace: &Workspace) -> Result<Self> {
        for dir in workspace.focus().and_above() {
            let Some((path, table)) = read(&workspace.path(&dir.join(".ues.toml")))? else { continue };
            if table.contains_key("confinement") {
                let hint = format!("move that section to {}", workspace.user().config.join("config.toml").display());
                bail!(Problem::new(
                    "bad-config",
                    format!("{} has [confinement], which only the user can set", path.display()),
                    hint
                ));
            }
            return Ok(Self { dir, checks: parse(&path, table)? });
        }
        Ok(Self::default())
    }
}

fn read(path: &Path) -> Result<Option<(PathBuf, toml::Table)>> {
    if !path.exists() {
        return Ok(None);
    }
    let table = text::read(path, MAX_CONFIG_BYTES)?.parse().map_err(|error| invalid(path, error))?;
    Ok(Some((path.to_owned(), table)))
}

fn parse<T: DeserializeOwned>(path: &Path, table: toml::Table) -> Result<T> {
    Ok(table.try_into().map_err(|error| invalid(path, error))?)
}

fn invalid(path: &Path, error: toml::de::Error) -> Problem {
    Problem::new(
        "bad-config",
        format!("{} is invalid: {}", path.display(), error.to_string().trim_end()),
        "correct it; docs/configuration.md lists every key",
    )
}
