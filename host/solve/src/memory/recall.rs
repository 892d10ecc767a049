//! Ranks the verified memories for a task. How often one was used counts for nothing, so the same task gets the same.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;
use ues_core::text::clip;
use ues_core::{Digest, RepoPath, Tree};
use ues_lang::words;
use ues_ledger::memory::{Memories, Memory};
use ues_ledger::{Receipts, Stored};
use ues_workspace::Workspace;

use super::{is_stale, seal_of};

const DIMENSIONS: usize = 512;
/// Below this, on words, spelling and files together, a memory is about something else.
const RELEVANT: f64 = 0.15;
const HALF_LIFE_DAYS: f64 = 90.0;
const STALE: f64 = 0.4;

pub struct Wanted<'a> {
    pub text: &'a str,
    pub files: &'a [RepoPath],
    pub task_class: Option<&'a str>,
    pub limit: usize,
}

#[derive(Debug, Serialize)]
pub struct Retrieval {
    pub score: f64,
    lexical: f64,
    vector: f64,
    file: f64,
    recency: f64,
}

#[derive(Debug, Serialize)]
pub struct Recalled {
    #[serde(flatten)]
    pub memory: Memory,
    /// Whether one of its files has changed since it was verified.
    pub stale: bool,
    pub retrieval: Retrieval,
}

#[derive(Debug, Default, Serialize)]
pub struct Recall {
    pub eligible: usize,
    /// Names the eligible memories, and does not change when they are used.
    pub snapshot: Option<Digest>,
    pub results: Vec<Recalled>,
}

/// Letter triples, hashed, so that a misspelt or inflected word still comes near.
fn vector(terms: &BTreeSet<String>) -> Vec<f64> {
    let mut vector = vec![0.0_f64; DIMENSIONS];
    for term in terms {
        for triple in format!(" {term} ").as_bytes().windows(3) {
            vector[triple.iter().fold(7_usize, |hash, byte| hash * 131 + usize::from(*byte)) % DIMENSIONS] += 1.0;
        }
    }
    let length = vector.iter().map(|it| it * it).sum::<f64>().sqrt().max(1.0);
    vector.into_iter().map(|it| it / length).collect()
}

fn affinity(own: &[RepoPath], wanted: &[RepoPath]) -> f64 {
    let near = |a: &RepoPath, b: &RepoPath| match () {
        () if a.is_in(b) || b.is_in(a) => 1.0,
        () if a.parent() == b.parent() => 0.25,
        () => 0.0,
    };
    own.iter().flat_map(|a| wanted.iter().map(move |b| near(a, b))).fold(0.0, f64::max)
}

pub fn recall(workspace: &Workspace, tree: &Tree, wanted: &Wanted) -> Result<Recall> {
    let memories = Memories::load(workspace)?.memories;
    if memories.is_empty() {
        return Ok(Recall::default());
    }
    let (receipts, asked) = (Receipts::open(workspace)?, words::terms(&clip(wanted.text, 8000)));
    let described = |memory: Memory| {
        let stale = is_stale(seal_of(&memory, &receipts)?, tree);
        Some((words::terms(&format!("{} {}", memory.content, memory.tags.join(" "))), stale, memory))
    };
    let eligible: Vec<_> = memories.into_iter().filter_map(described).collect();
    let rarity = |term: &String| {
        (1.0 + eligible.len() as f64 / (1 + eligible.iter().filter(|it| it.0.contains(term)).count()) as f64).ln()
    };
    let (weights, direction): (Vec<_>, _) = (asked.iter().map(|term| (term, rarity(term))).collect(), vector(&asked));
    let whole = weights.iter().map(|(_, weight)| weight).sum::<f64>().max(f64::MIN_POSITIVE);
    let ids: BTreeSet<&str> = eligible.iter().map(|(.., memory)| memory.id.as_str()).collect();
    let mut found =
        Recall { eligible: eligible.len(), snapshot: Some(Digest::of(format!("{ids:?}"))), results: Vec::new() };
    for (terms, stale, memory) in eligible {
        let lexical =
            weights.iter().filter(|(term, _)| terms.contains(*term)).map(|(_, weight)| weight).sum::<f64>() / whole;
        let (vector, file) =
            (vector(&terms).iter().zip(&direction).map(|(a, b)| a * b).sum(), affinity(&memory.files, wanted.files));
        let days = Timestamp::now().duration_since(memory.verified_at.unwrap_or(memory.created_at)).as_hours() / 24;
        let recency = 0.5_f64.powf(days.max(0) as f64 / HALF_LIFE_DAYS);
        let class =
            f64::from(u8::from(wanted.task_class.is_some() && memory.task_class.as_deref() == wanted.task_class));
        let relevance = 0.5 * lexical + 0.5 * vector + 0.2 * file;
        let score = (relevance + 0.05 * (recency + class) + 0.1 * memory.confidence.clamp(0.0, 1.0))
            * if stale { STALE } else { 1.0 };
        let retrieval = Retrieval { score, lexical, vector, file, recency };
        found.results.extend((relevance >= RELEVANT).then_some(Recalled { memory, stale, retrieval }));
    }
    found
        .results
        .sort_by(|a, b| b.retrieval.score.total_cmp(&a.retrieval.score).then_with(|| a.memory.id.cmp(&b.memory.id)));
    found.results.truncate(wanted.limit);
    Ok(found)
}

impl Recall {
    /// Adds to the usage counts of the results.
    pub fn count_use(&self, workspace: &Workspace) -> Result<()> {
        let count = |all: &mut Memories| {
            for memory in
                all.memories.iter_mut().filter(|memory| self.results.iter().any(|it| it.memory.id == memory.id))
            {
                (memory.usage_count, memory.last_used_at) =
                    (memory.usage_count.saturating_add(1), Some(Timestamp::now()));
            }
            Ok(())
        };
        if self.results.is_empty() { Ok(()) } else { Memories::update(workspace, count) }
    }
}

/// As a part of a prompt, within `budget`.
pub fn notes(recall: &Recall, budget: usize) -> String {
    const TITLE: &str = "Verified notes on this project:\n";
    let share = budget.saturating_sub(TITLE.len() + 1) / recall.results.len().max(1);
    let note = |it: &Recalled| {
        let caveat = if it.stale { "(its files have changed since) " } else { "" };
        clip(&format!("- {caveat}{}", it.memory.content.replace('\n', " ")), share - 1) + "\n"
    };
    if recall.results.is_empty() || share < 60 {
        String::new()
    } else {
        format!("{TITLE}{}\n", recall.results.iter().map(note).collect::<String>())
    }
}
