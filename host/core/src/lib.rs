//! The values that everything else passes around, and the verdict. No files, no processes and no async.

mod account;
mod change;
mod comparison;
pub mod decode;
mod digest;
mod edited;
mod grant;
pub mod lines;
mod path;
mod problem;
mod reason;
mod reference;
mod results;
pub mod text;
mod tree;
mod verdict;

pub use account::{Account, GateFinding, OtherVersion, Probed, RedTest, RedThenGreen, Statement, Witness};
pub use change::{Change, FileChange};
pub use comparison::Comparison;
pub use digest::{Digest, Fingerprint};
pub use edited::rewritten;
pub use grant::Grant;
pub use path::{RepoPath, is_reserved_name};
pub use problem::Problem;
pub use reason::{Code, Effect, Place, Reason};
pub use reference::EvidenceRef;
pub use results::{Case, Counts, Ran, Results, Status, TestId};
pub use tree::{Area, Entry, Kind, Tree};
pub use verdict::{Evidence, Proof, Review, Verdict, decide};
