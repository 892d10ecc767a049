//! Results that a `test-runner` component has read, and the files that it reads them from.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::time::Duration;

use anyhow::Result;
use ues_core::{RepoPath, Status, TestId};

use super::{Place, Report};

/// The formats that many runners share, each with a built-in component.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Tap,
    Junit,
}

#[derive(Debug, Clone, Default)]
pub struct Told {
    pub tests: Vec<ToldTest>,
    pub is_complete: bool,
}

#[derive(Debug, Clone)]
pub struct ToldTest {
    pub file: Option<String>,
    pub class: Option<String>,
    pub name: String,
    pub status: Status,
    pub message: String,
}

pub type Reading<'a, T> = Pin<Box<dyn Future<Output = Result<Option<T>>> + 'a>>;

pub trait Readers {
    /// What the built-in reader of a format makes of a `report` file, or without one, of the `output`.
    fn built_in<'a>(&'a self, format: Format, output: &'a str, report: Option<&'a Path>) -> Reading<'a, Told>;

    /// What the first of the user's own that knows the run makes of it, with that one's name.
    fn chosen<'a>(&'a self, output: &'a str, place: &'a Place<'a>) -> Reading<'a, (String, Told)>;
}

impl Report {
    /// Tests that name no file are in `within`.
    pub(crate) fn told<'a>(all: impl IntoIterator<Item = &'a Told>, within: Option<&RepoPath>, place: &Place) -> Self {
        let (mut report, mut classes) = (Self::finished(), HashMap::new());
        for told in all {
            report.complete &= told.is_complete;
            for ToldTest { file, class, name, status, message } in &told.tests {
                let of_class = |class| classes.entry(class).or_insert_with(|| place.file_of_class(class)).clone();
                let file = file.as_ref().and_then(|file| place.file(file)).or(within.cloned());
                let file = file.or_else(|| class.as_deref().and_then(of_class));
                let (name, status) = match class.as_deref() {
                    Some(class) if name.is_empty() => (TestId::set_up(class), *status),
                    None if name.is_empty() && !status.is_red() => continue,
                    None if name.is_empty() => (String::new(), Status::Broken),
                    None | Some("") => (name.clone(), *status),
                    Some(class) => (format!("{class}.{name}"), *status),
                };
                report.add(TestId { file, name }, status, message);
            }
        }
        report
    }

    /// Of a component that is not ours. Its word adds to the exit status, and never stands against it.
    pub(super) fn hearsay((name, told): &(String, Told), succeeded: bool, place: &Place) -> Self {
        let mut report = Self::told([told], None, place);
        let is_green = report.complete && report.results.red().next().is_none();
        let command = place.check.label();
        if succeeded && !is_green {
            report = Self::finished();
            report.results.add(TestId::default(), Status::Passed, "");
            report.results.doubt =
                Some(format!("`{command}` succeeds, but `{name}` says that its tests failed or did not finish"));
        } else if !succeeded {
            report.results.doubt =
                Some(format!("`{command}` still fails, and only `{name}` says which of its tests do"));
        }
        report
    }
}

impl Place<'_> {
    /// All of its tool's reports as one. `None` if there are none.
    pub(crate) fn reported(&self) -> Option<Report> {
        (!self.told.is_empty()).then(|| Report::told(self.told.iter().map(|(_, told)| told), None, self))
    }

    /// The files that match `glob` from the check's folder, and that this run wrote.
    pub fn written(&self, glob: &str) -> Vec<PathBuf> {
        let Ok(matcher) = globset::Glob::new(glob).map(|it| it.compile_matcher()) else { return Vec::new() };
        // File times lag the clock by up to a tick.
        let is_new = |file: &PathBuf| {
            let meta = fs::symlink_metadata(file).ok().filter(fs::Metadata::is_file);
            meta.and_then(|meta| meta.modified().ok())
                .is_some_and(|time| time + Duration::from_millis(10) >= self.started)
        };
        let dir = self.check.dir.under(self.files);
        let mut files = files_in(&dir, "", 8);
        files.retain(|file| file.strip_prefix(&dir).is_ok_and(|path| matcher.is_match(path)) && is_new(file));
        files
    }
}

/// By name.
pub(crate) fn files_in(folder: &Path, extension: &str, depth: u8) -> Vec<PathBuf> {
    let inner = |entry: fs::DirEntry| match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
        true if depth == 0 || matches!(entry.file_name().to_str(), Some("node_modules" | ".git")) => Vec::new(),
        true => files_in(&entry.path(), extension, depth - 1),
        false => Vec::from_iter(
            Some(entry.path()).filter(|path| extension.is_empty() || path.extension() == Some(extension.as_ref())),
        ),
    };
    let mut files: Vec<PathBuf> = fs::read_dir(folder).into_iter().flatten().flatten().flat_map(inner).collect();
    files.sort();
    files
}
