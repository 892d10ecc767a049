//! A report for people.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::matrix::Matrix;
use crate::results::Arm;
use crate::standings::Standing;
use crate::summary::Confidence;

/// Text that stays text in Markdown, and within its cell.
fn escaped(text: &str) -> String {
    let escape = |c: char| ["\\`*_[]<>|&#!".contains(c).then_some('\\'), Some(if c.is_control() { ' ' } else { c })];
    text.chars().flat_map(escape).flatten().collect()
}

impl Matrix {
    pub fn name_of(&self, arm: Arm) -> &str {
        if let Some(name) = self.agents.get(&arm) {
            return name;
        }
        match (arm, self.settings.shadow.is_some()) {
            (Arm::Baseline, false) => "Plain Pi",
            (Arm::Ues, false) | (Arm::Baseline, true) => "UES",
            (Arm::Ues, true) => "UES with the proposal",
        }
    }
}

/// Nothing for fewer than two, which leave nothing to choose from.
pub fn standings_table(standings: &[Standing]) -> String {
    let row = |Standing { model, strategy, runs, solved, false_passes, mean_seconds }: &Standing| {
        format!(
            "| {} | {} | {solved} of {runs} | {false_passes} | {mean_seconds} |\n",
            escaped(model),
            escaped(strategy)
        )
    };
    let head = "\n| Model | Strategy | Solved | False PASS | Seconds a task |\n|---|---|---|---|---|\n";
    if standings.len() < 2 { String::new() } else { head.to_owned() + &String::from_iter(standings.iter().map(row)) }
}

fn gate(checks: &BTreeMap<&str, bool>) -> String {
    let failed: Vec<&str> = checks.iter().filter(|(_, holds)| !**holds).map(|(name, _)| *name).collect();
    if failed.is_empty() { "passes".into() } else { format!("fails on {}", failed.join(", ")) }
}

fn comparison(group: &str, it: &Confidence) -> String {
    let ratio = |ratio: Option<f64>| ratio.map_or("unknown".into(), |ratio| format!("{ratio:.2}"));
    let [delta, low, high] = [it.delta, it.interval[0], it.interval[1]].map(|share| share * 100.0);
    let p = if it.p_value < 0.001 { format!("{:.1e}", it.p_value) } else { format!("{:.3}", it.p_value) };
    let (duration, tokens) = (ratio(it.ratios.duration), ratio(it.ratios.tokens));
    // Whole points would hide which side of zero a bound near it is on.
    format!(
        "| {} | {} | {} to {} | {delta:+.0} ({low:+.1} to {high:+.1}) | {p} | {duration} | {tokens} |\n",
        escaped(group),
        it.pairs,
        it.wins,
        it.losses
    )
}

pub fn markdown(matrix: &Matrix) -> String {
    // Harbor has a timeout for each task, and records neither other agents' tool calls nor what the gates need.
    let is_harbor = !matrix.agents.is_empty();
    let limit =
        if is_harbor { " on Harbor".into() } else { format!(", {} s for each run", matrix.settings.timeout_ms / 1000) };
    let mut text = format!("# {}{limit}\n\n", escaped(&matrix.settings.model));
    text += "| Tasks | Arm | Solved | False PASS | False refusals | Timed out | Tokens | Tool calls | Minutes |\n|---|---|---|---|---|---|---|---|---|\n";
    for (group, arm, it) in
        matrix.groups.iter().flat_map(|(group, it)| it.modes.iter().map(move |(arm, it)| (group, arm, it)))
    {
        let is_judged = match is_harbor {
            true => matrix.paired_results.iter().any(|it| it.mode == *arm && it.telemetry.controller_used),
            false => *arm == Arm::Ues || matrix.settings.shadow.is_some(),
        };
        let tool_calls = if is_harbor && !is_judged { String::new() } else { it.tool_calls.to_string() };
        let [passes, refusals] =
            [it.false_passes, it.false_refusals].map(|count| if is_judged { count.to_string() } else { "".into() });
        let tokens = format!("{}{}", if it.without_telemetry > 0 { "at least " } else { "" }, it.tokens);
        let (group, arm, minutes) = (escaped(group), escaped(matrix.name_of(*arm)), it.duration_ms as f64 / 60_000.0);
        let _ = writeln!(
            text,
            "| {group} | {arm} | {} of {} | {passes} | {refusals} | {} | {tokens} | {tool_calls} | {minutes:.1} |",
            it.passed, it.runs, it.timed_out
        );
    }
    let Some(whole) = matrix.summary.as_ref().and_then(|summary| summary.confidence.as_ref()) else { return text };
    text += "\n| Tasks | Pairs | Tasks won to lost | Points gained (95% interval) | p | Time ratio | Token ratio |\n|---|---|---|---|---|---|---|\n";
    text.extend(matrix.groups.iter().filter_map(|(group, it)| Some(comparison(group, it.confidence.as_ref()?))));
    if matrix.groups.values().all(|it| it.confidence.as_ref().is_none_or(|it| it.pairs < whole.pairs)) {
        text += &comparison("all", whole);
    }
    if is_harbor {
        return text + if matrix.coverage_complete { "" } else { "\nSome trials lack one arm or both.\n" };
    }
    let _ = write!(text, "\nThe promotion gate {}. The turbo gate {}.", gate(&whole.checks), gate(&whole.turbo.checks));
    text + if matrix.coverage_complete { "\n" } else { " Some trials lack one arm or both.\n" }
}
