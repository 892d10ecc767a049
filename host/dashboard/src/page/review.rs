//! What someone needs in order to accept a change or to turn it down, and the means to do either.

use maud::{Markup, html};
use ues_api::history::Fate;
use ues_core::{Account, OtherVersion, Witness};
use ues_ledger::runs::Ending;

use super::Evidence;
use super::parts::{action, badge};
use crate::overview::RunRow;

fn witness(it: &Witness) -> Markup {
    let other = match it.other {
        OtherVersion::Old => "The old code",
        OtherVersion::Rival => "Another fix that passes the same tests",
        OtherVersion::Documentation => "The documented example",
        OtherVersion::Task => "The task's example",
    };
    let is_question = it.other == OtherVersion::Rival;
    html! {
        p { code { (it.call) } " " span.dim { (it.file) ":" (it.line) } }
        .pair {
            .note.busy { b { @if is_question { "1. " } "This change" } p.text { (it.outcome.replace('`', "")) } }
            .note.warn { b { @if is_question { "2. " } (other) } p.text { (it.other_outcome.replace('`', "")) } @if let Some(line) = &it.other_line { code { (line) } } }
        }
    }
}

fn account(it: &Account, evidence: &Evidence) -> Markup {
    let (questions, witnesses): (Vec<_>, Vec<_>) = it.witnesses.iter().partition(|it| it.other == OtherVersion::Rival);
    html! {
        @if !it.proof.is_empty() { h3 { "Proof" } }
        @for proof in &it.proof {
            p { code { (proof.test) } }
            .pair {
                .note.bad { b { "Before: fails" } p.text { (proof.failure) } (evidence.link(proof.red_output)) }
                .note.good { b { "After: passes" } p { "Twice in a row" } (evidence.link(proof.green_output)) }
            }
        }
        @if !it.red.is_empty() { h3 { "Failing tests" } }
        @for red in &it.red { p { code { (red.test) } } pre tabindex="0" { (red.failure) } }
        @if !questions.is_empty() { h3 { "Open questions" } @for one in questions { (witness(one)) } }
        @if !witnesses.is_empty() { h3 { "Witnesses" } @for one in witnesses { (witness(one)) } }
        @if !it.unexecuted.is_empty() {
            h3 { "Untested lines" }
            p {
                @if it.recorded_all { "No test executes " } @else { "No test near the change executes " }
                @for line in &it.unexecuted { code { (line) } " " }
            }
        }
    }
}

pub fn evidence(it: &Ending, evidence: &Evidence) -> Markup {
    html! {
        @if let Some(seen) = &it.evidence { (account(seen, evidence)) }
        @if !it.statements.is_empty() { h3 { "What the models said" } }
        @for said in &it.statements { p.text { (badge("plain", &said.role)) " " (said.text) } }
    }
}

pub fn decision(run: &RunRow, is_live: bool) -> Markup {
    let id = run.record.trace_id.as_str();
    let button = |verb: &str, label: &str| action(is_live, (verb, label), &[("id", id)], &format!("ues {verb} {id}"));
    let answer = |number: &str| {
        let command = format!("ues run --resume {id} --answer {number}");
        action(is_live, ("answer", &format!("Answer {number}")), &[("id", id), ("answer", number)], &command)
    };
    html! {
        @if run.asks {
            .note.row { span.grow { "Which is right? Your answer becomes a test." } (answer("1")) (answer("2")) }
        }
        @match run.outcome.change {
            Some(Fate::Applied) => .note.row { span.grow { "The change is in your files." } (button("commit", "Commit")) (button("undo", "Undo")) },
            Some(Fate::Saved | Fate::Undone | Fate::Gone) => .note.row { span.grow { "The change is not in your files." } (button("apply", "Apply")) },
            Some(Fate::Committed) => p.note { "The change is committed." },
            None => {},
        }
    }
}
