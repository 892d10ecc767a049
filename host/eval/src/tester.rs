//! Runs all of a project's tests on one tree, as a run would, for each test's own result.

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use ues_api::Environment;
use ues_core::{Results, TestId, Tree};
use ues_lang::CheckKind;
use ues_solve::components::Toolkit;
use ues_solve::config::ProjectConfig;
use ues_verify::{CheckRunner, Commands, Limits};
use ues_workspace::Store;

const PATIENCE: Duration = Duration::from_secs(300);

pub struct Tester<'a> {
    pub environment: &'a Environment,
    pub store: &'a Store,
    /// Instead of the detected ones.
    pub checks: &'a [String],
}

impl Tester<'_> {
    pub async fn results(&self, tree: &Tree) -> Result<Results> {
        let (store, config) = (self.store, ProjectConfig::load(self.store.workspace())?);
        let toolkit = Toolkit::alone(self.environment, store, tree, Rc::new(|_| {})).await?;
        let mut checks = toolkit.checks(self.checks, &config)?;
        checks.retain(|check| matches!(check.kind, CheckKind::Test | CheckKind::Build));
        let permissions = ues_api::grants::permissions(self.environment, Some(store.workspace()))?;
        let limits = Limits { timeout: PATIENCE, fixed_timeout: Some(PATIENCE), permissions };
        let commands = Commands::new(store, &self.environment.supervisor, &checks, config.checks.clone(), limits)?;
        let (mut runner, mut results) = (CheckRunner::new(commands, toolkit)?, Results::default());
        if runner.set_up(tree, &config.dir).await?.is_none() {
            for check in &checks {
                results.merge(&runner.run_whole(tree, check).await?.results);
            }
        }
        runner.tear_down(&config.dir).await;
        Ok(results)
    }
}

/// What keeps `results` from being a solution: a test of `wanted` that is not green, or a red one that is not `excused`.
pub fn shortfall(results: &Results, wanted: &[TestId], excused: &[TestId]) -> Option<String> {
    let broken = results.red().map(|case| &case.id).filter(|id| !excused.contains(id));
    let mut faults = wanted.iter().filter(|id| !results.is_green(id)).chain(broken).peekable();
    faults.peek()?;
    Some(format!("not green: {}", ues_core::text::listed(faults.collect::<std::collections::BTreeSet<_>>())))
}
