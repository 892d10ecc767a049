//! The sections that are lists: receipts, evals, learning, memory, components and providers.

use maud::{Markup, html};
use ues_api::memory;
use ues_core::Fingerprint;
use ues_core::text::{clip, word};
use ues_eval::{Arm, Matrix};
use ues_ledger::Receipt;
use ues_ledger::learning::{Learning, Status};
use ues_ledger::memory::Status as Remembered;

use super::Evidence;
use super::parts::{action, badge, count, duration, empty, time};
use crate::Platform;
use crate::overview::Overview;

/// With `is_excused`, a red one is no fault of the change that it stands beside.
pub fn receipt(it: &Receipt, now: Fingerprint, is_excused: bool, evidence: &Evidence) -> Markup {
    let claim = it.claim();
    html! {
        li.row {
            @if it.is_fresh(now) { (badge("busy", "fresh")) } @else { (badge("plain", "stale")) }
            @if claim.passed { (badge("good", "green")) } @else if is_excused { (badge("plain", "old failures")) } @else { (badge("bad", "red")) }
            code.grow { (claim.command) }
            span.dim {
                @if claim.tests.passed + claim.tests.failed > 0 { (claim.tests.passed) " passed" } @else { "exit " (claim.exit_code) }
                @if claim.tests.failed > 0 { ", " (claim.tests.failed) " failed" }
                " · " (duration(claim.duration_ms)) " · " (time(claim.started_at))
            }
            (evidence.link(claim.output))
        }
    }
}

pub fn receipts(it: &Overview, evidence: &Evidence) -> Markup {
    if it.receipts.is_empty() {
        return empty(
            "A receipt binds a check's result to the exact files that it ran on. To get some:",
            "ues run --mode verify",
        );
    }
    html! {
        p.dim { "A fresh receipt is for the files as they are now. The store holds " (count(it.platform.evidence_entries, "item")) " of evidence." }
        ul.list { @for one in &it.receipts { (receipt(one, it.fingerprint, false, evidence)) } }
    }
}

fn chart(matrix: &Matrix) -> Markup {
    let confidence = matrix.summary.as_ref().and_then(|it| it.confidence.as_ref());
    html! {
        .panel {
            h3 { "Tasks solved with " (matrix.settings.model) }
            @for (group, summary) in &matrix.groups {
                ol.timeline.bars { @for (arm, totals) in &summary.modes {
                    li {
                        span { (matrix.name_of(*arm)) " " span.dim { (group) } }
                        svg.other[*arm == Arm::Baseline] aria-hidden="true" { rect width=(format!("{:.1}%", totals.pass_rate * 100.0)) height="100%" rx="2" {} }
                        span { (totals.passed) " of " (totals.runs) }
                    }
                } }
            }
            @let false_passes = matrix.paired_results.iter().filter(|it| it.false_pass).count();
            p.dim {
                @if let Some(it) = confidence {
                    (format!("{:+.0} points over {}, p = {:.3}. ", it.delta * 100.0, count(it.pairs, "pair"), it.p_value))
                }
                (badge(if false_passes == 0 { "good" } else { "bad" }, &format!("{false_passes} false PASS")))
            }
        }
    }
}

pub fn evals(evals: &[Matrix]) -> Markup {
    html! {
        @if evals.is_empty() { (empty("To compare UES with plain Pi on your own model:", "ues eval-pi")) }
        @for matrix in evals { (chart(matrix)) }
    }
}

pub fn learning(all: &[Learning], is_live: bool) -> Markup {
    if all.is_empty() {
        return empty("To propose a remedy for each failure that recurs in the evals:", "ues learn analyze");
    }
    html! {
        ul.list { @for it in all {
            li.row {
                @match it.status {
                    Status::Proposed => (badge("warn", "proposed")),
                    Status::AcceptedAwaitingShadow => (badge("busy", "accepted")),
                    Status::Promoted => (badge("good", "promoted")),
                    Status::Withdrawn => (badge("plain", "withdrawn")),
                }
                .grow { (it.title) ", in " (count(it.evidence.len(), "task")) p.dim { (it.candidate_rule) } }
                @match it.status {
                    Status::Proposed => (action(is_live, ("accept", "Accept"), &[("id", &it.id)], &format!("ues learn accept {}", it.id))),
                    Status::AcceptedAwaitingShadow => code { "ues eval-pi --shadow " (it.id) },
                    _ => span.dim { @if let Some(promotion) = &it.promotion { (promotion.record.shown) } },
                }
            }
        } }
    }
}

pub fn memory(overview: Option<&memory::Overview>) -> Markup {
    let Some(it) = overview.filter(|it| it.entries > 0) else {
        return empty("A run that passes leaves a note for later ones. To add your own:", "ues memory propose \"…\"");
    };
    html! {
        p.dim { (count(it.entries, "note")) ": " (it.eligible) " in use, and " (it.stale) " of those stale." }
        details #notes .list {
            summary { span.grow { "The latest notes" } }
            ul { @for note in &it.memories {
                li.row {
                    (badge(if note.status == Remembered::Verified { "good" } else { "plain" }, &word(note.status)))
                    span.grow { (clip(&note.content, 400)) }
                }
            } }
        }
    }
}

pub fn components(platform: &Platform) -> Markup {
    html! {
        ul.list { @for it in &platform.components {
            li.row {
                @if it.selected { (badge("good", "in use")) } @else { (badge("plain", "unused")) }
                span.grow { (it.name) @if it.name != it.kind { " " span.dim { (it.kind) } } }
                @if it.grants.is_empty() { span.dim { "no grants" } } @else { code { (it.grants) } }
                code.dim title=(it.sha256) { (it.sha256.get(..12).unwrap_or_default()) }
            }
        } }
    }
}

pub fn providers(platform: &Platform) -> Markup {
    html! {
        ul.list { @for it in &platform.providers {
            li.row {
                (badge(if it.status == "healthy" { "good" } else if it.usable { "warn" } else { "plain" }, &it.status))
                span.grow { (it.capability) " " span.dim { (it.id) } }
                span.dim { (it.detail.as_deref().unwrap_or(if it.selected { "in use" } else { "" }).replace('`', "")) }
            }
        } }
    }
}
