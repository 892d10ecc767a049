//! What the conversations in one repository share: components, providers, skills and the store.

use std::cell::{Cell, OnceCell};
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;
use ues_core::EvidenceRef;
use ues_ledger::EvidenceStore;
use ues_plugins::fabric::Fabric;
use ues_workspace::Workspace;

use crate::compaction::Compaction;
use crate::components::Components;
use crate::config::UserConfig;
use crate::events::Reporter;
use crate::skills::{self, Catalog, Occasion};
use crate::{Environment, switches};

pub struct Services {
    pub workspace: Workspace,
    pub components: Components,
    pub fabric: Fabric,
    pub store: EvidenceStore,
    /// The extra folders that commands may write, or `None` where they are not confined.
    pub writable: Option<Vec<PathBuf>>,
    /// The output that was last shortened for a child, which a small model could not name by its ref.
    pub last_shortened: Cell<Option<EvidenceRef>>,
    scratch: tempfile::TempDir,
    catalog: OnceCell<Catalog>,
    _keeps_gc_out: File,
}

impl Services {
    pub async fn open(components: Components, workspace: &Workspace) -> Result<Self> {
        let store = EvidenceStore::new(workspace);
        Ok(Self {
            fabric: crate::fabric::open(&components, workspace).await?,
            writable: UserConfig::load(workspace.user())?.writable(workspace.user()),
            scratch: tempfile::Builder::new().prefix("ues-child-").tempdir()?,
            _keeps_gc_out: store.hold()?,
            workspace: workspace.clone(),
            last_shortened: Cell::default(),
            catalog: OnceCell::new(),
            components,
            store,
        })
    }

    /// The children's own temp folder.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub fn compaction(&self) -> Compaction<'_> {
        Compaction { components: &self.components, fabric: Some(&self.fabric), store: &self.store }
    }

    /// The micro-skills for a role, as a part of its prompt.
    pub async fn guidance(
        &self,
        environment: &Environment,
        reporter: &Reporter,
        occasion: Occasion<'_>,
    ) -> Result<String> {
        if !switches::micro_skills() || occasion.decision.max_skills == 0 {
            return Ok(String::new());
        }
        let role = occasion.role;
        let compile = async {
            let catalog = match self.catalog.get() {
                Some(catalog) => catalog,
                None => Catalog::load(environment, self.workspace.root())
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
