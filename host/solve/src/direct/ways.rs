//! The ways of asking a model for a change, and which to try next: the one that has paid best for its time.

use std::collections::HashMap;

use ues_agents::{Model, Payoff};
use ues_context::Site;
use ues_core::Digest;

use super::early_exit::crashing_line;
use super::locate::Scene;
use super::prompt::documentation;
use super::splice::Shown;
use crate::switches;

/// More than this cannot be written anew from its documentation without losing something.
const MAX_BLIND_LINES: usize = 30;
const LEAST_DOC_BYTES: usize = 80;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Way {
    /// It says what is wrong, and then rewrites the code.
    Reasoned,
    Rewrite,
    /// It is not shown the code, so that there is no bug to copy.
    Blind,
    /// It goes on with diffs that each remove one suspect line.
    Lines,
    /// It goes on from an `if` before the line that crashes.
    Exit,
}

impl Way {
    pub fn name(self) -> &'static str {
        match self {
            Self::Reasoned => "reasoned",
            Self::Rewrite => "rewrite",
            Self::Blind => "blind",
            Self::Lines => "lines",
            Self::Exit => "exit",
        }
    }

    /// Wins for each minute, before this model has a record.
    fn expected(self) -> f64 {
        match self {
            Self::Exit => 4.0,
            Self::Rewrite => 3.5,
            Self::Blind => 2.7,
            Self::Reasoned => 2.3,
            Self::Lines => 1.5,
        }
    }

    fn suits(self, scene: &Scene, site: &Site, model: &Model) -> bool {
        let is_described = || {
            let shown = Shown::of(site, true);
            documentation(&scene.code.corpus, site, &shown).len() >= LEAST_DOC_BYTES
                && shown.code.lines().count() <= MAX_BLIND_LINES
        };
        let is_mend = !scene.red.is_empty() && !site.is_missing();
        match self {
            _ if is_mend && !switches::uses(self.name()) => false,
            Self::Rewrite => true,
            Self::Reasoned => is_mend,
            Self::Exit => is_mend && crashing_line(scene, site).is_some() && model.takes_prefill(),
            Self::Blind => is_mend && is_described(),
            Self::Lines => is_mend && !site.weak_lines.is_empty() && model.takes_prefill(),
        }
    }

    /// What was expected counts for as much as five minutes of this model's own record.
    fn rate(self, model: &Model) -> f64 {
        let Payoff { wins, seconds, .. } = model.abilities.payoff(self.name());
        (f64::from(wins) + 5.0 * self.expected()) / (seconds / 60.0 + 5.0)
    }
}

/// How often each site has been sampled in each way, for each failure.
#[derive(Default)]
pub struct Tries(HashMap<(Digest, Way), u32>);

impl Tries {
    /// The site with the best odds for its cost, the way for it, and how often that has been tried there.
    pub fn next<'a>(&mut self, scene: &'a Scene, model: &Model) -> Option<(&'a Site, Way, u32)> {
        const WAYS: [Way; 5] = [Way::Lines, Way::Blind, Way::Rewrite, Way::Reasoned, Way::Exit];
        let key = |site: &Site| {
            Digest::of(format!("{} {} {:?}", site.path, site.text, scene.red.first().map(|red| &red.label)))
        };
        let tries = |site: &Site, way: Way| self.0.get(&(key(site), way)).copied().unwrap_or(0);
        let promise = |site: &Site| {
            let cost = 1.0 + Shown::of(site, true).code.split_whitespace().map(str::len).sum::<usize>() as f64 / 700.0;
            site.score.powi(2) * 0.7_f64.powf(WAYS.iter().map(|way| tries(site, *way)).sum::<u32>().into()) / cost
        };
        let site = scene.sites.iter().rev().max_by(|a, b| promise(a).total_cmp(&promise(b)))?;
        let worth = |way: &Way| {
            way.rate(model) * (if *way == Way::Exit { 0.1_f64 } else { 0.6 }).powf(tries(site, *way).into())
        };
        let suited = WAYS.into_iter().filter(|way| way.suits(scene, site, model));
        let way = suited.max_by(|a, b| worth(a).total_cmp(&worth(b)))?;
        let before = tries(site, way);
        self.0.insert((key(site), way), before + 1);
        Some((site, way, before))
    }
}
