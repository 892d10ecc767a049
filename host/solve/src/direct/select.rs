//! Chooses among the candidates that pass the tests, by how they behave and by who else has come to the same.

use anyhow::Result;
use ues_core::{Code, Effect, Entry, FileChange, Tree, lines};
use ues_verify::{Conduct, Findings};
use ues_workspace::Store;

use super::Direct;
use crate::proposer::Attempt;
use crate::switches;

/// How often the model is asked, while candidates disagree or the only one is a long shot.
const MAX_OPINIONS: usize = 2;
/// A sample that removes and adds no more lines than this keeps as much of the code as a template's edit does.
const FEW_LINES: usize = 2;
/// The odds at which a template's edit needs no second opinion.
const TRUSTED: f64 = 0.5;
/// The candidates that get a full examination, once one of them could be kept.
const MAX_EXAMINED: usize = 3;

/// Who has come to a candidate.
pub struct Origin {
    pub label: String,
    /// How far it is believed, where it passes the tests. A sample counts as 1, and one of many guesses as less.
    pub odds: f64,
    /// Whether the model wrote it.
    pub is_reply: bool,
}

struct Candidate {
    tree: Tree,
    origins: Vec<Origin>,
    conduct: Conduct,
    /// How many lines it removes and adds.
    size: usize,
}

impl Candidate {
    fn is_clean(&self) -> bool {
        self.conduct.unmet_examples == 0 && !self.conduct.is_suspect
    }

    fn agrees_with(&self, other: &Self) -> bool {
        self.tree == other.tree || self.conduct.agrees_with(&other.conduct) == Some(true)
    }

    /// As a guess.
    fn odds(&self) -> f64 {
        self.origins.iter().map(|origin| origin.odds).filter(|odds| *odds < 1.0).fold(0.0, f64::max)
    }

    fn samples(&self) -> usize {
        self.origins.iter().filter(|origin| origin.odds >= 1.0).count()
    }
}

/// The candidates for one tree.
#[derive(Default)]
pub struct Pool {
    /// The best first, once they have been compared.
    candidates: Vec<Candidate>,
    is_compared: bool,
    /// Whether more template edits pass, or may, than are among the candidates.
    pub has_unseen_fits: bool,
    /// The samples that were asked for since there has been a candidate.
    pub opinions: usize,
}

impl Pool {
    pub fn add(&mut self, tree: Tree, origin: Origin) {
        match self.candidates.iter_mut().find(|it| it.tree == tree) {
            Some(known) => known.origins.push(origin),
            None => {
                self.candidates.push(Candidate { tree, origins: vec![origin], conduct: Conduct::default(), size: 0 });
                self.is_compared = false;
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.candidates.is_empty()
    }

    /// Each sample that behaves alike counts. Of templates only the likeliest does, since many say the same.
    fn support(&self, candidate: &Candidate) -> f64 {
        let alike = || self.candidates.iter().filter(|other| candidate.agrees_with(other));
        alike().map(Candidate::samples).sum::<usize>() as f64 + alike().map(Candidate::odds).fold(0.0, f64::max)
    }

    fn rank(&mut self) {
        let merit = |it: &Candidate| {
            let faults = (it.conduct.unmet_examples, it.conduct.is_suspect);
            // Of those that behave alike, the smallest edit keeps the most of what no test looks at.
            let is_meant = it.samples() > 0 && (it.odds() > 0.0 || it.size <= FEW_LINES);
            let own = (is_meant, it.odds(), it.samples());
            // An edit that fits only the tests tends to change little else.
            (std::cmp::Reverse(faults), self.support(it), own, it.conduct.departures)
        };
        let merits = Vec::from_iter(self.candidates.iter().map(merit));
        let mut ranked = Vec::from_iter(merits.into_iter().zip(std::mem::take(&mut self.candidates)));
        ranked.sort_by(|a, b| b.0.partial_cmp(&a.0).unwrap_or(std::cmp::Ordering::Equal));
        self.candidates = ranked.into_iter().map(|(_, candidate)| candidate).collect();
    }

    /// Whether the model has come to the same. Its guess counts only for the likeliest template, and only where no crowd
    /// of other edits behaves alike, as they do when they all just switch some code off.
    fn is_borne_out(&self, candidate: &Candidate) -> bool {
        let alike = Vec::from_iter(self.candidates.iter().filter(|it| it.agrees_with(candidate)));
        let (replies, edits): (Vec<&Origin>, Vec<&Origin>) =
            alike.iter().flat_map(|it| &it.origins).partition(|it| it.is_reply);
        let is_likeliest = |edit: &Origin| {
            let mut others = self.candidates.iter().filter(|it| it.is_clean()).flat_map(|it| &it.origins);
            others.all(|it| it.odds <= edit.odds || it.is_reply && edits.len() == 1)
        };
        let is_singular =
            edits.first().is_some_and(|first| is_likeliest(first) && edits.iter().all(|it| it.label == first.label));
        alike.iter().any(|it| it.samples() > 0) || !replies.is_empty() && is_singular
    }

    /// Why a template's edit is no more than a guess, unless the model has come to the same.
    fn doubt(&self, candidate: &Candidate) -> Option<&'static str> {
        let mut others = self.candidates.iter().filter(|it| it.is_clean() && !it.agrees_with(candidate));
        match () {
            () if self.is_borne_out(candidate) => None,
            () if candidate.conduct.agrees_with(&candidate.conduct).is_none() => Some("it could not be probed"),
            () if candidate.conduct.departures == 0 => Some("no probe shows what it changes"),
            () if candidate.conduct.unmet_examples > 0 => Some("it does not meet an example in the docs"),
            () if others.next().is_some() => Some("another passes them too, and behaves differently"),
            () if self.has_unseen_fits => Some("others may pass them too"),
            () => (candidate.odds() < TRUSTED).then_some("edits of its kind often do so by chance"),
        }
    }

    /// Whether another sample is unlikely to change the choice.
    fn is_settled(&self) -> bool {
        let is_sure = |best: &Candidate| best.is_clean() && self.doubt(best).is_none();
        // Where so many guesses pass, the tests say little of any, and only the model can do better.
        let is_unguided = self.has_unseen_fits && self.candidates.iter().all(|it| it.samples() == 0);
        self.opinions >= MAX_OPINIONS && !is_unguided || self.candidates.first().is_some_and(is_sure)
    }
}

fn size(store: &Store, start: &Tree, tree: &Tree) -> Result<usize> {
    let of = |change: FileChange| {
        let read = |entry: Option<Entry>| entry.map_or(Ok(Vec::new()), |it| store.read(&change.path, &it));
        let hunks = lines::hunks(&read(change.before)?, &read(change.after)?);
        Ok(hunks.iter().map(|it| it.before.len() + it.after.len()).sum::<usize>())
    };
    start.diff(tree).into_iter().map(of).sum()
}

/// Whether the search goes on. Another sample costs little, so one that seems to fit only the tests is passed over too.
pub fn fails(findings: &Findings) -> bool {
    let mut reasons = findings.evidence.reasons.iter();
    reasons.any(|it| it.effect == Effect::Fails || it.is(Code::SuspectValue) || it.is(Code::ValueDropped))
}

impl Attempt<'_> {
    /// Makes `candidate` the change, and tells the gate what the rest of the pool has against it.
    fn take_up(&mut self, candidate: &Candidate, pool: &Pool) {
        let others = pool.candidates.iter().filter(|it| it.tree != candidate.tree && it.samples() > 0);
        self.gate.judge.rivals = others.map(|it| it.tree.clone()).collect();
        self.gate.doubt = pool
            .doubt(candidate)
            .filter(|_| switches::uses("selection"))
            .map(|why| Code::UnconfirmedGuess.because(format!("a guessed edit passes the tests, but {why}")));
        self.change.tree = candidate.tree.clone();
    }

    /// Leaves the best candidate in the change, with its findings. `None` if all fail, or unless it `must` choose, if
    /// it is worth waiting for another.
    pub(super) async fn select(
        &mut self,
        pool: &mut Pool,
        must: bool,
        memory: &mut Direct,
    ) -> Result<Option<Findings>> {
        pool.candidates.retain(|it| !memory.failed.contains(&it.tree.fingerprint()));
        let start = self.change.tree.clone();
        if switches::uses("selection") {
            if !std::mem::replace(&mut pool.is_compared, true) {
                let trees = Vec::from_iter(pool.candidates.iter().map(|it| &it.tree));
                let conducts = self.gate.judge.conducts(&start, &trees).await?;
                for (it, conduct) in pool.candidates.iter_mut().zip(conducts) {
                    (it.conduct, it.size) = (conduct, size(self.crew.store(), &start, &it.tree)?);
                }
            }
            pool.rank();
            if !must && !pool.is_settled() {
                return Ok(None);
            }
        }
        let told = |it: &Candidate| {
            let (origins, support) = (Vec::from_iter(it.origins.iter().map(|origin| &origin.label)), pool.support(it));
            serde_json::json!({"origins": origins, "support": support, "clean": it.is_clean()})
        };
        if !pool.is_empty() {
            self.crew.reporter.record("candidates", Vec::from_iter(pool.candidates.iter().map(told)));
        }
        let mut kept = None;
        for (at, candidate) in pool.candidates.iter().enumerate() {
            self.take_up(candidate, pool);
            let findings = self.gate.examine(self.change).await?;
            let is_doubted = findings.evidence.reasons.iter().any(|it| it.is(Code::NewCrash));
            if fails(&findings) {
                memory.failed.insert(candidate.tree.fingerprint());
                memory.closest = Some(self.change.tree.clone());
            } else if !is_doubted || kept.is_none() {
                kept = Some((at, self.change.tree.clone(), findings));
            }
            if kept.as_ref().is_some_and(|kept| kept.0 == at && !is_doubted || at + 1 >= MAX_EXAMINED) {
                break;
            }
        }
        let Some((at, tree, findings)) = kept else {
            (self.change.tree, *pool) = (start, Pool::default());
            (self.gate.doubt, self.gate.judge.rivals) = (None, Vec::new());
            return Ok(None);
        };
        self.take_up(&pool.candidates[at], pool);
        self.crew.reporter.record("chosen", told(&pool.candidates[at]));
        memory.offered = Some(tree.fingerprint());
        self.change.tree = tree;
        Ok(Some(findings))
    }
}
