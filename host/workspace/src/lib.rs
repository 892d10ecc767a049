//! The user's working tree and the processes that run in it. Knows nothing of tasks, checks or models.

mod contents;
mod dirs;
pub mod files;
pub mod git;
pub mod guard;
pub mod process;
mod repo;
pub mod sandbox;
mod scan;
mod setting;
mod snapshot;
mod sys;

pub use contents::Contents;
pub use dirs::UserDirs;
pub use files::RealPath;
pub use repo::{Workspace, folder, root_of};
pub use scan::byproducts::is_code;
pub use setting::setting;
pub use snapshot::{Author, Bundle, Leftovers, Merged, Overlap, Recovery, Snapshot};
