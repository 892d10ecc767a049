//! Holds a change to the commands that its plan declares, and says where it goes beyond the plan's files.

use std::rc::Rc;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use ues_core::text::{clip_middle, listed};
use ues_core::{Change, Code, Effect, FileChange, Reason, RepoPath, Tree};
use ues_solve::{Reporter, Terms};
use ues_verify::{CheckRunner, Findings};

use super::task::only_checks;
use crate::item::{Item, Lease};
use crate::plan::{Plan, Scope, Task, command_line};

/// What an install writes beside the manifest that a task declares.
const LOCK_FILES: &str = "package-lock.json pnpm-lock.yaml yarn.lock bun.lock Cargo.lock go.sum uv.lock poetry.lock";

#[derive(Clone)]
pub struct PlanTerms {
    item: Rc<Item>,
    /// That of the task, if these are one task's terms.
    lease: Option<Lease>,
    scope: Scope,
    commands: Vec<Vec<String>>,
    /// What other tasks may yet mend, and so is left to the judging of the whole.
    deferred: Vec<Code>,
    reporter: Rc<Reporter>,
}

impl PlanTerms {
    pub fn of_task(item: &Rc<Item>, plan: &Plan, (task, lease): (&Task, &Lease), reporter: &Rc<Reporter>) -> Self {
        let has_dependents = plan.tasks.iter().flat_map(|it| &it.depends_on).any(|on| plan.tasks[*on].id == task.id);
        let deferred = [
            (Code::TargetRed, plan.tasks.len() > 1),
            (Code::NewTestRed, has_dependents),
            (Code::Regression, has_dependents),
        ];
        Self {
            item: Rc::clone(item),
            lease: Some(lease.clone()),
            scope: task.scope.clone(),
            commands: task.commands.clone(),
            deferred: deferred.into_iter().filter_map(|(code, is_deferred)| is_deferred.then_some(code)).collect(),
            reporter: Rc::clone(reporter),
        }
    }

    pub fn of_whole(item: &Rc<Item>, plan: &Plan, reporter: &Rc<Reporter>) -> Self {
        let mut commands: Vec<_> = plan.tasks.iter().flat_map(|task| task.commands.clone()).collect();
        commands.sort();
        commands.dedup();
        let mut scope = Scope::default();
        if plan.tasks.iter().all(|task| !task.scope.is_open() || only_checks(task)) {
            scope.writes = plan.tasks.iter().flat_map(|task| task.scope.writes.clone()).collect();
        }
        Self {
            item: Rc::clone(item),
            lease: None,
            scope,
            commands,
            deferred: Vec::new(),
            reporter: Rc::clone(reporter),
        }
    }

    /// Returns the first of the declared commands that fails. If they may edit, `tree` becomes what they make of it.
    pub async fn run_commands(
        &self,
        runner: &mut CheckRunner,
        tree: &mut Tree,
        may_edit: bool,
    ) -> Result<Option<Reason>> {
        let cwd = self.item.work.workspace.focus();
        for argv in &self.commands {
            let (line, before) = (command_line(argv), tree.fingerprint());
            self.reporter.detail(&line);
            let (finished, left) = runner.run_line(tree, &line, cwd).await?;
            if may_edit {
                *tree = left;
            }
            let ran = self.item.record(self.lease.as_ref(), (argv, cwd), &finished, [before, tree.fingerprint()])?;
            if !ran.receipt.record.passed {
                let output = clip_middle(format!("{}{}", ran.output.stdout, ran.output.stderr).trim(), 1500);
                let message = format!("`{line}` exited with {}\n{output}", ran.receipt.record.exit_code);
                return Ok(Some(Code::CommandFailed.because(message.trim_end())));
            }
        }
        Ok(None)
    }

    pub fn beyond_scope(&self, change: &Change, has_installed: bool) -> Vec<RepoPath> {
        // A new test can harm nothing, and a plan often forgets to list the one that proves its task.
        let is_allowed = |FileChange { path, before, .. }: &FileChange| {
            self.scope.allows(path)
                || before.is_none() && ues_lang::is_test_file(path.as_str())
                || (before.is_some() || has_installed) && LOCK_FILES.split(' ').any(|it| it == path.name())
        };
        change.files().into_iter().filter(|it| !is_allowed(it)).map(|it| it.path).collect()
    }
}

impl Terms for PlanTerms {
    fn allows(&self, path: &RepoPath) -> bool {
        self.scope.allows(path)
    }

    fn hold<'a>(
        &'a self,
        change: &'a Change,
        runner: &'a mut CheckRunner,
        findings: &'a mut Findings,
    ) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let reasons = &mut findings.evidence.reasons;
            // The reviewers read this, and object if the task has no need of those files.
            let beyond = listed(self.beyond_scope(change, runner.has_installed()));
            let message =
                format!("the change goes beyond the plan's files, to {beyond}, which only a need for them justifies");
            reasons.extend((!beyond.is_empty()).then(|| Code::PlanAmended.because(message)));
            let waits = |reason: &&mut Reason| self.deferred.iter().any(|code| reason.is(*code));
            reasons.iter_mut().filter(waits).for_each(|reason| reason.effect = Effect::Notes);
            if !reasons.iter().any(Reason::rejects) {
                reasons.extend(self.run_commands(runner, &mut change.tree.clone(), false).await?);
            }
            Ok(())
        })
    }

    fn retry(&self, attempt: u32, failure: &str) -> Result<()> {
        self.lease.as_ref().map_or(Ok(()), |lease| self.item.count_attempt(lease, attempt, failure))
    }
}
