//! The small process between the host and each command. It confines the command, and ends the command's whole tree
//! when the command exits, when the host asks, or when the host dies, even of `kill -9`.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Confinement;
use crate::sys;

/// The first argument that turns the `ues` binary into a keeper. The command follows it.
pub const ARGUMENT: &str = "__keep";
pub(super) const VARIABLE: &str = "UES_KEEPER";

#[derive(Serialize, Deserialize)]
pub(super) struct Orders {
    pub parent: u32,
    pub confinement: Option<Confinement>,
    /// The holder of the view to join, and the folder to start in there.
    pub view: Option<(u32, PathBuf)>,
}

/// Runs `argv` and returns its exit status, or 126 or 127 as a shell does when it cannot be started.
pub fn main(argv: &[OsString]) -> i32 {
    keep(argv).unwrap_or_else(|error| {
        let program = argv.first().map(|program| program.to_string_lossy()).unwrap_or_default();
        if error.kind() == io::ErrorKind::NotFound {
            eprintln!("{program}: command not found");
            return 127;
        }
        eprintln!("{program}: cannot be started: {error}");
        126
    })
}

fn keep(argv: &[OsString]) -> io::Result<i32> {
    let orders: Orders = serde_json::from_str(&std::env::var(VARIABLE).unwrap_or_default())?;
    let (program, args) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    #[cfg(target_os = "linux")]
    if let Some((holder, dir)) = &orders.view {
        let joined = crate::view::overlay::join(*holder).and_then(|()| std::env::set_current_dir(dir));
        joined.map_err(|error| io::Error::other(format!("{} cannot be entered: {error}", dir.display())))?;
    }
    sys::keep(orders.parent, |prepare| {
        let (mut command, (sender, spawned)) = (super::program::command(program), std::sync::mpsc::channel());
        prepare(command.args(args).env_remove(VARIABLE));
        // Confinement binds one thread and what it starts, so the keeper stays out of the command's reach.
        std::thread::spawn(move || {
            let confined = orders.confinement.as_ref().map_or(Ok(()), sys::confine).map_err(io::Error::other);
            let _ = sender.send(confined.and_then(|()| command.spawn()));
            // A command that asks to die with its parent, as bubblewrap does, dies with this thread.
            loop {
                std::thread::park();
            }
        });
        spawned.recv().map_err(|_| io::Error::other("the keeper failed"))?
    })
}
