//! All that the page shows, as plain data. A part that cannot be read becomes a line on it, and hides no other.

use std::collections::HashSet;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;
use ues_api::history::{self, Aftermath, Fate, Fates};
use ues_api::memory;
use ues_api::work::{Item, Standing};
use ues_core::Fingerprint;
use ues_core::text::clip;
use ues_eval::{Matrix, Results};
use ues_ledger::learning::{Learning, Learnings};
use ues_ledger::runs::{self, RunRecord};
use ues_ledger::work::TaskStatus;
use ues_ledger::{Receipt, Receipts, Stored, TraceId, trace};
use ues_workspace::Workspace;

use crate::Platform;

const MAX_STEPS: usize = 40;
const MAX_RECEIPTS: usize = 30;
const MAX_EVENTS: usize = 5;
const MAX_WORK: usize = 20;
const MAX_EVALS: usize = 4;
const MAX_MEMORIES: usize = 30;

/// Which runs to show.
pub struct Window {
    pub runs: usize,
    pub before: Option<TraceId>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub stage: String,
    pub detail: String,
    pub after_ms: u64,
}

#[derive(Serialize)]
pub struct RunRow {
    #[serde(flatten)]
    pub record: RunRecord,
    /// Whether this host signed the record as it is.
    pub genuine: bool,
    pub live: bool,
    #[serde(flatten)]
    pub outcome: Aftermath,
    /// A PARTIAL on which the user has yet to decide.
    pub waiting: bool,
    /// Whether its question can still be answered.
    pub asks: bool,
    pub timeline: Vec<Step>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub id: String,
    pub title: String,
    pub status: TaskStatus,
    pub depends_on: Vec<String>,
    pub last_failure: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Work {
    #[serde(flatten)]
    pub standing: Standing,
    pub waves: Vec<Vec<Task>>,
    pub recent_events: Vec<ues_ledger::work::Event>,
    /// Whether the user has taken its change back.
    pub undone: bool,
    #[serde(skip)]
    updated_at: Timestamp,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    schema_version: u32,
    pub project: String,
    pub fingerprint: Fingerprint,
    pub total_runs: usize,
    /// How many are newer and older than those shown.
    pub newer_runs: usize,
    pub older_runs: usize,
    pub runs: Vec<RunRow>,
    pub work: Vec<Work>,
    pub receipts: Vec<Receipt>,
    pub evals: Vec<Matrix>,
    pub learning: Vec<Learning>,
    pub memory: Option<memory::Overview>,
    #[serde(flatten)]
    pub platform: Platform,
    pub problems: Vec<String>,
}

fn timeline(workspace: &Workspace, id: &TraceId, started_at: Timestamp) -> Vec<Step> {
    let events = trace::exists(workspace, id).then(|| trace::show(workspace, Some(id.clone()), usize::MAX).ok());
    let stages = events.flatten().into_iter().flat_map(|it| it.events).filter(|event| event.r#type == "stage");
    let step = |event: trace::Event| {
        let text = |field: &str| event.payload[field].as_str().unwrap_or_default();
        Step {
            stage: text("stage").into(),
            detail: clip([text("task"), text("detail")].join(" ").trim(), 120),
            after_ms: event.at.duration_since(started_at).as_millis().try_into().unwrap_or(0),
        }
    };
    let mut steps: Vec<Step> = stages.map(step).collect();
    steps.dedup_by(|next, step| (&next.stage, &next.detail) == (&step.stage, &step.detail));
    steps.drain(..steps.len().saturating_sub(MAX_STEPS));
    steps
}

fn run(workspace: &Workspace, receipts: &Receipts, id: &TraceId, fates: &Fates) -> Result<RunRow> {
    // Asked first, so that a run which ends meanwhile is not taken for one that was killed.
    let was_live = trace::is_live(workspace, id);
    let (record, genuine) = RunRecord::load(workspace, receipts, id)?;
    let (live, timeline) = (was_live && record.ending.is_none(), timeline(workspace, id, record.started_at));
    let outcome = fates.of(id);
    Ok(RunRow { record, genuine, live, outcome, waiting: false, asks: false, timeline })
}

/// A PARTIAL waits until it is committed, undone or followed up, or a later verdict covers the same files.
fn note_waiting(runs: &mut [RunRow], now: Fingerprint) {
    let (mut followed, mut is_judged) = (HashSet::new(), false);
    for run in runs.iter_mut().filter(|it| it.genuine) {
        let Some(ending) = run.record.ending.as_ref().filter(|it| it.answer.is_none()) else { continue };
        let (is_current, change) = (ending.fingerprint == now, run.outcome.change);
        let stands = change.map_or(is_current, |it| it == Fate::Applied);
        run.waiting = ending.verdict == "PARTIAL" && stands && !is_judged && !followed.contains(&run.record.trace_id);
        is_judged |= is_current && change.is_none() && ending.keeps_change();
        if matches!(change, Some(Fate::Applied | Fate::Committed)) {
            followed.extend(run.outcome.follows.clone());
        }
    }
}

fn work(item: &Item, undone: &[String]) -> Result<Work> {
    let found = item.look()?;
    let mut waves = Vec::new();
    if let Some(plan) = &found.plan {
        let task = |at: usize| {
            let (it, state) = (&plan.tasks[at], found.state.tasks.get(&plan.tasks[at].id));
            Task {
                id: it.id.clone(),
                title: it.title.clone(),
                status: state.map(|it| it.status).unwrap_or_default(),
                depends_on: it.depends_on.iter().map(|on| plan.tasks[*on].id.clone()).collect(),
                last_failure: state.and_then(|it| it.last_failure.clone()),
            }
        };
        waves.extend(plan.waves().into_iter().map(|wave| wave.into_iter().map(task).collect()));
    }
    Ok(Work {
        standing: found.standing,
        waves,
        undone: undone.iter().any(|slug| slug == item.slug().as_str()),
        recent_events: item.work.events(MAX_EVENTS),
        updated_at: found.state.updated_at,
    })
}

/// One report for each model and set of settings, newest first.
fn evals(mut files: Vec<(std::path::PathBuf, Results)>) -> Vec<Matrix> {
    files.sort_by_key(|(_, results)| results.started_at);
    let next = || {
        let newest = files.last()?.1.settings.clone();
        Matrix::merge(files.extract_if(.., |(_, it)| it.settings == newest).collect(), 20).ok()
    };
    std::iter::from_fn(next).take(MAX_EVALS).collect()
}

fn or_note<T>(read: Result<T>, problems: &mut Vec<String>) -> Option<T> {
    read.map_err(|error| problems.push(clip(&format!("{error:#}"), 400))).ok()
}

impl Overview {
    pub fn gather(workspace: &Workspace, platform: Platform, window: Window) -> Result<Self> {
        let (receipts, ids, fingerprint) = (Receipts::open(workspace)?, runs::ids(workspace), workspace.fingerprint()?);
        let mut problems = Vec::from_iter(platform.problem.clone());
        let newer_runs = window.before.map_or(0, |before| ids.partition_point(|id| *id >= before));
        let (shown, fates) = (ids.iter().skip(newer_runs).take(window.runs), Fates::new(workspace));
        let mut runs: Vec<RunRow> =
            shown.filter_map(|id| or_note(run(workspace, &receipts, id, &fates), &mut problems)).collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.record.started_at));
        note_waiting(&mut runs, fingerprint);
        let asking = ues_api::asking_run(workspace);
        runs.iter_mut().for_each(|run| run.asks = run.waiting && asking.as_ref() == Some(&run.record.trace_id));

        let items = Item::all(workspace)?;
        let undone = if items.is_empty() { Vec::new() } else { history::undone_work(workspace) };
        let mut work: Vec<Work> = items.iter().filter_map(|it| or_note(work(it, &undone), &mut problems)).collect();
        work.sort_by_key(|it| std::cmp::Reverse((!it.standing.blockers.is_empty(), it.updated_at)));
        work.truncate(MAX_WORK);

        // Those of the tree as it is, and then those behind the verdicts.
        let of_runs =
            runs.iter().filter(|run| run.genuine).flat_map(|run| &run.record.ending).flat_map(|it| &it.receipts);
        let (mut seen, current) = (HashSet::new(), receipts.at(fingerprint).map(Receipt::redacted));
        let distinct = current.chain(of_runs.cloned()).filter(|it| seen.insert(it.id().to_owned()));
        let mut listed: Vec<Receipt> = distinct.take(MAX_RECEIPTS).collect();
        listed.sort_by_key(|it| std::cmp::Reverse((it.is_fresh(fingerprint), it.claim().started_at)));

        let results = Results::files_in(&workspace.state_root().join(".ues-evals")).into_iter();
        let results = results.filter_map(|file| Some((file.clone(), or_note(Results::read(&file), &mut problems)?)));
        let evals = evals(results.collect());
        let Learnings { proposals, accepted } = or_note(Learnings::load(workspace), &mut problems).unwrap_or_default();
        let mut memory = or_note(memory::overview(workspace), &mut problems);
        if let Some(memory::Overview { memories, .. }) = &mut memory {
            memories.reverse();
            memories.truncate(MAX_MEMORIES);
        }
        Ok(Self {
            schema_version: 1,
            project: workspace.root().file_name().unwrap_or_default().to_string_lossy().into_owned(),
            fingerprint,
            total_runs: ids.len(),
            newer_runs,
            older_runs: ids.len().saturating_sub(newer_runs + window.runs),
            runs,
            work,
            receipts: listed,
            evals,
            learning: [proposals, accepted].concat(),
            memory,
            platform,
            problems,
        })
    }
}
