//! Waits out a provider's rate limit.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use ues_core::Problem;
use ues_core::text::clip;
use ues_workspace::process::Supervisor;
use ues_workspace::setting;

use crate::{Host, Usage};

const FIRST_WAIT: Duration = Duration::from_secs(2);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Shared by the workers of one command, since they share the limit.
#[derive(Debug)]
pub struct Throttle {
    /// How many conversations may go on at once.
    lanes: Cell<usize>,
}

pub(crate) fn exhausted(why: &str) -> Problem {
    let message = format!("the provider's quota is used up: {}", clip(why, 300));
    Problem::new("quota-exhausted", message, "try again when it is back, or with another --model")
}

impl Throttle {
    pub fn new(lanes: usize) -> Self {
        Self { lanes: Cell::new(lanes.min(setting("UES_RPC_MAX_WORKERS", 8)).max(1)) }
    }

    pub fn lanes(&self) -> usize {
        self.lanes.get()
    }

    pub(crate) fn narrow(&self) {
        self.lanes.update(|lanes| (lanes / 2).max(1));
    }

    /// Waits as long as the provider `asked`, or else about as long again as was `waited` so far, but not past
    /// the user's time `limit`.
    pub(crate) async fn wait(
        &self,
        asked: Option<Duration>,
        (waited, limit): (&mut Duration, Option<Instant>),
        supervisor: &Supervisor,
        host: &mut impl Host,
    ) -> Result<()> {
        self.narrow();
        let pause = asked.unwrap_or((*waited + FIRST_WAIT).min(LONGEST_WAIT));
        let pause = limit.map_or(pause, |limit| pause.min(limit.saturating_duration_since(Instant::now())));
        if waited.saturating_add(pause) > Duration::from_millis(setting("UES_RATE_LIMIT_WAIT_MS", 600_000)) {
            bail!(exhausted(&format!(
                "after {} s of waiting, it would take {} s more",
                waited.as_secs(),
                pause.as_secs()
            )));
        }
        *waited += pause;
        let until = Instant::now() + pause;
        while let Some(left) = until.checked_duration_since(Instant::now()).filter(|left| !left.is_zero()) {
            host.progress(&format!("rate limited, going on in {} s", left.as_secs_f64().ceil()), Usage::default());
            supervisor.pause(left.min(Duration::from_secs(1))).await?;
        }
        Ok(())
    }
}
