//! Each run: its verdict and reasons, where its time went, and its diff.

use maud::{Markup, html};
use ues_api::history::Fate;
use ues_ledger::runs::Ending;

use super::parts::{badge, count, duration, empty, prose, time};
use super::records::receipt;
use super::{Evidence, review};
use crate::overview::{Overview, RunRow};

/// A tone and a word.
pub fn standing(run: &RunRow) -> (&'static str, &str) {
    match run.record.ending.as_ref().map(|it| it.verdict.as_str()) {
        _ if !run.genuine => ("plain", "UNSIGNED"),
        _ if run.outcome.change == Some(Fate::Undone) => ("plain", "UNDONE"),
        Some(word @ "PASS") => ("good", word),
        Some(word @ "FAIL") => ("bad", word),
        Some(word) => ("warn", word),
        None if run.live => ("busy", "RUNNING"),
        None => ("plain", "KILLED"),
    }
}

fn timeline(run: &RunRow) -> Markup {
    let last = run.timeline.last().map_or(0, |it| it.after_ms);
    let end = run.record.ending.as_ref().map_or(last, |it| it.duration_ms.max(last));
    let ends = run.timeline.iter().skip(1).map(|it| it.after_ms).chain([end]);
    let percent = |milliseconds: u64| format!("{:.1}%", (milliseconds as f64 * 100.0 / end.max(1) as f64));
    html! {
        ol.timeline { @for (step, until) in run.timeline.iter().zip(ends) {
            @let took = until.saturating_sub(step.after_ms);
            li {
                span.task { (step.stage) " " span.dim { (step.detail) } }
                svg aria-hidden="true" { rect x=(percent(step.after_ms)) width=(percent(took.max(end / 200))) height="100%" rx="2" {} }
                span.dim { @if took > 0 || run.record.ending.is_some() { (duration(took)) } }
            }
        } }
    }
}

fn diff(text: &str) -> Markup {
    let is_noise =
        |line: &&str| ["index ", "--- a/", "+++ b/", "--- /dev/", "+++ /dev/"].iter().any(|it| line.starts_with(it));
    html! {
        pre.diff tabindex="0" { @for line in text.lines().filter(|line| !is_noise(line)) {
            @match line.as_bytes().first() {
                Some(b'+') => ins { (line) },
                Some(b'-') => del { (line) },
                Some(b'd') => b { (line.rsplit_once(" b/").map_or(line, |(_, path)| path)) },
                Some(b'@') => span.dim { (line) },
                _ => span { (line) },
            }
        } }
    }
}

fn ending(it: &Ending, run: &RunRow, overview: &Overview, evidence: &Evidence) -> Markup {
    let tone = |effect: &str| match effect {
        "passes" => "good",
        "fails" => "bad",
        "notes" => "plain",
        _ => "warn",
    };
    html! {
        ul.reasons { @for why in &it.reasons {
            li { (badge(tone(&why.effect), &why.code)) " " (prose(&why.message)) @if why.effect != "passes" { p.dim { "Next: " (prose(&why.hint)) } } }
        } }
        @if let Some(answer) = &it.answer { h3 { "Answer" } p.text { (answer) } }
        @if !it.diff.is_empty() {
            h3 { @if it.keeps_change() || run.outcome.change.is_none() { "The change" } @else { "The best attempt" } }
            (diff(&it.diff))
        }
        (review::evidence(it, evidence))
        @if !it.receipts.is_empty() { h3 { "Checks" } ul.list { @for one in &it.receipts { (receipt(one, overview.fingerprint, it.excuses_red(), evidence)) } } }
        @if !it.screenshots.is_empty() { .shots { @for shot in &it.screenshots { (evidence.figure(shot)) } } }
        (review::decision(run, evidence.is_served()))
    }
}

fn entry(run: &RunRow, overview: &Overview, evidence: &Evidence) -> Markup {
    let (record, (tone, word)) = (&run.record, standing(run));
    html! {
        details id={"run-" (record.trace_id)} open[run.waiting] {
            summary {
                (badge(tone, word))
                @if run.outcome.change == Some(Fate::Committed) { (badge("plain", "committed")) }
                span.grow.task { (record.task) }
                span.dim {
                    @if let Some(it) = &record.ending { (count(it.tokens, "token")) " · " (duration(it.duration_ms)) " · " }
                    (time(record.started_at))
                }
            }
            .body {
                @if record.task.len() > 60 { p.text { (record.task) } }
                @match &record.ending {
                    _ if !run.genuine => p.note.bad { "This record was edited, or was not written on this machine. Its verdict is not shown." },
                    Some(it) => (ending(it, run, overview, evidence)),
                    None if run.live => {},
                    None => p.note { "It was killed before its verdict, and has left your files as they were." },
                }
                @if !run.timeline.is_empty() { h3 { "Timeline" } (timeline(run)) }
                p.dim {
                    @if let Some(it) = &record.ending {
                        @for fact in it.model.iter().chain([&it.strategy, &it.profile]).chain(&it.work) { (fact) " · " }
                        (count(it.attempts, "attempt")) " · "
                    }
                    code { "ues trace show " (record.trace_id) }
                }
            }
        }
    }
}

pub fn section(it: &Overview, evidence: &Evidence) -> Markup {
    let oldest = it.runs.iter().map(|run| &run.record.trace_id).min();
    html! {
        @if it.total_runs == 0 {
            (empty("Each run appears here with its verdict and its evidence. To see whether this machine is ready:", "ues doctor"))
        } @else {
            .list { @for run in &it.runs { (entry(run, it, evidence)) } }
        }
        @if it.newer_runs + it.older_runs > 0 {
            p.dim {
                (it.runs.len()) " of " (count(it.total_runs, "run")) ". "
                @if !evidence.is_served() { "For more, pass " code { "--runs N" } " or " code { "--serve" } "." }
                @if it.newer_runs > 0 { a href="./" { "Newest" } " " }
                @if let Some(id) = oldest.filter(|_| it.older_runs > 0 && evidence.is_served()) { a href={"?before=" (id)} { "Older" } }
            }
        }
    }
}
