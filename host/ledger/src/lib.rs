//! What a run leaves on record. Stores and signs facts; it never judges them.

mod evidence;
mod receipt;
mod trace;

pub use evidence::{EvidenceRef, EvidenceStore};
pub use receipt::{Claim, Counts, Receipt, Receipts};
pub use trace::{Trace, TraceId};

fn random<const N: usize>() -> anyhow::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| anyhow::anyhow!("the system gave no random bytes: {error}"))?;
    Ok(bytes)
}
