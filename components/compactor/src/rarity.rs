//! Tells the routine lines of an output from the rare ones, knowing nothing of the tool.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use crate::sieve::Line;

/// A word, or a shape, that is seen this often is routine.
const OFTEN: u32 = 8;

#[derive(Debug, Clone, Copy, Default)]
pub struct Rarity {
    /// The same for lines that fold together.
    pub shape: u64,
    /// How many lines have that shape.
    pub alike: u32,
    /// From 0, for routine, to 1.
    pub surprise: f32,
}

/// For keys that are hashes already.
#[derive(Default)]
pub struct Unhashed(u64);

impl Hasher for Unhashed {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |hash, byte| mix(hash, (*byte).into()));
    }

    fn write_u64(&mut self, hash: u64) {
        self.0 = hash;
    }
}

pub type Table<T> = HashMap<u64, T, BuildHasherDefault<Unhashed>>;

pub fn mix(hash: u64, more: u64) -> u64 {
    let mixed = (hash.rotate_left(23) ^ more).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mixed ^ (mixed >> 32)
}

pub fn hash(text: &str) -> u64 {
    text.bytes().fold(7, |hash, byte| mix(hash, byte.into()))
}

pub fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let is_gap = |c: char| c.is_ascii_whitespace() || matches!(c, '"' | ',' | '=' | '{' | '}' | '|' | ';');
    text.split(is_gap).filter(|token| !token.is_empty())
}

const NUMBER: u64 = 1;
const VARYING: u64 = 2;

fn masked(token: &str) -> u64 {
    match token.as_bytes() {
        bytes if bytes.iter().any(u8::is_ascii_digit) => NUMBER,
        [first, rest @ ..] if rest.len() > 3 && rest.iter().all(|byte| byte == first) => u64::from(*first) + VARYING,
        _ => hash(token),
    }
}

fn count(keys: impl Iterator<Item = u64>) -> Table<u32> {
    let mut counts = Table::default();
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    counts
}

pub fn of(lines: &[Line]) -> Vec<Rarity> {
    let words: Vec<Vec<u64>> = lines.iter().map(|line| tokens(&line.text).map(masked).collect()).collect();
    let uses = count(words.iter().flatten().copied());
    // A line's shape is its routine words, with each run of other words as one blank.
    let shape = |words: &Vec<u64>| {
        let mut parts: Vec<u64> = words.iter().map(|word| if uses[word] >= OFTEN { *word } else { VARYING }).collect();
        let varying = parts.iter().filter(|part| **part == VARYING).count();
        parts.dedup();
        (parts.into_iter().fold(0, mix), varying)
    };
    let shapes: Vec<(u64, usize)> = words.iter().map(shape).collect();
    // Two rare messages are not alike for having the same prefix, so the length of the blanks counts a little too.
    let keys: Vec<u64> = shapes.iter().map(|(shape, varying)| mix(*shape, (*varying).min(3) as u64)).collect();
    let alike = count(keys.iter().copied());
    let mut rarities: Vec<Rarity> = (keys.iter().zip(&shapes))
        .map(|(key, (_, varying))| {
            let surprise = match (alike[key], varying) {
                (OFTEN.., _) => 0.0,
                (_, 0) => 0.4,
                (_, 1) => 0.8,
                _ => 1.0,
            };
            Rarity { shape: *key, alike: alike[key], surprise }
        })
        .collect();
    discount_free_text(&words, &mut rarities);
    raise_odd_values(lines, &mut rarities);
    rarities
}

/// Where many lines that begin and end alike are each rare, as test names are, being rare means little.
fn discount_free_text(words: &[Vec<u64>], rarities: &mut [Rarity]) {
    let frames: [fn(&[u64]) -> u64; 2] =
        [|words| words.first().copied().unwrap_or(0), |words| words.last().copied().unwrap_or(0)];
    for frame in frames {
        let rare =
            count(words.iter().zip(&*rarities).filter(|(_, it)| it.surprise > 0.0).map(|(words, _)| frame(words)));
        let all = count(words.iter().map(|words| frame(words)));
        for (words, rarity) in words.iter().zip(&mut *rarities) {
            let frame = frame(words);
            if rare.get(&frame).is_some_and(|rare| *rare >= 40 && *rare * 10 > all[&frame]) {
                rarity.surprise *= 0.5;
            }
        }
    }
}

/// In lines of one shape, a column that nearly always holds one of a few numbers makes any other number news.
fn raise_odd_values(lines: &[Line], rarities: &mut [Rarity]) {
    const FEW: u32 = 8;
    let mut columns: Table<(u32, Table<u32>)> = Table::default();
    // A column is known by the word before it and by its place among the numbers, so that similar shapes share it.
    fn values(line: &Line) -> impl Iterator<Item = (u64, u64)> {
        let (mut before, mut place) = (0, 0);
        tokens(&line.text).take(40).filter_map(move |token| {
            if masked(token) != NUMBER {
                (before, place) = (hash(token), 0);
                return None;
            }
            place += 1;
            Some((mix(before, place), hash(token)))
        })
    }
    for (column, value) in lines.iter().flat_map(values) {
        let (total, seen) = columns.entry(column).or_default();
        *total += 1;
        if seen.len() <= FEW as usize {
            *seen.entry(value).or_default() += 1;
        }
    }
    for (line, rarity) in lines.iter().zip(rarities) {
        let is_odd = |(column, value): &(u64, u64)| {
            let (total, seen) = &columns[column];
            seen.len() <= FEW as usize && seen.get(value).is_some_and(|times| *times < OFTEN && *times * 100 < *total)
        };
        if let Some((_, value)) = values(line).find(is_odd) {
            *rarity = Rarity { shape: mix(rarity.shape, value), alike: 1, surprise: 1.0 };
        }
    }
}
