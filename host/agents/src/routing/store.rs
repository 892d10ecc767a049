//! `model-policy.json`.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use ues_core::Problem;
use ues_workspace::{UserDirs, files};

use super::{ModelPolicy, VERSION};

const FILE: &str = ".ues/model-policy.json";

fn read(path: &Path) -> Result<ModelPolicy> {
    let invalid = |why: String| {
        Problem::new(
            "bad-config",
            format!("{} is invalid: {why}", path.display()),
            "correct it, or remove it and use `ues models`",
        )
    };
    let policy: ModelPolicy =
        serde_json::from_str(&files::read_text(path, 4 << 20)?).map_err(|error| invalid(error.to_string()))?;
    if policy.schema_version > VERSION {
        bail!(invalid(format!("it has version {}, and this UES reads up to {VERSION}", policy.schema_version)));
    }
    Ok(policy)
}

impl ModelPolicy {
    pub fn path(user: &UserDirs) -> PathBuf {
        user.config.join(FILE)
    }

    pub fn load(user: &UserDirs) -> Result<Self> {
        if Self::path(user).is_file() { read(&Self::path(user)) } else { Ok(Self::default()) }
    }

    /// Changes the stored policy under a lock.
    pub fn update(user: &UserDirs, change: impl FnOnce(&mut Self)) -> Result<Self> {
        files::create_private_dir(&user.state)?;
        let lock = File::create(user.state.join("model-policy.lock"))?;
        lock.lock()?;
        let mut policy = Self { schema_version: VERSION, ..Self::load(user)? };
        change(&mut policy);
        files::rewrite(&Self::path(user), format!("{}\n", serde_json::to_string_pretty(&policy)?).as_bytes())?;
        Ok(policy)
    }
}
