//! The loopback that a project's commands share, and the bridges between it and the machine's own.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::{Job, Supervisor, keeper};
use crate::sys::{self, Namespaces};

const ADDRESSES: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

/// By default, the machine's own.
#[derive(Clone)]
pub struct Loopback(Result<Arc<Namespaces>, String>);

impl Default for Loopback {
    fn default() -> Self {
        Self(Err("confinement is turned off".into()))
    }
}

/// Passes connections on until it is dropped.
#[derive(Default)]
pub struct Bridge(Vec<TcpListener>);

impl Drop for Bridge {
    fn drop(&mut self) {
        self.0.iter().for_each(sys::stop_listening);
    }
}

fn pipe(mut from: TcpStream, mut to: TcpStream) {
    std::thread::spawn(move || {
        let _ = from.set_nodelay(true);
        let ended = io::copy(&mut from, &mut to);
        let _ = to.shutdown(if ended.is_ok() { Shutdown::Write } else { Shutdown::Both });
    });
}

impl Bridge {
    /// Takes the connections to `port` of one loopback to `target` of another.
    fn open((from, port): (&Loopback, u16), (to, target): (&Loopback, u16)) -> io::Result<(Self, u16)> {
        let first = from.listen((ADDRESSES[0], port).into())?;
        let port = first.local_addr()?.port();
        let second = match from.listen((ADDRESSES[1], port).into()) {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => return Err(error),
            // The machine may have no IPv6.
            second => second.ok(),
        };
        let bridge = Self([first].into_iter().chain(second).collect());
        for listener in &bridge.0 {
            let (listener, to) = (listener.try_clone()?, to.clone());
            std::thread::spawn(move || {
                while let Ok((near, _)) = listener.accept() {
                    let _ = to.connect(target).and_then(|far| {
                        pipe(near.try_clone()?, far.try_clone()?);
                        pipe(far, near);
                        Ok(())
                    });
                }
            });
        }
        Ok((bridge, port))
    }
}

impl Loopback {
    /// A new one, or the machine's own where it does not allow that.
    pub fn private(supervisor: &Supervisor) -> Self {
        Self(Namespaces::open(&supervisor.keeper).map(Arc::new).map_err(|why| format!("{why:#}")))
    }

    pub fn is_private(&self) -> bool {
        self.0.is_ok()
    }

    /// Why it is not private.
    pub fn why_not(&self) -> &str {
        self.0.as_ref().err().map_or("", String::as_str)
    }

    pub(crate) fn holder(&self) -> Option<u32> {
        self.0.as_ref().ok().map(|it| it.holder())
    }

    /// Lets a job make mounts of its own, and with `is_offline`, gives it this loopback and no other network.
    pub fn admit(&self, job: Job, is_offline: bool) -> Job {
        Job { namespaces: self.holder().map(|holder| keeper::Joined { holder, is_offline }), ..job }
    }

    /// A program that runs `program` with no network but this loopback. It is written in `folder`.
    pub fn wrap(&self, supervisor: &Supervisor, program: &Path, folder: &Path) -> Result<PathBuf> {
        let Some(holder) = self.holder() else { return Ok(program.to_owned()) };
        let (namespaces, wrapper) = (Some(keeper::Joined { holder, is_offline: true }), folder.join("offline"));
        let orders = serde_json::to_string(&keeper::Orders { namespaces, ..keeper::Orders::default() })?;
        let words = [&supervisor.keeper.to_string_lossy(), keeper::ARGUMENT, &program.to_string_lossy()];
        let (orders, line) = (shlex::try_quote(&orders)?, shlex::try_join(words)?);
        std::fs::write(&wrapper, format!("#!/bin/sh\n{}={orders} exec {line} \"$@\"\n", keeper::VARIABLE))?;
        Ok(sys::set_mode(&wrapper, 0o700).map(|()| wrapper)?)
    }

    fn listen(&self, address: SocketAddr) -> io::Result<TcpListener> {
        self.0.as_ref().map_or_else(|_| TcpListener::bind(address), |inside| inside.listen(address))
    }

    pub fn connect(&self, port: u16) -> io::Result<TcpStream> {
        let connect = |address: IpAddr| match &self.0 {
            Ok(inside) => inside.connect((address, port).into()),
            Err(_) => TcpStream::connect_timeout(&(address, port).into(), Duration::from_secs(1)),
        };
        connect(ADDRESSES[0]).or_else(|_| connect(ADDRESSES[1]))
    }

    /// Lets commands reach a port of the machine's own loopback.
    pub fn let_out(&self, port: u16) -> io::Result<Bridge> {
        if !self.is_private() {
            return Ok(Bridge::default());
        }
        Ok(Bridge::open((self, port), (&Self::default(), port))?.0)
    }

    /// Gives a command's server a port that reaches it from both sides: its own, if the machine has that free.
    pub fn publish(&self, port: u16) -> io::Result<(Vec<Bridge>, u16)> {
        if !self.is_private() {
            return Ok((Vec::new(), port));
        }
        let machine = Self::default();
        let (outside, public) =
            Bridge::open((&machine, port), (self, port)).or_else(|_| Bridge::open((&machine, 0), (self, port)))?;
        let inside = (public != port).then(|| Bridge::open((self, public), (self, port))).transpose()?;
        Ok(([outside].into_iter().chain(inside.map(|it| it.0)).collect(), public))
    }
}
