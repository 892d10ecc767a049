//! Fills the budget with the lines that are worth most, in their own order and words.

use std::collections::{BTreeMap, BinaryHeap, HashSet};

use crate::marks;
use crate::sieve::Line;

/// A line that is worth less is left out even when it fits, since the model pays for each token.
const LEAST_WORTH: f32 = 15.0;
/// Fewer lines left out than this are not worth the bytes of saying so.
const LEAST_GAP: u64 = 25;
const GAP_BYTES: usize = 16;
const MAX_CANDIDATES: usize = 20_000;

#[derive(Debug, Clone, Copy, Default)]
pub struct Weight {
    /// From 0 to 100.
    pub worth: f32,
    /// How many lines this one stands for, if it is shown as a sample.
    pub alike: u32,
    /// Whether it is needed in its place even when its words have been shown elsewhere.
    pub is_value: bool,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The line without its rules and its deep indentation, and within `max_bytes`.
fn shown(line: &Line, weight: Weight, max_bytes: usize, keeps_indent: bool) -> String {
    let mut text = if keeps_indent { line.text.trim_end() } else { line.text.trim() };
    for rule in ['=', '_', '-', '⎯', '━', '─', '!'] {
        if text.chars().rev().take(4).filter(|c| *c == rule).count() == 4 {
            text = text.trim_matches(rule).trim();
        }
    }
    let count = if weight.alike > 1 { format!(" [{} like this]", weight.alike) } else { String::new() };
    if text.len() <= max_bytes {
        return format!("{text}{count}");
    }
    // Both ends say most, unless the trouble is named in between.
    let third = max_bytes / 3;
    let middle = (third..text.len() - third)
        .step_by(20)
        .map(|at| text.floor_char_boundary(at))
        .find(|at| marks::sounds_alarming(&text[*at..text.floor_char_boundary(at + 40)]));
    let (head, tail) = match middle.filter(|at| *at > 2 * third - 40.min(third)) {
        Some(at) => (third, at - 20.min(third)..at + 2 * third - 20.min(third)),
        None => (2 * third, text.len() - third..text.len()),
    };
    let end = if tail.end < text.len() { "…" } else { "" };
    let tail = &text[text.floor_char_boundary(tail.start)..text.floor_char_boundary(tail.end)];
    format!("{}…{tail}{end}{count}", &text[..text.floor_char_boundary(head)])
}

pub fn select(lines: &[Line], weights: Vec<Weight>, budget: usize) -> String {
    let max_line = (budget / 5).clamp(budget.min(160) * 3 / 4, 1000);
    let keeps_indent = weights.iter().all(|weight| weight.is_value);
    let mut candidates: Vec<usize> = (0..lines.len()).filter(|at| weights[*at].worth >= LEAST_WORTH).collect();
    if candidates.is_empty() {
        let filled = || (0..lines.len()).filter(|at| !lines[*at].text.trim().is_empty());
        candidates = filled().take(2).chain(filled().rev().take(3)).collect();
    }
    candidates.sort_by(|a, b| weights[*b].worth.total_cmp(&weights[*a].worth));
    candidates.truncate(MAX_CANDIDATES);

    // A line's rank only falls as others are chosen, so it is looked at again only when it comes to the top.
    let rank = |at: usize, said: &HashSet<&str>| {
        let (Weight { worth, is_value, .. }, text) = (weights[at], lines[at].text.trim());
        let is_new = |word: &str| !said.contains(word);
        let share = match words(text).filter(|word| is_new(word)).count() {
            _ if keeps_indent || (is_value && text.len() < 48) => 1.0,
            0 if marks::location(text).is_none() => 0.3,
            0 => 0.7,
            _ => 1.0,
        };
        let length = if keeps_indent { 0.0 } else { text.len().min(max_line) as f32 / 40.0 };
        ((worth * share - length) * 10_000.0) as i32
    };
    let mut said = HashSet::new();
    let mut queue: BinaryHeap<_> = candidates.into_iter().map(|at| (rank(at, &said), std::cmp::Reverse(at))).collect();
    let (mut chosen, mut texts, mut bytes) = (BTreeMap::<u64, String>::new(), HashSet::new(), 0);
    while let Some((ranked, std::cmp::Reverse(at))) = queue.pop().filter(|_| bytes < budget) {
        let now = rank(at, &said);
        if now < ranked {
            queue.extend((now as f32 >= LEAST_WORTH * 10_000.0).then_some((now, std::cmp::Reverse(at))));
            continue;
        }
        let (number, text) = (lines[at].number, shown(&lines[at], weights[at], max_line, keeps_indent));
        let before = chosen.range(..number).next_back().map_or(0, |(before, _)| *before);
        let after = chosen.range(number..).next().map_or(u64::MAX, |(after, _)| *after);
        let opens_gap = number - before > LEAST_GAP && after - number > LEAST_GAP;
        let cost = text.len() + 1 + if opens_gap { GAP_BYTES } else { 0 };
        let is_repeat = !weights[at].is_value && texts.contains(&text);
        if is_repeat || chosen.contains_key(&number) {
            continue;
        }
        if bytes + cost <= budget {
            bytes += cost;
            said.extend(words(&lines[at].text));
            texts.insert(text.clone());
            chosen.insert(number, text);
        } else if keeps_indent && weights[at].worth <= 50.0 {
            // A listing with a line missing would read as whole.
            break;
        }
    }
    render(&chosen, lines.last().map_or(0, |line| line.number), budget)
}

fn render(chosen: &BTreeMap<u64, String>, lines: u64, budget: usize) -> String {
    if chosen.is_empty() {
        return Some(format!("[{lines} lines]")).filter(|text| text.len() <= budget).unwrap_or_default();
    }
    let mut spare = budget.saturating_sub(chosen.values().map(|text| text.len() + 1).sum());
    let (mut shown, mut last) = (Vec::new(), 0);
    for (number, text) in chosen.iter().map(|(number, text)| (*number, Some(text))).chain([(lines + 1, None)]) {
        let gap = format!("[{} lines]", number - last - 1);
        if number - last > LEAST_GAP && gap.len() < spare {
            spare -= gap.len() + 1;
            shown.push(gap);
        }
        shown.extend(text.cloned());
        last = number;
    }
    shown.join("\n")
}
