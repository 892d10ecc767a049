//! The user's working tree: its trees, the private views in which commands run, and the one apply that changes it.
//! Knows nothing of tasks, checks or models.

mod apply;
mod bundle;
pub mod cache;
mod contents;
mod dirs;
mod disk;
pub mod enclosure;
pub mod files;
pub mod git;
pub mod guard;
pub mod history;
pub mod process;
mod repo;
pub mod sandbox;
mod scan;
pub mod secrets;
mod setting;
mod store;
mod stored;
mod sys;
pub mod view;

pub use apply::{Applied, Lock, Recovery};
pub use bundle::Bundle;
pub use contents::Contents;
pub use dirs::UserDirs;
pub use files::RealPath;
pub use repo::{Workspace, folder, root_of};
pub use scan::byproducts::is_code;
pub use setting::setting;
pub use store::{Clash, Overlap, Store};
pub use view::View;
