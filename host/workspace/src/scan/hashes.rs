//! Remembers each file's hashes with its stat data, so that an unchanged file is not read again.

use std::io::{self, Read, Write};
use std::path::Path;

use gix::ObjectId;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use ues_core::{Digest, RepoPath};

use crate::files;
use crate::sys::Stat;

const FORMAT: &[u8] = b"ues-hashes-2\n";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Hashed {
    pub stat: Stat,
    digest: [u8; 32],
    /// The start of the name that Git would give these very bytes.
    blob: [u8; 20],
    /// Whether any later write is sure to change `stat`.
    pub is_settled: bool,
}

fn start_of(id: &ObjectId) -> [u8; 20] {
    id.as_bytes().first_chunk().copied().unwrap_or_default()
}

struct BlobHasher(gix::hash::Hasher);

impl Write for BlobHasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Hashed {
    /// `read_at` is a moment before `stat` was taken.
    pub fn of(content: impl Read, stat: Stat, hash: gix::hash::Kind, read_at: u64) -> io::Result<Self> {
        let mut blob = BlobHasher(gix::hash::hasher(hash));
        write!(blob, "blob {}\0", stat.size)?;
        let digest = Digest::of_copy(content, &mut blob)?.0;
        let blob = blob.0.try_finalize().map(|id| start_of(&id)).unwrap_or_default();
        Ok(Self { stat, digest, blob, is_settled: stat.is_settled_at(read_at) })
    }

    pub fn digest(&self) -> Digest {
        Digest(self.digest)
    }

    pub fn is_blob(&self, id: &ObjectId) -> bool {
        self.blob == start_of(id)
    }
}

pub type Hashes = FxHashMap<RepoPath, Hashed>;

pub fn load(path: &Path) -> Hashes {
    files::read_cache(path, FORMAT).unwrap_or_default()
}

pub fn save(path: &Path, hashes: &Hashes) {
    files::write_cache(path, FORMAT, hashes);
}
