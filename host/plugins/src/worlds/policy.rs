//! The `task-policy` world.

use anyhow::{Result, ensure};

use crate::bindings::exports::ues::component::policy::GuestIndices;
pub use crate::bindings::exports::ues::component::policy::{Decision, Intent, Profile, Repository, Risk, Signal};
use crate::instance::Instance;
use crate::{Component, Sandbox};

const MAX_ITEMS: usize = 64;
const MAX_TEXT_BYTES: usize = 256 << 10;

pub async fn classify(sandbox: &Sandbox, component: &Component, task: &str, facts: &Repository) -> Result<Decision> {
    let (mut instance, policy) =
        Instance::start(sandbox, component, |pre, store, it| GuestIndices::new(pre)?.load(store, it)).await?;
    let decision = instance.call(async |store| policy.call_classify(store, task, facts).await).await?;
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
