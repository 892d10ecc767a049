//! Holds the lines that may matter, in bounded memory: all of an ordinary output, and of a huge one the lines of a
//! new shape, what surrounds them, and the end.

use std::collections::VecDeque;

use crate::marks;

/// Up to here, every line is held. Each line also counts `LINE_OVERHEAD`.
const ALL_BYTES: usize = 8 << 20;
/// Up to here, lines of a new shape are.
const NOVEL_BYTES: usize = 14 << 20;
/// Up to here, those of them that speak of a failure are.
const ALARMING_BYTES: usize = 20 << 20;
const LINE_OVERHEAD: usize = 40;
/// How often a shape is new.
const NEW_TIMES: u8 = 6;
const SHAPE_BITS: u32 = 22;
const LINES_BEFORE: usize = 6;
const LINES_AFTER: usize = 30;
const LAST_LINES: usize = 200;

pub struct Line {
    /// Its place among all lines.
    pub number: u64,
    pub text: String,
    pub is_redrawn: bool,
}

#[derive(Default)]
pub struct Sieve {
    held: Vec<Line>,
    held_bytes: usize,
    /// The latest lines that are not held.
    recent: VecDeque<Line>,
    /// How often each shape has been seen, by its hash.
    seen: Vec<u8>,
    lines: u64,
    following: usize,
}

/// A hash that is the same for lines that differ only in the words that hold digits. A bare number of three digits
/// keeps its first, which tells a status 500 from a 200.
fn shape(line: &str) -> usize {
    let mix = |hash: u32, more: u32| (hash.rotate_left(5) ^ more).wrapping_mul(0x9e37_79b1);
    let (mut hash, mut word, mut length, mut digits, mut first) = (0, 0_u32, 0, 0, 0);
    for byte in line.bytes().chain([b' ']) {
        if byte > b' ' && !matches!(byte, b'"' | b',' | b'=') {
            first = if length == 0 { byte } else { first };
            word = word.wrapping_mul(31).wrapping_add(byte.into());
            digits += u32::from(byte.is_ascii_digit());
            length += 1;
        } else if length > 0 {
            hash = mix(hash, if digits == 0 { word } else { u32::from(digits == 3 && length == 3 && first >= b'4') });
            (word, length, digits) = (0, 0, 0);
        }
    }
    (hash >> (32 - SHAPE_BITS)) as usize
}

impl Sieve {
    pub fn take(&mut self, text: &str, is_redrawn: bool) {
        self.lines += 1;
        if self.held_bytes < ALL_BYTES {
            return self.hold(Line { number: self.lines, text: text.into(), is_redrawn });
        }
        if self.seen.is_empty() {
            self.seen = vec![0; 1 << SHAPE_BITS];
            for line in &self.held {
                let times = &mut self.seen[shape(&line.text)];
                *times = times.saturating_add(1);
            }
        }
        let times = &mut self.seen[shape(text)];
        *times = times.saturating_add(1);
        // Once the shapes are too many to tell apart, the count says nothing.
        let is_crowded = self.held_bytes >= NOVEL_BYTES;
        let is_new = *times <= NEW_TIMES;
        let is_alarming = (is_new || is_crowded) && self.held_bytes < ALARMING_BYTES && marks::may_fail(text);
        if is_alarming || (is_new && !is_crowded) {
            let before = if is_alarming { LINES_BEFORE } else { 0 };
            let earlier = self.recent.split_off(self.recent.len().saturating_sub(before));
            earlier.into_iter().for_each(|line| self.hold(line));
            self.recent.clear();
            self.following = self.following.max(if is_alarming { LINES_AFTER } else { 1 });
        }
        if self.following > 0 {
            self.following -= 1;
            return self.hold(Line { number: self.lines, text: text.into(), is_redrawn });
        }
        let oldest = if self.recent.len() >= LAST_LINES { self.recent.pop_front() } else { None };
        let mut reused = oldest.map(|line| line.text).unwrap_or_default();
        text.clone_into(&mut reused);
        self.recent.push_back(Line { number: self.lines, text: reused, is_redrawn });
    }

    fn hold(&mut self, line: Line) {
        self.held_bytes += line.text.len() + LINE_OVERHEAD;
        self.held.push(line);
    }

    pub fn into_lines(mut self) -> Vec<Line> {
        self.held.extend(self.recent);
        self.held
    }
}
