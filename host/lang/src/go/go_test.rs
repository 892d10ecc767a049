//! The event stream of `go test -json`.

use std::collections::{BTreeMap, HashMap};
use std::fs;

use serde::Deserialize;
use ues_core::{RepoPath, Status, TestId};

use crate::runners::{Place, Report};

#[derive(Deserialize, Default)]
#[serde(rename_all = "PascalCase", default)]
struct Event {
    action: String,
    package: String,
    import_path: String,
    test: String,
    output: String,
}

pub fn read(output: &str, place: &Place) -> Report {
    let mut readable = String::new();
    // By package and test, where the package itself has no test name.
    let mut seen: BTreeMap<(String, String), (Option<Status>, String)> = BTreeMap::new();
    for line in output.lines() {
        let Ok(event) = serde_json::from_str::<Event>(line) else {
            readable.extend([line, "\n"]);
            continue;
        };
        let package = event.import_path.split(' ').next().filter(|path| !path.is_empty()).unwrap_or(&event.package);
        let (status, printed) = seen.entry((package.to_owned(), event.test)).or_default();
        if !event.output.starts_with("=== ") {
            printed.push_str(&event.output);
            readable.push_str(&event.output);
        }
        match event.action.as_str() {
            "pass" => *status = Some(Status::Passed),
            "skip" => *status = Some(Status::Skipped),
            "fail" | "build-fail" => *status = Some(Status::Failed),
            _ => {}
        }
    }

    let module = fs::read_to_string(place.dir.join("go.mod").under(place.files)).unwrap_or_default();
    let module = module.lines().find_map(|line| line.strip_prefix("module ")).unwrap_or_default().trim();
    let mut test_files: HashMap<&str, Vec<(&RepoPath, String)>> = HashMap::new();
    let mut report = Report { complete: seen.values().all(|(status, _)| status.is_some()), ..Report::default() };
    for ((package, test), (status, printed)) in &seen {
        let files = test_files.entry(package).or_insert_with(|| {
            let folder = place.dir.join(package.strip_prefix(module).unwrap_or(package).trim_start_matches('/'));
            let files =
                place.tree.files().filter(|file| file.as_str().ends_with("_test.go") && file.parent() == folder);
            files.map(|file| (file, fs::read_to_string(file.under(place.files)).unwrap_or_default())).collect()
        });
        let status = status.unwrap_or(Status::Failed);
        if !test.is_empty() {
            let function = format!("func {}(", test.split('/').next().unwrap_or(test));
            let file = files.iter().find(|(_, text)| text.contains(&function)).map(|(file, _)| (*file).clone());
            report.results.add(TestId { file, name: test.clone() }, status, if status.is_red() { printed } else { "" });
        } else if status.is_red()
            && !seen.iter().any(|((other, test), (status, _))| {
                other == package
                    && !test.is_empty()
                    && *status != Some(Status::Passed)
                    && *status != Some(Status::Skipped)
            })
        {
            // No test explains the package's failure, so it did not build, or it exited early.
            for (file, _) in files.iter() {
                report.results.add(
                    TestId { file: Some((*file).clone()), name: String::new() },
                    Status::Broken,
                    if printed.contains(".go:") { printed } else { &readable },
                );
            }
            report.broken = true;
            report.complete &= !files.is_empty();
        }
    }
    Report { readable: Some(readable), ..report }
}
