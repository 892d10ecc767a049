//! The commands that show a task to be done, and the host's receipts for them.

use std::time::Duration;

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;
use ues_core::text::{clip_middle, listed};
use ues_core::{Digest, Fingerprint, RepoPath};
use ues_lang::{Check, CheckKind};
use ues_ledger::work::{CommandReceipt, Locked, State};
use ues_ledger::{EvidenceStore, Signed};
use ues_solve::Environment;
use ues_solve::components::Toolkit;
use ues_solve::config::ProjectConfig;
use ues_verify::{CheckRunner, Commands, Limits};
use ues_workspace::Store;
use ues_workspace::process::{Ending, Finished};

use super::{Item, Lease, refusal};
use crate::plan::{Task, argv, command_line};

const SHOWN_BYTES: usize = 8000;
/// Limit: Commands | `ues work verify-command` | {seconds} | Ended
const TIMEOUT: Duration = Duration::from_secs(3600);

/// A command, and the folder that it has to run in.
pub(super) type Required = (Vec<String>, RepoPath);

#[derive(Debug, Serialize)]
pub struct Streams {
    pub stdout: String,
    pub stderr: String,
}

/// The output of `ues work verify-command`.
#[derive(Debug, Serialize)]
pub struct Ran {
    pub receipt: Signed<CommandReceipt>,
    pub output: Streams,
}

impl Item {
    pub(super) fn project_checks(&self) -> Result<Vec<Check>> {
        let workspace = &self.work.workspace;
        let mut checks = ProjectConfig::checks_in(workspace, &workspace.tree()?)?;
        checks.retain(|check| check.kind == CheckKind::Test);
        Ok(checks)
    }

    /// The commands that a task declares, or else the project's tests around its files.
    pub(super) fn required(&self, state: &State, task: &Task, checks: &[Check]) -> Vec<Required> {
        if !task.commands.is_empty() {
            return task.commands.iter().map(|argv| (argv.clone(), state.cwd.clone())).collect();
        }
        let is_near = |check: &&Check| task.scope.writes.iter().any(|it| RepoPath::new(it.as_str()).is_in(&check.dir));
        let is_any_near = checks.iter().any(|check| is_near(&check));
        let chosen = checks.iter().filter(|check| is_near(check) || !is_any_near);
        chosen.map(|check| (argv(&check.command, Vec::new()), check.dir.clone())).collect()
    }

    /// The receipts of this lease that show `required` passing on the tree as it is. A strict task needs them all.
    pub(super) fn proof(
        &self,
        locked: &Locked,
        Lease { task, run_id }: &Lease,
        required: Vec<Required>,
        is_strict: bool,
        fingerprint: Fingerprint,
    ) -> Result<Vec<String>> {
        if is_strict && required.is_empty() {
            let message =
                format!("{task} declares no command and the project has no tests, so nothing can show it done");
            bail!(refusal("no-checks", message, "give it verificationCommands in the plan"));
        }
        let own = locked.evidence.receipts::<Signed<CommandReceipt>>();
        let own: Vec<CommandReceipt> = own
            .filter(|it| it.record.run_id.as_ref() == Some(run_id) && self.receipts.is_genuine(it))
            .map(|it| it.record)
            .collect();
        let mut ids = Vec::new();
        for (argv, cwd) in &required {
            let is_for_it =
                |it: &&CommandReceipt| argv.split_first() == Some((&it.command, &it.args[..])) && it.cwd == *cwd;
            let line = command_line(argv);
            let (code, message) = match own.iter().rfind(is_for_it) {
                None => ("no-receipt", format!("{task} has no receipt for `{line}`")),
                Some(it) if !it.passed => {
                    ("failed-receipt", format!("`{line}` exited with {} for {task}", it.exit_code))
                }
                Some(it) if [it.workspace_before, it.workspace_after] != [fingerprint; 2] => (
                    "stale-receipt",
                    format!("the receipt for {task} is stale: files changed during or after `{line}`"),
                ),
                Some(it) => {
                    ids.push(it.id.clone());
                    continue;
                }
            };
            if is_strict || code == "failed-receipt" {
                let place = if cwd.is_root() { String::new() } else { format!(" {}", listed([cwd])) };
                let again =
                    format!("ues work verify-command {} {task}{place} --run-id {run_id} -- {line}", self.slug());
                bail!(refusal(code, message, format!("run `{again}`")));
            }
        }
        Ok(ids)
    }

    /// Signs and keeps what a command did, between these two fingerprints.
    pub(crate) fn record(
        &self,
        lease: Option<&Lease>,
        (argv, cwd): (&[String], &RepoPath),
        finished: &Finished,
        [workspace_before, workspace_after]: [Fingerprint; 2],
    ) -> Result<Ran> {
        let (store, line) = (EvidenceStore::new(&self.work.workspace), command_line(argv));
        let keep = |bytes: &[u8]| store.put(bytes, "check-output", &line).map(|_| Digest::of(bytes));
        let receipt = self.receipts.sign(CommandReceipt {
            id: ues_ledger::new_id(),
            task: lease.map(|it| it.task.clone()),
            run_id: lease.map(|it| it.run_id.clone()),
            command: argv.first().cloned().unwrap_or_default(),
            args: argv.iter().skip(1).cloned().collect(),
            cwd: cwd.clone(),
            exit_code: finished.ending.code(),
            passed: finished.ending == Ending::Exited(0),
            started_at: Timestamp::now() - finished.duration,
            finished_at: Timestamp::now(),
            duration_ms: finished.duration.as_millis().try_into()?,
            stdout_sha256: keep(&finished.output)?,
            stderr_sha256: keep(&finished.errors)?,
            workspace_before,
            workspace_after,
        })?;
        self.change(|locked, _| {
            let CommandReceipt { id, task, passed, .. } = &receipt.record;
            locked.evidence.add(&receipt);
            locked.record(
                "verification.receipt",
                json!({"task": task, "receiptID": id, "command": line, "passed": passed}),
            );
            Ok(())
        })?;
        let [stdout, stderr] =
            [&finished.output, &finished.errors].map(|it| clip_middle(&String::from_utf8_lossy(it), SHOWN_BYTES));
        let cause = finished.ending.cause(finished.duration).map(|cause| format!("\n[it {cause}]"));
        Ok(Ran { receipt, output: Streams { stdout, stderr: stderr + &cause.unwrap_or_default() } })
    }

    /// Runs a command in a view of the working tree, as any check is.
    pub(super) async fn run(
        &self,
        environment: &Environment,
        lease: Option<&Lease>,
        (argv, cwd): &Required,
    ) -> Result<Ran> {
        let workspace = &self.work.workspace;
        let permissions = ues_solve::grants::permissions(environment, Some(workspace))?;
        let limits = Limits { timeout: TIMEOUT, fixed_timeout: None, permissions };
        let (store, settings) = (Store::open(workspace)?, ProjectConfig::load(workspace)?.checks);
        let tree = store.snapshot()?;
        let commands = Commands::new(&store, &environment.supervisor, &self.project_checks()?, settings, limits)?;
        let toolkit = Toolkit::alone(environment, &store, &tree, std::rc::Rc::new(|_| {})).await?;
        let (finished, left) = CheckRunner::new(commands, toolkit)?.run_line(&tree, &command_line(argv), cwd).await?;
        // A command that rewrites the code has shown nothing of the code as it is.
        let has_rewritten = tree.diff(&left).iter().any(|file| file.before.is_some());
        let after = if has_rewritten { left } else { store.snapshot()? };
        self.record(lease, (argv, cwd), &finished, [tree.fingerprint(), after.fingerprint()])
    }

    pub async fn verify_command(&self, environment: &Environment, lease: &Lease, command: &[String]) -> Result<Ran> {
        self.advance(|locked, _| lease.held(&mut locked.state).map(drop))?;
        let (program, args) = command.split_first().map_or(("", &[][..]), |(program, args)| (program, args));
        let required = (argv(program, args.to_vec()), self.work.workspace.focus().clone());
        self.beating(lease, self.run(environment, Some(lease), &required)).await
    }

    /// Keeps a lease alive while `work` goes on.
    pub(crate) async fn beating<T>(&self, lease: &Lease, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            match tokio::time::timeout(ues_solve::switches::heartbeat(), &mut work).await {
                Ok(done) => return done,
                // A lease that was lost shows when the task is to be completed.
                Err(_) => drop(self.heartbeat(lease)),
            }
        }
    }
}
