//! Ranks the places where a change most likely belongs.

use std::collections::BTreeMap;
use std::ops::Range;

use ues_core::RepoPath;
use ues_lang::{Definition, DefinitionKind, Source, Token, is_test_support, words};

use crate::mentions::mentioned_files;
use crate::query::sources;
use crate::reach::{is_test_code, reach};
use crate::weak_lines::weak_lines;
use crate::{Corpus, Failure, History, Query, rank};

/// A file up to this size is one site, since cutting it would save little and hide its imports.
const SMALL_FILE_BYTES: usize = 900;
/// The same where failing tests point to a definition.
const TINY_FILE_BYTES: usize = 400;
/// The lines around a spot that is in no definition.
const WINDOW: usize = 12;
/// More failures than this add time, and nothing to the ranking.
const MAX_FAILURES: usize = 12;
/// How many of the best sites have their lines ranked too.
const SITES_WITH_LINES: usize = 12;

pub(crate) const LOGIC: &str =
    "if while for match switch not and or in ! && || ? < <= > >= == != === !== + - * / // % += -= [";

/// A whole small file, one definition in a larger one, or the empty place of a definition that is missing.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Site {
    pub path: RepoPath,
    /// Counted from zero.
    pub lines: Range<usize>,
    /// The definition, or the best one of a whole file.
    pub name: Option<String>,
    pub whole_file: bool,
    pub text: String,
    pub score: f64,
    /// The lines of the file that may hold the fault, each with its odds.
    pub weak_lines: Vec<(usize, f64)>,
}

impl Site {
    pub fn is_missing(&self) -> bool {
        self.text.is_empty() && self.name.is_some()
    }
}

/// A line that failing tests run, counted from zero, with how many failing and passing tests do.
#[derive(Debug, Clone)]
pub struct Suspect {
    pub path: RepoPath,
    pub line: usize,
    pub failed: u32,
    pub passed: u32,
}

impl Suspect {
    /// The Ochiai coefficient, squared, less a factor that is the same for every line.
    pub fn suspicion(&self) -> f64 {
        f64::from(self.failed).powi(2) / f64::from(self.failed + self.passed)
    }
}

type Scored<'a> = (Range<usize>, Option<&'a Definition>, f64);

#[derive(Default)]
struct Scores<'a> {
    /// By file and first line.
    sites: BTreeMap<(&'a RepoPath, usize), Scored<'a>>,
}

impl<'a> Scores<'a> {
    fn add(&mut self, path: &'a RepoPath, lines: Range<usize>, definition: Option<&'a Definition>, score: f64) {
        self.sites.entry((path, lines.start)).or_insert((lines, definition, 0.0)).2 += score;
    }

    /// Scores the innermost definition at a line, or else the lines around it.
    fn add_at(&mut self, corpus: &'a Corpus, path: &RepoPath, line: usize, score: f64) {
        let (Some(path), Some(file)) = (corpus.path(path.as_str()), corpus.file(path)) else { return };
        match file
            .definitions
            .iter()
            .rfind(|definition| definition.lines.contains(&line) && definition.kind != DefinitionKind::Class)
        {
            Some(definition) if is_test_code(corpus, path, definition) => {}
            Some(definition) => self.add(path, definition.lines.clone(), Some(definition), score),
            None if line < file.line_count() => {
                self.add(path, line.saturating_sub(WINDOW)..(line + WINDOW).min(file.line_count()), None, score)
            }
            None => {}
        }
    }
}

/// `suspects` is empty where the tests could not be traced.
pub fn locate(corpus: &Corpus, query: &Query, failures: &[Failure], suspects: &[Suspect]) -> Vec<Site> {
    let mut scores = Scores::default();
    suspects
        .iter()
        .filter(|suspect| !is_test_support(suspect.path.as_str()))
        .for_each(|suspect| scores.add_at(corpus, &suspect.path, suspect.line, 0.0));
    let is_bug = !failures.is_empty();
    let failures: Vec<&Failure> = failures.iter().step_by(failures.len().div_ceil(MAX_FAILURES).max(1)).collect();
    let mut all_frames = Vec::new();
    for failure in &failures {
        let share = 1.0 / failures.len() as f64;
        let title = words::terms(corpus.test_of(failure).map_or("", |(_, test)| &test.name));
        for reached in reach(corpus, failure) {
            let name = words::terms(&reached.definition.name);
            let titled = if !name.is_empty() && name.is_subset(&title) { 1.4 } else { 1.0 };
            let kind = match reached.definition.kind {
                DefinitionKind::Class => continue,
                DefinitionKind::Value => 0.5,
                _ => 1.0,
            };
            scores.add(
                reached.path,
                reached.definition.lines.clone(),
                Some(reached.definition),
                2.0 * share * reached.weight.sqrt() * titled * kind,
            );
        }
        let mut frames = mentioned_files(corpus, &failure.message);
        // A style sheet has no stack frames, so the line that has most of the failure's words stands in.
        for (path, line) in frames.iter_mut().filter(|(path, line)| line.is_none() && path.extension().ends_with("css"))
        {
            let (said, lines) = (words::terms(&failure.message), corpus.file(path).map(|file| file.text.lines()));
            *line = lines
                .into_iter()
                .flatten()
                .enumerate()
                .max_by_key(|(_, it)| (&words::terms(it) & &said).len())
                .map(|it| it.0);
        }
        frames.retain(|(path, line)| line.is_some() && !is_test_support(path.as_str()));
        // Python prints the innermost frame last, and the others print it first.
        if frames.first().is_some_and(|(path, _)| path.extension() == "py") {
            frames.reverse();
        }
        for (depth, (path, line)) in frames.iter().take(6).enumerate() {
            scores.add_at(corpus, path, line.unwrap_or(0), 2.0 * share / (depth + 1) as f64);
        }
        all_frames.extend(frames);
    }

    let is_unled = is_bug && scores.sites.is_empty();
    let named = query
        .named_files
        .iter()
        .filter(|(path, _)| failures.is_empty() || !is_test_support(path.as_str()))
        .map(|(path, _)| (path, 1.5));
    let suggested = || {
        query
            .suggested
            .iter()
            .filter(|(path, _)| corpus.path(path.as_str()).is_some())
            .zip(2..)
            .map(|((path, line), rank)| (path, *line, 6.0 / f64::from(rank)))
    };
    suggested()
        .for_each(|(path, line, score)| line.into_iter().for_each(|line| scores.add_at(corpus, path, line, score)));
    let named = named.chain(suggested().map(|(path, _, score)| (path, score)));
    for (path, score) in named.chain(query.matching_files.iter().map(|(path, score)| (path, 0.4 * score))) {
        let (Some(path), Some(file)) = (corpus.path(path.as_str()), corpus.file(path)) else { continue };
        let is_wanted = |definition: &&Definition| {
            definition.kind != DefinitionKind::Class
                && (query.names_file(path) || !is_test_code(corpus, path, definition))
        };
        let definitions: Vec<&Definition> = file.definitions.iter().filter(is_wanted).collect();
        for definition in &definitions {
            scores.add(path, definition.lines.clone(), Some(definition), score);
        }
        if definitions.is_empty() {
            let best = file
                .text
                .lines()
                .enumerate()
                .max_by_key(|(index, line)| (query.overlap(line), std::cmp::Reverse(*index)));
            scores.add_at(corpus, path, best.map_or(0, |(index, _)| index), score);
        }
    }
    // Where no test leads to the source, the words of the failure may.
    let said = failures.iter().take(3).map(|failure| failure.message.as_str()).collect::<Vec<_>>().join("\n");
    let by_output =
        is_unled.then(|| rank(corpus, &said, &History::default(), &[], 6).ok()).flatten().unwrap_or_default();
    for hits in [&query.hits, &by_output.results] {
        for (path, share) in sources(hits) {
            let symbols = hits.iter().find(|hit| hit.path == path).map_or(&[][..], |hit| &hit.definitions);
            for symbol in symbols.iter().filter(|symbol| symbol.kind != DefinitionKind::Class) {
                scores.add_at(
                    corpus,
                    &path,
                    symbol.line - 1,
                    share.powi(2) * symbol.score / symbols[0].score.max(0.01),
                );
            }
        }
    }
    for (path, line) in &query.named_files {
        line.iter().for_each(|line| scores.add_at(corpus, path, *line, 2.0));
    }
    let mut sites = fit_to_task(corpus, query, scores);
    if is_bug {
        let said: String =
            failures.iter().map(|failure| failure.message.as_str()).chain([query.folded.as_str()]).collect();
        weigh_as_faults(&mut sites, query, suspects, &words::fold(&said));
    }
    sites.sort_by(|a, b| b.score.total_cmp(&a.score));
    let missing = corpus.missing_definition(query, &failures, sites.first());
    // Where the task says in which file the work is, other code that has its words is beside the point.
    let is_prose = |(path, _): &(RepoPath, _)| ues_lang::is_documentation(path.as_str());
    let is_placed = missing.as_ref().is_some_and(|site| query.names_file(&site.path))
        || !is_bug && !query.named_files.is_empty() && query.named_files.iter().all(is_prose);
    let is_named =
        |site: &Site| site.name.iter().flat_map(|name| name.split('.')).any(|name| query.code.contains(name));
    sites.retain(|site| !is_placed || query.names_file(&site.path) || is_named(site));
    let mut sites = merge_small_files(corpus, sites, if is_bug { TINY_FILE_BYTES } else { SMALL_FILE_BYTES });
    for site in sites.iter_mut().take(SITES_WITH_LINES).filter(|_| is_bug) {
        site.weak_lines = weak_lines(site, query, &failures, &all_frames, suspects);
    }
    missing.into_iter().chain(sites).collect()
}

/// Favours the code that failing tests run and passing tests do not, most of all if the task names it, code that holds
/// a message that was `said`, and code with enough logic in it to be wrong.
fn weigh_as_faults(sites: &mut [Site], query: &Query, suspects: &[Suspect], said: &str) {
    let in_source = || suspects.iter().filter(|suspect| !is_test_support(suspect.path.as_str()));
    let highest = in_source().map(Suspect::suspicion).fold(0.0, f64::max);
    for site in sites {
        let own = in_source()
            .filter(|suspect| suspect.path == site.path && site.lines.contains(&suspect.line))
            .map(Suspect::suspicion)
            .fold(0.0, f64::max);
        let name = site.name.as_deref().and_then(|name| name.rsplit('.').next()).unwrap_or_default();
        let is_named = query.describes(name);
        if highest > 0.0 {
            site.score = match own > 0.0 {
                true => site.score * 0.5 + 4.0 * own / highest + if is_named { 2.0 } else { 0.0 },
                false => site.score * 0.25,
            };
        }
        let tokens = Source::parse(site.path.as_str(), &site.text).map(|source| source.tokens()).unwrap_or_default();
        let is_quoted = |token: &Token| {
            token.text.len() > 12
                && token.text.contains(' ')
                && said.contains(words::fold(token.text.trim_matches('"')).trim())
        };
        site.score += if tokens.iter().any(is_quoted) { 2.0 } else { 0.0 };
        let is_logic = |token: &&Token| {
            token.is_literal && !token.text.starts_with('"') || LOGIC.split(' ').any(|logic| logic == token.text)
        };
        let logic = tokens.iter().filter(is_logic).count() + usize::from(is_named);
        site.score *= [0.55, 0.8, 0.9, 1.0][logic.min(3)];
    }
}

/// Adds how well each site's own words fit the task.
fn fit_to_task(corpus: &Corpus, query: &Query, scores: Scores) -> Vec<Site> {
    let mut sites: Vec<Site> = (scores.sites.into_iter())
        .filter_map(|((path, _), (lines, definition, score))| {
            let text = corpus.file(path)?.excerpt(&lines);
            let by_name = definition.map_or(0.0, |definition| match &definition.name {
                name if query.code.contains(name) => 1.5,
                name if query.describes(name) => 1.0,
                name => 0.3 * query.overlap(name) as f64,
            });
            Some(Site {
                path: path.clone(),
                lines,
                name: definition.map(Definition::qualified_name),
                text,
                score: score + by_name,
                ..Site::default()
            })
        })
        .collect();

    let terms: Vec<_> = sites.iter().map(|site| &words::terms(&site.text) & &query.terms).collect();
    let rarity = |term: &String| {
        (1.0 + sites.len() as f64 / terms.iter().filter(|held| held.contains(term)).count() as f64).ln()
    };
    let rarities: BTreeMap<&String, f64> = query.terms.iter().map(|term| (term, rarity(term))).collect();
    let fits: Vec<f64> = (terms.iter().zip(&sites))
        .map(|(held, site)| {
            held.iter().map(|term| rarities[term]).sum::<f64>() / (1.0 + site.text.len() as f64 / 1500.0).sqrt()
        })
        .collect();
    let best = fits.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    for (site, fit) in sites.iter_mut().zip(fits) {
        site.score += 1.2 * fit / best;
    }
    sites
}

fn merge_small_files(corpus: &Corpus, sites: Vec<Site>, max_bytes: usize) -> Vec<Site> {
    let mut ranked: Vec<Site> = Vec::new();
    for mut site in sites {
        if let Some(file) =
            corpus.file(&site.path).filter(|file| file.text.len() <= max_bytes && file.inline_tests.is_empty())
        {
            site = Site { lines: 0..file.line_count(), text: file.text.clone(), whole_file: true, ..site };
        }
        if !ranked.iter().any(|known| known.path == site.path && known.lines == site.lines) {
            ranked.push(site);
        }
    }
    ranked
}
