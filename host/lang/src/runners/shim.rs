//! What our own shims write.

use std::collections::BTreeMap;
use std::fs;

use serde::Deserialize;
use ues_core::text::lossy_json;
use ues_core::{Ran, Status, TestId};

use super::{Place, Report};

pub fn read(place: &Place) -> Report {
    #[derive(Deserialize)]
    #[serde(tag = "type", rename_all = "lowercase")]
    enum Line {
        Case { file: Option<String>, name: String, status: Status, message: String },
        Patched { name: String },
        Ran { file: String, line: usize, failed: u32, passed: u32 },
        Done,
    }
    let mut report = Report::default();
    let text = String::from_utf8_lossy(&fs::read(place.report()).unwrap_or_default()).into_owned();
    for line in text.lines().filter_map(lossy_json) {
        match line {
            Line::Case { file, name, status, message } => {
                report.results.add(TestId { file: file.and_then(|file| place.file(&file)), name }, status, &message);
            }
            Line::Patched { name } => drop(report.results.patched.insert(name)),
            Line::Ran { file, line, failed, passed } => {
                report.results.ran.extend(place.file(&file).map(|file| Ran { file, line, failed, passed }))
            }
            Line::Done => report.complete = true,
        }
    }
    report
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
