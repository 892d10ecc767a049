//! Remembers each file's digest with its stat data, so that an unchanged file is not read again.

use std::collections::HashMap;
use std::path::Path;

use ues_core::{Digest, RepoPath};

use crate::sys::Stat;

const MAGIC: &[u8] = b"ues-hashes-1\n";

#[derive(Default)]
pub struct Hashes {
    known: HashMap<RepoPath, (Stat, Digest)>,
    dirty: bool,
}

impl Hashes {
    /// A missing or damaged file gives an empty cache.
    pub fn load(path: &Path) -> Self {
        let known = std::fs::read(path).ok().and_then(|bytes| decode(&bytes)).unwrap_or_default();
        Self { known, dirty: false }
    }

    pub fn get(&self, path: &RepoPath, stat: Stat) -> Option<Digest> {
        self.known.get(path).filter(|(known, _)| *known == stat).map(|(_, digest)| *digest)
    }

    /// `read_at` is a moment before the file was read.
    pub fn insert(&mut self, path: &RepoPath, stat: Stat, digest: Digest, read_at: u64) {
        // A second write within one tick of the file system's clock would leave the same stat data.
        let tick = if stat.changed.is_multiple_of(1_000_000_000) { 2_000_000_000 } else { 20_000_000 };
        if stat.changed.saturating_add(tick) < read_at {
            self.known.insert(path.clone(), (stat, digest));
            self.dirty = true;
        }
    }

    pub fn save(&mut self, path: &Path, exists: impl Fn(&RepoPath) -> bool) {
        if !std::mem::take(&mut self.dirty) {
            return;
        }
        let mut body = Vec::new();
        for (path, (stat, digest)) in self.known.iter().filter(|(path, _)| exists(path)) {
            for number in [path.as_str().len() as u64, stat.size, stat.inode, stat.modified, stat.changed] {
                body.extend(number.to_le_bytes());
            }
            body.extend(digest.0);
            body.extend(path.as_str().as_bytes());
        }
        // Without the cache the next scan is slower, and no less right.
        let _ = crate::files::write_atomic(path, &[MAGIC, &Digest::of(&body).0, &body].concat());
    }
}

fn decode(bytes: &[u8]) -> Option<HashMap<RepoPath, (Stat, Digest)>> {
    let (checksum, mut rest) = bytes.strip_prefix(MAGIC)?.split_first_chunk()?;
    if Digest::of(rest).0 != *checksum {
        return None;
    }
    let mut known = HashMap::with_capacity(rest.len() / 100);
    while !rest.is_empty() {
        let mut numbers = [0; 5];
        for number in &mut numbers {
            *number = u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?);
        }
        let [length, size, inode, modified, changed] = numbers;
        let digest = Digest(rest.split_off(..32)?.try_into().ok()?);
        let path = std::str::from_utf8(rest.split_off(..usize::try_from(length).ok()?)?).ok()?;
        known.insert(RepoPath::new(path), (Stat { size, inode, modified, changed }, digest));
    }
    Some(known)
}
