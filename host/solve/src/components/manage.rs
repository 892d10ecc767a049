//! `ues component list`, `inspect`, `remove`, `grant` and `revoke`.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use ues_core::Digest;
use ues_plugins::{Component, Grants, Kind, Origin, Setting};
use ues_workspace::UserDirs;

use super::{Chooser, Components};
use crate::config::UserConfig;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    pub name: String,
    pub kind: Kind,
    pub source: Origin,
    pub sha256: Digest,
    pub selected: bool,
    pub selected_by: Option<Chooser>,
    pub grants: Grants,
}

#[derive(Serialize)]
pub struct Listing {
    pub components: Vec<Listed>,
}

/// What can be told of a component without running it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Inspection {
    pub name: String,
    pub kind: Kind,
    pub source: Origin,
    pub sha256: Digest,
    pub bytes: usize,
    pub version: Option<String>,
    pub description: Option<String>,
    pub imports: Vec<String>,
    pub settings: BTreeMap<String, Setting>,
    pub asks: Grants,
    pub grants: Grants,
    /// The command that grants what it asks for and lacks.
    pub grant_command: Option<String>,
}

impl From<Component> for Inspection {
    fn from(component: Component) -> Self {
        let (package, manifest) = (&component.package, component.package.manifest.as_ref());
        let lacking = package.asks().without(&component.grants);
        Self {
            kind: package.kind,
            source: component.origin,
            sha256: package.sha256,
            bytes: package.bytes(),
            version: manifest.and_then(|manifest| manifest.version.clone()),
            description: manifest.and_then(|manifest| manifest.description.clone()),
            imports: package.imports.clone(),
            settings: package.settings().clone(),
            asks: package.asks(),
            grant_command: (!lacking.is_empty()).then(|| component.grant_command(&lacking)),
            grants: component.grants,
            name: component.name,
        }
    }
}

impl Components {
    pub fn list(&self) -> Listing {
        let listed = |(name, kind, sha256, source)| Listed {
            name,
            kind,
            source,
            sha256,
            selected: false,
            selected_by: None,
            grants: self.registry.grants(sha256),
        };
        let mut components: Vec<Listed> = self.registry.list().into_iter().map(listed).collect();
        for kind in Kind::ALL {
            let selected = self.selected(kind);
            if kind != Kind::Gate && (selected.is_empty() || kind.adds_up()) {
                for it in components.iter_mut().filter(|it| it.kind == kind && it.source == Origin::BuiltIn) {
                    (it.selected, it.selected_by) = (true, Some(Chooser::Default));
                }
            }
            for (chooser, Component { name, origin, package, .. }) in selected {
                if origin == Origin::File {
                    components.push(listed((name.clone(), kind, package.sha256, origin)));
                }
                for it in components.iter_mut().filter(|it| it.name == name && it.source == origin) {
                    (it.selected, it.selected_by) = (true, Some(chooser));
                }
            }
        }
        components.sort_by_key(|it| it.kind);
        Listing { components }
    }

    pub fn find(&self, name_or_file: &str) -> Result<Component> {
        self.registry.find(name_or_file)
    }

    /// Also takes it out of the user's config.
    pub fn remove(&mut self, name: &str, user: &UserDirs) -> Result<Kind> {
        let kind = self.registry.remove(name)?;
        self.unchoose(name, &UserConfig::path(user))?;
        Ok(kind)
    }

    pub fn regrant(
        &mut self,
        name_or_file: &str,
        change: impl FnOnce(&Grants, &Grants) -> Grants,
    ) -> Result<Inspection> {
        let mut component = self.find(name_or_file)?;
        let grants = self.registry.regrant(component.package.sha256, |now| change(now, &component.package.asks()))?;
        component.grants = grants;
        Ok(component.into())
    }
}
