//! Runs a project's checks on trees, audits a change, and gathers the evidence for its verdict. Knows no model.

mod audit;
mod check_runner;
mod commands;
mod durations;
mod judge;
mod pages;
mod plugins;
mod spec;

pub use check_runner::{CheckRun, CheckRunner};
pub use commands::{Commands, Limits};
pub use judge::{Conduct, Failing, Findings, Judge, Progress, Question, Relations, Variant, headline, written_tests};
pub use pages::{Pages, Sighting};
pub use plugins::Plugins;
pub use spec::{Breadth, Leave, Spec, SpecShown, Wants};
