//! The commands that run in the checks' view and are not checks: setup, teardown, installs and a plan's own.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use ues_core::{Code, Reason, RepoPath, Tree};
use ues_lang::dependencies::Install;
use ues_workspace::View;
use ues_workspace::enclosure::Errand;
use ues_workspace::process::{Ending, Finished, Job};

use super::{CheckRunner, explain};

/// Limit: Commands | An install that you approve | {seconds} | Ended
const INSTALL_TIME: Duration = Duration::from_secs(900);
/// Limit: Commands | `teardown` | {seconds} | Ended
const TEARDOWN_TIME: Duration = Duration::from_secs(30);

impl CheckRunner {
    /// Returns why the project's `setup` failed, if it did. What it makes stays, whichever tree is shown later.
    pub async fn set_up(&mut self, tree: &Tree, dir: &RepoPath) -> Result<Option<Reason>> {
        let (commands, scratch) = (&self.commands, &self.scratch);
        let Some(line) = &commands.settings.setup else { return Ok(None) };
        (self.announce)(line);
        let view = commands.show(&mut self.view, tree)?;
        let job = commands.job(view, line, dir, commands.timeout().max(commands.limits.timeout)).for_check();
        let job = commands.confined(view, job, scratch);
        let status = scratch.open().join(format!("setup-{}", ues_ledger::new_id()));
        let (service, finished) = commands.supervisor().start(job, &status).await?;
        self.service = Some(service);
        view.keep_additions(tree)?;
        let finished = commands.presentable(view, finished);
        if finished.ending == Ending::Exited(0) {
            return Ok(None);
        }
        let (name, said) = (format!("`{line}`"), explain(&finished));
        let wanted = commands.enclosure.wanted_by(&said, &commands.enclosure.take_refused());
        Ok(Some(self.lacking(&name, wanted).unwrap_or_else(|| Code::SetupFailed.because(format!("{name} {said}")))))
    }

    /// Also runs after Ctrl-C, which is why it has a supervisor of its own.
    pub async fn tear_down(&mut self, dir: &RepoPath) {
        let commands = &self.commands;
        if let Some((line, view)) = commands.settings.teardown.as_ref().zip(self.view.as_ref()) {
            let job = commands.job(view, line, dir, TEARDOWN_TIME).for_check();
            let job = commands.confined(view, job, &self.scratch);
            let _ = commands.supervisor().uninterruptible().run(job).await;
        }
        if let Some(service) = self.service.take() {
            service.end().await;
        }
    }

    /// Runs an install that the user approved. Returns `tree` with the lock files that it wrote, or why it failed.
    pub async fn install(&mut self, tree: &Tree, install: &Install) -> Result<Result<Tree, Reason>> {
        let (commands, line) = (&self.commands, &install.command);
        (self.announce)(line);
        self.installs += 1;
        let view = commands.show(&mut self.view, tree)?;
        ues_workspace::sandbox::return_packages(commands.workspace(), view, &install.manifest)?;
        let job = commands.job(view, line, &install.manifest.parent(), INSTALL_TIME).for_agent();
        let job = commands.confined_for(Errand::Install, view, job, &self.scratch);
        let finished = commands.presentable(view, commands.supervisor().run(job).await?);
        if finished.ending != Ending::Exited(0) {
            let (name, said) = (format!("`{line}`"), explain(&finished));
            let wanted = commands.enclosure.wanted_by(&said, &BTreeSet::new());
            let failed = || Code::MissingDependency.because(format!("{name} {said}"));
            return Ok(Err(self.lacking(&name, wanted).unwrap_or_else(failed)));
        }
        view.capture().map(Ok)
    }

    /// Runs a command as a check would be, with its two streams apart. Returns the tree that it leaves, too.
    pub async fn run_line(&mut self, tree: &Tree, line: &str, dir: &RepoPath) -> Result<(Finished, Tree)> {
        let (_turn, commands) = (self.wait_for_turn().await?, &self.commands);
        let view = commands.show(&mut self.view, tree)?;
        let job = Job { split_streams: true, ..commands.job(view, line, dir, commands.timeout()).for_check() };
        let finished = commands.supervisor().run(commands.confined(view, job, &self.scratch)).await?;
        Ok((commands.presentable(view, finished), view.capture()?))
    }

    /// Runs a command of our own as a check would be.
    pub(crate) async fn run_briefly(
        &mut self,
        tree: &Tree,
        line: &str,
        dir: &RepoPath,
        limit: Duration,
    ) -> Result<Finished> {
        let commands = &self.commands;
        let view = commands.show(&mut self.view, tree)?;
        let job = commands.job(view, line, dir, limit).for_check();
        let finished = commands.supervisor().run(commands.confined(view, job, &self.scratch)).await?;
        view.capture().map(|_| finished)
    }

    /// The view, once setup or an install has made something in it that other commands will need too.
    pub fn prepared_view(&self) -> Option<&View> {
        self.view.as_ref().filter(|_| self.preparations() > 0)
    }

    /// How often that has happened.
    pub fn preparations(&self) -> u32 {
        self.installs + u32::from(self.service.is_some())
    }

    pub fn has_installed(&self) -> bool {
        self.installs > 0
    }
}
