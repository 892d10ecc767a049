//! The `task-policy` world.

use anyhow::{Result, ensure};

pub use crate::bindings::exports::ues::component::policy::{Decision, Intent, Profile, Repository, Risk, Signal};
use crate::instance::Instance;
use crate::kind::Version;
use crate::{Component, Sandbox};

const MAX_ITEMS: usize = 64;
const MAX_TEXT_BYTES: usize = 256 << 10;

/// A policy of the first version decides afresh. A later one adjusts what the `built_in` has decided, or gives `None`.
pub async fn decide(
    sandbox: &Sandbox,
    component: &Component,
    (task, facts): (&str, &Repository),
    built_in: Option<&Decision>,
) -> Result<Option<Decision>> {
    let mut instance = Instance::start(sandbox, component, None).await?;
    let (decision,): (Option<Decision>,) = match built_in.filter(|_| component.package.version != Version::First) {
        Some(built_in) => instance.call("adjust", (task, facts, built_in)).await?,
        None => instance.call("classify", (task, facts)).await.map(|(decision,)| (Some(decision),))?,
    };
    decision.map(checked).transpose()
}

fn checked(decision: Decision) -> Result<Decision> {
    let ranges = [
        ("max-attempts", decision.max_attempts.into(), 1..=10),
        ("context-budget", decision.context_budget, 1_000..=1_000_000),
        ("max-skills", decision.max_skills.into(), 0..=16),
        ("check-timeout-seconds", decision.check_timeout_seconds, 1..=86_400),
    ];
    for (field, value, range) in ranges {
        ensure!(range.contains(&value), "its {field} is {value}, outside {} to {}", range.start(), range.end());
    }
    ensure!(
        decision.signals.len().max(decision.domains.len()) <= MAX_ITEMS,
        "it lists over {MAX_ITEMS} signals or domains"
    );
    let texts = decision.signals.iter().flat_map(|signal| [&signal.name, &signal.evidence]).chain(&decision.domains);
    ensure!(texts.map(String::len).sum::<usize>() <= MAX_TEXT_BYTES, "it returned over {} KiB", MAX_TEXT_BYTES >> 10);
    Ok(decision)
}
