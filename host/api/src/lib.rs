//! One function for each thing that a user can do, with typed input and output. Front ends parse, call this, and render.

pub mod abilities;
pub mod allow;
pub mod browser;
pub mod code;
pub mod dispatch;
pub mod doctor;
pub mod gc;
pub mod guard;
pub mod history;
pub mod hook;
pub mod init;
pub mod inspect;
pub mod install;
mod landing;
pub mod offline;
mod pending;
mod question;
pub mod receipt;
mod report;
mod run;
pub mod sandbox;
mod verify;

pub use question::asking_run;
pub use report::Report;
pub use run::{answer, resume, run};
pub use ues_solve::{
    Answer, Approval, Assets, Environment, Event, ModelChoice, Observer, Purpose, Request, Strategy, board, compaction,
    components, documents, fabric, grants, memory, models, pack, policy, skills,
};
pub use ues_work::{item as work, plan};
pub use verify::{Task, Verification, components_at, verify};
