//! A user namespace, and in it a network that has only a loopback.
//!
//! A small process, the holder, makes both and keeps them for as long as its standard input is open. Commands and
//! overlays join them. The host stays outside, and asks the holder for each socket that it needs inside.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketType,
};
use rustix::process::{getegid, geteuid};
use rustix::thread::{self, LinkNameSpaceType, UnshareFlags};

/// The first argument that turns the `ues` binary into a holder.
pub const ARGUMENT: &str = "__namespaces";

pub struct Namespaces {
    holder: Holder,
    line: Mutex<UnixStream>,
}

impl Namespaces {
    pub fn open(program: &Path) -> Result<Self> {
        let (line, theirs) = UnixStream::pair()?;
        let mut command = Command::new(program);
        // In a group of its own it outlives Ctrl-C, after which there is still tidying up to do in it.
        command.arg(ARGUMENT).env_clear().current_dir("/").process_group(0);
        let holder = command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        drop(command);
        let opened = Self { holder: Holder::new(holder), line: Mutex::new(line.try_clone()?) };
        let answer = || {
            let mut why = String::new();
            BufReader::new(&line).read_line(&mut why)?;
            ensure!(why == "\n", "{}", why.trim());
            Ok(())
        };
        let made = answer().and_then(|()| Ok(map_users(opened.holder())?)).and_then(|()| Ok((&line).write_all(b"\n")?));
        made.and_then(|()| answer()).context("it does not allow user namespaces")?;
        Ok(opened)
    }

    pub fn holder(&self) -> u32 {
        self.holder.id()
    }

    fn socket(&self, address: SocketAddr) -> io::Result<OwnedFd> {
        let mut line = self.line.lock().unwrap_or_else(PoisonError::into_inner);
        line.write_all(&[u8::from(address.is_ipv6())])?;
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut received = RecvAncillaryBuffer::new(&mut space);
        net::recvmsg(&*line, &mut [IoSliceMut::new(&mut [0])], &mut received, RecvFlags::CMSG_CLOEXEC)?;
        let socket = received.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut sockets) => sockets.next(),
            _ => None,
        });
        socket.ok_or(io::ErrorKind::Unsupported.into())
    }

    pub fn listen(&self, address: SocketAddr) -> io::Result<TcpListener> {
        let socket = self.socket(address)?;
        net::sockopt::set_socket_reuseaddr(&socket, true)?;
        net::bind(&socket, &address).and_then(|()| net::listen(&socket, 1024))?;
        Ok(socket.into())
    }

    pub fn connect(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let socket = self.socket(address)?;
        net::connect(&socket, &address)?;
        Ok(socket.into())
    }
}

/// Gives each user their own number inside the namespace. Only root may do that for anyone but itself.
fn map_users(holder: u32) -> io::Result<()> {
    let set = |name: &str, text: &str| fs::write(format!("/proc/{holder}/{name}"), text);
    let everyone = |name: &str| {
        let ranges = fs::read_to_string(format!("/proc/self/{name}"))?;
        let same = |line: &str| {
            let mut fields = line.split_whitespace();
            Some(format!("{0} {0} {1}\n", fields.next()?, fields.nth(1)?))
        };
        set(name, &ranges.lines().filter_map(same).collect::<String>())
    };
    if crate::sys::is_root() {
        return everyone("uid_map").and_then(|()| everyone("gid_map"));
    }
    set("setgroups", "deny")?;
    set("uid_map", &format!("{0} {0} 1", geteuid().as_raw()))?;
    set("gid_map", &format!("{0} {0} 1", getegid().as_raw()))
}

/// The process must have only one thread.
pub fn unshare(flags: UnshareFlags) -> io::Result<()> {
    // SAFETY: only unsharing the file table can leave a thread with another's descriptors, and that is not asked for.
    #[allow(unsafe_code)]
    Ok(unsafe { thread::unshare_unsafe(flags - UnshareFlags::FILES) }?)
}

/// Moves this process into these namespaces of these processes. It must have only one thread.
pub fn join(wanted: impl Iterator<Item = (u32, LinkNameSpaceType)>) -> io::Result<()> {
    let open = |(holder, kind)| {
        let name = match kind {
            LinkNameSpaceType::User => "user",
            LinkNameSpaceType::Mount => "mnt",
            _ => "net",
        };
        File::open(format!("/proc/{holder}/ns/{name}")).map(|file| (file, kind))
    };
    let opened = wanted.map(open).collect::<io::Result<Vec<_>>>()?;
    opened.iter().try_for_each(|(file, kind)| Ok(thread::move_into_link_name_space(file.as_fd(), Some(*kind))?))
}

/// What `ip link set lo up` says to the kernel: a `nlmsghdr` and an `ifinfomsg`.
fn raise_loopback() -> io::Result<()> {
    let (flags, up) = ((libc::NLM_F_REQUEST | libc::NLM_F_ACK) as u16, libc::IFF_UP.to_ne_bytes());
    let header = [&32u32.to_ne_bytes()[..], &libc::RTM_NEWLINK.to_ne_bytes(), &flags.to_ne_bytes(), &[0; 8]].concat();
    let mut kernel = File::from(net::socket(AddressFamily::NETLINK, SocketType::RAW, None)?);
    kernel.write_all(&[&header[..], &[0; 4], &1i32.to_ne_bytes(), &up, &up].concat())?;
    let mut answer = [0; 20];
    kernel.read_exact(&mut answer)?;
    match i32::from_ne_bytes([answer[16], answer[17], answer[18], answer[19]]) {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(-code)),
    }
}

/// The holder. It must be called before the process has a second thread.
pub fn hold() -> i32 {
    let serve = || -> io::Result<()> {
        let mut line = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        let report = |mut line: &UnixStream, result: io::Result<()>| {
            line.write_all(
                format!("{}\n", result.as_ref().err().map(ToString::to_string).unwrap_or_default()).as_bytes(),
            )?;
            result
        };
        report(&line, unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNET | UnshareFlags::NEWNS))?;
        let mut asked = [0];
        line.read_exact(&mut asked)?;
        // Some systems let a namespace be made, and then nothing be done in it.
        report(&line, raise_loopback().and_then(|()| super::mounts::probe()))?;
        loop {
            line.read_exact(&mut asked)?;
            let family = if asked == [0] { AddressFamily::INET } else { AddressFamily::INET6 };
            let socket = net::socket(family, SocketType::STREAM, None);
            let (sockets, mut space) = (Vec::from_iter(socket.iter().map(AsFd::as_fd)), [MaybeUninit::uninit(); 64]);
            let mut sent = SendAncillaryBuffer::new(&mut space);
            sent.push(SendAncillaryMessage::ScmRights(&sockets));
            net::sendmsg(&line, &[IoSlice::new(&[0])], &mut sent, SendFlags::empty())?;
        }
    };
    serve().map_or(1, |()| 0)
}

/// A process that keeps namespaces for as long as it lives.
pub struct Holder(Option<Child>, u32);

impl Holder {
    pub fn new(child: Child) -> Self {
        let id = child.id();
        Self(Some(child), id)
    }

    pub fn id(&self) -> u32 {
        self.1
    }
}

impl Drop for Holder {
    /// The kernel takes its time over the end of a namespace, and nothing of ours has to wait for that.
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = child.kill();
            std::thread::spawn(move || child.wait());
        }
    }
}
