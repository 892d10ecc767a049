//! Makes the same calls to several candidates for one change, so that they can be compared. No verdict reads this.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use ues_core::{RepoPath, Tree};
use ues_lang::Project;
use ues_lang::probes::{Outcome, Trial};

use super::outcomes::{Outcomes, at};
use super::subject::{Subject, Target};
use super::{MAX_FUNCTIONS, Recording};
use crate::Judge;
use crate::audit::Edit;

const MAX_FILES: usize = 2;

/// What one candidate does with calls that no test makes.
#[derive(Debug, Clone, Default)]
pub struct Conduct {
    /// The examples of the task and the docs that it does not meet.
    pub unmet_examples: usize,
    /// Whether it has a new crash, or answers the tests' calls and no others.
    pub is_suspect: bool,
    /// On how many calls it does something else than the old code.
    pub departures: usize,
    outcomes: Vec<Outcome>,
}

impl Conduct {
    fn add(&mut self, subject: &Subject, outcomes: &Outcomes) {
        let is_unmet = |it: &&super::subject::Expectation| {
            let new = at(&outcomes.new, it.call);
            *new != Outcome::Unknown && !new.value().is_some_and(|value| value.is_like(&it.value))
        };
        self.unmet_examples += subject.expectations.iter().filter(is_unmet).count();
        self.is_suspect |= outcomes.new_fault(subject).is_some() || outcomes.singled_out(subject).is_some();
        for call in subject.trial.pinned..subject.trial.calls.len() {
            self.departures += usize::from(at(&outcomes.new, call).differs_from(at(&outcomes.old, call)));
            self.outcomes.push(at(&outcomes.new, call).clone());
        }
    }

    /// Whether the two return the same wherever both return. `None` where there is no such call.
    pub fn agrees_with(&self, other: &Self) -> Option<bool> {
        let mut pairs =
            self.outcomes.iter().zip(&other.outcomes).filter(|(a, b)| a.value().and(b.value()).is_some()).peekable();
        pairs.peek()?;
        Some(pairs.all(|(a, b)| !a.differs_from(b)))
    }
}

impl Judge {
    /// The conduct of each of `candidates`, which all make the glanced tests of `start` green.
    pub async fn conducts(&mut self, start: &Tree, candidates: &[&Tree]) -> Result<Vec<Conduct>> {
        let mut conducts = vec![Conduct::default(); candidates.len()];
        let red = Vec::from_iter(self.targets.iter().chain(&self.trial).cloned());
        let (Some(first), Some(check), None) = (candidates.first(), red.first().map(|it| it.check), self.why_unsafe())
        else {
            return Ok(conducts);
        };
        let scope = self.glanced(check, red.iter());
        let paths: BTreeSet<RepoPath> = candidates.iter().flat_map(|tree| start.diff(tree)).map(|it| it.path).collect();
        for path in paths.iter().take(MAX_FILES) {
            let text = |tree| Project::new(&self.store, tree).text(path);
            let edits = Vec::from_iter(candidates.iter().map(|tree| Edit::new(path, false, text(start), text(tree))));
            let Some(mut targets) = edits.iter().map(Target::of).collect::<Option<Vec<_>>>() else { continue };
            let changed =
                BTreeSet::from_iter(targets.iter().flat_map(|it| &it.functions).map(|it| it.qualified_name()));
            for target in &mut targets {
                target.functions = target.probing.functions(target.new);
                target.functions.retain(|it| it.obstacle.is_none() && changed.contains(&it.qualified_name()));
            }
            let recorded = self.record(first, &targets[..1], check, &scope).await?.pop();
            let Recording { calls, .. } = recorded.unwrap_or_default();
            let subject = |function| {
                let (name, texts) = (ues_lang::probes::Function::qualified_name(function), (&*self.spec.task, ""));
                let subject = targets[0].subject(function, calls.get(&name).map_or(&[], Vec::as_slice), texts, None);
                (!subject.trial.calls.is_empty() && subject.trial.old.is_some()).then_some((name, subject))
            };
            let subjects: BTreeMap<_, _> =
                targets[0].functions.iter().filter_map(subject).take(MAX_FUNCTIONS).collect();
            for ((tree, target), conduct) in candidates.iter().zip(&targets).zip(&mut conducts) {
                let trial = |(name, subject): (&String, &Subject)| {
                    let own = target.functions.iter().find(|it| it.qualified_name() == *name);
                    Trial { new: own.map(|it| target.definition(it)).unwrap_or_default(), ..subject.trial.clone() }
                };
                let found = match subjects.is_empty() {
                    true => Vec::new(),
                    false => self
                        .try_calls(tree, target, check, subjects.iter().map(trial).collect())
                        .await?
                        .unwrap_or_default(),
                };
                for (index, subject) in subjects.values().enumerate() {
                    conduct.add(subject, found.get(index).unwrap_or(&Outcomes::default()));
                }
            }
        }
        Ok(conducts)
    }
}
