//! The files of one tree, each read and parsed when it is first needed.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;
use ues_syntax::{Definition, DefinitionKind, Language, Source, is_test_file};
use ues_workspace::{Contents, RepoPath, Tree};

use crate::{Failure, imports};

/// A longer line marks a file as minified or as data.
const MAX_LINE_BYTES: usize = 2000;
/// How many files the imports of one test are followed to.
const MAX_IMPORTED_FILES: usize = 300;

pub struct File {
    pub text: String,
    pub definitions: Vec<Definition>,
    pub imports: Vec<RepoPath>,
    /// The names that stand for a whole imported file, as in `const slug = require("./slug")`.
    pub aliases: Vec<(String, RepoPath)>,
    pub inline_tests: Vec<Range<usize>>,
}

impl File {
    pub fn excerpt(&self, lines: &Range<usize>) -> String {
        self.text.split_inclusive('\n').skip(lines.start).take(lines.len()).collect()
    }

    pub fn line_count(&self) -> usize {
        self.text.lines().count()
    }
}

pub struct Corpus {
    tree: Tree,
    contents: Contents,
    focus: RepoPath,
    files: BTreeMap<RepoPath, OnceLock<Option<File>>>,
    pub(crate) packages: OnceLock<imports::Packages>,
}

impl Corpus {
    /// `focus` is the folder that the user is working in.
    pub fn new(tree: &Tree, contents: Contents, focus: &RepoPath) -> Self {
        let files = tree.files().filter(|path| !path.is_secret()).map(|path| (path.clone(), OnceLock::new())).collect();
        Self { tree: tree.clone(), contents, focus: focus.clone(), files, packages: OnceLock::new() }
    }

    pub(crate) fn focus(&self) -> &RepoPath {
        &self.focus
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.files.keys()
    }

    pub(crate) fn path(&self, path: &str) -> Option<&RepoPath> {
        self.files.get_key_value(path).map(|(path, _)| path)
    }

    /// The files directly in `folder`.
    pub(crate) fn paths_in<'a>(&'a self, folder: &'a RepoPath) -> impl Iterator<Item = &'a RepoPath> {
        let below = self
            .files
            .range::<RepoPath, _>(folder..)
            .map(|(path, _)| path)
            .take_while(|path| path.as_str().starts_with(folder.as_str()));
        below.filter(|path| path.parent() == *folder)
    }

    /// The text of a file that is fit to show to a model.
    pub(crate) fn text(&self, path: &RepoPath) -> Option<String> {
        let text = self.contents.text(path, self.tree.get(path.as_str())?, ues_syntax::MAX_SOURCE_BYTES)?;
        let long_lines: usize = text.lines().map(str::len).filter(|length| *length > MAX_LINE_BYTES).sum();
        (long_lines * 2 <= text.len()).then_some(text)
    }

    pub(crate) fn file(&self, path: &RepoPath) -> Option<&File> {
        let load = || {
            let text = self.text(path)?;
            let mut file = File {
                definitions: Vec::new(),
                imports: Vec::new(),
                aliases: Vec::new(),
                inline_tests: Vec::new(),
                text,
            };
            if let Some(source) = Source::parse(path.as_str(), &file.text) {
                (file.definitions, file.inline_tests) = (source.definitions(), source.inline_tests());
                for import in source.imports() {
                    for target in imports::resolve(self, path, source.language, &import) {
                        file.aliases.extend(import.locals.iter().map(|local| (local.clone(), target.clone())));
                        file.imports.push(target);
                    }
                }
                file.imports.extend(imports::implicit(self, path, source.language));
            }
            Some(file)
        };
        self.files.get(path)?.get_or_init(load).as_ref()
    }

    /// `from` and the files that it imports, directly or not, each with its distance.
    pub(crate) fn imported(&self, from: &RepoPath) -> BTreeMap<RepoPath, usize> {
        let mut found = BTreeMap::from([(from.clone(), 0)]);
        let mut level = vec![from.clone()];
        for distance in 1.. {
            let next: BTreeSet<&RepoPath> =
                level.par_iter().filter_map(|path| self.file(path)).flat_map_iter(|file| &file.imports).collect();
            let room = MAX_IMPORTED_FILES.saturating_sub(found.len());
            level = next.into_iter().filter(|path| !found.contains_key(*path)).take(room).cloned().collect();
            if level.is_empty() {
                break;
            }
            found.extend(level.iter().map(|path| (path.clone(), distance)));
        }
        found
    }

    /// The test files that import one of `files` within `hops` steps, or are named after one.
    pub fn tests_reaching(&self, files: &[RepoPath], hops: usize) -> BTreeSet<RepoPath> {
        let sources: Vec<&RepoPath> = self.paths().filter(|path| Language::of(path.as_str()).is_some()).collect();
        let parsed: Vec<(&RepoPath, &File)> =
            sources.into_par_iter().filter_map(|path| Some((path, self.file(path)?))).collect();
        let mut reached: BTreeSet<&RepoPath> = files.iter().collect();
        for _ in 0..hops {
            // A package's index only passes names on, so going through it is no step.
            let before = reached.len();
            for only_indexes in [true, false] {
                let importers = parsed.iter().filter(|(path, file)| {
                    (!only_indexes || imports::is_index(path))
                        && file.imports.iter().any(|import| reached.contains(import))
                });
                let importers: Vec<&RepoPath> = importers.map(|(path, _)| *path).collect();
                reached.extend(importers);
            }
            if reached.len() == before {
                break;
            }
        }
        let named_after = |test: &RepoPath| {
            files
                .iter()
                .any(|file| !file.stem().is_empty() && test.stem().split(['_', '-']).any(|part| part == file.stem()))
        };
        (parsed.iter())
            .filter(|(path, file)| {
                (is_test_file(path.as_str()) || !file.inline_tests.is_empty())
                    && (reached.contains(path) || named_after(path))
            })
            .map(|(path, _)| (*path).clone())
            .collect()
    }

    pub fn file_of_test(&self, failure: &Failure) -> Option<RepoPath> {
        self.test_of(failure).map(|(path, _)| path.clone())
    }

    /// Where a failing test is written. Runners join a test's name to its groups in many ways, so the longest
    /// definition name that the runner's name ends with wins.
    pub(crate) fn test_of(&self, failure: &Failure) -> Option<(&RepoPath, &Definition)> {
        let name = failure.name.as_str();
        let bare = name.split(['[', '/']).next().unwrap_or(name);
        let candidates: Vec<&RepoPath> = match &failure.file {
            Some(file) => self.path(file.as_str()).into_iter().collect(),
            None => {
                let last = ues_syntax::words::identifiers(bare).last()?;
                let sources: Vec<&RepoPath> = self
                    .paths()
                    .filter(|path| matches!(path.extension(), "rs" | "go") || is_test_file(path.as_str()))
                    .collect();
                sources.into_par_iter().filter(|path| self.text(path).is_some_and(|text| text.contains(last))).collect()
            }
        };
        (candidates.into_iter())
            .flat_map(|path| {
                self.file(path).into_iter().flat_map(|file| &file.definitions).map(move |definition| (path, definition))
            })
            .filter(|(_, test)| {
                test.kind == DefinitionKind::Test && (name.ends_with(&test.name) || bare.ends_with(&test.name))
            })
            .max_by_key(|(path, test)| {
                (
                    test.name.len(),
                    test.owners.iter().filter(|owner| name.contains(*owner)).count(),
                    name.contains(path.stem()),
                )
            })
    }
}
