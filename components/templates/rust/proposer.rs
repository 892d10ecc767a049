//! Proposes changes that may mend red tests. This one puts each number of the task in the place of each in the code.

use ues_sdk::proposer::{Candidate, Guest, Request};

pub struct Component;

impl Guest for Component {
    fn propose(request: Request) -> Vec<Candidate> {
        let numbers = request.task.split(|c: char| !c.is_ascii_digit()).filter(|it| !it.is_empty()).take(10);
        let mut candidates = Vec::new();
        for (place, suspect) in request.suspects.iter().enumerate() {
            for (at, _) in suspect.nodes.iter().enumerate().filter(|(_, node)| node.text.parse::<u64>().is_ok()) {
                candidates.extend(numbers.clone().map(|it| Candidate::replacing((place, at), it, "task-number", 0.8)));
            }
        }
        candidates
    }
}

ues_sdk::export!(proposer, Component);
