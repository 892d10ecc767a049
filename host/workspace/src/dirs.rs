use std::path::{Path, PathBuf};

use anyhow::Result;
use etcetera::BaseStrategy;

use crate::Problem;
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
}

impl UserDirs {
    pub fn from_env() -> Result<Self> {
        let base = etcetera::choose_base_strategy()
            .map_err(|_| Problem::new("no-home", "UES cannot find your home folder", "set HOME and run again"))?;
        let config = std::env::var_os("UES_CONFIG_DIR").filter(|dir| !dir.is_empty());
        Ok(Self {
            home: base.home_dir().to_owned(),
            config: config.map_or_else(|| base.config_dir().join("ues"), PathBuf::from),
            cache: base.cache_dir().join("ues"),
            state: base.state_dir().unwrap_or_else(|| base.data_dir()).join("ues"),
        })
    }

    /// Every folder below `home`, whatever the environment says.
    pub fn under(home: impl Into<PathBuf>) -> Self {
        let home = home.into();
        Self { config: home.join("config"), cache: home.join("cache"), state: home.join("state"), home }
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
