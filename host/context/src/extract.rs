//! Extracts of a long text, in its own words, each passage with the line that it starts on.

use std::collections::BTreeSet;

use ues_core::text::clip;
use ues_lang::words;

/// A paragraph is cut into passages of about this size.
const PASSAGE_BYTES: usize = 400;

struct Passage<'a> {
    line: usize,
    text: &'a str,
    /// The level of a heading.
    level: Option<usize>,
    /// How many passages it is from its heading.
    place: usize,
}

fn heading_level(line: &str, next: &str) -> Option<usize> {
    let hashes = line.bytes().take_while(|byte| *byte == b'#').count();
    let is_underlined = next.trim().len() >= 3 && next.trim().bytes().all(|byte| b"=-~".contains(&byte));
    match () {
        () if hashes > 0 && line[hashes..].starts_with(' ') => Some(hashes),
        () if is_underlined && line.len() < 120 => Some(if next.starts_with('=') { 1 } else { 2 }),
        () => None,
    }
}

fn split(text: &str) -> Vec<Passage<'_>> {
    let (mut passages, mut open) = (Vec::<Passage>::new(), None::<usize>);
    let (mut lines, mut at, mut is_fenced) = (text.split_inclusive('\n').enumerate().peekable(), 0, false);
    while let Some((index, line)) = lines.next() {
        is_fenced ^= line.starts_with("```");
        let level = heading_level(line, lines.peek().map_or("", |(_, next)| next)).filter(|_| !is_fenced);
        let (mut start, end) = (at, at + line.len());
        at = end;
        while start < end && line.contains(char::is_alphanumeric) {
            let rest = &text[start..end];
            let window = &rest[..rest.floor_char_boundary(PASSAGE_BYTES)];
            let cut = window.rfind(". ").or(window.rfind(' ')).filter(|_| window.len() < rest.len());
            let stop = start + cut.map_or(window.len(), |cut| cut + 1);
            match (open.filter(|from| level.is_none() && stop - from <= PASSAGE_BYTES), passages.last_mut()) {
                (Some(from), Some(last)) => last.text = &text[from..stop],
                (_, last) => {
                    let place = last.filter(|_| level.is_none()).map_or(0, |last| last.place + 1);
                    passages.push(Passage { line: index + 1, text: &text[start..stop], level, place });
                    open = Some(start);
                }
            }
            start = stop;
        }
        open.take_if(|_| level.is_some() || line.trim().is_empty());
    }
    passages
}

/// How well each passage fits the query, from 0 to 1.
fn relevance(passages: &[Passage], query: &str) -> Vec<f64> {
    let (wanted, phrase) = (words::terms(query), words::fold(query.trim()));
    if phrase.is_empty() {
        return vec![0.0; passages.len()];
    }
    let held: Vec<BTreeSet<String>> = passages.iter().map(|it| &words::terms(it.text) & &wanted).collect();
    let rarity = |term: &String| {
        (1.0 + held.len() as f64 / held.iter().filter(|it| it.contains(term)).count().max(1) as f64).ln()
    };
    let rarities: Vec<(&String, f64)> = wanted.iter().map(|term| (term, rarity(term))).collect();
    let fit = |(held, passage): (&BTreeSet<String>, &Passage)| {
        let by_terms: f64 = rarities.iter().filter(|(term, _)| held.contains(*term)).map(|(_, rarity)| rarity).sum();
        by_terms + if words::fold(passage.text).contains(&phrase) { 5.0 } else { 0.0 }
    };
    let fits: Vec<f64> = held.iter().zip(passages).map(fit).collect();
    let best = fits.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    fits.into_iter().map(|fit| fit / best).collect()
}

fn fill(passages: &[Passage], worths: &[f64], max_bytes: usize) -> String {
    let mut ranked: Vec<usize> = (0..passages.len()).filter(|at| worths[*at] > 0.0).collect();
    ranked.sort_by(|a, b| worths[*b].total_cmp(&worths[*a]));
    let (mut kept, mut left) = (Vec::new(), max_bytes);
    for at in ranked {
        let shown = format!("{}: {}\n", passages[at].line, passages[at].text.trim());
        let shown = if kept.is_empty() && left > 8 { clip(&shown, left) } else { shown };
        if let Some(rest) = left.checked_sub(shown.len()) {
            left = rest;
            kept.push((at, shown));
        }
    }
    kept.sort();
    kept.into_iter().map(|(_, shown)| shown).collect()
}

/// The text if it fits. Else what bears on `query`, then its opening, its headings and how each section begins.
pub fn extract(text: &str, query: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let passages = split(text);
    let worth = |(at, (passage, fit)): (usize, (&Passage, f64))| {
        let in_outline = match passage.level {
            _ if at < 2 => 1.0,
            Some(level) => 1.0 / (1.0 + level as f64 / 4.0),
            None if at + 1 == passages.len() => 0.45,
            // Where there are no sections, a passage at each power of two spreads the extract over the text.
            None => 0.5 / (1.0 + passage.place as f64).sqrt() + 0.01 * f64::from(at.trailing_zeros()),
        };
        in_outline + 2.0 * fit * fit
    };
    let worths: Vec<f64> = passages.iter().zip(relevance(&passages, query)).enumerate().map(worth).collect();
    fill(&passages, &worths, max_bytes)
}

/// Only what bears on `query`.
pub fn passages(text: &str, query: &str, max_bytes: usize) -> String {
    let passages = split(text);
    let fits: Vec<f64> = relevance(&passages, query).into_iter().map(|fit| if fit < 0.3 { 0.0 } else { fit }).collect();
    fill(&passages, &fits, max_bytes)
}
