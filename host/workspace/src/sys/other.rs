//! Systems without namespaces, `/proc` or a way to adopt orphans.

use std::collections::BTreeSet;
use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use anyhow::Result;

use crate::enclosure::{Access, Gap, Layout};
use crate::process::keeper::Orders;
use crate::process::{Confinement, Watch};

#[cfg(unix)]
pub fn adopt_orphans() {}

#[cfg(unix)]
pub fn descendants() -> Vec<i32> {
    Vec::new()
}

pub fn memory() -> Option<super::Memory> {
    None
}

pub fn memory_held(_: u32) -> u64 {
    0
}

const SANDBOX: &str = "/usr/bin/sandbox-exec";

fn sandboxed(confinement: &Confinement, command: &Command) -> Command {
    let mut sandbox = Command::new(SANDBOX);
    sandbox.arg("-p").arg(super::seatbelt::profile(confinement)).arg(command.get_program()).args(command.get_args());
    sandbox
}

/// Found by trying: a write that the rules allow has to succeed, and one that they deny has to fail.
pub fn can_confine() -> bool {
    static CAN: LazyLock<bool> = LazyLock::new(|| {
        let Some(folder) = cfg!(target_os = "macos").then(|| tempfile::tempdir().ok()).flatten() else { return false };
        let writes = |access: Access| {
            let (mut layout, refusals) = (Layout::default(), folder.path().join("refusals"));
            layout.set(crate::files::resolve_links(folder.path()), access);
            let watch = Some(Watch { is_online: false, ports: BTreeSet::new(), names: BTreeSet::new(), refusals });
            let mut touch = sandboxed(&Confinement { layout, mounts: None, watch }, &Command::new("/usr/bin/touch"));
            touch.arg(folder.path().join("probe")).output().is_ok_and(|output| output.status.success())
        };
        !writes(Access::Read) && writes(Access::Write)
    });
    *CAN
}

pub fn can_watch() -> bool {
    false
}

pub fn gaps() -> BTreeSet<Gap> {
    let without = [Gap::Reads, Gap::Writes, Gap::Network, Gap::Modes].into_iter().filter(|_| !can_confine());
    without.chain([Gap::Loopback]).collect()
}

pub fn listeners() -> super::Listeners {
    super::Listeners::default()
}

pub fn stop_listening(_: &TcpListener) {}

pub struct Restriction(Option<Confinement>);

pub fn enter(orders: &Orders) -> Result<Restriction> {
    Ok(Restriction(orders.confinement.clone().filter(|_| can_confine())))
}

impl Restriction {
    pub fn apply(self, command: Command) -> Result<Command> {
        Ok(self.0.map(|confinement| sandboxed(&confinement, &command)).unwrap_or(command))
    }
}

pub enum Namespaces {}

impl Namespaces {
    pub fn open(_: &Path) -> Result<Self> {
        anyhow::bail!("only Linux has namespaces")
    }

    pub fn holder(&self) -> u32 {
        match *self {}
    }

    pub fn listen(&self, _: SocketAddr) -> io::Result<TcpListener> {
        match *self {}
    }

    pub fn connect(&self, _: SocketAddr) -> io::Result<TcpStream> {
        match *self {}
    }
}
