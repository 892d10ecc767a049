//! The smallest prompts that will do: each token costs a weak model time, and is one more thing to be confused by.

use ues_agents::Sampling;
use ues_context::{Site, failing_line, fenced, test_source};
use ues_core::text::clip;
use ues_lang::Language;
use ues_verify::Failing;

use super::splice::Shown;
use crate::CodeMap;
use crate::direct::failure;
use crate::pack::BYTES_PER_TOKEN;

const MAX_TEST_BYTES: usize = 600;

fn tag(site: &Site) -> &str {
    Language::of(site.path.as_str()).map_or(site.path.extension(), |language| language.tag())
}

/// A failure without its stack frames: what was expected and what was found.
fn essence(message: &str) -> String {
    let is_noise = |line: &&str| {
        let starts = [
            "at ",
            "File \"",
            "Traceback",
            "^",
            "~",
            "?",
            "---",
            "...",
            "stack:",
            "at:",
            "operator:",
            "note: run with",
            "Use -v",
        ];
        line.is_empty() || starts.iter().any(|start| line.starts_with(start)) || line.contains(": in ")
    };
    let is_error = |line: &str| {
        line.starts_with("E ") || line.split([' ', ':']).next().is_some_and(|word| word.ends_with("Error"))
    };
    let message = message.split("\n    stack:").next().unwrap_or(message);
    let error = message.lines().position(|line| is_error(line.trim())).unwrap_or(0);
    let lines = message
        .lines()
        .skip(error)
        .map(|line| if line == "E" { "" } else { line.strip_prefix("E ").unwrap_or(line).trim() });
    let lines = lines.filter(|line| !is_noise(line));
    clip(&lines.take(8).map(|line| clip(line, 160)).collect::<Vec<_>>().join("\n"), 320)
}

/// One failing test: the line at which it fails, or on every other try all of it. Later tries show other tests.
fn failing(code_map: &CodeMap, site: &Site, red: &[Failing], tries: u32) -> String {
    let name = site.name.as_deref().and_then(|name| name.rsplit('.').next()).unwrap_or_default();
    let mut tests: Vec<(String, &Failing)> = red
        .iter()
        .take(20)
        .map(|red| (test_source(&code_map.corpus, &failure(&red.case)).unwrap_or_default(), red))
        .collect();
    tests.sort_by_key(|(code, red)| {
        (!code.contains(name) && !red.case.message.contains(name), code.is_empty(), code.len())
    });
    let Some((code, red)) = tests.get(tries as usize / 2 % tests.len().clamp(1, 3)) else { return String::new() };
    let shown = match tries % 2 == 1 && (1..=MAX_TEST_BYTES).contains(&code.len()) {
        true => code.lines().skip(1).map(|line| format!("{}\n", line.trim())).collect(),
        false => failing_line(&code_map.corpus, &failure(&red.case))
            .map(|line| format!("{}\n", clip(&line, 200)))
            .unwrap_or_default(),
    };
    format!("Failing test:\n{shown}{}\n\n", essence(&red.case.message))
}

/// The code comes first, so that a server's prompt cache serves every further try at the same site.
pub fn rewrite(
    task: &str,
    code_map: &CodeMap,
    site: &Site,
    shown: &Shown,
    red: &[Failing],
    tries: u32,
    hint: &str,
) -> (String, Sampling) {
    let doc = documentation(shown);
    let (code, path) = (fenced(tag(site), &shown.code), &site.path);
    let message = match red {
        [] => format!("This is from {path}:\n{code}{doc}\nTask: {task}\n\n{hint}Rewrite the code with the task done."),
        _ => format!(
            "This code in {path} has a bug:\n{code}{doc}\nBug report: {task}\n\n{}{hint}Rewrite the code with the bug fixed.",
            failing(code_map, site, red, tries)
        ),
    };
    let opening = code.lines().next().unwrap_or_default();
    let sampling = Sampling {
        temperature: [0.0, 0.8, 1.0][tries.min(2) as usize],
        max_tokens: shown.code.len() * 5 / 4 / BYTES_PER_TOKEN + if red.is_empty() { 400 } else { 120 },
        stop: vec![format!("\n{}\n", opening.trim_end_matches(|c| c != '`'))],
        prefill: format!("{opening}\n"),
    };
    (message, sampling)
}

/// Shows none of the code but the lead that the reply begins with, so that there is nothing to copy the bug from.
pub fn blind(task: &str, code_map: &CodeMap, site: &Site, shown: &Shown, red: &[Failing]) -> String {
    format!(
        "{}Bug report: {task}\n\n{}Write the corrected function.",
        documentation(shown),
        failing(code_map, site, red, 0)
    )
}

fn documentation(shown: &Shown) -> String {
    let summary = shown.doc.split("\n\n").next().filter(|summary| !summary.is_empty());
    summary.map(|summary| format!("Its documentation: {}\n", clip(summary, 300))).unwrap_or_default()
}

/// Asks for the function of an empty site, and begins the reply with its name.
pub fn addition(task: &str, code_map: &CodeMap, site: &Site, red: &[Failing], tries: u32) -> (String, Sampling) {
    let name = site.name.as_deref().unwrap_or_default();
    let tests = red.iter().filter_map(|red| test_source(&code_map.corpus, &failure(&red.case)));
    let tests = Some(tests.take(3).collect::<String>()).filter(|tests| !tests.is_empty());
    let tests = tests.map(|it| format!("It must pass:\n{}\n", fenced(tag(site), &clip(&it, MAX_TEST_BYTES))));
    let keyword = if site.path.extension() == "py" { "def" } else { "export function" };
    let sampling = Sampling {
        temperature: if tries == 0 { 0.0 } else { 0.7 },
        max_tokens: 400,
        stop: vec!["\n```\n".into(), "\n\n\n".into()],
        prefill: format!("```{}\n{keyword} {name}", tag(site)),
    };
    (format!("Task: {task}\n\n{}Write only the function {name}.", tests.unwrap_or_default()), sampling)
}

/// Begins the reply as a diff that removes `line`. A weak model copies code, but it knows that a diff has to differ.
pub fn one_line(line: &str) -> Sampling {
    Sampling {
        temperature: 0.9,
        max_tokens: line.len() / 2 + 24,
        stop: vec!["\n".into()],
        prefill: format!("```diff\n-{line}\n+"),
    }
}

/// Begins the reply to a `rewrite` prompt with the code up to a line, and then an `if`.
pub fn early_exit(rewrite: &Sampling, lead: &str) -> Sampling {
    Sampling {
        temperature: 0.0,
        max_tokens: 48,
        stop: vec!["\n\n".into(), "\n```\n".into()],
        prefill: format!("{}{lead}if", rewrite.prefill),
    }
}

pub fn diagnosis(task: &str, code_map: &CodeMap, site: &Site, red: &[Failing]) -> String {
    let code = fenced(tag(site), &Shown::of(site, true).code);
    format!("{code}\nBug report: {task}\n\n{}What is wrong in this code?", failing(code_map, site, red, 0))
}
