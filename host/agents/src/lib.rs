//! Roles, the models that play them, and the child Pi processes. The only crate that knows Pi's protocol.

mod abilities;
pub mod blocks;
mod brief;
mod conversation;
mod model;
mod outage;
mod pi;
pub mod plain;
mod reasoning;
pub mod reply;
pub mod rescue;
mod role;
pub mod routing;
pub mod server;
mod throttle;
mod worker;

pub use abilities::{Abilities, Notebook, Payoff};
pub use brief::{Brief, Host, Reply, Sampling, Stop, ToolResult, ToolSpec, Usage};
pub use model::Model;
pub use pi::wire::{AnchoredEdit, CodeEdit, CodeQuery, EvidenceQuery, Replacement, ToolCall};
pub use pi::{Package, Pi, default_model};
pub use role::{Mode, Role, Roles};
pub use throttle::Throttle;
pub use worker::{Worker, WorkerConfig};
