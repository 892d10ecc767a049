//! The working tree at one moment, kept for a later process. What Git has already is only named.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result};
use gix::ObjectId;
use rustc_hash::FxHashSet;
use ues_core::{Digest, Entry, Kind, Problem, RepoPath, Tree};

use super::{Objects, Store};
use crate::files;

const FORMAT: &[u8] = b"ues-mark-1\n";

/// Each file, and the repository and the blob that have its content.
type Listing = Vec<(RepoPath, Entry, Option<(RepoPath, Vec<u8>)>)>;

impl Store {
    /// Keeps the user's files as they are now in `folder`, in the place of what that held.
    pub fn mark(&self, folder: &Path) -> Result<Tree> {
        let (tree, kept, mut needed) = (self.snapshot()?, Objects(folder.join("objects")), FxHashSet::default());
        files::create_private_dir(&kept.0)?;
        let mut listing = Listing::new();
        for (path, entry) in tree.entries() {
            let blob = self.state().blobs.get(&entry.digest).map(|(top, id)| ((**top).clone(), id.as_bytes().into()));
            // A file of secrets is never written down, and so is not among the objects.
            if blob.is_none() && self.0.objects.has(entry.digest) && needed.insert(entry.digest) {
                share(&self.0.objects, &kept, entry.digest)?;
            }
            listing.push((path.clone(), *entry, blob));
        }
        kept.retain(|digest| needed.contains(&digest));
        files::write_packed(&folder.join("tree"), FORMAT, &listing).map(|()| tree)
    }

    /// The tree that `mark` kept. A file of secrets that Git does not have counts as it is now.
    pub fn marked(&self, folder: &Path) -> Result<Tree> {
        let lost = || Problem::new("damaged-state", format!("{} is damaged", folder.display()), "run `ues verify`");
        let listing: Listing = files::read_cache(&folder.join("tree"), FORMAT).ok_or_else(lost)?;
        let (now, kept, mut entries) = (self.snapshot()?, Objects(folder.join("objects")), Vec::new());
        for (path, entry, blob) in listing {
            let current = now.get(path.as_str()).copied();
            let mut then = Some(entry);
            match blob {
                _ if Entry::same(Some(&entry), current.as_ref()) || entry.kind == Kind::Unreadable => {}
                Some((top, id)) => {
                    let id = ObjectId::try_from(&id[..]).map_err(|_| lost())?;
                    self.state().blobs.insert(entry.digest, (top.into(), id));
                }
                None if kept.has(entry.digest) => share(&kept, &self.0.objects, entry.digest)?,
                None => then = path.is_secret().then_some(current).ok_or_else(lost)?,
            }
            entries.extend(then.map(|entry| (path, entry)));
        }
        Ok(Tree::from_iter(entries))
    }
}

/// An object never changes, so a second name for it is as good as a copy.
fn share(from: &Objects, to: &Objects, digest: Digest) -> Result<()> {
    if !to.has(digest) && fs::hard_link(from.path(digest), to.path(digest)).is_err() {
        to.put(File::open(from.path(digest))?).with_context(|| format!("cannot write {}", to.0.display()))?;
    }
    Ok(())
}
