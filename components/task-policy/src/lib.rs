//! The built-in task policy. It reads what each clause of a task asks for, and what it asks that of.

mod acts;
mod decide;
mod issue;
mod lexicon;
mod phrases;
mod reading;
mod risk;
mod text;

// The generated glue is the only unsafe code here: it crosses the component boundary.
wit_bindgen::generate!({ world: "task-policy", path: "../../wit/1.0.0", additional_derives: [PartialEq] });

pub use decide::classify;
pub use exports::ues::component::policy::{Decision, Intent, Profile, Repository, Risk, Signal};

pub struct BuiltIn;

impl exports::ues::component::policy::Guest for BuiltIn {
    fn classify(task: String, repository: Repository) -> Decision {
        classify(&task, repository)
    }
}

#[cfg(target_arch = "wasm32")]
export!(BuiltIn);
