//! JUnit XML, as Maven, Gradle, PHPUnit, GoogleTest and most other runners can write it.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use roxmltree::Node;
use ues_core::{Status, TestId};

use super::{Place, Report};

/// The files that match `glob` from the check's folder, and that this run wrote. `None` if there are none.
pub fn in_project(glob: &str, place: &Place) -> Option<Report> {
    let (matcher, dir) = (globset::Glob::new(glob).ok()?.compile_matcher(), place.check.dir.under(place.files));
    // File times lag the clock by up to a tick.
    let is_new = |file: &PathBuf| {
        fs::metadata(file)
            .and_then(|meta| meta.modified())
            .is_ok_and(|time| time + Duration::from_millis(10) >= place.started)
    };
    let mut files = files_in(&dir, "xml", 8);
    files.retain(|file| file.strip_prefix(&dir).is_ok_and(|path| matcher.is_match(path)) && is_new(file));
    read(&files, place)
}

/// Without what differs between runners and runs: JUnit's `adds(int)[1]` is `adds[1]`, and so is PHPUnit's data set.
fn plain_name(name: &str) -> String {
    match (name.split_once(" with data set "), name.split_once('(').zip(name.split_once(')'))) {
        (Some((test, set)), _) => format!("{test}[{set}]"),
        (_, Some(((test, _), (_, rest)))) if !test.contains([' ', '[']) => format!("{test}{rest}"),
        _ => name.into(),
    }
}

fn outcome(test: Node) -> (Status, String) {
    let told = test.children().find(|child| matches!(child.tag_name().name(), "failure" | "error" | "skipped"));
    match told {
        Some(told) if !told.has_tag_name("skipped") => {
            (Status::Failed, [told.attribute("message"), told.text()].map(Option::unwrap_or_default).join("\n"))
        }
        None if test.attribute("status") != Some("notrun") => (Status::Passed, String::new()),
        _ => (Status::Skipped, String::new()),
    }
}

pub fn read(files: &[PathBuf], place: &Place) -> Option<Report> {
    let (mut report, mut classes) = (Report::finished(), HashMap::new());
    for file in files {
        let text = ues_core::text::decode(&fs::read(file).unwrap_or_default());
        let Ok(document) = roxmltree::Document::parse(&text) else {
            report.complete = false;
            continue;
        };
        for test in document.descendants().filter(|node| node.has_tag_name("testcase")) {
            let [class, name] = ["classname", "name"].map(|name| test.attribute(name).unwrap_or_default());
            let written = test.attribute("file").and_then(|file| place.file(file));
            let file = written
                .or_else(|| classes.entry(class.to_owned()).or_insert_with(|| place.file_of_class(class)).clone());
            // A class whose set-up fails is reported as a test of its own name, or of none.
            let name = match name {
                _ if name.is_empty() || name == class || matches!(name, "initializationError" | "classMethod") => {
                    TestId::set_up(class)
                }
                _ if class.is_empty() => plain_name(name),
                _ => format!("{class}.{}", plain_name(name)),
            };
            let (status, message) = outcome(test);
            report.add(TestId { file, name }, status, &message);
        }
    }
    (!files.is_empty()).then_some(report)
}

/// By name.
pub fn files_in(folder: &Path, extension: &str, depth: u8) -> Vec<PathBuf> {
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
