//! Which of the user's models plays a role.

mod record;
mod store;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Role;
pub use record::Record;

const VERSION: u32 = 3;
pub const THINKING_LEVELS: [&str; 7] = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];
/// The class under which it is recorded whether a model could drive tools at all.
pub const TOOL_USE: &str = "tool-use";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Tier {
    Light,
    Standard,
    Heavy,
}

impl Tier {
    pub const ALL: [Self; 3] = [Self::Light, Self::Standard, Self::Heavy];

    pub fn name(self) -> &'static str {
        ["light", "standard", "heavy"][self as usize]
    }
}

impl TryFrom<String> for Tier {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_named = |tier: &Self| tier.name().eq_ignore_ascii_case(text.trim());
        Self::ALL.into_iter().find(is_named).ok_or("the tiers are light, standard and heavy")
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ModelPolicy {
    schema_version: u32,
    pub enabled: bool,
    pub max_escalations: u32,
    /// `provider/model`, with `#level` for a least thinking level.
    pub tiers: BTreeMap<Tier, Option<String>>,
    pub role_tiers: BTreeMap<String, Tier>,
    /// By model. What is not declared is taken to be there.
    pub capabilities: BTreeMap<String, Map<String, Value>>,
    /// By model and class of task.
    pub performance: BTreeMap<String, BTreeMap<String, Record>>,
    pub performance_min_samples: u64,
    #[serde(flatten)]
    other: Map<String, Value>,
}

impl Default for ModelPolicy {
    fn default() -> Self {
        Self {
            schema_version: VERSION,
            enabled: false,
            max_escalations: 2,
            tiers: Tier::ALL.map(|tier| (tier, None)).into(),
            role_tiers: BTreeMap::new(),
            capabilities: BTreeMap::new(),
            performance: BTreeMap::new(),
            performance_min_samples: 8,
            other: Map::new(),
        }
    }
}

/// What a model is wanted for.
#[derive(Debug, Clone)]
pub struct Demand {
    pub role: Role,
    /// From the role's file.
    pub role_tier: Tier,
    pub task_tier: Tier,
    pub attempt: u32,
    pub class: &'static str,
    /// The capabilities that it must have, as they are named in the file.
    pub required: Vec<&'static str>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Route {
    pub model: String,
    pub thinking: Option<String>,
    pub tier: Tier,
}

/// Thinking is never lowered.
pub(crate) fn stronger_thinking<'a>(users: Option<&'a str>, tiers: Option<&'a str>) -> Option<&'a str> {
    users.into_iter().chain(tiers).max_by_key(|level| THINKING_LEVELS.iter().position(|known| known == level))
}

impl ModelPolicy {
    /// Keys that are kept in the file and change nothing: those of UES 14.4, and misspelt ones.
    pub fn unused_keys(&self) -> impl Iterator<Item = &String> {
        self.other.keys()
    }

    fn bounds(&self, model: &str, class: &str) -> (f64, f64) {
        let record = self.performance.get(model).and_then(|classes| classes.get(class)).copied().unwrap_or_default();
        record.bounds(self.performance_min_samples)
    }

    fn lacks(&self, model: &str, capability: &str) -> bool {
        self.capabilities.get(model).and_then(|declared| declared.get(capability)) == Some(&Value::Bool(false))
    }

    /// Whether the user says so, or its record leaves no doubt.
    pub fn cannot_use_tools(&self, model: &str) -> bool {
        self.lacks(model, "toolCalling") || self.bounds(model, TOOL_USE).1 < 0.5
    }

    pub fn observe(&mut self, model: &str, class: &str, record: Record) {
        self.performance.entry(model.into()).or_default().entry(class.into()).or_default().add(record);
    }

    /// The tier of a first attempt, and that of this one. The second attempt changes the context, and not the model.
    pub fn tiers_for(&self, demand: &Demand) -> (Tier, Tier) {
        let own = self.role_tiers.iter().find(|(role, _)| role.parse() == Ok(demand.role)).map(|(_, tier)| *tier);
        let base = own.unwrap_or(demand.role_tier).max(demand.task_tier);
        let steps = demand.attempt.saturating_sub(2).min(self.max_escalations) as usize;
        (base, Tier::ALL[(base as usize + steps).min(2)])
    }

    /// `None` leaves the user's own model.
    pub fn route(&self, demand: &Demand) -> Option<Route> {
        let route = |tier: Tier| {
            let named = self.tiers.get(&tier)?.as_deref().filter(|_| self.enabled)?;
            let (model, thinking) =
                named.split_once('#').map_or((named, None), |(model, level)| (model, Some(level.into())));
            let is_able = demand.required.iter().all(|capability| !self.lacks(model, capability));
            is_able.then(|| Route { model: model.into(), thinking, tier })
        };
        let (base, now) = self.tiers_for(demand);
        // A tier without a model is the user's own, so only one whose model is unfit passes the work upward.
        let is_set = |tier: &Tier| self.tiers.get(tier).is_some_and(Option::is_some);
        let from = |tier: Tier| {
            Some(tier).filter(is_set).and_then(|tier| Tier::ALL[tier as usize..].iter().copied().find_map(route))
        };
        let is_surely_worse =
            |a: &Route, b: &Route| self.bounds(&a.model, demand.class).1 < self.bounds(&b.model, demand.class).0;
        let wanted = match (from(base), from(now)) {
            (Some(first), Some(stronger)) if is_surely_worse(&stronger, &first) => first,
            (first, stronger) => stronger.or(first)?,
        };
        let mut above = Tier::ALL.into_iter().filter(|tier| *tier > wanted.tier).filter_map(route);
        Some(above.find(|other| is_surely_worse(&wanted, other)).unwrap_or(wanted))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy() -> ModelPolicy {
        let tiers = Tier::ALL.map(|tier| (tier, Some(format!("p/{}", tier.name())))).into();
        ModelPolicy { enabled: true, tiers, ..ModelPolicy::default() }
    }

    fn tier(policy: &ModelPolicy, attempt: u32) -> Option<Tier> {
        let (role_tier, task_tier) = (Tier::Standard, Tier::Light);
        let demand =
            Demand { role: Role::Executor, role_tier, task_tier, attempt, class: "general", required: vec!["vision"] };
        policy.route(&demand).map(|route| route.tier)
    }

    fn with_records(standard: (u64, u64), heavy: (u64, u64)) -> ModelPolicy {
        let mut policy = policy();
        for (model, (passed, samples)) in [("p/standard", standard), ("p/heavy", heavy)] {
            policy.observe(model, "general", Record { passed, samples, ..Record::default() });
        }
        policy
    }

    #[test]
    fn a_record_counts_only_when_its_bounds_leave_no_doubt() {
        assert_eq!(tier(&with_records((0, 7), (7, 7)), 1), Some(Tier::Standard));
        assert_eq!(tier(&with_records((5, 10), (9, 10)), 1), Some(Tier::Standard));
        assert_eq!(tier(&with_records((1, 10), (10, 10)), 1), Some(Tier::Heavy));
        assert_eq!(tier(&with_records((10, 10), (1, 10)), 3), Some(Tier::Standard));
    }

    #[test]
    fn the_third_attempt_escalates_and_an_unfit_model_is_passed_over() {
        let mut policy = policy();
        assert_eq!(
            [1, 2, 3].map(|attempt| tier(&policy, attempt)),
            [Tier::Standard, Tier::Standard, Tier::Heavy].map(Some)
        );
        policy.capabilities.entry("p/standard".into()).or_default().insert("vision".into(), false.into());
        assert_eq!(tier(&policy, 1), Some(Tier::Heavy));
        assert_eq!(tier(&ModelPolicy { enabled: false, ..policy }, 1), None);
    }

    #[test]
    fn thinking_is_raised_and_never_lowered() {
        assert_eq!(
            [("high", "low"), ("low", "high")].map(|(users, tiers)| stronger_thinking(Some(users), Some(tiers))),
            [Some("high"); 2]
        );
    }
}
