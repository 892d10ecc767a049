//! Brings a change into a tree other than the one that it was made on: all of it, or none.

use std::fs;

use anyhow::Result;
use ues_core::text::{self, listed};
use ues_core::{Entry, FileChange, Kind, Problem, RepoPath, Tree, lines};

use super::Store;
use crate::git;

/// Two edits of a larger file are never joined.
///
/// Limit: Code | A file that two edits are merged in | {bytes} | A conflict
const MAX_JOINED_BYTES: u64 = 16 << 20;

/// What to do with a file that is no longer as a change found it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Overlap {
    Refuse,
    /// Join the two where their lines do not meet.
    Merge,
    /// Like `Merge`, and where they do, write both between conflict markers.
    Mark,
}

/// The files in which a change does not fit.
#[derive(Debug, PartialEq, Eq)]
pub struct Clash(pub Vec<RepoPath>);

impl Clash {
    pub fn problem(&self, hint: impl Into<String>) -> Problem {
        let message = format!("nothing was changed, because of edits made meanwhile to {}", listed(&self.0));
        Problem::new("edit-overlap", message, hint)
    }
}

fn with_markers(base: &[u8], ours: &[u8], theirs: &[u8]) -> Result<Option<Vec<u8>>> {
    let scratch = tempfile::tempdir()?;
    for (name, bytes) in [("base", base), ("current", ours), ("incoming", theirs)] {
        fs::write(scratch.path().join(name), bytes)?;
    }
    let args = ["-c", "merge.conflictStyle=merge", "merge-file", "--stdout", "current", "base", "incoming"];
    let output = git::run(git::command(scratch.path()).args(args))?;
    Ok(output.status.code().filter(|code| (0..128).contains(code)).map(|_| output.stdout))
}

/// Where `ours` has other line endings than the change was made with, as after a checkout with `core.autocrlf`.
fn joined_as_text([base, ours, theirs]: &[Vec<u8>; 3]) -> Option<Vec<u8>> {
    let (old, own, new) = (text::plain(base)?, text::plain(ours)?, text::plain(theirs)?);
    // A change of the line endings themselves would be lost.
    ues_core::rewritten(base, &new).filter(|it| it == theirs)?;
    let joined = lines::join(old.as_bytes(), own.as_bytes(), new.as_bytes())?;
    ues_core::rewritten(ours, str::from_utf8(&joined).ok()?)
}

impl Store {
    /// A file that already holds its change is left alone.
    pub fn merge(&self, onto: &Tree, changes: &[FileChange], overlap: Overlap) -> Result<Result<Tree, Clash>> {
        let (mut settled, mut clashing) = (Vec::new(), Vec::new());
        for change in changes {
            match self.joined(change, onto.get(change.path.as_str()), overlap)? {
                Some(entry) => settled.push((change.path.clone(), entry)),
                None => clashing.push(change.path.clone()),
            }
        }
        let merged = onto.with(settled);
        let has_no_place = |path: &&RepoPath| {
            merged.has_folder(path) || path.and_above().skip(1).any(|above| merged.get(above.as_str()).is_some())
        };
        clashing
            .extend(changes.iter().filter(|it| it.after.is_some()).map(|it| &it.path).filter(has_no_place).cloned());
        Ok(if clashing.is_empty() { Ok(merged) } else { Err(Clash(clashing)) })
    }

    /// Git may check a file out with other line endings than the user's own copy had.
    fn have_one_text(&self, path: &RepoPath, versions: [Option<Entry>; 2]) -> Result<bool> {
        let mut texts = Vec::new();
        for entry in versions.iter().flatten().filter(|it| it.kind == Kind::File) {
            if self.size(path, entry)? <= MAX_JOINED_BYTES {
                texts.extend(text::plain(&self.read(path, entry)?));
            }
        }
        Ok(matches!(&texts[..], [one, other] if one == other))
    }

    /// What a path is to hold once `change` has come in, or `None` for a clash.
    fn joined(&self, change: &FileChange, current: Option<&Entry>, overlap: Overlap) -> Result<Option<Option<Entry>>> {
        let FileChange { path, before, after } = change;
        if Entry::same(current, after.as_ref()) {
            return Ok(Some(current.copied()));
        }
        let is_unreadable = [before.as_ref(), after.as_ref()].iter().flatten().any(|it| it.kind == Kind::Unreadable);
        let is_file = |entry: &Entry| entry.kind == Kind::File;
        let (Some(current), Some(incoming)) = (current.copied().filter(is_file), after.filter(is_file)) else {
            let is_untouched = Entry::same(current, before.as_ref())
                || overlap != Overlap::Refuse && self.have_one_text(path, [current.copied(), *before])?;
            return Ok((is_untouched && !is_unreadable).then_some(*after));
        };
        let before = before.filter(is_file);
        let mode = match incoming.is_executable() {
            same if before.unwrap_or(current).is_executable() == same => current.mode,
            true => current.mode | (current.mode & 0o444) >> 2,
            false => current.mode & !0o111,
        };
        let with = |digest| Ok(Some(Some(Entry { digest, mode, ..current })));
        match before.map(|it| it.digest) {
            Some(digest) if digest == current.digest => return with(incoming.digest),
            Some(digest) if digest == incoming.digest && overlap != Overlap::Refuse => return with(current.digest),
            _ => {}
        }
        let mut texts = [Vec::new(), Vec::new(), Vec::new()];
        for (text, entry) in texts.iter_mut().zip([before, Some(current), Some(incoming)]) {
            match entry {
                Some(entry) if self.size(path, &entry)? > MAX_JOINED_BYTES => return Ok(None),
                Some(entry) => *text = self.read(path, &entry)?,
                None => {}
            }
        }
        let [base, ours, theirs] = &texts;
        let joined = match lines::join(base, ours, theirs).or_else(|| joined_as_text(&texts)) {
            _ if texts.iter().any(|text| text.contains(&0)) => None,
            // A change that has the same edits in it loses none of them.
            Some(joined) => (overlap != Overlap::Refuse || joined == *theirs).then_some(joined),
            None if overlap == Overlap::Mark => with_markers(base, ours, theirs)?,
            None => None,
        };
        joined.map_or(Ok(None), |bytes| with(self.put_file(path, &bytes[..])?))
    }
}
