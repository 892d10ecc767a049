//! Finds a project's checks, runs them, audits a change and gives the verdict. Never talks to a model.

mod audit;
mod check;
pub mod dependencies;
pub mod detect;
mod durations;
mod examiner;
mod judge;
mod pages;
mod readiness;
mod runners;
mod settings;
mod shell;

pub use check::{Check, CheckKind, Scope};
pub use examiner::{Examiner, Limits, Run};
pub use judge::{Breadth, Findings, Goal, Judge, Progress, Red, Surroundings, Wants};
pub use pages::{Pages, Sighting};
pub use runners::{Harness, read_in_every_format};
pub use settings::Settings;
