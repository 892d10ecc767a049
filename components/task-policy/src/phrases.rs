//! Lists of phrases, and how they are found among words.
//!
//! Commas separate phrases, spaces separate their words, and `|` separates the choices for one word.
//!
//! | Mark | Stands for |
//! |---|---|
//! | `stem*` | any word that begins so |
//! | `%` | a word that begins with a digit |
//! | `#` | a number of at least twenty |
//! | `~` | any one word |
//! | `_` | up to four words |
//! | `$` | the end |
//!
//! The last three cannot begin a phrase.

use std::ops::Range;
use std::sync::OnceLock;

const MAX_GAP: usize = 4;

pub struct Phrases {
    source: &'static str,
    /// Built on first use, since a component starts afresh for each task and few tasks need every list.
    index: OnceLock<Vec<Entry>>,
}

/// One choice for a phrase's first word, and the rest of that phrase.
struct Entry {
    key: u16,
    head: &'static str,
    tail: &'static str,
}

/// A list that is indexed once, however often the expression runs.
macro_rules! phrases {
    ($source:literal) => {{
        static PHRASES: $crate::phrases::Phrases = $crate::phrases::Phrases::new($source);
        &PHRASES
    }};
}
pub(crate) use phrases;

impl Phrases {
    pub const fn new(source: &'static str) -> Self {
        Self { source, index: OnceLock::new() }
    }

    fn index(&self) -> &[Entry] {
        self.index.get_or_init(|| {
            let mut entries = Vec::new();
            for (heads, tail) in self.source.split(',').map(|phrase| first_part(phrase.trim_ascii())) {
                entries.extend(heads.split('|').map(|head| Entry { key: key(head), head, tail }));
            }
            entries.sort_unstable_by_key(|entry| entry.key);
            entries
        })
    }

    /// The length of the longest phrase with which `words` begin.
    pub fn prefix(&self, words: &[String]) -> Option<usize> {
        let (word, rest) = words.split_first()?;
        let (index, key) = (self.index(), key(word));
        index[index.partition_point(|entry| entry.key < key)..]
            .iter()
            .take_while(|entry| entry.key == key)
            .filter(|entry| fits(word, entry.head))
            .filter_map(|entry| remainder(rest, entry.tail))
            .min()
            .map(|left| words.len() - left)
    }

    /// Where each phrase stands, from left to right.
    pub fn spans(&self, words: &[String]) -> impl Iterator<Item = Range<usize>> {
        (0..words.len()).filter_map(|at| self.prefix(&words[at..]).map(|length| at..at + length))
    }

    pub fn find(&self, words: &[String]) -> Option<usize> {
        self.spans(words).next().map(|span| span.start)
    }

    pub fn is_in(&self, words: &[String]) -> bool {
        self.find(words).is_some()
    }

    /// Blanks these phrases, so that "font weight" or "test user" is not read word by word.
    pub fn blank(&self, words: &mut [String]) {
        for span in self.spans(words).collect::<Vec<_>>() {
            words[span].iter_mut().for_each(String::clear);
        }
    }
}

/// What a word shares with every choice that can fit it. So a stem has at least two letters.
fn key(word: &str) -> u16 {
    match *word.as_bytes() {
        [] => 0,
        [b'0'..=b'9' | b'#' | b'%', ..] => 1,
        [first] => u16::from_be_bytes([first, 0]),
        [first, second, ..] => u16::from_be_bytes([first, second]),
    }
}

fn first_part(phrase: &str) -> (&str, &str) {
    let (part, rest) = phrase.split_at(phrase.bytes().position(|byte| byte == b' ').unwrap_or(phrase.len()));
    (part, rest.trim_ascii_start())
}

fn fits(word: &str, choice: &str) -> bool {
    match choice {
        "~" => true,
        "%" => word.starts_with(|c: char| c.is_ascii_digit()),
        // "2,000" arrives as two words.
        "#" => word == "000" || word.trim_end_matches('k').parse::<u32>().is_ok_and(|number| number >= 20),
        _ => choice.strip_suffix('*').map_or(word == choice, |stem| word.starts_with(stem)),
    }
}

/// How many words are left after `phrase`, if they begin with it.
fn remainder(words: &[String], phrase: &str) -> Option<usize> {
    match first_part(phrase) {
        ("", _) => Some(words.len()),
        ("$", _) => words.is_empty().then_some(0),
        ("_", rest) => (0..=MAX_GAP.min(words.len())).find_map(|gap| remainder(&words[gap..], rest)),
        (choices, rest) => {
            let (word, others) = words.split_first()?;
            choices.split('|').any(|choice| fits(word, choice)).then(|| remainder(others, rest))?
        }
    }
}
