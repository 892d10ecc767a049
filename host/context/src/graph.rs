//! Which file imports which.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use ues_core::RepoPath;
use ues_lang::{Language, Modules, is_test_file};

use crate::Corpus;
use crate::index::Record;

const MAX_HOTSPOTS: usize = 30;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Node<'a> {
    path: &'a RepoPath,
    /// As they are written.
    imports: BTreeSet<String>,
    local_imports: Vec<&'a RepoPath>,
}

#[derive(Serialize)]
pub struct Edge<'a> {
    from: &'a RepoPath,
    to: &'a RepoPath,
    kind: &'static str,
}

#[derive(Serialize)]
pub struct Hotspot<'a> {
    pub path: &'a RepoPath,
    pub incoming: usize,
    pub outgoing: usize,
    score: usize,
}

#[derive(Serialize)]
pub struct External {
    pub name: String,
    pub count: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Graph<'a> {
    pub scanned_files: usize,
    node_count: usize,
    pub edge_count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    nodes: Option<Vec<Node<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    edges: Option<Vec<Edge<'a>>>,
    pub hotspots: Vec<Hotspot<'a>>,
    pub external_imports: Vec<External>,
}

/// For each file, those that import it.
fn importers(records: &[Record]) -> Vec<Vec<usize>> {
    let mut importers = vec![Vec::new(); records.len()];
    for (from, record) in records.iter().enumerate() {
        record.imports.iter().for_each(|to| importers[*to as usize].push(from));
    }
    importers
}

impl Corpus {
    pub fn graph(&self, compact: bool) -> Graph<'_> {
        let (records, written) = (self.index.records(), self.index.catalog.written_imports());
        let code = || {
            (0..records.len())
                .filter(|at| records[*at].is_indexed() && Language::of(records[*at].path.as_str()).is_some())
        };
        let targets = |at: usize| records[at].imports.iter().map(|to| &records[*to as usize].path);
        let incoming = importers(records);
        let hotspot = |at: usize| {
            let (incoming, outgoing) = (incoming[at].len(), records[at].imports.len());
            Hotspot { path: &records[at].path, incoming, outgoing, score: 2 * incoming + outgoing }
        };
        let mut hotspots: Vec<Hotspot> = code().map(hotspot).filter(|it| it.score > 0).collect();
        hotspots.sort_by_key(|it| std::cmp::Reverse(it.score));
        hotspots.truncate(MAX_HOTSPOTS);
        let mut users: BTreeMap<String, usize> = BTreeMap::new();
        for at in code() {
            let names: BTreeSet<_> = written
                .get(at)
                .into_iter()
                .flatten()
                .filter_map(|it| self.modules().external(&records[at].path, it))
                .collect();
            names.into_iter().for_each(|name| *users.entry(name).or_default() += 1);
        }
        let mut external_imports: Vec<External> =
            users.into_iter().map(|(name, count)| External { name, count }).collect();
        external_imports.sort_by_key(|it| std::cmp::Reverse(it.count));
        let node = |at: usize| {
            let imports = written.get(at).into_iter().flatten().map(|import| import.module.clone()).collect();
            Node { path: &records[at].path, imports, local_imports: targets(at).collect() }
        };
        let edges =
            code().flat_map(|at| targets(at).map(move |to| Edge { from: &records[at].path, to, kind: "import" }));
        Graph {
            scanned_files: code().count(),
            node_count: code().count(),
            edge_count: edges.clone().count(),
            nodes: (!compact).then(|| code().map(node).collect()),
            edges: (!compact).then(|| edges.collect()),
            hotspots,
            external_imports,
        }
    }

    /// `files` and what imports one of them within `hops` steps, each with its distance. A package's index only passes
    /// names on, so going through one is no step.
    pub fn dependents(&self, files: &[RepoPath], hops: usize) -> BTreeMap<&RepoPath, usize> {
        let (records, mut found) = (self.index.records(), BTreeMap::new());
        let importers = importers(records);
        let mut pending: std::collections::VecDeque<_> =
            files.iter().filter_map(|it| self.index.catalog.find(it.as_str())).map(|at| (at, 0)).collect();
        while let Some((at, distance)) = pending.pop_front() {
            if found.contains_key(&records[at].path) {
                continue;
            }
            found.insert(&records[at].path, distance);
            for importer in importers[at].iter().filter(|_| distance < hops) {
                match Modules::is_index(&records[*importer].path) && !records[*importer].has_inline_tests {
                    true => pending.push_front((*importer, distance)),
                    false => pending.push_back((*importer, distance + 1)),
                }
            }
        }
        found
    }

    /// The test files that import one of `files` within `hops` steps, or are named after one. Nearest first.
    pub fn tests_reaching(&self, files: &[RepoPath], hops: usize) -> Vec<RepoPath> {
        let reached = self.dependents(files, hops);
        let is_named_after = |test: &RepoPath| {
            let stem = test.stem().trim_end_matches("Tests").trim_end_matches("Test");
            files.iter().any(|file| !file.stem().is_empty() && stem.split(['_', '-']).any(|part| part == file.stem()))
        };
        let tests = self.index.records().iter().filter(|it| {
            it.has_inline_tests || (is_test_file(it.path.as_str()) && Language::of(it.path.as_str()).is_some())
        });
        let nearness = |it: &Record| if is_named_after(&it.path) { Some(0) } else { reached.get(&it.path).copied() };
        let mut found: Vec<(usize, &RepoPath)> = tests.filter_map(|it| Some((nearness(it)?, &it.path))).collect();
        found.sort();
        found.into_iter().map(|(_, path)| path.clone()).collect()
    }
}
