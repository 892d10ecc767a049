//! Serves `memory` from a project's decision records, so that a model learns why the code is as it is.

use std::collections::BTreeSet;

use ues_sdk::access::Refusal;
use ues_sdk::capability_provider::{
    Capability, CostClass, Failure, Guest, Health, LatencyClass, Note, Offer, Request, Response,
};
use ues_sdk::workspace;

const FOLDER: &str = "docs/decisions/";
const MAX_NOTES: usize = 2;

fn records() -> Result<Vec<String>, Refusal> {
    Ok(workspace::files()?.into_iter().filter(|path| path.starts_with(FOLDER)).collect())
}

fn words(text: &str) -> BTreeSet<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 3).map(str::to_lowercase).collect()
}

fn notes(query: &str, max_bytes: usize) -> Result<Vec<Note>, Refusal> {
    let (wanted, mut found) = (words(query), Vec::new());
    for path in records()? {
        let text = String::from_utf8_lossy(&workspace::read(&path, 0, 64 << 10)?).into_owned();
        let shared = words(&text).intersection(&wanted).count();
        if let Some(room) = (max_bytes / MAX_NOTES).checked_sub(path.len()).filter(|_| shared >= 2) {
            found.push((shared, Note { title: path, text: text[..text.floor_char_boundary(room)].into() }));
        }
    }
    found.sort_by_key(|(shared, _)| std::cmp::Reverse(*shared));
    Ok(found.into_iter().take(MAX_NOTES).map(|(_, note)| note).collect())
}

pub struct DecisionNotes;

impl Guest for DecisionNotes {
    fn offers() -> Vec<Offer> {
        vec![Offer {
            id: "decision-notes".into(),
            capability: Capability::Memory,
            priority: 60,
            quality: 80,
            cost: CostClass::Free,
            latency: LatencyClass::Fast,
            programs: Vec::new(),
        }]
    }

    fn probe(_id: String) -> Health {
        match records() {
            Ok(records) if records.is_empty() => Health::Unavailable(format!("the project has no {FOLDER}")),
            Ok(_) => Health::Healthy,
            Err(_) => Health::Unavailable("it cannot read the project".into()),
        }
    }

    fn serve(_id: String, request: Request) -> Result<Response, Failure> {
        let Request::Lookup(lookup) = request else { return Err(Failure::Declined) };
        let notes = notes(&lookup.query, lookup.max_bytes as usize);
        notes.map(Response::Lookup).map_err(|refusal| Failure::Failed(refusal.to_string()))
    }
}

ues_sdk::export!(capability_provider, DecisionNotes);
