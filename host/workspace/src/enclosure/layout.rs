//! What a command may do at each place of the file system. The rule for the nearest folder above a path counts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    Hidden,
    /// Starts empty, and keeps what is written to itself. Hidden where nothing can be mounted.
    Private,
    /// A file that reads as this one does. Hidden where nothing can be mounted.
    StandIn(PathBuf),
    /// A link to this, which a private folder keeps.
    Link(PathBuf),
    Read,
    /// Readable, and its sockets can be connected to.
    Connect,
    /// Readable, and keeps what is written to itself. Writable where nothing can be mounted.
    Layered,
    Write,
}

impl Access {
    pub fn shows(&self) -> bool {
        matches!(self, Self::Read | Self::Connect | Self::Layered | Self::Write)
    }

    /// Whether a command can write here, to the real place or to one of its own.
    pub fn takes_writes(&self, is_mounted: bool) -> bool {
        matches!(self, Self::Layered | Self::Write) || is_mounted && *self == Self::Private
    }

    pub fn connects(&self, is_mounted: bool) -> bool {
        self.takes_writes(is_mounted) || *self == Self::Connect
    }
}

/// Its paths lead through no link.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Layout(BTreeMap<PathBuf, Access>);

impl Default for Layout {
    fn default() -> Self {
        Self(BTreeMap::from([("/".into(), Access::Read)]))
    }
}

impl Layout {
    /// Replaces an earlier rule for the same path. A path that is not UTF-8 keeps the rule of its folder.
    pub fn set(&mut self, path: PathBuf, access: Access) {
        if path.to_str().is_some() {
            self.0.insert(path, access);
        }
    }

    /// Lets a path be read, unless it can be already.
    pub fn show(&mut self, path: PathBuf) {
        if !self.at(&path).1.shows() {
            self.set(path, Access::Read);
        }
    }

    /// Hides a path, unless it is hidden already.
    pub fn hide(&mut self, path: PathBuf) {
        if self.at(&path).1.shows() {
            self.set(path, Access::Hidden);
        }
    }

    /// Gives all of a folder one rule.
    pub fn reset(&mut self, folder: PathBuf, access: Access) {
        self.0.retain(|path, _| !path.starts_with(&folder));
        self.set(folder, access);
    }

    /// The rule for a path, with the place that it is for.
    pub fn at(&self, path: &Path) -> (&Path, &Access) {
        let found = path.ancestors().find_map(|folder| self.0.get_key_value(folder));
        found.map_or((Path::new("/"), &Access::Read), |(place, access)| (place, access))
    }

    /// A folder's rule comes before those for what is in it.
    pub fn rules(&self) -> impl Iterator<Item = (&PathBuf, &Access)> + Clone {
        self.0.iter()
    }
}
