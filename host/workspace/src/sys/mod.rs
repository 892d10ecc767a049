//! Everything that differs between operating systems.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod other;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use other::*;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// What changes whenever a file is written. Programs can set `modified`, but on Unix not `changed`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Stat {
    pub size: u64,
    pub inode: u64,
    pub modified: u64,
    pub changed: u64,
}

impl Stat {
    /// A second write within one tick of the file system's clock would leave the same stat data.
    pub fn is_settled_at(&self, moment: u64) -> bool {
        let tick = if self.changed.is_multiple_of(1_000_000_000) { 2_000_000_000 } else { 20_000_000 };
        self.changed.saturating_add(tick) < moment
    }
}

/// The machine's memory, in bytes.
#[derive(Debug, Clone, Copy)]
pub struct Memory {
    pub total: u64,
    /// Free swap counts too.
    pub available: u64,
}

/// Where other programs on this machine wait for connections.
#[derive(Debug, Default)]
pub struct Listeners {
    pub ports: std::collections::BTreeSet<u16>,
    pub sockets: std::collections::BTreeSet<std::path::PathBuf>,
    /// Of the sockets that have no file.
    pub names: std::collections::BTreeSet<String>,
}
