//! Systems without Landlock and without a way to adopt orphans.

use crate::process::Confinement;

#[cfg(unix)]
pub fn adopt_orphans() {}

#[cfg(unix)]
pub fn descendants() -> Vec<i32> {
    Vec::new()
}

pub fn can_confine() -> bool {
    false
}

pub fn confine(_: &Confinement) -> anyhow::Result<()> {
    anyhow::bail!("this system cannot confine commands")
}
