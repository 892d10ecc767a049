//! Brings changes that were made elsewhere into the tree: all of them, or none.

use std::fs;

use anyhow::Result;
use ues_core::{Area, Change, Digest, Entry, Kind, RepoPath, Tree};

use super::{Author, Bundle, Snapshot};
use crate::{files, git};

/// What to do with a file that is no longer as a change found it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Overlap {
    Refuse,
    /// Join the two where their lines do not meet.
    Merge,
    /// Like `Merge`, and where they do, write both between conflict markers.
    Mark,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Merged {
    Done,
    /// Nothing was written, because these have changed in the tree.
    Overlapping(Vec<RepoPath>),
    /// Nothing was written, because these cannot be joined.
    Conflicting(Vec<RepoPath>),
}

fn is_same(a: Option<&Entry>, b: Option<&Entry>) -> bool {
    // As in Git, the executable bit is all of the mode, and a folder is only where its files are.
    let essence = |it: &Entry| (it.kind != Kind::Folder).then_some((it.kind, it.mode & 0o100, it.digest));
    a.and_then(essence) == b.and_then(essence)
}

/// The three texts joined, and whether that took conflict markers. `None` for binary files.
fn join(base: &[u8], ours: &[u8], theirs: &[u8]) -> Result<Option<(Vec<u8>, bool)>> {
    let scratch = tempfile::tempdir()?;
    for (name, bytes) in [("base", base), ("current", ours), ("incoming", theirs)] {
        fs::write(scratch.path().join(name), bytes)?;
    }
    let args = ["-c", "merge.conflictStyle=merge", "merge-file", "--stdout", "current", "base", "incoming"];
    let output = git::run(git::command(scratch.path()).args(args))?;
    Ok(output.status.code().filter(|code| (0..128).contains(code)).map(|conflicts| (output.stdout, conflicts > 0)))
}

impl Snapshot {
    /// Makes `bundles` part of our change. A file that already holds its change is left alone, and a file that two
    /// of them change is merged.
    pub fn merge_in(&mut self, bundles: &[(&Bundle, Overlap)]) -> Result<Merged> {
        self.hand_to(Author::User)?;
        let (mut staged, mut overlapping, mut conflicting) = (self.now.clone(), Vec::new(), Vec::new());
        for (bundle, overlap) in bundles {
            for change in &bundle.changes {
                let path = change.path.as_str();
                let is_as = |side: &Option<Entry>| is_same(self.now.get(path), side.as_ref());
                let is_edited = *overlap == Overlap::Refuse && !is_as(&change.before) && !is_as(&change.after);
                match self.joined(bundle, change, staged.get(path), *overlap)? {
                    // A change that has the same edits in it loses none of them.
                    Some(entry) if !is_edited || is_same(entry.as_ref(), change.after.as_ref()) => {
                        staged.set(&change.path, entry)
                    }
                    _ if is_edited => overlapping.push(change.path.clone()),
                    _ => conflicting.push(change.path.clone()),
                }
            }
        }
        conflicting.extend(self.settle_folders(&mut staged));
        if !overlapping.is_empty() {
            return Ok(Merged::Overlapping(overlapping));
        }
        if !conflicting.is_empty() {
            return Ok(Merged::Conflicting(conflicting));
        }
        files::crash_point();
        self.apply(&self.now.diff(&staged))?;
        files::crash_point();
        Ok(Merged::Done)
    }

    /// What a path is to hold once `change` has come in, or `None` for a conflict.
    fn joined(
        &mut self,
        bundle: &Bundle,
        change: &Change,
        current: Option<&Entry>,
        overlap: Overlap,
    ) -> Result<Option<Option<Entry>>> {
        let incoming = change.after.filter(|entry| entry.kind != Kind::Folder);
        if is_same(current, incoming.as_ref()) {
            return Ok(Some(current.copied()));
        }
        if is_same(current, change.before.as_ref()) {
            let Some(incoming) = incoming else { return Ok(Some(None)) };
            let digest = self.objects.put(&bundle.objects.read(incoming.digest)?)?;
            return Ok((digest == incoming.digest).then_some(Some(incoming)));
        }
        let is_file = |entry: &Entry| entry.kind == Kind::File;
        let (Some(current), Some(incoming)) = (current.copied().filter(is_file), incoming.filter(is_file)) else {
            return Ok(None);
        };
        let base = change.before.filter(is_file).map(|base| bundle.objects.read(base.digest)).transpose()?;
        let joined = join(&base.unwrap_or_default(), &self.read(&current)?, &bundle.objects.read(incoming.digest)?)?;
        let Some((bytes, _)) = joined.filter(|(_, is_marked)| !is_marked || overlap == Overlap::Mark) else {
            return Ok(None);
        };
        let mode =
            if change.before.is_some_and(|base| base.mode == incoming.mode) { current.mode } else { incoming.mode };
        Ok(Some(Some(Entry { digest: self.objects.put(&bytes)?, mode, ..current })))
    }

    /// Adds the folders that new files need, and drops those that are left empty. Returns the files that have no place.
    fn settle_folders(&self, staged: &mut Tree) -> Vec<RepoPath> {
        let folder = Entry { kind: Kind::Folder, area: Area::Source, mode: 0o755, digest: Digest::default() };
        let has_inside = |tree: &Tree, path: &RepoPath| {
            let inside = RepoPath::new(format!("{}/", path.as_str()));
            tree.0.range(inside..).next().is_some_and(|(next, _)| next.is_in(path))
        };
        let mut homeless = Vec::new();
        for Change { path, before, after } in self.now.diff(staged) {
            // What a snapshot does not list may still be there: a large ignored file, or installed packages.
            let is_taken = |path: &RepoPath| self.scanner.opaque.contains(path) || path.name() == "node_modules";
            let mut fits = after.is_none() || !(has_inside(staged, &path) || before.is_none() && is_taken(&path));
            for above in path.parent().and_above().filter(|above| !above.is_root()) {
                match (after, staged.get(above.as_str()).map(|entry| entry.kind)) {
                    (None, Some(Kind::Folder)) if !has_inside(staged, &above) => staged.set(&above, None),
                    (None, _) | (_, Some(Kind::Folder)) => {}
                    (Some(_), None) if !is_taken(&above) => staged.set(&above, Some(folder)),
                    (Some(_), _) => fits = false,
                }
            }
            homeless.extend((!fits).then_some(path));
        }
        homeless
    }
}
