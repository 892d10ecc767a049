//! A test script or rule that is gutted may not fool this run, whose checks were fixed before it. It would fool the next.

use anyhow::Result;
use ues_core::{Code, RepoPath, Status, Tree};
use ues_lang::{Check, CheckKind, Project};

use super::{Attempt, Judge};
use crate::check_runner::Pace;

impl Judge {
    pub(super) async fn compare_commands(&mut self, attempt: &mut Attempt) -> Result<()> {
        let task = self.goal.task.to_lowercase();
        let is_asked = |path: &RepoPath| {
            self.goal.edits_tests || task.contains(&path.name().to_lowercase()) || task.contains("script")
        };
        let edited: Vec<RepoPath> =
            attempt.edits.iter().map(|edit| edit.path.clone()).filter(|it| !is_asked(it)).collect();
        for path in edited.iter().filter(|path| !ues_workspace::is_code(path.extension())) {
            if path.name() == Check::FROM_CONFIG || self.runs_less(path, attempt).await? {
                let message =
                    format!("after the change to {path}, the project's test command no longer runs what it did");
                attempt.reasons.push(Code::ChecksWeakened.because(message));
            }
        }
        Ok(())
    }

    async fn runs_less(&mut self, manifest: &RepoPath, attempt: &Attempt) -> Result<bool> {
        let is_manifest =
            |tree: &Tree| Project::new(&self.store, tree).packages().iter().any(|it| it.manifest == *manifest);
        if !is_manifest(&self.base) {
            return Ok(false);
        }
        let [old, new] = [&self.base, &attempt.change.tree].map(|tree| {
            let mut checks = Project::new(&self.store, tree).detect();
            checks.retain(|check| check.source == manifest.as_str() && check.kind == CheckKind::Test);
            checks
        });
        for old in old.iter().filter(|old| !new.iter().any(|new| new.runner == old.runner)) {
            let ran =
                attempt.runs.iter().find(|(index, _)| self.checks[*index].runner == old.runner).map(|(_, run)| run);
            let successor = new.iter().find(|new| new.runner.is_known());
            let is_lost = match (old.runner.is_known(), successor, ran) {
                (false, ..) => {
                    !old.runner.steps.iter().all(|step| new.iter().any(|new| new.runner.steps.contains(step)))
                }
                (true, Some(new), Some(ran)) if new.command != old.command => {
                    let now = self.runner.run(&attempt.change.tree, new, &ran.scope, Pace::Deciding).await?.results;
                    let is_gone = |id| now.status(id).is_none_or(|status| status == Status::Skipped);
                    ran.results.cases().any(|case| case.status != Status::Skipped && is_gone(&case.id))
                }
                // What runs under the same command has been compared test by test.
                (true, Some(_), _) => false,
                // A project that had no test script is free to get one.
                (true, None, _) => old.runner.steps != [old.command.as_str()],
            };
            if is_lost {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
