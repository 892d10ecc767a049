//! Confinement on Linux. Namespaces give a command a machine of its own; Landlock and seccomp are a second wall, and
//! the only one where namespaces are not allowed.

mod landlock;
mod listeners;
mod mounts;
pub mod namespaces;
mod processes;
mod seccomp;
mod watcher;

use std::collections::BTreeSet;
use std::process::Command;

use anyhow::{Context, Result};
use rustix::thread::{self, CapabilitySet, LinkNameSpaceType};

pub use self::landlock::can_confine;
pub use self::listeners::{listeners, stop_listening};
pub use self::namespaces::Namespaces;
pub use self::processes::*;
pub use self::seccomp::can_watch;
use self::watcher::Watcher;
use crate::enclosure::Gap;
use crate::process::Confinement;
use crate::process::keeper::Orders;

/// With these, a command of root's could undo its mounts, look into other processes, or send packets by itself.
const POWERS: [CapabilitySet; 9] = [
    CapabilitySet::SYS_ADMIN,
    CapabilitySet::SYS_PTRACE,
    CapabilitySet::PERFMON,
    CapabilitySet::BPF,
    CapabilitySet::SYS_MODULE,
    CapabilitySet::SYS_RAWIO,
    CapabilitySet::DAC_READ_SEARCH,
    CapabilitySet::NET_ADMIN,
    CapabilitySet::NET_RAW,
];

/// What is missing without namespaces.
pub fn gaps() -> BTreeSet<Gap> {
    let of_files = [Gap::Reads, Gap::Writes].into_iter().filter(|_| !can_confine());
    of_files.chain((!can_watch()).then_some(Gap::Network)).chain([Gap::Loopback, Gap::Modes]).collect()
}

/// What is left to do in the thread that starts the command.
pub struct Restriction {
    confinement: Option<Confinement>,
    watcher: Option<Watcher>,
    is_joined: bool,
}

/// Moves this process, which must have only one thread, to where its command is to run.
pub fn enter(orders: &Orders) -> Result<Restriction> {
    let (confinement, joined) = (orders.confinement.clone(), orders.namespaces);
    let has_own_loopback = joined.is_some_and(|it| it.is_offline);
    let watcher = confinement.as_ref().map(|it| Watcher::open(it, has_own_loopback)).transpose()?.flatten();
    let holder = orders.view.or(joined.map(|it| it.holder));
    let wanted = [
        (holder, LinkNameSpaceType::User),
        (orders.view, LinkNameSpaceType::Mount),
        (joined.filter(|it| it.is_offline).map(|it| it.holder), LinkNameSpaceType::Network),
    ];
    namespaces::join(wanted.into_iter().filter_map(|(holder, kind)| Some((holder?, kind))))
        .context("its view has ended")?;
    if let Some(Confinement { layout, mounts: Some(behind), .. }) = &confinement {
        mounts::lay_out(layout, behind)?;
    }
    Ok(Restriction { confinement, watcher, is_joined: holder.is_some() })
}

impl Restriction {
    /// Confines the calling thread, and so all that it starts.
    pub fn apply(self, command: Command) -> Result<Command> {
        // The watcher's thread starts first, so that nothing below binds it.
        let watcher = self.watcher.map(Watcher::start);
        if self.is_joined {
            POWERS[..2].iter().try_for_each(|power| thread::remove_capability_from_bounding_set(*power))?;
        }
        let Some(confinement) = &self.confinement else { return Ok(command) };
        // Only a user who has them can give them up.
        for power in POWERS {
            let _ = thread::remove_capability_from_bounding_set(power);
        }
        thread::set_no_new_privs(true)?;
        if can_confine() {
            landlock::restrict(confinement)?;
        }
        if let Some(begin) = watcher {
            begin()?;
        }
        Ok(command)
    }
}
