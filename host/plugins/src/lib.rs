//! Loads WebAssembly components, and runs them within their limits and grants. The only crate that knows wasmtime.

pub mod author;
mod cache;
pub mod fabric;
mod grants;
mod imports;
mod instance;
mod kind;
mod manifest;
mod package;
mod printed;
mod registry;
mod sandbox;
pub mod sharing;
mod worlds;

pub use grants::Grants;
pub use imports::Shown;
pub use kind::Kind;
pub use manifest::{Manifest, Setting};
pub use package::Package;
pub use registry::{BuiltIn, Component, Origin, Registry};
pub use sandbox::Sandbox;
pub use worlds::policy::{Decision, Intent, Profile, Repository, Risk, Signal};
pub use worlds::{compactor, gate, policy, proposer, provider, runner, skills};

/// Only the types are used. A function is found by its name, so one type serves each version that has its shape.
mod bindings {
    wasmtime::component::bindgen!({
        path: "../../wit/2.0.0",
        inline: "
            package ues:host;
            world every {
                include ues:component/gate@2.0.0;
                include ues:component/test-runner@2.0.0;
                include ues:component/proposer@2.0.0;
                include ues:component/task-policy@2.0.0;
                include ues:component/compactor@2.0.0;
                include ues:component/capability-provider@2.0.0;
                include ues:component/skill-compiler@2.0.0;
            }",
        additional_derives: [serde::Serialize, serde::Deserialize, PartialEq],
    });

    /// The fabric knows all the capabilities of the first version.
    pub mod first {
        wasmtime::component::bindgen!({
            path: "../../wit/1.0.0",
            world: "capability-provider",
            additional_derives: [serde::Serialize, serde::Deserialize, PartialEq],
        });
    }
}
