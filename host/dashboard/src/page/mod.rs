//! The page. `html!` escapes every value, so a task, a log or a file name is only ever text.

mod evidence;
mod glance;
mod parts;
mod records;
mod review;
mod runs;
mod work;

use base64::Engine;
use maud::{DOCTYPE, PreEscaped, html};
use sha2::{Digest, Sha256};

use crate::overview::Overview;
pub use evidence::Evidence;

const STYLE: &str = include_str!("style.css");
const SCRIPT: &str = include_str!("live.js");

/// Lets the page run its own script and style, and load nothing from anywhere else.
fn policy() -> String {
    let [script, style] =
        [SCRIPT, STYLE].map(|it| base64::engine::general_purpose::STANDARD.encode(Sha256::digest(it)));
    format!(
        "default-src 'none'; script-src 'sha256-{script}'; style-src 'sha256-{style}'; img-src 'self' data:; \
         connect-src 'self'; form-action 'self'; base-uri 'none'"
    )
}

pub fn render(it: &Overview, evidence: &Evidence) -> String {
    let is_live = evidence.is_served();
    let sections = [
        ("runs", "Runs", runs::section(it, evidence)),
        ("work", "Work", work::section(&it.work, is_live)),
        ("receipts", "Receipts", records::receipts(it, evidence)),
        ("evals", "Evals", records::evals(&it.evals)),
        ("learning", "Learning", records::learning(&it.learning, is_live)),
        ("memory", "Memory", records::memory(it.memory.as_ref())),
        ("components", "Components", records::components(&it.platform)),
        ("providers", "Providers", records::providers(&it.platform)),
    ];
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy());
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                link rel="icon" href="data:,";
                title { (it.project) " · UES Control Center" }
                style { (PreEscaped(STYLE)) }
            }
            body data-live[is_live] {
                a.skip href="#runs" { "Skip to the runs" }
                header {
                    h1 { (it.project) " " small { "UES Control Center" } }
                    p #status role="status" {
                        @if is_live { "Live" } @else { "As of " (parts::time(jiff::Timestamp::now())) }
                    }
                    nav aria-label="Sections" { @for (id, title, _) in &sections { a href={"#" (id)} { (title) } } }
                }
                main {
                    p #refusal .note.bad role="alert" hidden {}
                    section #glance aria-label="At a glance" { (glance::section(it)) }
                    @for (id, title, content) in &sections {
                        section id=(id) aria-label=(title) { h2 { (title) } (content) }
                    }
                    (evidence.appendix())
                }
                script { (PreEscaped(SCRIPT)) }
            }
        }
    };
    page.into_string()
}
