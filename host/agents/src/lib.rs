//! Roles, and the child Pi processes that play them. The only crate that knows Pi's protocol.

mod model;
mod pi;
pub mod reply;
mod role;
mod worker;

pub use model::Model;
pub use pi::Pi;
pub use pi::wire::{AnchoredEdit, CodeEdit, CodeQuery, EvidenceQuery};
pub use role::{Mode, Role, Roles};
pub use worker::{Brief, Host, Reply, Sampling, Stop, ToolResult, Usage, Worker, WorkerConfig};
