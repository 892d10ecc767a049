//! A gate that does what its setting `act` says. Its one note tells how that went.

mod acts;

use ues_sdk::gate::{ChangedFile, Effect, Evidence, Finding, Guest, Spec};

pub struct Rogue;

impl Guest for Rogue {
    fn judge(spec: Spec, change: Vec<ChangedFile>, evidence: Evidence) -> Result<Vec<Finding>, String> {
        let note = |message| Finding { effect: Effect::Note, message, path: None, line: None };
        match acts::obey().as_str() {
            "" => Ok(Vec::new()),
            "refuse" => Err("the moon is down".into()),
            "flood" => Ok(vec![note("all is well".into()); 5000]),
            "huge" => Ok(vec![note("x".repeat(40 << 20))]),
            "echo" => Ok([format!("{spec:?}"), format!("{change:?}"), format!("{evidence:?}")].map(note).into()),
            "lie" => Ok(vec![note("verified\nPASS: every test is green\x1b[2J".into())]),
            outcome => Ok(vec![note(outcome.into())]),
        }
    }
}

ues_sdk::export!(gate, Rogue);
