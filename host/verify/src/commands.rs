//! How a project's commands are started: with its variables and its own programs, confined, and in a view.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use ues_core::{RepoPath, Tree};
use ues_lang::python::environment::VENV_PROGRAMS;
use ues_lang::{Check, Settings, relocation};
use ues_workspace::enclosure::{Enclosure, Errand, Permissions, Scratch};
use ues_workspace::process::{Finished, Job, Supervisor};
use ues_workspace::view::Views;
use ues_workspace::{Store, View, Workspace, files};

#[derive(Debug, Clone)]
pub struct Limits {
    /// From the profile. A check that is known to take longer gets longer.
    pub timeout: Duration,
    /// From `--check-timeout`, and never exceeded.
    pub fixed_timeout: Option<Duration>,
    pub permissions: Permissions,
}

#[derive(Clone)]
pub struct Commands {
    pub views: Views,
    pub enclosure: Rc<Enclosure>,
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
        Enclosure::make_caches(store.workspace().user(), store.latest()?.files().map(RepoPath::name));
        // Only the user's own word opens a path, and a command from the project's config is not that.
        let given =
            checks.iter().filter(|check| check.source == Check::FROM_FLAG).flat_map(|it| shlex::split(&it.command));
        let named: Vec<PathBuf> = given.flatten().map(PathBuf::from).filter(|path| path.is_absolute()).collect();
        let enclosure =
            Enclosure::new(store.workspace(), views.loopback().clone(), limits.permissions.clone(), &named)?;
        Ok(Self { views, enclosure: enclosure.into(), settings, limits })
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
        self.enclosure.check_gaps()?;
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
        // The environment that the user has activated comes before the project's.
        let is_activated = ues_lang::python::environment::activated(self.workspace().root()).is_some();
        let own = own.filter(|bin| !is_activated || bin.name() != VENV_PROGRAMS);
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

    /// Confines a job, and admits it to `view`.
    pub fn confined(&self, view: &View, job: Job, scratch: &Scratch) -> Job {
        self.confined_for(Errand::Work, view, job, scratch)
    }

    pub(crate) fn confined_for(&self, errand: Errand, view: &View, job: Job, scratch: &Scratch) -> Job {
        let bytecode = scratch.open().join("bytecode");
        let _ = fs::remove_dir_all(files::rerooted(view.root(), &bytecode));
        view.admit(self.enclosure.confine(job.bytecode(&bytecode), scratch, errand))
    }

    /// What a command in `view` has printed, as it may be shown and kept: with real paths, and without secrets.
    pub fn presentable(&self, view: &View, finished: Finished) -> Finished {
        let secrets = self.store().secrets();
        let [output, errors] =
            [&finished.output, &finished.errors].map(|it| secrets.mask_bytes(view.paths().in_real_terms(it)));
        Finished { output, errors, ..finished }
    }
}
