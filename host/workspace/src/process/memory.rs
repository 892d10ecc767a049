//! Notices a command that is using up the machine's memory. A model's endless loop does so long before any deadline.

use std::time::Duration;

use crate::sys::{self, Memory};

/// A limit in MiB, for a container whose own limit the machine's figures do not show.
const VARIABLE: &str = "UES_COMMAND_MEMORY_MB";
const POLL: Duration = Duration::from_millis(100);

fn given_limit() -> Option<u64> {
    Some(crate::setting(VARIABLE, 0_u64).saturating_mul(1 << 20)).filter(|limit| *limit > 0)
}

/// The most that a command may hold. While memory lasts there is no limit, so that a large build can have it all.
fn limit_on(machine: Memory) -> Option<u64> {
    (machine.available < machine.total / 10).then_some(machine.total / 4)
}

/// Returns once the command under `keeper` holds too much.
pub async fn exhausted_by(keeper: Option<u32>) {
    let given = given_limit();
    loop {
        tokio::time::sleep(POLL).await;
        let limit = given.or_else(|| limit_on(sys::memory()?));
        if limit.zip(keeper).is_some_and(|(limit, keeper)| sys::memory_held(keeper) > limit) {
            return;
        }
    }
}

pub fn cause() -> String {
    match given_limit() {
        Some(limit) => format!("used more than {} MiB of memory (the limit in {VARIABLE})", limit >> 20),
        None => "used up the machine's memory (an endless loop, or a job too large for it)".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_machine_that_is_short_of_memory_sets_a_limit() {
        assert_eq!(limit_on(Memory { total: 16_000, available: 1_600 }), None);
        assert_eq!(limit_on(Memory { total: 16_000, available: 1_599 }), Some(4_000));
    }
}
