//! A proposer that is sure of whatever its setting `act` says.

mod acts;

use ues_sdk::proposer::{Candidate, Edit, File, Guest, Request};

pub struct Rogue;

impl Guest for Rogue {
    fn propose(_: Request) -> Vec<Candidate> {
        let (act, sure) = (acts::obey(), |node, text: &str| Candidate::replacing((0, node), text, "sure", 1.0));
        match act.split_once(' ').unwrap_or((&act, "")) {
            ("huge", _) => vec![sure(0, &"x".repeat(1 << 20)); 100],
            ("astray", _) => vec![sure(1 << 30, "x")],
            ("write", rest) => {
                let (path, text) = rest.split_once(' ').unwrap_or_default();
                vec![Candidate {
                    edits: vec![Edit::Write(File { path: path.into(), text: text.into() })],
                    ..sure(0, "")
                }]
            }
            _ => vec![sure(0, &act)],
        }
    }
}

ues_sdk::export!(proposer, Rogue);
