//! What the versions of one function did with its calls, and what follows from that.

use std::ops::Range;

use ues_core::OtherVersion;
use ues_lang::probes::{Outcome, Value};

use super::subject::Subject;

/// Fewer inputs than this say nothing of a function as a whole.
const ENOUGH: usize = 10;
/// One call in this many is more than a corner.
const SHARE: usize = 10;
pub(super) const ALL: Range<usize> = 0..usize::MAX;

#[derive(Debug, Default, Clone)]
pub(super) struct Outcomes {
    pub new: Vec<Outcome>,
    pub old: Vec<Outcome>,
    /// Each with its place among the trial's rivals.
    pub rivals: Vec<(usize, Vec<Outcome>)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Difference {
    /// The new code crashes or hangs where the old returns.
    Fault,
    /// The new code does anything else than the old.
    Behaviour,
    Rival(usize),
}

pub(super) fn at(outcomes: &[Outcome], call: usize) -> &Outcome {
    outcomes.get(call).unwrap_or(&Outcome::Unknown)
}

impl Outcomes {
    /// What the new code does with a call, and what the version does that it is compared with.
    pub fn pair(&self, difference: Difference, call: usize) -> (&Outcome, &Outcome) {
        let other = match difference {
            Difference::Rival(number) => self.rivals.iter().find(|it| it.0 == number).map_or(&[][..], |it| &it.1),
            _ => &self.old,
        };
        (at(&self.new, call), at(other, call))
    }

    pub fn shows(&self, difference: Difference, call: usize) -> bool {
        let (new, other) = self.pair(difference, call);
        match (difference, new, other) {
            (Difference::Fault, ..) => {
                (new.is_fault() || self.falls_through(new))
                    && other.value().is_some_and(|it| !it.is_nothing() || new.is_fault())
            }
            (Difference::Behaviour, Outcome::Returns(_, does), Outcome::Returns(_, did)) if does != did => true,
            (Difference::Behaviour, Outcome::Raises(now), Outcome::Raises(then)) => now != then,
            (Difference::Behaviour, ..) => new.differs_from(other),
            // Where the old code fails too, the input is likelier to be one that the function was not meant for.
            (Difference::Rival(_), ..) => new.differs_from(other) && !other.is_fault(),
        }
    }

    /// Whether an outcome is nothing at all, from a function that used to return something whenever it returned.
    fn falls_through(&self, outcome: &Outcome) -> bool {
        outcome.value().is_some_and(Value::is_nothing)
            && !self.old.iter().filter_map(Outcome::value).any(Value::is_nothing)
    }

    /// The smallest call, of those in `among`, that shows a difference.
    pub fn smallest(
        &self,
        subject: &Subject,
        difference: Difference,
        among: impl Iterator<Item = usize>,
    ) -> Option<usize> {
        let showing = among.take_while(|call| *call < self.new.len()).filter(|call| self.shows(difference, *call));
        showing
            .min_by_key(|call| (!self.is_plain(difference, *call), subject.trial.calls.get(*call).map(|it| it.size())))
    }

    /// Whether both outcomes can be written into a test.
    pub fn is_plain(&self, difference: Difference, call: usize) -> bool {
        let (new, other) = self.pair(difference, call);
        new.value().into_iter().chain(other.value()).all(Value::is_plain)
    }

    /// The calls that both the old and the new code could be followed through.
    pub fn compared(&self) -> impl Iterator<Item = usize> {
        (0..self.new.len()).filter(|call| ![at(&self.new, *call), at(&self.old, *call)].contains(&&Outcome::Unknown))
    }

    /// Whether the two are known to return the same, on enough calls or on all that there are.
    pub fn agree(&self, subject: &Subject) -> bool {
        let returned = self.compared().filter(|call| at(&self.new, *call).value().is_some()).count();
        returned >= ENOUGH.min(subject.trial.calls.len()).max(1)
            && self.smallest(subject, Difference::Behaviour, ALL).is_none()
    }

    /// An example of the task that the new code does not meet, or one of the docs that it no longer does.
    pub fn broken_example<'a>(&self, subject: &'a Subject) -> Option<&'a super::subject::Expectation> {
        subject.expectations.iter().find(|it| {
            let (new, meets) = (at(&self.new, it.call), |outcome: &Outcome| {
                outcome.value().is_some_and(|value| value.is_like(&it.value))
            });
            let is_plain = *new != Outcome::Unknown && new.value().is_none_or(Value::is_plain);
            !meets(new)
                && (meets(at(&self.old, it.call)) && *new != Outcome::Unknown
                    || it.by == OtherVersion::Task && is_plain && new.value().is_some())
        })
    }

    /// A crash that a test provokes too is meant, or comes of calling the function without the test's set-up.
    pub fn new_fault(&self, subject: &Subject) -> Option<usize> {
        let pinned = &self.new[..subject.trial.pinned.min(self.new.len())];
        let calls = &subject.trial.calls;
        // An argument that makes the old code crash in the same way elsewhere is not one that the function is meant for.
        let is_unfit = |call: &usize| {
            let has = |other: usize, (place, value): (usize, &Value)| {
                calls.get(other).and_then(|it| it.arguments.get(place)) == Some(value)
            };
            let crashing = || (0..self.old.len()).filter(|other| self.old[*other] == *at(&self.new, *call));
            let mut arguments = calls[*call].arguments.iter().enumerate();
            arguments.any(|it| crashing().any(|other| has(other, it)) && !(0..pinned.len()).any(|other| has(other, it)))
        };
        let faulty =
            (pinned.len()..subject.near).filter(|call| self.shows(Difference::Fault, *call) && !is_unfit(call));
        let call = self.smallest(subject, Difference::Fault, faulty)?;
        let is_nothing = |outcome: &Outcome| outcome.value().is_some_and(Value::is_nothing);
        let is_known = |it: &Outcome| it == at(&self.new, call) || is_nothing(it) && is_nothing(at(&self.new, call));
        (!pinned.iter().any(is_known)).then_some(call)
    }

    /// The rivals that nothing speaks against, each with a call on which it disagrees. The likeliest comes first.
    pub fn dissenters(&self, subject: &Subject) -> Vec<(usize, usize)> {
        let pinned = subject.trial.pinned;
        let departures = |outcomes: &[Outcome]| {
            (pinned..outcomes.len()).filter(|call| outcomes[*call].differs_from(at(&self.old, *call))).count()
        };
        let is_credible = |outcomes: &[Outcome]| {
            let as_new = Self { new: outcomes.to_vec(), old: self.old.clone(), rivals: Vec::new() };
            let is_worse = |it: &super::subject::Expectation| {
                let meets = |outcomes| at(outcomes, it.call).value().is_some_and(|value| value.is_like(&it.value));
                meets(&self.new) && !meets(outcomes)
            };
            outcomes.len() >= pinned
                && (0..pinned).all(|call| !outcomes[call].differs_from(at(&self.new, call)))
                && !subject.expectations.iter().any(is_worse)
                && (pinned..subject.near)
                    .all(|call| !as_new.shows(Difference::Fault, call) || at(&self.new, call).is_fault())
        };
        let mut credible: Vec<_> = self.rivals.iter().filter(|(_, outcomes)| is_credible(outcomes)).collect();
        // Two small edits of the same code often differ in some corner, where either would do. A rewrite has no such excuse.
        credible.retain(|(number, _)| {
            let dissents = (pinned..subject.near).filter(|call| self.shows(Difference::Rival(*number), *call));
            !subject.is_small_edit || dissents.count() * SHARE >= subject.near - pinned
        });
        credible.sort_by_key(|(_, outcomes)| departures(outcomes));
        let dissent = |(number, _): &(usize, _)| {
            Some((*number, self.smallest(subject, Difference::Rival(*number), pinned..usize::MAX)?))
        };
        credible.into_iter().filter_map(dissent).collect()
    }

    /// The tests' calls that the change mends, if it does next to nothing for calls that share no argument with them.
    fn mended_alone(&self, subject: &Subject) -> Option<Vec<usize>> {
        let (calls, differs) = (&subject.trial.calls, |call: &usize| self.shows(Difference::Behaviour, *call));
        let mended: Vec<usize> = (0..subject.trial.pinned).filter(differs).collect();
        let is_apart = |call: &usize| {
            mended.iter().all(|it| calls[*it].arguments.iter().zip(&calls[*call].arguments).all(|(a, b)| a != b))
        };
        let apart: Vec<usize> = self.compared().filter(|call| *call < calls.len()).filter(is_apart).collect();
        let is_narrow =
            apart.len() >= ENOUGH && apart.iter().filter(|call| differs(call)).count() * SHARE <= apart.len();
        (is_narrow && !mended.is_empty()).then_some(mended)
    }

    /// Whether the new code answers the tests' calls and no others, or gives one answer to all.
    pub fn fits_only_tests(&self, subject: &Subject) -> bool {
        let is_constant = |outcomes: &[Outcome]| {
            let values: Vec<&Value> = outcomes.iter().filter_map(Outcome::value).collect();
            values.len() >= ENOUGH && values.iter().all(|value| value.is_like(values[0]))
        };
        self.mended_alone(subject).is_some() || is_constant(&self.new) && !is_constant(&self.old)
    }

    /// A call of the tests that alone is mended, by code that has gained several of its numbers.
    pub fn singled_out(&self, subject: &Subject) -> Option<usize> {
        self.mended_alone(subject)?.into_iter().find(|call| {
            let gained = |values: Vec<&Value>| {
                let numbers = values.into_iter().flat_map(Value::parts).filter_map(Value::number);
                std::collections::BTreeSet::from_iter(
                    numbers.filter(|it| subject.new_numbers.contains(it)).map(f64::to_bits),
                )
            };
            let given = gained(subject.trial.calls[*call].arguments.iter().collect());
            !given.is_empty() && given.union(&gained(Vec::from_iter(at(&self.new, *call).value()))).count() > 1
        })
    }
}
