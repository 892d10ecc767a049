//! The source that a failing test exercises, found by following names through the files that it imports.

use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet};

use ues_core::RepoPath;
use ues_lang::{Definition, DefinitionKind, is_test_support, words};

use crate::{Corpus, Failure};

/// What is left of a definition's weight for each one that it calls.
const DECAY: f64 = 0.6;
const FAINTEST: f64 = 0.05;

#[derive(Clone, Copy)]
pub struct Reached<'a> {
    pub path: &'a RepoPath,
    pub definition: &'a Definition,
    /// One for what the test itself calls, and less with each call between.
    pub weight: f64,
}

/// A name, the file and the definition that use it, and the weight that it has from them.
type Use<'a> = (&'a str, &'a RepoPath, Option<&'a Definition>, f64);

/// Gives the heaviest use first, so that each name is followed once from each class.
#[derive(Default)]
struct Pending<'a> {
    uses: Vec<Use<'a>>,
    /// The bits of a positive float sort as the float does.
    order: BinaryHeap<(u64, usize)>,
    followed: HashSet<(&'a str, &'a RepoPath, Option<&'a [String]>)>,
}

impl<'a> Pending<'a> {
    fn extend(&mut self, uses: impl IntoIterator<Item = Use<'a>>) {
        for used in uses.into_iter().filter(|(.., weight)| *weight >= FAINTEST) {
            self.order.push((used.3.to_bits(), self.uses.len()));
            self.uses.push(used);
        }
    }

    fn pop(&mut self) -> Option<Use<'a>> {
        let mut heaviest = std::iter::from_fn(|| self.order.pop()).map(|(_, index)| self.uses[index]);
        heaviest.find(|(name, path, user, _)| self.followed.insert((name, path, user.map(|user| &user.owners[..]))))
    }
}

pub fn is_test_code(corpus: &Corpus, path: &RepoPath, definition: &Definition) -> bool {
    is_test_support(path.as_str())
        || corpus
            .file(path)
            .is_some_and(|file| file.inline_tests.iter().any(|lines| lines.contains(&definition.lines.start)))
}

pub fn reach<'a>(corpus: &'a Corpus, failure: &Failure) -> Vec<Reached<'a>> {
    let test = corpus.test_of(failure);
    let file = || failure.file.as_ref().map_or_else(|| corpus.program_of(failure), |file| corpus.path(file.as_str()));
    let Some(from) = test.map(|(path, _)| path).or_else(file) else {
        return Vec::new();
    };
    let Some(test_file) = corpus.file(from) else { return Vec::new() };

    let visible: Vec<(&RepoPath, &Definition)> = (corpus.imported(from).keys())
        .filter_map(|path| Some((corpus.path(path.as_str())?, corpus.file(path)?)))
        .flat_map(|(path, file)| file.definitions.iter().map(move |definition| (path, definition)))
        .filter(|(_, definition)| definition.kind != DefinitionKind::Test)
        .collect();
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, (_, definition)) in visible.iter().enumerate() {
        by_name.entry(&definition.name).or_default().push(index);
    }
    let named = |name: &str, user: &RepoPath| -> Vec<usize> {
        let mut found = by_name.get(name).cloned().unwrap_or_default();
        if found.is_empty() {
            // A default export goes by whatever name its importer gives it.
            let targets: Vec<&RepoPath> = corpus
                .file(user)
                .iter()
                .flat_map(|file| &file.aliases)
                .filter(|(alias, _)| alias == name)
                .map(|(_, target)| target)
                .collect();
            let exported = |index: &usize| {
                let (path, definition) = visible[*index];
                let exports = |text: &str| {
                    ["module.exports = ", "export default ", "export default function "]
                        .iter()
                        .any(|form| text.contains(&format!("{form}{}", definition.name)))
                };
                targets.contains(&path)
                    && (definition.name == "default" || corpus.file(path).is_some_and(|file| exports(&file.text)))
            };
            found = (0..if targets.is_empty() { 0 } else { visible.len() }).filter(exported).collect();
        }
        found
    };

    // Names that the test uses count in full, and those of its set-up and its file for less.
    let mut pending = Pending::default();
    let whole_file = if test.is_some() { 0.15 } else { 0.7 };
    pending.extend(
        words::identifiers(&test_file.text)
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .map(|name| (name, from, None, whole_file)),
    );
    if let Some((_, test)) = test {
        let set_up = test_file.definitions.iter().filter(|other| {
            other.owners == test.owners && other.name.to_lowercase().replace('_', "").starts_with("setup")
        });
        pending.extend(set_up.flat_map(|other| &other.uses).map(|name| (name.as_str(), from, None, 0.5)));
        pending.extend(test.uses.iter().map(|name| (name.as_str(), from, None, 1.0)));
    }

    let mut weights: BTreeMap<usize, f64> = BTreeMap::new();
    while let Some((name, user_path, user, weight)) = pending.pop() {
        let candidates = named(name, user_path);
        // Of several definitions with one name, the one in the user's own class or file is meant.
        let closeness = |index: &usize| {
            (visible[*index].0 == user_path, user.is_some_and(|user| user.owners == visible[*index].1.owners))
        };
        let closest = candidates.iter().map(closeness).max().unwrap_or_default();
        let rivals = candidates.iter().filter(|index| closeness(index) == closest).count() as f64;
        for index in &candidates {
            let (path, definition) = visible[*index];
            let weight = if closeness(index) == closest { weight / rivals.sqrt() } else { weight * 0.3 };
            if weight < FAINTEST || weights.get(index).is_some_and(|known| *known >= weight) {
                continue;
            }
            weights.insert(*index, weight);
            let onward = if is_test_code(corpus, path, definition) { weight * 0.9 } else { weight * DECAY };
            if definition.kind == DefinitionKind::Class {
                // Using a class runs its constructor and its operators, whose names nobody writes.
                let members = visible
                    .iter()
                    .filter(|(other, member)| *other == path && member.owners.last() == Some(&definition.name));
                for (_, member) in members.filter(|(_, member)| {
                    member.name.starts_with("__") || matches!(member.name.as_str(), "constructor" | "fmt" | "next")
                }) {
                    let share = if matches!(member.name.as_str(), "__init__" | "constructor") { 0.7 } else { 0.35 };
                    pending.extend([(member.name.as_str(), path, Some(*member), weight * share)]);
                }
            } else {
                pending.extend(definition.uses.iter().map(|name| (name.as_str(), path, Some(definition), onward)));
            }
        }
    }
    (weights.into_iter())
        .map(|(index, weight)| Reached { path: visible[index].0, definition: visible[index].1, weight })
        .filter(|reached| !is_test_code(corpus, reached.path, reached.definition))
        .collect()
}
