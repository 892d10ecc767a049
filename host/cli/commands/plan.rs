//! `ues task-graph` and `ues workflow-plan`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use ues_api::plan::workflow::{Options, Wave};
use ues_api::plan::{Analysis, Plan};

use super::Context;
use crate::output::plain;
use crate::render::{count, name};

#[derive(Subcommand)]
pub enum Command {
    /// Check a PLAN.json, and sort its tasks into waves that can run side by side; exit 1 if it is invalid
    TaskGraph {
        /// The PLAN.json
        file: PathBuf,
    },
    /// Say who does each task of a PLAN.json, and how many at once
    WorkflowPlan {
        /// The PLAN.json
        file: PathBuf,
        /// Tasks in a wave [default: 4]
        #[arg(long, value_name = "N")]
        max_concurrent: Option<NonZeroUsize>,
        /// Agents in a wave [default: 4]
        #[arg(long, value_name = "N")]
        max_llm_concurrent: Option<NonZeroUsize>,
        /// Agents with vision in a wave [default: 2]
        #[arg(long, value_name = "N")]
        max_vision_concurrent: Option<NonZeroUsize>,
        /// The cost of a wave's tasks together [default: 24]
        #[arg(long, value_name = "N")]
        max_wave_cost: Option<NonZeroUsize>,
        /// The cost from which a task gets an agent of its own [default: 5]
        #[arg(long, value_name = "N")]
        min_agent_cost: Option<NonZeroUsize>,
        /// The same for one that needs vision [default: 4]
        #[arg(long, value_name = "N")]
        min_vision_agent_cost: Option<NonZeroUsize>,
    },
}

pub fn analysis(it: &Analysis) -> String {
    let errors = it.errors.iter().map(|error| format!("error: {error}\n"));
    let warnings = it.warnings.iter().map(|warning| format!("warning: {warning}\n"));
    let waves = it.safe_waves.iter().zip(1..).map(|(wave, number)| format!("wave {number}: {}\n", wave.join(", ")));
    let waits = it.serialized.iter().map(|it| format!("{} waits for {}: {}\n", it.task, it.conflicts_with, it.reason));
    let text: String = errors.chain(warnings).chain(waves).chain(waits).collect();
    plain(&format!("{text}{}, {}", count(it.task_count, "task"), if it.valid { "valid" } else { "invalid" }))
}

fn wave(wave: &Wave) -> String {
    let tasks =
        wave.tasks.iter().map(|it| format!("  {:<12}{}, cost {}\n", it.id, name(it.execution), it.estimated_cost));
    format!("wave {}\n{}", wave.index + 1, tasks.collect::<String>())
}

pub fn execute(command: Command, context: &Context) -> Result<i32> {
    match command {
        Command::TaskGraph { file } => {
            let found = Analysis::of(&file)?;
            context.output.show(&found, analysis).map(|()| i32::from(!found.valid))
        }
        Command::WorkflowPlan {
            file,
            max_concurrent,
            max_llm_concurrent,
            max_vision_concurrent,
            max_wave_cost,
            min_agent_cost,
            min_vision_agent_cost,
        } => {
            let (usual, or) = (Options::DEFAULT, |given: Option<NonZeroUsize>, usual| given.map_or(usual, usize::from));
            let options = Options {
                max_concurrent: or(max_concurrent, usual.max_concurrent),
                max_llm_concurrent: or(max_llm_concurrent, usual.max_llm_concurrent),
                max_vision_concurrent: or(max_vision_concurrent, usual.max_vision_concurrent),
                max_wave_cost: or(max_wave_cost, usual.max_wave_cost),
                min_agent_cost: or(min_agent_cost, usual.min_agent_cost),
                min_vision_agent_cost: or(min_vision_agent_cost, usual.min_vision_agent_cost),
            };
            context
                .output
                .show(&Plan::read(&file)?.workflow(options), |it| it.waves.iter().map(wave).collect())
                .map(|()| 0)
        }
    }
}
