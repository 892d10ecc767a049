//! Which red tests a task is about: those that it names, and those that exercise the code that it describes.

use std::collections::BTreeSet;

use ues_lang::{DefinitionKind, words};

use crate::mentions::mentioned_files;
use crate::rank::is_on_the_side;
use crate::reach::{Reached, is_test_code, reach};
use crate::{Corpus, Failure, Query};

/// A definition this near to a test is one that the test exercises.
const NEAR: f64 = 0.3;

/// How much evidence a link between the task and a test needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Looseness {
    /// The task names the test or its file.
    Named,
    /// Or the test spells out what the task asks for, as one written ahead of a feature does.
    Specified,
    /// Or the test exercises a function that the task describes, or is named in the task's words.
    Exercised,
    /// Or, failing that, it is near what the task describes, as a test that shows a bug must be.
    Grounded,
    /// Or the task describes no code at all, so that any test may be meant.
    Described,
    /// Every test, unless the task keeps to some tests or to one module's.
    Open,
}

struct Link<'a> {
    named: bool,
    specified: bool,
    /// Whether a name, and not only the words around it, is shared with the task.
    by_name: bool,
    score: f64,
    reached: Vec<Reached<'a>>,
}

/// For each of `failures`, whether the task is about it.
pub fn related(corpus: &Corpus, query: &Query, failures: &[Failure], looseness: Looseness) -> Vec<bool> {
    let links: Vec<Link> = failures.iter().map(|failure| link(corpus, query, failure)).collect();
    let pick = |rule: &dyn Fn(&Link, &Failure) -> bool| -> Vec<bool> {
        links.iter().zip(failures).map(|(link, failure)| rule(link, failure)).collect()
    };
    let named = pick(&|link, _| link.named);
    match looseness {
        Looseness::Named => return named,
        _ if named.contains(&true) && !(looseness == Looseness::Open && wants_all(query)) => return named,
        Looseness::Specified => return pick(&|link, _| link.specified),
        Looseness::Open => {
            let own = pick(&|_, failure| failure.file.as_ref().is_some_and(|file| keeps_to(query, file)));
            return if own.contains(&true) { own } else { vec![true; failures.len()] };
        }
        Looseness::Exercised | Looseness::Grounded | Looseness::Described => {}
    }

    let best = links.iter().filter(|link| link.by_name).map(|link| link.score).fold(0.0, f64::max);
    let is_strong = |link: &Link| link.by_name && link.score >= (best * 0.6).max(1.0);
    let is_subject = |reached: &&Reached| {
        reached.weight >= NEAR
            && reached.definition.kind == DefinitionKind::Function
            && query.describes(&reached.definition.name)
    };
    let subjects: Vec<&Reached> =
        links.iter().filter(|link| is_strong(link)).flat_map(|link| &link.reached).filter(is_subject).collect();
    let shares_subject = |link: &Link| {
        link.reached
            .iter()
            .filter(is_subject)
            .any(|reached| subjects.iter().any(|subject| std::ptr::eq(subject.definition, reached.definition)))
    };
    let strong = pick(&|link, _| is_strong(link) || shares_subject(link));
    if strong.contains(&true) || looseness == Looseness::Exercised {
        return strong;
    }

    // No test is clearly meant, so it comes down to where in the code the task has a foothold.
    let described_files =
        query.named_files.iter().map(|(path, _)| path).chain(query.matching_files.iter().map(|(path, _)| path));
    let describes_function = described_files.clone().any(|path| {
        let mut definitions = corpus.file(path).into_iter().flat_map(|file| &file.definitions);
        definitions.any(|definition| {
            definition.kind == DefinitionKind::Function
                && !definition.nested
                && !is_test_code(corpus, path, definition)
                && query.describes(&definition.name)
        })
    });
    if describes_function {
        return pick(&|link, failure| {
            let runs_it = link.reached.iter().any(|reached| {
                reached.weight > 0.15
                    && reached.definition.kind == DefinitionKind::Function
                    && query.describes(&reached.definition.name)
            });
            // A check that says nothing of its tests cannot be told apart from the task.
            let is_opaque = link.reached.is_empty()
                && failure.file.is_none()
                && mentioned_files(corpus, &failure.message).is_empty();
            runs_it || is_opaque || link.score >= 1.5 || query.pasted.are_shown_by(&failure.message)
        });
    }
    let footholds: BTreeSet<_> = described_files
        .filter(|path| {
            query.names_file(path) || (query.describes(path.stem()) && !is_on_the_side(path, corpus.focus()))
        })
        .collect();
    if footholds.is_empty() && looseness == Looseness::Grounded && !speaks_of_tests(query) {
        return pick(&|_, failure| query.pasted.are_shown_by(&failure.message));
    }
    pick(&|link, failure| {
        footholds.is_empty()
            || link.reached.is_empty()
            || link.reached.iter().any(|reached| footholds.contains(reached.path))
            || query.pasted.are_shown_by(&failure.message)
    })
}

fn speaks_of_tests(query: &Query) -> bool {
    words::identifiers(&query.folded)
        .any(|word| word.starts_with("test") || word.starts_with("fail") || matches!(word, "red" | "ci" | "suite"))
}

fn wants_all(query: &Query) -> bool {
    words::identifiers(&query.folded)
        .any(|word| matches!(word, "all" | "every" | "everything" | "other" | "any" | "het" | "tat" | "toan"))
}

/// Whether the task says "the cart tests", of a test file that is named after the cart.
fn keeps_to(query: &Query, file: &ues_core::RepoPath) -> bool {
    let (subject, said) = (words::terms(file.stem()), words::identifiers(&query.folded).collect::<Vec<_>>());
    let qualifies = |pair: &[&str]| {
        pair.iter().any(|word| word.starts_with("test")) && !words::terms(&pair.join(" ")).is_disjoint(&subject)
    };
    !wants_all(query) && said.windows(2).any(qualifies)
}

fn link<'a>(corpus: &'a Corpus, query: &Query, failure: &Failure) -> Link<'a> {
    let test = corpus.test_of(failure);
    let reached = reach(corpus, failure);
    let title = test.map_or("", |(_, test)| test.name.as_str());
    let body = test.and_then(|(path, test)| Some(corpus.file(path)?.excerpt(&test.lines))).unwrap_or_default();
    let path = test.map(|(path, _)| path).or(failure.file.as_ref());

    // Each of the task's words counts once, for the most telling place that has it.
    let mut places = vec![(words::terms(title), 1.0), (words::terms(&body), 0.5), (words::terms(&failure.name), 0.25)];
    places.push((words::terms(path.map_or("", |path| path.as_str())), 0.25));
    places.push((words::terms(&ues_core::text::ends(&failure.message, 2000)), if test.is_some() { 0.3 } else { 1.0 }));
    let mut by_name = query.overlap(title) > 0 || (test.is_none() && query.overlap(&failure.message) > 1);
    for near in
        reached.iter().filter(|reached| reached.weight >= NEAR && reached.definition.kind == DefinitionKind::Function)
    {
        let described = query.describes(&near.definition.name);
        by_name |= described;
        places.push((
            words::terms(&near.definition.name),
            if described { near.weight.sqrt() } else { near.weight * 0.5 },
        ));
        places.extend(
            corpus.file(near.path).map(|file| (words::terms(&file.excerpt(&near.definition.lines)), near.weight * 0.3)),
        );
    }
    let weight = |term: &String| {
        places.iter().filter(|(terms, _)| terms.contains(term)).map(|(_, weight)| *weight).fold(0.0, f64::max)
    };

    let title_terms = words::terms(title);
    let is_distinctive = title.contains('_') || title.starts_with("Test") || title.split(' ').count() > 2;
    let quotes_title = || {
        let title = words::fold(title);
        let is_part = |c: char| c.is_alphanumeric() || c == '_';
        query.folded.match_indices(&title).any(|(at, _)| !query.folded[at + title.len()..].starts_with(is_part))
    };
    let missing = failure.message.lines().filter(|line| {
        [
            "cannot import name",
            "No module named",
            "Cannot find module",
            "has no attribute",
            "is not a function",
            "not defined",
            "cannot find",
            "undefined:",
        ]
        .iter()
        .any(|sign| line.contains(sign))
    });
    // A test file that cannot find a module says nothing of the names that it wanted from it.
    let unloaded = path.filter(|_| test.is_none() && missing.clone().next().is_some());
    let unloaded = unloaded.and_then(|path| corpus.text(path)).unwrap_or_default();
    let misses_what_is_asked = missing
        .chain(unloaded.lines().filter(|line| line.contains("import ") || line.contains("require(")))
        .flat_map(words::identifiers)
        .any(|name| query.code.contains(name) && !reached.iter().any(|reached| reached.definition.name == name));
    let calls_what_is_asked = test.is_some_and(|(_, test)| {
        query.code.iter().any(|name| test.uses.contains(name) && body.contains(&format!("{name}(")))
    });
    Link {
        named: (is_distinctive && quotes_title())
            || path.is_some_and(|path| {
                query.names_file(path)
                    && ues_lang::is_test_file(path.as_str())
                    && !names_other_test(corpus, query, path)
            }),
        specified: misses_what_is_asked
            || calls_what_is_asked
            || (!title_terms.is_empty() && query.overlap(title) * 3 >= title_terms.len() * 2),
        score: query.terms.iter().map(weight).sum(),
        by_name,
        reached,
    }
}

/// A task that names a file and one test in it means that test.
fn names_other_test(corpus: &Corpus, query: &Query, path: &ues_core::RepoPath) -> bool {
    let mut tests = corpus.file(path).into_iter().flat_map(|file| &file.definitions);
    tests.any(|test| test.kind == DefinitionKind::Test && test.name != path.stem() && query.code.contains(&test.name))
}
