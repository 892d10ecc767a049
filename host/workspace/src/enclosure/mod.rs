//! Keeps a project's commands from all that is the user's: their network, their variables, their keys and their files.

mod layout;
mod permissions;
mod places;
pub(crate) mod scratch;
mod variables;
mod wanted;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use ues_core::{Grant, Problem};
use ues_lang::Habitat;

pub use self::layout::{Access, Layout};
pub use self::permissions::{Gap, Permissions};
use self::places::Account;
pub use self::scratch::Scratch;
pub use self::variables::is_credential;
use crate::files::resolve_links;
use crate::process::{Bridge, Confinement, Job, Loopback, Watch};
use crate::sys::{self, Listeners};
use crate::{UserDirs, Workspace};

/// Why a command runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Errand {
    Work,
    /// The user has approved it, so it gets the network, and may write the real caches and the active environment.
    Install,
}

pub struct Enclosure {
    pub permissions: Permissions,
    user: UserDirs,
    project: PathBuf,
    account: Account,
    /// Before any grant.
    layout: Layout,
    loopback: Loopback,
    /// The user's servers, as they were before any command of ours.
    listeners: Listeners,
    /// The granted ports that lead out of the private loopback.
    bridges: Mutex<BTreeMap<u16, Bridge>>,
    own: Scratch,
}

impl Enclosure {
    /// `needed` are paths that the user has named, such as a program in `--check`.
    pub fn new(
        workspace: &Workspace,
        loopback: Loopback,
        permissions: Permissions,
        needed: &[PathBuf],
    ) -> Result<Self> {
        let (user, own, account) = (workspace.user().clone(), Scratch::new()?, Account::of(workspace.user()));

        let repository = [workspace.common_git_dir()?, workspace.state_root().to_owned()];
        let mut layout = places::lay_out(&account, workspace.root(), &[needed, &repository].concat(), &own.shown())?;
        let listeners = sys::listeners();
        let sockets = listeners.sockets.iter().map(|socket| resolve_links(socket)).filter(|socket| socket.exists());
        for socket in sockets.filter(|socket| !socket.starts_with(workspace.root())) {
            if *layout.at(&socket).1 != Access::Connect {
                layout.hide(socket);
            }
        }
        let loopback = if permissions.is_off { Loopback::default() } else { loopback };
        Ok(Self {
            permissions,
            user,
            project: workspace.root().to_owned(),
            account,
            layout,
            loopback,
            listeners,
            bridges: Mutex::default(),
            own,
        })
    }

    /// Makes the caches of the stacks that have a manifest among `names`. Call it before `new`.
    pub fn make_caches<'a>(user: &UserDirs, names: impl Iterator<Item = &'a str>) {
        Habitat::of(names).for_each(|habitat| Account::of(user).make_caches(habitat));
    }

    pub fn is_online(&self) -> bool {
        self.permissions.is_off || self.permissions.allows(&Grant::Network)
    }

    /// The loopback that commands see.
    pub fn loopback(&self) -> Loopback {
        if self.is_online() { Loopback::default() } else { self.loopback.clone() }
    }

    /// What this machine cannot enforce.
    pub fn gaps(loopback: &Loopback) -> BTreeSet<Gap> {
        if loopback.is_private() { BTreeSet::new() } else { sys::gaps() }
    }

    pub fn check_gaps(&self) -> Result<(), Problem> {
        self.permissions.check_gaps(&self.loopback)
    }

    fn own_folders(&self) -> [PathBuf; 3] {
        [&self.user.state, &self.user.cache, &self.user.config].map(|folder| resolve_links(folder))
    }

    fn layout(&self, errand: Errand) -> Layout {
        let mut layout = self.layout.clone();
        if errand == Errand::Install {
            let written = Habitat::listed(|it| it.packages).chain(Habitat::listed(|it| it.environments));
            self.account.real(written).into_iter().for_each(|place| layout.set(place, Access::Write));
        }
        for grant in self.permissions.grants() {
            let Some(path) = grant.path().map(|path| resolve_links(path)).filter(|path| path.exists()) else {
                continue;
            };
            match grant {
                Grant::Write(_) => layout.set(path, Access::Write),
                Grant::Socket(_) => layout.set(path, Access::Connect),
                _ => layout.show(path),
            }
        }
        // No grant opens these: they hold the grants themselves, the receipts' key, and other projects' code.
        let hidden = self.permissions.hidden.iter().map(|path| resolve_links(path)).chain(self.own_folders());
        for path in hidden.filter(|path| path.exists()) {
            layout.reset(path, Access::Hidden);
        }
        layout.hide(self.own.root().to_owned());
        layout.show(self.own.shown());
        layout
    }

    /// The variables of ours that commands do not get.
    pub fn withheld(&self) -> Vec<String> {
        let (grants, is_online) = (self.permissions.grants(), self.is_online());
        let withheld = variables::inherited().filter(|(name, value)| !variables::is_passed(name, value, is_online));
        withheld.map(|(name, _)| name).filter(|name| !grants.contains(&Grant::Variable(name.clone()))).collect()
    }

    /// The variables that they do get.
    pub fn variables(&self, errand: Errand) -> Vec<String> {
        let withheld = self.withheld();
        let is_passed = |(name, value): &(String, std::ffi::OsString)| {
            !withheld.contains(name) || errand == Errand::Install && variables::is_passed(name, value, true)
        };
        variables::inherited().filter(is_passed).map(|(name, _)| name).collect()
    }

    /// Leads each granted port to the server that listens there. Where none does, a test may use the port itself.
    pub fn open_ports(&self) -> BTreeSet<u16> {
        let granted = self
            .permissions
            .grants()
            .into_iter()
            .filter_map(|it| if let Grant::Port(port) = it { Some(port) } else { None });
        let (granted, mut bridges) =
            (BTreeSet::from_iter(granted), self.bridges.lock().unwrap_or_else(PoisonError::into_inner));
        for port in granted.iter().filter(|port| self.listeners.ports.contains(port)) {
            if !bridges.contains_key(port)
                && let Ok(bridge) = self.loopback.let_out(*port)
            {
                bridges.insert(*port, bridge);
            }
        }
        granted
    }

    /// Confines a job, which may write `scratch`. A view adds its own folders.
    pub fn confine(&self, mut job: Job, scratch: &Scratch, errand: Errand) -> Job {
        let (temp, is_online) = (scratch.open().join("tmp"), self.is_online() || errand == Errand::Install);
        let _ = std::fs::create_dir_all(&temp);
        job.only_variables = Some(self.variables(errand));
        if self.permissions.is_off {
            return job.temp(&temp);
        }
        let (mut layout, granted, is_mounted) = (self.layout(errand), self.open_ports(), self.loopback.is_private());
        layout.hide(scratch.root().to_owned());
        layout.set(scratch.shown(), Access::Read);
        layout.set(scratch.open(), Access::Write);
        let mut preset: Vec<(String, std::ffi::OsString)> = Vec::new();
        if !is_online {
            preset.extend(Habitat::all().flat_map(|it| it.offline).map(|(name, value)| ((*name).into(), value.into())));
        }
        if !is_mounted {
            preset.extend(self.redirections(&layout, scratch));
        }
        job.env.splice(..0, preset);
        let watch = Watch {
            is_online,
            ports: &self.listeners.ports - &granted,
            names: self.listeners.names.clone(),
            refusals: self.refusals(),
        };
        let confinement = Confinement { layout, mounts: is_mounted.then(|| scratch.unseen()), watch: Some(watch) };
        Job { confinement: Some(confinement), ..self.loopback.admit(job, !is_online).temp(&temp) }
    }

    /// Where nothing can be mounted, tells tools of the places that they may use instead of their usual ones.
    fn redirections(&self, layout: &Layout, scratch: &Scratch) -> Vec<(String, std::ffi::OsString)> {
        let stand_in = |(variable, name): (&str, &str)| match layout.at(&resolve_links(&self.user.home.join(name))).1 {
            Access::StandIn(copy) => Some((variable.into(), copy.into())),
            _ => None,
        };
        let settings = [("GIT_CONFIG_GLOBAL", ".gitconfig"), ("NPM_CONFIG_USERCONFIG", ".npmrc")];
        let temp = ues_lang::relocation::temp_variables(&scratch.open().join("tmp"));
        settings.into_iter().filter_map(stand_in).chain(temp).collect()
    }

    fn refusals(&self) -> PathBuf {
        self.own.unseen().join("refusals")
    }
}
