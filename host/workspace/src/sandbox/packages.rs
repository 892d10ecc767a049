//! Lends a sandbox the repository's installed packages, with all that points at the project's own code turned to the
//! sandbox's copy. Otherwise its tests would pass or fail on code that it has not changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use ues_core::{RepoPath, Tree};
use ues_lang::relocation;

use crate::files::{self, copy};
use crate::scan::byproducts;
use crate::{View, Workspace, sys};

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
        fs::write(self.twin(file), files::relocated(&fs::read(file)?, self.root, self.sandbox))?;
        Ok(sys::set_mode(&self.twin(file), sys::mode(&file.metadata()?))?)
    }

    /// A virtual environment of its own, whose packages are links and whose scripts and editable installs are copies.
    fn environment(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(self.twin(folder))?;
        let has_packages = name(folder) == "site-packages";
        for entry in &files::entries(folder) {
            let (name, meta) = (name(entry), entry.symlink_metadata()?);
            let points_at_code = if has_packages {
                relocation::names_project(&RepoPath::new(name))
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

/// Returns the folders that it has lent. `large` are the ignored paths that are too large to list.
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
    let mut variables = relocation::variables(root, sandbox, tree, checks);
    for name in relocation::SEARCH_PATHS {
        let moved =
            |path: PathBuf| Some(Mirror { root, sandbox }.twin(&path)).filter(|twin| twin.exists()).unwrap_or(path);
        let given =
            std::env::var_os(name).and_then(|it| std::env::join_paths(std::env::split_paths(&it).map(moved)).ok());
        let value = variables.get(name).map(|own| relocation::combined(name, own, given.clone())).or(given);
        variables.extend(value.and_then(|it| it.into_string().ok()).map(|value| (name.to_owned(), value)));
    }
    // A build tool goes by file times, and would take another tree's build in a shared folder for this one's.
    for name in relocation::output_variables(tree) {
        variables.insert(name.into(), sandbox.join(".ues-cache/target").to_string_lossy().into_owned());
    }
    variables
}

/// Before an install for `manifest` in the view of a sandbox, which would otherwise write through the links into the
/// repository's packages.
pub fn return_packages(workspace: &Workspace, view: &View, manifest: &RepoPath) -> Result<()> {
    if workspace.state_root() == workspace.root() || manifest.name() != "package.json" {
        return Ok(());
    }
    let lent = manifest.parent().and_above().map(|folder| folder.join("node_modules"));
    let mut lent = lent.filter(|path| crate::disk::obstacle(view.files(), path).is_none());
    Ok(lent.try_for_each(|path| files::remove_all(&path.under(view.files())))?)
}
