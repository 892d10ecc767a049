//! Lends a sandbox the repository's installed packages, with all that points at the project's own code turned to the
//! sandbox's copy. Otherwise its tests would pass or fail on code that it has not changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;
use bstr::ByteSlice;
use ues_core::{RepoPath, Tree};

use crate::files::{self, copy};
use crate::scan::byproducts;
use crate::{Workspace, sys};

/// Prints the folders that Python imports from, those of editable installs included.
const IMPORT_FOLDERS: &str = "import os, sys
found = [os.path.dirname(path) for name, module in list(sys.modules.items()) if name.startswith('__editable__')
         for path in getattr(module, 'MAPPING', {}).values()]
sys.stdout.buffer.write(b'\\n'.join(os.fsencode(os.path.realpath(path)) for path in sys.path[1:] + found))";

struct Mirror<'a> {
    root: &'a Path,
    sandbox: &'a Path,
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

impl Mirror<'_> {
    fn twin(&self, path: &Path) -> PathBuf {
        path.strip_prefix(self.root).map_or(path.to_owned(), |inside| self.sandbox.join(inside))
    }

    /// A real folder of links, so that a workspace's own packages can lead elsewhere and tools can keep their caches.
    fn node_modules(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(self.twin(folder))?;
        for entry in files::entries(folder).iter().filter(|entry| !byproducts::is_cache_folder(name(entry))) {
            let real = files::resolve_links(entry);
            let is_own = real.strip_prefix(self.root).is_ok_and(|it| !it.iter().any(|part| part == "node_modules"));
            match name(entry) {
                scope if scope.starts_with('@') || scope == ".bin" => self.node_modules(entry)?,
                // npm's record of what is installed would not be true of the links.
                ".package-lock.json" => {}
                _ => sys::symlink(if is_own { self.twin(&real) } else { real }, self.twin(entry))?,
            }
        }
        Ok(())
    }

    /// A copy of a small text file, with the repository's path in it replaced by the sandbox's.
    fn redirected(&self, file: &Path) -> Result<()> {
        let [root, sandbox] = [self.root, self.sandbox].map(|path| path.as_os_str().as_encoded_bytes());
        let mut text = fs::read(file)?;
        for next in [b"/", b"'", b"\"", b"\n", b"\r", b"\\"] {
            text = text.replace([root, next].concat(), [sandbox, next].concat());
        }
        let text = text.strip_suffix(root).map_or(text.clone(), |start| [start, sandbox].concat());
        fs::write(self.twin(file), text)?;
        Ok(sys::set_mode(&self.twin(file), sys::mode(&file.metadata()?))?)
    }

    /// A virtual environment of its own, whose packages are links and whose scripts and editable installs are copies.
    fn environment(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(self.twin(folder))?;
        let has_packages = name(folder) == "site-packages";
        for entry in &files::entries(folder) {
            let (name, meta) = (name(entry), entry.symlink_metadata()?);
            let points_at_code = if has_packages {
                name.ends_with(".pth") || name.ends_with(".egg-link") || name.starts_with("__editable__")
            } else {
                meta.len() < 64 << 10 && fs::read(entry).is_ok_and(|bytes| !bytes.contains(&0))
            };
            let is_frame = matches!(name, "bin" | "Scripts" | "lib" | "Lib" | "lib64" | "site-packages")
                || name.starts_with("python");
            match () {
                () if name == "__pycache__" => {}
                () if meta.is_file() && points_at_code => self.redirected(entry)?,
                () if meta.is_dir() && is_frame && !has_packages => self.environment(entry)?,
                // Python finds its environment by where its program is, and a relative link stays inside it.
                () if is_frame && !has_packages => copy(entry, &self.twin(entry))?,
                () => sys::symlink(entry, self.twin(entry))?,
            }
        }
        Ok(())
    }
}

/// Returns the folders that it has lent. `large` are the ignored paths that a snapshot leaves out.
pub fn share(root: &Path, sandbox: &Path, tree: &Tree, large: &BTreeSet<RepoPath>) -> Result<BTreeSet<RepoPath>> {
    let packages = tree.files().filter(|path| path.name() == "package.json").map(RepoPath::parent);
    let mut lent: BTreeSet<RepoPath> =
        packages.chain([RepoPath::default()]).map(|it| it.join("node_modules")).collect();
    lent.extend(large.iter().cloned().chain([".venv", "venv", "env"].map(RepoPath::new)));
    lent.retain(|path| {
        let (folder, twin) = (path.under(root), path.under(sandbox));
        let is_installed = path.name() == "node_modules" && folder.is_dir() || folder.join("pyvenv.cfg").is_file();
        is_installed && twin.symlink_metadata().is_err() && files::resolve_links(&twin).starts_with(sandbox)
    });
    let mirror = Mirror { root, sandbox };
    for path in &lent {
        let folder = path.under(root);
        if path.name() == "node_modules" { mirror.node_modules(&folder) } else { mirror.environment(&folder) }?;
    }
    Ok(lent)
}

/// For tools that are told of the repository's folders from outside it.
pub fn variables(root: &Path, sandbox: &Path, tree: &Tree, checks: &[String]) -> BTreeMap<String, String> {
    let (mirror, mut variables) = (Mirror { root, sandbox }, BTreeMap::new());
    let mut set = |name: &str, paths: Vec<PathBuf>| {
        let joined = std::env::join_paths(paths).ok().and_then(|it| it.into_string().ok());
        variables.extend(joined.filter(|it| !it.is_empty()).map(|value| (name.to_owned(), value)));
    };
    let inherited = |name: &str| -> Vec<PathBuf> {
        let value = std::env::var_os(name);
        let moved = |path: PathBuf| Some(mirror.twin(&path)).filter(|twin| twin.exists()).unwrap_or(path);
        value.iter().flat_map(std::env::split_paths).map(moved).collect()
    };
    ["NODE_PATH", "VIRTUAL_ENV"].into_iter().for_each(|name| set(name, inherited(name)));
    if tree.files().any(|path| path.extension() == "py") {
        let programs = checks
            .iter()
            .flat_map(|line| shlex::split(line))
            .flatten()
            .filter(|word| word.contains("py") || word.contains("bin/"));
        let beside = programs.filter_map(|word| {
            Some(which::which_in(word, std::env::var_os("PATH"), root).ok()?.with_file_name("python"))
        });
        // One inside the repository is lent to the sandbox, and is the repository's to write.
        let pythons: BTreeSet<PathBuf> =
            beside.chain(which::which(sys::PYTHON)).filter(|it| !it.starts_with(root)).collect();
        let ask = |python: &PathBuf| {
            Command::new(python).args(["-c", IMPORT_FOLDERS]).current_dir("/").stdin(Stdio::null()).output().ok()
        };
        let printed: String =
            pythons.iter().filter_map(ask).map(|it| format!("{}\n", String::from_utf8_lossy(&it.stdout))).collect();
        let own = printed.lines().map(Path::new).filter(|it| it.starts_with(root) && name(it) != "site-packages");
        set("PYTHONPATH", own.map(|folder| mirror.twin(folder)).chain(inherited("PYTHONPATH")).collect());
    }
    // Cargo goes by file times, and would take another tree's build in a shared folder for this one's.
    if tree.files().any(|path| path.name() == "Cargo.toml") {
        set("CARGO_TARGET_DIR", vec![sandbox.join(".ues-cache/target")]);
    }
    variables
}

/// Before an install for `manifest` in a sandbox, which would otherwise write through the links into the repository's.
pub fn return_packages(workspace: &Workspace, manifest: &RepoPath) -> Result<()> {
    if workspace.state_root() == workspace.root() || manifest.name() != "package.json" {
        return Ok(());
    }
    let mut lent = manifest.parent().and_above().map(|folder| workspace.path(&folder.join("node_modules")));
    Ok(lent.try_for_each(|folder| if folder.is_dir() { fs::remove_dir_all(folder) } else { Ok(()) })?)
}
