//! Work that is too long for one attempt: its plan, its waves of tasks, and the state that outlasts a crash.

mod deep;
pub mod item;
pub mod plan;
pub mod resume;

pub use deep::Deep;
