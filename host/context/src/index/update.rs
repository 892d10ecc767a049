//! Brings the index up to a tree, by reading only the files whose content is new to it.

use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;
use ues_core::{Entry, RepoPath};
use ues_lang::words::Analyzer;
use ues_lang::{Import, Modules};

use super::analysis::analyse;
use super::catalog::{Catalog, Record};
use super::inverted::Inverted;
use crate::Corpus;

/// Told how many files are read, and of how many.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Work {
    pub reused: usize,
    pub reparsed: usize,
    pub removed: usize,
}

thread_local! {
    static ANALYZER: RefCell<Analyzer> = RefCell::default();
}

fn content(entry: &Entry) -> u64 {
    entry.digest.prefix() ^ entry.kind as u64
}

pub fn is_current(catalog: &Catalog, corpus: &Corpus) -> bool {
    let indexed = catalog.records.iter().map(|record| (&record.path, record.content));
    indexed.eq(corpus.tree().sources().map(|(path, entry)| (path, content(entry))))
}

pub fn update(old: &Catalog, inverted: &Inverted, corpus: &Corpus, progress: Progress) -> Result<(Catalog, Work)> {
    let kept = |path: &RepoPath, entry| old.find(path.as_str()).filter(|at| old.records[*at].content == content(entry));
    let files: Vec<_> = corpus.tree().sources().map(|(path, entry)| (path, entry, kept(path, entry))).collect();
    let reused = files.iter().filter(|(.., kept)| kept.is_some()).count();
    let is_gone = |record: &&Record| !corpus.tree().has_file(record.path.as_str());
    let work = Work { reused, reparsed: files.len() - reused, removed: old.records.iter().filter(is_gone).count() };

    let writer = inverted.writer(work.reparsed)?;
    let is_outdated =
        |it: &&Record| corpus.tree().get(it.path.as_str()).is_none_or(|entry| content(entry) != it.content);
    old.records.iter().filter(|it| is_outdated(it) || is_gone(it)).for_each(|record| writer.remove(record.id));
    let (old_imports, done) = (old.written_imports(), AtomicUsize::new(0));
    let read = |(path, entry, kept): &(&RepoPath, &Entry, Option<usize>)| -> Result<(Record, Vec<Import>)> {
        if let Some(at) = *kept {
            return Ok((old.records[at].clone(), old_imports.get(at).cloned().unwrap_or_default()));
        }
        let analysis = ANALYZER.with_borrow_mut(|analyzer| analyse(corpus, path, analyzer));
        let before = done.fetch_add(1, Ordering::Relaxed);
        let record = Record {
            path: (*path).clone(),
            content: content(entry),
            id: old.next_id.wrapping_add(u32::try_from(before)?),
            oddity: analysis.oddity,
            length: analysis.length,
            definitions: u32::try_from(analysis.symbols.len())?,
            branches: analysis.branches,
            code_percent: analysis.code_percent,
            has_inline_tests: analysis.has_inline_tests,
            imports: Vec::new(),
        };
        if record.is_indexed() {
            writer.add(record.id, &analysis)?;
        }
        progress(before + 1, work.reparsed);
        Ok((record, analysis.imports))
    };
    let (records, written): (Vec<_>, Vec<_>) =
        files.par_iter().with_max_len(16).map(read).collect::<Result<Vec<_>>>()?.into_iter().unzip();
    let mut catalog = Catalog::default();
    (catalog.records, catalog.next_id) = (records, old.next_id.wrapping_add(u32::try_from(work.reparsed)?));
    catalog.set_written_imports(&written)?;

    // An import can lead elsewhere once a file comes or goes, or a manifest changes.
    let moves_all = work.removed > 0
        || old.records.len() != files.len()
        || files.iter().any(|(path, _, kept)| kept.is_none() && Modules::are_steered_by(path));
    let resolve = |at: usize| {
        let targets =
            (moves_all || files[at].2.is_none()).then(|| corpus.modules().targets(files[at].0, &written[at]))?;
        Some(targets.iter().filter_map(|target| u32::try_from(catalog.find(target.as_str())?).ok()).collect())
    };
    let (committed, resolved) =
        rayon::join(|| writer.commit(), || (0..files.len()).into_par_iter().map(resolve).collect::<Vec<_>>());
    for (record, imports) in catalog.records.iter_mut().zip(resolved) {
        record.imports = imports.unwrap_or(std::mem::take(&mut record.imports));
    }
    committed.map(|()| (catalog, work))
}
