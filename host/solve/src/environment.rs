//! What every command works with.

use std::rc::Rc;

use anyhow::Result;
use ues_agents::{Notebook, Pi, Roles, Throttle, WorkerConfig};
use ues_core::Grant;
use ues_plugins::{BuiltIn, Kind};
use ues_workspace::UserDirs;
use ues_workspace::process::Supervisor;

use crate::{ModelChoice, switches};

/// What the binary embeds.
#[derive(Clone, Copy)]
pub struct Assets {
    pub built_ins: &'static [BuiltIn],
    /// Each role's name and the text of its file.
    pub roles: &'static [(&'static str, &'static str)],
    /// The same for the skills.
    pub skills: &'static [(&'static str, &'static str)],
    /// The files of the Pi extension, by name.
    pub extension: &'static [(&'static str, &'static str)],
    pub child_extension: &'static str,
}

#[derive(Clone)]
pub struct Environment {
    pub assets: Assets,
    pub user: UserDirs,
    pub supervisor: Supervisor,
    /// From `--component`: a kind, and a name or a file.
    pub components: Vec<(Kind, String)>,
    /// From `--allow`.
    pub grants: Vec<Grant>,
}

impl Environment {
    pub fn roles(&self) -> Result<Roles> {
        Roles::load(self.assets.roles, &self.user.config.join("agents"))
    }

    /// For at most `lanes` workers at once.
    pub fn workers(&self, choice: &ModelChoice, lanes: usize) -> Result<Rc<WorkerConfig>> {
        Ok(Rc::new(WorkerConfig {
            pi: Pi::find()?,
            supervisor: self.supervisor.clone(),
            user: self.user.clone(),
            roles: self.roles()?,
            withheld_tools: if switches::compaction() { &[] } else { &["ues_evidence_get"] },
            extension: self.assets.child_extension,
            model: choice.model.clone().or(choice.default_model.clone()),
            thinking: choice.thinking.clone(),
            throttle: Throttle::new(lanes),
            notebook: Notebook::open(&self.user),
            asked: Default::default(),
        }))
    }
}
