//! Ranks the lines of one site by how likely each is to hold a fault.

use std::collections::BTreeSet;

use ues_core::RepoPath;
use ues_lang::{Source, Token};

use crate::locate::LOGIC;
use crate::{Failure, Query, Site, Suspect};

const DECLARES: &str = "def class function import from export use package fn pub func @ try else finally";
const REFUSES: &str = "raise throw panic assert";

fn is_among(words: &str, token: &Token) -> bool {
    words.split(' ').any(|word| word == token.text)
}

/// `frames` are the files and lines that the `failures` name.
pub fn weak_lines(
    site: &Site,
    query: &Query,
    failures: &[&Failure],
    frames: &[(RepoPath, Option<usize>)],
    suspects: &[Suspect],
) -> Vec<(usize, f64)> {
    let tokens = Source::parse(site.path.as_str(), &site.text).map(|source| source.tokens()).unwrap_or_default();
    let lines: Vec<&str> = site.text.lines().collect();
    let ran: Vec<&Suspect> =
        suspects.iter().filter(|it| it.path == site.path && site.lines.contains(&it.line)).collect();
    let highest = ran.iter().map(|it| it.suspicion()).fold(0.0, f64::max);
    let weigh = |tokens: &[Token]| {
        let (text, line) = (lines.get(tokens[0].line)?.trim(), site.lines.start + tokens[0].line);
        let is_name = |token: &Token| !token.is_literal && token.text.starts_with(char::is_alphabetic);
        let is_signature = line == site.lines.start && !site.whole_file && text.ends_with(['{', ':']);
        let is_bare = tokens.iter().filter(|token| is_name(token) || token.is_literal).count() < 2;
        if is_among(DECLARES, &tokens[0]) || is_signature || is_bare {
            return None;
        }
        let logic = tokens.iter().filter(|it| is_among(LOGIC, it) || it.is_literal || it.text == "(").count();
        let suspicion = |line: usize| ran.iter().find(|it| it.line == line).map(|it| it.suspicion() / highest);
        // A condition shares the blame for the line that it guards.
        let guarded = suspicion(line + 1).filter(|_| text.ends_with(['{', ':'])).unwrap_or(0.0);
        let by_tests = suspicion(line).map_or(if ran.is_empty() { 1.0 } else { 0.02 }, |own| own.max(guarded));
        let is_in_trace = frames.iter().any(|(path, at)| *path == site.path && *at == Some(line))
            || failures.iter().any(|it| it.message.contains(text));
        let named: BTreeSet<&String> = tokens.iter().map(|it| &it.text).filter(|it| query.code.contains(*it)).collect();
        let odds = [
            by_tests,
            1.0 + 0.4 * logic.min(4) as f64,
            1.0 + 0.3 * query.overlap(text).min(3) as f64,
            [1.0, 1.5, 4.5, 9.0][named.len().min(3)],
            if is_in_trace { 4.0 } else { 1.0 },
            if tokens.iter().any(|it| is_among(REFUSES, it)) { 0.2 } else { 1.0 },
        ];
        Some((line, odds.iter().product()))
    };
    tokens.chunk_by(|a, b| a.line == b.line).filter_map(weigh).collect()
}
