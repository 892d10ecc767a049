//! One sample as a change to one file, cut into hunks that can be applied in any selection.

use anyhow::Result;
use ues_core::lines::{self, Hunk};
use ues_core::{Change, RepoPath, Tree, text};
use ues_lang::words::identifiers;
use ues_lang::{Definition, DefinitionKind, Source};
use ues_workspace::Store;

use super::guess::abandons_a_name;

const MAX_SMALL_EDITS: usize = 6;
/// A guess that changes a line in more places, and passes, most likely fits just the tests.
const MAX_EDITS_IN_LINE: usize = 2;

#[derive(Clone)]
pub struct Rewrite {
    path: RepoPath,
    file: Vec<u8>,
    before: String,
    after: String,
    pub hunks: Vec<Hunk>,
    /// Whether it is to be tried as it is, and not just for its small edits.
    pub is_plausible: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Difference {
    /// Comments and layout at most.
    Layout,
    Code,
    Unparsable,
}

impl Rewrite {
    /// `edit` turns the file's text into the new text. `None` when that is no change.
    pub fn new(
        store: &Store,
        tree: &Tree,
        path: &RepoPath,
        edit: impl FnOnce(&str) -> Option<String>,
    ) -> Result<Option<Self>> {
        let Some(entry) = tree.get(path.as_str()) else { return Ok(None) };
        let bytes = store.read(path, entry)?;
        let Some(before) = text::plain(&bytes) else { return Ok(None) };
        let after = edit(&before).filter(|after| *after != before);
        Ok(after.map(|after| Self {
            hunks: fine_hunks(&before, &after),
            is_plausible: true,
            path: path.clone(),
            file: bytes,
            before,
            after,
        }))
    }

    /// A guess at one line, which is not tried as it is if it looks as if it could fit only the tests.
    pub fn into_guess(self) -> Self {
        let is_plausible = self.hunks.first().is_some_and(|hunk| {
            let [old, new] = [(&self.before, &hunk.before), (&self.after, &hunk.after)]
                .map(|(text, lines)| text.lines().nth(lines.start).unwrap_or_default());
            let abandons = |source: Source| abandons_a_name(&source, hunk.after.start, old);
            edits_in(old, new) <= MAX_EDITS_IN_LINE
                && !Source::parse(self.path.as_str(), &self.after).is_some_and(abandons)
        });
        Self { is_plausible, ..self }
    }

    pub fn with(&self, hunks: &[Hunk]) -> String {
        String::from_utf8_lossy(&lines::apply(self.before.as_bytes(), self.after.as_bytes(), hunks)).into_owned()
    }

    /// Each small change within a line, as a rewrite of its own. A weak model often has the right word in a wrong line.
    pub fn small_edits(&self) -> Vec<Self> {
        let [before, after] = [&self.before, &self.after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let changed_lines = |at: usize| {
            let written = self.hunks.iter().flat_map(|hunk| &after[hunk.after.clone()]);
            let likeness = |line: &str| strsim::sorensen_dice(line, before[at]);
            let nearest = written.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|it| likeness(it) > 0.5);
            nearest.map(|new| small_changes(before[at], new)).unwrap_or_default().into_iter().map(move |it| (at, it))
        };
        let small_edit = |(at, line): (usize, String)| {
            let after = [&before[..at], &[&line], &before[at + 1..]].concat().concat();
            Self { hunks: fine_hunks(&self.before, &after), after, ..self.clone() }.into_guess()
        };
        // Lazily, since judging one parses the whole file.
        (self.hunks.iter().flat_map(|hunk| hunk.before.clone()).flat_map(changed_lines).map(small_edit))
            .filter(|small_edit| small_edit.is_plausible && small_edit.after != self.after)
            .filter(|small_edit| small_edit.difference(&[], &small_edit.hunks) == Difference::Code)
            .take(MAX_SMALL_EDITS)
            .collect()
    }

    /// How the file with the hunks `to` differs from the file with the hunks `from`.
    pub fn difference(&self, from: &[Hunk], to: &[Hunk]) -> Difference {
        let tokens = |source: &Source| source.tokens().into_iter().map(|token| token.text).collect::<Vec<_>>();
        match [from, to].map(|hunks| Source::parse(self.path.as_str(), &self.with(hunks))) {
            [Some(from), Some(to)] if to.errors() > from.errors() => Difference::Unparsable,
            [Some(from), Some(to)] if to.errors() == from.errors() && tokens(&from) == tokens(&to) => {
                Difference::Layout
            }
            // No grammar is at hand for a style sheet, and a browser drops a broken rule without a word.
            _ if self.path.extension().ends_with("css")
                && is_balanced(&self.with(from))
                && !is_balanced(&self.with(to)) =>
            {
                Difference::Unparsable
            }
            _ if from == to => Difference::Layout,
            _ => Difference::Code,
        }
    }

    /// Whether all that it does is to add functions that neither the file nor the `task` names.
    pub fn is_dead_code(&self, task: &str) -> bool {
        let Some(source) = Source::parse(self.path.as_str(), &self.after) else { return false };
        let is_named = |name: &str| [&self.before, task].into_iter().flat_map(identifiers).any(|word| word == name);
        let mut dead = source.definitions();
        // A new method may be called by the language, or by a base class.
        dead.retain(|it| it.kind == DefinitionKind::Function && it.owners.is_empty() && !is_named(&it.name));
        let alive = |source: &Source, dead: &[Definition]| {
            let tokens = source.tokens().into_iter().filter(|token| !token.text.starts_with("<block"));
            let tokens = tokens.filter(|token| !dead.iter().any(|it| it.lines.contains(&token.line)));
            tokens.map(|token| token.text).collect::<Vec<_>>()
        };
        !dead.is_empty()
            && Source::parse(self.path.as_str(), &self.before)
                .is_some_and(|it| alive(&it, &[]) == alive(&source, &dead))
    }

    /// Makes the file hold just `hunks`. Says no if its encoding cannot hold them.
    pub fn put(&self, store: &Store, change: &mut Change, hunks: &[Hunk]) -> Result<bool> {
        let Some(bytes) = ues_core::rewritten(&self.file, &self.with(hunks)) else { return Ok(false) };
        change.tree = store.write(&change.tree, &self.path, &bytes)?;
        Ok(true)
    }
}

/// Hunks of one line where possible, so that a fix comes apart from a needless edit on the next line.
fn fine_hunks(before: &str, after: &str) -> Vec<Hunk> {
    let split = |hunk: Hunk| {
        let paired = hunk.before.len().min(hunk.after.len());
        let lines = if hunk.before.len() == hunk.after.len() { paired } else { paired.saturating_sub(1).min(1) };
        let single = (0..lines).map(|at| Hunk {
            before: hunk.before.start + at..hunk.before.start + at + 1,
            after: hunk.after.start + at..hunk.after.start + at + 1,
        });
        let rest = Hunk {
            before: hunk.before.start + lines..hunk.before.end,
            after: hunk.after.start + lines..hunk.after.end,
        };
        single.chain(Some(rest).filter(|rest| !rest.before.is_empty() || !rest.after.is_empty())).collect::<Vec<_>>()
    };
    lines::hunks(before.as_bytes(), after.as_bytes()).into_iter().flat_map(split).collect()
}

/// `line` cut into names, operators and single marks, each with the blank space after it.
fn pieces(line: &str) -> Vec<&str> {
    let class = |c: char| [c.is_alphanumeric() || c == '_', "<>=!&|+-*/%?".contains(c)];
    let (mut pieces, mut start, mut last) = (Vec::new(), 0, ' ');
    for (at, c) in line.char_indices() {
        if at > 0 && !c.is_whitespace() && (class(c) != class(last) || class(c) == [false; 2]) {
            pieces.push(&line[std::mem::replace(&mut start, at)..at]);
        }
        last = c;
    }
    pieces.push(&line[start..]);
    pieces
}

fn differences(old: &[&str], new: &[&str]) -> Vec<Hunk> {
    let listed = |pieces: &[&str]| pieces.iter().map(|piece| format!("{}\n", piece.trim())).collect::<String>();
    lines::hunks(listed(old).as_bytes(), listed(new).as_bytes())
}

/// In how many places two lines differ.
fn edits_in(old: &str, new: &str) -> usize {
    differences(&pieces(old), &pieces(new)).len()
}

/// `old` with each name or comparison that `new` swaps for another or inserts, one at a time.
/// Never arithmetic or a number: on a test's small values, some wrong sum often comes out right.
fn small_changes(old: &str, new: &str) -> Vec<String> {
    let (old, new) = (pieces(old), pieces(new));
    let is_name = |piece: &str| piece.starts_with(char::is_alphabetic);
    let is_operator = |piece: &str| piece.starts_with(['<', '>', '=', '!']);
    let mut swaps: Vec<(std::ops::Range<usize>, &str)> = Vec::new();
    for Hunk { before, after } in differences(&old, &new) {
        match new[after] {
            ref words if words.len() == before.len() => {
                swaps.extend(before.zip(words).map(|(at, it)| (at..at + 1, *it)))
            }
            [word] if before.is_empty() => swaps.push((before, word)),
            [word] if is_name(word) => {
                swaps.extend(before.rev().filter(|at| is_name(old[*at])).take(2).map(|at| (at..at + 1, word)));
            }
            _ => {}
        }
    }
    // A comparison may have changed along with all that is around it.
    let [was, is] = [&old, &new].map(|line| line.iter().rposition(|piece| is_operator(piece)));
    swaps.extend(was.zip(is).map(|(was, is)| (was..was + 1, new[is])));
    let kind = |piece: &str| [is_name(piece), is_operator(piece)];
    swaps
        .retain(|(range, word)| kind(word) != [false; 2] && old[range.clone()].iter().all(|it| kind(it) == kind(word)));
    let swapped = |(range, word): (std::ops::Range<usize>, &str)| {
        let gap = old[range.clone()].first().map_or(" ", |piece| &piece[piece.trim_end().len()..]);
        [&old[..range.start], &[word.trim(), gap], &old[range.end..]].concat().concat()
    };
    let mut changes: Vec<String> = swaps.into_iter().map(swapped).filter(|line| *line != old.concat()).collect();
    changes.dedup();
    changes
}

fn is_balanced(text: &str) -> bool {
    let step =
        |depth: usize, c: char| if c == '}' { depth.checked_sub(1) } else { Some(depth + usize::from(c == '{')) };
    text.chars().try_fold(0, step) == Some(0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_right_word_is_taken_out_of_a_wrong_line() {
        let changes = super::small_changes;
        assert!(changes("n = max(1, round(a))\n", "n = int(a)\n").contains(&"n = max(1, int(a))\n".into()));
        assert_eq!(changes("x = first(a, 2)\n", "x = last(a)\n"), ["x = last(a, 2)\n"]);
        assert!(changes("if age < limit:\n", "if age - 1 <= cap:\n").contains(&"if age <= limit:\n".into()));
        assert_eq!(changes("return é(a)\n", "return await é(a)\n"), ["return await é(a)\n"]);
    }

    #[test]
    fn a_sum_that_the_model_did_not_write_is_never_made_up() {
        assert_eq!(super::small_changes("n = floor(a / b, 1)\n", "n = ceil(a - b, 2)\n"), ["n = ceil(a / b, 1)\n"]);
    }

    #[test]
    fn a_style_sheet_with_a_stray_or_missing_brace_is_broken() {
        assert!(super::is_balanced("@media print { a { top: 0 } }"));
        assert!(!super::is_balanced("a { top: 0 } left: 0 } b {") && !super::is_balanced("a { top: 0"));
    }
}
