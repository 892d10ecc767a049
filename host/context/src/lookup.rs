//! Exact questions about the code: where a text, a name or a shape of code stands, and what a change would reach.

use std::io::Read;

use anyhow::{Result, bail};
use rayon::prelude::*;
use serde::Serialize;
use ues_core::decode::{Form, Pieces, SAMPLE_BYTES};
use ues_core::text::clip;
use ues_core::{Problem, RepoPath};
use ues_lang::{DefinitionKind, Language, Shape, words};

use crate::Corpus;

const PREVIEW_BYTES: usize = 200;

#[derive(Debug, Clone, Serialize)]
pub struct Match {
    pub path: RepoPath,
    pub line: usize,
    pub preview: String,
}

#[derive(Debug, Serialize)]
pub struct Matches {
    pub matches: Vec<Match>,
    /// How many lines match in all.
    pub total: usize,
    pub truncated: bool,
}

impl Matches {
    fn first(found: Vec<(Vec<Match>, usize)>, limit: usize) -> Self {
        let total = found.iter().map(|(_, count)| count).sum();
        Self {
            matches: found.into_iter().flat_map(|(matches, _)| matches).take(limit).collect(),
            total,
            truncated: total > limit,
        }
    }
}

/// The part of a long line around `at`.
fn preview(line: &str, at: usize) -> String {
    match line.floor_char_boundary(at.saturating_sub(PREVIEW_BYTES / 4)) {
        from if from > 0 && line.len() > PREVIEW_BYTES => format!("…{}", clip(&line[from..], PREVIEW_BYTES)),
        _ => clip(line.trim(), PREVIEW_BYTES),
    }
}

/// The first `limit` lines of a file in which `find` finds something, and how many there are. Any size of file will do.
fn scan(
    corpus: &Corpus,
    path: &RepoPath,
    limit: usize,
    find: impl Fn(&str) -> Option<usize>,
) -> Option<(Vec<Match>, usize)> {
    let (mut file, mut start) = (corpus.open(path)?, Vec::new());
    (&mut file).take(SAMPLE_BYTES as u64).read_to_end(&mut start).ok().filter(|_| Form::of(&start) != Form::Binary)?;
    let (mut matches, mut count, mut number, mut pending) = (Vec::new(), 0, 0, String::new());
    for piece in Pieces::new(start.chain(file)).map_while(Result::ok).chain(["\n".to_owned()]) {
        pending += &piece;
        let Some(end) = piece.rfind('\n').map(|at| pending.len() - piece.len() + at + 1) else { continue };
        let lines = &pending[..end];
        for (index, line) in lines.lines().enumerate().take(if find(lines).is_some() { usize::MAX } else { 0 }) {
            let Some(at) = find(line) else { continue };
            count += 1;
            matches.extend((count <= limit).then(|| Match {
                path: path.clone(),
                line: number + index + 1,
                preview: preview(line, at),
            }));
        }
        number += lines.bytes().filter(|byte| *byte == b'\n').count();
        pending.drain(..end);
    }
    (count > 0).then_some((matches, count))
}

impl Corpus {
    fn scan_all(&self, limit: usize, find: impl Fn(&str) -> Option<usize> + Sync) -> Vec<(Vec<Match>, usize)> {
        let paths: Vec<&RepoPath> = self.paths().filter(|path| path.is_in(self.focus())).collect();
        paths.into_par_iter().filter_map(|path| scan(self, path, limit, &find)).collect()
    }

    /// Every line that holds `text`, in any letter case, also in the files that the index skips.
    pub fn find_text(&self, text: &str, limit: usize) -> Matches {
        let wanted = words::lower(text);
        Matches::first(self.scan_all(limit, |line| words::lower(line).find(&wanted)), limit)
    }

    /// The code that has the shape of `pattern`, in which `$A` stands for any one thing and `$$$` for any number.
    pub fn find_shape(&self, pattern: &str, language: Option<&str>, limit: usize) -> Result<Matches> {
        let is_meant = |it: Language| {
            language.is_none_or(|name| {
                it.tag().eq_ignore_ascii_case(name)
                    || Language::of(&format!(".{name}")).is_some_and(|named| named.tag() == it.tag())
            })
        };
        let shapes: Vec<(Language, Shape)> = Language::ALL
            .iter()
            .copied()
            .filter(|it| is_meant(*it))
            .filter_map(|it| Some((it, Shape::new(pattern, it)?)))
            .collect();
        if shapes.is_empty() {
            bail!(Problem::new(
                "bad-pattern",
                "the pattern is not one piece of code in that language",
                "write it as code, as in total($A, $$$)"
            ));
        }
        let search = |record: &crate::index::Record| {
            let (path, language) = (
                &record.path,
                Language::of(record.path.as_str())
                    .filter(|_| record.oddity != Some(crate::index::Oddity::StallsParser))?,
            );
            let (shape, text) = (&shapes.iter().find(|(known, _)| *known == language)?.1, self.text(path)?);
            let found = shape.lines_in(&text).into_iter().map(|(line, code)| Match {
                path: path.clone(),
                line: line + 1,
                preview: preview(&code, 0),
            });
            Some(found.collect::<Vec<_>>()).map(|matches| (matches.clone(), matches.len()))
        };
        Ok(Matches::first(
            self.index.records().par_iter().filter(|it| it.path.is_in(self.focus())).filter_map(search).collect(),
            limit,
        ))
    }

    /// The files that use a name, those that define it first. Of `Cart.total`, `total` is looked for.
    pub fn references(&self, symbol: &str, limit: usize) -> Result<References> {
        let qualified = words::composed(symbol.trim().trim_end_matches("()")).replace("::", ".");
        let name = qualified.rsplit('.').next().unwrap_or_default();
        let is_part = |c: char| c.is_alphanumeric() || c == '_';
        let find = |text: &str| {
            let composed = (!name.is_ascii()).then(|| words::composed(text));
            let text = composed.as_deref().unwrap_or(text);
            text.match_indices(name)
                .map(|(at, _)| at)
                .find(|at| !text[..*at].ends_with(is_part) && !text[at + name.len()..].starts_with(is_part))
        };
        let mut results = Vec::new();
        for (evidence, references) in self.scan_all(3, find).into_iter().filter(|_| !name.is_empty()) {
            let path = evidence[0].path.clone();
            let symbols = self
                .index
                .catalog
                .find(path.as_str())
                .map(|at| self.index.symbols(at))
                .transpose()?
                .unwrap_or_default();
            let defined = symbols
                .into_iter()
                .filter(|it| format!(".{}", words::composed(&it.name)).ends_with(&format!(".{qualified}")));
            let definitions =
                defined.map(|it| Defined { name: it.name, kind: it.kind, line: it.lines.start + 1 }).collect();
            results.push(Reference { path, references, definitions, evidence });
        }
        results.sort_by_key(|it| {
            (it.definitions.is_empty(), ues_lang::is_test_support(it.path.as_str()), std::cmp::Reverse(it.references))
        });
        let truncated = results.len() > limit;
        results.truncate(limit);
        Ok(References { symbol: symbol.into(), results, truncated })
    }

    /// Where a path, a name or a text stands, and what imports the files that are or define it.
    pub fn impact(&self, query: &str, limit: usize) -> Result<Impact> {
        let wanted = words::lower(&query.trim().trim_start_matches("./").replace('\\', "/"));
        let by_path: Vec<RepoPath> =
            self.paths().filter(|path| words::lower(path.as_str()).contains(&wanted)).cloned().collect();
        let in_content = self.scan_all(3, |line| words::lower(line).find(&wanted));
        let definers = self.references(query, usize::MAX)?.results.into_iter().filter(|it| !it.definitions.is_empty());
        let mut origins: Vec<RepoPath> = definers.map(|it| it.path).collect();
        if origins.is_empty() {
            origins = if by_path.is_empty() {
                in_content.iter().map(|(lines, _)| lines[0].path.clone()).collect()
            } else {
                by_path.clone()
            };
        }
        let touched = |(lines, _): (Vec<Match>, usize)| Touched {
            path: lines[0].path.clone(),
            kind: "content",
            lines: lines.into_iter().map(|it| Line { line: it.line, text: it.preview }).collect(),
        };
        let by_path = by_path.into_iter().map(|path| Touched { path, kind: "path", lines: Vec::new() });
        let mut matches: Vec<Touched> = by_path.chain(in_content.into_iter().map(touched)).collect();
        let mut affected_tests = self.tests_reaching(&origins, usize::MAX);
        let is_other = |path: &&RepoPath| !origins.contains(path) && !ues_lang::is_test_file(path.as_str());
        let mut dependents: Vec<RepoPath> =
            self.dependents(&origins, 1).into_keys().filter(is_other).cloned().collect();
        let truncated = matches.len().max(dependents.len()).max(affected_tests.len()) > limit;
        matches.truncate(limit);
        [&mut dependents, &mut affected_tests].into_iter().for_each(|paths| paths.truncate(limit));
        Ok(Impact { query: query.into(), matches, dependents, affected_tests, truncated })
    }
}

#[derive(Serialize)]
pub struct Defined {
    pub name: String,
    kind: DefinitionKind,
    pub line: usize,
}

#[derive(Serialize)]
pub struct Reference {
    pub path: RepoPath,
    /// How many lines have the name.
    pub references: usize,
    pub definitions: Vec<Defined>,
    pub evidence: Vec<Match>,
}

#[derive(Serialize)]
pub struct References {
    symbol: String,
    pub results: Vec<Reference>,
    pub truncated: bool,
}

#[derive(Serialize)]
pub struct Line {
    pub line: usize,
    pub text: String,
}

#[derive(Serialize)]
pub struct Touched {
    pub path: RepoPath,
    kind: &'static str,
    pub lines: Vec<Line>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Impact {
    query: String,
    pub matches: Vec<Touched>,
    pub dependents: Vec<RepoPath>,
    pub affected_tests: Vec<RepoPath>,
    pub truncated: bool,
}
