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
    merged(ancestor, winner, other).0
}

/// Both sides' edits of `ancestor`, unless they make different things of the same lines.
pub fn join(ancestor: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let (joined, is_whole) = merged(ancestor, ours, theirs);
    is_whole.then_some(joined)
}

/// The merge, and whether it has all of `other`'s edits.
fn merged(ancestor: &[u8], winner: &[u8], other: &[u8]) -> (Vec<u8>, bool) {
    let (winner_lines, other_lines) = (split(winner), split(other));
    let winning: Vec<_> = hunks(ancestor, winner).into_iter().map(|it| (it.before, &winner_lines[it.after])).collect();
    // What is added after a last line that has lost its line break would run into it.
    let meets = |(a, lines): &(Range<usize>, &[&[u8]]), b: &Range<usize>| {
        a.end == b.start && lines.last().is_some_and(|last| !last.ends_with(b"\n"))
    };
    let (mut edits, mut is_whole) = (winning.clone(), true);
    for edit in hunks(ancestor, other).into_iter().map(|it| (it.before, &other_lines[it.after])) {
        let clashes = |won: &&(Range<usize>, &[&[u8]])| {
            let (a, b) = (&won.0, &edit.0);
            a == b || (a.start < b.end && b.start < a.end) || meets(won, b) || meets(&edit, a)
        };
        match winning.iter().find(clashes) {
            Some(won) => is_whole &= *won == edit,
            None => edits.push(edit),
        }
    }
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    (splice(ancestor, edits.into_iter()), is_whole)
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
    fn a_join_loses_no_edit_and_makes_none_twice() {
        assert_eq!(join(b"a\nb\nc\n", b"A\nb\nc\n", b"A\nb\nC\n").unwrap(), b"A\nb\nC\n");
        assert_eq!(join(b"a\nb\n", b"a\nmine\n", b"a\ntheirs\n"), None);
        assert_eq!(join(b"a\n", b"a\nmine\n", b"a\ntheirs\n"), None);
        assert_eq!(join(b"a\n", b"A", b"a\ntheirs\n"), None);
    }

    #[test]
    fn hunks_apply_one_by_one() {
        let (before, after) = (b"a\r\nb\r\nc\r\n", b"A\r\nb\r\nC");
        assert_eq!(apply(before, after, &hunks(before, after)[1..]), b"a\r\nb\r\nC");
    }
}
