//! The commands that run in the checks' view and are not checks: setup, teardown, installs and a plan's own.

use std::time::Duration;

use anyhow::Result;
use ues_core::{Code, Reason, RepoPath, Tree};
use ues_lang::dependencies::Install;
use ues_workspace::View;
use ues_workspace::process::{Ending, Finished, Job};

use super::{CheckRunner, explain};

impl CheckRunner {
    /// Returns why the project's `setup` failed, if it did. What it makes stays, whichever tree is shown later.
    pub async fn set_up(&mut self, tree: &Tree, dir: &RepoPath) -> Result<Option<Reason>> {
        let (commands, scratch) = (&self.commands, self.scratch.path().join("open"));
        let Some(line) = &commands.settings.setup else { return Ok(None) };
        (self.announce)(line);
        let view = commands.show(&mut self.view, tree)?;
        let job = commands.job(view, line, dir, commands.timeout().max(commands.limits.timeout)).for_check();
        let job = commands.confined(view, job, &scratch);
        let (service, finished) = commands.supervisor().start(job, &scratch.join("setup.status")).await?;
        self.service = Some(service);
        view.keep_additions(tree)?;
        let finished = in_real_terms(view, finished);
        Ok((finished.ending != Ending::Exited(0))
            .then(|| Code::SetupFailed.because(format!("`{line}` {}", explain(&finished)))))
    }

    /// Also runs after Ctrl-C, which is why it has a supervisor of its own.
    pub async fn tear_down(&mut self, dir: &RepoPath) {
        let commands = &self.commands;
        if let Some((line, view)) = commands.settings.teardown.as_ref().zip(self.view.as_ref()) {
            let job = commands.job(view, line, dir, Duration::from_secs(30)).for_check();
            let job = commands.confined(view, job, &self.scratch.path().join("open"));
            let _ = commands.supervisor().uninterruptible().run(job).await;
        }
        if let Some(service) = self.service.take() {
            service.end().await;
        }
    }

    /// Runs an install that the user approved. Returns `tree` with the lock files that it wrote, or why it failed.
    pub async fn install(&mut self, tree: &Tree, install: &Install) -> Result<Result<Tree, String>> {
        let (commands, line) = (&self.commands, &install.command);
        (self.announce)(line);
        self.installs += 1;
        let view = commands.show(&mut self.view, tree)?;
        ues_workspace::sandbox::return_packages(commands.workspace(), view, &install.manifest)?;
        // It is not confined, since it may have to write an environment outside the project.
        let job = view.admit(commands.job(view, line, &install.manifest.parent(), Duration::from_secs(900)));
        let finished = in_real_terms(view, commands.supervisor().run(job).await?);
        if finished.ending != Ending::Exited(0) {
            return Ok(Err(format!("`{line}` {}", explain(&finished))));
        }
        view.capture().map(Ok)
    }

    /// Runs a command as a check would be, with its two streams apart. Returns the tree that it leaves, too.
    pub async fn run_line(&mut self, tree: &Tree, line: &str, dir: &RepoPath) -> Result<(Finished, Tree)> {
        let (_turn, commands) = (self.wait_for_turn().await?, &self.commands);
        let view = commands.show(&mut self.view, tree)?;
        let job = Job { split_streams: true, ..commands.job(view, line, dir, commands.timeout()).for_check() };
        let finished =
            commands.supervisor().run(commands.confined(view, job, &self.scratch.path().join("open"))).await?;
        Ok((in_real_terms(view, finished), view.capture()?))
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

pub(super) fn in_real_terms(view: &View, finished: Finished) -> Finished {
    Finished {
        output: view.paths().in_real_terms(&finished.output),
        errors: view.paths().in_real_terms(&finished.errors),
        ..finished
    }
}
