//! Words as a task and code have them in common: split, folded and stemmed.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Words that say nothing of where in the code a task belongs. English, then Vietnamese.
const FILLER: &str = "about after again all also always an and any are as at be because been before broken bug but by can \
    cannot come comes correct correctly could did do does doesn don each even every expected fail failing fails fix for \
    from gets give gives had has have how if in incorrect instead into is isn it its just like make me more my no not now \
    of on once one only or our out please right same seems should so some still such than that the their them then there \
    these they this those to too up us use using was we were what when where which while who why will with without work \
    works would wrong you your \
    bi cac cho co cua da de dang duoc gi giup hay khi khong la lai loi minh mot nay nhung phai sai sua thi toi trong va voi";
/// The same in code, where there are no counts to show how common they are.
const KEYWORDS: &str = "assert class const def equal err false fn func function import let module none null pub return \
    returns self spec src test tests true var";

static STOP_SET: LazyLock<HashSet<&str>> =
    LazyLock::new(|| FILLER.split_ascii_whitespace().chain(KEYWORDS.split_ascii_whitespace()).collect());
static FILLER_TERMS: LazyLock<HashSet<String>> = LazyLock::new(|| FILLER.split_ascii_whitespace().map(stem).collect());

/// A longer run of letters is data.
const MAX_IDENTIFIER_BYTES: usize = 80;
const MAX_REMEMBERED: usize = 200_000;

/// `text` in composed form, so that names compare equal however they were typed.
pub fn composed(text: &str) -> String {
    text.nfc().collect()
}

pub fn lower(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { composed(text).to_lowercase() }
}

/// `text` in lower case and without diacritics.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.nfd()
        .filter(|c| !is_combining_mark(*c))
        .flat_map(char::to_lowercase)
        .map(|c| if c == 'đ' { 'd' } else { c })
        .collect()
}

/// The runs of letters, digits and underscores in `text`.
pub fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    let is_part = |c: char| {
        if c.is_ascii() { c.is_ascii_alphanumeric() || c == '_' } else { c.is_alphanumeric() || is_combining_mark(c) }
    };
    text.split(move |c| !is_part(c)).filter(|word| !word.is_empty())
}

/// The stems of the telling words in `text`, with `snake_case` and `camelCase` taken apart.
pub fn terms(text: &str) -> BTreeSet<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    let distinct: BTreeSet<&str> =
        identifiers(text).flat_map(|identifier| identifier.split('_')).flat_map(humps).collect();
    (distinct.into_iter().map(fold))
        .filter(|word| word.len() > 1 && !word.starts_with(|c: char| c.is_ascii_digit()))
        .filter(|word| !STOP_SET.contains(word.as_str()))
        .map(|word| stemmer.stem(&word).into_owned())
        .collect()
}

/// The same for `get_total`, `getTotal` and `GET_TOTAL`.
pub fn key(name: &str) -> String {
    fold(name).replace(|c: char| !c.is_alphanumeric(), "")
}

fn stem(word: &str) -> String {
    if word.len() > 3 && word.is_ascii() {
        Stemmer::create(Algorithm::English).stem(word).into_owned()
    } else {
        word.into()
    }
}

/// Whether a term of `Analyzer`'s is one that a question should not be searched by.
pub fn is_filler(term: &str) -> bool {
    FILLER_TERMS.contains(term)
}

/// Counts the terms of texts for the index: the stem of each part of an identifier, and the key of one that has
/// several. It remembers the identifiers that it has met, since stemming is most of the work.
#[derive(Default)]
pub struct Analyzer {
    identifiers: FxHashMap<Box<str>, Box<[usize]>>,
    numbers: FxHashMap<String, usize>,
    /// Each term, and how often the current text has it.
    terms: Vec<(String, u32)>,
    counted: Vec<usize>,
}

impl Analyzer {
    /// One that numbers these distinct terms from zero, in their order.
    pub fn knowing<'a>(terms: impl Iterator<Item = &'a str>) -> Self {
        let terms: Vec<(String, u32)> = terms.map(|term| (term.into(), 0)).collect();
        Self { numbers: terms.iter().map(|(term, _)| term.clone()).zip(0..).collect(), terms, ..Self::default() }
    }

    pub fn count(&mut self, text: &str) -> impl Iterator<Item = (&str, u32)> + use<'_> {
        if self.identifiers.len() > MAX_REMEMBERED {
            *self = Self::default();
        }
        self.tally(text);
        self.counted.iter().map(|number| (self.terms[*number].0.as_str(), self.terms[*number].1))
    }

    /// Like `count`, with each term's number in its place.
    pub fn count_numbers(&mut self, text: &str) -> impl Iterator<Item = (usize, u32)> + use<'_> {
        self.tally(text);
        self.counted.iter().map(|number| (*number, self.terms[*number].1))
    }

    fn tally(&mut self, text: &str) {
        self.counted.drain(..).for_each(|number| self.terms[number].1 = 0);
        for identifier in identifiers(text).filter(|it| (2..=MAX_IDENTIFIER_BYTES).contains(&it.len())) {
            let numbers = match self.identifiers.get(identifier) {
                Some(numbers) => numbers,
                None => {
                    let numbers = self.learn(identifier);
                    self.identifiers.entry(identifier.into()).or_insert(numbers)
                }
            };
            for number in numbers {
                self.counted.extend((self.terms[*number].1 == 0).then_some(*number));
                self.terms[*number].1 += 1;
            }
        }
    }

    fn learn(&mut self, identifier: &str) -> Box<[usize]> {
        let parts: Vec<String> =
            identifier.split('_').filter(|part| !part.is_empty()).flat_map(humps).map(fold).collect();
        let whole = (parts.len() > 1).then(|| parts.concat());
        let terms = parts
            .iter()
            .chain(&whole)
            .filter(|word| word.len() > 1 && !word.bytes().all(|byte| byte.is_ascii_digit()) || word.len() > 2);
        let mut number = |term: String| {
            *self.numbers.entry(term).or_insert_with_key(|term| {
                self.terms.push((term.clone(), 0));
                self.terms.len() - 1
            })
        };
        terms.map(|word| number(stem(word))).collect()
    }
}

fn humps(word: &str) -> Vec<&str> {
    if !word.chars().skip(1).any(char::is_uppercase) {
        return vec![word];
    }
    let chars: Vec<(usize, char)> = word.char_indices().collect();
    let starts = (1..chars.len()).filter(|at| {
        let next_is_lower = chars.get(at + 1).is_some_and(|(_, next)| next.is_lowercase());
        chars[*at].1.is_uppercase() && (!chars[at - 1].1.is_uppercase() || next_is_lower)
    });
    let bounds: Vec<usize> = [0].into_iter().chain(starts.map(|at| chars[at].0)).chain([word.len()]).collect();
    bounds.windows(2).map(|pair| &word[pair[0]..pair[1]]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_and_an_identifier_meet_in_their_terms() {
        assert_eq!(terms("parseHTTPHeaders"), terms("Parsing the HTTP header"));
        assert_eq!(terms("ten_khach_hang"), terms("tên khách ha\u{300}ng"));
    }
}
