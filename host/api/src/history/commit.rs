//! `ues commit`: a run's change and nothing else, with its evidence in the message.

use std::fmt::Write;

use anyhow::{Result, ensure};
use serde::Serialize;
use ues_core::text::{clip, listed};
use ues_core::{Change, Fingerprint, Problem, RepoPath};
use ues_ledger::TraceId;
use ues_ledger::runs::{Ending, RunRecord};
use ues_workspace::{Lock, Overlap, Store, Workspace};

use super::fate::{Fate, Trees};
use super::shelf::Shelf;

const MAX_SUBJECT_BYTES: usize = 72;

#[derive(Serialize)]
pub struct Committed {
    pub commit: String,
    pub message: String,
    pub files: Vec<RepoPath>,
    /// Oldest first.
    pub runs: Vec<TraceId>,
}

/// `last` and the runs that it went on from, as far as their changes are applied and not committed. Oldest first.
fn chain(trees: &Trees, last: Shelf) -> Result<Vec<Shelf>> {
    let (id, mut shelves) = (last.id.clone(), Vec::new());
    for shelf in last.lineage(trees.store.workspace())? {
        if shelf.id == id || shelf.applied_at().is_some() && trees.fate(&shelf)? == Fate::Applied {
            shelves.push(shelf);
        }
    }
    Ok(shelves)
}

fn one_line(text: &str) -> String {
    clip(&text.split_whitespace().collect::<Vec<_>>().join(" "), 300)
}

/// The first task's first sentence, and then the rest of the tasks.
fn summary(records: &[RunRecord]) -> String {
    let first = records.first().map_or("Apply a change of UES", |it| it.task.trim());
    let sentence = first.lines().next().unwrap_or_default().split(". ").next().unwrap_or_default();
    let subject = clip(sentence.trim_end_matches('.'), MAX_SUBJECT_BYTES);
    let rest = first.strip_prefix(&subject).map_or(first, |rest| rest.trim_start_matches('.').trim());
    let tasks = [rest].into_iter().chain(records.iter().skip(1).map(|it| it.task.trim())).filter(|it| !it.is_empty());
    tasks.fold(subject, |text, task| format!("{text}\n\n{task}"))
}

fn evidence(records: &[RunRecord], committed: Fingerprint) -> String {
    let endings = Vec::from_iter(records.iter().filter_map(|it| Some((&it.trace_id, it.ending.as_ref()?))));
    let mut text = String::new();
    for (id, Ending { verdict, reasons, evidence, .. }) in &endings {
        let against = reasons.iter().filter(|it| it.prevents_pass());
        let against: String = against.map(|it| format!(" [{}]", it.code)).collect();
        let _ = writeln!(text, "UES-Verdict: {verdict}{against} in run {id}");
        for proof in evidence.iter().flat_map(|it| &it.proof) {
            let _ = writeln!(text, "UES-Proof: {} fails without the change, and passes with it", one_line(&proof.test));
        }
    }
    let Some((_, last)) = endings.last() else { return text };
    for claim in last.receipts.iter().map(|it| it.claim()) {
        let outcome = match (claim.tests.passed, claim.tests.failed) {
            (0, 0) => format!("exit {}", claim.exit_code),
            (passed, 0) => format!("{passed} passed"),
            (passed, failed) if last.excuses_red() => {
                format!("{passed} passed, {failed} failed apart from this change")
            }
            (passed, failed) => format!("{passed} passed, {failed} failed"),
        };
        let _ = writeln!(text, "UES-Check: {} ({outcome})", one_line(&claim.command));
    }
    if last.receipts.iter().any(|it| !it.is_fresh(committed)) {
        text += "UES-Note: the checks ran on files that differ from this commit's\n";
    }
    text
}

/// A follow-up is committed with the runs that it went on from. `message` replaces the tasks, and not the evidence.
pub fn commit(workspace: &Workspace, name: Option<&str>, message: Option<&str>) -> Result<Committed> {
    let store = &Store::open(workspace)?;
    let _lock = Lock::take(store)?;
    let last = super::take::applied_one(workspace, name, "nothing-to-commit")?;
    let done = Problem::new(
        "nothing-to-commit",
        format!("the change of the run {} is committed already", last.id),
        "see `ues log`",
    );
    let trees = Trees::read(store)?;
    ensure!(trees.fate(&last)? != Fate::Committed, done);

    let (shelves, mut change) = (chain(&trees, last)?, Change::starting_at(trees.head.clone()));
    for bundle in shelves.iter().filter_map(|it| it.change(store).transpose()) {
        let sources = Vec::from_iter(bundle?.changes.into_iter().filter(|it| it.is_source()));
        change.tree = store.merge(&change.tree, &sources, Overlap::Merge)?.map_err(|clash| {
            let message = format!("the change cannot be told apart from other edits of {}", listed(&clash.0));
            Problem::new("edit-overlap", message, "commit what it builds on first, or both with `git commit`")
        })?;
    }
    let files = change.files();
    ensure!(!files.is_empty(), done);
    let is_there = trees.holds(&trees.now, &files)? == Some(true);
    let hint = "`ues verify` judges your files as they are, and `git commit` commits them";
    ensure!(is_there, Problem::new("edit-overlap", "your files no longer hold the change as the run made it", hint));

    let mut records = Vec::from_iter(shelves.iter().filter_map(|it| RunRecord::genuine(workspace, &it.id).ok()));
    // A run that answers a question has the task of the one that asked it, and judges the change of both.
    records.dedup_by(|later, earlier| (later.task == earlier.task).then(|| std::mem::swap(later, earlier)).is_some());
    let words = message.map_or_else(|| summary(&records), |text| text.trim().into());
    let mut message = format!("{words}\n\n{}", evidence(&records, change.tree.fingerprint()));
    let (mut commit, rewritten) = store.commit(&files, &message)?;
    if !rewritten.is_empty() {
        message +=
            &format!("UES-Note: a Git hook changed {} after the checks, which is not verified\n", listed(&rewritten));
        commit = store.reword(&message)?;
    }
    shelves.iter().try_for_each(|shelf| shelf.update(|note| note.commit = Some(commit.clone())).map(drop))?;
    Ok(Committed { commit, message, files: change.paths(), runs: shelves.into_iter().map(|it| it.id).collect() })
}
