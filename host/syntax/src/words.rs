//! Words as a task and code have them in common: split, folded and stemmed.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Words that say nothing of where in the code a task belongs. English, then Vietnamese, then code.
const STOP: &str = "about after again all also always an and any are as at be because been before broken bug but by can \
    cannot come comes correct correctly could did do does doesn don each even every expected fail failing fails fix for \
    from gets give gives had has have how if in incorrect instead into is isn it its just like make me more my no not now \
    of on once one only or our out please right same seems should so some still such than that the their them then there \
    these they this those to too up us use using was we were what when where which while who why will with without work \
    works would wrong you your \
    bi cac cho co cua da de dang duoc gi giup hay khi khong la lai loi minh mot nay nhung phai sai sua thi toi trong va voi \
    assert class const def equal err false fn func function import let module none null pub return returns self spec src \
    test tests true var";

static STOP_SET: LazyLock<HashSet<&str>> = LazyLock::new(|| STOP.split_ascii_whitespace().collect());

/// `text` in composed form, so that names compare equal however they were typed.
pub fn composed(text: &str) -> String {
    text.nfc().collect()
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
    text.split(|c: char| !c.is_alphanumeric() && c != '_' && !is_combining_mark(c)).filter(|word| !word.is_empty())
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

fn humps(word: &str) -> Vec<&str> {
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
