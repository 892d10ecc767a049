//! Calls into each world. An answer is checked here, so what leaves this crate keeps the WIT's promises.

pub mod compactor;
pub mod gate;
pub mod policy;
pub mod proposer;
pub mod provider;
pub mod runner;
pub mod skills;

use anyhow::{Result, ensure};
use ues_core::text::clip;
use wasmtime::component::InstancePre;

use crate::Component;
use crate::instance::State;

pub(crate) fn check_exports(Component { package, .. }: &Component, linked: &InstancePre<State>) -> Result<()> {
    let interface = linked.component().get_export_index(None, package.export());
    for name in package.kind.functions(package.version) {
        ensure!(linked.component().get_export_index(interface.as_ref(), *name).is_some(), "it has no `{name}`");
    }
    Ok(())
}

/// So that a component cannot pass its words off as the host's.
fn one_line(text: &str, max_bytes: usize) -> String {
    clip(text.trim(), max_bytes).replace(char::is_control, " ")
}

fn within_budget(bytes: usize, budget: u32) -> Result<()> {
    ensure!(bytes <= budget as usize, "it returned {bytes} bytes for a budget of {budget}");
    Ok(())
}
