//! One sample as a change to one file, cut into hunks that can be applied in any selection.

use std::cell::RefCell;

use anyhow::Result;
use ues_syntax::Source;
use ues_workspace::lines::{self, Hunk};
use ues_workspace::text::Text;
use ues_workspace::{Author, RepoPath, Snapshot};

pub struct Rewrite {
    path: RepoPath,
    file: Text,
    before: String,
    after: String,
    pub hunks: Vec<Hunk>,
    /// What we last put in the file. Anything else that is in it now is the user's.
    placed: RefCell<Vec<u8>>,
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
        snapshot: &Snapshot,
        path: &RepoPath,
        edit: impl FnOnce(&str) -> Option<String>,
    ) -> Result<Option<Self>> {
        let Some(entry) = snapshot.tree().get(path.as_str()) else { return Ok(None) };
        let bytes = snapshot.read(entry)?;
        let Some(file) = Text::decode(&bytes) else { return Ok(None) };
        let before = file.plain();
        let after = edit(&before).filter(|after| *after != before);
        Ok(after.map(|after| Self {
            hunks: fine_hunks(&before, &after),
            path: path.clone(),
            placed: RefCell::new(bytes),
            file,
            before,
            after,
        }))
    }

    pub fn with(&self, hunks: &[Hunk]) -> String {
        String::from_utf8_lossy(&lines::apply(self.before.as_bytes(), self.after.as_bytes(), hunks)).into_owned()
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

    /// Makes the file hold just `hunks`, and keeps what the user has typed into it. Says no if that cannot be done.
    pub fn put(&self, snapshot: &mut Snapshot, hunks: &[Hunk]) -> Result<bool> {
        snapshot.hand_to(Author::User)?;
        let (Some(entry), Some(wanted)) =
            (snapshot.tree().get(self.path.as_str()).copied(), self.file.rewritten(&self.with(hunks)))
        else {
            return Ok(false);
        };
        let merged = lines::merge(&self.placed.borrow(), &snapshot.read(&entry)?, &wanted);
        let written = snapshot.write(&self.path, &entry, &merged)?;
        if written {
            self.placed.replace(wanted);
        }
        Ok(written)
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

fn is_balanced(text: &str) -> bool {
    let step =
        |depth: usize, c: char| if c == '}' { depth.checked_sub(1) } else { Some(depth + usize::from(c == '{')) };
    text.chars().try_fold(0, step) == Some(0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_style_sheet_with_a_stray_or_missing_brace_is_broken() {
        assert!(super::is_balanced("@media print { a { top: 0 } }"));
        assert!(!super::is_balanced("a { top: 0 } left: 0 } b {") && !super::is_balanced("a { top: 0"));
    }
}
