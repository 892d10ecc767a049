//! What the store holds, and removing what nothing refers to.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde::Serialize;
use ues_core::{Digest, EvidenceRef, Fingerprint, Problem};
use ues_workspace::files;

use super::EvidenceStore;

/// Every digest that is written in these folders is kept.
const REFERRERS: [&str; 4] = [".ues-cache/receipts-v1", ".ues-work", ".ues-memory", ".ues-learning"];
const MADE_BY_RUNS: [&str; 4] = ["check-output", "check-results", "screenshot", "tool-output"];
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Debug, Serialize)]
pub struct Status {
    pub root: PathBuf,
    pub entries: usize,
    pub bytes: u64,
    pub oldest: Option<Timestamp>,
    pub newest: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy)]
pub struct Retention {
    pub max_entries: usize,
    pub max_age: Duration,
    /// The working tree's. Its receipts are live at any age.
    pub fingerprint: Option<Fingerprint>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Collected {
    pub removed: Vec<EvidenceRef>,
    removed_count: usize,
    pub removed_bytes: u64,
    /// The entries that stay because something refers to them.
    pub referenced: usize,
    pub status: Status,
}

struct Entry {
    digest: Digest,
    bytes: u64,
    stored: SystemTime,
}

fn is_older(time: SystemTime, age: Duration) -> bool {
    time.elapsed().is_ok_and(|elapsed| elapsed >= age)
}

fn is_stale(file: &Path, age: Duration) -> bool {
    file.metadata().and_then(|meta| meta.modified()).is_ok_and(|at| is_older(at, age))
}

impl EvidenceStore {
    /// Newest first.
    fn entries(&self) -> Vec<Entry> {
        let entry = |path: PathBuf| {
            let (digest, meta) =
                (path.file_name()?.to_str()?.strip_suffix(".blob")?.parse().ok()?, path.metadata().ok()?);
            Some(Entry { digest, bytes: meta.len(), stored: meta.modified().ok()? })
        };
        let shards = files::entries(&self.folder()).into_iter().filter(|shard| !shard.is_symlink());
        let mut entries: Vec<Entry> = shards.flat_map(|shard| files::entries(&shard)).filter_map(entry).collect();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.stored));
        entries
    }

    pub fn status(&self) -> Status {
        let entries = self.entries();
        let time = |entry: Option<&Entry>| entry?.stored.try_into().ok();
        Status {
            root: self.folder(),
            entries: entries.len(),
            bytes: entries.iter().map(|entry| entry.bytes).sum(),
            oldest: time(entries.last()),
            newest: time(entries.first()),
        }
    }

    pub fn collect(&self, retention: Retention) -> Result<Collected> {
        let (lock, started) = (self.lock_file()?, Instant::now());
        while lock.try_lock().is_err() {
            if started.elapsed() > PATIENCE {
                bail!(Problem::new("store-busy", "a run is using the store", "collect when it has ended"));
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        // With the lock held, a temporary file is one that a crash left.
        let is_leftover =
            |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(".tmp"));
        files::entries(&self.folder()).into_iter().filter(is_leftover).for_each(|path| drop(fs::remove_file(path)));
        self.expire_receipts(retention)?;

        let referenced = self.referenced(retention.max_age)?;
        let (kept, loose): (Vec<_>, Vec<_>) =
            self.entries().into_iter().partition(|it| referenced.contains(&it.digest));
        let room = retention.max_entries.saturating_sub(kept.len());
        let (mut removed, mut removed_bytes) = (Vec::new(), 0);
        for (_, entry) in
            loose.iter().enumerate().filter(|(at, it)| *at >= room || is_older(it.stored, retention.max_age))
        {
            let _ = fs::remove_file(self.path(entry.digest, "json"));
            let blob = self.path(entry.digest, "blob");
            fs::remove_file(&blob).with_context(|| format!("cannot remove {}", blob.display()))?;
            removed.push(EvidenceRef(entry.digest));
            removed_bytes += entry.bytes;
        }
        Ok(Collected {
            removed_count: removed.len(),
            removed,
            removed_bytes,
            referenced: kept.len(),
            status: self.status(),
        })
    }

    /// Keeps every run out until the file is dropped. `None` while one is using the store.
    pub(crate) fn take(&self) -> Result<Option<File>> {
        Ok(Some(self.lock_file()?).filter(|lock| lock.try_lock().is_ok()))
    }

    /// Removes what runs stored before `cutoff`, but for `needed`. What a user has stored may be their only copy.
    pub(crate) fn prune(&self, cutoff: SystemTime, needed: &HashSet<Digest>) {
        for Entry { digest, .. } in
            self.entries().iter().filter(|it| it.stored < cutoff && !needed.contains(&it.digest))
        {
            if self.metadata(*digest).is_some_and(|it| MADE_BY_RUNS.contains(&it.kind.as_str())) {
                ["json", "blob"].iter().for_each(|extension| drop(fs::remove_file(self.path(*digest, extension))));
            }
        }
    }

    fn expire_receipts(&self, Retention { max_age, fingerprint, .. }: Retention) -> Result<()> {
        let current = fingerprint.map(|fingerprint| fingerprint.0.short());
        for receipt in files::entries(&files::state_dir(&self.root, "cache", "receipts-v1")?) {
            let name = receipt.file_name().unwrap_or_default().to_string_lossy();
            if is_stale(&receipt, max_age) && current.as_ref().is_none_or(|current| !name.starts_with(current)) {
                let _ = fs::remove_file(receipt);
            }
        }
        Ok(())
    }

    fn referenced(&self, max_age: Duration) -> Result<HashSet<Digest>> {
        let mut found = HashSet::new();
        REFERRERS.iter().try_for_each(|folder| note_digests(&self.root.join(folder), &mut found))?;
        let records = files::entries(&self.root.join(".ues-traces/runs"));
        records.iter().filter(|it| !is_stale(it, max_age)).try_for_each(|it| note_digests(it, &mut found))?;
        // A saved patch is named after its run, whose trace says why it was not kept.
        let patches = files::entries(&self.root.join(".ues-work/_attempts"));
        for trace in files::entries(&self.root.join(".ues-traces")) {
            let id = trace.file_stem().unwrap_or_default().as_encoded_bytes();
            if patches.iter().any(|patch| patch.file_name().unwrap_or_default().as_encoded_bytes().starts_with(id)) {
                note_digests(&trace, &mut found)?;
            }
        }
        Ok(found)
    }
}

/// What cannot be read may refer to anything, so it stops the collection.
pub(crate) fn note_digests(path: &Path, found: &mut HashSet<Digest>) -> Result<()> {
    let unreadable = || format!("nothing was removed, since {} cannot be read", path.display());
    if path.symlink_metadata().is_ok_and(|meta| meta.is_dir()) {
        for entry in fs::read_dir(path).with_context(unreadable)? {
            note_digests(&entry.with_context(unreadable)?.path(), found)?;
        }
    } else if path.is_file() {
        let bytes = fs::read(path).with_context(unreadable)?;
        let text = ues_core::text::decode(&bytes);
        found.extend(text.split(|c: char| !c.is_ascii_hexdigit()).filter_map(|word| word.parse::<Digest>().ok()));
    }
    Ok(())
}
