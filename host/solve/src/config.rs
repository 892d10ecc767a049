//! The user's `config.toml`, and a project's `.ues.toml`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use ues_browser::Login;
use ues_core::{Problem, RepoPath, Tree};
use ues_lang::{Check, Project, Settings};
use ues_workspace::process::Confinement;
use ues_workspace::{RealPath, UserDirs, Workspace, files};

use crate::components::Choices;

const MAX_CONFIG_BYTES: u64 = 256 * 1024;
const PROJECT_FILE: &str = ".ues.toml";

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct UserConfig {
    confinement: ConfinementConfig,
    pub browser: BrowserConfig,
    #[serde(skip)]
    pub components: Choices,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct ConfinementConfig {
    enabled: Option<bool>,
    writable: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct BrowserConfig {
    /// It runs unconfined, which is why no project can name it.
    pub program: Option<PathBuf>,
}

impl UserConfig {
    pub fn path(user: &UserDirs) -> PathBuf {
        user.config.join("config.toml")
    }

    pub fn load(user: &UserDirs) -> Result<Self> {
        let path = Self::path(user);
        let (table, components) = read(&path)?;
        Ok(Self { components, ..parse(&path, table)? })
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
    /// The folder of the file.
    pub dir: RepoPath,
    pub checks: Settings,
    pub browser: ues_browser::Settings,
    /// Whether the file has that section.
    pub has_browser: bool,
    pub components: Choices,
}

impl ProjectConfig {
    /// The nearest file at or above `dir` in its repository, or else where one would go.
    pub fn path(dir: &Path) -> Result<PathBuf> {
        let Some(root) = ues_workspace::root_of(dir) else {
            bail!(Problem::new(
                "not-a-repository",
                format!("{} is not inside a Git repository", dir.display()),
                "run this in the project"
            ));
        };
        let dir = dir.real()?;
        let mut files =
            dir.ancestors().take_while(|folder| folder.starts_with(&root)).map(|folder| folder.join(PROJECT_FILE));
        Ok(files.find(|file| file.exists()).unwrap_or(root.join(PROJECT_FILE)))
    }

    pub fn load(workspace: &Workspace) -> Result<Self> {
        Self::find(&workspace.path(workspace.focus()), workspace.user())
    }

    /// The checks that a run would use in the working tree as it is.
    pub fn checks_in(workspace: &Workspace, tree: &Tree) -> Result<Vec<Check>> {
        let (config, project) = (Self::load(workspace)?, Project::new(workspace, tree));
        let mut checks = project.checks(&[], &config.checks, &config.dir)?;
        checks.retain(|check| project.has_tests(check));
        Ok(checks)
    }

    /// The signed-in state of the project around `dir`, if it has one.
    pub fn login(&self, dir: &Path) -> Result<Option<Login>> {
        let file = ues_workspace::root_of(dir).and_then(|root| self.browser.login_file(&self.dir.under(&root)));
        file.as_deref().map(Login::read).transpose()
    }

    /// Empty outside a repository.
    pub fn find(dir: &Path, user: &UserDirs) -> Result<Self> {
        let Some(root) = ues_workspace::root_of(dir) else { return Ok(Self::default()) };
        let path = Self::path(dir)?;
        let (mut table, components) = read(&path)?;
        let browser = table.remove("browser");
        let only_users = [
            ("confinement", format!("move that section to {}", UserConfig::path(user).display())),
            ("grants", "remove that section; each user grants with `ues component grant`".into()),
        ];
        if let Some((section, hint)) = only_users.into_iter().find(|(section, _)| table.contains_key(*section)) {
            bail!(Problem::new(
                "bad-config",
                format!("{} has [{section}], which only the user can set", path.display()),
                hint
            ));
        }
        Ok(Self {
            dir: RepoPath::within(&root, &path).unwrap_or_default().parent(),
            checks: parse(&path, table)?,
            has_browser: browser.is_some(),
            browser: browser
                .map(|it| it.try_into().map_err(|why| invalid(&path, format!("in [browser], {why}"))))
                .transpose()?
                .unwrap_or_default(),
            components,
        })
    }
}

/// A file's `[components]`, and the rest of it. Both are empty when there is no file.
fn read(path: &Path) -> Result<(toml::Table, Choices)> {
    let text = if path.exists() { files::read_text(path, MAX_CONFIG_BYTES)? } else { String::new() };
    let mut table: toml::Table = text.parse().map_err(|error| invalid(path, error))?;
    let components = Choices::parse(table.remove("components"), path).map_err(|why| invalid(path, why))?;
    Ok((table, components))
}

fn parse<T: DeserializeOwned>(path: &Path, table: toml::Table) -> Result<T> {
    Ok(table.try_into().map_err(|error| invalid(path, error))?)
}

fn invalid(path: &Path, why: impl ToString) -> Problem {
    let message = format!("{} is invalid: {}", path.display(), why.to_string().trim_end());
    Problem::new("bad-config", message, "correct it; docs/configuration.md lists every key")
}
