//! Code that the audit cannot parse does not count as clean.

use std::collections::BTreeSet;

use ues_core::text::listed;
use ues_core::{Code, Reason, RepoPath};
use ues_lang::{Language, MAX_SOURCE_BYTES, Project, is_test_support};

use super::Edit;

const MAX_TEST_FILES: usize = 200;

fn numbers(text: &str) -> BTreeSet<&str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| word.len() > 1 && word.bytes().all(|it| it.is_ascii_digit())).collect()
}

/// The changed files that hold code and could not be parsed, and why any of them stands in the way of PASS.
pub fn unparsed(edits: &[Edit], now: &Project) -> (Vec<RepoPath>, Vec<Reason>) {
    let is_code = |edit: &&Edit| ues_workspace::is_code(edit.path.extension()) && now.tree.has_file(edit.path.as_str());
    let unparsed = edits.iter().filter(|edit| edit.new.is_none()).filter(is_code);
    let (known, foreign): (Vec<&Edit>, Vec<&Edit>) = unparsed.partition(|it| Language::of(it.path.as_str()).is_some());
    let mut reasons = Vec::from_iter((!known.is_empty()).then(|| {
        let files = listed(known.iter().map(|edit| &edit.path));
        Code::NotAudited
            .because(format!("{files} is no text, or is over {} MiB, so it was not audited", MAX_SOURCE_BYTES >> 20))
    }));
    let tests = std::cell::LazyCell::new(|| {
        let files = now.tree.files().filter(|path| is_test_support(path.as_str())).take(MAX_TEST_FILES);
        files.filter_map(|path| now.text(path)).collect::<Vec<_>>().join("\n")
    });
    for edit in foreign.iter().filter(|edit| !edit.is_test()) {
        let (old, tested) = (numbers(edit.old_text.as_deref().unwrap_or_default()), numbers(&tests));
        let lines = edit.new_text.iter().flat_map(|text| text.lines()).enumerate();
        let mut added = lines.filter(|(at, line)| {
            edit.adds(*at) && line.split(|c: char| !c.is_alphabetic()).any(|it| matches!(it, "if" | "case" | "when"))
        });
        let copies = |line: &str| (&numbers(line) - &old).intersection(&tested).count() > 1;
        reasons.extend(added.find(|(_, line)| copies(line)).map(|(at, _)| {
            Code::SuspectValue.because(format!(
                "{}:{} has numbers from a test, in a language that UES cannot parse",
                edit.path,
                at + 1
            ))
        }));
    }
    (known.iter().chain(&foreign).map(|edit| edit.path.clone()).collect(), reasons)
}
