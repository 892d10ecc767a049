//! What a run leaves on record. Stores and signs facts; it never judges them.

mod components;
pub mod evidence;
pub mod learning;
pub mod memory;
pub mod prune;
mod receipt;
pub mod runs;
pub mod stored;
pub mod trace;
pub mod work;

pub use components::{ComponentLog, ComponentUse};
pub use evidence::EvidenceStore;
pub use receipt::{Claim, Receipt, Receipts, Signed};
pub use stored::Stored;
pub use trace::{Trace, TraceId};

/// A name that nothing else has.
pub fn new_id() -> String {
    random::<8>().map_or_else(|_| format!("{:x}", jiff::Timestamp::now().as_nanosecond()), hex::encode)
}

/// One that nobody can guess.
pub fn new_secret() -> anyhow::Result<String> {
    random::<16>().map(hex::encode)
}

fn random<const N: usize>() -> anyhow::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| anyhow::anyhow!("the system gave no random bytes: {error}"))?;
    Ok(bytes)
}
