//! Systems without Landlock, `/proc` or a way to adopt orphans.

use crate::process::Confinement;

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

pub fn can_confine() -> bool {
    false
}

pub fn confine(_: &Confinement) -> anyhow::Result<()> {
    anyhow::bail!("this system cannot confine commands")
}
