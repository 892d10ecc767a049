use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io;
pub use std::os::unix::fs::symlink;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use rustix::process::{self, Pid, Signal, WaitOptions};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::Stat;

impl Stat {
    pub fn of(meta: &Metadata) -> Self {
        let nanos = |seconds: i64, nanos: i64| seconds.wrapping_mul(1_000_000_000).wrapping_add(nanos).cast_unsigned();
        Self {
            size: meta.len(),
            inode: meta.ino(),
            modified: nanos(meta.mtime(), meta.mtime_nsec()),
            changed: nanos(meta.ctime(), meta.ctime_nsec()),
        }
    }
}

pub fn mode(meta: &Metadata) -> u32 {
    meta.mode() & 0o7777
}

pub fn is_ours(meta: &Metadata) -> bool {
    meta.uid() == process::geteuid().as_raw()
}

pub fn is_foreign(meta: &Metadata) -> bool {
    static US: LazyLock<(u32, u32)> = LazyLock::new(|| (process::geteuid().as_raw(), process::getegid().as_raw()));
    (meta.uid(), meta.gid()) != *US
}

/// Gives `new` the owner of the file that it is to replace, and says whether nothing of `old` would then be lost.
pub fn can_stand_in(new: &Path, old: &Path, old_meta: &Metadata) -> bool {
    let attributes = |path: &Path| {
        let mut names = vec![0; 4096];
        let length = rustix::fs::listxattr(path, &mut names[..]).unwrap_or(0);
        let value = |name: &[u8]| {
            let mut value = vec![0; 4096];
            rustix::fs::getxattr(path, name, &mut value[..]).map(|length| value[..length].to_vec()).ok()
        };
        let names = names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty());
        names.map(|name| (name.to_vec(), value(name))).collect::<std::collections::BTreeMap<_, _>>()
    };
    old_meta.nlink() == 1
        && std::os::unix::fs::chown(new, Some(old_meta.uid()), Some(old_meta.gid())).is_ok()
        && attributes(new) == attributes(old)
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

pub fn open_for_times(path: &Path) -> io::Result<File> {
    File::open(path)
}

pub fn set_file_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode))
}

/// Creates a folder, and its parents, that only the user can enter.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// The status as a shell reports it: 128 plus the signal for a process that was killed.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}

pub fn kill_self() {
    let _ = process::kill_process(process::getpid(), Signal::KILL);
}

pub fn ask_to_end(pid: u32) {
    if let Some(pid) = Pid::from_raw(pid.cast_signed()) {
        let _ = process::kill_process(pid, Signal::TERM);
    }
}

/// Runs the process that `spawn` starts until it exits, we are told to end, or `parent` dies. Then ends its whole tree.
pub fn keep(parent: Option<u32>, spawn: impl FnOnce(fn(&mut Command)) -> io::Result<Child>) -> io::Result<i32> {
    let parent = parent.unwrap_or_else(std::os::unix::process::parent_id);
    // A session of our own has no terminal: nothing below can prompt, and Ctrl-C reaches the host alone.
    let _ = process::setsid();
    super::adopt_orphans();
    let mut signals = Signals::new([SIGCHLD, SIGTERM, SIGINT, SIGHUP])?;
    let pid = spawn(|command| {
        command.process_group(0);
    })?
    .id();
    let child = Pid::from_raw(pid.cast_signed()).ok_or(io::ErrorKind::InvalidInput)?;
    std::thread::spawn(move || {
        while std::os::unix::process::parent_id() == parent {
            std::thread::sleep(Duration::from_millis(50));
        }
        ask_to_end(std::process::id());
    });

    let mut code = None;
    for signal in &mut signals {
        reap(child, &mut code);
        if signal != SIGCHLD || code.is_some() {
            break;
        }
    }
    let ended_by_itself = code;
    let patience = Instant::now() + Duration::from_millis(1500);
    // Finding a tree means reading every process, and most commands leave none.
    if reap(child, &mut code) || cfg!(not(target_os = "linux")) {
        signal_tree(child, Signal::TERM);
    }
    while reap(child, &mut code) && Instant::now() < patience + Duration::from_secs(3) {
        if Instant::now() > patience {
            signal_tree(child, Signal::KILL);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    // Where orphans cannot be adopted, the group is all that finds them.
    let _ = process::kill_process_group(child, Signal::KILL);
    Ok(ended_by_itself.unwrap_or(128 + SIGTERM))
}

/// Collects the children that have ended, and says whether any is left.
fn reap(child: Pid, code: &mut Option<i32>) -> bool {
    loop {
        match process::wait(WaitOptions::NOHANG) {
            Ok(Some((pid, status))) if pid == child => *code = Some(exit_code(ExitStatus::from_raw(status.as_raw()))),
            Ok(Some(_)) => {}
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

fn signal_tree(child: Pid, signal: Signal) {
    let below = super::descendants();
    let _ = process::kill_process_group(child, signal);
    for pid in below.into_iter().filter_map(Pid::from_raw) {
        let _ = process::kill_process(pid, signal);
    }
}

pub fn is_root() -> bool {
    process::geteuid().is_root()
}

/// The keeper leaves the terminal by itself.
pub fn detach(_: &mut tokio::process::Command) {}

pub fn shell() -> PathBuf {
    which::which("bash").unwrap_or_else(|_| "sh".into())
}

/// Cancels `token` on Ctrl-C and the like. The handlers stay, so that a second one cannot cut the clean-up short.
pub fn cancel_on_interrupt(token: &CancellationToken) -> io::Result<()> {
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
        let (mut signals, token) = (signal(kind)?, token.clone());
        tokio::spawn(async move { signals.recv().await.map(|()| token.cancel()) });
    }
    Ok(())
}

/// The home folder that the system has on record, whatever `$HOME` says.
pub fn account_home() -> Option<PathBuf> {
    let (users, us) = (fs::read_to_string("/etc/passwd").ok()?, process::geteuid().as_raw().to_string());
    let ours = users.lines().find(|line| line.split(':').nth(2) == Some(&us))?;
    ours.split(':').nth(5).map(PathBuf::from).filter(|home| home.metadata().is_ok_and(|meta| is_ours(&meta)))
}

pub fn is_socket(path: &Path) -> bool {
    path.metadata().is_ok_and(|meta| meta.file_type().is_socket())
}

pub fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|meta| meta.is_file() && mode(&meta) & 0o111 != 0)
}

pub fn can_write(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}
