//! One path of a tree, in a folder that holds such a tree. Nothing here goes through a link.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::Path;

use ues_core::{Area, Digest, Entry, Kind, RepoPath};

use crate::scan::byproducts;
use crate::sys::{self, Stat};

/// The nearest thing above `path` that is there and is no folder.
pub fn obstacle(root: &Path, path: &RepoPath) -> Option<RepoPath> {
    let mut above: Vec<RepoPath> = path.and_above().skip(1).filter(|folder| !folder.is_root()).collect();
    above.reverse();
    above.into_iter().find(|folder| folder.under(root).symlink_metadata().is_ok_and(|meta| !meta.is_dir()))
}

/// `None` for a folder, a socket and the like, and for what is missing.
pub fn metadata(root: &Path, path: &RepoPath) -> Option<Metadata> {
    let meta = path.under(root).symlink_metadata().ok()?;
    (kind(&meta).is_some() && obstacle(root, path).is_none()).then_some(meta)
}

pub fn kind(meta: &Metadata) -> Option<Kind> {
    match meta.file_type() {
        kind if kind.is_symlink() => Some(Kind::Link),
        kind => kind.is_file().then_some(Kind::File),
    }
}

/// A file's bytes, or a link's target.
pub fn content(file: &Path, kind: Kind) -> io::Result<Box<dyn Read>> {
    Ok(match kind {
        Kind::Link => Box::new(io::Cursor::new(fs::read_link(file)?.into_os_string().into_encoded_bytes())),
        _ => Box::new(File::open(file)?),
    })
}

pub fn unreadable(stat: Stat, mode: u32, area: Area) -> Entry {
    Entry { kind: Kind::Unreadable, area, mode, digest: Digest::of(format!("{} {}", stat.size, stat.modified)) }
}

/// What is at `path` now. `digest` is given the content.
pub fn observe(
    root: &Path,
    path: &RepoPath,
    area: Area,
    digest: impl FnOnce(&mut dyn Read) -> io::Result<Digest>,
) -> io::Result<Option<Entry>> {
    let Some((kind, meta)) = metadata(root, path).and_then(|meta| Some((kind(&meta)?, meta))) else { return Ok(None) };
    let mode = if kind == Kind::Link { 0 } else { sys::mode(&meta) };
    Ok(match content(&path.under(root), kind) {
        Ok(mut content) => Some(Entry { kind, area, mode, digest: digest(&mut content)? }),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(_) => Some(unreadable(Stat::of(&meta), mode, area)),
    })
}

pub fn entry(root: &Path, path: &RepoPath) -> io::Result<Option<Entry>> {
    observe(root, path, Area::Source, |content| Digest::of_copy(content, io::sink()))
}

pub fn remove(root: &Path, path: &RepoPath) -> io::Result<()> {
    metadata(root, path).map_or(Ok(()), |_| fs::remove_file(path.under(root)))
}

/// Removes the folders above `path` that hold nothing but caches. Python would import such a folder as a package.
pub fn remove_emptied(root: &Path, path: &RepoPath) {
    if obstacle(root, path).is_some() {
        return;
    }
    for folder in path.and_above().skip(1).filter(|folder| !folder.is_root()).map(|folder| folder.under(root)) {
        let inside = crate::files::entries(&folder);
        if let [only] = &inside[..]
            && only.ends_with(byproducts::BYTECODE)
        {
            let _ = fs::remove_dir_all(only);
        }
        if fs::remove_dir(&folder).is_err() && folder.exists() {
            return;
        }
    }
}
