//! A closer look at the best files: which symbol fits, and which of the question's phrases are there.

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use ues_core::text::clip;
use ues_lang::DefinitionKind;
use ues_lang::words::{self, Analyzer};

use super::question::{self, Question};
use super::signals::saturated;
use crate::Corpus;

/// The terms of a usual function, and of a usual name.
const USUAL_LENGTH: f64 = 250.0;
const USUAL_NAME_LENGTH: f64 = 6.0;
const MAX_SYMBOLS: usize = 5;

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SymbolHit {
    pub name: String,
    pub kind: DefinitionKind,
    /// Counted from one.
    pub line: usize,
    pub end_line: usize,
    pub preview: String,
    pub score: f64,
}

#[derive(Default)]
pub struct Reading {
    /// Best first.
    pub symbols: Vec<SymbolHit>,
    /// How well its best symbol, or else its top level, fits the question, and its title alone.
    pub best: f64,
    pub best_for_title: f64,
    pub phrases: FxHashSet<u64>,
}

/// How often a text has each of the question's terms, by their places, and how many terms it has in all.
#[derive(Default, Clone)]
struct Tally(FxHashMap<usize, u32>, u32);

pub struct Reader<'a> {
    corpus: &'a Corpus,
    question: &'a Question,
    rarities: &'a [f64],
    /// It has met the question's terms first, so it numbers them by their places.
    analyzer: Analyzer,
}

impl<'a> Reader<'a> {
    pub fn new(corpus: &'a Corpus, question: &'a Question, rarities: &'a [f64]) -> Self {
        Self {
            corpus,
            question,
            rarities,
            analyzer: Analyzer::knowing(question.terms.iter().map(|term| term.text.as_str())),
        }
    }

    fn add(&mut self, text: &str, tally: &mut Tally) {
        for (number, times) in self.analyzer.count_numbers(text) {
            tally.1 += times;
            if number < self.question.terms.len() {
                *tally.0.entry(number).or_default() += times;
            }
        }
    }

    /// BM25, for the whole question and for its title.
    fn fit(&self, Tally(held, length): &Tally, usual_length: f64) -> (f64, f64) {
        held.iter().fold((0.0, 0.0), |(whole, title), (at, times)| {
            let (term, fit) = (
                &self.question.terms[*at],
                self.rarities[*at] * saturated(f64::from(*times), f64::from(*length) / usual_length),
            );
            (whole + fit * (term.weight + f64::from(term.in_title)), title + fit * f64::from(term.in_title))
        })
    }

    pub fn read(&mut self, place: usize) -> Result<Reading> {
        let Some(text) = self.corpus.text(&self.corpus.index.records()[place].path) else {
            return Ok(Reading::default());
        };
        let (symbols, lines) = (self.corpus.index.symbols(place)?, text.lines().collect::<Vec<_>>());
        // Each line belongs to the innermost symbol around it. The last tally is the file's top level.
        let mut owners = vec![symbols.len(); lines.len()];
        for (at, symbol) in symbols.iter().enumerate() {
            owners.iter_mut().take(symbol.lines.end).skip(symbol.lines.start).for_each(|owner| *owner = at);
        }
        let (mut reading, mut tallies) = (Reading::default(), vec![Tally::default(); symbols.len() + 1]);
        for (line, owner) in lines.iter().zip(owners) {
            self.add(line, &mut tallies[owner]);
        }
        (reading.best, reading.best_for_title) = self.fit(&tallies[symbols.len()], USUAL_LENGTH);
        for (symbol, tally) in symbols.iter().zip(&tallies).filter(|(_, tally)| !tally.0.is_empty()) {
            let mut name = Tally::default();
            self.add(&symbol.name, &mut name);
            let (whole, title) = self.fit(tally, USUAL_LENGTH);
            let fit = whole + 0.5 * self.fit(&name, USUAL_NAME_LENGTH).0;
            (reading.best, reading.best_for_title) = (reading.best.max(fit), reading.best_for_title.max(title));
            let mut own = lines.iter().enumerate().take(symbol.lines.end).skip(symbol.lines.start);
            let Some((line, preview)) = own.find(|(_, line)| line.contains(symbol.own_name())) else { continue };
            let named = (!name.0.is_empty()).then(|| self.question.names.get(&words::key(symbol.own_name()))).flatten();
            let score = (fit * (1.0 + 0.3 * named.map_or(0.0, |(sureness, _)| *sureness)) * 100.0).round() / 100.0;
            let (name, kind, preview) = (symbol.name.clone(), symbol.kind, clip(preview.trim(), 160));
            reading.symbols.push(SymbolHit { name, kind, line: line + 1, end_line: symbol.lines.end, preview, score });
        }
        reading.symbols.sort_by(|a, b| b.score.total_cmp(&a.score));
        reading.symbols.truncate(MAX_SYMBOLS);
        reading.phrases = question::phrases(&text).filter(|phrase| self.question.phrases.contains(phrase)).collect();
        Ok(reading)
    }
}
