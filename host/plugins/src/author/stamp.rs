//! Remembers what a component was built from. A Python or TypeScript build never gives the same bytes twice, and
//! with new bytes a component loses its pins and grants.

use std::fs;
use std::path::{Path, PathBuf};

use ues_core::Digest;
use ues_workspace::{UserDirs, files};

const MADE: [&str; 5] = ["__pycache__", "build", "node_modules", "target", "venv"];

fn sources(dir: &Path, place: &Path) -> String {
    let mut entries = files::entries(&dir.join(place));
    entries.sort();
    let line = |path: &PathBuf| {
        let name = path.file_name()?.to_str().filter(|name| !name.starts_with('.') && !MADE.contains(name))?;
        match path.extension().and_then(|it| it.to_str()) {
            _ if path.is_dir() => (!path.is_symlink()).then(|| sources(dir, &place.join(name))),
            Some("wasm" | "md") => None,
            _ => Some(format!("{:?} {}\n", place.join(name), Digest::of(fs::read(path).ok()?))),
        }
    };
    entries.iter().filter_map(line).collect()
}

fn place(user: &UserDirs, wasm: &[u8]) -> PathBuf {
    user.cache.join("compiled").join(format!("{}.sources", Digest::of(wasm)))
}

fn stamp(dir: &Path) -> String {
    Digest::of(sources(dir, Path::new(""))).to_string()
}

/// A stamp that cannot be written costs only another build.
pub(super) fn record(user: &UserDirs, dir: &Path, wasm: &[u8]) {
    let place = place(user, wasm);
    let _ = files::write_atomic(&place, stamp(dir).as_bytes());
}

pub(super) fn is_current(user: &UserDirs, dir: &Path, built: &Path) -> bool {
    fs::read(built).and_then(|wasm| fs::read_to_string(place(user, &wasm))).is_ok_and(|known| known == stamp(dir))
}
