//! What a component may do beyond computing. The same type says what one asks for.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use ues_core::Problem;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Grants {
    pub log: bool,
    /// Reading only.
    pub workspace: bool,
    pub env: BTreeSet<String>,
    pub programs: BTreeSet<String>,
}

impl Grants {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn with(&self, more: &Self) -> Self {
        Self {
            log: self.log || more.log,
            workspace: self.workspace || more.workspace,
            env: &self.env | &more.env,
            programs: &self.programs | &more.programs,
        }
    }

    pub fn without(&self, less: &Self) -> Self {
        Self {
            log: self.log && !less.log,
            workspace: self.workspace && !less.workspace,
            env: &self.env - &less.env,
            programs: &self.programs - &less.programs,
        }
    }

    /// The flags of `ues component grant` that give these.
    pub fn flags(&self) -> String {
        let switches = [(self.log, "--log"), (self.workspace, "--workspace")];
        let flags = (switches.into_iter().filter(|(on, _)| *on).map(|(_, flag)| flag.to_owned()))
            .chain(self.env.iter().map(|name| format!("--env {name}")))
            .chain(self.programs.iter().map(|name| format!("--program {name}")));
        flags.collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn check_names(&self) -> Result<()> {
        if let Some(name) = self.env.iter().chain(&self.programs).find(|name| !is_plain_name(name)) {
            bail!(Problem::new(
                "bad-grant",
                format!("{name:?} is not the name of a variable or a program"),
                "give a bare name, without a path, a pattern or arguments",
            ));
        }
        Ok(())
    }
}

/// Whether `name` is safe to look up on PATH, and to show in a command that the user may paste.
pub(crate) fn is_plain_name(name: &str) -> bool {
    name.len() <= 128
        && name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.+".contains(c))
}
