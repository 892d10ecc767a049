//! How each test runner is started so that it reports every test, and how that report is read.

mod junit;
mod recognise;
mod shim;
mod tap;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
pub use recognise::recognise;
use ues_core::{RepoPath, Results, Tree};
use url::Url;

pub use crate::shell::{quote, steps};
use crate::{Check, Language, Scope, is_test_file};

const SHIMS: [(&str, &str); 5] = [
    ("ues_tests.py", include_str!("../../shims/ues_tests.py")),
    ("node-reporter.mjs", include_str!("../../shims/node-reporter.mjs")),
    ("mocha-reporter.cjs", include_str!("../../shims/mocha-reporter.cjs")),
    ("node-trace.cjs", include_str!("../../shims/node-trace.cjs")),
    ("node-watch.cjs", include_str!("../../shims/node-watch.cjs")),
];

/// How a new test has to be written for a runner to find it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Harness {
    Python,
    NodeTest,
    Vitest,
    /// `it` needs no import.
    Globals,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Format {
    /// Only the exit status is known, unless the output turns out to be TAP.
    Opaque,
    Pytest,
    Unittest,
    /// The unittest runner, on every test file that the tree has at the time.
    UnittestFiles,
    NodeTest,
    Jest,
    Vitest,
    Mocha,
    Tap,
    Cargo,
    Go,
    /// A glob for the report files.
    Junit(String),
}

/// A command line, cut where our own options and the chosen files go. Each part is shell text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Runner {
    pub format: Format,
    /// Up to and including the runner's name.
    pub head: String,
    pub options: String,
    /// The test files or patterns that the line names.
    pub paths: String,
    /// A user's own selection is never narrowed or widened.
    pub fixed: bool,
}

/// What reading a run's results needs to know.
pub struct Place<'a> {
    /// The project's root, as the check sees it.
    pub root: &'a Path,
    /// The same folder, as the host reaches it.
    pub files: &'a Path,
    pub dir: &'a RepoPath,
    pub tree: &'a Tree,
    /// A fresh folder that the run may write.
    pub reports: &'a Path,
    pub started: SystemTime,
}

impl Place<'_> {
    pub(crate) fn report(&self) -> PathBuf {
        self.reports.join("report")
    }

    pub(crate) fn file(&self, path: &str) -> Option<RepoPath> {
        RepoPath::within(self.root, &self.dir.under(self.root).join(path))
    }
}

/// A runner's report.
#[derive(Default)]
pub struct Report {
    pub results: Results,
    /// Whether the runner got to its end.
    pub complete: bool,
    /// Whether what stopped it is that the code did not compile.
    pub broken: bool,
    /// The output for people, where the raw output is for machines.
    pub readable: Option<String>,
}

pub fn write_shims(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    SHIMS.iter().try_for_each(|(name, text)| Ok(fs::write(folder.join(name), text)?))
}

/// For the fuzzer: takes `text` for each runner's output, for its report, and for the line that starts it.
pub fn read_in_every_format(text: &str) {
    let Ok(folder) = tempfile::tempdir() else { return };
    let (root, dir, tree) = (folder.path(), &RepoPath::default(), &Tree::default());
    let place = Place { root, files: root, dir, tree, reports: root, started: SystemTime::UNIX_EPOCH };
    let _ = fs::write(place.report(), text);
    for format in [Format::Tap, Format::Cargo, Format::Go, Format::Jest, Format::Pytest, Format::Junit("report".into())]
    {
        Runner::new(format, "").read(text, &place);
    }
    crate::readiness::lack(text, tree);
    steps(text).into_iter().for_each(|step| drop(recognise(step, "python")));
}

impl Runner {
    pub fn new(format: Format, head: impl Into<String>) -> Self {
        Self { format, head: head.into(), options: String::new(), paths: String::new(), fixed: false }
    }

    pub fn can_narrow(&self) -> bool {
        use Format::{Go, Jest, Mocha, NodeTest, Pytest, UnittestFiles, Vitest};
        !self.fixed && matches!(self.format, Pytest | UnittestFiles | NodeTest | Jest | Vitest | Mocha | Go)
    }

    pub fn selects(&self, file: &RepoPath) -> bool {
        let language = Language::of(file.as_str());
        is_test_file(file.as_str())
            && match self.format {
                Format::Pytest | Format::Unittest | Format::UnittestFiles => language == Some(Language::Python),
                Format::Go => language == Some(Language::Go),
                Format::Cargo => language == Some(Language::Rust),
                Format::Opaque | Format::Junit(_) => true,
                _ => language.is_some_and(Language::is_node),
            }
    }

    pub fn harness(&self) -> Option<Harness> {
        match self.format {
            Format::Pytest | Format::Unittest | Format::UnittestFiles => Some(Harness::Python),
            Format::NodeTest => Some(Harness::NodeTest),
            Format::Vitest => Some(Harness::Vitest),
            Format::Jest | Format::Mocha => Some(Harness::Globals),
            _ => None,
        }
    }

    pub fn can_trace(&self) -> bool {
        use Format::{Mocha, NodeTest, Pytest, Tap, Unittest, UnittestFiles};
        matches!(self.format, Pytest | Unittest | UnittestFiles | NodeTest | Mocha | Tap)
    }

    pub fn is_node(&self) -> bool {
        matches!(self.format, Format::NodeTest | Format::Jest | Format::Vitest | Format::Mocha | Format::Tap)
    }

    /// The shell line that runs `scope` of `check` and writes a report.
    pub fn line(&self, check: &Check, scope: &Scope, place: &Place, shims: &Path) -> String {
        let path = |path: PathBuf| quote(&path.to_string_lossy());
        let (report, shim) = (path(place.report()), |name: &str| path(shims.join(name)));
        let relative = |file: &RepoPath| quote(&format!("./{}", file.below(&check.dir).unwrap_or_default()));
        let paths = match (scope, &self.format) {
            (Scope::Files(files), Format::Go) => files
                .iter()
                .map(|file| relative(&file.parent()))
                .collect::<std::collections::BTreeSet<_>>()
                .into_iter()
                .collect::<Vec<_>>()
                .join(" "),
            (Scope::Files(files), _) => files.iter().map(relative).collect::<Vec<_>>().join(" "),
            (Scope::All, Format::UnittestFiles) => {
                place.tree.files().filter(|file| check.owns(file)).map(relative).collect::<Vec<_>>().join(" ")
            }
            (Scope::All, _) => self.paths.clone(),
        };
        let Self { head, options, .. } = self;
        match &self.format {
            Format::Opaque | Format::Junit(_) | Format::Tap => {
                format!("{head} {options} {paths}").trim_end().to_owned()
            }
            Format::Pytest => {
                let ignored =
                    check.excluded.iter().map(|inner| format!(" --ignore={}", relative(inner))).collect::<String>();
                format!("{head} {} {report} pytest {options}{ignored} {paths}", shim("ues_tests.py"))
            }
            Format::Unittest => format!("{head} {} {report} unittest {options} {paths}", shim("ues_tests.py")),
            Format::UnittestFiles => format!("{head} {} {report} files {paths}", shim("ues_tests.py")),
            Format::NodeTest => format!(
                "{head} --test --test-reporter=spec --test-reporter-destination=stdout --test-reporter={} --test-reporter-destination={report} {options} {paths}",
                // Node would take a drive letter for a URL's scheme.
                quote(Url::from_file_path(shims.join("node-reporter.mjs")).as_ref().map_or("", Url::as_str))
            ),
            Format::Jest => {
                let by_path = if *scope == Scope::All { "" } else { "--runTestsByPath" };
                format!(
                    "{head} {paths} {options} {by_path} --ci --watchAll=false --forceExit --coverage=false --passWithNoTests --json --outputFile={report}"
                )
            }
            Format::Vitest => format!(
                "{head} run {paths} {options} --coverage.enabled=false --passWithNoTests --reporter=default --reporter=json --outputFile.json={report}"
            ),
            Format::Mocha => format!(
                "export UES_REPORT={report}; {head} {options} --reporter {} {paths}",
                shim("mocha-reporter.cjs")
            ),
            Format::Cargo => format!("{head} --no-fail-fast {options} {paths}"),
            Format::Go => format!("{head} -json -count=1 {options} {paths}"),
        }
    }

    /// `None` when the run said nothing of single tests, so that only its exit status counts.
    pub fn read(&self, output: &str, place: &Place) -> Option<Report> {
        let mut report = match &self.format {
            Format::Opaque | Format::Tap => tap::read(output)?,
            Format::Junit(glob) => junit::read(glob, place)?,
            Format::Jest | Format::Vitest => crate::javascript::jest::read(place),
            Format::Cargo => crate::rust::cargo_test::read(output),
            Format::Go => crate::go::go_test::read(output, place),
            _ => shim::read(place),
        };
        report.results.ran.extend(shim::traced(place));
        report
            .results
            .patched
            .extend(fs::read_to_string(place.reports.join("patched")).unwrap_or_default().lines().map(String::from));
        Some(report)
    }
}
