//! How likely a file is to be what a task is about, before reading the task.

use ues_core::RepoPath;
use ues_lang::{Language, is_documentation, is_test_support};

use crate::index::Record;

const SIDE_FOLDERS: &str = "example examples sample samples demo demos bench benches benchmark benchmarks doc docs vendor \
    _vendor vendored third_party extern dist generated fixtures locale locales testing";

/// Whether a file is an example, a copy of other people's code or the like, as seen from `focus`.
pub fn is_on_the_side(path: &RepoPath, focus: &RepoPath) -> bool {
    let mut folders = path.below(focus).unwrap_or(path.as_str()).rsplit('/').skip(1);
    folders.any(|folder| SIDE_FOLDERS.split_ascii_whitespace().any(|side| side == folder))
}

/// `focus` is the folder that the user is working in.
pub fn prior(record: &Record, focus: &RepoPath) -> f64 {
    let path = record.path.as_str();
    let is_code = Language::of(path).is_some() || ues_workspace::is_code(record.path.extension());
    let by_kind = match () {
        () if !record.is_indexed() => 0.0,
        () if record.path.name().contains("lock") && !is_code => 0.2,
        () if is_test_support(path) => 0.45,
        () if is_documentation(path) => 0.4,
        () if is_on_the_side(&record.path, focus) => {
            if is_code {
                0.49
            } else {
                0.3
            }
        }
        () if !is_code => 0.6,
        () => 1.0,
    };
    by_kind * if record.path.is_in(focus) { 1.0 } else { 0.5 }
}
