//! Python environments outside a project, which find its code by an absolute path.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ues_core::{Tree, text};

/// Where a virtual environment keeps its programs.
pub const VENV_PROGRAMS: &str = if cfg!(windows) { "Scripts" } else { "bin" };
/// On Windows, `python3` is usually a stub that opens the Microsoft Store.
pub const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// Prints the folders that Python imports from, those of editable installs included.
const IMPORT_FOLDERS: &str = "import os, sys
found = [os.path.dirname(path) for name, module in list(sys.modules.items()) if name.startswith('__editable__')
         for path in getattr(module, 'MAPPING', {}).values()]
sys.stdout.buffer.write(b'\\n'.join(os.fsencode(os.path.realpath(path)) for path in sys.path[1:] + found))";

fn printed(command: &mut Command) -> Option<String> {
    let output = command.stdin(Stdio::null()).output().ok().filter(|output| output.status.success())?;
    Some(text::decode(&output.stdout).trim().to_owned())
}

/// Poetry finds a project's environment by the project's path, and would make an empty one for a copy.
fn of_poetry(root: &Path, tree: &Tree) -> Option<PathBuf> {
    let lock = tree.files().filter(|path| path.name() == "poetry.lock").min_by_key(|path| path.as_str().len())?;
    let poetry = which::which("poetry").ok().filter(|program| !program.starts_with(root))?;
    let mut ask = Command::new(poetry);
    // A project can bring plugins of its own, and this does not run in a view.
    ask.args(["--no-plugins", "env", "info", "--path"]).current_dir(lock.parent().under(root));
    printed(&mut ask).map(PathBuf::from).filter(|folder| folder.is_dir() && !folder.starts_with(root))
}

pub fn variables(root: &Path, copy: &Path, tree: &Tree, commands: &[String]) -> BTreeMap<String, String> {
    if !tree.files().any(|path| path.extension() == "py") {
        return BTreeMap::new();
    }
    let poetry = of_poetry(root, tree);
    let words = commands.iter().flat_map(|line| shlex::split(line)).flatten();
    let beside = words
        .filter(|word| word.contains("py") || word.contains("bin/"))
        .filter_map(|word| Some(which::which_in(word, std::env::var_os("PATH"), root).ok()?.with_file_name("python")));
    // One inside the project is copied along with it.
    let pythons: BTreeSet<PathBuf> = (beside.chain(which::which(PYTHON)))
        .chain(poetry.iter().map(|folder| folder.join(VENV_PROGRAMS).join("python")))
        .filter(|python| !python.starts_with(root))
        .collect();
    let ask = |python| printed(Command::new(python).args(["-c", IMPORT_FOLDERS]).current_dir("/"));
    let folders: Vec<String> = pythons.iter().filter_map(ask).collect();
    let own = folders.iter().flat_map(|it| it.lines()).filter_map(|it| Path::new(it).strip_prefix(root).ok());
    let own = own.filter(|inside| !inside.ends_with("site-packages")).map(|inside| copy.join(inside));
    let values = [("PYTHONPATH", std::env::join_paths(own).ok()), ("VIRTUAL_ENV", poetry.map(PathBuf::into_os_string))];
    let given = |(name, value): (&str, Option<std::ffi::OsString>)| Some((name.to_owned(), value?.into_string().ok()?));
    values.into_iter().filter_map(given).filter(|(_, value)| !value.is_empty()).collect()
}

/// The environment that the user has activated, unless the project has one of the same name, which is then the same or
/// is its copy.
pub fn activated(root: &Path) -> Option<std::path::PathBuf> {
    let is_chosen = std::env::var("CONDA_DEFAULT_ENV").is_ok_and(|name| name != "base");
    let named = std::env::var_os("VIRTUAL_ENV").or(std::env::var_os("CONDA_PREFIX").filter(|_| is_chosen));
    let is_own = |folder: &Path| folder.file_name().is_some_and(|name| root.join(name).join("pyvenv.cfg").exists());
    named.map(Into::into).filter(|folder: &std::path::PathBuf| folder.join(VENV_PROGRAMS).is_dir() && !is_own(folder))
}
