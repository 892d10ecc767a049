//! The environment in which a project's commands run, and those commands that are not checks.

use std::ffi::OsString;
use std::fs::{self, File};
use std::time::Duration;

use anyhow::Result;
use ues_core::text::clip_middle;
use ues_core::{Code, EvidenceRef, Reason, RepoPath};
use ues_workspace::process::{Confinement, Ending, Finished, Job, VENV_PROGRAMS};
use ues_workspace::{Author, Snapshot, files};

use super::Examiner;
use crate::runners::Place;
use crate::{Check, Scope};

const EXPLAINED_BYTES: usize = 3000;

impl Examiner {
    /// A command in the project's environment, with its own programs first on PATH.
    pub fn job(&self, line: &str, dir: &RepoPath, deadline: Duration) -> Job {
        let own = dir
            .and_above()
            .flat_map(|folder| {
                [("node_modules", ".bin"), (".venv", VENV_PROGRAMS), ("venv", VENV_PROGRAMS)]
                    .map(|(packages, programs)| self.workspace.path(&folder).join(packages).join(programs))
            })
            .filter(|bin| bin.is_dir());
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths(own.chain(std::env::split_paths(&inherited))).unwrap_or(inherited);
        let mut job = Job::shell(line, self.workspace.path(dir), deadline)
            .env("PATH", path)
            .env("CARGO_TERM_COLOR", "never")
            .env("RUST_BACKTRACE", "0");
        // Snapshot tools would otherwise record what they find, instead of comparing it.
        job = job.env("INSTA_UPDATE", "no");
        job.env.extend(
            self.workspace
                .variables()
                .chain(&self.settings.env)
                .map(|(name, value)| (name.clone(), OsString::from(value))),
        );
        job
    }

    fn confined(&self, job: Job) -> Job {
        let open = self.scratch.path().join("open");
        let confinement = self.limits.writable.as_ref().map(|extra| {
            Confinement::read_only(&self.workspace, &open, extra).allowing([self.workspace.root().to_owned()])
        });
        Job { confinement, ..job.for_check().scratch(&open.join("tmp"), &open.join("bytecode")) }
    }

    /// A command that is run as the project's checks are.
    pub fn confined_job(&self, line: &str, dir: &RepoPath) -> Job {
        self.confined(self.job(line, dir, self.timeout()))
    }

    pub fn timeout(&self) -> Duration {
        self.limits.fixed_timeout.or(self.settings.timeout.map(crate::settings::seconds)).unwrap_or(self.limits.timeout)
    }

    pub async fn set_up(&mut self, snapshot: &mut Snapshot, dir: &RepoPath) -> Result<Option<Reason>> {
        let Some(line) = self.settings.setup.clone() else { return Ok(None) };
        (self.announce)(&line);
        snapshot.hand_to(Author::Check)?;
        let status = self.scratch.path().join("open/setup.status");
        let (service, finished) = self
            .supervisor
            .start(self.confined(self.job(&line, dir, self.timeout().max(self.limits.timeout))), &status)
            .await?;
        self.service = Some(service);
        snapshot.hand_to(Author::User)?;
        Ok((finished.ending != Ending::Exited(0))
            .then(|| Code::SetupFailed.because(format!("`{line}` {}", self.explain(&finished)))))
    }

    /// Also runs after Ctrl-C, which is why it has a supervisor of its own.
    pub async fn tear_down(&mut self, dir: &RepoPath) {
        if let Some(line) = &self.settings.teardown {
            let _ = self
                .supervisor
                .uninterruptible()
                .run(self.confined(self.job(line, dir, Duration::from_secs(30))))
                .await;
        }
        if let Some(service) = self.service.take() {
            service.end().await;
        }
    }

    /// Runs an install that the user approved, unconfined, as they would have run it. Returns why it failed, if it did.
    pub async fn install(&mut self, snapshot: &mut Snapshot, line: &str, dir: &RepoPath) -> Result<Option<String>> {
        (self.announce)(line);
        self.installs += 1;
        snapshot.hand_to(Author::Host)?;
        let finished = self.supervisor.run(self.job(line, dir, Duration::from_secs(900))).await?;
        snapshot.hand_to(Author::User)?;
        Ok((finished.ending != Ending::Exited(0)).then(|| format!("`{line}` {}", self.explain(&finished))))
    }

    pub(super) fn forget_bytecode(&self) {
        let bytecode = self.scratch.path().join("open/bytecode");
        let _ = fs::remove_dir_all(files::rerooted(self.workspace.root(), &bytecode));
    }

    /// Runs a command that is none of the project's checks as one of them would be, with its two streams apart.
    pub async fn run_line(&self, line: &str, dir: &RepoPath) -> Result<Finished> {
        let _turn = self.wait_for_turn().await?;
        self.forget_bytecode();
        self.supervisor.run(Job { split_streams: true, ..self.confined_job(line, dir) }).await
    }

    pub(crate) fn has_installed(&self) -> bool {
        self.installs > 0
    }

    pub(super) fn explain(&self, finished: &Finished) -> String {
        let output = String::from_utf8_lossy(&finished.output);
        let cause =
            finished.ending.cause(finished.duration).unwrap_or(format!("exited with {}", finished.ending.code()));
        format!("{cause}\n{}", clip_middle(output.trim(), EXPLAINED_BYTES)).trim_end().to_owned()
    }

    /// Stores the output that `explain` cuts.
    pub(super) fn keep(&self, finished: &Finished) -> Option<EvidenceRef> {
        let is_cut = finished.output.len() > EXPLAINED_BYTES;
        is_cut.then(|| self.evidence.put(&finished.output, "check-output", "").ok()).flatten()
    }

    /// How to allow a write, when `output` reads as if confinement denied one.
    pub fn denial_hint(&self, output: &str) -> Option<String> {
        self.limits.writable.as_ref().and_then(|_| Confinement::explain_denial(&self.workspace, output))
    }

    /// The command that runs `scope` of a check.
    pub(super) fn job_of(&self, check: &Check, scope: &Scope, place: &Place, deadline: Duration, traces: bool) -> Job {
        let shims = self.scratch.path().join("shims");
        let mut job = self.confined(self.job(&check.runner.line(check, scope, place, &shims), &check.dir, deadline));
        if check.runner.is_node() {
            let given = self.settings.env.get("NODE_OPTIONS").cloned().or(std::env::var("NODE_OPTIONS").ok());
            let preloaded = ["node-watch.cjs"].into_iter().chain(traces.then_some("node-trace.cjs"));
            let require = |name| format!(" --require {}", serde_json::Value::from(shims.join(name).to_string_lossy()));
            let options = given.unwrap_or_default() + &preloaded.map(require).collect::<String>();
            job = job.env("NODE_OPTIONS", options).env("UES_PATCHED", place.reports.join("patched"));
        }
        match traces {
            true => job.env("UES_TRACE_LINES", self.workspace.root()).env("UES_TRACED", place.reports.join("traced")),
            false => job,
        }
    }

    pub(super) async fn wait_for_turn(&self) -> Result<Option<File>> {
        if !self.settings.serial {
            return Ok(None);
        }
        let lock = files::open_state(&self.workspace.user().state.join("serial-checks.lock"))?;
        while let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            self.supervisor.pause(Duration::from_millis(100)).await?;
        }
        Ok(Some(lock))
    }
}
