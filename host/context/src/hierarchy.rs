//! A ranking as folders, at three levels of detail: where to go, what is there, and the code itself.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use ues_core::RepoPath;
use ues_core::text::{clip, listed};

use crate::{Corpus, Hit, Ranking};

const L0_BYTES: usize = 256;
const L1_BYTES: usize = 4000;
const L2_BYTES: usize = 3000;
const LISTED_FILES: usize = 12;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Scope {
    pub path: String,
    pub score: f64,
    reasons: Vec<String>,
    file_count: usize,
    pub l0: String,
    pub l1: String,
    pub l2: Vec<Excerpt>,
    /// The best first.
    files: Vec<RepoPath>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Excerpt {
    pub path: RepoPath,
    pub name: String,
    pub start_line: usize,
    end_line: usize,
    pub text: String,
}

#[derive(Serialize)]
pub struct Hierarchy {
    terms: Vec<String>,
    levels: [&'static str; 3],
    pub scopes: Vec<Scope>,
}

/// With `full`, each scope lists all of its files.
pub fn hierarchy(corpus: &Corpus, ranking: Ranking, max_scopes: usize, full: bool) -> Result<Hierarchy> {
    let mut folders: BTreeMap<RepoPath, Vec<&Hit>> = BTreeMap::new();
    ranking.results.iter().for_each(|hit| folders.entry(hit.path.parent()).or_default().push(hit));
    // A folder is as good as its best file, and a little better for each other one.
    let score = |hits: &[&Hit]| hits.iter().zip(0..).map(|(hit, rank)| hit.score * 0.2_f64.powi(rank)).sum::<f64>();
    let mut folders: Vec<_> = folders.into_iter().collect();
    folders.sort_by(|a, b| score(&b.1).total_cmp(&score(&a.1)));
    let scopes = folders.iter().take(max_scopes).map(|(folder, hits)| scope(corpus, folder, hits, score(hits), full));
    Ok(Hierarchy { scopes: scopes.collect::<Result<_>>()?, terms: ranking.terms, levels: ["L0", "L1", "L2"] })
}

fn scope(corpus: &Corpus, folder: &RepoPath, hits: &[&Hit], score: f64, full: bool) -> Result<Scope> {
    let others = corpus.paths_in(folder).filter(|path| hits.iter().all(|hit| hit.path != **path));
    let mut files: Vec<RepoPath> = hits.iter().map(|hit| &hit.path).chain(others).cloned().collect();
    let mut children: Vec<&str> =
        corpus.paths().filter_map(|path| Some(path.below(folder)?.split_once('/')?.0)).collect();
    children.dedup();
    let mut extensions: BTreeMap<&str, usize> = BTreeMap::new();
    files.iter().for_each(|path| *extensions.entry(path.extension()).or_default() += 1);

    let symbols: Vec<&str> =
        hits.iter().flat_map(|hit| hit.definitions.iter().take(2)).map(|it| it.name.as_str()).take(4).collect();
    let below = if children.is_empty() { String::new() } else { format!("; below it: {}", listed(&children)) };
    let about = if symbols.is_empty() { listed(hits.iter().map(|hit| hit.path.name())) } else { symbols.join(", ") };
    let mix: Vec<String> = extensions.iter().map(|(extension, count)| format!("{count} .{extension}")).collect();
    let mut l1 = format!("{folder}: {}{below}\n", mix.join(", "));
    for path in files.iter().take(if full { usize::MAX } else { LISTED_FILES }) {
        let symbols = corpus
            .index
            .catalog
            .find(path.as_str())
            .map(|at| corpus.index.symbols(at))
            .transpose()?
            .unwrap_or_default();
        let top: Vec<&str> =
            symbols.iter().map(|it| it.name.as_str()).filter(|name| !name.contains('.')).take(8).collect();
        l1 += &format!("{}{}{}\n", path.name(), if top.is_empty() { "" } else { ": " }, top.join(", "));
    }
    let excerpt = |hit: &&Hit| {
        let (best, file) = (hit.definitions.first()?, corpus.file(&hit.path)?);
        let text = clip(&file.excerpt(&(best.line - 1..best.end_line)), L2_BYTES);
        Some(Excerpt {
            path: hit.path.clone(),
            name: best.name.clone(),
            start_line: best.line,
            end_line: best.end_line,
            text,
        })
    };
    let file_count = files.len();
    files.truncate(if full { usize::MAX } else { LISTED_FILES });
    Ok(Scope {
        path: folder.to_string(),
        score: (score * 1000.0).round() / 1000.0,
        reasons: hits.iter().take(2).map(|hit| format!("{}: {}", hit.path.name(), hit.reasons.join("; "))).collect(),
        l0: clip(&format!("{folder}: {about}{below}"), L0_BYTES),
        l1: clip(&l1, L1_BYTES),
        l2: hits.iter().filter_map(excerpt).take(2).collect(),
        file_count,
        files,
    })
}
