//! What the conversations in one repository share: components, providers, skills and the store.

use std::cell::OnceCell;
use std::fs::File;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use ues_core::Reason;
use ues_ledger::EvidenceStore;
use ues_plugins::Decision;
use ues_plugins::fabric::Fabric;
use ues_verify::Limits;
use ues_workspace::Workspace;
use ues_workspace::enclosure::Permissions;

use crate::compaction::Compaction;
use crate::components::Components;
use crate::config::ProjectConfig;
use crate::events::Reporter;
use crate::learnt::Learnt;
use crate::skills::{self, Catalog, Occasion};
use crate::{Environment, switches};

pub struct Services {
    pub environment: Environment,
    pub workspace: Workspace,
    pub config: ProjectConfig,
    pub components: Rc<Components>,
    /// Why no verdict can be given, if a required component cannot be had.
    pub(crate) missing: Vec<Reason>,
    pub fabric: Fabric,
    pub store: EvidenceStore,
    permissions: Permissions,
    catalog: OnceCell<Catalog>,
    _keeps_gc_out: File,
}

impl Services {
    pub async fn open(
        environment: &Environment,
        (workspace, config): (&Workspace, ProjectConfig),
        preferred: &Learnt,
        reporter: &Rc<Reporter>,
    ) -> Result<Self> {
        let warner = Rc::clone(reporter);
        let (dir, warn) = (workspace.path(workspace.focus()), Rc::new(move |warning: &str| warner.warn(warning)));
        let components = Rc::new(Components::with(environment, (&dir, &config), &preferred.components(), warn)?);
        let store = EvidenceStore::new(workspace);
        Ok(Self {
            missing: components.missing(),
            fabric: crate::fabric::open(&components, workspace).await?,
            permissions: crate::grants::permissions(environment, Some(workspace))?,
            _keeps_gc_out: store.hold()?,
            environment: environment.clone(),
            workspace: workspace.clone(),
            catalog: OnceCell::new(),
            config,
            components,
            store,
        })
    }

    /// How this project's commands are started for a task with this `decision`.
    pub fn limits(&self, decision: &Decision, fixed_timeout: Option<Duration>) -> Limits {
        let timeout = Duration::from_secs(decision.check_timeout_seconds.into());
        Limits { timeout, fixed_timeout, permissions: self.permissions.clone() }
    }

    pub fn compaction(&self) -> Compaction<'_> {
        Compaction { components: &self.components, fabric: Some(&self.fabric), store: &self.store }
    }

    /// The micro-skills for a role, as a part of its prompt.
    pub async fn guidance(&self, reporter: &Reporter, occasion: Occasion<'_>) -> Result<String> {
        if !switches::micro_skills() || occasion.decision.max_skills == 0 {
            return Ok(String::new());
        }
        let role = occasion.role;
        let compile = async {
            let catalog = match self.catalog.get() {
                Some(catalog) => catalog,
                None => Catalog::load(&self.environment, self.workspace.root())
                    .map(|loaded| self.catalog.get_or_init(|| loaded))?,
            };
            skills::compile(&self.components, catalog, occasion).await
        };
        let picked = self.components.or_warn(compile.await, "the run goes on without skills")?.unwrap_or_default();
        if !picked.is_empty() {
            reporter.record(
                "skills",
                serde_json::json!({"role": role, "picked": picked.iter().map(|it| &it.name).collect::<Vec<_>>()}),
            );
        }
        Ok(picked.iter().map(|skill| format!("{}\n\n", skill.text)).collect())
    }
}
