//! Writing files so that a crash leaves the old content or the new, never a mix.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use tempfile::NamedTempFile;
use ues_core::{Problem, text};

use crate::sys;
pub use crate::sys::create_private_dir;

/// Git checks a file out as writable, so no repository can supply one in this mode.
const SEALED: u32 = 0o400;

/// Reads a text file that the user supplied.
pub fn read_text(path: &Path, max_bytes: u64) -> Result<String> {
    let refuse = |why: String, hint: &str| Problem::new("unreadable-file", format!("{} {why}", path.display()), hint);
    let mut bytes = Vec::new();
    if let Err(error) = File::open(path).and_then(|file| file.take(max_bytes + 1).read_to_end(&mut bytes)) {
        bail!(refuse(format!("cannot be read: {error}"), "check the path"));
    }
    if bytes.len() as u64 > max_bytes {
        bail!(refuse(format!("is larger than the limit of {} KiB", max_bytes / 1024), "give a shorter file"));
    }
    Ok(text::plain(&bytes).ok_or_else(|| refuse("is not text".into(), "save it as UTF-8 text"))?)
}

/// Replaces `path` in one step. The file is readable by its owner alone.
pub fn write_atomic(path: &Path, bytes: &[u8]) -> Result<()> {
    write(path, bytes, |_| Ok(()))
}

/// Like `write_atomic`, for what must outlast a power cut too.
pub fn write_durable(path: &Path, bytes: &[u8]) -> Result<()> {
    write(path, bytes, File::sync_data)?;
    // The new name is in the folder, which not every system lets us open.
    let _ = File::open(path.with_file_name(".")).and_then(|folder| folder.sync_all());
    crash_point();
    Ok(())
}

/// A step of durable work. In a debug build, the tests can have the process killed at the Nth with `UES_TEST_CRASH_AT`.
pub fn crash_point() {
    static PASSED: AtomicUsize = AtomicUsize::new(0);
    let is_chosen = |at: String| at.parse() == Ok(PASSED.fetch_add(1, Ordering::Relaxed) + 1);
    if cfg!(debug_assertions) && std::env::var("UES_TEST_CRASH_AT").is_ok_and(is_chosen) {
        sys::kill_self();
    }
}

/// Like `write_atomic`, for a file of the user's: it keeps its mode, and a link to it stays a link.
pub fn rewrite(path: &Path, bytes: &[u8]) -> Result<()> {
    let mode = path.metadata().map_or(0o644, |meta| sys::mode(&meta));
    write(&resolve_links(path), bytes, |file| sys::set_file_mode(file, mode))
}

pub fn make_executable(path: &Path) -> Result<()> {
    let file = File::open(path)?;
    Ok(sys::set_file_mode(&file, sys::mode(&file.metadata()?) | 0o111)?)
}

/// `None` for a cache that is missing, damaged or in another format.
pub(crate) fn read_cache<T: serde::de::DeserializeOwned>(path: &Path, format: &[u8]) -> Option<T> {
    let bytes = fs::read(path).ok()?;
    let (checksum, body) = bytes.strip_prefix(format)?.split_first_chunk()?;
    (crc32fast::hash(body) == u32::from_le_bytes(*checksum)).then(|| postcard::from_bytes(body).ok())?
}

/// Without a cache the next command is slower, and no less right.
pub(crate) fn write_cache(path: &Path, format: &[u8], content: &impl serde::Serialize) {
    let _ = write_packed(path, format, content);
}

/// The same for what is needed later.
pub(crate) fn write_packed(path: &Path, format: &[u8], content: &impl serde::Serialize) -> Result<()> {
    let body = postcard::to_stdvec(content)?;
    write_atomic(path, &[format, &crc32fast::hash(&body).to_le_bytes(), &body].concat())
}

/// Removes a file or a whole folder, even one that a tool has made read-only.
pub fn remove_all(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(meta) if !meta.is_dir() => fs::remove_file(path).or_else(|_| fs::remove_dir(path)),
        Ok(_) => fs::remove_dir_all(path).or_else(|_| {
            sys::set_mode(path, 0o700)?;
            entries(path).iter().try_for_each(|inner| remove_all(inner))?;
            fs::remove_dir(path)
        }),
    }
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
    // With a slash at its end, a link would read as the folder behind it.
    let folder: PathBuf = top.join(inner).components().collect();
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

/// Opens a state file to read, append to or lock, and creates it if need be. Windows locks none that only appends.
pub fn open_state(path: &Path) -> Result<File> {
    if path.symlink_metadata().is_ok_and(|meta| !meta.is_file()) {
        bail!(linked_state(path));
    }
    let opened = File::options().create(true).read(true).append(true).open(path);
    opened.with_context(|| format!("cannot write {}", path.display()))
}

/// Appends in one write, so that the lines of two writers do not mix, and on a line of its own after a torn one.
pub fn append_line(mut file: &File, line: &str) -> Result<()> {
    let mut last = *b"\n";
    if let Some(end) = file.metadata()?.len().checked_sub(1) {
        file.seek(SeekFrom::Start(end)).and_then(|_| file.read_exact(&mut last))?;
    }
    Ok(file.write_all(format!("{}{line}\n", if last == *b"\n" { "" } else { "\n" }).as_bytes())?)
}

fn linked_state(link: &Path) -> Problem {
    let message = format!("{} is a link, and UES does not write its state through links", link.display());
    Problem::new("linked-state", message, "remove the link and run again")
}

/// Copies a file, a link as a link, or a folder with all that is in it.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    let Ok(meta) = from.symlink_metadata() else { return Ok(()) };
    to.parent().map(fs::create_dir_all).transpose()?;
    if meta.is_dir() {
        fs::create_dir_all(to)?;
        return entries(from).iter().try_for_each(|it| copy(it, &to.join(it.file_name().unwrap_or_default())));
    }
    let copied = match meta.file_type() {
        _ if to.symlink_metadata().is_ok() => Ok(()),
        kind if kind.is_symlink() => sys::symlink(fs::read_link(from)?, to),
        kind if kind.is_file() => fs::copy(from, to).map(drop),
        _ => Ok(()),
    };
    copied.with_context(|| format!("cannot copy {}", from.display()))
}

/// The entries of a folder, by name. None if it cannot be read.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    paths.sort();
    paths
}

/// The bytes of a file, or of all the files in a folder. No link is followed.
pub fn size(path: &Path) -> u64 {
    let inside = |entry: fs::DirEntry| match entry.metadata() {
        Ok(meta) if meta.is_dir() => size(&entry.path()),
        meta => meta.map_or(0, |meta| meta.len()),
    };
    match path.symlink_metadata() {
        Ok(meta) if meta.is_dir() => fs::read_dir(path).into_iter().flatten().flatten().map(inside).sum(),
        meta => meta.map_or(0, |meta| meta.len()),
    }
}

/// When a file or a link was last written.
pub fn written(path: &Path) -> Option<std::time::SystemTime> {
    path.symlink_metadata().and_then(|meta| meta.modified()).ok()
}

/// Where `absolute` would be if `folder` were the root of every drive. `join` would give `absolute` itself.
pub fn rerooted(absolute: &Path, folder: &Path) -> PathBuf {
    let names = absolute.components().filter(|part| matches!(part, Component::Normal(_)));
    folder.components().chain(names).collect()
}

/// `text` with `to` wherever it has the whole path `from`, or the start of a path below it.
pub fn relocated(text: &[u8], from: &Path, to: &Path) -> Vec<u8> {
    let [from, to] = [from, to].map(|path| path.as_os_str().as_encoded_bytes());
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"._-~".contains(byte);
    let (mut moved, mut next) = (Vec::with_capacity(text.len()), 0);
    for at in text.find_iter(from) {
        let (before, after) = (&text[..at], &text[at + from.len()..]);
        let starts = !before.last().is_some_and(|byte| is_in_name(byte) || b"/})".contains(byte))
            || [&b"://"[..], b" -I", b" -L"].iter().any(|lead| before.ends_with(lead));
        if starts && !after.first().is_some_and(is_in_name) {
            moved.extend([&text[next..at], to].concat());
            next = at + from.len();
        }
    }
    moved.extend(&text[next..]);
    moved
}

/// Whether the regular file at `path` was written after `moment`, whatever time it has been given since.
pub fn is_written_after(path: &Path, moment: std::time::SystemTime) -> bool {
    let moment = moment.duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_nanos();
    path.metadata().is_ok_and(|meta| meta.is_file() && u128::from(sys::Stat::of(&meta).changed) > moment)
}

pub trait RealPath {
    /// Like `canonicalize`, but on Windows without the `\\?\` that Git, Node and `cmd` stumble over.
    fn real(&self) -> io::Result<PathBuf>;
}

impl RealPath for Path {
    fn real(&self) -> io::Result<PathBuf> {
        dunce::canonicalize(self)
    }
}

/// `path` with the links in its existing part resolved, so that it can be compared with a real folder.
pub fn resolve_links(path: &Path) -> PathBuf {
    // A link whose target is missing does not canonicalise, yet a write through it lands on that target.
    fn resolve(path: &Path, links_left: u8) -> PathBuf {
        if let Ok(real) = path.real() {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_path_is_relocated() {
        let text = b"#!/app/bin/python /app ./app /apple /x/app/y ${A}/app PATH=/app/a:/app/b file:///app/c";
        let moved = "#!/copy/bin/python /copy ./app /apple /x/app/y ${A}/app PATH=/copy/a:/copy/b file:///copy/c";
        assert_eq!(relocated(text, Path::new("/app"), Path::new("/copy")).as_bstr(), moved);
    }

    #[test]
    fn a_rerooted_path_never_leaves_its_folder() {
        let (absolute, folder) = (std::path::absolute("/repo/../src").unwrap(), Path::new("scratch"));
        let moved = rerooted(&absolute, folder);
        assert!(moved.starts_with(folder) && moved.ends_with("src") && !moved.iter().any(|name| name == ".."));
    }
}
