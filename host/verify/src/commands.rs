//! How a project's commands are started: with its variables and its own programs, confined, and in a view.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use ues_core::{RepoPath, Tree};
use ues_lang::python::environment::VENV_PROGRAMS;
use ues_lang::{Check, Settings, relocation};
use ues_workspace::process::{Confinement, Job, Supervisor};
use ues_workspace::view::Views;
use ues_workspace::{Store, View, Workspace, files};

#[derive(Debug, Clone)]
pub struct Limits {
    /// From the profile. A check that is known to take longer gets longer.
    pub timeout: Duration,
    /// From `--check-timeout`, and never exceeded.
    pub fixed_timeout: Option<Duration>,
    /// The folders that commands may write besides their view, or `None` where they are not confined.
    pub writable: Option<Vec<PathBuf>>,
}

#[derive(Clone)]
pub struct Commands {
    pub views: Views,
    pub settings: Settings,
    pub limits: Limits,
}

impl Commands {
    pub fn new(
        store: &Store,
        supervisor: &Supervisor,
        checks: &[Check],
        settings: Settings,
        limits: Limits,
    ) -> Result<Self> {
        let lines = checks.iter().map(|check| check.command.clone()).collect();
        let mut views = Views::new(store, supervisor)?.for_commands(lines);
        for name in relocation::output_variables(&store.latest()?) {
            let mut given = store.workspace().variables().chain(&settings.env).filter(|(key, _)| *key == name);
            if let Some(folder) = given.next_back().map(|(_, value)| value.into()).or_else(|| std::env::var_os(name)) {
                views = views.with_output(name, folder.into());
            }
        }
        Ok(Self { views, settings, limits })
    }

    pub fn store(&self) -> &Store {
        self.views.store()
    }

    pub fn workspace(&self) -> &Workspace {
        self.store().workspace()
    }

    pub fn supervisor(&self) -> &Supervisor {
        self.views.supervisor()
    }

    /// Opens `view` if it is not open yet, and shows `tree` in it.
    pub fn show<'a>(&self, view: &'a mut Option<View>, tree: &Tree) -> Result<&'a mut View> {
        let view = match view {
            Some(view) => view,
            None => view.insert(self.views.open()?),
        };
        view.show(tree).map(|()| view)
    }

    pub fn timeout(&self) -> Duration {
        self.limits.fixed_timeout.or(self.settings.timeout.map(ues_lang::seconds)).unwrap_or(self.limits.timeout)
    }

    /// A command with the project's own programs first on PATH. It is yet to be admitted to `view`.
    pub fn job(&self, view: &View, line: &str, dir: &RepoPath, deadline: Duration) -> Job {
        let own = dir.and_above().flat_map(|folder| {
            [("node_modules", ".bin"), (".venv", VENV_PROGRAMS), ("venv", VENV_PROGRAMS)]
                .map(|(packages, programs)| folder.join(packages).join(programs))
        });
        let own = own.filter(|bin| bin.under(view.files()).is_dir()).map(|bin| self.workspace().path(&bin));
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths(own.chain(std::env::split_paths(&inherited))).unwrap_or(inherited);
        let mut job = Job::shell(line, self.workspace().path(dir), deadline)
            .env("PATH", path)
            .env("CARGO_TERM_COLOR", "never")
            .env("RUST_BACKTRACE", "0");
        // Snapshot tools would otherwise record what they find, instead of comparing it.
        job = job.env("INSTA_UPDATE", "no");
        let variables = self.workspace().variables().chain(&self.settings.env);
        job.env.extend(variables.map(|(name, value)| (name.clone(), OsString::from(value))));
        job
    }

    /// Admits a job to `view`. Outside it, the job may write only `scratch` and the build caches.
    pub fn confined(&self, view: &View, job: Job, scratch: &Path) -> Job {
        let (temp, bytecode) = (scratch.join("tmp"), scratch.join("bytecode"));
        let _ = fs::create_dir_all(&temp);
        let _ = fs::remove_dir_all(files::rerooted(view.root(), &bytecode));
        let confinement = self.limits.writable.as_ref().map(|extra| Confinement::new(self.workspace(), scratch, extra));
        view.admit(Job { confinement, ..job.scratch(&temp, &bytecode) })
    }

    /// How to allow a write, when `output` reads as if confinement denied one.
    pub fn denial_hint(&self, output: &str) -> Option<String> {
        self.limits.writable.as_ref().and_then(|_| Confinement::explain_denial(self.workspace(), output))
    }
}
