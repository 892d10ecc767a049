//! The code that a model is shown, within a budget.

use std::fmt::Write;

use ues_syntax::Language;
use ues_workspace::RepoPath;
use ues_workspace::text::clip;

use crate::{Corpus, Failure, Site};

/// A site that scores less than this share of the best is noise.
const WEAKEST_SHARE: f64 = 0.25;

/// `text` in a Markdown fence that nothing in it can close.
pub fn fenced(tag: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{tag}\n{}\n{fence}\n", text.trim_end_matches('\n'))
}

fn tag(path: &RepoPath) -> &'static str {
    Language::of(path.as_str()).map_or("", Language::tag)
}

/// The code of a failing test.
pub fn test_source(corpus: &Corpus, failure: &Failure) -> Option<String> {
    let (path, test) = corpus.test_of(failure)?;
    Some(corpus.file(path)?.excerpt(&test.lines))
}

/// The line of a test at which it fails.
pub fn failing_line(corpus: &Corpus, failure: &Failure) -> Option<String> {
    let frames = crate::query::mentioned_files(corpus, &failure.message);
    let (path, line) = frames.iter().find(|(path, line)| line.is_some() && ues_syntax::is_test_file(path.as_str()))?;
    Some(corpus.file(path)?.text.lines().nth((*line)?)?.trim().to_owned())
}

/// The project's instructions, the best sites and the failing tests, in at most `budget` bytes. Paths are written as
/// seen from the user's folder. With `numbered`, each line has its number, so that an answer can cite it.
pub fn pack(corpus: &Corpus, sites: &[Site], failures: &[Failure], budget: usize, numbered: bool) -> String {
    let mut sections: Vec<String> = Vec::new();
    let instructions = [corpus.focus().join("AGENTS.md"), RepoPath::new("AGENTS.md"), RepoPath::new("CLAUDE.md")];
    if let Some((path, text)) =
        instructions.iter().find_map(|path| Some((path, corpus.text(path)?))).filter(|_| !numbered)
    {
        sections.push(format!("{}\n{}", path.seen_from(corpus.focus()), fenced("", &clip(&text, budget / 5))));
    }
    let section = |path: &RepoPath, first: usize, text: &str| {
        let mut shown = String::new();
        for (index, line) in text.lines().enumerate() {
            let number = if numbered { format!("{}: ", first + index + 1) } else { String::new() };
            let _ = writeln!(shown, "{number}{}", clip(line, 400));
        }
        format!(
            "{}:{}-{}\n{}",
            path.seen_from(corpus.focus()),
            first + 1,
            first + text.lines().count(),
            fenced(tag(path), &shown)
        )
    };

    let weakest = sites.first().map_or(0.0, |best| best.score * WEAKEST_SHARE);
    let mut chosen: Vec<&Site> = Vec::new();
    for site in sites.iter().filter(|site| site.score >= weakest).take(12) {
        if !chosen.iter().any(|other| other.path == site.path && other.lines.contains(&site.lines.start)) {
            chosen.push(site);
        }
    }
    let mut code = chosen.iter().map(|site| section(&site.path, site.lines.start, &clip(&site.text, budget / 2)));
    sections.extend(code.next());
    let tests = failures.iter().filter_map(|failure| corpus.test_of(failure)).take(3);
    sections.extend(tests.filter_map(|(path, test)| {
        Some(section(path, test.lines.start, &clip(&corpus.file(path)?.excerpt(&test.lines), budget / 6)))
    }));
    sections.extend(code);

    let mut packed = String::new();
    for section in sections {
        if packed.len() + section.len() < budget && !packed.contains(&section) {
            let _ = writeln!(packed, "{section}");
        }
    }
    packed
}
