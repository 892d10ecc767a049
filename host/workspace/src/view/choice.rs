//! Opens views, with the best backend that this machine allows.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::Serialize;
use ues_core::Problem;

use super::copy::Copy;
use super::slot::Slot;
use super::{Backend, View};
use crate::process::{Loopback, Supervisor};
use crate::{Store, files};

const VARIABLE: &str = "UES_VIEW_BACKEND";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum BackendKind {
    Overlay,
    Copy,
}

#[derive(Debug, Serialize)]
pub struct Choice {
    pub backend: BackendKind,
    pub why: String,
}

/// What the views of one working tree have in common.
#[derive(Clone)]
pub struct Views {
    pub(super) store: Store,
    pub(super) supervisor: Supervisor,
    /// Folders outside the project that hold its build output, each with the variable that names it.
    pub(super) outputs: Vec<(String, PathBuf)>,
    /// The commands that will run, whose programs may be those of an environment elsewhere.
    pub(super) commands: Vec<String>,
    pub(super) loopback: Loopback,
    wanted: Option<BackendKind>,
}

impl Views {
    pub fn new(store: &Store, supervisor: &Supervisor) -> Result<Self> {
        let named = std::env::var(VARIABLE).ok().filter(|name| !name.trim().is_empty());
        let unknown =
            |name| Problem::new("usage", format!("{VARIABLE} is {name:?}"), "set it to overlay or copy, or unset it");
        let wanted = named.map(|name| name.trim().parse().map_err(|_| unknown(name))).transpose()?;
        Ok(Self {
            store: store.clone(),
            supervisor: supervisor.clone(),
            outputs: Vec::new(),
            commands: Vec::new(),
            loopback: Loopback::private(supervisor),
            wanted,
        })
    }

    pub fn with_backend(self, backend: BackendKind) -> Self {
        Self { wanted: Some(backend), ..self }
    }

    pub fn for_commands(self, commands: Vec<String>) -> Self {
        Self { commands, ..self }
    }

    /// Makes private the folder that `variable` names, too.
    pub fn with_output(mut self, variable: &str, folder: PathBuf) -> Self {
        let folder = files::resolve_links(&folder);
        if folder.is_absolute() && !folder.starts_with(self.store.workspace().root()) {
            self.outputs.push((variable.into(), folder));
        }
        self
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn supervisor(&self) -> &Supervisor {
        &self.supervisor
    }

    /// The one that they share.
    pub fn loopback(&self) -> &Loopback {
        &self.loopback
    }

    /// A view of the user's files as they are.
    pub fn open(&self) -> Result<View> {
        let (start, mut saves_seen) = (self.store.latest()?, 0);
        self.store.saves_after(&mut saves_seen);
        let backend = match self.overlay()? {
            Ok(overlay) => overlay,
            Err(_) => Box::new(Copy::open(self, &start, self.slot()?)?),
        };
        View::new(&self.store, backend, start, saves_seen)
    }

    /// The backend that `open` would use, found by trying.
    pub fn choice(&self) -> Result<Choice> {
        self.store.latest()?;
        Ok(match self.overlay()? {
            Ok(_) => Choice { backend: BackendKind::Overlay, why: "this system lets UES mount a private layer".into() },
            Err(why) => Choice { backend: BackendKind::Copy, why },
        })
    }

    fn slot(&self) -> Result<Slot> {
        let workspace = self.store.workspace();
        Ok(Slot::take(workspace)
            .map_err(|error| crate::store::cannot_write(&workspace.user().cache, format!("{error:#}")))?)
    }

    /// An overlay, or why a copy has to do.
    fn overlay(&self) -> Result<Result<Box<dyn Backend>, String>> {
        if self.wanted == Some(BackendKind::Copy) {
            return Ok(Err(format!("{VARIABLE} asks for it")));
        }
        #[cfg(target_os = "linux")]
        let opened = super::overlay::Overlay::open(self, self.slot()?).map(|it| Box::new(it) as Box<dyn Backend>);
        #[cfg(not(target_os = "linux"))]
        let opened = Err(anyhow::anyhow!("only Linux has overlays"));
        match opened {
            Err(why) if self.wanted == Some(BackendKind::Overlay) => bail!(Problem::new(
                "no-view",
                format!("an overlay view cannot be made: {why:#}"),
                format!("unset {VARIABLE}, and UES works in a copy"),
            )),
            opened => Ok(opened.map_err(|why| format!("{why:#}"))),
        }
    }
}
