//! A test script or rule that is gutted may not fool this run, whose checks were fixed before it. It would fool the next.

use anyhow::Result;
use ues_core::text::listed;
use ues_core::{Case, Code, RepoPath, Status, Tree};
use ues_lang::{Check, CheckKind, Project, Scope};

use super::{Attempt, Failing, Judge};
use crate::audit::harness::runs_script;
use crate::check_runner::Pace;

impl Judge {
    pub(super) async fn compare_commands(&mut self, attempt: &mut Attempt) -> Result<()> {
        let edited: Vec<RepoPath> =
            attempt.edits.iter().map(|edit| edit.path.clone()).filter(|it| !self.spec.may_edit(it)).collect();
        self.replay_original_linters(attempt, &edited).await?;
        for path in edited.iter().filter(|path| !ues_workspace::is_code(path.extension())) {
            if path.name() == Check::FROM_CONFIG && self.spec.is_foreign {
                let message =
                    format!("the change edits {path}, which says how changes are judged; the old one judged it");
                attempt.reasons.push(Code::ConfigEdited.because(message).at(path, None));
            } else if path.name() == Check::FROM_CONFIG || self.runs_less(path, attempt).await? {
                let message =
                    format!("after the change to {path}, the project's test command no longer runs what it did");
                attempt.reasons.push(Code::ChecksWeakened.because(message).at(path, None));
            }
        }
        Ok(())
    }

    /// A linter's script and its settings are part of it, so the change also has to satisfy them as they were.
    async fn replay_original_linters(&mut self, attempt: &mut Attempt, edited: &[RepoPath]) -> Result<()> {
        for (index, run) in attempt.runs.clone() {
            let check = self.checks[index].clone();
            let is_part = |path: &&RepoPath| runs_script(&check, path) || ues_lang::is_lint_settings(path.name());
            let parts: Vec<&RepoPath> = edited.iter().filter(is_part).collect();
            if parts.is_empty() || !matches!(check.kind, CheckKind::Lint | CheckKind::Typecheck) {
                continue;
            }
            let tree = attempt.change.without(|file| parts.contains(&&file.path));
            let original = self.runner.run(&tree, &check, &Scope::All, Pace::Cached).await?.results;
            let before = self.runner.run(&self.base, &check, &Scope::All, Pace::Cached).await?.results;
            let is_hidden = |case: &&Case| {
                (!before.is_red(&case.id) || self.is_target(index, case)) && !run.results.is_red(&case.id)
            };
            let hidden: Vec<Failing> = original.red().filter(is_hidden).map(|case| self.red(index, case)).collect();
            if !hidden.is_empty() {
                let message =
                    format!("passes only because of the change to {}: {}", listed(parts), Failing::describe(&hidden));
                attempt.reasons.push(Code::ChecksWeakened.because(message));
                attempt.red.extend(hidden);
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
