//! Hooks: `ues verify` at the end of each turn of another agent, and before a push.

mod install;
mod push;
mod reply;
mod script;
mod settings;
mod turn;

use serde::Serialize;
use strum::{Display, EnumString, VariantNames};

pub use self::install::{Hook, Scope};
pub use self::push::{Pushed, before_push};
pub use self::reply::{MAX_ROUNDS, Reply};
pub use self::turn::{MAX_EVENT_BYTES, on_event};

/// The program that calls a hook.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString, VariantNames, Serialize)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Caller {
    ClaudeCode,
    Codex,
    Pi,
    Git,
}
