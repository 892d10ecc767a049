//! The top of the page: what is happening, whether the tree is proven, and what waits for the user.

use maud::{Markup, html};
use ues_api::work::Standing;
use ues_ledger::learning::Status;
use ues_ledger::work::Status as WorkStatus;

use super::parts::{badge, count};
use super::runs;
use crate::overview::Overview;

fn card(title: &str, tone: &str, headline: Markup, detail: Markup) -> Markup {
    html! { .card.(tone) { h2 { (title) } p.headline { (headline) } p.detail { (detail) } } }
}

fn now(it: &Overview) -> Markup {
    let Some(run) = it.runs.first() else {
        let how =
            html! { "Begin with " code { "ues run \"Fix the failing test\"" } ", or " code { "/ues-run" } " in Pi." };
        return card("Now", "plain", html! { "No runs yet" }, how);
    };
    let ((tone, word), stage) = (runs::standing(run), run.timeline.last().filter(|_| run.live));
    let title = if run.live {
        "Now"
    } else if it.newer_runs > 0 {
        "An earlier run"
    } else {
        "Last run"
    };
    let task = html! { a href={"#run-" (run.record.trace_id)} { (run.record.task) } };
    card(title, tone, html! { (word) @if let Some(step) = stage { ": " (step.stage) } }, task)
}

fn trust(it: &Overview) -> Markup {
    let fresh: Vec<_> =
        it.receipts.iter().filter(|receipt| receipt.is_fresh(it.fingerprint)).map(|it| it.claim()).collect();
    let red = fresh.iter().filter(|it| !it.passed).count();
    let is_proven = |run: &&crate::overview::RunRow| {
        let ending = run.record.ending.as_ref().filter(|_| run.genuine);
        ending.is_some_and(|end| end.verdict == "PASS" && end.answer.is_none() && end.fingerprint == it.fingerprint)
    };
    let (tone, headline, detail) = match it.runs.iter().find(is_proven) {
        Some(_) if red > 0 => {
            ("good", "Verified", format!("A run passed these files. {} had failures before it.", count(red, "check")))
        }
        Some(_) => ("good", "Verified", "The files are exactly those that a run passed.".into()),
        None if red > 0 => {
            ("bad", "Checks are red", format!("{} failed on the files as they are.", count(red, "check")))
        }
        None if !fresh.is_empty() => {
            ("warn", "Green, not proven", "The checks pass on these files, and no run's PASS is for them.".into())
        }
        None if it.receipts.is_empty() => ("plain", "Not checked", "No check has run here yet.".into()),
        None => ("warn", "Changed since", "Every receipt is for other files than these.".to_owned()),
    };
    card("Your files", tone, html! { (headline) }, html! { (detail) })
}

fn waiting(it: &Overview) -> Markup {
    let blockers = it.work.iter().map(|work| work.standing.blockers.len()).sum();
    let proposals = it.learning.iter().filter(|it| it.status == Status::Proposed).count();
    let is_running = it.runs.first().is_some_and(|run| run.live);
    let is_stopped =
        |it: &&Standing| it.status != WorkStatus::Completed && it.blockers.is_empty() && it.running.is_empty();
    let stopped = it
        .work
        .iter()
        .filter(|work| !work.undone)
        .map(|work| &work.standing)
        .filter(is_stopped)
        .filter(|_| !is_running)
        .count();
    let unproven = Vec::from_iter(it.runs.iter().filter(|run| run.waiting));
    let first = unproven.first().map(|run| format!("#run-{}", run.record.trace_id)).unwrap_or_default();
    let items = [
        (unproven.len(), "unproven change", first.as_str()),
        (stopped, "open work item", "#work"),
        (blockers, "blocker", "#work"),
        (proposals, "proposal", "#learning"),
        (it.problems.len(), "unreadable record", "#problems"),
    ];
    let items: Vec<_> = items.into_iter().filter(|(number, ..)| *number > 0).collect();
    if items.is_empty() {
        return card(
            "Waiting for you",
            "plain",
            html! { "Nothing" },
            html! { "No unproven change, open work or proposal." },
        );
    }
    let links = html! { @for (number, noun, place) in &items { a.item href=(place) { (count(*number, noun)) } " " } };
    card("Waiting for you", "warn", html! { (count(items.iter().map(|it| it.0).sum::<usize>(), "item")) }, links)
}

pub fn section(it: &Overview) -> Markup {
    html! {
        .cards { (now(it)) (trust(it)) (waiting(it)) }
        @if !it.problems.is_empty() {
            ul #problems .list { @for problem in &it.problems { li.row { (badge("bad", "unreadable")) span.grow { (problem) } } } }
        }
    }
}
