//! Looks at each address that a command connects to, refuses the user's, and notes which grant it would have taken.
//! That is how a red test is known to lack one, whatever it prints.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use anyhow::Result;
use rustix::io::Errno;
use ues_core::Grant;

use super::seccomp::{Call, Calls};
use crate::enclosure::{Access, Layout};
use crate::files::resolve_links;
use crate::process::{Confinement, Watch};

const DNS_PORT: u16 = 53;
const MAX_ADDRESS_BYTES: u64 = 128;
/// The kernel sends no more messages than this in one call.
const MAX_MESSAGES: u64 = 1024;
const MAX_NOTES: usize = 200;

#[derive(Debug, PartialEq, Eq)]
enum Address {
    Internet(IpAddr, u16),
    File(PathBuf),
    /// A socket without a file, as `/proc/net/unix` writes it.
    Name(String),
}

impl Address {
    /// From a `sockaddr`. `None` for a family that leads to no other program.
    fn parse(bytes: &[u8]) -> Option<Self> {
        let (family, rest) = bytes.split_first_chunk()?;
        let port = rest.first_chunk().map(|port| u16::from_be_bytes(*port));
        Some(match i32::from(u16::from_ne_bytes(*family)) {
            libc::AF_INET => Self::Internet(Ipv4Addr::from(*rest.get(2..)?.first_chunk::<4>()?).into(), port?),
            libc::AF_INET6 => {
                Self::Internet(Ipv6Addr::from(*rest.get(6..)?.first_chunk::<16>()?).to_canonical(), port?)
            }
            libc::AF_UNIX if rest.first() == Some(&0) => Self::Name(String::from_utf8_lossy(rest).replace('\0', "@")),
            libc::AF_UNIX => Self::File(OsStr::from_bytes(rest.split(|byte| *byte == 0).next()?).into()),
            _ => return None,
        })
    }

    /// Those that a call names.
    fn of(call: &Call) -> io::Result<Vec<Self>> {
        let memory = File::open(format!("/proc/{}/mem", call.thread))?;
        let read = |at: u64, length: u64| {
            let mut bytes = vec![0; if at == 0 { 0 } else { length.min(MAX_ADDRESS_BYTES) as usize }];
            memory.read_exact_at(&mut bytes, at).map(|()| bytes)
        };
        // A message starts with the place of its address, and that address's length.
        let of_message = |at: u64| {
            let (mut place, mut length) = ([0; 8], [0; 4]);
            memory
                .read_exact_at(&mut place, at)
                .and_then(|()| memory.read_exact_at(&mut length, at.saturating_add(8)))?;
            read(u64::from_ne_bytes(place), u32::from_ne_bytes(length).into())
        };
        let [_, second, third, _, fifth, sixth] = call.arguments;
        let nth_message = |number: u64| of_message(second.saturating_add(number * size_of::<libc::mmsghdr>() as u64));
        let addresses = match call.number {
            libc::SYS_connect => vec![read(second, third)?],
            libc::SYS_sendto => vec![read(fifth, sixth)?],
            libc::SYS_sendmsg => vec![of_message(second)?],
            _ => (0..third.min(MAX_MESSAGES)).map(nth_message).collect::<io::Result<_>>()?,
        };
        Ok(addresses.iter().filter_map(|bytes| Self::parse(bytes)).collect())
    }
}

pub struct Watcher {
    watch: Watch,
    layout: Layout,
    is_mounted: bool,
    has_own_loopback: bool,
    refusals: File,
    noted: BTreeSet<String>,
}

impl Watcher {
    /// Call it before the mounts are made, which hide its file.
    pub fn open(confinement: &Confinement, has_own_loopback: bool) -> Result<Option<Self>> {
        let Some(watch) = confinement.watch.clone() else { return Ok(None) };
        let refusals = crate::files::open_state(&watch.refusals)?;
        let (layout, is_mounted) = (confinement.layout.clone(), confinement.mounts.is_some());
        Ok(Some(Self { watch, layout, is_mounted, has_own_loopback, refusals, noted: BTreeSet::new() }))
    }

    /// Starts its thread. What it returns has the calling thread watched from then on.
    pub fn start(mut self) -> impl FnOnce() -> io::Result<()> {
        let (is_only_wall, (send, receive)) = (self.is_only_wall(), std::sync::mpsc::channel::<Calls>());
        let can_watch = super::can_watch();
        std::thread::spawn(move || {
            let Ok(calls) = receive.recv() else { return };
            loop {
                match calls.next() {
                    Ok(call) => calls.answer(&call, self.judge(&call).err()),
                    Err(error) if matches!(error.kind(), io::ErrorKind::Interrupted | io::ErrorKind::NotFound) => {}
                    Err(_) => return,
                }
            }
        });
        move || if can_watch { send.send(Calls::intercept(is_only_wall)?).map_err(io::Error::other) } else { Ok(()) }
    }

    fn is_only_wall(&self) -> bool {
        !self.watch.is_online && !self.has_own_loopback
    }

    fn judge(&mut self, call: &Call) -> Result<(), Errno> {
        match Address::of(call) {
            Ok(addresses) => addresses.into_iter().try_for_each(|address| self.admit(address, call.thread)),
            Err(_) if self.is_only_wall() && call.number != libc::SYS_sendmsg => Err(Errno::ACCESS),
            Err(_) => Ok(()),
        }
    }

    fn admit(&mut self, address: Address, thread: u32) -> Result<(), Errno> {
        let (grant, refusal) = match address {
            Address::Internet(..) if self.watch.is_online => return Ok(()),
            Address::Internet(ip, port) if !ip.is_loopback() && !ip.is_unspecified() || port == DNS_PORT => {
                (Grant::Network, Errno::NETUNREACH)
            }
            Address::Internet(_, port) if !self.watch.ports.contains(&port) => return Ok(()),
            // On a loopback of its own, a test may serve the same port as the user does.
            Address::Internet(_, port) if self.has_own_loopback => {
                self.note(if super::listeners::ports().contains(&port) { '-' } else { '+' }, &Grant::Port(port));
                return Ok(());
            }
            Address::Internet(_, port) => (Grant::Port(port), Errno::CONNREFUSED),
            Address::Name(name) if !self.has_own_loopback && self.watch.names.contains(&name) => {
                return Err(Errno::CONNREFUSED);
            }
            Address::Name(_) => return Ok(()),
            Address::File(path) => {
                let folder = std::fs::read_link(format!("/proc/{thread}/cwd")).unwrap_or_default();
                let path = match path.strip_prefix("/proc/self") {
                    Ok(own) => resolve_links(&PathBuf::from(format!("/proc/{thread}")).join(own)),
                    Err(_) => resolve_links(&folder.join(path)),
                };
                let access = self.layout.at(&path).1;
                let (connects, is_covered) = (access.connects(self.is_mounted), *access == Access::Private);
                if connects && (!is_covered || path.exists()) {
                    return Ok(());
                }
                let refusal = if path.exists() { Errno::CONNREFUSED } else { Errno::NOENT };
                (Grant::Socket(path), refusal)
            }
        };
        self.note('+', &grant);
        Err(refusal)
    }

    fn note(&mut self, mark: char, grant: &Grant) {
        let line = format!("{mark}{grant}\n");
        if self.noted.len() < MAX_NOTES && self.noted.insert(line.clone()) {
            let _ = self.refusals.write_all(line.as_bytes());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_family_of_address_is_read_and_a_short_one_is_none() {
        let parse = |family: i32, rest: &[u8]| Address::parse(&[&(family as u16).to_ne_bytes(), rest].concat());
        let local = Some(Address::Internet(Ipv4Addr::LOCALHOST.into(), 80));
        assert_eq!(parse(libc::AF_INET, &[0, 80, 127, 0, 0, 1]), local);
        let mapped = Ipv4Addr::LOCALHOST.to_ipv6_mapped().octets();
        assert_eq!(parse(libc::AF_INET6, &[&[0, 80, 0, 0, 0, 0], &mapped[..]].concat()), local);
        assert_eq!(parse(libc::AF_UNIX, b"/run/a\0junk"), Some(Address::File("/run/a".into())));
        assert_eq!(parse(libc::AF_UNIX, b"\0bus"), Some(Address::Name("@bus".into())));
        assert_eq!([parse(libc::AF_INET, &[0, 80, 127]), parse(libc::AF_NETLINK, &[0; 10])], [None, None]);
    }
}
