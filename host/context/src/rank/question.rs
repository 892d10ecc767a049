//! What a free text says about code: its terms, the names in it, and its phrases. No character in it is syntax.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use ues_core::text::ends;
use ues_lang::words::{self, Analyzer};

/// The middle of a longer text is pasted material.
///
/// Limit: Input | The part of a task by which code is ranked | {bytes} | The middle is ignored
const MAX_BYTES: usize = 32 << 10;
const MAX_TERMS: usize = 400;
const MAX_TITLE_BYTES: usize = 240;
/// A report says first what it is about, and then how it was found.
const OPENING_BYTES: usize = 400;

pub struct Term {
    pub text: String,
    pub weight: f64,
    pub in_title: bool,
}

pub struct Question {
    /// Without the comments of an issue's template.
    pub text: String,
    pub terms: Vec<Term>,
    /// The keys of what may be a definition's name, each with how surely it is meant as one, and how it is written.
    pub names: BTreeMap<String, (f64, String)>,
    /// Such as `shop.cart` and `shop::cart`, in parts.
    pub chains: Vec<Vec<String>>,
    pub phrases: FxHashSet<u64>,
}

/// A hash for each run of three words.
pub fn phrases(text: &str) -> impl Iterator<Item = u64> {
    let hash = |word: &str| {
        word.bytes().fold(0_u64, |hash, byte| (hash ^ u64::from(byte | 0x20)).wrapping_mul(0x100_0000_01b3))
    };
    let rolled = words::identifiers(text).scan([0; 3], move |last, word| {
        *last = [last[1], last[2], hash(word)];
        Some(last[0].rotate_left(42) ^ last[1].rotate_left(21) ^ last[2])
    });
    rolled.skip(2)
}

fn without_comments(text: &str) -> String {
    let mut parts = text.split("<!--");
    let first = parts.next().unwrap_or_default();
    parts.fold(first.to_owned(), |kept, part| kept + part.split_once("-->").map_or(part, |(_, after)| after))
}

impl Question {
    pub fn new(text: &str) -> Self {
        let text = without_comments(&ends(text.trim(), MAX_BYTES));
        let title = text.lines().next().unwrap_or_default();
        let title = &title[..title.floor_char_boundary(MAX_TITLE_BYTES)];
        let mut analyzer = Analyzer::default();
        let titled: FxHashSet<String> = analyzer.count(title).map(|(term, _)| term.to_owned()).collect();
        let opening: FxHashSet<String> =
            analyzer.count(&text[..text.floor_char_boundary(OPENING_BYTES)]).map(|(term, _)| term.to_owned()).collect();
        let term = |(term, times): (&str, u32)| {
            let weight = 1.0 + f64::from(times).ln() + f64::from(opening.contains(term));
            Term { text: term.into(), weight, in_title: titled.contains(term) }
        };
        let mut terms: Vec<Term> = analyzer.count(&text).map(term).collect();
        if terms.iter().any(|term| !words::is_filler(&term.text)) {
            terms.retain(|term| !words::is_filler(&term.text));
        }
        terms.sort_by(|a, b| b.in_title.cmp(&a.in_title).then(b.weight.total_cmp(&a.weight)).then(a.text.cmp(&b.text)));
        terms.truncate(MAX_TERMS);

        let (mut names, mut chains) = (BTreeMap::new(), Vec::new());
        let is_short = words::identifiers(&text).nth(3).is_none();
        let dotted = text.replace("::", ".");
        let mut at = 0;
        for run in dotted.split_inclusive(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '.')) {
            let parts: Vec<&str> = words::identifiers(run).collect();
            let is_set_off = run.ends_with(['(', '`']) || parts.len() > 1 || is_short;
            let emphasis = if at < title.len() { 2.0 } else { 1.0 };
            at += run.len();
            let mut name = |parts: &[&str], sureness: f64| {
                let key = parts.iter().map(|part| words::key(part)).collect::<Vec<_>>().join(".");
                let (known, _) = names.entry(key).or_insert_with(|| (0.0_f64, parts.join(".")));
                *known = known.max(sureness * emphasis);
            };
            for part in &parts {
                let is_compound = part.trim_matches('_').contains('_') || part.chars().skip(1).any(char::is_uppercase);
                let sureness = match () {
                    () if is_compound => 1.0,
                    () if is_set_off => 0.7,
                    () if part.starts_with(char::is_uppercase) => 0.3,
                    () => 0.1,
                };
                name(&[part], sureness);
            }
            parts.windows(2).for_each(|pair| name(pair, 1.5));
            chains.extend((parts.len() > 1).then(|| parts.iter().map(ToString::to_string).collect()));
        }
        chains.sort();
        chains.dedup();
        Self { phrases: phrases(&text).collect(), text, terms, names, chains }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_text_that_is_cut_has_only_its_own_terms() {
        let question = super::Question::new(&"x ".repeat(super::MAX_BYTES));
        assert!(question.terms.iter().all(|term| term.text == "x"));
        assert!(question.names.keys().all(|name| name == "x"));
    }
}
