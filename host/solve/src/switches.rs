//! The environment variables that turn an optimisation off, or move a limit.

use ues_workspace::setting;

fn is_on(name: &str) -> bool {
    !std::env::var(name).is_ok_and(|value| ["0", "false", "off", "no"].contains(&value.trim().to_lowercase().as_str()))
}

fn bytes(name: &str, default: usize) -> usize {
    setting(name, default).max(256)
}

/// Whether `direct` may use one of its means, all of which `UES_DIRECT_WITHOUT` can list to measure what each is worth.
pub fn uses(means: &str) -> bool {
    !std::env::var("UES_DIRECT_WITHOUT").is_ok_and(|listed| listed.split(',').any(|it| it.trim() == means))
}

pub fn compaction() -> bool {
    is_on("UES_CHILD_TOOL_COMPACTION")
}

pub fn micro_skills() -> bool {
    is_on("UES_MICRO_SKILLS")
}

/// The most that a model is shown of output that is not compacted.
pub fn visible_output_bytes() -> usize {
    bytes("UES_MODEL_VISIBLE_OUTPUT_LIMIT", 65_536)
}

/// The largest budget for compacted output.
pub fn tool_output_bytes() -> usize {
    bytes("UES_CHILD_TOOL_OUTPUT_LIMIT", 24_576)
}

pub fn adaptive_context() -> bool {
    is_on("UES_ADAPTIVE_CONTEXT")
}

pub fn affected_test_hints() -> bool {
    is_on("UES_AFFECTED_TEST_HINTS")
}

/// How many context packs are kept for each working tree.
pub fn cached_packs() -> usize {
    setting("UES_CONTEXT_CACHE_MAX", 24)
}

/// How often a running task's lease is renewed.
pub fn heartbeat() -> std::time::Duration {
    std::time::Duration::from_millis(setting("UES_CHILD_HEARTBEAT_MS", 15_000).max(50))
}

pub fn memory() -> bool {
    is_on("UES_MEMORY")
}
