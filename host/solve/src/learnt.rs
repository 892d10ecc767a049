//! What promoted learnings change in a run. A flag always wins over them.

use anyhow::Result;
use ues_ledger::Stored;
use ues_ledger::learning::{Effect, Learnings};
use ues_plugins::{Decision, Kind};
use ues_workspace::{Workspace, files};

use crate::Reporter;

#[derive(Debug, Clone, Default)]
pub struct Learnt(pub Vec<Effect>);

impl Learnt {
    /// What cannot be read is left out, with a warning.
    pub fn for_run(workspace: &Workspace, reporter: &Reporter) -> Self {
        let without =
            |error: &anyhow::Error| reporter.warn(&format!("the run goes on without what was learnt: {error:#}"));
        Self::load(workspace).inspect_err(without).unwrap_or_default()
    }

    /// `UES_LEARNINGS` names a file of effects that stands in for the project's, which is how a benchmark tries one.
    pub fn load(workspace: &Workspace) -> Result<Self> {
        Ok(Self(match std::env::var_os("UES_LEARNINGS").filter(|file| !file.is_empty()) {
            Some(file) => serde_json::from_str(&files::read_text(file.as_ref(), 1 << 20)?)?,
            None => Learnings::load(workspace)?.in_force(workspace)?,
        }))
    }

    /// For the executor, a line each.
    pub fn rules(&self) -> String {
        self.0
            .iter()
            .filter_map(|it| if let Effect::PromptRule { text } = it { Some(format!("{text}\n")) } else { None })
            .collect()
    }

    pub fn prefers_direct(&self) -> Option<bool> {
        self.0.iter().rev().find_map(|it| if let Effect::Strategy { direct } = it { Some(*direct) } else { None })
    }

    pub fn components(&self) -> Vec<(Kind, String)> {
        self.0
            .iter()
            .filter_map(|it| {
                if let Effect::Component { kind, name } = it { Some((kind.parse().ok()?, name.clone())) } else { None }
            })
            .collect()
    }

    pub fn budgeted(&self, mut decision: Decision) -> Decision {
        for effect in &self.0 {
            if let Effect::Budget { extra_attempts, context_percent } = effect {
                decision.max_attempts = decision.max_attempts.saturating_add(*extra_attempts).min(20);
                decision.context_budget =
                    (decision.context_budget / 100 * u32::from(*context_percent)).clamp(2000, 200_000);
            }
        }
        decision
    }
}
