//! Line-level differences and merges, on bytes, so that any encoding and line ending survives.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

/// Lines `before` of one text became lines `after` of the other. Both count from zero.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hunk {
    pub before: Range<usize>,
    pub after: Range<usize>,
}

pub fn hunks(before: &[u8], after: &[u8]) -> Vec<Hunk> {
    let input = InternedInput::new(before, after);
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_lines(&input);
    let widen = |range: Range<u32>| range.start as usize..range.end as usize;
    diff.hunks().map(|hunk| Hunk { before: widen(hunk.before), after: widen(hunk.after) }).collect()
}

fn split(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

/// `before` with only the given hunks of `after`, which must be in order.
pub fn apply(before: &[u8], after: &[u8], hunks: &[Hunk]) -> Vec<u8> {
    let after = split(after);
    splice(before, hunks.iter().map(|hunk| (hunk.before.clone(), &after[hunk.after.clone()])))
}

fn splice<'a>(text: &[u8], edits: impl Iterator<Item = (Range<usize>, &'a [&'a [u8]])>) -> Vec<u8> {
    let lines = split(text);
    let (mut result, mut next) = (Vec::new(), 0);
    for (range, replacement) in edits {
        result.extend(lines[next..range.start].concat());
        result.extend(replacement.concat());
        next = range.end;
    }
    result.extend(lines[next..].concat());
    result
}

/// Both sides' edits of `ancestor`. Where they touch the same lines, `winner`'s stand.
pub fn merge(ancestor: &[u8], winner: &[u8], other: &[u8]) -> Vec<u8> {
    let (winner_lines, other_lines) = (split(winner), split(other));
    let winning = hunks(ancestor, winner);
    let clashes = |a: &Range<usize>, b: &Range<usize>| a == b || (a.start < b.end && b.start < a.end);
    let mut edits: Vec<_> = (hunks(ancestor, other).into_iter())
        .filter(|hunk| !winning.iter().any(|won| clashes(&won.before, &hunk.before)))
        .map(|hunk| (hunk.before, &other_lines[hunk.after]))
        .collect();
    edits.extend(winning.into_iter().map(|hunk| (hunk.before, &winner_lines[hunk.after])));
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    splice(ancestor, edits.into_iter())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_of_neighbouring_lines_both_survive_a_merge() {
        assert_eq!(merge(b"a\nb\n", b"a\nb\nmine\n", b"a\nB\n"), b"a\nB\nmine\n");
        assert_eq!(merge(b"a\nb\n", b"A\nb\n", b"a\nB\n"), b"A\nB\n");
    }

    #[test]
    fn the_winner_keeps_a_line_that_both_edited() {
        assert_eq!(merge(b"a\nb\nc\nd\n", b"a\nmine\nc\nd\n", b"a\ntheirs\nc\nD\n"), b"a\nmine\nc\nD\n");
    }

    #[test]
    fn hunks_apply_one_by_one() {
        let (before, after) = (b"a\r\nb\r\nc\r\n", b"A\r\nb\r\nC");
        assert_eq!(apply(before, after, &hunks(before, after)[1..]), b"a\r\nb\r\nC");
    }
}
