//! Durable work: its tasks drawn by wave, and what blocks it.

use std::collections::HashMap;

use maud::{Markup, html};
use ues_core::Digest;
use ues_core::text::word;
use ues_ledger::work::{Status, TaskStatus};

use super::parts::{action, badge, empty, time};
use crate::overview::{Task, Work};

/// The size of a task's box, and of the room that it takes with its gaps.
const NODE: (usize, usize) = (190, 46);
const CELL: (usize, usize) = (240, 58);
const TOP: usize = 24;
const MAX_WAVES: usize = 30;
const MAX_PER_WAVE: usize = 12;

fn tone(status: TaskStatus) -> &'static str {
    match status {
        TaskStatus::Completed => "good",
        TaskStatus::Running => "busy",
        TaskStatus::Failed => "bad",
        TaskStatus::Retryable => "warn",
        TaskStatus::Pending => "plain",
    }
}

fn short(text: &str, letters: usize) -> String {
    text.chars().take(letters).chain(text.chars().nth(letters).map(|_| '…')).collect()
}

fn graph(waves: &[Vec<Task>]) -> Markup {
    let mut nodes = Vec::new();
    for (wave, tasks) in waves.iter().take(MAX_WAVES).enumerate() {
        let rows = tasks.iter().take(MAX_PER_WAVE).enumerate();
        nodes.extend(rows.map(|(row, task)| (task, 1 + wave * CELL.0, TOP + row * CELL.1)));
    }
    let places: HashMap<&String, _> =
        nodes.iter().map(|(task, x, y)| (&task.id, (x + NODE.0, y + NODE.1 / 2))).collect();
    let (width, height) = nodes.iter().fold((0, 0), |(w, h), (_, x, y)| (w.max(x + NODE.0 + 1), h.max(y + NODE.1 + 1)));
    let left_out = waves.iter().map(Vec::len).sum::<usize>() - nodes.len();
    html! {
        .graph tabindex="0" role="group" aria-label="Tasks by wave" {
            svg width=(width) height=(height) {
                @for wave in 0..waves.len().min(MAX_WAVES) { text.dim x=(1 + wave * CELL.0) y="14" { "Wave " (wave + 1) } }
                @for (task, x, y) in &nodes {
                    @for (from_x, from_y) in task.depends_on.iter().filter_map(|id| places.get(id)) {
                        @let (bend, to_y) = (x.saturating_sub(25), y + NODE.1 / 2);
                        path d=(format!("M{from_x} {from_y} C{} {from_y} {bend} {to_y} {x} {to_y}", from_x + 25)) {}
                    }
                }
                @for (task, x, y) in &nodes {
                    g.(tone(task.status)) {
                        title { (task.id) ": " (task.title) }
                        rect x=(x) y=(y) width=(NODE.0) height=(NODE.1) rx="6" {}
                        text.state x=(x + 10) y=(y + 18) { (short(&task.id, 12)) " · " (word(task.status)) }
                        text x=(x + 10) y=(y + 36) { (short(&task.title, 24)) }
                    }
                }
            }
        }
        @if left_out > 0 { p.dim { (left_out) " more tasks are not drawn." } }
    }
}

fn item(Work { standing: it, waves, recent_events, undone, .. }: &Work, is_live: bool) -> Markup {
    let (slug, is_done) = (it.slug.as_str(), *undone || it.status == Status::Completed);
    let failed = waves.iter().flatten().filter(|task| task.status == TaskStatus::Failed).take(5);
    html! {
        details id={"work-" (slug)} open[!is_done] {
            summary {
                @if *undone { (badge("plain", "undone")) } @else if it.blockers.is_empty() { (badge(if is_done { "good" } else { "busy" }, &word(it.status))) } @else { (badge("warn", "blocked")) }
                span.grow.task { (it.goal) }
                span.dim { (it.counts.completed) " of " (it.counts.total) " tasks · " (slug) }
            }
            .body {
                @for blocker in &it.blockers {
                    .note.warn.row {
                        span.grow.text { (blocker.text) }
                        @let fields = [("slug", slug), ("text", &Digest::of(&blocker.text).to_string())];
                        (action(is_live, ("unblock", "Unblock"), &fields, &format!("ues work unblock {slug}")))
                    }
                }
                @if !waves.is_empty() { (graph(waves)) }
                @for task in failed { p.note.bad { (task.id) " failed: " (task.last_failure.as_deref().unwrap_or_default()) } }
                @for event in recent_events.iter().rev() { .dim { (time(event.at)) " " (event.r#type) " " (short(&event.summary(), 100)) } }
                @if !is_done && it.blockers.is_empty() { p.dim { "Next: " code { (it.next_action) } } }
            }
        }
    }
}

pub fn section(work: &[Work], is_live: bool) -> Markup {
    if work.is_empty() {
        return empty("A long task is planned, and shown here by wave:", "ues run --profile deep \"…\"");
    }
    html! { .list { @for one in work { (item(one, is_live)) } } }
}
