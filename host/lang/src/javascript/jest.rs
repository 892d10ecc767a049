//! The JSON report of Jest, which Vitest writes too.

use serde::Deserialize;
use ues_core::{Status, TestId};

use crate::runners::{Place, Report};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestReport {
    test_results: Vec<File>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    name: String,
    status: String,
    #[serde(default)]
    message: String,
    assertion_results: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    full_name: String,
    status: String,
    failure_messages: Option<Vec<String>>,
}

pub fn read(place: &Place) -> Report {
    let mut report = Report::default();
    let Some(run) =
        std::fs::read(place.report()).ok().and_then(|json| serde_json::from_slice::<JestReport>(&json).ok())
    else {
        return report;
    };
    report.complete = true;
    for file in run.test_results {
        let id = |name: &str| TestId { file: place.file(&file.name), name: name.trim().to_owned() };
        // A file that would not compile is missing from the totals, and shows only here.
        if file.status == "failed" && !file.assertion_results.iter().any(|test| test.status == "failed") {
            report.results.add(id(""), Status::Broken, &file.message);
        }
        for test in &file.assertion_results {
            let status = match test.status.as_str() {
                "passed" => Status::Passed,
                "failed" => Status::Failed,
                _ => Status::Skipped,
            };
            report.results.add(
                id(&test.full_name),
                status,
                &test.failure_messages.as_deref().unwrap_or_default().join("\n"),
            );
        }
    }
    report
}
