//! Holds a change to the files and the commands that its plan declares.

use anyhow::Result;
use ues_core::text::{clip_middle, listed};
use ues_core::{Change, Code, Effect, Reason, RepoPath};
use ues_verify::Findings;
use ues_workspace::Author;

use crate::plan::command_line;
use crate::run::Run;

/// What an install writes beside the manifest that a task declares.
const LOCK_FILES: &str = "package-lock.json pnpm-lock.yaml yarn.lock bun.lock Cargo.lock go.sum uv.lock poetry.lock";

impl Run<'_> {
    /// The first of this run's declared commands that fails, as a reason.
    pub(in crate::run) async fn run_commands(&mut self, author: Author) -> Result<Option<Reason>> {
        let item = self.part.as_ref().map(|part| part.item).or(self.deep.as_ref().map(|deep| &*deep.item));
        let (Some(item), lease) = (item, self.part.as_ref().map(|part| part.lease)) else { return Ok(None) };
        let cwd = self.snapshot.workspace().focus().clone();
        for argv in &self.commands {
            let line = command_line(argv);
            self.reporter.detail(&line);
            self.snapshot.hand_to(author)?;
            let before = self.snapshot.tree().clone();
            let finished = self.judge.examiner.run_line(&line, &cwd).await?;
            self.snapshot.hand_to(Author::User)?;
            let fingerprints = [self.snapshot.fingerprint_of(&before), self.snapshot.fingerprint()];
            let ran = item.record(lease, (argv, &cwd), &finished, fingerprints)?;
            if !ran.receipt.record.passed {
                let output = clip_middle(format!("{}{}", ran.output.stdout, ran.output.stderr).trim(), 1500);
                let message = format!("`{line}` exited with {}\n{output}", ran.receipt.record.exit_code);
                return Ok(Some(Code::CommandFailed.because(message.trim_end())));
            }
        }
        Ok(None)
    }

    /// Adds what a plan asks of a change to what any run does.
    pub(in crate::run) async fn hold_to_plan(&mut self, findings: &mut Findings) -> Result<()> {
        let reasons = &mut findings.evidence.reasons;
        // A new test can harm nothing, and a plan often forgets to list the one that proves its task.
        let is_allowed = |Change { path, before, .. }: &Change| {
            self.scope.allows(path)
                || before.is_none() && ues_syntax::is_test_file(path.as_str())
                || (before.is_some() || !self.installed.is_empty()) && LOCK_FILES.split(' ').any(|it| it == path.name())
        };
        let stray: Vec<RepoPath> =
            self.snapshot.changes().into_iter().filter(|it| !is_allowed(it)).map(|it| it.path).collect();
        let allowed = listed(self.scope.writes.iter().map(|it| it.as_str()));
        let message = format!("{} is outside the task's files ({allowed}), and must stay as it was", listed(&stray));
        reasons.extend((!stray.is_empty()).then(|| Code::OutOfScope.because(message)));
        let waits =
            |reason: &&mut Reason| self.part.iter().flat_map(|part| &part.deferred).any(|code| reason.is(*code));
        reasons.iter_mut().filter(waits).for_each(|reason| reason.effect = Effect::Notes);
        if !self.commands.is_empty() && !reasons.iter().any(Reason::rejects) {
            reasons.extend(self.run_commands(Author::Check).await?);
            findings.evidence.fresh = findings.is_fresh(&self.snapshot);
        }
        Ok(())
    }
}
