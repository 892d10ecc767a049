//! A way to get a change out of a model.

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use ues_core::Change;
use ues_verify::Findings;

use crate::agent::Agent;
use crate::direct::Direct;
use crate::{Briefing, Crew, Gate, Lesson, Strategy};

/// One attempt.
pub struct Attempt<'a> {
    pub briefing: &'a Briefing,
    pub crew: &'a mut Crew,
    pub gate: &'a mut Gate,
    /// Empty at first. It holds the proposal in the end, and whatever had been done if an error ends the attempt.
    pub change: &'a mut Change,
}

pub enum Proposal {
    Examined(Findings),
    /// Another attempt would find the same.
    Last(Findings),
    /// The model looped, or never called a tool.
    CannotUseTools,
}

/// One lives through all the attempts at a task, and so can remember what it has tried.
pub trait Proposer {
    fn propose<'a>(
        &'a mut self,
        attempt: Attempt<'a>,
        lesson: Option<&'a Lesson>,
    ) -> LocalBoxFuture<'a, Result<Proposal>>;
}

pub fn all() -> [(Strategy, Box<dyn Proposer>); 2] {
    [(Strategy::Agent, Box::new(Agent)), (Strategy::Direct, Box::<Direct>::default())]
}
