//! A layout as Landlock's rules.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use landlock::{
    ABI, Access as _, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus,
    Scope, path_beneath_rules,
};

use crate::enclosure::{Access, Layout};
use crate::process::Confinement;

/// Older Landlock cannot stop truncation, and refuses every rename between folders.
const OLDEST_ABI: ABI = ABI::V3;
const DEVICES: [&str; 7] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"];

pub fn can_confine() -> bool {
    static CAN: LazyLock<bool> = LazyLock::new(|| {
        let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        ruleset.handle_access(AccessFs::from_all(OLDEST_ABI)).and_then(Ruleset::create).is_ok()
    });
    *CAN
}

/// Confines the calling thread and all that it starts.
pub fn restrict(Confinement { layout, mounts, watch }: &Confinement) -> Result<()> {
    let (all, is_mounted) = (AccessFs::from_all(OLDEST_ABI), mounts.is_some());
    // Mounts make the exceptions within a folder better than rules can, which would keep new files out of it.
    let places = |is_allowed: &dyn Fn(&Access) -> bool| match is_mounted {
        true => layout.rules().filter(|(_, access)| is_allowed(access)).map(|(path, _)| path.clone()).collect(),
        false => allowed(layout, is_allowed),
    };
    let writable = places(&|access| access.takes_writes(is_mounted)).into_iter().chain(DEVICES.map(PathBuf::from));
    let mut ruleset = Ruleset::default().handle_access(all)?.scope(Scope::Signal)?;
    if watch.is_some() {
        ruleset = ruleset.handle_access(AccessFs::ResolveUnix)?;
    }
    let sockets = if watch.is_some() { places(&|access| access.connects(is_mounted)) } else { Vec::new() };
    let status = (ruleset.create()?)
        .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(places(&Access::shows), AccessFs::from_read(OLDEST_ABI)))?
        .add_rules(path_beneath_rules(writable, all))?
        .add_rules(path_beneath_rules(sockets, AccessFs::ResolveUnix))?
        .restrict_self()?;
    ensure!(status.ruleset != RulesetStatus::NotEnforced, "the kernel did not apply the Landlock rules");
    Ok(())
}

fn allowed(layout: &Layout, is_allowed: &dyn Fn(&Access) -> bool) -> Vec<PathBuf> {
    let rules = layout.rules().filter(|(_, access)| !matches!(access, Access::Link(_)));
    let (open, closed): (Vec<_>, Vec<_>) = rules.partition(|(_, access)| is_allowed(access));
    let holes: Vec<&PathBuf> = closed.into_iter().map(|(path, _)| path).collect();
    open.into_iter().flat_map(|(path, _)| around(path, &holes)).collect()
}

/// All of `path` but the `holes` in it. Landlock can only allow, so a folder with a hole is allowed entry by entry.
fn around(path: &Path, holes: &[&PathBuf]) -> Vec<PathBuf> {
    if holes.iter().any(|hole| *hole == path) {
        return Vec::new();
    }
    if !holes.iter().any(|hole| hole.starts_with(path)) {
        return vec![path.to_owned()];
    }
    (fs::read_dir(path).into_iter().flatten().flatten())
        // A rule on a link would land on its target, which may hold a hole. The target has its own rule.
        .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()))
        .flat_map(|entry| around(&entry.path(), holes))
        .collect()
}
