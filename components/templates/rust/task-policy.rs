//! Decides how much care a task gets. The host never goes below its built-in policy's risk.

wit_bindgen::generate!({ world: "task-policy", path: "../../../wit" });

use exports::ues::component::policy::{Decision, Guest, Intent, Profile, Repository, Risk, Signal};

/// A task that holds one of these is high-risk.
const DELICATE: [&str; 2] = ["ledger", "firmware"];

pub struct Component;

impl Guest for Component {
    fn classify(task: String, _repository: Repository) -> Decision {
        let task = task.to_lowercase();
        let signal = |word: &str| Signal { name: "delicate-code".into(), weight: 4, evidence: word.into() };
        let signals: Vec<Signal> = DELICATE.into_iter().filter(|word| task.contains(word)).map(signal).collect();
        Decision {
            profile: Profile::Standard,
            risk: if signals.is_empty() { Risk::Low } else { Risk::High },
            // These three leave the matter to the built-in policy.
            intent: Intent::Change,
            browser: false,
            edits_tests: true,
            max_attempts: 3,
            context_budget: 20_000,
            max_skills: 4,
            check_timeout_seconds: 300,
            domains: Vec::new(),
            signals,
        }
    }
}

#[cfg(target_arch = "wasm32")]
export!(Component);
