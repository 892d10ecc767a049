//! A layout as mounts, in a namespace that one command has to itself. Unlike Landlock, a read-only mount also keeps
//! a file's mode, owner and times.

use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::fs::{Mode, OFlags};
use rustix::mount::{self, MountFlags, MountPropagationFlags};
use rustix::thread::UnshareFlags;
use ues_core::Digest;

use crate::enclosure::{Access, Layout};
use crate::files;

/// Makes the mount at `path` read-only or writable, and with `is_recursive`, those below it.
fn set_writable(path: &Path, is_writable: bool, is_recursive: bool) -> io::Result<()> {
    let (path, flags) =
        (CString::new(path.as_os_str().as_encoded_bytes())?, libc::AT_RECURSIVE * i32::from(is_recursive));
    let (attr_set, attr_clr) = if is_writable { (0, libc::MOUNT_ATTR_RDONLY) } else { (libc::MOUNT_ATTR_RDONLY, 0) };
    let attributes = libc::mount_attr { attr_set, attr_clr, propagation: 0, userns_fd: 0 };
    let size = size_of_val(&attributes);
    // SAFETY: the kernel only reads the path and the attributes, which outlive the call, and is told their true size.
    #[allow(unsafe_code)]
    let status = unsafe {
        libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, path.as_ptr(), flags, &raw const attributes, size)
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Tries what `lay_out` does, in a namespace that has no other use.
pub fn probe() -> io::Result<()> {
    mount::mount_change("/", MountPropagationFlags::REC | MountPropagationFlags::PRIVATE)?;
    mount::mount_bind_recursive("/dev", "/dev")?;
    set_writable("/".as_ref(), false, true)
}

/// A place that can still be named once something is mounted over it.
struct Handle(OwnedFd);

impl Handle {
    fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?))
    }

    fn folder(path: &Path) -> io::Result<Self> {
        fs::create_dir_all(path).and_then(|()| Self::open(path))
    }

    fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
    }
}

/// Makes the way from a private folder down to the folder of `path`. An earlier command may have left a link in it.
fn make_way(top: &Path, path: &Path) -> io::Result<()> {
    let folders: Vec<&Path> = path.ancestors().skip(1).take_while(|folder| *folder != top).collect();
    folders.into_iter().rev().try_for_each(|folder| make_point(folder, true))
}

fn make_point(path: &Path, is_folder: bool) -> io::Result<()> {
    if path.symlink_metadata().is_ok_and(|meta| if is_folder { meta.is_dir() } else { meta.is_file() }) {
        return Ok(());
    }
    files::remove_all(path)?;
    if is_folder { fs::create_dir_all(path) } else { File::create(path).map(drop) }
}

/// Puts a private layer over `lower`, whose writes go to a folder in `own`.
fn layer(lower: &Handle, own: &Path, path: &Path) -> io::Result<()> {
    // A `volatile` mount spares the disk a sync when it ends, and needs a new work folder each time.
    let work = Handle::open(&tempfile::tempdir_in(own)?.keep())?;
    let upper = Handle::folder(&own.join("upper"))?;
    let [lower, upper, work] = [lower, &upper, &work].map(|folder| folder.path().display().to_string());
    let options = CString::new(format!("lowerdir={lower},upperdir={upper},workdir={work},userxattr,volatile"))?;
    Ok(mount::mount("overlay", path, "overlay", MountFlags::empty(), &*options)?)
}

/// `behind` keeps what is written to private places, from one command to the next.
pub fn lay_out(layout: &Layout, behind: &Path) -> Result<()> {
    super::namespaces::unshare(UnshareFlags::NEWNS)?;
    mount::mount_change("/", MountPropagationFlags::REC | MountPropagationFlags::PRIVATE)?;
    File::options().append(true).create(true).open(behind.join("empty"))?;
    let behind = Handle::open(behind)?;
    let source = |path: &Path, access: &Access| match access {
        Access::StandIn(copy) => Handle::open(copy).ok(),
        Access::Link(_) => Handle::open(&behind.path()).ok(),
        _ => Handle::open(path).ok(),
    };
    let rules = layout.rules().filter(|(path, _)| path.parent().is_some());
    let rules: Vec<_> = rules.filter_map(|(path, access)| Some((path, access, source(path, access)?))).collect();

    let mut mounted = Vec::new();
    for (path, access, source) in &rules {
        let (top, around) = layout.at(path.parent().unwrap_or(path));
        let own = behind.path().join(Digest::of(path.as_os_str().as_encoded_bytes()).short());
        let is_folder = source.path().is_dir();
        let mount = || -> io::Result<bool> {
            if **access == Access::Read && *around == Access::Read {
                return Ok(false);
            }
            if !around.shows() {
                make_way(top, path)?;
                if let Access::Link(target) = access {
                    return files::remove_all(path)
                        .and_then(|()| std::os::unix::fs::symlink(target, path))
                        .map(|()| false);
                }
                make_point(path, is_folder)?;
            }
            let from = match access {
                Access::Link(_) => return Ok(false),
                Access::Hidden | Access::Private if is_folder => fs::create_dir_all(&own).map(|()| own.clone())?,
                Access::Hidden | Access::Private => behind.path().join("empty"),
                Access::Layered if fs::create_dir_all(&own).and_then(|()| layer(source, &own, path)).is_ok() => {
                    return Ok(true);
                }
                _ => source.path(),
            };
            Ok(mount::mount_bind_recursive(from, *path).map(|()| true)?)
        };
        if mount().with_context(|| format!("cannot mount {}", path.display()))? {
            mounted.push((path, access.takes_writes(true)));
        }
    }
    set_writable("/".as_ref(), false, true).context("cannot make the files read-only")?;
    for (path, is_writable) in mounted {
        match set_writable(path, is_writable, true).or_else(|_| set_writable(path, is_writable, false)) {
            Err(error) if !is_writable => {
                return Err(error).context(format!("cannot make {} read-only", path.display()));
            }
            // What was read-only before we began stays so.
            _ => {}
        }
    }
    Ok(())
}
