//! Writing files so that a crash leaves the old content or the new, never a mix.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

pub use crate::sys::create_private_dir;

/// Replaces `path` in one step. The file is readable by its owner alone.
pub fn write_atomic(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> Result<()> {
        let folder = path.parent().context("it has no folder")?;
        fs::create_dir_all(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// `path` with the links in its existing part resolved, so that it can be compared with a real folder.
pub fn resolve_links(path: &Path) -> std::path::PathBuf {
    // A link whose target is missing does not canonicalise, yet a write through it lands on that target.
    fn resolve(path: &Path, links_left: u8) -> std::path::PathBuf {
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
