//! Who is listening on this machine, from `/proc`.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;

use crate::sys::Listeners;

const LISTENING: &str = "0A";

fn rows(table: &str) -> impl Iterator<Item = String> + use<> {
    let lines =
        File::open(format!("/proc/self/net/{table}")).into_iter().flat_map(|it| BufReader::new(it).split(b'\n'));
    lines.map_while(Result::ok).skip(1).map(|line| String::from_utf8_lossy(&line).into_owned())
}

/// The TCP ports of the network that this process is in.
pub fn ports() -> BTreeSet<u16> {
    let port = |row: String| {
        let fields: Vec<&str> = row.split_whitespace().collect();
        u16::from_str_radix(fields.get(1).filter(|_| fields.get(3) == Some(&LISTENING))?.rsplit(':').next()?, 16).ok()
    };
    // Those that listen come first, and a busy machine has very many others.
    ["tcp", "tcp6"].into_iter().flat_map(|table| rows(table).map_while(port)).collect()
}

pub fn listeners() -> Listeners {
    let mut found = Listeners { ports: ports(), ..Listeners::default() };
    for row in rows("unix") {
        match row.find(" /").or(row.find(" @")).map(|at| &row[at + 1..]) {
            Some(name) if name.starts_with('@') => drop(found.names.insert(name.into())),
            Some(path) => drop(found.sockets.insert(path.into())),
            None => {}
        }
    }
    found
}

/// Also ends an `accept` that another thread is waiting in.
pub fn stop_listening(listener: &TcpListener) {
    let _ = rustix::net::shutdown(listener, rustix::net::Shutdown::Both);
}
