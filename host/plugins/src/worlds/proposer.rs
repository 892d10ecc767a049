//! The `proposer` world.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ues_lang::probes::CheapEdit;
use ues_lang::{Excerpt, Piece};

use super::one_line;
pub use crate::bindings::exports::ues::component::repair::Failure;
use crate::bindings::exports::ues::component::repair::{self as wit, Edit, Node, Request, Suspect};
pub use crate::imports::Prompt;
use crate::instance::Instance;
use crate::{Component, Sandbox, Shown};

/// Limit: Components | A proposer's candidates | {} | It fails
const MAX_CANDIDATES: usize = 20_000;
/// Added to the usual limit, since it may make thousands of edits.
///
/// Limit: Components | More time for a proposer | {seconds} | It fails
const PROPOSING_TIME: Duration = Duration::from_secs(15);

pub struct Asked<'a> {
    pub task: &'a str,
    pub failures: Vec<Failure>,
    pub suspects: &'a [Excerpt],
    pub shown: Option<Shown>,
}

pub struct Candidate {
    /// One for each suspect that it changes, with that one's place.
    pub edits: Vec<(usize, CheapEdit)>,
    /// Paths that nobody has checked, and their texts.
    pub files: Vec<(String, String)>,
    pub label: String,
    pub odds: f64,
}

fn suspect(excerpt: &Excerpt) -> Suspect {
    let node = |piece: &Piece| Node {
        kind: piece.kind.clone(),
        field: piece.field.clone(),
        is_named: piece.is_named,
        parent: piece.parent.map(|parent| parent as u32),
        text: excerpt.text_of(piece.bytes.clone()).into(),
        offset: (piece.bytes.start - excerpt.bytes.start) as u32,
        line: piece.line as u32 + 1,
    };
    let (path, language, name) = (excerpt.path.to_string(), excerpt.language.tag().into(), excerpt.name.clone());
    Suspect { path, language, name, nodes: excerpt.pieces.iter().map(node).collect() }
}

fn candidate(given: wit::Candidate, suspects: &[Excerpt]) -> Result<Candidate> {
    ensure!((0.0..=1.0).contains(&given.odds), "a candidate's odds are not from 0 to 1");
    let (mut replaced, mut files) = (BTreeMap::<usize, Vec<_>>::new(), Vec::new());
    for edit in given.edits {
        match edit {
            Edit::Replace(it) => replaced.entry(it.suspect as usize).or_default().push((it.node as usize, it.text)),
            Edit::Write(file) => files.push((file.path, file.text)),
        }
    }
    let edit = |(place, parts): (usize, Vec<_>)| Some((place, suspects.get(place)?.replacing(parts)?));
    let edits = replaced.into_iter().map(edit).collect::<Option<_>>();
    let edits = edits.context("a candidate names a node that does not exist, or two that overlap")?;
    Ok(Candidate { edits, files, label: one_line(&given.label, 60), odds: given.odds.into() })
}

/// `complete` answers what it asks of the model.
pub async fn propose(
    sandbox: &Sandbox,
    component: &Component,
    Asked { task, failures, suspects, shown }: &Asked<'_>,
    complete: impl AsyncFnMut(Prompt) -> Option<String>,
) -> Result<Vec<Candidate>> {
    let mut instance = Instance::start(sandbox, component, shown.as_ref()).await?;
    instance.allow(PROPOSING_TIME);
    let request =
        Request { task: (*task).into(), failures: failures.clone(), suspects: suspects.iter().map(suspect).collect() };
    let (candidates,): (Vec<wit::Candidate>,) = instance.call_asking("propose", (&request,), complete).await?;
    ensure!(candidates.len() <= MAX_CANDIDATES, "it returned over {MAX_CANDIDATES} candidates");
    candidates.into_iter().map(|given| candidate(given, suspects)).collect()
}
