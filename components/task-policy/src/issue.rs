//! A pasted issue. Its form's headings and hints are nobody's request: "Describe the bug" asks no question.

use crate::Intent;
use crate::lexicon::{BUG_HEADINGS, FEATURE_HEADINGS, OTHER_HEADINGS};
use crate::phrases::Phrases;
use crate::text::words_of;

const MAX_HEADING_WORDS: usize = 12;

#[derive(Debug, Default)]
pub struct Issue {
    /// What the form is for, if its headings show that.
    pub form: Option<Intent>,
    /// Whether a line that is no sentence stands over the rest.
    pub has_title: bool,
}

impl Issue {
    /// Also returns the task without the form's own words.
    pub fn read(task: &str) -> (Self, String) {
        let task = without_comments(task);
        let (mut issue, mut own) = (Self::default(), Vec::new());
        let has_lines = task.trim().contains('\n');
        for line in task.lines() {
            let words = if has_lines { heading(line) } else { Vec::new() };
            let is = |headings: &Phrases| headings.prefix(&words).is_some();
            if is(FEATURE_HEADINGS) {
                issue.form = Some(Intent::Change);
            } else if is(BUG_HEADINGS) {
                issue.form.get_or_insert(Intent::Fix);
            } else if !is(OTHER_HEADINGS) {
                own.push(line);
            }
        }
        let first = own.iter().map(|line| line.trim()).find(|line| !line.is_empty());
        issue.has_title = has_lines && first.is_some_and(|line| !line.ends_with(['.', ',', ':', '?', '!']));
        (issue, own.join("\n"))
    }
}

/// The words of a line that is short enough for a heading. A bare question is the user's own.
fn heading(line: &str) -> Vec<String> {
    let is_question = line.trim_end().ends_with('?') && !line.starts_with(['#', '*']);
    if is_question || line.split_whitespace().nth(MAX_HEADING_WORDS).is_some() {
        return Vec::new();
    }
    words_of(&line.replace('_', " "))
}

/// Only those that begin a line. One within a line may be what the task is about.
fn without_comments(task: &str) -> String {
    let (mut kept, mut rest) = (String::new(), task);
    while let Some(line) = rest.split_inclusive('\n').next() {
        match rest.strip_prefix("<!--").and_then(|comment| comment.split_once("-->")) {
            Some((_, after)) => rest = after,
            None => {
                kept.push_str(line);
                rest = &rest[line.len()..];
            }
        }
    }
    kept
}
