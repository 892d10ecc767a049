//! The `task-policy` world.

use anyhow::{Result, ensure};
use wasmtime::component::Linker;

use crate::Sandbox;

mod bindings {
    wasmtime::component::bindgen!({ world: "task-policy", path: "../../wit", additional_derives: [serde::Serialize] });
}

pub use bindings::exports::ues::component::policy::{Decision, Intent, Profile, Repository, Risk, Signal};

pub fn classify(sandbox: &Sandbox, wasm: &[u8], task: &str, repository: Repository) -> Result<Decision> {
    let component = sandbox.load(wasm)?;
    let decision = sandbox.call(|store| {
        let policy = bindings::TaskPolicy::instantiate(&mut *store, &component, &Linker::new(sandbox.engine()))?;
        policy.ues_component_policy().call_classify(store, task, repository)
    })?;
    ensure!((1..=10).contains(&decision.max_attempts), "it allows {} attempts", decision.max_attempts);
    ensure!(
        (1_000..=1_000_000).contains(&decision.context_budget),
        "its context budget is {}",
        decision.context_budget
    );
    ensure!(
        (1..=86_400).contains(&decision.check_timeout_seconds),
        "its check timeout is {} s",
        decision.check_timeout_seconds
    );
    Ok(decision)
}
