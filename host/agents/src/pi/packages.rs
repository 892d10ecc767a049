//! The packages that the user's Pi loads.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Pi;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    /// What `pi remove` takes.
    pub source: String,
    pub path: PathBuf,
}

#[derive(Deserialize)]
struct Manifest {
    name: String,
    #[serde(default)]
    version: String,
}

impl Pi {
    /// Those that are on the disk and have a name.
    pub fn packages(&self) -> Result<Vec<Package>> {
        let listing = self.output(&["list".as_ref()])?;
        // Each source is on a line of its own, above its folder.
        let package = |(source, folder): (&str, &str)| {
            let (source, path) =
                (source.trim().trim_end_matches(" (filtered)"), Path::new(folder.strip_prefix("    ")?));
            let manifest = ues_workspace::files::read_text(&path.join("package.json"), 1 << 20).ok()?;
            let Manifest { name, version } = serde_json::from_str(&manifest).ok()?;
            // Pi lists a folder as seen from its settings, and looks for it from where it is started.
            let source = if source.contains(':') { source.into() } else { path.display().to_string() };
            Some(Package { name, version, source, path: path.into() })
        };
        Ok(listing.lines().zip(listing.lines().skip(1)).filter_map(package).collect())
    }

    pub fn install(&self, folder: &Path) -> Result<()> {
        self.output(&["install".as_ref(), folder.as_ref()]).map(drop)
    }

    pub fn remove(&self, folder: &Path) -> Result<()> {
        self.output(&["remove".as_ref(), folder.as_ref()]).map(drop)
    }
}
