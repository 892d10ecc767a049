//! Writes files so that each keeps its mode, its owner, its attributes and its other names.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ues_core::{Digest, Entry, FileChange, Kind, RepoPath};

use crate::files::{self, crash_point};
use crate::scan::byproducts;
use crate::{Store, disk, sys};

/// How the name of a new file starts until it is moved into place.
pub const STAGED: &str = ".ues-staged-";

/// The user saved this file in the moment between the merge and the write.
#[derive(Debug)]
pub struct Overtaken(pub RepoPath);

impl std::fmt::Display for Overtaken {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} was saved while it was being written", self.0)
    }
}

impl std::error::Error for Overtaken {}

/// The new files whose place is taken by something that the change does not remove.
pub fn blocked(root: &Path, changes: &[FileChange]) -> Vec<RepoPath> {
    let removed: BTreeSet<&RepoPath> = changes.iter().filter(|it| it.after.is_none()).map(|it| &it.path).collect();
    fn is_vacated(root: &Path, path: &RepoPath, removed: &BTreeSet<&RepoPath>) -> bool {
        match path.under(root).symlink_metadata() {
            Ok(meta) if meta.is_dir() => files::entries(&path.under(root)).iter().all(|inner| {
                let name = inner.file_name().unwrap_or_default();
                name == byproducts::BYTECODE || is_vacated(root, &path.join_bytes(name.as_encoded_bytes()), removed)
            }),
            Ok(_) => removed.iter().any(|it| it.as_str().to_lowercase() == path.as_str().to_lowercase()),
            Err(_) => true,
        }
    }
    let is_blocked = |path: &&RepoPath| match disk::obstacle(root, path) {
        Some(obstacle) => !removed.contains(&obstacle),
        None => !is_vacated(root, path, &removed),
    };
    changes.iter().filter(|it| it.before.is_none()).map(|it| &it.path).filter(is_blocked).cloned().collect()
}

fn is_folder(root: &Path, path: &RepoPath) -> bool {
    disk::obstacle(root, path).is_none() && path.under(root).symlink_metadata().is_ok_and(|meta| meta.is_dir())
}

pub fn new_folders(root: &Path, changes: &[FileChange]) -> Vec<RepoPath> {
    let above: BTreeSet<RepoPath> = changes.iter().flat_map(|change| change.path.and_above().skip(1)).collect();
    above.into_iter().filter(|folder| !folder.is_root() && !is_folder(root, folder)).collect()
}

fn staged_name(path: &RepoPath) -> String {
    format!("{STAGED}{}", Digest::of(path.as_str()).short())
}

/// Removes what was staged for `changes`, in whichever folder that was.
pub fn unstage(root: &Path, changes: &[FileChange]) {
    for FileChange { path, .. } in changes {
        path.and_above().skip(1).for_each(|folder| drop(disk::remove(root, &folder.join(&staged_name(path)))));
    }
}

/// The new file, beside its place. `None` when the old file has to be written over, to stay what it is.
fn stage(store: &Store, path: &RepoPath, entry: &Entry) -> Result<Option<PathBuf>> {
    let root = store.workspace().root();
    let folder = path.and_above().skip(1).find(|folder| is_folder(root, folder)).unwrap_or_default();
    let (staged, target) = (folder.join(&staged_name(path)).under(root), path.under(root));
    let old = disk::metadata(root, path).filter(|old| old.is_file() && entry.kind == Kind::File);
    store.create(path, entry, &staged)?;
    if entry.kind == Kind::File {
        if old.is_some_and(|old| !sys::can_stand_in(&staged, &target, &old)) {
            // Having been written once, it is known to fit on the disk.
            return fs::remove_file(&staged).map(|()| None).map_err(Into::into);
        }
        // A change of owner clears the set-user bit.
        sys::set_mode(&staged, entry.mode)?;
        let _ = File::open(&staged).and_then(|file| file.sync_data());
    }
    Ok(Some(staged))
}

fn overwrite(store: &Store, path: &RepoPath, entry: &Entry) -> Result<()> {
    let target = store.workspace().path(path);
    // The file that is about to be emptied may be the very place that its content would be read from.
    let mut content = store.file(path, &Entry { digest: store.put_file(path, store.file(path, entry)?)?, ..*entry })?;
    let mode = sys::mode(&target.metadata()?);
    if mode & 0o200 == 0 {
        sys::set_mode(&target, mode | 0o200)?;
    }
    let mut file = File::create(&target)?;
    crash_point();
    std::io::copy(&mut content, &mut file)?;
    if sys::mode(&file.metadata()?) != entry.mode {
        sys::set_file_mode(&file, entry.mode)?;
    }
    Ok(file.sync_data()?)
}

/// Everything is staged before anything is replaced, so a full disk stops it while nothing has changed.
pub fn all(store: &Store, changes: &[FileChange]) -> Result<()> {
    let (root, mut staged) = (store.workspace().root(), Vec::new());
    for change in changes {
        if let Some(entry) = &change.after {
            let file = stage(store, &change.path, entry).with_context(|| format!("cannot write {}", change.path))?;
            staged.push((change, entry, file));
            crash_point();
        }
    }
    let is_as_found = |FileChange { path, before, .. }: &FileChange| -> Result<()> {
        ensure!(Entry::same(disk::entry(root, path)?.as_ref(), before.as_ref()), Overtaken(path.clone()));
        Ok(())
    };
    for change in changes.iter().filter(|change| change.after.is_none()) {
        is_as_found(change)?;
        disk::remove(root, &change.path).with_context(|| format!("cannot remove {}", change.path))?;
        crash_point();
    }
    for (change, entry, file) in staged {
        is_as_found(change)?;
        let target = change.path.under(root);
        let put = || match &file {
            None => overwrite(store, &change.path, entry),
            Some(file) => {
                ensure!(disk::obstacle(root, &change.path).is_none(), Overtaken(change.path.clone()));
                if is_folder(root, &change.path) {
                    ensure!(blocked(root, std::slice::from_ref(change)).is_empty(), Overtaken(change.path.clone()));
                    fs::remove_dir_all(&target)?;
                }
                fs::create_dir_all(change.path.parent().under(root))?;
                Ok(fs::rename(file, &target)?)
            }
        };
        put().with_context(|| format!("cannot write {}", change.path))?;
        crash_point();
    }
    let folders: BTreeSet<RepoPath> = changes.iter().map(|change| change.path.parent()).collect();
    // New names are in their folders, which not every system lets us open.
    folders.iter().for_each(|folder| drop(File::open(folder.under(root)).and_then(|it| it.sync_all())));
    Ok(())
}
