//! What the binary embeds.

use ues_api::Assets;
use ues_plugins::{BuiltIn, Kind};

macro_rules! built_in {
    ($name:literal, $kind:expr) => {
        BuiltIn {
            name: $name,
            kind: $kind,
            wasm: include_bytes!(concat!("../../components/prebuilt/", $name, ".wasm")),
            sha256: include_str!(concat!("../../components/prebuilt/", $name, ".sha256")),
        }
    };
}

pub const ASSETS: Assets = Assets {
    built_ins: &[
        built_in!("task-policy", Kind::TaskPolicy),
        built_in!("compactor", Kind::Compactor),
        built_in!("cli-adapter", Kind::CapabilityProvider),
        built_in!("skill-compiler", Kind::SkillCompiler),
        built_in!("no-secrets", Kind::Gate),
        built_in!("protected-paths", Kind::Gate),
        built_in!("forbidden-patterns", Kind::Gate),
        built_in!("tap", Kind::TestRunner),
        built_in!("junit", Kind::TestRunner),
        built_in!("slips", Kind::Proposer),
    ],
    roles: include!(concat!(env!("OUT_DIR"), "/agents.rs")),
    skills: include!(concat!(env!("OUT_DIR"), "/skills.rs")),
    extension: include!(concat!(env!("OUT_DIR"), "/pi-extension.rs")),
    child_extension: include_str!("../../pi-extension/child.ts"),
};

pub const SUITES: ues_eval::Embedded = include!(concat!(env!("OUT_DIR"), "/evals.rs"));
