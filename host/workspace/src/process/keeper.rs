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
pub(crate) const VARIABLE: &str = "UES_KEEPER";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Orders {
    /// The command ends with this process. By default it is whichever started the keeper.
    pub parent: Option<u32>,
    pub confinement: Option<Confinement>,
    pub namespaces: Option<Joined>,
    /// The holder of the overlay to join.
    pub view: Option<u32>,
    /// The folder to start in, which may exist only once all that is in place.
    pub dir: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Joined {
    pub holder: u32,
    pub is_offline: bool,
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
    let restrict = sys::enter(&orders).map_err(|error| io::Error::other(format!("{error:#}")))?;
    if let Some(dir) = &orders.dir {
        let entered = std::env::set_current_dir(dir);
        entered.map_err(|error| io::Error::other(format!("{} cannot be entered: {error}", dir.display())))?;
    }
    sys::keep(orders.parent, |prepare| {
        let (command, (sender, spawned)) = (super::program::command(program), std::sync::mpsc::channel());
        let args = args.to_vec();
        // Confinement binds one thread and what it starts, so the keeper stays out of the command's reach.
        std::thread::spawn(move || {
            let spawn = |mut command: std::process::Command| {
                prepare(command.args(args).env_remove(VARIABLE));
                command.spawn()
            };
            let _ = sender.send(restrict.apply(command).map_err(io::Error::other).and_then(spawn));
            // A command that asks to die with its parent, as bubblewrap does, dies with this thread.
            loop {
                std::thread::park();
            }
        });
        spawned.recv().map_err(|_| io::Error::other("the keeper failed"))?
    })
}
