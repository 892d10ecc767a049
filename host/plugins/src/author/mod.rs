//! What a component's author needs: a project to start from, a build, and a conformance suite.

mod build;
mod conformance;
mod scaffold;

pub use build::build;
pub use conformance::{Outcome, conform};
pub use scaffold::{Language, scaffold};

const MANIFEST_FILE: &str = "component.toml";

const WIT: [(&str, &str); 6] = [
    ("worlds.wit", include_str!("../../../../wit/worlds.wit")),
    ("host.wit", include_str!("../../../../wit/host.wit")),
    ("policy.wit", include_str!("../../../../wit/policy.wit")),
    ("compaction.wit", include_str!("../../../../wit/compaction.wit")),
    ("provider.wit", include_str!("../../../../wit/provider.wit")),
    ("skills.wit", include_str!("../../../../wit/skills.wit")),
];
