//! What a component's author needs: a project to start from, a build, and a conformance suite.

mod build;
mod conformance;
mod scaffold;
mod stamp;
mod toolchains;

pub use build::{build, build_if_changed};
pub use conformance::{Outcome, conform};
pub use scaffold::{Language, scaffold};

const MANIFEST_FILE: &str = "component.toml";

macro_rules! wit {
    ($($name:literal),*) => { [$((concat!($name, ".wit"), include_str!(concat!("../../../../wit/2.0.0/", $name, ".wit")))),*] };
}

const WIT: [(&str, &str); 9] =
    wit!["worlds", "host", "policy", "compaction", "provider", "skills", "review", "runner", "repair"];
