//! The user's `config.toml`, and a project's `.ues.toml`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use toml_edit::DocumentMut;
use ues_browser::Login;
use ues_core::{Grant, Kind, Problem, RepoPath, Tree, text};
use ues_lang::{Check, Project, Settings};
use ues_ledger::prune::StateLimits;
use ues_workspace::enclosure::Gap;
use ues_workspace::{RealPath, Store, UserDirs, Workspace, files};

use crate::components::Choices;

/// Limit: Input | `.ues.toml` or `config.toml` | {bytes} | Refused
const MAX_CONFIG_BYTES: u64 = 256 * 1024;
const PROJECT_FILE: &str = ".ues.toml";

/// Config: Your `config.toml`
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct UserConfig {
    /// What commands may reach in every project.
    pub(crate) confinement: ConfinementConfig,
    /// What they may reach in one project, by the path of its root.
    pub(crate) projects: BTreeMap<String, ProjectGrants>,
    /// Which browser looks at pages.
    pub browser: BrowserConfig,
    /// How much is kept of old runs.
    pub state: StateLimits,
    #[serde(skip)]
    pub components: Choices,
}

/// Config: Your `config.toml`: `[confinement]`
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct ConfinementConfig {
    /// `false` gives commands your files and your network. Variables and secrets are still withheld. Default: `true`.
    pub enabled: Option<bool>,
    /// Folders that every project's commands may write. One that does not exist is passed over, and `ues doctor` names
    /// it. Default: none.
    pub writable: Vec<PathBuf>,
    /// More places that no command sees. Default: none.
    pub hidden: Vec<PathBuf>,
    /// Grants for every project. Default: none.
    pub allow: Vec<Grant>,
    /// The protections that this machine lacks, and that you go without. `ues allow weak-confinement` writes it.
    /// Default: none.
    pub accepted: BTreeSet<Gap>,
}

/// Config: Your `config.toml`: `[projects."PATH"]`
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct ProjectGrants {
    /// Grants for the repository at that path. `ues allow` writes them. Default: none.
    pub allow: Vec<Grant>,
}

/// Config: Your `config.toml`: `[browser]`
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct BrowserConfig {
    /// The browser. It runs unconfined, which is why no project can name it. Default: a Chromium on PATH.
    pub program: Option<PathBuf>,
}

impl UserConfig {
    pub fn path(user: &UserDirs) -> PathBuf {
        user.config.join("config.toml")
    }

    pub fn text(user: &UserDirs) -> Result<String> {
        user.earlier_config.as_deref().map_or_else(|| read(&Self::path(user)), |text| Ok(text.into()))
    }

    pub fn load(user: &UserDirs) -> Result<Self> {
        let path = Self::path(user);
        let (table, components) = split(&Self::text(user)?, &path)?;
        Ok(Self { components, ..parse(&path, table)? })
    }
}

/// A project's `.ues.toml` as it was at some time. Where there was none, its text is empty.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConfigFile {
    pub path: RepoPath,
    text: String,
}

impl ConfigFile {
    fn around(dir: &Path, root: &Path) -> Result<Self> {
        let path = ProjectConfig::path(dir)?;
        Ok(Self { path: RepoPath::within(root, &path).unwrap_or_default(), text: read(&path)? })
    }

    pub fn now(workspace: &Workspace) -> Result<Self> {
        Self::around(&workspace.path(workspace.focus()), workspace.root())
    }

    /// One that Git ignores, or that lies outside the project, is in no tree, and is taken as it is now.
    pub fn in_tree(store: &Store, tree: &Tree) -> Result<Self> {
        let (workspace, now) = (store.workspace(), store.latest()?);
        for path in workspace.focus().and_above().map(|folder| folder.join(PROJECT_FILE)) {
            let mut source = Some(path.clone());
            if let Some(link) = tree.get(path.as_str()).filter(|entry| entry.kind == Kind::Link) {
                let target = workspace.path(&path.parent()).join(text::decode(&store.read(&path, link)?));
                source = RepoPath::within(workspace.root(), &target);
            }
            match source.as_ref().map(|it| (it, tree.get(it.as_str()))) {
                Some((source, Some(entry))) => {
                    let text = text::plain(&store.read(source, entry)?);
                    return Ok(Self {
                        text: text.ok_or_else(|| invalid(&workspace.path(&path), "it is not text"))?,
                        path,
                    });
                }
                Some((source, None)) if now.has_file(source.as_str()) || !workspace.path(source).exists() => {}
                _ => return Ok(Self { text: read(&workspace.path(&path))?, path }),
            }
        }
        Ok(Self { path: RepoPath::new(PROJECT_FILE), text: String::new() })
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

    /// As `file` has it, with the components that are files of the project as `tree` has them.
    pub fn of(file: &ConfigFile, store: &Store, tree: &Tree) -> Result<Self> {
        let mut config = Self::parse(file, store.workspace().root(), store.workspace().user())?;
        config.components.read_from(store, tree);
        Ok(config)
    }

    /// The signed-in state of the project around `dir`, if it has one.
    pub fn login(&self, dir: &Path) -> Result<Option<Login>> {
        let file = ues_workspace::root_of(dir).and_then(|root| self.browser.login_file(&self.dir.under(&root)));
        file.as_deref().map(Login::read).transpose()
    }

    /// Empty outside a repository.
    pub fn find(dir: &Path, user: &UserDirs) -> Result<Self> {
        let Some(root) = ues_workspace::root_of(dir) else { return Ok(Self::default()) };
        Self::parse(&ConfigFile::around(dir, &root)?, &root, user)
    }

    fn parse(file: &ConfigFile, root: &Path, user: &UserDirs) -> Result<Self> {
        let path = file.path.under(root);
        let (mut table, components) = split(&file.text, &path)?;
        let browser = table.remove("browser");
        let only_users = [
            ("confinement", format!("move that section to {}", UserConfig::path(user).display())),
            ("projects", "remove that section; each user grants with `ues allow`".into()),
            ("allow", "remove it; each user grants with `ues allow`".into()),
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
            dir: file.path.parent(),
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

/// Empty when there is no file.
fn read(path: &Path) -> Result<String> {
    if path.exists() { files::read_text(path, MAX_CONFIG_BYTES) } else { Ok(String::new()) }
}

/// A file's `[components]`, and the rest of it.
fn split(text: &str, path: &Path) -> Result<(toml::Table, Choices)> {
    let mut table: toml::Table = text.parse().map_err(|error| invalid(path, error))?;
    let components = Choices::parse(table.remove("components"), path).map_err(|why| invalid(path, why))?;
    Ok((table, components))
}

fn parse<T: DeserializeOwned>(path: &Path, table: toml::Table) -> Result<T> {
    Ok(table.try_into().map_err(|error| invalid(path, error))?)
}

fn invalid(path: &Path, why: impl ToString) -> Problem {
    let message = format!("{} is invalid: {}", path.display(), why.to_string().trim_end());
    Problem::new("bad-config", message, "correct it; docs/reference/config.md lists every key")
}

/// Changes a file of config, and keeps the rest of it as the user wrote it.
pub fn edit(path: &Path, change: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<()> {
    let old = std::fs::read(path).unwrap_or_default();
    let text = text::plain(&old).with_context(|| format!("{} is not text", path.display()))?;
    let mut document: DocumentMut = text.parse().map_err(|error| invalid(path, error))?;
    let before = document.to_string();
    change(&mut document)?;
    if document.to_string() == before {
        return Ok(());
    }
    let bytes =
        ues_core::rewritten(&old, &document.to_string()).context("the file's encoding cannot hold that name")?;
    files::rewrite(path, &bytes)
}
