//! Keeps the user's cache within its limits. All that is in it can be made again.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::enclosure::scratch;
use crate::files::{self, written};
use crate::view::slot;

/// Each has one entry for a working tree, under its id.
const OF_PROJECTS: [&str; 6] = ["views", "trees", "hashes", "index", "durations-v1", PRUNED];
/// The entries of these serve every project.
const SHARED: [&str; 2] = ["compiled", "extension"];
/// Holds what is known of each project's last pruning.
pub const PRUNED: &str = "pruned";
/// A process that has made a folder locks it within this time.
const MOMENT: Duration = Duration::from_secs(60);

/// Takes a lock that nobody holds. A lock file that is not there is free.
fn take_lock(file: &Path) -> Option<Option<File>> {
    match File::open(file) {
        Ok(lock) => lock.try_lock().is_ok().then_some(Some(lock)),
        Err(_) => Some(None),
    }
}

/// Removes what killed runs have left: temporary folders, layers, and copies that may still hold secrets.
fn clear_leftovers(cache: &Path) {
    let is_old = |path: &PathBuf| written(path).and_then(|at| at.elapsed().ok()).is_some_and(|age| age > MOMENT);
    let is_scratch =
        |path: &PathBuf| path.file_name().is_some_and(|it| it.to_string_lossy().starts_with(scratch::PREFIX));
    let is_ours =
        |path: &PathBuf| path.symlink_metadata().is_ok_and(|meta| meta.is_dir() && crate::sys::is_ours(&meta));
    for folder in files::entries(&std::env::temp_dir()).into_iter().filter(is_scratch).filter(is_ours).filter(is_old) {
        if let Some(Some(_lock)) = take_lock(&folder.join(scratch::LOCK)) {
            let _ = files::remove_all(&folder);
        }
    }
    for folder in
        files::entries(&cache.join("views")).iter().flat_map(|views| files::entries(views)).filter(|it| it.is_dir())
    {
        if let Some(_lock) = take_lock(&folder.with_extension("lock")) {
            slot::clear_leftovers(&folder);
        }
    }
}

/// Removes what was last used before `cutoff`, and then the projects that were used longest ago, until `max_bytes` are
/// left. What a running command uses stays. Returns the bytes before and after.
pub fn prune(cache: &Path, cutoff: SystemTime, max_bytes: u64) -> (u64, u64) {
    let before = files::size(cache);
    clear_leftovers(cache);
    for kind in SHARED {
        let mut all = files::entries(&cache.join(kind));
        all.sort_by_cached_key(|path| written(path));
        // The newest is the one that this version uses.
        all.pop();
        all.iter().filter(|path| written(path) < Some(cutoff)).for_each(|path| drop(files::remove_all(path)));
    }
    let mut projects: BTreeMap<OsString, Vec<PathBuf>> = BTreeMap::new();
    for path in OF_PROJECTS.iter().flat_map(|kind| files::entries(&cache.join(kind))) {
        projects.entry(path.file_name().unwrap_or_default().into()).or_default().push(path);
    }
    let last_use = |paths: &[PathBuf]| paths.iter().filter_map(|path| written(path)).max();
    let mut projects = Vec::from_iter(projects.into_iter().map(|(id, paths)| (last_use(&paths), id, paths)));
    projects.sort();
    let mut bytes = files::size(cache);
    for (used, id, paths) in projects {
        let root = fs::read_to_string(cache.join("views").join(&id).join(slot::OWNER));
        let has_vanished = root.is_ok_and(|root| Path::new(&root).try_exists().is_ok_and(|exists| !exists));
        if (used < Some(cutoff) || bytes > max_bytes || has_vanished)
            && let Some(_lock) = take_lock(&cache.join("trees").join(&id).join("lock"))
        {
            bytes = bytes.saturating_sub(paths.iter().map(|path| files::size(path)).sum());
            paths.iter().for_each(|path| drop(files::remove_all(path)));
        }
    }
    (before, bytes)
}
