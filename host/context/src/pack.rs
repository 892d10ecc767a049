//! The code that a model is shown, within a budget.

use std::fmt::Write;

use serde::{Deserialize, Serialize};
use ues_core::RepoPath;
use ues_core::text::clip;
use ues_lang::{DefinitionKind, Language, words};

use crate::mentions::mentioned_files;
use crate::{Corpus, Failure, Query, Site};

/// A site that scores less than this share of the best is noise.
const WEAKEST_SHARE: f64 = 0.25;
const MAX_SITES: usize = 12;
const MAX_LINE_BYTES: usize = 400;

#[derive(Debug, Clone, Copy)]
pub struct PackOrder {
    pub budget: usize,
    /// For an answer: each line has its number to be cited by, and there are no instructions and no tests.
    pub numbered: bool,
    pub test_hints: bool,
}

/// The two texts together are within the budget. Paths are written as seen from the user's folder.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Pack {
    /// The project's own, which are the same for most tasks.
    pub instructions: String,
    pub code: String,
    pub files: Vec<RepoPath>,
}

/// `text` in a Markdown fence that nothing in it can close.
pub fn fenced(tag: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{tag}\n{}\n{fence}\n", text.trim_end_matches('\n'))
}

/// The code of a failing test.
pub fn test_source(corpus: &Corpus, failure: &Failure) -> Option<String> {
    let (path, test) = corpus.test_of(failure)?;
    Some(corpus.file(path)?.excerpt(&test.lines))
}

/// The line of a test at which it fails.
pub fn failing_line(corpus: &Corpus, failure: &Failure) -> Option<String> {
    let frames = mentioned_files(corpus, &failure.message);
    let (path, line) = frames.iter().find(|(path, line)| line.is_some() && ues_lang::is_test_file(path.as_str()))?;
    Some(corpus.file(path)?.text.lines().nth((*line)?)?.trim().to_owned())
}

struct Packer<'a> {
    corpus: &'a Corpus,
    order: PackOrder,
    pack: Pack,
}

impl Packer<'_> {
    fn room(&self) -> usize {
        self.order.budget.saturating_sub(self.pack.instructions.len() + self.pack.code.len())
    }

    fn add(&mut self, section: &str) -> bool {
        let fits = section.len() < self.room() && !self.pack.code.contains(section);
        if fits {
            let _ = writeln!(self.pack.code, "{section}");
        }
        fits
    }

    /// Adds code that starts on line `first`, whole or not at all.
    fn add_code(&mut self, path: &RepoPath, first: usize, text: &str, note: &str) -> bool {
        let mut shown = String::new();
        for (index, line) in text.lines().enumerate() {
            let number = if self.order.numbered { format!("{}: ", first + index + 1) } else { String::new() };
            let _ = writeln!(shown, "{number}{}", clip(line, MAX_LINE_BYTES));
        }
        let (name, tag) = (path.seen_from(self.corpus.focus()), Language::of(path.as_str()).map_or("", Language::tag));
        let added =
            self.add(&format!("{name}:{}-{}{note}\n{}", first + 1, first + text.lines().count(), fenced(tag, &shown)));
        if added && !self.pack.files.contains(path) {
            self.pack.files.push(path.clone());
        }
        added
    }

    /// The best site is shown even when only the part of it that fits the task best has room.
    fn add_best(&mut self, site: &Site, query: &Query) {
        let room = self.room() * 2 / 3;
        if site.text.len() <= room && self.add_code(&site.path, site.lines.start, &site.text, "") {
            return;
        }
        let lines: Vec<&str> = site.text.split_inclusive('\n').collect();
        let middle = (0..lines.len()).rev().max_by_key(|at| query.overlap(lines[*at])).unwrap_or(0);
        let fitting = |lines: &mut dyn Iterator<Item = &&str>| {
            lines
                .scan(room / 3, |left, line| {
                    left.checked_sub(line.len().min(MAX_LINE_BYTES) + 6).map(|rest| *left = rest)
                })
                .count()
        };
        let (from, to) =
            (middle - fitting(&mut lines[..middle].iter().rev()), middle + fitting(&mut lines[middle..].iter()));
        if from < to {
            let note = format!(", a part of lines {}-{}", site.lines.start + 1, site.lines.end);
            self.add_code(&site.path, site.lines.start + from, &lines[from..to].concat(), &note);
        }
    }

    /// The first line of each definition that `site` uses from the files that its own imports.
    fn add_neighbours(&mut self, site: &Site) {
        let used: Vec<&str> = words::identifiers(&site.text).collect();
        let mut lines = Vec::new();
        for (path, file) in self
            .corpus
            .file(&site.path)
            .iter()
            .flat_map(|it| &it.imports)
            .filter_map(|it| Some((it, self.corpus.file(it)?)))
        {
            let is_used = |it: &&ues_lang::Definition| {
                it.owners.is_empty()
                    && !it.nested
                    && it.kind != DefinitionKind::Test
                    && used.contains(&it.name.as_str())
            };
            for definition in file.definitions.iter().filter(is_used) {
                let first = file
                    .text
                    .lines()
                    .enumerate()
                    .skip(definition.lines.start)
                    .find(|(_, line)| line.contains(&definition.name));
                let unseen = first.filter(|(_, line)| !self.pack.code.contains(line.trim()));
                lines.extend(unseen.map(|(at, line)| {
                    format!("{}:{}: {}\n", path.seen_from(self.corpus.focus()), at + 1, clip(line.trim(), 140))
                }));
            }
        }
        if !lines.is_empty() {
            self.add(&format!("It uses:\n{}", lines[..lines.len().min(6)].concat()));
        }
    }

    fn add_list<'p>(&mut self, title: &str, paths: impl Iterator<Item = &'p RepoPath>) {
        let mut names: Vec<String> = paths.map(|path| path.seen_from(self.corpus.focus())).take(4).collect();
        names.dedup();
        if !names.is_empty() {
            self.add(&format!("{title}: {}", names.join(", ")));
        }
    }
}

/// Best first, so that a pack with a wider budget starts as the narrower one did.
pub fn pack(corpus: &Corpus, query: &Query, sites: &[Site], failures: &[Failure], order: PackOrder) -> Pack {
    let mut packer = Packer { corpus, order, pack: Pack::default() };
    if !order.numbered {
        let near = sites.first().map_or(corpus.focus().clone(), |best| best.path.parent());
        packer.pack.instructions = crate::project_rules(corpus, &[near], order.budget);
    }
    let Some(best) = sites.first() else { return packer.pack };
    packer.add_best(best, query);
    for (path, test) in failures.iter().filter_map(|failure| corpus.test_of(failure)).take(3) {
        let text =
            corpus.file(path).map(|file| file.excerpt(&test.lines)).filter(|text| text.len() <= order.budget / 4);
        text.map(|text| packer.add_code(path, test.lines.start, &text, ""));
    }
    // The lists below are worth more than the last site.
    let held_back = packer.room().min(order.budget / 8).min(900);
    packer.order.budget -= held_back;
    let mut shown = vec![best];
    for site in sites.iter().skip(1).filter(|site| site.score >= best.score * WEAKEST_SHARE).take(MAX_SITES) {
        let overlaps = |other: &&Site| {
            other.path == site.path && other.lines.start < site.lines.end && site.lines.start < other.lines.end
        };
        if !shown.iter().any(overlaps) && packer.add_code(&site.path, site.lines.start, &site.text, "") {
            shown.push(site);
        }
    }
    packer.order.budget += held_back;
    if order.test_hints && !order.numbered {
        // In a library with one entry point every test reaches all the code, so those named after it come first.
        let (mut tests, name) = (corpus.tests_reaching(std::slice::from_ref(&best.path), 2), best.name.as_deref());
        let own = words::terms(name.unwrap_or_default());
        tests.sort_by_cached_key(|test| {
            let terms = words::terms(test.name());
            let shared = 2 * (&terms & &own).len() + query.overlap(test.name());
            (std::cmp::Reverse(shared), if shared > 0 { terms.len() } else { 0 })
        });
        packer.add_list("Tests that reach this code", tests.iter());
    }
    packer.add_neighbours(best);
    let (packed, suggested) =
        (packer.pack.files.clone(), query.suggested.iter().filter_map(|(path, _)| corpus.path(path.as_str())));
    let close =
        query.hits.iter().filter(|hit| query.hits.first().is_some_and(|best| hit.relevance > best.relevance * 0.6));
    packer.add_list("Also look at", suggested.chain(close.map(|hit| &hit.path)).filter(|path| !packed.contains(path)));
    packer.pack
}
