//! The components, the providers and the store. They are slow to probe, so that is done less often than the rest.

use std::rc::Rc;

use anyhow::Result;
use serde::Serialize;
use ues_api::components::Components;
use ues_api::{Environment, fabric};
use ues_ledger::EvidenceStore;
use ues_workspace::Workspace;

#[derive(Clone, Serialize)]
pub struct Component {
    pub name: String,
    pub kind: String,
    pub sha256: String,
    pub selected: bool,
    /// As the flags of `ues component grant`.
    pub grants: String,
}

#[derive(Clone, Serialize)]
pub struct Provider {
    pub capability: &'static str,
    pub id: String,
    pub status: String,
    pub usable: bool,
    pub selected: bool,
    pub detail: Option<String>,
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Platform {
    pub components: Vec<Component>,
    pub providers: Vec<Provider>,
    pub evidence_entries: usize,
    #[serde(skip)]
    pub(crate) problem: Option<String>,
}

impl Platform {
    async fn fill(&mut self, environment: &Environment, workspace: &Workspace) -> Result<()> {
        let components = Components::open(environment, &workspace.path(workspace.focus()), Rc::new(|_| {}))?;
        self.components.extend(components.list().components.into_iter().map(|it| Component {
            kind: it.kind.to_string(),
            sha256: it.sha256.to_string(),
            selected: it.selected,
            grants: it.grants.flags(),
            name: it.name,
        }));
        let providers = fabric::open(&components, workspace).await?;
        for row in fabric::overview(&components, &providers).await?.rows {
            self.providers.extend(row.providers.into_iter().map(|it| Provider {
                capability: row.capability,
                id: it.id.into(),
                status: ues_core::text::word(it.status),
                usable: it.status.is_usable(),
                selected: row.selected == Some(it.id),
                detail: it.detail,
            }));
        }
        Ok(())
    }

    pub async fn probe(environment: &Environment, workspace: &Workspace) -> Self {
        let mut platform = Self { evidence_entries: EvidenceStore::new(workspace).status().entries, ..Self::default() };
        platform.problem = platform.fill(environment, workspace).await.err().map(|error| format!("{error:#}"));
        platform
    }
}
