//! Calls into each world. An answer is checked here, so what leaves this crate keeps the WIT's promises.

pub mod compactor;
pub mod policy;
pub mod provider;
pub mod skills;

use anyhow::Result;
use wasmtime::component::InstancePre;

use crate::bindings::exports::ues::component as exports;
use crate::instance::State;
use crate::{Component, Kind};

pub(crate) fn check_exports(component: &Component, linked: &InstancePre<State>) -> Result<()> {
    Ok(match component.package.kind {
        Kind::TaskPolicy => exports::policy::GuestIndices::new(linked).map(drop),
        Kind::Compactor => exports::compaction::GuestIndices::new(linked).map(drop),
        Kind::CapabilityProvider => exports::provider::GuestIndices::new(linked).map(drop),
        Kind::SkillCompiler => exports::skills::GuestIndices::new(linked).map(drop),
    }?)
}

fn within_budget(bytes: usize, budget: u32) -> Result<()> {
    anyhow::ensure!(bytes <= budget as usize, "it returned {bytes} bytes for a budget of {budget}");
    Ok(())
}
