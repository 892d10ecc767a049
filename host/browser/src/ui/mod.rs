//! What a style sheet and a set of boxes say of a design.

mod layout;
mod tokens;

pub use layout::{Issue, Rules, layout};
pub use tokens::{Sheet, Used, tokens};
