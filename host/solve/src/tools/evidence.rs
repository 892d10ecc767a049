//! `ues_evidence_get`: the parts of a stored output that its preview left out.

use anyhow::Result;
use ues_agents::{EvidenceQuery, ToolResult};
use ues_core::{EvidenceRef, Problem};
use ues_ledger::EvidenceStore;
use ues_ledger::evidence::Selection;

/// A small model fills in every field, so an empty one counts as absent.
pub fn given(field: &Option<String>) -> Option<&str> {
    field.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

pub fn get(
    store: &EvidenceStore,
    last_shortened: Option<EvidenceRef>,
    query: &EvidenceQuery,
    budget: usize,
) -> ToolResult {
    excerpt(store, last_shortened, query, budget).map_err(|error| match Problem::code_of(&error) {
        Some("bad-ref" | "unknown-ref") => "There is no such ref. Leave it out for the last shortened output.".into(),
        _ => Problem::explain(&error),
    })
}

fn excerpt(
    store: &EvidenceStore,
    last_shortened: Option<EvidenceRef>,
    query: &EvidenceQuery,
    budget: usize,
) -> Result<String> {
    let named = given(&query.r#ref).unwrap_or_default();
    let (named, path) = named.split_once('#').map_or((named, None), |(named, path)| (named, Some(path)));
    let stored = match last_shortened {
        Some(last) if named.is_empty() => last,
        None if named.is_empty() => return Ok("No output has been shortened: you have seen all of it.".into()),
        _ => named.parse()?,
    };
    let selection = match (path, given(&query.pattern), given(&query.lines)) {
        (Some(path), ..) => Selection::Json(path.into()),
        (_, Some(pattern), _) => Selection::Matching(pattern.into()),
        (.., Some(lines)) => Selection::lines(lines)?,
        _ => Selection::Bytes(query.start.unwrap_or(0.0) as u64),
    };
    let max_bytes = query
        .max_bytes
        .filter(|bytes| *bytes >= 1.0)
        .map_or(budget.min(16_000), |bytes| (bytes as usize).min(64_000).min(budget * 3));
    let excerpt = store.open(stored)?.select(&selection, max_bytes)?;
    let more = match (&selection, excerpt.next) {
        (Selection::Bytes(_), Some(next)) => format!("[More follows from start {next}.]"),
        (_, Some(next)) => format!("[More follows from line {next}.]"),
        _ if excerpt.truncated => "[Cut short. Select a smaller part.]".into(),
        _ if excerpt.content.is_empty() => "Nothing matches.".into(),
        _ => String::new(),
    };
    Ok(format!("{}\n{more}", excerpt.content.trim_end()).trim_matches('\n').to_owned())
}
