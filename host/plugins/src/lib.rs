//! Loads and runs WebAssembly components. The only crate that knows wasmtime.

mod policy;
mod sandbox;

pub use policy::{Decision, Intent, Profile, Repository, Risk, Signal, classify};
pub use sandbox::Sandbox;
