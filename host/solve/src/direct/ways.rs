//! The ways of asking a model for a change, and which to try next: the one that has paid best for its time.

use std::collections::HashMap;

use ues_agents::{Model, Payoff};
use ues_context::Site;
use ues_core::Digest;

use super::locate::Scene;
use super::splice::Shown;
use crate::switches;

/// Beyond this size, most of a rewrite's time goes to copying.
const USUAL_BYTES: f64 = 250.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Way {
    /// It says what is wrong, and then rewrites the code.
    Reasoned,
    Rewrite,
    /// It goes on with diffs that each remove one suspect line.
    Lines,
}

impl Way {
    pub fn name(self) -> &'static str {
        match self {
            Self::Reasoned => "reasoned",
            Self::Rewrite => "rewrite",
            Self::Lines => "lines",
        }
    }

    /// Wins for each minute, before this model has a record.
    fn expected(self) -> f64 {
        match self {
            Self::Rewrite => 3.5,
            Self::Reasoned => 2.3,
            Self::Lines => 1.5,
        }
    }

    fn suits(self, scene: &Scene, site: &Site, model: &Model) -> bool {
        let is_mend = !scene.red.is_empty() && !site.is_missing();
        match self {
            _ if is_mend && !switches::uses(self.name()) => false,
            Self::Rewrite => true,
            Self::Reasoned => is_mend,
            Self::Lines => is_mend && !site.weak_lines.is_empty() && model.takes_prefill(),
        }
    }

    /// What was expected counts for as much as five minutes of this model's own record.
    fn rate(self, model: &Model) -> f64 {
        let Payoff { wins, seconds, .. } = model.abilities.payoff(self.name());
        (f64::from(wins) + 5.0 * self.expected()) / (seconds / 60.0 + 5.0)
    }
}

/// The bytes of a site's code, without its layout.
fn size(site: &Site) -> f64 {
    Shown::of(site, true).code.split_whitespace().map(str::len).sum::<usize>() as f64
}

#[derive(Default)]
pub struct Tries {
    /// How often each site has been sampled in each way, for each failure.
    counts: HashMap<(Digest, Way), u32>,
    /// The site whose prompt the server still has.
    last: Option<Digest>,
}

impl Tries {
    /// The site with the best odds for its cost, the way for it, and how often that has been tried there.
    pub fn next<'a>(&mut self, scene: &'a Scene, model: &Model) -> Option<(&'a Site, Way, u32)> {
        const WAYS: [Way; 3] = [Way::Lines, Way::Rewrite, Way::Reasoned];
        let key = |site: &Site| {
            Digest::of(format!("{} {} {:?}", site.path, site.text, scene.red.first().map(|red| &red.label)))
        };
        let tries = |site: &Site, way: Way| self.counts.get(&(key(site), way)).copied().unwrap_or(0);
        let promise = |site: &Site| {
            let cost = (1.0 + size(site) / 1400.0) * if self.last == Some(key(site)) { 1.0 } else { 1.5 };
            site.score.powi(3) * 0.75_f64.powf(WAYS.iter().map(|way| tries(site, *way)).sum::<u32>().into()) / cost
        };
        let site = scene.sites.iter().rev().max_by(|a, b| promise(a).total_cmp(&promise(b)))?;
        let worth = |way: &Way| {
            let copying = if *way == Way::Lines { 1.0 } else { (size(site) / USUAL_BYTES).max(1.0) };
            way.rate(model) * 0.6_f64.powf(tries(site, *way).into()) / copying
        };
        let suited = WAYS.into_iter().filter(|way| way.suits(scene, site, model));
        let way = suited.max_by(|a, b| worth(a).total_cmp(&worth(b)))?;
        let before = tries(site, way);
        self.counts.insert((key(site), way), before + 1);
        self.last = Some(key(site));
        Some((site, way, before))
    }
}
