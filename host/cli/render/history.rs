//! Runs that have ended, and what is done with them.

use console::style;
use serde::Serialize;
use ues_api::history::{Committed, Fate, Run, Taken, Undone};
use ues_core::text::{clip, listed};

use super::report::{checks, diff, for_here, reason, verdict};
use super::{account, count};
use crate::output::{line, plain};

#[derive(Serialize)]
pub struct Log {
    pub runs: Vec<Run>,
}

fn word(run: &Run) -> &str {
    run.record.ending.as_ref().map_or(if run.live { "RUNNING" } else { "KILLED" }, |it| &it.verdict)
}

fn fate(run: &Run) -> &'static str {
    match run.outcome.change {
        Some(Fate::Applied) => "in your files",
        Some(Fate::Gone) => "gone",
        Some(Fate::Committed) => "committed",
        Some(Fate::Undone) => "undone",
        Some(Fate::Saved) => "not applied",
        None if run.record.ending.as_ref().is_some_and(|it| it.answer.is_some()) => "an answer",
        None if run.record.ending.as_ref().is_some_and(|it| it.attempts == 0 && !it.diff.is_empty()) => "only judged",
        None => "",
    }
}

fn age(run: &Run) -> String {
    let minutes = jiff::Timestamp::now().duration_since(run.record.started_at).as_mins();
    match minutes {
        ..1 => "just now".into(),
        1..120 => format!("{minutes} min ago"),
        120..2880 => format!("{} h ago", minutes / 60),
        _ => format!("{} ago", count(minutes / 1440, "day")),
    }
}

fn short(id: &str) -> &str {
    id.rsplit('-').next().unwrap_or(id)
}

pub fn log(Log { runs }: &Log) -> String {
    let row = |run: &Run| {
        let (id, task) = (style(short(&run.record.trace_id)).dim(), clip(&line(run.record.task.trim()), 80));
        let word = console::pad_str(&verdict(word(run)), 7, console::Alignment::Left, None).into_owned();
        format!("{id}  {:<11} {word}  {:<13}  {task}\n", age(run), fate(run))
    };
    if runs.is_empty() {
        "No runs are on record. Start one with: ues run \"Fix the failing test\"".into()
    } else {
        runs.iter().map(row).collect()
    }
}

pub fn run(run: &Run) -> String {
    let (record, id) = (&run.record, short(&run.record.trace_id));
    let follows = run.outcome.follows.as_ref().map(|it| format!(" · goes on from {}", short(it))).unwrap_or_default();
    let title = format!(
        "{}\n{}\n",
        style(format!("run {} · {}{follows}", record.trace_id, age(run))).dim(),
        plain(record.task.trim())
    );
    let Some(ending) = &record.ending else { return format!("{title}\n{}: it has no verdict", word(run)) };
    let state = match run.outcome.change {
        Some(Fate::Applied) => {
            ": its change is in your files; `ues commit` commits it, and `ues undo` takes it back".into()
        }
        Some(Fate::Gone) => format!(": its change is no longer in your files; `ues apply {id}` writes it again"),
        Some(Fate::Committed) => ": its change is committed".into(),
        Some(Fate::Undone) => format!(", and then undone: `ues apply {id}` brings it back"),
        Some(Fate::Saved) => format!(": this attempt is not in your files; `ues apply {id}` writes it"),
        None => String::new(),
    };
    let reasons = ending
        .reasons
        .iter()
        .map(|it| reason(&it.code, &it.message, Some(it.hint.as_str()).filter(|_| it.prevents_pass())));
    let parts = [
        title,
        diff(&ending.diff, usize::MAX),
        ending.answer.as_ref().map(|it| format!("{}\n", plain(it))).unwrap_or_default(),
        checks(&ending.receipts, ending.excuses_red()),
        account::account(&[], &ending.evidence.clone().unwrap_or_default(), &ending.statements),
        format!("{}{}\n{}", verdict(&ending.verdict), for_here(&state), reasons.collect::<String>()),
    ];
    parts.iter().filter(|part| !part.is_empty()).map(|part| format!("{part}\n")).collect()
}

pub fn undone(Undone { undone, run, task, .. }: &Undone) -> String {
    let task = task.as_ref().map(|it| format!("Undone: {}\n", clip(&line(it), 200))).unwrap_or_default();
    let advice = for_here(&format!("`ues apply {}` brings it back.", short(&run.to_string())));
    plain(&format!("{task}Took back the change to {}. {advice}", listed(undone)))
}

pub fn taken(Taken { applied, verdict, .. }: &Taken) -> String {
    let doubt =
        verdict.as_ref().filter(|it| *it != "PASS").map(|it| format!(" Its run ended {it}, so it is not proven."));
    plain(&format!(
        "Changed {}.{} `ues verify` judges your files as they are now.",
        listed(applied),
        doubt.unwrap_or_default()
    ))
}

pub fn committed(Committed { commit, message, files, .. }: &Committed) -> String {
    plain(&format!("Committed {} as {commit:.10}:\n\n{message}", listed(files)))
}
