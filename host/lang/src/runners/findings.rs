//! What a linter or a type checker has found, one by one, so that an old finding does not hide a new one.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use ues_core::{Status, TestId};

use super::Report;

/// `a.py:3:1: text`, `a.ts(3,1): text`, and Pyright's `a.py:3:1 - text`.
static PLACED: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:vet: )?((?:[A-Z]:)?[^\s:(]+\.[A-Za-z]+(?::\d+(?::\d+)?|\(\d+,\d+\)))(?::| -| ) *(\S.*)$").ok()
});

/// Each finding's text, with its place.
fn findings(output: &str) -> Vec<(&str, String)> {
    let (lines, mut found, mut file) = (Vec::from_iter(output.lines()), Vec::new(), "");
    for (at, line) in lines.iter().enumerate() {
        let (position, rest) = line.trim_start().split_once(' ').unwrap_or_default();
        let is_position = position
            .split_once(':')
            .is_some_and(|(line, column)| [line, column].iter().all(|it| it.parse::<u32>().is_ok()));
        if let Some(place) = line.trim_start().strip_prefix("--> ").filter(|_| at > 0) {
            found.push((lines[at - 1], place.to_owned()));
        } else if is_position && line.starts_with(' ') {
            found.push((rest.trim_start(), format!("{file}:{position}")));
        } else if let Some(parts) = PLACED.as_ref().and_then(|placed| placed.captures(line)) {
            found.extend(parts.get(2).map(|text| (text.as_str(), parts[1].to_owned())));
        } else if !line.starts_with(' ') {
            file = line;
        }
    }
    found.retain(|(text, _)| !["note", "help", "warning"].iter().any(|start| text.starts_with(start)));
    found
}

/// A finding goes by its text and not by its place, which any edit above it moves, and a renamed file too.
pub fn read(output: &str, succeeded: bool) -> Option<Report> {
    let (mut report, mut places) = (Report::finished(), BTreeMap::<String, Vec<String>>::new());
    report.results.lists_faults = true;
    if succeeded {
        report.results.add(TestId::default(), Status::Passed, "");
        return Some(report);
    }
    for (text, place) in findings(output) {
        let words = text.split_whitespace().map(|word| if word.contains(char::is_alphabetic) { word } else { "_" });
        places.entry(words.collect::<Vec<_>>().join(" ")).or_default().push(format!("{place}: {text}"));
    }
    for (name, places) in &places {
        let message = places[..places.len().min(20)].join("\n");
        places.iter().for_each(|_| report.add(TestId { file: None, name: name.clone() }, Status::Failed, &message));
    }
    (!places.is_empty()).then_some(report)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_common_form_is_read_without_its_place_and_a_warning_is_none() {
        for output in [
            "a.py:3:1: bad thing\nFound 1 error.",
            "src/a.ts(3,1): bad thing",
            "  /p/a.py:3:1 - bad thing\n  /p/a.py:4:1 - warning: odd",
            "/p/a.js\n  3:1  bad   thing\n  4:1  warning  odd\n\n2 problems",
            "bad thing\n --> src/a.rs:3:1\n  |\nnote: why\n --> src/b.rs:1:1",
        ] {
            let report = super::read(output, false).unwrap();
            assert_eq!(Vec::from_iter(report.results.red().map(|it| it.id.name.as_str())), ["bad thing"], "{output}");
        }
        assert!(super::read("ruff: command not found", false).is_none());
    }
}
