//! Reads a change, against the run's starting tree, for what replaying the tests cannot show.

pub mod behaviour;
pub mod dropped;
pub mod framework;
pub mod harness;
pub mod hollow;
pub mod literals;
pub mod tests;
pub mod unread;

use std::collections::BTreeSet;
use std::ops::Range;

use ues_core::{Code, Reason, RepoPath, lines};
use ues_lang::{BoneKind, Definition, DefinitionKind, Import, Source};
use ues_workspace::secrets::PLACEHOLDER;

/// One changed file. A side is `None` where the file is absent or is not text.
pub struct Edit {
    pub path: RepoPath,
    is_test: bool,
    pub old_text: Option<String>,
    pub new_text: Option<String>,
    pub old: Option<Source>,
    pub new: Option<Source>,
    /// The new side's added lines.
    added: Vec<Range<usize>>,
    inline_tests: Vec<Range<usize>>,
}

impl Edit {
    pub fn new(path: &RepoPath, is_test: bool, old_text: Option<String>, new_text: Option<String>) -> Self {
        let parse = |text: &Option<String>| Source::parse(path.as_str(), text.as_ref()?);
        let [before, after] = [&old_text, &new_text].map(|text| text.as_deref().unwrap_or_default().as_bytes());
        let new = parse(&new_text);
        Self {
            path: path.clone(),
            is_test,
            added: lines::hunks(before, after).into_iter().map(|hunk| hunk.after).collect(),
            inline_tests: new.as_ref().map(Source::inline_tests).unwrap_or_default(),
            old: parse(&old_text),
            new,
            old_text,
            new_text,
        }
    }

    pub fn is_test(&self) -> bool {
        self.is_test
    }

    /// Whether it leaves all outside its tests as it was, but for importing names that it did not use.
    pub fn keeps_all_but_tests(&self) -> bool {
        let (Some(old), Some(new)) = (&self.old, &self.new) else { return false };
        let rest = |source: &Source| -> Vec<String> {
            let tests = source.definitions().into_iter().filter(|definition| definition.kind == DefinitionKind::Test);
            let imports = source.imports().into_iter().map(|import| import.line..import.line + 1);
            let apart: Vec<Range<usize>> = tests.map(|test| test.lines).chain(imports).collect();
            let tokens =
                source.tokens().into_iter().filter(|token| !apart.iter().any(|lines| lines.contains(&token.line)));
            tokens.map(|token| token.text).collect()
        };
        let [before, after] = [old, new].map(|source| {
            let names = |it: Import| it.locals.into_iter().map(move |name| (it.module.clone(), name));
            BTreeSet::from_iter(source.imports().into_iter().flat_map(names))
        });
        let used: BTreeSet<String> = old.tokens().into_iter().map(|token| token.text).collect();
        let loads_only = |source: &Source| {
            Vec::from_iter(source.imports().into_iter().filter(|it| it.locals.is_empty()).map(|it| it.module))
        };
        rest(old) == rest(new)
            && loads_only(old) == loads_only(new)
            && after.difference(&before).all(|(_, name)| !used.contains(name) && name != "*")
    }

    pub fn adds(&self, line: usize) -> bool {
        self.added.iter().any(|lines| lines.contains(&line))
    }

    /// Whether `line` of the new side is added, and is not test code.
    pub fn adds_source(&self, line: usize) -> bool {
        self.adds(line) && !self.is_test() && !self.inline_tests.iter().any(|lines| lines.contains(&line))
    }

    /// A model may have seen our mask in a secret's place, and written it over the secret.
    pub fn masks(&self, task: &str) -> Option<Reason> {
        let [old, new] =
            [&self.old_text, &self.new_text].map(|it| it.as_ref().map_or(0, |it| it.matches(PLACEHOLDER).count()));
        (new > old && !task.contains(PLACEHOLDER))
            .then(|| Code::MaskWritten.because(format!("{} now has the mask of a secret in it", self.path)))
    }

    /// The names of the definitions that the source gains or changes.
    pub fn touched_names(&self) -> BTreeSet<String> {
        let definitions = self.new.iter().flat_map(Source::definitions);
        definitions
            .filter(|definition| definition.lines.clone().any(|line| self.adds_source(line)))
            .map(|definition| definition.name)
            .collect()
    }

    /// The names that the source has for the first time, such as those of new parameters and constants.
    pub fn new_names(&self) -> BTreeSet<String> {
        let old: BTreeSet<String> = self.old.iter().flat_map(Source::tokens).map(|token| token.text).collect();
        let added = self
            .new
            .iter()
            .flat_map(Source::skeleton)
            .filter(|it| it.kind != BoneKind::Fixed && self.adds_source(it.line));
        added.map(|bone| bone.text).filter(|name| !old.is_empty() && !old.contains(name)).collect()
    }

    /// The definitions, other than tests, that the file loses.
    pub fn removed_definitions(&self) -> Vec<Definition> {
        let kept: BTreeSet<String> =
            self.new.iter().flat_map(Source::definitions).map(|definition| definition.name).collect();
        let old = self.old.iter().flat_map(Source::definitions);
        old.filter(|definition| definition.kind != DefinitionKind::Test && !kept.contains(&definition.name)).collect()
    }

    /// For a file that holds both code and tests: its new code with its old tests, or the reverse.
    pub fn mixed(&self, new_code: bool) -> Option<String> {
        let (old, new) = (self.old.as_ref()?, self.new.as_ref()?);
        let (code, tests) = if new_code { (new, old) } else { (old, new) };
        if code.language != ues_lang::Language::Rust || self.is_test() {
            return None;
        }
        // Examples in documentation are tests too.
        let is_doc = |text: &str, lines: &Range<usize>| {
            text.lines()
                .skip(lines.start)
                .take(lines.len())
                .all(|line| line.trim_start().starts_with("///") || line.trim_start().starts_with("//!"))
        };
        let mut docs = lines::hunks(code.text.as_bytes(), tests.text.as_bytes());
        docs.retain(|hunk| is_doc(&code.text, &hunk.before) && is_doc(&tests.text, &hunk.after));
        let code = Source::parse(
            self.path.as_str(),
            &String::from_utf8(lines::apply(code.text.as_bytes(), tests.text.as_bytes(), &docs)).ok()?,
        )?;
        let part = |source: &Source, wanted: bool| -> String {
            let ranges = source.inline_tests();
            let kept = source
                .text
                .lines()
                .enumerate()
                .filter(|(line, _)| ranges.iter().any(|lines| lines.contains(line)) == wanted);
            kept.map(|(_, text)| format!("{text}\n")).collect()
        };
        let (own_tests, other_tests) = (part(&code, true), part(tests, true));
        match own_tests == other_tests {
            true => (!docs.is_empty()).then_some(code.text),
            false => Some(part(&code, false) + &other_tests),
        }
    }
}

#[cfg(test)]
pub(crate) fn edit(path: &str, old: &str, new: &str) -> Edit {
    let side = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
    Edit::new(&RepoPath::new(path), ues_lang::is_test_support(path), side(old), side(new))
}
