//! Which strategy suits a model: by what its server can do, then by its record, and only then by what it is.

use ues_agents::routing::{ModelPolicy, Record};
use ues_agents::{Model, Payoff};

use crate::Strategy;

/// Runs with a strategy, before its record is believed.
const ENOUGH_RUNS: u64 = 5;
/// A smaller model seldom keeps a conversation with tools on its course.
const BILLIONS_FOR_TOOLS: f64 = 6.0;
/// The prompt, the tools' schemas and a few of their results need more than this.
const TOKENS_FOR_TOOLS: usize = 8192;

/// The strategy, and why.
pub fn choose_strategy(model: &Model, policy: &ModelPolicy) -> (Strategy, String) {
    let bounds = |way: &str| {
        let Payoff { tries, wins, .. } = model.abilities.payoff(way);
        Record { samples: tries.into(), passed: wins.into(), ..Record::default() }.bounds(ENOUGH_RUNS)
    };
    let (agent, direct) = (bounds("agent"), bounds("direct"));
    let size = model.abilities.billion_parameters.filter(|size| *size < BILLIONS_FOR_TOOLS);
    match size {
        _ if model.abilities.tools == Some(false) => (Strategy::Direct, "its server takes no tools".into()),
        _ if policy.cannot_use_tools(&model.name()) => (Strategy::Direct, "it does not use tools".into()),
        _ if agent.1 < direct.0 => (Strategy::Direct, "it has done better without tools".into()),
        _ if direct.1 < agent.0 || agent.0 > 0.5 => (Strategy::Agent, "it has done well with tools".into()),
        Some(size) => (Strategy::Direct, format!("it has only {size:.1} billion parameters")),
        None if (1..=TOKENS_FOR_TOOLS).contains(&model.window()) => {
            (Strategy::Direct, "a conversation with tools would not fit its window".into())
        }
        None => (Strategy::Agent, "nothing speaks against tools".into()),
    }
}
