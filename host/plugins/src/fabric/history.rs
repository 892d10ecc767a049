//! How each provider has done in this working tree. It lives in the user's state, where no repository can dress it up.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ues_workspace::{Workspace, files};

const VERSION: u32 = 1;
/// The rest after a transient failure. It doubles with each one in a row.
const FIRST_REST: Duration = Duration::from_secs(30);
const LONGEST_REST: Duration = Duration::from_secs(1800);
/// Old outcomes fade, or a provider that lost its place would never be tried again.
const HALF_LIFE_SECONDS: f64 = 6.0 * 3600.0;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    successes: u32,
    failures: u32,
    pub recent_successes: f64,
    pub recent_failures: f64,
    /// A moving average.
    pub latency_ms: f64,
    pub last_failure: Option<String>,
    transient_in_a_row: u32,
    observed_at: Option<Timestamp>,
}

impl Record {
    fn age(&self) -> Duration {
        self.observed_at.and_then(|at| Timestamp::now().duration_since(at).try_into().ok()).unwrap_or_default()
    }

    fn faded(self) -> Self {
        let kept = 0.5_f64.powf(self.age().as_secs_f64() / HALF_LIFE_SECONDS);
        Self { recent_successes: self.recent_successes * kept, recent_failures: self.recent_failures * kept, ..self }
    }

    fn observe(&mut self, took: Duration) {
        let weight = if self.observed_at.is_some() { 0.3 } else { 1.0 };
        self.latency_ms += weight * (took.as_secs_f64() * 1000.0 - self.latency_ms);
        // A long good record must not hide that it has begun to fail.
        (self.recent_successes, self.recent_failures) = (self.recent_successes * 0.8, self.recent_failures * 0.8);
        self.observed_at = Some(Timestamp::now());
    }

    pub fn succeed(&mut self, took: Duration) {
        self.observe(took);
        self.successes = self.successes.saturating_add(1);
        (self.recent_successes, self.transient_in_a_row) = (self.recent_successes + 1.0, 0);
    }

    pub fn fail(&mut self, took: Duration, why: &str, is_transient: bool) {
        self.observe(took);
        self.failures = self.failures.saturating_add(1);
        (self.recent_failures, self.last_failure) = (self.recent_failures + 1.0, Some(why.into()));
        self.transient_in_a_row = if is_transient { self.transient_in_a_row.saturating_add(1) } else { 0 };
    }

    pub fn rest_left(&self) -> Option<Duration> {
        let rest = FIRST_REST * 2_u32.pow(self.transient_in_a_row.checked_sub(1)?.min(10));
        rest.min(LONGEST_REST).checked_sub(self.age())
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct History {
    schema_version: u32,
    providers: BTreeMap<String, Record>,
    #[serde(skip)]
    path: PathBuf,
}

impl History {
    pub fn load(workspace: &Workspace) -> Self {
        Self::read(workspace.private_dir().join("providers.json"))
    }

    fn read(path: PathBuf) -> Self {
        let stored = std::fs::read(&path).ok().and_then(|json| serde_json::from_slice::<Self>(&json).ok());
        let stored = stored.filter(|stored| stored.schema_version == VERSION).unwrap_or_default();
        Self { schema_version: VERSION, path, ..stored }
    }

    pub fn get(&self, key: &str) -> Record {
        self.providers.get(key).cloned().unwrap_or_default().faded()
    }

    /// A record that cannot be saved costs the next command a worse guess, and nothing else.
    pub fn update(&mut self, key: &str, change: impl FnOnce(&mut Record)) {
        let mut record = self.get(key);
        change(&mut record);
        self.providers.insert(key.into(), record.clone());
        let mut stored = Self::read(self.path.clone());
        stored.providers.insert(key.into(), record);
        let _ = serde_json::to_vec(&stored).map(|json| files::write_atomic(&self.path, &json));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rest_doubles_with_each_transient_failure_and_ends() {
        let mut record = Record::default();
        record.fail(Duration::ZERO, "bad request", false);
        assert_eq!(record.rest_left(), None);
        (0..2).for_each(|_| record.fail(Duration::ZERO, "timeout", true));
        assert!(record.rest_left().unwrap() > FIRST_REST);
        record.observed_at = Some(Timestamp::now() - FIRST_REST * 3);
        assert_eq!(record.rest_left(), None);
    }
}
