//! The content behind a snapshot, stored once by digest.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteVec;
use rayon::prelude::*;
use tempfile::NamedTempFile;
use ues_core::{Digest, Entry, Kind, Tree};

use crate::{scan, sys};

pub struct Objects {
    folder: PathBuf,
    held: HashSet<Digest>,
}

impl Objects {
    pub fn open(folder: PathBuf) -> Result<Self> {
        sys::create_private_dir(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let held =
            fs::read_dir(&folder)?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        Ok(Self { folder, held })
    }

    fn path(&self, digest: Digest) -> PathBuf {
        self.folder.join(digest.to_string())
    }

    pub fn read(&self, digest: Digest) -> Result<Vec<u8>> {
        fs::read(self.path(digest)).context("the snapshot has lost a file")
    }

    pub fn put(&mut self, bytes: &[u8]) -> Result<Digest> {
        let digest = Digest::of(bytes);
        if !self.held.contains(&digest) {
            crate::files::write_atomic(&self.path(digest), bytes)?;
            self.held.insert(digest);
        }
        Ok(digest)
    }

    /// Stores what `tree` refers to. A file that changed since it was hashed is taken as it is now.
    pub fn hold(&mut self, root: &Path, tree: &mut Tree) -> Result<()> {
        let missing = tree.0.iter().filter(|(_, entry)| matches!(entry.kind, Kind::File | Kind::Link));
        let missing: Vec<_> = missing.filter(|(_, entry)| !self.held.contains(&entry.digest)).collect();
        let copied = (missing.into_par_iter())
            .map(|(path, entry)| {
                let mut copy = NamedTempFile::new_in(&self.folder)?;
                match scan::copy_content(&path.under(root), entry.kind, &mut copy) {
                    Ok(digest) => {
                        copy.persist(self.path(digest))?;
                        Ok((path.clone(), Some(Entry { digest, ..*entry })))
                    }
                    Err(error) if error.kind() == io::ErrorKind::NotFound => Ok((path.clone(), None)),
                    Err(error) => {
                        Err(error).with_context(|| format!("cannot save {path} in {}", self.folder.display()))
                    }
                }
            })
            .collect::<Result<Vec<_>>>()?;
        for (path, entry) in copied {
            self.held.extend(entry.map(|entry| entry.digest));
            tree.set(&path, entry);
        }
        Ok(())
    }

    /// Puts `entry` at `path` in one step. The new file has the current time, which is what build tools go by.
    pub fn place(&self, entry: &Entry, path: &Path) -> Result<()> {
        let folder = path.parent().context("it has no folder")?;
        fs::create_dir_all(folder)?;
        match entry.kind {
            Kind::Unreadable => {}
            Kind::Folder => {
                fs::create_dir_all(path)?;
                sys::set_mode(path, entry.mode)?;
            }
            Kind::Link => {
                let target = self.read(entry.digest)?.into_path_buf_lossy();
                tempfile::Builder::new().make_in(folder, |link| sys::symlink(&target, link))?.persist(path)?;
            }
            Kind::File => {
                let mut file = NamedTempFile::new_in(folder)?;
                let copied = Digest::of_copy(File::open(self.path(entry.digest))?, &mut file)?;
                anyhow::ensure!(copied == entry.digest, "its copy in the snapshot is damaged");
                sys::set_file_mode(file.as_file(), entry.mode)?;
                file.persist(path)?;
            }
        }
        Ok(())
    }

    /// Drops what `tree` does not need. The rest makes the next snapshot quick.
    pub fn keep_only(&mut self, tree: &Tree) {
        let needed: HashSet<Digest> = tree.0.values().map(|entry| entry.digest).collect();
        for digest in self.held.difference(&needed) {
            let _ = fs::remove_file(self.path(*digest));
        }
        self.held.retain(|digest| needed.contains(digest));
    }
}
