//! The user's working tree and the processes that run in it. Knows nothing of tasks, checks or models.

mod contents;
pub mod decode;
mod digest;
mod dirs;
pub mod files;
pub mod git;
pub mod guard;
pub mod lines;
mod path;
mod problem;
pub mod process;
mod repo;
pub mod sandbox;
mod scan;
mod setting;
mod snapshot;
mod sys;
pub mod text;
mod tree;

pub use contents::Contents;
pub use digest::{Digest, Fingerprint};
pub use dirs::UserDirs;
pub use files::RealPath;
pub use path::{RepoPath, is_reserved_name};
pub use problem::Problem;
pub use repo::{Workspace, folder, root_of};
pub use scan::byproducts::is_code;
pub use setting::setting;
pub use snapshot::{Author, Bundle, Leftovers, Merged, Overlap, Recovery, Snapshot};
pub use tree::{Area, Change, Entry, Kind, Tree};
