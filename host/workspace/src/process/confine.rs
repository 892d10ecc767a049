//! What a check or a child's command may write.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::files::resolve_links;
use crate::{RealPath, UserDirs, Workspace, sys};

/// Where package managers and compilers keep their caches, below the home folder.
const HOME_CACHES: &[&str] = &[
    ".bun/install/cache",
    ".dart-tool",
    ".dotnet",
    ".gradle",
    ".local/share/pnpm/store",
    ".m2/repository",
    ".npm",
    ".nuget",
    ".pub-cache",
    ".yarn/berry",
];

/// The same, below the user's cache folder.
const XDG_CACHES: &[&str] =
    &["ccache", "go-build", "node", "node-gyp", "pip", "pnpm", "pypoetry", "sccache", "uv", "yarn"];

/// Variables that move such a cache.
const CACHE_VARIABLES: &[&str] = &[
    "CARGO_TARGET_DIR",
    "GOCACHE",
    "GOMODCACHE",
    "GRADLE_USER_HOME",
    "PIP_CACHE_DIR",
    "UV_CACHE_DIR",
    "npm_config_cache",
];

/// Cargo's downloads and their locks. Its `bin` and its config stay read-only.
const CARGO_CACHES: &[&str] = &["registry", "git", ".package-cache", ".package-cache-mutate", ".global-cache"];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Confinement {
    pub writable: Vec<PathBuf>,
    /// Never writable, even inside `writable`.
    pub protected: Vec<PathBuf>,
    /// Writable even inside `protected`: the copies that a view works in.
    pub own: Vec<PathBuf>,
    /// Neither readable nor writable.
    pub hidden: Vec<PathBuf>,
}

impl Confinement {
    /// Whether the kernel enforces confinement here.
    pub fn available() -> bool {
        sys::can_confine()
    }

    /// Lets a command write `scratch`, the build caches and `extra`. A view adds its own folders.
    pub fn new(workspace: &Workspace, scratch: &Path, extra: &[PathBuf]) -> Self {
        let user = workspace.user();
        let variable = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let xdg_cache = user.cache.parent().unwrap_or(&user.home);
        let cargo = variable("CARGO_HOME").unwrap_or_else(|| user.home.join(".cargo"));
        let go = variable("GOPATH").unwrap_or_else(|| user.home.join("go"));
        let mut writable = vec![go.join("pkg")];
        writable.extend(HOME_CACHES.iter().map(|cache| user.home.join(cache)));
        writable.extend(XDG_CACHES.iter().map(|cache| xdg_cache.join(cache)));
        writable.extend(CARGO_CACHES.iter().map(|cache| cargo.join(cache)));
        writable.extend(CACHE_VARIABLES.iter().filter_map(|name| variable(name)).filter(|path| path.is_absolute()));
        writable.extend_from_slice(extra);

        // A rule needs its folder to exist, and a confined tool could not create it on first use.
        let first_use = [
            ("go.mod", vec![variable("GOCACHE").unwrap_or(xdg_cache.join("go-build")), go.join("pkg")]),
            ("package.json", vec![user.home.join(".npm")]),
            ("uv.lock", vec![xdg_cache.join("uv")]),
            (
                "Cargo.toml",
                [cargo.join("registry"), cargo.join("git")].into_iter().chain(variable("CARGO_TARGET_DIR")).collect(),
            ),
        ];
        for (manifest, caches) in first_use {
            if has_manifest(&workspace.path(workspace.focus()), manifest, 2) {
                caches
                    .iter()
                    .filter(|cache| cache.is_absolute())
                    .for_each(|cache| drop(std::fs::create_dir_all(cache)));
            }
        }
        Self::only(user, scratch).allowing(writable.iter().filter_map(|path| path.real().ok()))
    }

    /// Lets a command write `scratch` and nothing else.
    pub fn only(user: &UserDirs, scratch: &Path) -> Self {
        let _ = sys::create_private_dir(&user.secrets());
        Self {
            writable: vec![resolve_links(scratch)],
            protected: [&user.state, &user.cache, &user.config].map(|path| resolve_links(path)).to_vec(),
            own: Vec::new(),
            hidden: vec![resolve_links(&user.secrets())],
        }
    }

    pub fn allowing(mut self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        self.writable.extend(paths);
        self
    }

    /// Tells the user how to widen the rules, if `output` reads like a write that they denied.
    pub fn explain_denial(workspace: &Workspace, output: &str) -> Option<String> {
        let denied = ["Permission denied", "permission denied", "EACCES"].iter().any(|sign| output.contains(sign));
        denied.then(|| {
            format!(
                "commands may write only their view of the project, $TMPDIR and build caches; to allow another folder, list it under \
                 `[confinement] writable` in {}",
                workspace.user().config.join("config.toml").display()
            )
        })
    }
}

fn has_manifest(folder: &Path, name: &str, depth: u8) -> bool {
    let inner = || {
        (std::fs::read_dir(folder).into_iter().flatten().flatten())
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()) && entry.file_name() != "node_modules")
            .any(|entry| has_manifest(&entry.path(), name, depth - 1))
    };
    folder.join(name).exists() || (depth > 0 && inner())
}
