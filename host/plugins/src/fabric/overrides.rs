//! `.ues-capabilities.json`, which reorders providers and declares more. It can neither run nor grant anything.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::Deserialize;
use ues_core::Problem;
use ues_workspace::{Workspace, files};

use super::CAPABILITIES;
use crate::imports::find_program;
use crate::provider::{Capability, CostClass, Health, LatencyClass, Offer};

pub const COSTS: [(&str, CostClass); 4] =
    [("free", CostClass::Free), ("low", CostClass::Low), ("medium", CostClass::Medium), ("high", CostClass::High)];
pub const LATENCIES: [(&str, LatencyClass); 3] =
    [("fast", LatencyClass::Fast), ("medium", LatencyClass::Medium), ("slow", LatencyClass::Slow)];

#[derive(Default, Deserialize)]
pub struct Overrides {
    capabilities: BTreeMap<String, Vec<Entry>>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Form {
    #[default]
    BuiltIn,
    Command,
    Path,
    Package,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Entry {
    pub id: String,
    #[serde(default)]
    kind: Form,
    /// What to look for, if not the id.
    #[serde(alias = "path", alias = "package")]
    command: Option<String>,
    priority: Option<f64>,
    /// From 0 to 1.
    quality: Option<f64>,
    cost_class: Option<String>,
    latency_class: Option<String>,
}

fn class<T: Copy>(classes: &[(&str, T)], name: &str) -> Option<T> {
    classes.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, class)| *class)
}

impl Overrides {
    pub fn load(workspace: &Workspace) -> Result<Self> {
        let named = std::env::var_os("UES_CAPABILITY_CONFIG").filter(|path| !path.is_empty()).map(PathBuf::from);
        let usual = Some(workspace.root().join(".ues-capabilities.json")).filter(|path| path.is_file());
        let Some(path) = named.or(usual) else { return Ok(Self::default()) };
        let invalid = |why: String| {
            let hint = "correct it; docs/components.md shows its form";
            Problem::new("bad-config", format!("{} is invalid: {why}", path.display()), hint)
        };
        let overrides: Self =
            serde_json::from_str(&files::read_text(&path, 256 << 10)?).map_err(|error| invalid(error.to_string()))?;
        for (name, entries) in &overrides.capabilities {
            if !CAPABILITIES.iter().any(|(_, known)| known == name) {
                bail!(invalid(format!("`{name}` is none of {}", CAPABILITIES.map(|(_, name)| name).join(", "))));
            }
            for Entry { id, cost_class, latency_class, priority, .. } in entries {
                if priority.is_some_and(|priority| !(0.0..=255.0).contains(&priority)) {
                    bail!(invalid(format!("the priority of `{id}` is not from 0 to 255")));
                }
                if cost_class.as_ref().is_some_and(|name| class(&COSTS, name).is_none()) {
                    bail!(invalid(format!("the costClass of `{id}` is not free, low, medium or high")));
                }
                if latency_class.as_ref().is_some_and(|name| class(&LATENCIES, name).is_none()) {
                    bail!(invalid(format!("the latencyClass of `{id}` is not fast, medium or slow")));
                }
            }
        }
        Ok(overrides)
    }

    pub fn entries(mut self) -> impl Iterator<Item = (Capability, Entry)> {
        CAPABILITIES.into_iter().flat_map(move |(capability, name)| {
            self.capabilities.remove(name).into_iter().flatten().map(move |entry| (capability, entry))
        })
    }
}

impl Entry {
    pub fn apply(&self, offer: &mut Offer) {
        let points = |value: f64| value.round().clamp(0.0, 255.0) as u8;
        offer.priority = self.priority.map_or(offer.priority, points);
        offer.quality = self.quality.map_or(offer.quality, |quality| points(quality.min(1.0) * 100.0));
        offer.cost = self.cost_class.as_ref().and_then(|name| class(&COSTS, name)).unwrap_or(offer.cost);
        offer.latency = self.latency_class.as_ref().and_then(|name| class(&LATENCIES, name)).unwrap_or(offer.latency);
    }

    pub fn probe(&self, workspace: &Workspace) -> Health {
        let (wanted, root) = (self.command.as_ref().unwrap_or(&self.id), workspace.root());
        let is_there = match self.kind {
            Form::BuiltIn => false,
            Form::Command => find_program(wanted, workspace.user(), root).is_some(),
            Form::Path => root.join(wanted).exists(),
            Form::Package => root.join("node_modules").join(wanted).is_dir(),
        };
        if is_there { Health::Healthy } else { Health::Unavailable(format!("`{wanted}` was not found")) }
    }
}
