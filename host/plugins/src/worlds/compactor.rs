//! The `compactor` world.

use anyhow::{Result, ensure};
use wasmtime::component::ResourceAny;

pub use crate::bindings::exports::ues::component::compaction::Source;
use crate::instance::Instance;
use crate::{Component, Sandbox};

pub async fn compact(
    sandbox: &Sandbox,
    component: &Component,
    source: &Source,
    pieces: impl Iterator<Item = Result<String>>,
) -> Result<String> {
    let mut instance = Instance::start(sandbox, component, None).await?;
    let (session,): (ResourceAny,) = instance.call("[constructor]session", (source,)).await?;
    for piece in pieces {
        let piece = piece?;
        instance.allow_for(piece.len());
        let () = instance.call("[method]session.feed", (session, piece.as_str())).await?;
    }
    let (text,): (String,) = instance.call("[method]session.finish", (session,)).await?;
    super::within_budget(text.len(), source.max_bytes)?;
    ensure!(!text.trim().is_empty() || source.max_bytes < 100, "it returned no text");
    Ok(text)
}
