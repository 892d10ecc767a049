//! The kinds of component, and the versions of the contract.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Version {
    First,
    Second,
}

impl Version {
    pub const ALL: [Self; 2] = [Self::First, Self::Second];

    pub fn number(self) -> &'static str {
        ["1.0.0", "2.0.0"][self as usize]
    }

    /// The full name of one of its interfaces.
    pub fn of(self, interface: &str) -> String {
        format!("ues:component/{interface}@{}", self.number())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    TaskPolicy,
    Compactor,
    CapabilityProvider,
    SkillCompiler,
    Gate,
    TestRunner,
    Proposer,
}

impl Kind {
    pub const ALL: [Self; 7] = [
        Self::TaskPolicy,
        Self::Compactor,
        Self::CapabilityProvider,
        Self::SkillCompiler,
        Self::Gate,
        Self::TestRunner,
        Self::Proposer,
    ];

    /// Its world, the interface that this exports, and that one's functions.
    fn contract(self) -> (&'static str, &'static str, &'static [&'static str]) {
        match self {
            Self::TaskPolicy => ("task-policy", "policy", &["adjust"]),
            Self::Compactor => {
                ("compactor", "compaction", &["[constructor]session", "[method]session.feed", "[method]session.finish"])
            }
            Self::CapabilityProvider => ("capability-provider", "provider", &["offers", "probe", "serve"]),
            Self::SkillCompiler => ("skill-compiler", "skills", &["compile"]),
            Self::Gate => ("gate", "review", &["judge"]),
            Self::TestRunner => ("test-runner", "runner", &["detect", "read"]),
            Self::Proposer => ("proposer", "repair", &["propose"]),
        }
    }

    pub fn name(self) -> &'static str {
        self.contract().0
    }

    pub(crate) fn interface(self) -> &'static str {
        self.contract().1
    }

    pub(crate) fn functions(self, version: Version) -> &'static [&'static str] {
        if (self, version) == (Self::TaskPolicy, Version::First) { &["classify"] } else { self.contract().2 }
    }

    /// Whether a run has all that are chosen, and not just the last.
    pub fn adds_up(self) -> bool {
        matches!(self, Self::CapabilityProvider | Self::Gate | Self::TestRunner | Self::Proposer)
    }

    /// Whether a verdict would be weaker without one that was chosen.
    pub fn bears_on_verdicts(self) -> bool {
        matches!(self, Self::Gate | Self::TestRunner)
    }

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::from_name(text).ok_or_else(|| format!("the kinds are {}", Self::ALL.map(Self::name).join(", ")))
    }
}
