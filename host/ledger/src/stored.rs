//! JSON files of state: each has a version, and is changed under a lock.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ues_core::Problem;
use ues_workspace::{Workspace, files};

/// Limit: Records | The wait for a state file's lock | {seconds} | `busy`
const LOCK_WAIT: Duration = Duration::from_secs(30);
/// Limit: Records | A state file | {bytes} | `damaged-state`
const MAX_BYTES: u64 = 64 << 20;

/// The system releases the lock of a process that dies, so none is ever stale.
pub fn lock(path: &Path) -> Result<File> {
    let (lock, started) = (files::open_state(path)?, Instant::now());
    while let Err(error) = lock.try_lock() {
        if let std::fs::TryLockError::Error(error) = error {
            return Err(error).with_context(|| format!("cannot lock {}", path.display()));
        }
        let message = format!("another process has held {} for {} s", path.display(), LOCK_WAIT.as_secs());
        ensure!(started.elapsed() < LOCK_WAIT, Problem::new("busy", message, "try again when it has ended"));
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(lock)
}

fn copy_of(file: &Path) -> PathBuf {
    file.with_added_extension("copy")
}

pub fn read<T: DeserializeOwned>(file: &Path, newest: u32) -> Result<T> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Versioned {
        schema_version: u32,
    }
    let damaged = |why: String| {
        let (origin, hint) = match copy_of(file) {
            copy if copy.is_file() => ("", format!("copy {} over it", copy.display())),
            _ => (", or is from the Node.js UES", "it was left as it is; correct it, or move it away".into()),
        };
        Problem::new("damaged-state", format!("{} is cut off or damaged{origin}: {why}", file.display()), hint)
    };
    let text = files::read_text(file, MAX_BYTES).map_err(|error| damaged(error.to_string()))?;
    if let Some(version) =
        serde_json::from_str::<Versioned>(&text).ok().map(|it| it.schema_version).filter(|it| *it > newest)
    {
        let message = format!("{} has format version {version}, and this UES reads up to {newest}", file.display());
        bail!(Problem::new("newer-format", message, "update UES; the file was left as it is"));
    }
    Ok(serde_json::from_str(&text).map_err(|error| damaged(error.to_string()))?)
}

/// Keeps a second copy, for when something else damages the first.
pub fn write(file: &Path, bytes: &[u8]) -> Result<()> {
    // A file without one is the Node.js UES's, and may hold more than we write back.
    if !copy_of(file).exists() {
        files::copy(file, &file.with_added_extension("original"))?;
    }
    files::write_durable(file, bytes)?;
    files::write_atomic(&copy_of(file), bytes)
}

/// State that is one file in a `.ues-*` folder.
pub trait Stored: Default + Serialize + DeserializeOwned {
    const FOLDER: &str;
    const FILE: &str;
    const VERSION: u32;

    fn load(workspace: &Workspace) -> Result<Self> {
        let file = workspace.state_root().join(format!(".ues-{}", Self::FOLDER)).join(Self::FILE);
        if file.exists() { read(&file, Self::VERSION) } else { Ok(Self::default()) }
    }

    /// An error from `change` leaves the file as it was.
    fn update<T>(workspace: &Workspace, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Versioned<T> {
            schema_version: u32,
            #[serde(flatten)]
            content: T,
        }
        let folder = workspace.state_dir(Self::FOLDER, "")?;
        let _lock = lock(&folder.join(".lock"))?;
        let mut content = Self::load(workspace)?;
        let result = change(&mut content)?;
        write(
            &folder.join(Self::FILE),
            &serde_json::to_vec_pretty(&Versioned { schema_version: Self::VERSION, content })?,
        )?;
        Ok(result)
    }
}
