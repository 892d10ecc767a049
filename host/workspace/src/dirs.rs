use std::path::PathBuf;

use anyhow::Result;
use etcetera::BaseStrategy;

use crate::Problem;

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
}
