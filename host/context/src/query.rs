//! What a task says about the code.

use std::collections::BTreeSet;

use anyhow::Result;
use ues_core::RepoPath;
use ues_lang::{Language, is_test_support, words};

use crate::mentions::mentioned_files;
use crate::pasted::Pasted;
use crate::{Corpus, History, Hit, rank};

/// How many files a task's words alone can put forward.
const RANKED_FILES: usize = 12;

#[derive(Clone)]
pub struct Query {
    pub(crate) folded: String,
    pub(crate) terms: BTreeSet<String>,
    /// The words that the task writes as code: `total()`, `` `total` ``, `snake_case` or `camelCase`.
    pub(crate) code: BTreeSet<String>,
    pub(crate) pasted: Pasted,
    /// The function that the task asks to have added.
    pub(crate) addition: Option<String>,
    pub(crate) named_files: Vec<(RepoPath, Option<usize>)>,
    /// The source files that rank best, each with a score up to one.
    pub(crate) matching_files: Vec<(RepoPath, f64)>,
    pub(crate) hits: Vec<Hit>,
    /// What a search provider found, best first. A path that is not in the corpus counts for nothing.
    pub suggested: Vec<(RepoPath, Option<usize>)>,
}

/// The source files among `hits`, each with a score up to one.
pub(crate) fn sources(hits: &[Hit]) -> Vec<(RepoPath, f64)> {
    let is_code = |path: &RepoPath| Language::of(path.as_str()).is_some() || ues_workspace::is_code(path.extension());
    let sources = || hits.iter().filter(|hit| is_code(&hit.path) && !is_test_support(hit.path.as_str()));
    let best = sources().map(|hit| hit.relevance).fold(f64::MIN_POSITIVE, f64::max);
    sources().take(RANKED_FILES).map(|hit| (hit.path.clone(), hit.relevance / best)).collect()
}

impl Query {
    /// `declared` are files that a plan says the task is about.
    pub fn new(corpus: &Corpus, task: &str, history: &History, declared: &[RepoPath]) -> Result<Self> {
        let is_code = |word: &&str| {
            word.contains('_')
                || (word.chars().skip(1).any(char::is_uppercase) && word.chars().any(char::is_lowercase))
                || [format!("{word}("), format!("`{word}`"), format!(".{word} ")].iter().any(|form| task.contains(form))
        };
        let mut named_files = mentioned_files(corpus, task);
        named_files.extend(declared.iter().map(|path| (path.clone(), None)));
        let addition = crate::missing::asked_for(task);
        named_files.extend(addition.and_then(|(module, _)| corpus.module_named(module?)).map(|path| (path, None)));
        // The name of a file says where to work, and describes no code in it.
        let is_path =
            |word: &&str| word.contains('.') && named_files.iter().any(|(path, _)| word.contains(path.name()));
        let prose: Vec<&str> = task.split_whitespace().filter(|word| !is_path(word)).collect();
        let hits = rank(corpus, task, history, declared, 2 * RANKED_FILES)?.results;
        Ok(Self {
            folded: words::fold(task),
            terms: words::terms(&prose.join(" ")),
            code: words::identifiers(task).filter(is_code).map(String::from).collect(),
            pasted: Pasted::in_task(task),
            addition: addition.map(|(_, name)| name.into()),
            named_files,
            matching_files: sources(&hits),
            hits,
            suggested: Vec::new(),
        })
    }

    /// The files that the task names or seems to describe.
    pub fn files(&self) -> Vec<RepoPath> {
        let matching = self.matching_files.iter().filter(|(_, score)| *score > 0.6).take(5).map(|(path, _)| path);
        self.named_files.iter().map(|(path, _)| path).chain(matching).cloned().collect()
    }

    /// The source files that the task names, without those that a trace in it does.
    pub fn named_sources(&self) -> Vec<RepoPath> {
        let mut named: Vec<RepoPath> = Vec::new();
        for (path, _) in
            self.named_files.iter().filter(|(path, line)| line.is_none() && Language::of(path.as_str()).is_some())
        {
            named.extend((!is_test_support(path.as_str()) && !named.contains(path)).then(|| path.clone()));
        }
        named
    }

    /// The same for queries that lead to the same sites in the same tree.
    pub fn identity(&self) -> String {
        format!("{} {:?} {:?} {:?}", self.folded, self.code, self.hits, self.suggested)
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
