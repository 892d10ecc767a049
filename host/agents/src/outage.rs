//! Tells a provider's errors apart, since each calls for something else.

use serde::Deserialize;
use ues_core::Problem;
use ues_core::text::clip;

/// What Pi makes of an error. It knows the wording of every provider that it supports.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PisReading {
    is_overflow: bool,
    is_account_limit: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outage {
    Overflow,
    Quota,
    RateLimit,
    Loading,
    Other,
}

fn says(error: &str, signs: &[&str]) -> bool {
    let error = error.to_lowercase().replace(['_', '-'], " ");
    signs.iter().any(|sign| error.contains(sign))
}

/// Each of Pi's APIs puts the HTTP status in a place of its own, near the start.
fn has_status(error: &str, statuses: &[&str]) -> bool {
    clip(error, 60).split(|c: char| !c.is_alphanumeric()).any(|word| statuses.contains(&word))
}

impl Outage {
    pub fn of(error: &str, pis: PisReading) -> Self {
        let is_limit =
            has_status(error, &["429", "529"]) || says(error, &["rate limit", "too many requests", "overloaded"]);
        let is_lasting =
            says(error, &["current quota", "per day", "daily", "monthly", "usage limit", "balance", "credits"]);
        match () {
            () if pis.is_overflow => Self::Overflow,
            // Gemini words its limit for each minute as a quota.
            () if is_limit && says(error, &["per min", "perminute"]) => Self::RateLimit,
            () if pis.is_account_limit || has_status(error, &["402"]) || is_limit && is_lasting => Self::Quota,
            () if is_limit => Self::RateLimit,
            () if has_status(error, &["503"]) && says(error, &["loading"]) => Self::Loading,
            () => Self::Other,
        }
    }
}

/// Whether the server has turned a request down for what was in it.
pub(crate) fn is_refusal(problem: &Problem) -> bool {
    problem.code == "provider-error" && has_status(&problem.message, &["400", "422"])
}

/// Ollama, vLLM and OpenRouter say so with a 400 or a 404, and llama.cpp with a 500.
pub(crate) fn refuses_tools(problem: &Problem) -> bool {
    let signs = ["not support tool", "support tool use", "tool choice requires", "tools param requires"];
    problem.code == "provider-error" && says(&problem.message, &signs)
}

pub(crate) fn provider_error(said: &str) -> Problem {
    let hint = match () {
        () if has_status(said, &["401", "403"]) => "check the provider's API key, or run `pi` and then `/login`",
        () if says(said, &["connection"]) => {
            "check that the model's server is running, at the address in Pi's models.json"
        }
        () => "check that `pi -p hello` works with this model",
    };
    Problem::new("provider-error", format!("the model's provider failed: {}", clip(said, 400)), hint)
}
