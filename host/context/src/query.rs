//! What a task, or a failure's output, says about the code.

use std::collections::BTreeSet;

use rayon::prelude::*;
use ues_syntax::{Language, is_test_support, words};
use ues_workspace::RepoPath;

use crate::Corpus;

/// How many files a task's words alone can put forward.
const LEXICAL_FILES: usize = 12;

pub struct Query {
    pub(crate) folded: String,
    pub(crate) terms: BTreeSet<String>,
    /// The words that the task writes as code: `total()`, `` `total` ``, `snake_case` or `camelCase`.
    pub(crate) code: BTreeSet<String>,
    pub(crate) named_files: Vec<(RepoPath, Option<usize>)>,
    /// The files whose text fits the task's words best, each with a score up to one.
    pub(crate) matching_files: Vec<(RepoPath, f64)>,
    /// What a search provider found, best first. A path that is not in the corpus counts for nothing.
    pub suggested: Vec<(RepoPath, Option<usize>)>,
}

impl Query {
    pub fn new(corpus: &Corpus, task: &str) -> Self {
        let is_code = |word: &&str| {
            word.contains('_')
                || (word.chars().skip(1).any(char::is_uppercase) && word.chars().any(char::is_lowercase))
                || [format!("{word}("), format!("`{word}`"), format!(".{word} ")].iter().any(|form| task.contains(form))
        };
        let named_files = mentioned_files(corpus, task);
        // The name of a file says where to work, and describes no code in it.
        let is_path =
            |word: &&str| word.contains('.') && named_files.iter().any(|(path, _)| word.contains(path.name()));
        let terms = words::terms(&task.split_whitespace().filter(|word| !is_path(word)).collect::<Vec<_>>().join(" "));
        Self {
            folded: words::fold(task),
            code: words::identifiers(task).filter(is_code).map(String::from).collect(),
            named_files,
            matching_files: matching_files(corpus, &terms),
            suggested: Vec::new(),
            terms,
        }
    }

    /// The files that the task names or seems to describe.
    pub fn files(&self) -> Vec<RepoPath> {
        let matching = self.matching_files.iter().filter(|(_, score)| *score > 0.5).take(5).map(|(path, _)| path);
        self.named_files.iter().map(|(path, _)| path).chain(matching).cloned().collect()
    }

    pub(crate) fn names_file(&self, path: &RepoPath) -> bool {
        self.named_files.iter().any(|(named, _)| named == path)
    }

    /// Whether the task has every word of `name`.
    pub(crate) fn describes(&self, name: &str) -> bool {
        let terms = words::terms(name);
        let run_together = name.len() > 5 && self.folded.replace([' ', '-'], "").contains(&name.to_lowercase());
        self.code.contains(name) || (!terms.is_empty() && (terms.is_subset(&self.terms) || run_together))
    }

    /// How many of the task's words are in `text`.
    pub(crate) fn overlap(&self, text: &str) -> usize {
        words::terms(text).intersection(&self.terms).count()
    }
}

/// The project's files that `text` mentions, in order, each with the line that follows its name.
pub(crate) fn mentioned_files(corpus: &Corpus, text: &str) -> Vec<(RepoPath, Option<usize>)> {
    let text = words::composed(text).replace('\\', "/").to_lowercase();
    let is_name_part = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
    let mut found: Vec<(usize, std::cmp::Reverse<usize>, &RepoPath, Option<usize>)> = Vec::new();
    for path in corpus.paths() {
        let whole = words::composed(path.as_str()).to_lowercase();
        let name = whole.rsplit('/').next().unwrap_or_default();
        let bare_note = ues_syntax::is_documentation(path.as_str())
            && path.parent().is_root()
            && path.stem().chars().all(char::is_uppercase);
        let name = if bare_note && !text.contains(name) { name.split('.').next().unwrap_or(name) } else { name };
        if !name.contains('.') && !bare_note && !name.ends_with("file") {
            continue;
        }
        for (at, _) in text.match_indices(name).take(50) {
            let (before, after) = (&text[..at], &text[at + name.len()..]);
            let folders = whole.rsplit('/').skip(1);
            let said = before.strip_suffix('/').map(|before| before.rsplit(['/', ' ', '"', '\'', '(', '`', '\n']));
            let agreeing = said
                .clone()
                .map_or(0, |said| said.zip(folders.clone()).take_while(|(said, real)| said == real).count());
            let line_start = before.rsplit('\n').next().unwrap_or_default();
            let is_foreign = ["site-packages/", "node_modules/", "/lib/python", "/rustc/", ".cargo/", "node:"]
                .iter()
                .any(|mark| line_start.contains(mark));
            let contradicts = said.is_some() && agreeing == 0 && folders.count() > 0 && !before.ends_with("./");
            if before.ends_with(is_name_part) || after.starts_with(is_name_part) || is_foreign || contradicts {
                continue;
            }
            let digits = [":", "\", line ", "(", " line "].iter().find_map(|joint| after.strip_prefix(joint));
            let line =
                digits.and_then(|digits| digits.split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok());
            found.push((
                at,
                std::cmp::Reverse(agreeing * 2 + usize::from(path.is_in(corpus.focus()))),
                path,
                line.and_then(|line| line.checked_sub(1)),
            ));
        }
    }
    // Of the files that one mention fits, the one that agrees with most of the path is meant.
    found.sort();
    found.dedup_by_key(|(at, ..)| *at);
    found.into_iter().map(|(_, _, path, line)| (path.clone(), line)).collect()
}

fn matching_files(corpus: &Corpus, terms: &BTreeSet<String>) -> Vec<(RepoPath, f64)> {
    let is_code = |path: &&RepoPath| Language::of(path.as_str()).is_some() || ues_workspace::is_code(path.extension());
    let sources: Vec<&RepoPath> =
        corpus.paths().filter(is_code).filter(|path| !is_test_support(path.as_str())).collect();
    // A stem is nearly a prefix of its words, so a substring search finds them without tokenising every file.
    let stems: Vec<&str> = terms
        .iter()
        .take(64)
        .map(|term| term.strip_suffix('i').unwrap_or(term))
        .filter(|stem| stem.len() > 2)
        .collect();
    let counted: Vec<(&RepoPath, Vec<usize>, usize)> = (sources.into_par_iter())
        .filter_map(|path| {
            let text = words::fold(&corpus.text(path)?);
            let name = words::fold(path.as_str());
            Some((
                path,
                stems.iter().map(|stem| text.matches(stem).count() + 5 * name.matches(stem).count()).collect(),
                text.len(),
            ))
        })
        .collect();
    let files = counted.len() as f64;
    let mean_length = counted.iter().map(|(.., length)| *length as f64).sum::<f64>() / files.max(1.0) + 1.0;
    let rarity: Vec<f64> = (0..stems.len())
        .map(|term| counted.iter().filter(|(_, counts, _)| counts[term] > 0).count() as f64)
        .map(|holding| (1.0 + (files - holding + 0.5) / (holding + 0.5)).ln())
        .collect();
    let mut scored: Vec<(RepoPath, f64)> = (counted.iter())
        .map(|(path, counts, length)| {
            // BM25, with its usual constants.
            let norm = 1.2 * (0.25 + 0.75 * *length as f64 / mean_length);
            let score: f64 =
                counts.iter().zip(&rarity).map(|(count, rarity)| rarity * *count as f64 / (*count as f64 + norm)).sum();
            ((*path).clone(), score * if path.is_in(corpus.focus()) { 1.0 } else { 0.3 })
        })
        .filter(|(_, score)| *score > 0.0)
        .collect();
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    scored.truncate(LEXICAL_FILES);
    let best = scored.first().map_or(1.0, |(_, score)| *score);
    scored.into_iter().map(|(path, score)| (path, score / best)).collect()
}
