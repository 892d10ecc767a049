//! What a toolchain needs of the user's account in order to work, and where it keeps credentials.

use std::collections::BTreeSet;
use std::path::Path;

use crate::{Stack, other_tools};

/// Each list is separated by white space. A place starts with `~` or with `$VARIABLE`, and counts only if it exists.
pub struct Habitat {
    /// The names of its variables, in upper case. A `*` at the end stands for any rest.
    pub variables: &'static str,
    /// What some of those stand for when they are not set.
    pub defaults: &'static [(&'static str, &'static str)],
    /// Where it is installed.
    pub programs: &'static str,
    /// The packages that it has fetched.
    pub packages: &'static str,
    /// What it has compiled, named by its inputs, and so fit to be shared.
    pub builds: &'static str,
    /// Those of the last two that it cannot work without, and makes on its first use.
    pub essential: &'static str,
    /// The environment that an install writes, outside the project.
    pub environments: &'static str,
    /// Files that it reads, and that may also hold a credential.
    pub settings: &'static str,
    pub credentials: &'static str,
    /// Variables that make it use what it has, and not ask the network first.
    pub offline: &'static [(&'static str, &'static str)],
    /// What it then says if it lacks something.
    pub offline_signs: &'static [&'static str],
}

impl Habitat {
    pub(crate) const NONE: Self = Self {
        variables: "",
        defaults: &[],
        programs: "",
        packages: "",
        builds: "",
        essential: "",
        environments: "",
        settings: "",
        credentials: "",
        offline: &[],
        offline_signs: &[],
    };

    /// A project's checks may call any tool, whatever its own stack.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        Stack::all().map(|(_, toolchain)| &toolchain.habitat).chain([&other_tools::HABITAT])
    }

    /// One list of them all.
    pub fn listed(list: fn(&Self) -> &'static str) -> impl Iterator<Item = &'static str> {
        Self::all().flat_map(move |habitat| list(habitat).split_whitespace())
    }

    /// Those of the stacks that have a manifest among `names`.
    pub fn of<'a>(names: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'static Self> {
        let manifests: BTreeSet<&str> = Stack::all().flat_map(|(_, it)| it.manifests).copied().collect();
        let found: BTreeSet<&str> = names.filter_map(|name| manifests.get(name).copied()).collect();
        let used = Stack::all().filter(move |(_, it)| it.manifests.iter().any(|name| found.contains(name)));
        used.map(|(_, toolchain)| &toolchain.habitat)
    }
}

/// The names under which a project keeps its installed packages. Any of them may be a link to a shared folder.
pub const INSTALL_FOLDERS: [&str; 3] = ["node_modules", ".venv", "venv"];

/// The whole folder of installed packages that `path` is part of. One package is of no use without the others.
pub fn installation(path: &Path) -> Option<&Path> {
    let is_environment = |folder: &Path| ["pyvenv.cfg", "conda-meta"].iter().any(|mark| folder.join(mark).exists());
    path.ancestors().filter(|folder| folder.ends_with("node_modules") || is_environment(folder)).last()
}
