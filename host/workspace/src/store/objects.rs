//! A folder of content, each piece named by its digest.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;

use tempfile::NamedTempFile;
use ues_core::Digest;

use crate::sys;

pub struct Objects(pub PathBuf);

impl Objects {
    pub fn path(&self, digest: Digest) -> PathBuf {
        self.0.join(digest.to_string())
    }

    pub fn has(&self, digest: Digest) -> bool {
        self.path(digest).is_file()
    }

    pub fn put(&self, content: impl Read) -> io::Result<Digest> {
        self.put_with(|file| Digest::of_copy(content, file))
    }

    /// `write` fills a new file, and says what its digest is.
    pub fn put_with(&self, write: impl FnOnce(&mut File) -> io::Result<Digest>) -> io::Result<Digest> {
        sys::create_private_dir(&self.0)?;
        let mut file = NamedTempFile::new_in(&self.0)?;
        let digest = write(file.as_file_mut())?;
        file.persist(self.path(digest))?;
        Ok(digest)
    }

    pub fn retain(&self, is_needed: impl Fn(Digest) -> bool) {
        for entry in fs::read_dir(&self.0).into_iter().flatten().flatten() {
            if !entry.file_name().to_str().and_then(|name| name.parse().ok()).is_some_and(&is_needed) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}
