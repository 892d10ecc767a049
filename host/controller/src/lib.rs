//! A run, from task to verdict, and the commands that look at a project. Passes data between the other crates.

pub mod compaction;
pub mod components;
mod config;
pub mod doctor;
pub mod documents;
mod events;
pub mod fabric;
pub mod inspect;
pub mod offline;
pub mod pack;
pub mod policy;
mod report;
mod request;
mod run;
pub mod skills;
mod switches;

use ues_plugins::{BuiltIn, Kind};
use ues_workspace::UserDirs;
use ues_workspace::process::Supervisor;

pub use events::{Event, Observer};
pub use report::Report;
pub use request::{Approval, Request, Strategy};
pub use run::run;

/// What the binary embeds.
pub struct Assets {
    pub built_ins: &'static [BuiltIn],
    /// Each role's name and the text of its file.
    pub roles: &'static [(&'static str, &'static str)],
    /// The same for the skills.
    pub skills: &'static [(&'static str, &'static str)],
    pub child_extension: &'static str,
}

/// What every command works with.
pub struct Environment {
    pub assets: Assets,
    pub user: UserDirs,
    pub supervisor: Supervisor,
    /// From `--component`: a kind, and a name or a file.
    pub components: Vec<(Kind, String)>,
}
