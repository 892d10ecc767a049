//! Measures UES against plain Pi, and turns recurring failures into changes that have to prove themselves.

mod arms;
mod chart;
mod copy;
pub mod harbor;
pub mod learn;
mod markdown;
mod matrix;
mod mine;
mod results;
pub mod routing;
mod session;
mod standings;
mod statistics;
mod suite;
mod summary;
mod tester;

pub use chart::chart;
pub use markdown::{markdown, standings_table};
pub use matrix::Matrix;
pub use mine::{Mined, Mining, mine};
pub use results::{Arm, Attempt, Results, Settings, Shard};
pub use session::{Order, Progress, SelfCheck, check_suite, evaluate};
pub use standings::{Standing, standings};
pub use suite::Suite;
pub use summary::Summary;

/// The built-in suites' files, each with its path from `evals/`.
pub type Embedded = &'static [(&'static str, &'static [u8])];
