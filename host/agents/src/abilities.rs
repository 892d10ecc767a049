//! What a model and its server can do, as they have said or shown. It is kept between runs.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use ues_core::Digest;
use ues_workspace::{UserDirs, files};

use crate::server::ServerKind;

/// A server is set up anew now and then, and what it once refused is never tried again until it is forgotten.
const KEPT: SignedDuration = SignedDuration::from_hours(30 * 24);

/// Fewer replies that start afresh may be the model's whim, and not its server's way.
const MAX_RESTARTS: u8 = 3;

/// `None` is not known yet.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Abilities {
    pub server: Option<ServerKind>,
    /// The tokens that the server really holds. Ollama drops the rest of a prompt without a word.
    pub window: Option<usize>,
    pub billion_parameters: Option<f64>,
    /// Whether tool schemas reach the model.
    pub tools: Option<bool>,
    /// Whether the server accepts a temperature, stop strings and a reply that is begun for it.
    pub sampling: Option<bool>,
    /// Whether it goes on from such a reply.
    pub prefill: Option<bool>,
    /// How many replies in a row have started afresh instead.
    pub restarts: u8,
    /// Whether the model reasons before it answers.
    pub thinks: Option<bool>,
    /// For each strategy, and each way of asking without tools.
    pub payoffs: BTreeMap<String, Payoff>,
}

/// What one way of using a model has brought.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Payoff {
    pub tries: u32,
    pub wins: u32,
    pub seconds: f64,
}

impl Abilities {
    pub fn payoff(&self, way: &str) -> Payoff {
        self.payoffs.get(way).copied().unwrap_or_default()
    }

    pub fn book(&mut self, way: &str, has_won: bool, seconds: f64) {
        let payoff = self.payoffs.entry(way.into()).or_default();
        payoff.tries = payoff.tries.saturating_add(1);
        payoff.wins = payoff.wins.saturating_add(has_won.into());
        payoff.seconds += seconds;
    }

    pub(crate) fn saw_prefill(&mut self, was_continued: bool) {
        self.restarts = if was_continued { 0 } else { self.restarts.saturating_add(1) };
        if was_continued || self.restarts >= MAX_RESTARTS {
            self.prefill = Some(was_continued);
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Page {
    since: Timestamp,
    abilities: Abilities,
}

/// The abilities of each model. A page that cannot be read or written is only learnt again.
pub struct Notebook {
    folder: PathBuf,
    pages: RefCell<HashMap<String, Page>>,
}

impl Notebook {
    pub fn open(user: &UserDirs) -> Self {
        Self { folder: user.state.join("abilities-v1"), pages: RefCell::default() }
    }

    fn file(&self, model: &str) -> PathBuf {
        self.folder.join(Digest::of(model).short())
    }

    fn page(&self, model: &str) -> Page {
        let stored = || {
            let page = std::fs::read(self.file(model)).ok().and_then(|json| serde_json::from_slice::<Page>(&json).ok());
            page.filter(|page| Timestamp::now().duration_since(page.since) < KEPT)
                .unwrap_or(Page { since: Timestamp::now(), abilities: Abilities::default() })
        };
        self.pages.borrow_mut().entry(model.into()).or_insert_with(stored).clone()
    }

    pub fn of(&self, model: &str) -> Abilities {
        self.page(model).abilities
    }

    /// Writes at once, so that a run that is killed has still taught something.
    pub fn learn(&self, model: &str, change: impl FnOnce(&mut Abilities)) {
        let mut page = self.page(model);
        let before = page.abilities.clone();
        change(&mut page.abilities);
        if let Some(json) = serde_json::to_vec(&page).ok().filter(|_| page.abilities != before) {
            let _ = files::write_atomic(&self.file(model), &json);
        }
        self.pages.borrow_mut().insert(model.into(), page);
    }
}
