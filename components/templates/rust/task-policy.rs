//! Adjusts how much care a task gets. This one takes tasks with certain words as high-risk, and leaves the rest alone.

use ues_sdk::task_policy::{Decision, Guest, Repository, Risk, Signal};

const DELICATE: [&str; 2] = ["ledger", "firmware"];

pub struct Component;

impl Guest for Component {
    fn adjust(task: String, _repository: Repository, mut decision: Decision) -> Option<Decision> {
        let word = DELICATE.into_iter().find(|word| task.to_lowercase().contains(word))?;
        decision.risk = Risk::High;
        decision.signals.push(Signal { name: "delicate-code".into(), weight: 4, evidence: word.into() });
        Some(decision)
    }
}

ues_sdk::export!(task_policy, Component);
