mod job;

use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::windows::fs::{MetadataExt, OpenOptionsExt, symlink_dir, symlink_file};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

pub use job::{ask_to_end, keep};
use tokio_util::sync::CancellationToken;
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use super::Stat;

/// From 1601, where Windows starts to count, to 1970, in its steps of 100 ns.
const UNIX_EPOCH: u64 = 116_444_736_000_000_000;

impl Stat {
    /// A folder's listing has neither a file's id nor its time of change, so the nearest things stand in.
    pub fn of(meta: &Metadata) -> Self {
        let modified = meta.last_write_time().saturating_sub(UNIX_EPOCH).saturating_mul(100);
        Self { size: meta.len(), inode: meta.creation_time(), modified, changed: modified }
    }
}

/// Of a mode, Windows has only whether a file can be written.
pub fn mode(meta: &Metadata) -> u32 {
    match (meta.is_dir(), meta.permissions().readonly()) {
        (true, _) => 0o755,
        (false, true) => 0o400,
        (false, false) => 0o644,
    }
}

fn with_mode(mut permissions: Permissions, mode: u32) -> Permissions {
    permissions.set_readonly(mode & 0o200 == 0);
    permissions
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, with_mode(path.metadata()?.permissions(), mode))
}

/// Asks only to write attributes, which a read-only file and a folder allow too.
pub fn open_for_times(path: &Path) -> io::Result<File> {
    const FILE_WRITE_ATTRIBUTES: u32 = 0x100;
    const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
    File::options().access_mode(FILE_WRITE_ATTRIBUTES).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)
}

pub fn set_file_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(with_mode(file.metadata()?.permissions(), mode))
}

/// What is below the user's profile is theirs alone.
pub fn is_ours(_: &Metadata) -> bool {
    true
}

pub fn is_foreign(_: &Metadata) -> bool {
    false
}

/// A new file would lose the old one's access list, its streams and its other names.
pub fn can_stand_in(_new: &Path, _old: &Path, _: &Metadata) -> bool {
    false
}

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// Symbolic links need a privilege that most users lack. A junction or a copy serves in their place.
pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    let (target, link) = (target.as_ref(), link.as_ref());
    let real = link.parent().unwrap_or(link).join(target);
    if real.is_dir() {
        symlink_dir(target, link).or_else(|_| junction::create(&real, link))
    } else {
        symlink_file(target, link).or_else(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => Err(error),
            _ => fs::copy(&real, link).map(drop),
        })
    }
}

pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(1)
}

pub fn kill_self() {
    ask_to_end(std::process::id());
}

pub fn is_root() -> bool {
    false
}

/// Gives a keeper a hidden console of its own: nothing below can prompt, and Ctrl-C reaches the host alone.
pub fn detach(keeper: &mut tokio::process::Command) {
    keeper.creation_flags(CREATE_NO_WINDOW);
}

/// Git's own Bash, as Pi uses. The one on PATH may be WSL's, which sees another file system.
pub fn shell() -> PathBuf {
    let git = which::which("git").unwrap_or_default();
    let installed = ["ProgramFiles", "ProgramFiles(x86)"].into_iter().filter_map(std::env::var_os);
    (git.ancestors().skip(2).take(2).map(Path::to_owned))
        .chain(installed.map(|folder| Path::new(&folder).join("Git")))
        .map(|folder| folder.join(r"bin\bash.exe"))
        .find(|bash| bash.is_file())
        .unwrap_or_else(|| "bash".into())
}

/// Cancels `token` on Ctrl-C and the like. The handlers stay, so that a second one cannot cut the clean-up short.
pub fn cancel_on_interrupt(token: &CancellationToken) -> io::Result<()> {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
    let (mut interrupts, mut breaks, mut closings, token) = (ctrl_c()?, ctrl_break()?, ctrl_close()?, token.clone());
    tokio::spawn(async move {
        loop {
            tokio::select! {
                Some(()) = interrupts.recv() => token.cancel(),
                Some(()) = breaks.recv() => token.cancel(),
                Some(()) = closings.recv() => token.cancel(),
                else => break,
            }
        }
    });
    Ok(())
}

pub fn account_home() -> Option<PathBuf> {
    None
}

pub fn is_socket(_: &Path) -> bool {
    false
}

pub fn is_program(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("exe"))
}

/// Nothing here denies a write, so no grant would allow one.
pub fn can_write(_: &Path) -> bool {
    false
}
