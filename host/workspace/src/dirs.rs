use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use etcetera::BaseStrategy;
use ues_core::Problem;

use crate::files::resolve_links;

/// The user's own folders. No repository, check or child can write them.
#[derive(Debug, Clone)]
pub struct UserDirs {
    pub home: PathBuf,
    pub config: PathBuf,
    /// What can be rebuilt: compiled components and file hashes.
    pub cache: PathBuf,
    /// What cannot: snapshots, journals and the receipt key.
    pub state: PathBuf,
    /// What `config.toml` is taken to hold, by a command that must not heed later edits of it.
    pub earlier_config: Option<Arc<str>>,
}

impl UserDirs {
    pub fn from_env() -> Result<Self> {
        let base = etcetera::choose_base_strategy()
            .map_err(|_| Problem::new("no-home", "UES cannot find your home folder", "set HOME and run again"))?;
        // Windows has no XDG folders, and its folder for data roams with the user.
        let (local, is_xdg) = (base.cache_dir().join("ues"), base.state_dir().is_some());
        let moved = |name: &str| std::env::var_os(name).filter(|dir| !dir.is_empty()).map(PathBuf::from);
        Ok(Self {
            home: base.home_dir().to_owned(),
            config: moved("UES_CONFIG_DIR").unwrap_or(base.config_dir().join("ues")),
            state: moved("UES_STATE_DIR").unwrap_or(base.state_dir().map_or(local.join("state"), |it| it.join("ues"))),
            cache: moved("UES_CACHE_DIR").unwrap_or(if is_xdg { local } else { local.join("cache") }),
            earlier_config: None,
        })
    }

    /// Every folder below `home`, whatever the environment says.
    pub fn under(home: impl Into<PathBuf>) -> Self {
        let home = home.into();
        Self {
            config: home.join("config"),
            cache: home.join("cache"),
            state: home.join("state"),
            home,
            earlier_config: None,
        }
    }

    /// The folder that confined commands cannot read.
    pub fn secrets(&self) -> PathBuf {
        self.state.join("keys")
    }

    /// Whether `path` lies in the repository around `dir`. A home folder that is kept in Git is no project.
    pub fn is_in_project(&self, path: &Path, dir: &Path) -> bool {
        let root = crate::repo::root_of(dir).filter(|root| !resolve_links(&self.home).starts_with(root));
        root.is_some_and(|root| resolve_links(&std::path::absolute(path).unwrap_or_default()).starts_with(root))
    }

    /// Pi's own configuration.
    pub fn pi(&self) -> PathBuf {
        std::env::var_os("PI_CODING_AGENT_DIR").map_or_else(|| self.home.join(".pi/agent"), PathBuf::from)
    }
}
