//! What tools leave behind. Untracked, these are outside the fingerprint even where no ignore rule names them.

pub const BYTECODE: &str = "__pycache__";

const CACHE_FOLDERS: &[&str] = &[
    BYTECODE,
    ".cache",
    ".dart_tool",
    ".gradle",
    ".hypothesis",
    ".mypy_cache",
    ".next",
    ".nox",
    ".nyc_output",
    ".parcel-cache",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".turbo",
    ".vite",
    ".vite-temp",
    ".vitest",
    "htmlcov",
];

/// A folder that holds one of these was made by a tool: Cargo's target, a virtual environment, a coverage report.
pub const MARKERS: &[&str] = &["CACHEDIR.TAG", "pyvenv.cfg", "lcov.info", "coverage-final.json"];

pub fn is_cache_folder(name: &str) -> bool {
    CACHE_FOLDERS.contains(&name) || name.starts_with(".ues-") || name.ends_with(".egg-info")
}

pub fn is_tool_folder(name: &str) -> bool {
    is_cache_folder(name) || name == "node_modules"
}

pub fn is_made_by_tool(name: &str, is_folder: bool) -> bool {
    if is_folder { is_tool_folder(name) } else { is_tool_file(name) }
}

pub fn is_marker(name: &str) -> bool {
    MARKERS.contains(&name)
}

pub fn is_tool_file(name: &str) -> bool {
    matches!(name, ".coverage" | ".eslintcache" | ".DS_Store" | "Thumbs.db" | "node_modules")
        || name.starts_with(".coverage.")
        || name.ends_with(".tsbuildinfo")
        || name.starts_with(crate::apply::STAGED)
}

/// Files that can change what a program does, so that a change to one is never dismissed as a by-product.
pub fn is_code(extension: &str) -> bool {
    const CODE: &[&str] = &["bat", "cmd", "dart", "kt", "ps1", "pth", "sh", "swift", "vue"];
    CODE.contains(&extension) || ues_lang::Language::with_extension(extension).is_some()
}
