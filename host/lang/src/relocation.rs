//! What a project's tools need in order to use a copy of it in another folder, and not the original.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use ues_core::{RepoPath, Tree};

use crate::python;

/// The variables that say where code is looked for.
pub const SEARCH_PATHS: [&str; 3] = ["NODE_PATH", "PYTHONPATH", "VIRTUAL_ENV"];

/// Whether an ignored file is of a kind in which an install or a build writes the project's absolute path.
pub fn names_project(path: &RepoPath) -> bool {
    let name = path.name();
    matches!(path.parent().name(), "bin" | ".bin" | "Scripts")
        || matches!(path.extension(), "pth" | "egg-link" | "cmake" | "make" | "ninja")
        || matches!(name, "CMakeCache.txt" | "Makefile" | "Makefile2" | "pyvenv.cfg")
        || name.starts_with("__editable__")
}

/// The variables that can move this project's build output out of its folder.
pub fn output_variables(tree: &Tree) -> impl Iterator<Item = &'static str> + use<> {
    tree.files().any(|path| path.name() == "Cargo.toml").then_some("CARGO_TARGET_DIR").into_iter()
}

/// For the tools outside the project that have been told of its folders. `commands` are those that will run.
pub fn variables(root: &Path, copy: &Path, tree: &Tree, commands: &[String]) -> BTreeMap<String, String> {
    python::environment::variables(root, copy, tree, commands)
}

/// One of those variables, for a command that is `given` a value of its own.
pub fn combined(name: &str, value: &str, given: Option<OsString>) -> OsString {
    let given = given.filter(|given| name.ends_with("PATH") && !given.is_empty());
    let all = std::env::split_paths(value).chain(given.iter().flat_map(std::env::split_paths));
    std::env::join_paths(all).unwrap_or_else(|_| value.into())
}

/// For the tools that take no notice of `TMPDIR`.
pub fn temp_variables(temp: &Path) -> Vec<(String, OsString)> {
    let given = std::env::var("JAVA_TOOL_OPTIONS").unwrap_or_default();
    let options = format!("{given} -XX:-UsePerfData \"-Djava.io.tmpdir={}\"", temp.display());
    vec![("JAVA_TOOL_OPTIONS".into(), options.trim_start().into())]
}
