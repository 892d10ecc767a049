//! Where each task of a plan stands, for the progress that a run shows.

use std::cell::RefCell;

use serde::Serialize;
use strum::Display;

const MAX_SHOWN: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, Serialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Waiting,
    Running,
    Done,
    Failed,
}

#[derive(Debug, Clone, Serialize)]
pub struct Card {
    pub id: String,
    pub title: String,
    pub state: Phase,
}

#[derive(Debug, Clone, Serialize)]
pub struct Outlook {
    pub done: usize,
    pub total: usize,
    /// Of a long plan, those around the first that is not done.
    pub tasks: Vec<Card>,
}

#[derive(Default)]
pub struct Board(RefCell<Vec<Card>>);

impl Board {
    /// In the order in which they will run.
    pub fn lay_out(&self, cards: Vec<Card>) {
        self.0.replace(cards);
    }

    pub fn set(&self, id: &str, state: Phase) {
        self.0.borrow_mut().iter_mut().filter(|it| it.id == id).for_each(|it| it.state = state);
    }

    pub(crate) fn outlook(&self) -> Option<Outlook> {
        let cards = self.0.borrow();
        let next = cards.iter().position(|it| it.state != Phase::Done).unwrap_or(cards.len());
        let first = next.saturating_sub(2).min(cards.len().saturating_sub(MAX_SHOWN));
        (cards.len() > 1).then(|| Outlook {
            done: cards.iter().filter(|it| it.state == Phase::Done).count(),
            total: cards.len(),
            tasks: cards.iter().skip(first).take(MAX_SHOWN).cloned().collect(),
        })
    }
}
