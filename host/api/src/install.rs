//! Registers the Pi package that the binary embeds.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::json;
use ues_agents::{Package, Pi};
use ues_core::Problem;
use ues_solve::Environment;
use ues_workspace::files;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const NAME: &str = "ues";
/// The Node.js UES, whose tools have the same names.
const FORMER_NAME: &str = "opencode-agent-skill";

#[derive(Serialize)]
pub struct Status {
    /// Whether Pi has exactly one UES, and that matches this binary.
    pub ok: bool,
    pub version: &'static str,
    pub binary: PathBuf,
    /// Each UES that Pi loads.
    pub packages: Vec<Package>,
    pub problem: Option<Problem>,
}

/// The embedded package, and the folder that it is unpacked into.
pub struct Installer<'a> {
    environment: &'a Environment,
    pi: Pi,
    folder: PathBuf,
    binary: PathBuf,
}

fn removal(package: &Package) -> String {
    format!("`pi remove \"{}\"`", package.source)
}

impl<'a> Installer<'a> {
    pub fn new(environment: &'a Environment) -> Result<Self> {
        let folder = files::resolve_links(&environment.user.state.join("pi-package"));
        Ok(Self { environment, pi: Pi::find()?, folder, binary: std::env::current_exe()? })
    }

    fn files(&self) -> Vec<(PathBuf, String)> {
        let manifest = json!({
            "name": NAME,
            "version": VERSION,
            "type": "module",
            "pi": {"extensions": ["./pi-extension/index.ts"], "skills": ["./skills"]},
            // Pi's PATH may not be that of this shell.
            "ues": {"binary": self.binary.to_string_lossy()},
        });
        let assets = &self.environment.assets;
        let extension = assets.extension.iter().map(|(name, text)| (format!("pi-extension/{name}"), text));
        let skills = assets.skills.iter().map(|(name, text)| (format!("skills/{name}/SKILL.md"), text));
        (extension.chain(skills).map(|(name, text)| (self.folder.join(name), text.to_string())))
            .chain([(self.folder.join("package.json"), format!("{manifest:#}\n"))])
            .collect()
    }

    fn is_ours(&self, package: &Package) -> bool {
        files::resolve_links(&package.path) == self.folder
    }

    fn packages(&self) -> Result<Vec<Package>> {
        let mut packages = self.pi.packages()?;
        packages.retain(|package| [NAME, FORMER_NAME].contains(&package.name.as_str()));
        Ok(packages)
    }

    fn problem(&self, packages: &[Package]) -> Option<Problem> {
        let is_unpacked =
            || self.files().iter().all(|(path, text)| std::fs::read(path).is_ok_and(|it| it == text.as_bytes()));
        if let Some(former) = packages.iter().find(|package| package.name == FORMER_NAME) {
            let hint = format!("run {}, and then `ues install`", removal(former));
            return Some(Problem::new(
                "former-package",
                "Pi has the Node.js UES, whose tools have the same names",
                hint,
            ));
        }
        Some(match packages {
            [] => Problem::new("not-installed", "Pi has no UES package", "run `ues install`"),
            [only] if self.is_ours(only) && !is_unpacked() => {
                Problem::new("version-mismatch", "Pi has the package of another `ues` binary", "run `ues install`")
            }
            [only] if only.version != VERSION => Problem::new(
                "version-mismatch",
                format!("Pi has UES {}, and this binary is {VERSION}", only.version),
                format!("update the older one, or run {} and then `ues install`", removal(only)),
            ),
            [_] => return None,
            [first, second, ..] => Problem::new(
                "installed-twice",
                "Pi has more than one UES package, and does not start with two",
                format!("run {}", removal(if self.is_ours(first) { second } else { first })),
            ),
        })
    }

    pub fn status(&self) -> Result<Status> {
        let packages = self.packages()?;
        let problem = self.problem(&packages);
        Ok(Status { ok: problem.is_none(), version: VERSION, binary: self.binary.clone(), packages, problem })
    }

    /// Leaves a UES alone that Pi has from elsewhere, since a second one would keep Pi from starting.
    pub fn install(&self) -> Result<Status> {
        if self.packages()?.iter().all(|package| self.is_ours(package)) {
            remove_folder(&self.folder)?;
            self.files().iter().try_for_each(|(path, text)| files::write_atomic(path, text.as_bytes()))?;
            self.pi.install(&self.folder)?;
        }
        self.status()
    }

    /// Takes back what `install` did, and says whether Pi had the package. Settings and records stay.
    pub fn remove(&self) -> Result<bool> {
        let (ours, others): (Vec<_>, Vec<_>) = self.packages()?.into_iter().partition(|package| self.is_ours(package));
        match (ours.first(), others.first()) {
            (Some(package), _) => self.pi.remove(&package.path)?,
            (None, Some(other)) => {
                let message = "Pi's UES package did not come from `ues install`";
                bail!(Problem::new("installed-otherwise", message, format!("run {}", removal(other))));
            }
            (None, None) => {}
        }
        remove_folder(&self.folder).map(|()| !ours.is_empty())
    }
}

fn remove_folder(folder: &Path) -> Result<()> {
    Ok(if folder.exists() { std::fs::remove_dir_all(folder) } else { Ok(()) }?)
}
