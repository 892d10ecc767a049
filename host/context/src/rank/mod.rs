//! Ranks files, and the symbols in them, for a free text.

mod prior;
mod question;
mod reading;
mod signals;

use std::collections::BTreeMap;

use anyhow::Result;
pub(crate) use prior::is_on_the_side;
use rayon::prelude::*;
pub use reading::SymbolHit;
use serde::Serialize;
use ues_core::RepoPath;
use ues_core::text::listed;

use self::question::Question;
use self::reading::{Reader, Reading};
use self::signals::{Values, scaled};
use crate::{Corpus, History};

/// How many of the best files by the index are read.
const READ_FILES: usize = 20;

/// One kind of evidence. They overlap, so no single one adds much: see docs/benchmarks.md.
struct Signal {
    name: &'static str,
    weight: f64,
    /// Empty for one that is the same whatever the question.
    reason: &'static str,
    values: Values,
}

fn signal(name: &'static str, weight: f64, reason: &'static str, values: Values) -> Signal {
    Signal { name, weight, reason, values }
}

#[derive(Debug, Clone, Serialize)]
pub struct Hit {
    pub path: RepoPath,
    pub score: f64,
    /// The part of the score that depends on the question.
    #[serde(skip)]
    pub(crate) relevance: f64,
    /// Best first.
    pub definitions: Vec<SymbolHit>,
    pub reasons: Vec<String>,
    /// Each signal's value, before its weight. `prior` multiplies their sum.
    pub signals: BTreeMap<&'static str, f64>,
}

#[derive(Debug, Default, Serialize)]
pub struct Ranking {
    pub terms: Vec<String>,
    pub results: Vec<Hit>,
}

fn rounded(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}

fn sum<'a>(signals: impl IntoIterator<Item = &'a Signal>, at: usize) -> f64 {
    signals.into_iter().map(|signal| signal.values[at] * signal.weight).sum()
}

/// `declared` are files that a plan says the task is about.
pub fn rank(corpus: &Corpus, text: &str, history: &History, declared: &[RepoPath], limit: usize) -> Result<Ranking> {
    let (question, index) = (Question::new(text), &corpus.index);
    let records = index.records();
    let declared: Values = records.iter().map(|it| f64::from(it.is_indexed() && declared.contains(&it.path))).collect();
    let priors: Values =
        records.iter().zip(&declared).map(|(it, declared)| prior::prior(it, corpus.focus()).max(*declared)).collect();
    let (lexical, (defined, (named, frames), (alike, recent))) = rayon::join(
        || signals::lexical(index, &question, &priors),
        || {
            (
                signals::defines(index, &question, &priors),
                signals::mentions(corpus, &question),
                signals::history(index, &question, history),
            )
        },
    );
    let (lexical, (defines, defined_names)) = (lexical?, defined?);
    let found = [&lexical.text, &lexical.path, &defines, &named, &frames, &declared];
    let candidates: Vec<usize> =
        (0..records.len()).filter(|at| priors[*at] > 0.0 && found.iter().any(|it| it[*at] > 0.0)).collect();
    let mut signals = vec![
        signal("graph", 1.1, "is imported by files that match", signals::walk(records, &lexical, &priors)),
        signal("text", 1.4, "has the text's words", lexical.text),
        signal("path", 1.3, "its path has the text's words", lexical.path),
        signal("names", 1.3, "its symbols have the text's words", lexical.names),
        signal("defines", 0.9, "defines", defines),
        signal("named", 1.0, "is named", named),
        signal("frame", 1.3, "is in a stack trace", frames),
        signal("history", 1.0, "similar commits changed it", alike),
        signal("recent", 0.7, "was changed lately", recent),
        signal("declared", 12.0, "is declared", declared),
        signal("logic", 1.0, "", records.iter().map(|it| f64::from(it.branches).ln_1p() / 6.0).collect()),
        signal("code", 1.6, "", records.iter().map(|it| f64::from(it.code_percent) / 100.0).collect()),
    ];
    let mut ranked: Vec<(usize, f64)> = candidates.into_iter().map(|at| (at, priors[at] * sum(&signals, at))).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked.truncate(limit.max(READ_FILES));

    let read = |share: usize| {
        let mut reader = Reader::new(corpus, &question, &lexical.rarities);
        let files = ranked.iter().skip(share).step_by(rayon::current_num_threads());
        files.map(|(at, _)| Ok((*at, reader.read(*at)?))).collect::<Result<Vec<_>>>()
    };
    let readings = (0..rayon::current_num_threads()).into_par_iter().map(read).collect::<Result<Vec<_>>>()?;
    let mut readings: BTreeMap<usize, Reading> = readings.into_iter().flatten().collect();
    signals.extend(read_signals(&readings, &priors));

    let hit = |(at, _): (usize, f64)| {
        let mut said: Vec<&Signal> = signals.iter().filter(|signal| signal.values[at] > 0.0).collect();
        said.sort_by(|a, b| sum([*b], at).total_cmp(&sum([*a], at)));
        let reason = |signal: &&Signal| match signal.name {
            "defines" => defined_names
                .get(&at)
                .filter(|names| !names.is_empty())
                .map(|names| format!("defines {}", listed(names))),
            name => (!signal.reason.is_empty() && (signal.values[at] >= 0.35 || name == "text"))
                .then(|| signal.reason.into()),
        };
        Hit {
            path: records[at].path.clone(),
            score: rounded(priors[at] * sum(&signals, at)),
            relevance: priors[at] * sum(signals.iter().filter(|signal| !signal.reason.is_empty()), at),
            definitions: readings.remove(&at).unwrap_or_default().symbols,
            reasons: said.iter().filter_map(reason).collect(),
            signals: said
                .iter()
                .map(|signal| (signal.name, rounded(signal.values[at])))
                .chain([("prior", priors[at])])
                .collect(),
        }
    };
    let mut results: Vec<Hit> = ranked.into_iter().map(hit).collect();
    results.sort_by(|a, b| b.score.total_cmp(&a.score));
    results.truncate(limit);
    Ok(Ranking { terms: question.terms.into_iter().take(40).map(|term| term.text).collect(), results })
}

fn read_signals(readings: &BTreeMap<usize, Reading>, priors: &[f64]) -> [Signal; 3] {
    let values = |of: &dyn Fn(&Reading) -> f64| {
        (0..priors.len()).map(|at| readings.get(&at).map_or(0.0, of)).collect::<Values>()
    };
    // A phrase that one file alone holds is a message, or a pasted line of that file.
    let holders = |phrase: &u64| readings.values().filter(|other| other.phrases.contains(phrase)).count() as f64;
    let own_phrases =
        |reading: &Reading| 1.0 - 6.0 / (6.0 + reading.phrases.iter().map(|it| holders(it).powi(-2)).sum::<f64>());
    [
        signal("symbol", 1.9, "one symbol fits the text", scaled(values(&|it| it.best), priors)),
        signal("symbol-title", 2.4, "one symbol fits the first line", scaled(values(&|it| it.best_for_title), priors)),
        signal("phrase", 0.8, "has the text's phrases", values(&own_phrases)),
    ]
}
