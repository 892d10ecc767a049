//! Finds a project's checks, runs them, audits a change and gives the verdict. Never talks to a model.

mod audit;
mod check;
mod check_runner;
mod commands;
pub mod dependencies;
pub mod detect;
mod durations;
mod judge;
mod pages;
mod readiness;
mod runners;
mod settings;
mod shell;

pub use check::{Check, CheckKind, Scope};
pub use check_runner::{CheckRun, CheckRunner};
pub use commands::{Commands, Limits};
pub use judge::{Breadth, Failing, Findings, Goal, Judge, Progress, Relations, Wants, written_tests};
pub use pages::{Pages, Sighting};
pub use runners::{Harness, read_in_every_format};
pub use settings::Settings;
