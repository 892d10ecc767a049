//! The build tools, and what each one's module has to say of it.

use serde::Serialize;
use strum::{Display, VariantArray};
use ues_core::RepoPath;

use crate::{Check, Habitat, Package, Project, go, javascript, namespaces, other_tools, python, rust};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Display, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Stack {
    Node,
    Python,
    Rust,
    Go,
    Maven,
    Gradle,
    Dotnet,
    Flutter,
    Make,
}

/// The other packages of the same stack.
pub(crate) struct Neighbours {
    /// Whether one lies above this one.
    pub is_nested: bool,
    /// The folders of those inside it.
    pub members: Vec<RepoPath>,
}

pub(crate) struct Toolchain {
    /// The files that show it. One that starts with a dot is the end of a name.
    pub manifests: &'static [&'static str],
    /// The extensions of its scripts, which can have tests without any manifest.
    pub loose: &'static [&'static str],
    /// Words in a manifest, in lower case, each with what it shows. The empty word gives the stack another name.
    pub frameworks: &'static [(&'static str, &'static str)],
    pub checks: fn(&Project, &Package, &Neighbours) -> Vec<Check>,
    /// The text before a missing package's name, and the character that ends the name.
    pub missing: &'static [(&'static str, char)],
    /// Given a file's name and its text, the outside packages that it declares. `None` for a file that is not its own.
    pub declared: fn(&str, &str) -> Option<Vec<String>>,
    /// The command that installs what a manifest has gained.
    pub install: fn(&Project, &RepoPath, &[String]) -> String,
    /// Whether its checks fetch packages without asking.
    pub checks_fetch: bool,
    pub habitat: Habitat,
}

impl Toolchain {
    pub const PLAIN: Self = Self {
        manifests: &[],
        loose: &[],
        frameworks: &[],
        checks: |_, _, _| Vec::new(),
        missing: &[],
        declared: |_, _| None,
        install: |_, _, _| String::new(),
        checks_fetch: false,
        habitat: Habitat::NONE,
    };
}

impl Stack {
    pub(crate) fn toolchain(self) -> &'static Toolchain {
        match self {
            Self::Node => &javascript::checks::TOOLCHAIN,
            Self::Python => &python::checks::TOOLCHAIN,
            Self::Rust => &rust::CARGO,
            Self::Go => &go::TOOLCHAIN,
            Self::Maven => &namespaces::MAVEN,
            Self::Gradle => &namespaces::GRADLE,
            Self::Dotnet => &namespaces::DOTNET,
            Self::Flutter => &other_tools::FLUTTER,
            Self::Make => &other_tools::MAKE,
        }
    }

    pub(crate) fn all() -> impl Iterator<Item = (Self, &'static Toolchain)> {
        Self::VARIANTS.iter().map(|stack| (*stack, stack.toolchain()))
    }
}
