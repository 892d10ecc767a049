//! The smallest prompts that will do: each token costs a weak model time, and is one more thing to be confused by.

use ues_agents::Sampling;
use ues_context::{Site, fenced, test_source};
use ues_syntax::Language;
use ues_verify::Red;
use ues_workspace::text::clip;

use super::splice::Shown;
use crate::run::Surroundings;
use crate::run::roles::BYTES_PER_TOKEN;
use crate::run::surroundings::failure;

const MAX_TEST_BYTES: usize = 600;

fn tag(site: &Site) -> &str {
    Language::of(site.path.as_str()).map_or(site.path.extension(), |language| language.tag())
}

/// A failure without its stack frames: the failing line, and what was expected and found.
fn essence(message: &str) -> String {
    let is_noise = |line: &&str| {
        let starts = [
            "at ",
            "File \"",
            "Traceback",
            "^",
            "~",
            "---",
            "...",
            "stack:",
            "at:",
            "operator:",
            "note: run with",
            "Use -v",
            "E     Use -v",
        ];
        line.is_empty()
            || starts.iter().any(|start| line.starts_with(start))
            || line.contains(": in ")
            || line.trim_start_matches(['E', ' ']).starts_with(['?', '^'])
    };
    let lines: Vec<&str> = message.lines().map(str::trim).filter(|line| !is_noise(line)).collect();
    let error = lines.iter().position(|line| {
        line.starts_with("E ") || line.split([' ', ':']).next().is_some_and(|word| word.ends_with("Error"))
    });
    let kept = lines
        .iter()
        .skip(error.unwrap_or(0).saturating_sub(1))
        .take(5)
        .map(|line| clip(line.strip_prefix("E ").unwrap_or(line).trim(), 160));
    kept.collect::<Vec<_>>().join("\n")
}

/// One failing test, with its code when that is short. Later tries show other tests.
fn failing(view: &Surroundings, site: &Site, red: &[Red], tries: u32) -> String {
    let name = site.name.as_deref().and_then(|name| name.rsplit('.').next()).unwrap_or_default();
    let mut tests: Vec<(String, &Red)> = red
        .iter()
        .take(20)
        .map(|red| (test_source(&view.corpus, &failure(&red.case)).unwrap_or_default(), red))
        .collect();
    tests.sort_by_key(|(code, red)| {
        (!code.contains(name) && !red.case.message.contains(name), code.is_empty(), code.len())
    });
    let Some((code, red)) = tests.get(tries as usize % tests.len().clamp(1, 3)) else { return String::new() };
    let margin = code.len() - code.trim_start_matches(' ').len();
    let code: String =
        code.lines().map(|line| format!("{}\n", line.strip_prefix(&" ".repeat(margin)).unwrap_or(line))).collect();
    let code = if code.is_empty() || code.len() > MAX_TEST_BYTES { String::new() } else { fenced(tag(site), &code) };
    format!("This test fails:\n{code}{}\n\n", essence(&red.case.message))
}

pub fn rewrite(
    task: &str,
    view: &Surroundings,
    site: &Site,
    shown: &Shown,
    red: &[Red],
    tries: u32,
    diagnosis: &str,
) -> (String, Sampling) {
    let doc = if shown.doc.is_empty() {
        String::new()
    } else {
        format!("Its documentation says: {}\n", clip(shown.doc.split("\n\n").next().unwrap_or_default(), 300))
    };
    let diagnosis = if diagnosis.is_empty() { String::new() } else { format!("The likely cause: {diagnosis}\n") };
    let (found, wanted) = if red.is_empty() {
        ("The code", "with the task done")
    } else {
        ("The bug is in this code", "with the bug fixed")
    };
    let code = fenced(tag(site), &shown.code);
    let message = format!(
        "Task: {task}\n\n{}{found} from {}:\n{code}{doc}{diagnosis}\nRewrite this code {wanted}.",
        failing(view, site, red, tries),
        site.path
    );
    let opening = code.lines().next().unwrap_or_default();
    let sampling = Sampling {
        temperature: [0.0, 0.6, 0.9][tries.min(2) as usize],
        max_tokens: shown.code.len() * 5 / 4 / BYTES_PER_TOKEN + if red.is_empty() { 400 } else { 120 },
        stop: vec![format!("\n{}\n", opening.trim_end_matches(|c| c != '`'))],
        prefill: format!("{opening}\n"),
    };
    (message, sampling)
}

pub fn diagnosis(task: &str, view: &Surroundings, site: &Site, red: &[Red]) -> String {
    format!(
        "Task: {task}\n\n{}{}What is wrong in this code?",
        failing(view, site, red, 0),
        fenced(tag(site), &Shown::of(site, true).code)
    )
}
