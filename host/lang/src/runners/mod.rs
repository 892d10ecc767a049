//! Learns each test's result from a command that runs as it is written: by a plugin that the environment names, from a
//! report file, or from what the runner prints. Every way is open for every command, so `make test` is read as well as
//! `pytest` is.

pub(crate) mod findings;
mod harness;
mod launch;
mod shim;
mod told;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::task::{Context, Poll, Waker};
use std::time::SystemTime;

use anyhow::Result;
use ues_core::{RepoPath, Results, Status, TestId, Tree};

pub use self::harness::{Harness, NewTest};
pub(crate) use self::launch::Set;
pub use self::launch::{Launch, write_shims};
pub use self::shim::running_test;
pub(crate) use self::told::files_in;
pub use self::told::{Format, Readers, Reading, Told, ToldTest};
pub use crate::shell::{quote, steps};
use crate::{Check, CheckKind, Language, Scope, Stack, is_test_file};

type FindReports = fn(&str, &Place) -> Vec<PathBuf>;

/// One test runner, or several that are reached in one way.
pub(crate) struct Tool {
    /// Each is some words of a command that runs it: a program, and what has to follow somewhere.
    pub calls: &'static [&'static str],
    /// Whether a language's tests are its own.
    pub runs: fn(Language) -> bool,
    /// Whether it can be kept to some test files.
    pub selects: bool,
    /// Whether it can say which lines each test runs.
    pub traces: bool,
    pub harness: Option<Harness>,
    /// Options that make it stop at a failure, and that nothing outside the command can undo.
    pub stops: &'static [&'static str],
    /// Files for it to load, by name. `@` in one stands for their folder.
    pub shims: &'static [(&'static str, &'static str)],
    pub variables: fn(&Place) -> Vec<Set>,
    /// A program, with shell text that mends its arguments or variables before it starts.
    pub wrappers: &'static [(&'static str, &'static str)],
    /// The files in which it has reported, which `read` then finds in `Place::told`.
    pub reports: (Format, FindReports),
    /// `None` if it has not run. Those that write to `$UES_REPORT` need no reader.
    pub read: fn(&str, &Place) -> Option<Report>,
}

impl Tool {
    pub const PLAIN: Self = Self {
        calls: &[],
        runs: |_| true,
        selects: false,
        traces: false,
        harness: None,
        stops: &[],
        shims: &[],
        variables: |_| Vec::new(),
        wrappers: &[],
        reports: (Format::Junit, |_, _| Vec::new()),
        read: |_, _| None,
    };

    fn all() -> impl Iterator<Item = &'static Self> {
        Stack::all().flat_map(|(_, toolchain)| toolchain.tools)
    }

    /// What follows the words that call it, if `step` does.
    fn arguments_in<'a>(&self, step: &'a str) -> Option<Vec<&'a str>> {
        let name = |word: &'a str| {
            word.trim_matches(['\'', '"']).rsplit(['/', '\\']).next().unwrap_or(word).trim_end_matches(".exe")
        };
        let is_said = |step: &&str| !step.starts_with("echo ");
        self.calls.iter().filter(|_| is_said(&step)).find_map(|call| {
            let mut words = step.split_whitespace();
            call.split(' ').all(|wanted| words.any(|word| name(word) == wanted)).then(|| words.collect())
        })
    }
}

/// What is known of a check's command before it runs.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Runner {
    /// Its commands, with each script or rule that it calls spelt out. They are read, and never run.
    pub steps: Vec<String>,
    /// A glob for the JUnit files that it writes, which then are all that is read.
    pub junit: Option<String>,
    /// A user's own selection is never narrowed or widened.
    pub fixed: bool,
}

/// One run of a check.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    /// The project's root, as the check sees it.
    pub root: &'a Path,
    /// The same folder, as the host reaches it.
    pub files: &'a Path,
    pub check: &'a Check,
    pub scope: &'a Scope,
    /// Tests that have ended an earlier try, and are left out so that the rest can run.
    pub skipped: &'a [TestId],
    pub tree: &'a Tree,
    pub shims: &'a Path,
    /// A fresh folder that the run may write.
    pub reports: &'a Path,
    pub started: SystemTime,
    /// Whether the lines that each test runs are recorded.
    pub traces: bool,
    /// Empty but for a tool's `read`.
    pub told: &'a [(PathBuf, Told)],
}

impl Place<'_> {
    pub fn report(&self) -> PathBuf {
        self.reports.join("report")
    }

    pub(crate) fn file(&self, path: &str) -> Option<RepoPath> {
        RepoPath::within(self.root, &self.check.dir.under(self.root).join(path))
    }

    pub(crate) fn text(&self, path: &RepoPath) -> String {
        ues_core::text::decode(&fs::read(path.under(self.files)).unwrap_or_default())
    }

    /// The test file that is named after a class, if there is just one.
    pub(crate) fn file_of_class(&self, class: &str) -> Option<RepoPath> {
        let outer = class.split(['$', '+']).next().unwrap_or(class).replace(['.', '\\'], "/");
        let name = outer.rsplit('/').next()?;
        let named: Vec<&RepoPath> =
            self.tree.files().filter(|file| file.stem() == name && is_test_file(file.as_str())).collect();
        let exact = named.iter().filter(|file| named.len() == 1 || file.as_str().contains(&format!("/{outer}.")));
        Some(Vec::from_iter(exact)).filter(|exact| exact.len() == 1).map(|exact| (*exact[0]).clone())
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
    /// The tests in which it crashed or was ended, if it can be run again without them.
    pub stopped_in: Vec<TestId>,
    /// Whether that next run reports them as failed. It knows the file that declares each, which this one may not.
    pub fails_what_it_skips: bool,
    /// How many suites it is of, if more than one.
    suites: usize,
    titles: BTreeMap<TestId, usize>,
}

impl Report {
    pub fn finished() -> Self {
        Self { complete: true, ..Self::default() }
    }

    /// Of tests that share a title, each counts by itself, so that one red one does not hide the next.
    pub(crate) fn add(&mut self, id: TestId, status: Status, message: &str) {
        let number = *self.titles.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1);
        let is_test = !id.name.is_empty() && id.set_up_of().is_none();
        let name = if number > 1 && is_test { format!("{}[#{number}]", id.name) } else { id.name };
        self.results.add(TestId { name, ..id }, status, message);
    }

    fn join(mut self, other: Self) -> Self {
        self.results.merge(&other.results);
        self.results.ran.extend(other.results.ran);
        self.stopped_in.extend(other.stopped_in);
        let suites = self.suites.max(1) + other.suites.max(1);
        Self { complete: self.complete && other.complete, broken: self.broken || other.broken, suites, ..self }
    }
}

/// For the fuzzer: takes `text` for each runner's output, for its report, and for the line that starts it.
pub fn read_in_every_format(text: &str) {
    let Ok(folder) = tempfile::tempdir() else { return };
    for name in ["report", "report.xml", "report.trx"] {
        let _ = fs::write(folder.path().join(name), text);
    }
    for kind in [CheckKind::Test, CheckKind::Lint] {
        sample(folder.path(), kind, text, |place| read_unaided(text, place));
    }
    crate::readiness::lack(text, &Tree::default());
}

/// Takes each report for one of no tests.
struct Unaided;

impl Readers for Unaided {
    fn built_in<'a>(&'a self, _: Format, _: &'a str, report: Option<&'a Path>) -> Reading<'a, Told> {
        Box::pin(std::future::ready(Ok(report.map(|_| Told { tests: Vec::new(), is_complete: true }))))
    }

    fn chosen<'a>(&'a self, _: &'a str, _: &'a Place<'a>) -> Reading<'a, (String, Told)> {
        Box::pin(std::future::ready(Ok(None)))
    }
}

/// What the host makes of a failed run without any component.
fn read_unaided(output: &str, place: &Place) -> Option<Report> {
    let read = std::pin::pin!(place.check.runner.read(output, false, place, &Unaided));
    if let Poll::Ready(Ok(report)) = read.poll(&mut Context::from_waker(Waker::noop())) { report } else { None }
}

async fn told(format: Format, files: Vec<PathBuf>, readers: &dyn Readers) -> Result<Vec<(PathBuf, Told)>> {
    let mut all = Vec::new();
    for file in files {
        all.extend(readers.built_in(format, "", Some(&file)).await?.map(|told| (file, told)));
    }
    Ok(all)
}

/// For a run of which no shim has told all.
async fn by_others(output: &str, place: &Place<'_>, readers: &dyn Readers) -> Result<Option<Report>> {
    let mut reports = Vec::new();
    for tool in Tool::all() {
        let told = &told(tool.reports.0, (tool.reports.1)(output, place), readers).await?;
        reports.extend((tool.read)(output, &Place { told, ..*place }));
    }
    match reports.into_iter().reduce(Report::join) {
        None => Ok(readers.built_in(Format::Tap, output, None).await?.map(|told| Report::told([&told], None, place))),
        report => Ok(report),
    }
}

/// A run of `line` in an empty project.
pub(crate) fn sample<T>(folder: &Path, kind: CheckKind, line: &str, with: impl FnOnce(&Place) -> T) -> T {
    let (check, tree) = (&Check::new(kind, line, &RepoPath::default(), "", Runner::of(line)), &Tree::default());
    let (scope, started) = (&Scope::All, SystemTime::UNIX_EPOCH);
    with(&Place {
        root: folder,
        files: folder,
        check,
        scope,
        skipped: &[],
        tree,
        shims: folder,
        reports: folder,
        started,
        traces: false,
        told: &[],
    })
}

impl Runner {
    /// For a line that calls no script.
    pub fn of(line: &str) -> Self {
        Self { steps: steps(line).into_iter().map(String::from).collect(), ..Self::default() }
    }

    fn tools(&self) -> impl Iterator<Item = &'static Tool> {
        self.steps.iter().filter_map(|step| tool_of(step))
    }

    /// Whether it calls a test runner that is known.
    pub fn is_known(&self) -> bool {
        self.tools().next().is_some()
    }

    /// Whether it tells its runner which tests to run, or how.
    pub fn has_arguments(&self) -> bool {
        let mut arguments = self.steps.iter().filter_map(|step| tool_of(step)?.arguments_in(step)).flatten();
        arguments.any(|word| word != "run" && word != "./...")
    }

    /// Whether a run of it can be kept to tests that it is known to have.
    pub fn can_pick(&self) -> bool {
        self.is_known() && self.junit.is_none() && self.tools().all(|tool| tool.selects)
    }

    pub fn can_narrow(&self) -> bool {
        !self.fixed && self.can_pick()
    }

    pub fn runs(&self, file: &RepoPath) -> bool {
        let is_its_own = |language| self.tools().any(|tool| (tool.runs)(language));
        !self.is_known() || Language::of(file.as_str()).is_some_and(is_its_own)
    }

    pub fn harness(&self) -> Option<Harness> {
        self.tools().find_map(|tool| tool.harness)
    }

    pub fn can_trace(&self) -> bool {
        self.tools().any(|tool| tool.traces)
    }

    /// `None` when the run said nothing of single tests or findings, so that only its exit status counts.
    pub async fn read(
        &self,
        output: &str,
        succeeded: bool,
        place: &Place<'_>,
        readers: &dyn Readers,
    ) -> Result<Option<Report>> {
        if place.check.kind != CheckKind::Test {
            return Ok(findings::read(output, succeeded));
        }
        let report = match &self.junit {
            Some(glob) => {
                let mut files = place.written(glob);
                files.retain(|file| file.extension().is_some_and(|it| it == "xml"));
                Place { told: &told(Format::Junit, files, readers).await?, ..*place }.reported()
            }
            None => {
                // What a suite prints of the runners that its own tests start is no result of the suite's.
                let by_shim = shim::read(place);
                let is_all = by_shim.as_ref().is_some_and(|it| it.suites >= self.tools().count());
                let others = if is_all { None } else { by_others(output, place, readers).await? };
                by_shim.into_iter().chain(others).reduce(Report::join)
            }
        };
        // The user's own readers are asked last, so that none can talk over the host.
        let report = match report {
            None => readers.chosen(output, place).await?.map(|told| Report::hearsay(&told, succeeded, place)),
            report => report,
        };
        let Some(mut report) = report else { return Ok(None) };
        report.results.ran.extend(shim::traced(place));
        let patched = fs::read_to_string(place.reports.join("patched")).unwrap_or_default();
        report.results.patched.extend(patched.lines().map(String::from));

        // A failure ends a chain, and whatever came after it has then not run.
        let ends_in_other =
            self.is_known() && self.steps.last().is_some_and(|step| tool_of(step).is_none() && !is_idle(step));
        let has_more = ends_in_other || report.suites.max(1) < self.tools().count();
        let stops =
            self.tools().flat_map(|tool| tool.stops).any(|stop| self.steps.iter().any(|step| step.contains(stop)));
        report.complete &= succeeded || !has_more && !stops;
        Ok(Some(report))
    }
}

fn tool_of(step: &str) -> Option<&'static Tool> {
    Tool::all().find(|tool| tool.arguments_in(step).is_some())
}

/// Whether a runner's output says that it has found no test.
pub fn ran_nothing(output: &str) -> bool {
    const SIGNS: &[&str] = &[
        "ran 0 tests",
        "no tests ran",
        "no tests found",
        "no tests were found",
        "no test files",
        "no tests executed",
        "no tests to run",
        "no test is available",
        "result: notests",
        "found 0 test(s)",
        "0 passing",
        "0 runs, 0 assertions",
        "0 examples, 0 failures",
    ];
    let output = output.to_lowercase();
    let is_whole = |at: usize| !output[..at].ends_with(|c: char| c.is_ascii_digit());
    SIGNS.iter().any(|sign| output.match_indices(sign).any(|(at, _)| is_whole(at)))
}

/// Whether a step checks nothing.
pub(crate) fn is_idle(step: &str) -> bool {
    matches!(step.split_whitespace().next(), Some("echo" | "exit" | "true" | ":" | "rm") | None)
        || step.contains(" report")
}

#[cfg(test)]
pub(crate) fn outcomes(line: &str, output: &str, files: &[(&str, &str)]) -> String {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        fs::write(folder.path().join(name), text).unwrap();
    }
    let report = sample(folder.path(), CheckKind::Test, line, |it| read_unaided(output, it)).unwrap();
    let cases = report.results.cases().map(|case| format!("{} {:?}, ", case.id, case.status));
    cases.collect::<String>() + if report.complete { "complete" } else { "incomplete" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runner_is_known_behind_any_launcher_and_by_no_mere_mention() {
        for line in
            ["NODE_ENV=test c8 --100 node --test", "uv run .venv/bin/pytest", "python3 -B -m unittest", "go test ./..."]
        {
            assert!(Runner::of(line).can_narrow() && !Runner::of(line).has_arguments(), "{line}");
        }
        assert!(Runner::of("pytest -k cart").has_arguments());
        for line in ["node test.js", "echo jest", "cargo build", "python check.py"] {
            assert!(!Runner::of(line).is_known(), "{line}");
        }
    }

    #[test]
    fn a_chain_that_a_failure_ends_is_incomplete_and_equal_titles_count_apart() {
        let case = |status| format!(r#"{{"type":"case","name":"a","status":"{status}","message":""}}"#);
        let report = format!("{{\"type\":\"begin\"}}\n{}\n{}\n{{\"type\":\"done\"}}\n", case("failed"), case("passed"));
        let read = |line| outcomes(line, "", &[("report", &report)]);
        assert_eq!(read("tsc && mocha"), "a Failed, a[#2] Passed, complete");
        assert!(read("mocha && jest").ends_with("incomplete") && read("mocha && node e2e.js").ends_with("incomplete"));
    }
}
