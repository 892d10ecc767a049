//! Gets a change or an answer out of a model.
//!
//! A [`Briefing`] is what models are told, a [`Crew`] plays their roles, and a [`Gate`] says what a change is worth.
//! A proposer makes a change, and [`Attempts`] tries proposers until the gate lets one through.

mod agent;
pub mod answer;
mod attempts;
pub mod board;
mod briefing;
pub mod browser;
pub mod claim;
mod code_map;
pub mod compaction;
pub mod components;
mod conclusion;
pub mod config;
mod crew;
mod direct;
pub mod documents;
mod environment;
pub mod events;
pub mod fabric;
mod gate;
pub mod grants;
pub mod learnt;
mod lesson;
pub mod memory;
pub mod models;
pub mod pack;
mod pages;
pub mod policy;
mod proposer;
pub mod request;
pub mod services;
pub mod skills;
mod steering;
pub mod switches;
mod tools;

pub use agent::take_stock;
pub use attempts::{Attempts, Saved};
pub use briefing::{Briefing, prompts};
pub use code_map::CodeMap;
pub use conclusion::Conclusion;
pub use crew::{Crew, Turn, choose_strategy, prepare};
pub use environment::{Assets, Environment};
pub use events::{Answer, Event, Observer, Reporter, Stage};
pub use gate::{Gate, OVERLAP_HINT, Terms};
pub use lesson::Lesson;
pub use request::{Approval, ModelChoice, Purpose, Request, Strategy};
pub use services::Services;
pub use steering::Steer;
