//! SARIF 2.1.0, for code scanning.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};
use ues_api::Report;
use ues_core::{Place, RepoPath, Verdict};

use super::{Level, Remark, remarks};

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// In a message, square brackets make a link, and braces stand for an argument.
fn message(text: &str) -> Value {
    let escaped = text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    json!({"text": escaped.replace('{', "{{").replace('}', "}}")})
}

fn location(Place { file, line }: &Place) -> Value {
    let uri = percent_encode(&file.to_bytes(), IN_PATH).to_string();
    json!({"physicalLocation": {
        "artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": line.unwrap_or(1).max(1)},
    }})
}

pub fn log(report: &Report) -> Value {
    // GitHub refuses a result that has no place.
    let anywhere = report.changed_files.first().map(|file| Place { file: RepoPath::new(file), line: None });
    let result = |it: &Remark| {
        let level = match it.level {
            Level::Error => "error",
            Level::Warning => "warning",
            Level::Note => "note",
        };
        let locations = Vec::from_iter(it.place.as_ref().or(anywhere.as_ref()).map(location));
        json!({"ruleId": it.code, "level": level, "message": message(it.message), "locations": locations})
    };
    let remarks = remarks(report);
    let hints = BTreeMap::from_iter(remarks.iter().map(|it| (it.code, it.hint)));
    let rule = |(code, hint): (&str, &str)| json!({"id": code, "shortDescription": message(&code.replace('-', " ")), "help": message(hint)});
    let rules = Vec::from_iter(hints.into_iter().map(rule));
    json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "UES", "semanticVersion": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{"executionSuccessful": report.verdict != Verdict::Blocked}],
            "results": Vec::from_iter(remarks.iter().map(result)),
            "properties": {"verdict": report.verdict},
        }],
    })
}
