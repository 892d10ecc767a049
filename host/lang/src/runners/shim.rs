//! What our own shims write.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use ues_core::text::lossy_json;
use ues_core::{Ran, Status, TestId};

use super::{Place, Report};

#[derive(Deserialize)]
struct Start {
    file: Option<String>,
    name: String,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Line {
    Begin,
    Start(Start),
    Case { file: Option<String>, name: String, status: Status, message: String },
    Patched { name: String },
    Ran { file: String, line: usize, failed: u32, passed: u32 },
    Done,
}

/// `None` if no suite has begun.
pub fn read(place: &Place) -> Option<Report> {
    let (mut report, mut ended, mut running) = (Report::default(), 0, None);
    let id = |file: Option<String>, name| TestId { file: file.and_then(|file| place.file(&file)), name };
    for line in String::from_utf8_lossy(&fs::read(place.report()).ok()?).lines().filter_map(lossy_json) {
        match line {
            Line::Begin => report.suites += 1,
            Line::Start(Start { file, name }) => running = Some(id(file, name)),
            Line::Case { file, name, status, message } => {
                let id = id(file, name);
                running.take_if(|running| *running == id || id.set_up_of().is_some());
                report.add(id, status, &message);
            }
            Line::Patched { name } => drop(report.results.patched.insert(name)),
            Line::Ran { file, line, failed, passed } => {
                report.results.ran.extend(place.file(&file).map(|file| Ran { file, line, failed, passed }))
            }
            Line::Done => (ended, running) = (ended + 1, None),
        }
    }
    report.complete = ended == report.suites;
    if !report.complete
        && let Some((Start { file, name }, _)) = longest_noted(place.reports)
    {
        (running, report.fails_what_it_skips) = (Some(id(file, name)), true);
    }
    report.stopped_in = Vec::from_iter(running);
    (report.suites > 0).then_some(report)
}

/// The test whose start is the last that `file` tells of, and how long ago that was.
fn last_start(file: &Path) -> Option<(Start, Duration)> {
    let (mut file, mut end) = (File::open(file).ok()?, Vec::new());
    let meta = file.metadata().ok()?;
    file.seek(SeekFrom::Start(meta.len().saturating_sub(4096))).and_then(|_| file.read_to_end(&mut end)).ok()?;
    match lossy_json(String::from_utf8_lossy(&end).lines().next_back()?)? {
        Line::Start(start) => Some((start, meta.modified().ok()?.elapsed().ok()?)),
        _ => None,
    }
}

/// Under `node --test` files run side by side, and each notes its running test in a file of its own.
fn longest_noted(reports: &Path) -> Option<(Start, Duration)> {
    let files = fs::read_dir(reports).ok()?.flatten().map(|it| it.path());
    let notes = files.filter(|it| it.file_stem().is_some_and(|stem| stem == "running"));
    notes.filter_map(|it| last_start(&it)).max_by_key(|it| it.1)
}

/// The name of the test that is running now, and for how long it has been.
pub fn running_test(report: &Path) -> Option<(String, Duration)> {
    let (start, running) = last_start(report).or_else(|| longest_noted(report.parent()?))?;
    Some((start.name, running))
}

/// Adds up what `node-trace.cjs` wrote for each test.
pub fn traced(place: &Place) -> impl Iterator<Item = Ran> {
    #[derive(Deserialize)]
    struct Test {
        file: String,
        passed: bool,
        lines: Vec<usize>,
    }
    let mut counts: BTreeMap<_, [u32; 2]> = BTreeMap::new();
    let text = fs::read_to_string(place.reports.join("traced")).unwrap_or_default();
    for Test { file, passed, lines } in text.lines().filter_map(lossy_json) {
        let Some(file) = place.file(&file) else { continue };
        lines.into_iter().for_each(|line| counts.entry((file.clone(), line)).or_default()[usize::from(passed)] += 1);
    }
    let ran = counts.into_iter().map(|((file, line), [failed, passed])| Ran { file, line, failed, passed });
    ran.filter(|ran| ran.failed > 0)
}
