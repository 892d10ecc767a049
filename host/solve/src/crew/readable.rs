//! Failures, cut to what a model can read.

use anyhow::Result;
use ues_verify::Failing;

use super::Crew;
use crate::compaction::{Order, Reader};
use crate::switches;

/// More whole checks than this are never shown.
const MAX_COMPACTED_CHECKS: usize = 4;

impl Crew {
    /// `red` with a whole check's long output compacted. The verdict never reads this copy.
    pub async fn readable(&self, red: &[Failing], max_bytes: usize, reader: Reader) -> Result<Vec<Failing>> {
        let mut red = red.to_vec();
        let mut long: Vec<_> = red.iter_mut().filter_map(|red| Some((red.case.output?, red))).collect();
        long.truncate(if switches::compaction() { MAX_COMPACTED_CHECKS } else { 0 });
        for (stored, red) in long {
            let ending = red.case.message.lines().next().unwrap_or_default().to_owned();
            let exit_code = ending.rsplit_once("exited with ").and_then(|(_, code)| code.parse().ok());
            let max_bytes = max_bytes.saturating_sub(ending.len() + 1);
            let order = Order { command: red.label.trim_matches('`'), exit_code, max_bytes, reader };
            let preview =
                async { self.services.compaction().of_stored(self.services.store.open(stored)?, order).await };
            if let Some(preview) =
                self.services.components.or_warn(preview.await, "a check's output is shown uncompacted")?
            {
                red.case.message = if exit_code.is_some() && preview.compacted {
                    preview.text
                } else {
                    format!("{ending}\n{}", preview.text)
                };
                self.workbench.last_shortened.set(Some(stored));
            }
        }
        Ok(red)
    }
}
