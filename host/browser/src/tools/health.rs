//! Whether a tool is worth calling, by its last calls.

use std::time::{Duration, Instant};

const TRANSIENT: [&str; 10] =
    ["timeout", "timed out", "closed", "crash", "econn", "socket", "429", "502", "503", "504"];

#[derive(Debug, Default)]
pub struct Health {
    failures_in_a_row: u32,
    resting_until: Option<Instant>,
}

pub fn is_transient(error: &str) -> bool {
    let error = error.to_lowercase();
    TRANSIENT.iter().any(|sign| error.contains(sign))
}

impl Health {
    /// Two failures in a row rest a tool, if the last is of a kind that passes. A model's own slip is not.
    pub fn note(&mut self, error: Option<&str>, now: Instant, cooldown: Duration) {
        self.failures_in_a_row = if error.is_some() { self.failures_in_a_row + 1 } else { 0 };
        let rests = self.failures_in_a_row >= 2 && error.is_some_and(is_transient);
        self.resting_until = now.checked_add(cooldown).filter(|_| rests);
    }

    pub fn is_resting(&self, now: Instant) -> bool {
        self.resting_until.is_some_and(|until| now < until)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_rests_after_two_failures_of_which_the_last_is_transient() {
        let (now, cooldown) = (Instant::now(), Duration::from_secs(15));
        let after = |calls: &[Option<&str>], later: u64| {
            let mut health = Health::default();
            calls.iter().for_each(|error| health.note(*error, now, cooldown));
            health.is_resting(now + Duration::from_secs(later))
        };
        let (slow, slip) = (Some("Timeout 5000ms exceeded"), Some("Ref e9 not found"));
        assert!(after(&[slip, slow], 14));
        assert!(!after(&[slip, slow], 15) && !after(&[slow, slip], 0) && !after(&[slow, None, slow], 0));
    }
}
