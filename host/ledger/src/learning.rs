//! `.ues-learning/LEARNINGS.json`: changes to how runs go, from their proposal to their promotion.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ues_core::Digest;
use ues_workspace::Workspace;

use crate::{Receipts, Signed, Stored};

/// What a learning changes. None of it can touch a gate.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Effect {
    /// A sentence for the executor.
    PromptRule {
        text: String,
    },
    /// What `auto` chooses.
    Strategy {
        direct: bool,
    },
    Budget {
        extra_attempts: u8,
        context_percent: u8,
    },
    Component {
        kind: String,
        name: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Proposed,
    AcceptedAwaitingShadow,
    Promoted,
    Withdrawn,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Promotion {
    pub effect: Effect,
    pub at: Timestamp,
    /// What its shadow benchmark showed.
    pub shown: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Learning {
    pub id: String,
    pub r#type: String,
    pub key: String,
    pub title: String,
    /// The tasks that failed in this way.
    pub evidence: Vec<String>,
    /// The effect, in words.
    pub candidate_rule: String,
    pub effect: Effect,
    pub shadow_required: bool,
    pub status: Status,
    pub promotion: Option<Signed<Promotion>>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Learnings {
    pub proposals: Vec<Learning>,
    pub accepted: Vec<Learning>,
}

impl Stored for Learnings {
    const FOLDER: &str = "learning";
    const FILE: &str = "LEARNINGS.json";
    const VERSION: u32 = 2;
}

impl Learning {
    /// The same effect always gets the same id.
    pub fn propose(title: String, effect: Effect) -> Self {
        let (kind, candidate_rule) = match &effect {
            Effect::PromptRule { text } => ("prompt-rule", format!("Tell the executor: {text}")),
            Effect::Strategy { direct } => {
                ("strategy", format!("Have `auto` choose {}.", if *direct { "direct" } else { "agent" }))
            }
            Effect::Budget { extra_attempts, context_percent } => {
                ("budget", format!("Allow {extra_attempts} more attempts, with {context_percent}% of the context."))
            }
            Effect::Component { kind, name } => ("component", format!("Use the {kind} {name}.")),
        };
        let key = Digest::of(&candidate_rule).short()[..8].to_owned();
        let (id, r#type) = (format!("{kind}-{key}"), kind.into());
        Self {
            id,
            r#type,
            key,
            title,
            evidence: Vec::new(),
            candidate_rule,
            effect,
            shadow_required: true,
            status: Status::Proposed,
            promotion: None,
        }
    }

    pub fn promote(&mut self, workspace: &Workspace, shown: String) -> Result<()> {
        let promotion = Promotion { effect: self.effect.clone(), at: Timestamp::now(), shown };
        (self.status, self.promotion) = (Status::Promoted, Some(Receipts::open(workspace)?.sign(promotion)?));
        Ok(())
    }
}

impl Learnings {
    /// What this host has promoted here. The file is in the repository, so its word alone is not enough.
    pub fn in_force(&self, workspace: &Workspace) -> Result<Vec<Effect>> {
        let receipts = Receipts::open(workspace)?;
        let promoted =
            self.accepted.iter().filter(|it| it.status == Status::Promoted).filter_map(|it| it.promotion.as_ref());
        Ok(promoted.filter(|it| receipts.is_genuine(it)).map(|it| it.record.effect.clone()).collect())
    }
}
