//! The files of one tree, each read and parsed when it is first needed.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::ops::Range;
use std::sync::OnceLock;

use anyhow::Result;
use rayon::prelude::*;
use ues_core::decode::{Form, SAMPLE_BYTES};
use ues_core::{Kind, RepoPath, Tree, text};
use ues_lang::{Definition, DefinitionKind, Language, Modules, Source, is_test_file};
use ues_workspace::{Contents, Workspace};

use crate::Failure;
use crate::index::{Index, Oddity, Progress};

/// A longer line marks a file as minified or as data.
///
/// Limit: Code | Lines that make up over half of a file | {bytes} each | Not indexed, as minified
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
    workspace: Workspace,
    tree: Tree,
    contents: Contents,
    files: OnceLock<BTreeMap<RepoPath, OnceLock<Option<File>>>>,
    modules: OnceLock<Modules>,
    pub(crate) index: Index,
}

impl Corpus {
    /// Without an index, which searches and the graph need.
    pub fn new(workspace: &Workspace, tree: Tree, contents: Contents) -> Self {
        Self {
            workspace: workspace.clone(),
            tree,
            contents,
            files: OnceLock::new(),
            modules: OnceLock::new(),
            index: Index::default(),
        }
    }

    pub fn with_index(mut self, afresh: bool, progress: Progress) -> Result<Self> {
        self.index = Index::open(&self, afresh, progress)?;
        Ok(self)
    }

    pub fn indexed(workspace: &Workspace, tree: Tree, contents: Contents) -> Result<Self> {
        Self::new(workspace, tree, contents).with_index(false, &|_, _| {})
    }

    pub fn index(&self) -> &Index {
        &self.index
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// The folder that the user is working in.
    pub(crate) fn focus(&self) -> &RepoPath {
        self.workspace.focus()
    }

    pub(crate) fn modules(&self) -> &Modules {
        self.modules.get_or_init(|| Modules::read(&self.tree, |path| self.text(path)))
    }

    /// Secrets are in no corpus.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.tree.files().filter(|path| !path.is_secret())
    }

    pub(crate) fn path(&self, path: &str) -> Option<&RepoPath> {
        self.tree.file(path).filter(|path| !path.is_secret())
    }

    /// The files directly in `folder`.
    pub(crate) fn paths_in<'a>(&'a self, folder: &'a RepoPath) -> impl Iterator<Item = &'a RepoPath> {
        let below = self.tree.files_from(folder.as_str()).take_while(|path| path.as_str().starts_with(folder.as_str()));
        below.filter(|path| path.below(folder).is_some_and(|rest| !rest.contains('/')) && !path.is_secret())
    }

    pub(crate) fn open(&self, path: &RepoPath) -> Option<std::fs::File> {
        self.contents.open(self.path(path.as_str())?, self.tree.get(path.as_str())?)
    }

    /// The text of a file that is fit to show to a model, with whether it is in UTF-8, or else what is wrong with it.
    pub(crate) fn read(&self, path: &RepoPath) -> Result<(String, bool), Oddity> {
        let (mut file, mut bytes) = (self.open(path), Vec::new());
        let file = file.as_mut().ok_or_else(|| match self.tree.get(path.as_str()) {
            _ if path.is_secret() => Oddity::Secret,
            Some(entry) if entry.kind == Kind::Link => Oddity::Link,
            _ => Oddity::Unreadable,
        })?;
        let size = file.metadata().map_or(0, |meta| meta.len());
        let is_huge = size > ues_lang::MAX_SOURCE_BYTES as u64;
        let wanted = if is_huge { SAMPLE_BYTES as u64 } else { size };
        bytes.reserve(wanted as usize);
        file.take(wanted).read_to_end(&mut bytes).map_err(|_| Oddity::Unreadable)?;
        let (text, is_utf8) = match Form::of(&bytes) {
            Form::Binary => return Err(Oddity::Binary),
            _ if is_huge => return Err(Oddity::Huge),
            _ => (text::decode(&bytes), str::from_utf8(&bytes).is_ok()),
        };
        let long_lines: usize = text.lines().map(str::len).filter(|length| *length > MAX_LINE_BYTES).sum();
        if long_lines * 2 > text.len() {
            return Err(Oddity::Minified);
        }
        Ok((if text.contains('\r') { text.replace("\r\n", "\n") } else { text }, is_utf8))
    }

    pub fn text(&self, path: &RepoPath) -> Option<String> {
        self.read(path).ok().map(|(text, _)| text)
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
            let stalls = self
                .index
                .catalog
                .find(path.as_str())
                .is_some_and(|at| self.index.records()[at].oddity == Some(Oddity::StallsParser));
            if let Some(source) = (!stalls).then(|| Source::parse(path.as_str(), &file.text)).flatten() {
                (file.definitions, file.inline_tests) = (source.definitions(), source.inline_tests());
                let written = source.imports();
                for import in
                    written.iter().filter(|_| source.language.is_node() || source.language == Language::Python)
                {
                    for target in self.modules().resolve(path, import) {
                        file.aliases.extend(import.locals.iter().map(|local| (local.clone(), target.clone())));
                    }
                }
                file.imports = self.modules().targets(path, &written);
            }
            Some(file)
        };
        let files = self.files.get_or_init(|| self.paths().map(|path| (path.clone(), OnceLock::new())).collect());
        files.get(path)?.get_or_init(load).as_ref()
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

    pub fn file_of_test(&self, failure: &Failure) -> Option<RepoPath> {
        self.test_of(failure).map(|(path, _)| path).or_else(|| self.program_of(failure)).cloned()
    }

    /// The file of a test that is a whole program, which a build has given a name.
    pub(crate) fn program_of(&self, failure: &Failure) -> Option<&RepoPath> {
        self.paths().filter(|path| ues_lang::is_test_program(path, &failure.name)).min_by_key(|path| path.stem().len())
    }

    /// Where a failing test is written. Runners join a test's name to its groups in many ways, so the longest
    /// definition name that the runner's name ends with wins.
    pub(crate) fn test_of(&self, failure: &Failure) -> Option<(&RepoPath, &Definition)> {
        let name = failure.name.as_str();
        let bare = name.split(['[', '/']).next().unwrap_or(name);
        let candidates: Vec<&RepoPath> = match &failure.file {
            Some(file) => self.path(file.as_str()).into_iter().collect(),
            None => {
                let last = ues_lang::words::identifiers(bare).last()?;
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
