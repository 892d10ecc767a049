//! One sample as a change to one file, cut into hunks that can be applied in any selection.

use anyhow::Result;
use ues_core::lines::{self, Hunk};
use ues_core::{RepoPath, Tree, text};
use ues_lang::words::identifiers;
use ues_lang::{Definition, DefinitionKind, Source};
use ues_workspace::Store;

use super::guess::abandons_a_name;

#[derive(Clone)]
pub struct Rewrite {
    path: RepoPath,
    file: Vec<u8>,
    before: String,
    after: String,
    pub hunks: Vec<Hunk>,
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
            path: path.clone(),
            file: bytes,
            before,
            after,
        }))
    }

    /// For a guess at one line: whether it still reads all that the function declares for that line.
    pub fn keeps_its_names(&self) -> bool {
        let abandons = |hunk: &Hunk, source: Source| {
            let old = self.before.lines().nth(hunk.before.start).unwrap_or_default();
            abandons_a_name(&source, hunk.after.start, old)
        };
        let source = Source::parse(self.path.as_str(), &self.after);
        !self.hunks.first().zip(source).is_some_and(|(hunk, source)| abandons(hunk, source))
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
            _ if ues_lang::data_fault(self.path.as_str(), &self.with(from), &self.with(to)).is_some() => {
                Difference::Unparsable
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

    /// `tree` with just `hunks` in the file. `None` if its encoding cannot hold them.
    pub fn onto(&self, store: &Store, tree: &Tree, hunks: &[Hunk]) -> Result<Option<Tree>> {
        let bytes = ues_core::rewritten(&self.file, &self.with(hunks));
        bytes.map(|bytes| store.write(tree, &self.path, &bytes)).transpose()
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
