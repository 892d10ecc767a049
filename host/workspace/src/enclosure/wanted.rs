//! Which grants a failure is for want of.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ues_core::Grant;
use ues_lang::Habitat;

use super::{Access, Enclosure, Errand};
use crate::files::resolve_links;
use crate::sys;

/// In lower case, what a program says when it has no way out.
const NO_NETWORK: [&str; 12] = [
    "network is unreachable",
    "enetunreach",
    "name resolution",
    "name or service not known",
    "eai_again",
    "enotfound",
    "could not resolve host",
    "couldn't resolve host",
    "unknownhostexception",
    "no such host",
    "dns error",
    "err_name_not_resolved",
];
/// And what it may say when any connection fails.
const NO_CONNECTION: [&str; 9] = [
    "connect",
    "refused",
    "socket",
    "urlopen",
    "fetch failed",
    "dial ",
    "resolve",
    "download",
    "is the server running",
];
const NO_WRITING: [&str; 6] =
    ["read-only file system", "erofs", "permission denied", "eacces", "operation not permitted", "accessdenied"];
const NOT_THERE: [&str; 5] = ["no such file", "enoent", "not found", "does not exist", "nosuchfile"];
/// Programs try these by themselves, and do well without.
const IDLE_SOCKETS: [&str; 5] = ["nscd", "/systemd/", "dbus", "/bus", "/dev/log"];

/// A sign counts only where a word begins: `FileNotFoundError` has `enotfound` in it, and `NumberOfSeats` has `erofs`.
fn names(text: &str, signs: &[&str]) -> bool {
    let text = text.to_lowercase();
    signs.iter().flat_map(|sign| text.match_indices(sign)).any(|(at, _)| !text[..at].ends_with(char::is_alphabetic))
}

fn lacks_network(text: &str) -> bool {
    names(text, &NO_NETWORK)
}

fn lacks_writing(text: &str) -> bool {
    names(text, &NO_WRITING)
}

fn says(text: &str, signs: &[&str]) -> bool {
    let text = text.to_lowercase();
    signs.iter().any(|sign| text.contains(sign))
}

/// The absolute paths in a line, in quotes or bare.
fn paths(line: &str) -> impl Iterator<Item = PathBuf> {
    let quoted = line.split(['\'', '"', '`', '‘', '’']).skip(1).step_by(2);
    let bare = line.split([' ', ',', '(', ')']).map(|word| word.trim_end_matches([':', '.']));
    quoted.chain(bare).map(Path::new).filter(|path| path.is_absolute()).map(resolve_links)
}

impl Enclosure {
    /// What commands have tried to connect to since the last call, and a grant would have given them.
    pub fn take_refused(&self) -> BTreeSet<Grant> {
        let noted = std::fs::read_to_string(self.refusals()).unwrap_or_default();
        // A server that `setup` has started goes on writing to this same file.
        let _ = std::fs::File::options().write(true).open(self.refusals()).and_then(|file| file.set_len(0));
        let of = |mark: char| {
            BTreeSet::from_iter(noted.lines().filter_map(|it| it.strip_prefix(mark)?.parse::<Grant>().ok()))
        };
        let is_idle = |path: &PathBuf| !sys::is_socket(path) || says(&path.to_string_lossy(), &IDLE_SOCKETS);
        (&of('+') - &of('-')).into_iter().filter(|grant| !grant.path().is_some_and(is_idle)).collect()
    }

    /// Those that `message` shows to be missing, given what its command was `refused`.
    pub fn wanted_by(&self, message: &str, refused: &BTreeSet<Grant>) -> BTreeSet<Grant> {
        let mut wanted = BTreeSet::new();
        if self.permissions.is_off {
            return wanted;
        }
        if says(message, &NO_CONNECTION) || lacks_network(message) {
            // Many a program looks up a name before it calls a server on this machine.
            let is_local = |grant: &&Grant| **grant != Grant::Network;
            let is_all_local = refused.iter().any(|it| is_local(&it)) && !lacks_network(message);
            wanted.extend(refused.iter().filter(|grant| !is_all_local || is_local(grant)).cloned());
        }
        // A browser is not watched, and says which port it tried.
        if self.loopback().is_private() && says(message, &["connection refused at", "err_connection_refused"]) {
            let named =
                message.split(':').filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok());
            wanted.extend(named.filter(|port| self.listeners.ports.contains(port)).map(Grant::Port));
        }
        let is_told = Habitat::all().flat_map(|it| it.offline_signs).any(|sign| message.contains(sign));
        if !self.is_online() && (is_told || !sys::can_watch() && lacks_network(message)) {
            wanted.insert(Grant::Network);
        }
        // Some programs put the path on the line before the cause.
        let lines: Vec<&str> =
            message.lines().filter(|line| !line.trim().is_empty() && line.trim() != "Caused by:").collect();
        let layout = std::cell::LazyCell::new(|| self.layout(Errand::Work));
        for (at, line) in lines.iter().enumerate().filter(|(_, line)| lacks_writing(line) || names(line, &NOT_THERE)) {
            let line_before = lines[at.saturating_sub(1)];
            let named =
                if paths(line).next().is_none() && line_before.contains("failed to") { line_before } else { line };
            wanted.extend(paths(named).filter_map(|path| self.for_path(&layout, path, lacks_writing(line))));
        }
        &wanted - &self.permissions.grants()
    }

    fn for_path(&self, layout: &super::Layout, path: PathBuf, is_denied: bool) -> Option<Grant> {
        let (place, access) = layout.at(&path);
        let is_ours = |folder: &PathBuf| path.starts_with(folder);
        let is_scratch = path.to_string_lossy().contains(super::scratch::PREFIX);
        if is_scratch || self.own_folders().iter().chain(&self.permissions.hidden).chain([&self.project]).any(is_ours) {
            return None;
        }
        let nearest = path.ancestors().find(|it| it.exists())?;
        match access {
            _ if sys::is_socket(&path) => None,
            // The shell starts its own messages with its path.
            Access::Read => (is_denied && sys::can_write(nearest) && !sys::is_program(nearest))
                .then(|| Grant::Write(nearest.into())),
            _ if access.shows() => None,
            _ if path.exists() => (path != place || *access != Access::Private).then_some(Grant::Read(path)),
            _ if is_denied => Some(Grant::Write(nearest.into())),
            _ => (Some(nearest) == path.parent() && nearest != place).then(|| Grant::Write(nearest.into())),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_missing_file_or_package_is_no_missing_network() {
        assert!(super::lacks_network("getaddrinfo ENOTFOUND example.com"));
        assert!(super::lacks_network("java.net.UnknownHostException: example.com"));
        assert!(!super::lacks_network("FileNotFoundError: a.txt\nPackageNotFoundError: b\nModuleNotFoundError: c"));
    }

    #[test]
    fn a_name_that_holds_an_error_code_is_no_refused_write() {
        assert!(super::lacks_writing("EROFS: read-only file system, open '/srv/a'"));
        assert!(super::lacks_writing("Errno::EACCES") && super::lacks_writing("java.nio.file.AccessDeniedException"));
        assert!(!super::lacks_writing("NumberOfSeats is wrong in /srv/a\nRoleAccess differs from /srv/b"));
    }
}
