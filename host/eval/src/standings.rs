//! Which model and strategy has done best on one suite.

use std::collections::BTreeMap;

use serde::Serialize;
use ues_core::Digest;

use crate::results::{Arm, Attempt, Results};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    pub model: String,
    /// `none` for plain Pi.
    pub strategy: String,
    pub runs: usize,
    pub solved: usize,
    pub false_passes: usize,
    pub mean_seconds: u64,
}

/// Of all `results` for the suite with this hash, the best first. Where a trial was repeated, the newest counts.
pub fn standings(mut results: Vec<&Results>, suite: Digest) -> Vec<Standing> {
    results.retain(|it| it.suite_hash == suite && it.settings.shadow.is_none());
    results.sort_by_key(|it| it.started_at);
    let mut groups: BTreeMap<(&str, &str), BTreeMap<_, &Attempt>> = BTreeMap::new();
    for (settings, attempt) in results.iter().flat_map(|all| all.results.iter().map(|it| (&all.settings, it))) {
        let strategy = if attempt.mode == Arm::Ues { settings.strategy.as_deref().unwrap_or("auto") } else { "none" };
        groups.entry((&settings.model, strategy)).or_default().insert((&attempt.task, attempt.trial), attempt);
    }
    let standing = |((model, strategy), attempts): ((&str, &str), BTreeMap<_, &Attempt>)| Standing {
        model: model.into(),
        strategy: strategy.into(),
        runs: attempts.len(),
        solved: attempts.values().filter(|it| it.passed).count(),
        false_passes: attempts.values().filter(|it| it.false_pass).count(),
        mean_seconds: attempts.values().map(|it| it.duration_ms).sum::<u64>() / 1000 / attempts.len() as u64,
    };
    let mut all = Vec::from_iter(groups.into_iter().map(standing));
    all.sort_by(|a, b| (b.solved * a.runs).cmp(&(a.solved * b.runs)).then(a.mean_seconds.cmp(&b.mean_seconds)));
    all
}
