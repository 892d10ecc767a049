//! The rules that a keeper has the system enforce on its command.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::enclosure::{Access, Layout};
use crate::files::resolve_links;
use crate::{UserDirs, sys};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Confinement {
    pub layout: Layout,
    /// Where the layout is made of mounts, the folder that keeps what is written to private places.
    pub(crate) mounts: Option<PathBuf>,
    pub(crate) watch: Option<Watch>,
}

/// What a command may not connect to.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Watch {
    /// With the network, only sockets are kept from it.
    pub is_online: bool,
    /// Those at which the user's servers listen.
    pub ports: BTreeSet<u16>,
    /// The same for sockets that have a name and no file.
    pub names: BTreeSet<String>,
    /// Gets a line for each: `+` and the grant that it lacks, or `-` and one that turned out not to be needed.
    pub refusals: PathBuf,
}

impl Confinement {
    /// Whether the system can enforce a layout without mounts.
    pub fn available() -> bool {
        sys::can_confine()
    }

    /// For a program of the user's own choice, which keeps their network and their logins, and writes only `scratch`.
    /// `None` where the system cannot enforce that.
    pub fn writing_only(user: &UserDirs, scratch: &Path) -> Option<Self> {
        let (mut layout, _) = (Layout::default(), sys::create_private_dir(&user.secrets()));
        layout.set(resolve_links(scratch), Access::Write);
        layout.set(resolve_links(&user.secrets()), Access::Hidden);
        sys::can_confine().then_some(Self { layout, mounts: None, watch: None })
    }
}
