//! The secrets of a store's working tree.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::sync::Arc;

use anyhow::Result;
use ues_core::{Change, Digest, Entry, FileChange, RepoPath, Tree, text};

use super::Store;
use crate::secrets::{self, MAX_BYTES, PLACEHOLDER, Secrets};
use crate::sys::Stat;

/// The secrets, with what they were found from.
#[derive(Clone)]
pub(super) struct Found {
    among: (Tree, Vec<RepoPath>),
    files: Vec<RepoPath>,
    stats: Vec<Option<Stat>>,
    secrets: Arc<Secrets>,
}

impl Store {
    /// Those in the user's files, as these were last listed.
    pub fn secrets(&self) -> Arc<Secrets> {
        let (root, among) = (self.workspace().root(), (self.latest().unwrap_or_default(), self.survey().ignored));
        let known = self.state().secrets.clone().filter(|known| known.among == among);
        let files = known.as_ref().map(|known| known.files.clone()).unwrap_or_else(|| {
            let ignored = self.ignored().files.into_iter().map(|(path, _)| path).chain(among.1.iter().cloned());
            let listed = among.0.files().filter(|path| secrets::may_hold(path)).cloned();
            listed.chain(ignored.filter(secrets::may_hold)).collect()
        });
        let stats: Vec<_> =
            files.iter().map(|path| path.under(root).metadata().ok().map(|meta| Stat::of(&meta))).collect();
        if let Some(known) = known.filter(|known| known.stats == stats) {
            return known.secrets;
        }
        let secrets = Arc::new(Secrets::find(root, &files));
        self.state().secrets = Some(Found { among, files, stats, secrets: Arc::clone(&secrets) });
        secrets
    }

    /// `new` with each masked line as it is in `old`. `None` if that changes nothing.
    pub(super) fn unmasked(&self, old: Option<&Entry>, path: &RepoPath, new: &[u8]) -> Option<Vec<u8>> {
        let text = text::plain(new).filter(|text| text.contains(PLACEHOLDER))?;
        let real = self.secrets().unmask(&text::plain(&self.read(path, old?).ok()?)?, &text);
        ues_core::rewritten(new, &real).filter(|_| real != text)
    }

    /// The tree of a change whose author saw masks, with the secrets back in each line that was only copied.
    pub fn unmask(&self, change: &Change) -> Result<Tree> {
        let mut tree = change.tree.clone();
        for FileChange { path, before, after } in change.files() {
            let small = after.filter(|after| self.size(&path, after).is_ok_and(|size| size < MAX_BYTES));
            let new = small.and_then(|after| self.read(&path, &after).ok());
            if let Some(real) = new.and_then(|new| self.unmasked(before.as_ref(), &path, &new)) {
                tree = self.write(&tree, &path, &real)?;
            }
        }
        Ok(tree)
    }

    /// Whether either side of a change is a file with a secret in it.
    pub fn holds_secret(&self, FileChange { path, before, after }: &FileChange) -> bool {
        let holds = |entry| self.read(path, entry).is_ok_and(|content| secrets::is_held_by(path, &content));
        secrets::may_hold(path) && before.iter().chain(after).any(holds)
    }

    /// Holds the content of the file at `path`: in the cache, or for a file of secrets, in memory.
    pub(super) fn keep(&self, path: &RepoPath, mut content: impl Read) -> io::Result<Digest> {
        let mut start = Vec::new();
        if path.is_secret() && (content.by_ref().take(MAX_BYTES).read_to_end(&mut start)? as u64) < MAX_BYTES {
            let digest = Digest::of(&start);
            self.state().unwritten.insert(digest, start.into());
            return Ok(digest);
        }
        self.0.objects.put(start.as_slice().chain(content))
    }

    /// A file that has no name, and so is gone with its last reader.
    pub(super) fn unwritten(&self, digest: Digest) -> Option<File> {
        let content = self.state().unwritten.get(&digest).cloned()?;
        let mut file = tempfile::tempfile().ok()?;
        file.write_all(&content).and_then(|()| file.rewind()).ok().map(|()| file)
    }
}
