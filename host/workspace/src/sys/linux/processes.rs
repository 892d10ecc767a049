//! Processes and their memory, from `/proc`.

use std::fs;

use crate::process::keeper;
use crate::sys::Memory;

/// Makes daemons that detach from their parent our children, so that they can be found and ended.
pub fn adopt_orphans() {
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

pub fn descendants() -> Vec<i32> {
    below(std::process::id(), |_| true)
}

/// The processes under `root`, without those that `counts` refuses and theirs.
fn below(root: u32, counts: impl Fn(i32) -> bool) -> Vec<i32> {
    let parents: Vec<(i32, i32)> = (fs::read_dir("/proc").into_iter().flatten().flatten())
        .filter_map(|entry| {
            let pid = entry.file_name().to_str()?.parse().ok()?;
            let stat = fs::read(entry.path().join("stat")).ok()?;
            // The name in brackets may itself hold brackets and spaces.
            let parent = String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()?;
            Some((pid, parent))
        })
        .collect();
    let mut found = vec![root.cast_signed()];
    let mut next = 0;
    while let Some(&parent) = found.get(next).filter(|_| next <= parents.len()) {
        found.extend(parents.iter().filter(|(pid, of)| *of == parent && counts(*pid)).map(|(pid, _)| *pid));
        next += 1;
    }
    found.split_off(1)
}

pub fn memory() -> Option<Memory> {
    let info = fs::read_to_string("/proc/meminfo").ok()?;
    Some(Memory { total: bytes_in(&info, &["MemTotal"])?, available: bytes_in(&info, &["MemAvailable", "SwapFree"])? })
}

/// The bytes that a keeper's command holds. Mapped files do not count, since the kernel can drop them. Nor does a
/// command under another keeper: it is ended alone, by its own supervisor.
pub fn memory_held(keeper: u32) -> u64 {
    let read = |pid: i32, file: &str| {
        String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default()).into_owned()
    };
    let is_its_own = |pid| read(pid, "cmdline").split('\0').nth(1) != Some(keeper::ARGUMENT);
    below(keeper, is_its_own).into_iter().filter_map(|pid| bytes_in(&read(pid, "status"), &["RssAnon", "VmSwap"])).sum()
}

/// The sum of those `Name: 12 kB` lines that have one of `names`.
fn bytes_in(table: &str, names: &[&str]) -> Option<u64> {
    (table.lines().filter_map(|line| line.split_once(':')))
        .filter(|(name, _)| names.contains(name))
        .filter_map(|(_, size)| size.split_whitespace().next()?.parse::<u64>().ok())
        .reduce(u64::saturating_add)
        .map(|kibibytes| kibibytes.saturating_mul(1024))
}
