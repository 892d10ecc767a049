//! Writing files so that a crash leaves the old content or the new, never a mix.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;

pub use crate::sys::create_private_dir;
use crate::{Problem, sys};

/// Git checks a file out as writable, so no repository can supply one in this mode.
const SEALED: u32 = 0o400;

/// Replaces `path` in one step. The file is readable by its owner alone.
pub fn write_atomic(path: &Path, bytes: &[u8]) -> Result<()> {
    write(path, bytes, |_| Ok(()))
}

/// Like `write_atomic`, for a file of the user's: it keeps its mode, and a link to it stays a link.
pub fn rewrite(path: &Path, bytes: &[u8]) -> Result<()> {
    let mode = path.metadata().map_or(0o644, |meta| sys::mode(&meta));
    write(&resolve_links(path), bytes, |file| sys::set_file_mode(file, mode))
}

/// Like `write_atomic`, for a file that `is_sealed` is to recognise.
pub fn write_sealed(path: &Path, bytes: &[u8]) -> Result<()> {
    write(path, bytes, |file| sys::set_file_mode(file, SEALED).and_then(|()| file.sync_data()))
}

pub fn is_sealed(file: &File) -> bool {
    file.metadata().is_ok_and(|meta| meta.is_file() && sys::mode(&meta) == SEALED && sys::is_ours(&meta))
}

fn write(path: &Path, bytes: &[u8], finish: impl FnOnce(&File) -> io::Result<()>) -> Result<()> {
    let write = || -> Result<()> {
        let folder = path.parent().context("it has no folder")?;
        fs::create_dir_all(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.as_file_mut().write_all(bytes)?;
        finish(file.as_file())?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Creates the state folder `.ues-<name>` in `root`, which ignores itself in Git, and `inner` within it.
pub fn state_dir(root: &Path, name: &str, inner: &str) -> Result<PathBuf> {
    let top = root.join(format!(".ues-{name}"));
    let folder = top.join(inner);
    // The host is not confined, so a link left by a repository or a child would aim its writes anywhere.
    if let Some(link) = folder.ancestors().take_while(|path| *path != root).find(|path| path.is_symlink()) {
        bail!(linked_state(link));
    }
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    if !top.join(".gitignore").is_file() {
        write_atomic(&top.join(".gitignore"), b"*\n")?;
    }
    Ok(folder)
}

/// Opens a state file to read, append to or lock, and creates it if need be.
pub fn open_state(path: &Path) -> Result<File> {
    if path.symlink_metadata().is_ok_and(|meta| !meta.is_file()) {
        bail!(linked_state(path));
    }
    let opened = File::options().create(true).read(true).append(true).open(path);
    opened.with_context(|| format!("cannot write {}", path.display()))
}

fn linked_state(link: &Path) -> Problem {
    let message = format!("{} is a link, and UES does not write its state through links", link.display());
    Problem::new("linked-state", message, "remove the link and run again")
}

/// The entries of a folder, by name. None if it cannot be read.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    paths.sort();
    paths
}

/// `path` with the links in its existing part resolved, so that it can be compared with a real folder.
pub fn resolve_links(path: &Path) -> PathBuf {
    // A link whose target is missing does not canonicalise, yet a write through it lands on that target.
    fn resolve(path: &Path, links_left: u8) -> PathBuf {
        if let Ok(real) = path.canonicalize() {
            return real;
        }
        let (Some(parent), Some(last)) = (path.parent(), path.components().next_back()) else { return path.to_owned() };
        let parent = resolve(parent, links_left);
        match fs::read_link(parent.join(last)) {
            Ok(target) if links_left > 0 => resolve(&parent.join(target), links_left - 1),
            _ => parent.join(last),
        }
    }
    resolve(path, 8)
}
