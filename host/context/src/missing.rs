//! Files and functions that a task needs and the project does not have.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use ues_core::RepoPath;
use ues_lang::{Language, Source, words};

use crate::mentions::mentioned_files;
use crate::{Corpus, Failure, Query, Site};

const CREATES: [&str; 9] = ["add", "create", "write", "new", "implement", "extract", "tao", "them", "viet"];

/// How Python and JavaScript say that a module lacks a name.
const LACKS: [&str; 3] = ["AttributeError: module ", "cannot import name", "does not provide an export"];

/// As in "Add strutils.slug(name)" or "write a function `slug`".
static ADDITION: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let verb = r"(?i)\b(?:add|create|implement|write|thêm|tạo|viết)\s+(?:(?:an?|the|new|helper|một)\s+)*";
    Regex::new(&format!(r"{verb}((?:function|hàm)\s+(?:called\s+|named\s+)?)?`?(?:([\w.]+)\.)?(\w+)([(`])")).ok()
});

/// The function that a task asks for, with its module if that is written before it.
pub(crate) fn asked_for(task: &str) -> Option<(Option<&str>, &str)> {
    let found = ADDITION.as_ref()?.captures(task).filter(|it| it.get(1).is_some() || &it[4] == "(")?;
    Some((found.get(2).map(|it| it.as_str()), found.get(3)?.as_str()))
}

impl Corpus {
    /// The one source file that a dotted name ends with.
    pub(crate) fn module_named(&self, name: &str) -> Option<RepoPath> {
        let ending = format!("/{}", name.replace('.', "/"));
        let is_it = |path: &&RepoPath| {
            let is_source = Language::of(path.as_str()).is_some() && !ues_lang::is_test_support(path.as_str());
            is_source && format!("/{}", path.parent().join(path.stem())).ends_with(&ending)
        };
        let mut found = self.tree().files().filter(is_it);
        found.next().filter(|_| found.next().is_none()).cloned()
    }

    /// The place of a function that the task asks for or a failing test wants, and that its module does not have.
    pub(crate) fn missing_definition(&self, query: &Query, failures: &[&Failure], best: Option<&Site>) -> Option<Site> {
        let named = query.named_sources().into_iter().next();
        let is_wanted = |name: &&String| {
            let lines = failures.iter().flat_map(|failure| failure.message.lines());
            lines.filter(|line| words::identifiers(line).any(|word| word == *name)).any(|line| {
                LACKS.iter().any(|sign| line.contains(sign)) || named.is_some() && line.contains("is not a function")
            })
        };
        let path = named.clone().or(best.map(|site| site.path.clone()))?;
        let file = self.file(&path).filter(|file| path.extension() == "py" || file.text.contains("export "))?;
        let is_new = |name: &&String| !words::identifiers(&file.text).any(|word| word == *name);
        let asked = query.addition.iter().filter(|_| named.is_some());
        let name = asked.chain(query.code.iter().filter(is_wanted)).find(is_new)?;
        let end = file.definitions.iter().map(|it| it.lines.end).max().unwrap_or(file.line_count());
        let score = 2.0 * best.map_or(1.0, |site| site.score);
        Some(Site { path, lines: end..end, name: Some(name.clone()), score, ..Site::default() })
    }

    /// Those that the task asks for by their paths, and the project's own modules that the failing tests cannot import.
    pub fn missing_files(&self, task: &str, failures: &[Failure]) -> Vec<RepoPath> {
        let inside = |path: &str| RepoPath::within(Path::new("/r"), &self.focus().under(Path::new("/r")).join(path));
        let asks_for_new = words::identifiers(&words::fold(task)).any(|word| CREATES.contains(&word));
        let written = task
            .split(|c: char| c.is_whitespace() || "`'\"(),;".contains(c))
            .map(|word| word.trim_end_matches(['.', ':', '!', '?']));
        let is_file = |word: &&str| {
            let is_known_kind = Language::of(word).is_some() || word.ends_with(".md");
            is_known_kind
                && !word.contains(':')
                && (word.contains('/')
                    || !word.ends_with(".js")
                    || word.starts_with(char::is_lowercase) && *word != "node.js")
        };
        let named = written.filter(is_file).filter(|word| asks_for_new && mentioned_files(self, word).is_empty());
        let mut missing: Vec<RepoPath> = named.filter_map(inside).collect();

        for (test, message) in failures.iter().filter_map(|failure| Some((failure.file.as_ref()?, &failure.message))) {
            let imports =
                self.text(test).and_then(|text| Source::parse(test.as_str(), &text)).map(|source| source.imports());
            let is_missed = |it: &ues_lang::Import| {
                message.contains(it.module.trim_start_matches(['.', '/']))
                    && self.modules().resolve(test, it).is_empty()
            };
            missing.extend(
                imports
                    .into_iter()
                    .flatten()
                    .filter(is_missed)
                    .filter_map(|import| self.modules().expected_file(test, &import.module)),
            );
        }
        let mut seen = std::collections::HashSet::new();
        missing.retain(|path| {
            !self.tree().has_file(path.as_str()) && !path.is_state() && seen.insert(path.name().to_owned())
        });
        missing
    }
}
