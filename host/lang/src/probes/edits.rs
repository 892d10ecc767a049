//! One small edit of a file.

use std::ops::Range;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CheapEdit {
    pub bytes: Range<usize>,
    pub text: String,
    /// Counted from zero.
    pub line: usize,
}

impl CheapEdit {
    /// The one edit that turns `old` into `new`, if they differ.
    pub fn between(old: &str, new: &str) -> Option<Self> {
        let shared = |pairs: &mut dyn Iterator<Item = (char, char)>| {
            pairs.take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum::<usize>()
        };
        let start = shared(&mut old.chars().zip(new.chars()));
        let end = shared(&mut old[start..].chars().rev().zip(new[start..].chars().rev()));
        let (text, line) = (new[start..new.len() - end].to_owned(), old[..start].matches('\n').count());
        (old != new).then_some(Self { bytes: start..old.len() - end, text, line })
    }

    /// The part of `text` at `bytes`, with this edit if it lies there.
    pub fn within(&self, text: &str, bytes: Range<usize>) -> String {
        match bytes.start <= self.bytes.start && self.bytes.end <= bytes.end {
            true => [&text[bytes.start..self.bytes.start], &self.text, &text[self.bytes.end..bytes.end]].concat(),
            false => text[bytes].to_owned(),
        }
    }
}
