//! One `ues eval-pi`: each trial of each task in both arms, saved as it goes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde::Serialize;
use ues_agents::Pi;
use ues_api::Environment;
use ues_core::Problem;
use ues_workspace::process::{Confinement, Ending, Loopback};
use ues_workspace::{RealPath, files};

use crate::arms::Stage;
use crate::copy::Workbench;
use crate::results::{Arm, Attempt, Results, Settings, Shard, VERSION};
use crate::suite::{Fixture, Task};
use crate::{Suite, Summary};

pub struct Order {
    pub settings: Settings,
    pub trials: u32,
    pub arms: Vec<Arm>,
    /// The ids of the tasks to run, if not all.
    pub only: Vec<String>,
    pub shard: Option<Shard>,
    pub min_pairs: usize,
    /// Whether to start anew, even where the same job was interrupted.
    pub is_fresh: bool,
    pub keeps_copies: bool,
    pub output_dir: PathBuf,
    pub pi_command: Option<PathBuf>,
    pub provider_extension: Option<PathBuf>,
}

pub enum Progress<'a> {
    Resumed { file: &'a Path, done: usize },
    Starting { task: &'a str, arm: Arm, done: usize, all: usize },
    Finished(&'a Attempt),
}

async fn attempt(
    stage: &Stage<'_>,
    suite: &Suite,
    (task, trial, mode): (&Task, u32, Arm),
    keeps: bool,
) -> Result<Attempt> {
    let mut copy = Workbench::make(stage.environment, suite, task).await?;
    let performance = stage.perform(mode, &copy).await?;
    if let Some(outage) = performance.outage {
        let message = format!("the model could not be asked, which says nothing of either arm: {outage}");
        bail!(Problem::new("provider-error", message, "see `ues doctor`; the same command then goes on from here"));
    }
    let (changed_files, telemetry, ending) = (copy.changed_files(), performance.telemetry, performance.ending);
    let diff = if task.held_out { String::new() } else { copy.diff().await? };
    let (grader_exit, _) = copy.grade().await?;
    let mut false_refusal = telemetry.controller_used && !telemetry.controller_pass && grader_exit == 0;
    if let Some(patch) = performance.patch.filter(|_| !telemetry.controller_pass && ending != Ending::TimedOut) {
        let other = Workbench::make(stage.environment, suite, task).await?;
        false_refusal |= other.apply(&patch, false).await.is_ok() && other.grade().await?.0 == 0;
    }
    copy.folder.disable_cleanup(keeps);
    Ok(Attempt {
        suite: suite.name.clone(),
        task: task.id.clone(),
        mode,
        trial,
        held_out: task.held_out,
        passed: ending == Ending::Exited(0)
            && grader_exit == 0
            && telemetry.controller_used == telemetry.controller_pass,
        agent_exit: ending.code(),
        grader_exit,
        duration_ms: performance.duration.as_millis().try_into()?,
        timed_out: ending == Ending::TimedOut,
        idle_timed_out: ending == Ending::Hung,
        changed_files,
        diff,
        false_pass: telemetry.controller_pass && grader_exit != 0,
        false_refusal,
        telemetry,
        said: performance.said,
        confined: Confinement::available() || Loopback::private(&stage.environment.supervisor).is_private(),
        workspace: keeps.then(|| copy.root.clone()),
    })
}

/// The file of the same job that was interrupted, or else a new one.
fn results_for(order: &Order, suite: &Suite, tasks: &[Task]) -> Result<(PathBuf, Results)> {
    let new = Results {
        schema_version: VERSION,
        suite: suite.name.clone(),
        suite_hash: suite.hash()?,
        settings: order.settings.clone(),
        trials: order.trials,
        modes: order.arms.clone(),
        tasks: tasks.iter().map(|task| task.id.clone()).collect(),
        shard: order.shard,
        started_at: Timestamp::now(),
        complete: false,
        summary: None,
        results: Vec::new(),
    };
    let read = |file: PathBuf| {
        Results::read(&file).ok().filter(|old| !old.complete && old.is_same_job(&new)).map(|old| (file, old))
    };
    let interrupted = Results::files_in(&order.output_dir).into_iter().filter(|_| !order.is_fresh).rev().find_map(read);
    let name =
        format!("{}-{}", new.suite, new.settings.model).replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
    let (time, shard) =
        (new.started_at.strftime("%Y%m%d-%H%M%S%3f"), order.shard.map(Shard::label).unwrap_or_default());
    Ok(interrupted.unwrap_or((order.output_dir.join(format!("pi-{name}-{time}{shard}.json")), new)))
}

pub async fn evaluate(
    environment: &Environment,
    suite: &Suite,
    order: &Order,
    tell: &dyn Fn(Progress),
) -> Result<(PathBuf, Results)> {
    let (tasks, cache) = (suite.tasks(&order.only)?, tempfile::Builder::new().prefix("ues-eval-cache-").tempdir()?);
    let (file, mut results) = results_for(order, suite, &tasks)?;
    files::copy(&environment.user.cache.join("compiled"), &cache.path().join("ues/compiled"))?;
    // A checkout's own copy of the suites holds their solutions too.
    let hidden = [suite.secret.path(), &suite.folder, "evals".as_ref()].map(std::path::absolute);
    let repository =
        |task: &Task| if let Fixture::Git { git, .. } = &task.fixture { Some(suite.path(git)) } else { None };
    let hidden = hidden.into_iter().chain(BTreeSet::from_iter(tasks.iter().filter_map(repository)).into_iter().map(Ok));
    let stage = Stage {
        environment,
        settings: &order.settings,
        pi: order.pi_command.as_ref().map_or_else(Pi::find, |command| Pi::at(Some(command.into())))?,
        provider_extension: order.provider_extension.as_ref().map(std::path::absolute).transpose()?,
        cache: cache.path().real()?,
        hidden: hidden.collect::<Result<_, _>>()?,
    };
    let mut jobs = Vec::new();
    for trial in 1..=order.trials {
        for (at, task) in tasks.iter().enumerate().filter(|(at, _)| order.shard.is_none_or(|shard| shard.has(*at))) {
            // Whichever goes first meets a colder server, so they take turns.
            let mut arms = order.arms.clone();
            arms.rotate_left((at + trial as usize + 1) % order.arms.len().max(1));
            jobs.extend(arms.into_iter().map(|arm| (task, trial, arm)));
        }
    }
    if !results.results.is_empty() {
        tell(Progress::Resumed { file: &file, done: results.results.len() });
    }
    let save = |results: &mut Results| {
        results.complete = results.results.len() >= jobs.len();
        results.summary = Some(Summary::of(&results.results, order.min_pairs));
        files::rewrite(&file, &serde_json::to_vec_pretty(results)?)
    };
    for (task, trial, arm) in &jobs {
        if !results.results.iter().any(|done| (&done.task, done.trial, done.mode) == (&task.id, *trial, *arm)) {
            tell(Progress::Starting { task: &task.id, arm: *arm, done: results.results.len(), all: jobs.len() });
            let done = attempt(&stage, suite, (task, *trial, *arm), order.keeps_copies).await?;
            tell(Progress::Finished(&done));
            results.results.push(done);
            save(&mut results)?;
        }
    }
    save(&mut results).map(|()| (file, results))
}

/// Whether one task can tell a solution from none.
#[derive(Serialize)]
pub struct SelfCheck {
    pub task: String,
    pub ok: bool,
    pub detail: String,
}

/// Checks, without a model, that each grader fails at the start and passes the reference solution.
pub async fn check_suite(environment: &Environment, suite: &Suite, only: &[String]) -> Result<Vec<SelfCheck>> {
    let mut checks = Vec::new();
    for task in &suite.tasks(only)? {
        let (start, solved) =
            (Workbench::make(environment, suite, task).await?, Workbench::make(environment, suite, task).await?);
        let fault = match (start.grade().await?, solved.solve().await?) {
            ((0, _), _) => Some("its grader passes with no change".into()),
            (_, false) => Some("it has no reference solution".into()),
            _ => Some(solved.grade().await?)
                .filter(|(code, _)| *code != 0)
                .map(|(_, said)| format!("its grader fails the solution:\n{said}")),
        };
        checks.push(SelfCheck { task: task.id.clone(), ok: fault.is_none(), detail: fault.unwrap_or_default() });
    }
    Ok(checks)
}
