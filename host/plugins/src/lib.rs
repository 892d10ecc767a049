//! Loads WebAssembly components, and runs them within their limits and grants. The only crate that knows wasmtime.

pub mod author;
mod cache;
pub mod fabric;
mod grants;
mod imports;
mod instance;
mod package;
mod registry;
mod sandbox;
mod worlds;

pub use grants::Grants;
pub use package::{Kind, Manifest, Package};
pub use registry::{BuiltIn, Component, Origin, Registry};
pub use sandbox::Sandbox;
pub use worlds::policy::{Decision, Intent, Profile, Repository, Risk, Signal};
pub use worlds::{compactor, policy, provider, skills};

mod bindings {
    wasmtime::component::bindgen!({
        path: "../../wit",
        inline: "
            package ues:host;
            world every {
                include ues:component/task-policy@1.0.0;
                include ues:component/compactor@1.0.0;
                include ues:component/capability-provider@1.0.0;
                include ues:component/skill-compiler@1.0.0;
            }",
        imports: { "ues:component/programs.run": async },
        exports: { default: async },
        additional_derives: [serde::Serialize, serde::Deserialize, PartialEq],
    });
}
