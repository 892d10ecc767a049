//! The evidence for each file that the index alone can give.

use std::collections::BTreeMap;

use anyhow::Result;
use ues_core::RepoPath;
use ues_lang::{Modules, words};

use super::question::Question;
use crate::index::{Field, Index, Record};
use crate::mentions::mentioned_files;
use crate::{Corpus, History};

/// One value for each file of the catalog.
pub type Values = Vec<f64>;

pub fn rarity(holders: usize, files: usize) -> f64 {
    (1.0 + (files.saturating_sub(holders) as f64 + 0.5) / (holders as f64 + 0.5)).ln()
}

pub fn saturated(times: f64, relative_length: f64) -> f64 {
    times / (times + 1.2 * (0.25 + 0.75 * relative_length))
}

/// Scaled so that the best file that counts has one.
pub fn scaled(mut values: Values, priors: &[f64]) -> Values {
    let best = values.iter().zip(priors).map(|(value, prior)| value * prior).fold(0.0, f64::max);
    values.iter_mut().filter(|_| best > 0.0).for_each(|value| *value /= best);
    values
}

pub struct Lexical {
    pub text: Values,
    pub title: Values,
    pub path: Values,
    pub names: Values,
    /// Each term's, in the question's order.
    pub rarities: Vec<f64>,
}

/// BM25 on each field. Terms are weighed against the files that `priors` favour, or tests and docs would decide
/// what is rare.
pub fn lexical(index: &Index, question: &Question, priors: &[f64]) -> Result<Lexical> {
    let records = index.records();
    let counts = |at: usize| priors[at] >= 0.5;
    let counted = || (0..records.len()).filter(|at| counts(*at)).map(|at| &records[at]);
    let files = counted().count().max(1);
    let mean = |of: fn(&Record) -> u32| 1.0 + counted().map(|it| f64::from(of(it))).sum::<f64>() / files as f64;
    let (mean_length, mean_definitions) = (mean(|it| it.length), mean(|it| it.definitions));
    let [mut text, mut title, mut path, mut names] = [(); 4].map(|()| vec![0.0; records.len()]);
    let mut rarities = Vec::new();
    for term in &question.terms {
        let held = |field| -> Result<_> {
            let postings = index.postings(field, &term.text)?;
            Ok((rarity(postings.iter().filter(|(at, _)| counts(*at)).count(), files), postings))
        };
        let (rare, postings) = held(Field::Text)?;
        for (at, times) in postings {
            let fit = rare * saturated(times.into(), f64::from(records[at].length) / mean_length);
            text[at] += term.weight * fit;
            title[at] += if term.in_title { fit } else { 0.0 };
        }
        rarities.push(rare);
        let weight = term.weight * if term.in_title { 3.0 } else { 1.0 };
        let (rare_in_paths, postings) = held(Field::Path)?;
        for (at, _) in postings {
            path[at] += weight * (rare_in_paths * rare.max(0.5)).sqrt();
        }
        let (rare, postings) = held(Field::Names)?;
        for (at, times) in postings {
            names[at] += weight * rare * saturated(times.into(), f64::from(records[at].definitions) / mean_definitions);
        }
    }
    let [text, title, path, names] = [text, title, path, names].map(|values| scaled(values, priors));
    Ok(Lexical { text, title, path, names, rarities })
}

/// The files that define what the question names. A name that many files define or use says little.
pub fn defines(index: &Index, question: &Question, priors: &[f64]) -> Result<(Values, BTreeMap<usize, Vec<String>>)> {
    let (mut values, mut names) = (vec![0.0; priors.len()], BTreeMap::<_, Vec<_>>::new());
    for (name, (sureness, written)) in question.names.iter().filter(|(name, _)| name.len() > 1) {
        let definers = index.postings(Field::Defines, name)?;
        let rivals: f64 = definers.iter().map(|(at, _)| priors[*at].powi(2)).sum();
        for (at, _) in definers {
            values[at] += (sureness / rivals.max(1.0)).powi(2);
            names.entry(at).or_default().extend((*sureness >= 0.5).then(|| written.clone()));
        }
    }
    Ok((values.into_iter().map(|value| value.sqrt() / (1.0 + value.sqrt())).collect(), names))
}

/// The files that the text names by path or as a module, and those of its stack frames.
pub fn mentions(corpus: &Corpus, question: &Question) -> (Values, Values) {
    let catalog = &corpus.index.catalog;
    let [mut named, mut frames] = [(); 2].map(|()| vec![0.0_f64; catalog.records.len()]);
    let mut placed = Vec::new();
    for (path, line) in mentioned_files(corpus, &question.text) {
        match (catalog.find(path.as_str()), line) {
            (Some(at), Some(_)) => placed.push(at),
            (Some(at), None) => named[at] = 1.0,
            (None, _) => {}
        }
    }
    // Python prints the innermost frame last, and the others print it first.
    if placed.first().is_some_and(|at| catalog.records[*at].path.extension() == "py") {
        placed.reverse();
    }
    placed.dedup();
    placed.iter().zip(2..).for_each(|(at, depth)| frames[*at] = frames[*at].max(2.0 / f64::from(depth)));
    for at in
        question.chains.iter().filter_map(|chain| catalog.find(Modules::file_named(corpus.tree(), chain)?.as_str()))
    {
        named[at] = named[at].max(if Modules::is_index(&catalog.records[at].path) { 0.2 } else { 0.7 });
    }
    (named, frames)
}

/// A short personalised walk over the imports, from the files that fit the text. A matching test thus points at the
/// code that it exercises.
pub fn walk(records: &[Record], lexical: &Lexical, priors: &[f64]) -> Values {
    let mut importers = vec![0_u32; records.len()];
    records.iter().flat_map(|record| &record.imports).for_each(|to| importers[*to as usize] += 1);
    let seeds = lexical.text.iter().zip(&lexical.title).map(|(text, title)| ((text + title) / 2.0).min(1.0).powi(6));
    let (mut here, mut visits): (Values, _) = (seeds.collect(), vec![0.0; records.len()]);
    for _ in 0..2 {
        let mut next = vec![0.0; records.len()];
        for (record, weight) in records.iter().zip(&here).filter(|(_, weight)| **weight > 1e-3) {
            // Everything imports a hub, so arriving at one tells little.
            let share = weight / (record.imports.len() as f64).sqrt();
            record
                .imports
                .iter()
                .for_each(|to| next[*to as usize] += share / f64::from(importers[*to as usize]).sqrt());
        }
        visits.iter_mut().zip(&next).for_each(|(visits, more)| *visits += more);
        here = next.into_iter().map(|weight| weight * 0.3).collect();
    }
    scaled(visits, priors)
}

/// The files that commits on the same subject touched, and those that are being worked on.
pub fn history(index: &Index, question: &Question, history: &History) -> (Values, Values) {
    let [mut alike, mut recent] = [(); 2].map(|()| vec![0.0_f64; index.records().len()]);
    let places =
        |files: &[RepoPath]| files.iter().filter_map(|path| index.catalog.find(path.as_str())).collect::<Vec<_>>();
    let mut analyzer = words::Analyzer::knowing(question.terms.iter().map(|term| term.text.as_str()));
    let shared: Vec<Vec<usize>> = (history.commits.iter())
        .map(|commit| {
            analyzer
                .count_numbers(&commit.subject)
                .map(|(term, _)| term)
                .filter(|term| *term < question.terms.len())
                .collect()
        })
        .collect();
    let mut holders = vec![0; question.terms.len()];
    shared.iter().flatten().for_each(|term| holders[*term] += 1);
    for (age, (commit, shared)) in history.commits.iter().zip(&shared).enumerate() {
        let weight = |term: &usize| {
            rarity(holders[*term], history.commits.len()) * if question.terms[*term].in_title { 1.0 } else { 0.3 }
        };
        let (fit, share) = (shared.iter().map(weight).sum::<f64>() / 10.0, (commit.files.len() as f64).sqrt().recip());
        for at in places(&commit.files) {
            alike[at] += fit * fit * share;
            recent[at] = recent[at].max(0.5 * share / (1.0 + age as f64 / 3.0));
        }
    }
    let share = (3.0 / history.uncommitted.len() as f64).sqrt().min(1.0);
    places(&history.uncommitted).into_iter().for_each(|at| recent[at] = recent[at].max(share));
    (alike.into_iter().map(|value| value / (1.0 + value)).collect(), recent)
}
