//! How a model has done. A record is only ever read through its confidence bounds.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    pub samples: u64,
    #[serde(alias = "successes")]
    pub passed: u64,
    /// Totals, as the next two are.
    pub retries: u64,
    pub tokens: u64,
    pub latency_ms: u64,
}

impl Record {
    pub fn add(&mut self, more: Self) {
        let sums = [
            (&mut self.samples, more.samples),
            (&mut self.passed, more.passed),
            (&mut self.retries, more.retries),
            (&mut self.tokens, more.tokens),
            (&mut self.latency_ms, more.latency_ms),
        ];
        sums.into_iter().for_each(|(sum, more)| *sum = sum.saturating_add(more));
    }

    /// The 95% Wilson interval of its pass rate. With too few samples, anything is possible.
    pub fn bounds(&self, min_samples: u64) -> (f64, f64) {
        if self.samples < min_samples.max(1) {
            return (0.0, 1.0);
        }
        let (n, z) = (self.samples as f64, 1.96_f64);
        let rate = (self.passed as f64 / n).min(1.0);
        let (middle, reach) = (rate + z * z / (2.0 * n), z * (rate * (1.0 - rate) / n + z * z / (4.0 * n * n)).sqrt());
        ((middle - reach) / (1.0 + z * z / n), (middle + reach) / (1.0 + z * z / n))
    }
}
