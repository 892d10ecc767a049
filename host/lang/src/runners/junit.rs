//! JUnit XML, as Maven, Gradle and most other runners can write it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ues_core::{Status, TestId};

use super::{Place, Report};

/// `None` when the run wrote no report.
pub fn read(glob: &str, place: &Place) -> Option<Report> {
    let matcher = globset::Glob::new(glob).ok()?.compile_matcher();
    let dir = place.dir.under(place.files);
    // A report from an earlier run says nothing of this one. File times lag the clock by up to a tick.
    let is_new = |file: &PathBuf| {
        fs::metadata(file)
            .and_then(|meta| meta.modified())
            .is_ok_and(|time| time + Duration::from_millis(10) >= place.started)
    };
    let files: Vec<PathBuf> = xml_files(&dir, 8)
        .into_iter()
        .filter(|file| file.strip_prefix(&dir).is_ok_and(|path| matcher.is_match(path)) && is_new(file))
        .collect();
    let mut report = Report { complete: true, ..Report::default() };
    for file in &files {
        let text = ues_core::text::decode(&fs::read(file).unwrap_or_default());
        let Ok(document) = roxmltree::Document::parse(&text) else {
            report.complete = false;
            continue;
        };
        for test in document.descendants().filter(|node| node.has_tag_name("testcase")) {
            let outcome =
                test.children().find(|child| matches!(child.tag_name().name(), "failure" | "error" | "skipped"));
            let status = outcome.map_or(Status::Passed, |outcome| {
                if outcome.has_tag_name("skipped") { Status::Skipped } else { Status::Failed }
            });
            let message = outcome.map(|outcome| {
                [outcome.attribute("message"), outcome.text()].map(Option::unwrap_or_default).join("\n")
            });
            let name: Vec<&str> =
                ["classname", "name"].into_iter().filter_map(|attribute| test.attribute(attribute)).collect();
            let id = TestId { file: test.attribute("file").and_then(|file| place.file(file)), name: name.join(".") };
            report.results.add(id, status, &message.unwrap_or_default());
        }
    }
    (!files.is_empty()).then_some(report)
}

fn xml_files(folder: &Path, depth: u8) -> Vec<PathBuf> {
    (fs::read_dir(folder).into_iter().flatten().flatten())
        .flat_map(|entry| match entry.file_type() {
            Ok(kind)
                if kind.is_dir()
                    && depth > 0
                    && !matches!(entry.file_name().to_str(), Some("node_modules" | ".git")) =>
            {
                xml_files(&entry.path(), depth - 1)
            }
            _ => Vec::from_iter(
                Some(entry.path()).filter(|path| path.extension().is_some_and(|extension| extension == "xml")),
            ),
        })
        .collect()
}
