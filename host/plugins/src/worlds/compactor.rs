//! The `compactor` world.

use std::time::Duration;

use anyhow::{Result, ensure};

use crate::bindings::exports::ues::component::compaction::GuestIndices;
pub use crate::bindings::exports::ues::component::compaction::Source;
use crate::instance::Instance;
use crate::{Component, Sandbox};

/// The time that each MiB of text adds to a compactor's limit.
const TIME_PER_MIB: Duration = Duration::from_secs(1);

pub async fn compact(
    sandbox: &Sandbox,
    component: &Component,
    source: &Source,
    pieces: impl Iterator<Item = Result<String>>,
) -> Result<String> {
    let (mut instance, compaction) =
        Instance::start(sandbox, component, |pre, store, it| GuestIndices::new(pre)?.load(store, it)).await?;
    let sessions = compaction.session();
    let session = instance.call(async |store| sessions.call_constructor(store, source).await).await?;
    for piece in pieces {
        let piece = piece?;
        instance.allow(TIME_PER_MIB.mul_f64(piece.len() as f64 / f64::from(1 << 20)));
        instance.call(async |store| sessions.call_feed(store, session, &piece).await).await?;
    }
    let text = instance.call(async |store| sessions.call_finish(store, session).await).await?;
    super::within_budget(text.len(), source.max_bytes)?;
    ensure!(!text.trim().is_empty() || source.max_bytes < 100, "it returned no text");
    Ok(text)
}
