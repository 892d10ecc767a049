//! The engine that every component of one command runs in.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use ues_core::{Code, Digest, Problem, Reason};
use ues_ledger::{ComponentLog, ComponentUse};
use ues_workspace::UserDirs;
use ues_workspace::process::{Cancelled, Supervisor};
use wasmtime::component::{InstancePre, Linker};
use wasmtime::{Config, Engine};

use crate::Component;
use crate::cache::Cache;
use crate::instance::State;

/// How often running code stops to look at the clock, and lets Ctrl-C through.
const TICK: Duration = Duration::from_millis(20);
/// Limit: Components | Compiling a component | {seconds} | Refused
const COMPILE_TIME: Duration = Duration::from_secs(600);

pub struct Sandbox {
    pub(crate) user: UserDirs,
    pub(crate) supervisor: Supervisor,
    /// The folder whose repository a component may be granted to read.
    pub(crate) dir: PathBuf,
    engine: OnceCell<(Engine, Cache)>,
    linked: RefCell<HashMap<Digest, InstancePre<State>>>,
    warn: Rc<dyn Fn(&str)>,
    said: RefCell<HashSet<String>>,
    pub used: ComponentLog,
    faults: RefCell<Vec<Reason>>,
}

impl Sandbox {
    pub fn new(user: &UserDirs, supervisor: &Supervisor, dir: &Path, warn: Rc<dyn Fn(&str)>) -> Self {
        Self {
            user: user.clone(),
            supervisor: supervisor.clone(),
            dir: dir.to_owned(),
            engine: OnceCell::new(),
            linked: RefCell::default(),
            warn,
            said: RefCell::default(),
            used: ComponentLog::default(),
            faults: RefCell::default(),
        }
    }

    /// Tells the user, once.
    pub fn warn(&self, message: &str) {
        if self.said.borrow_mut().insert(message.to_owned()) {
            (self.warn)(message);
        }
    }

    /// Notes that a component has failed. The `consequence` is what the user is told of one that is not required.
    pub fn blame(&self, component: &Component, consequence: &str, why: &str) {
        if !component.is_required {
            return self.warn(&format!("{component} failed, so {consequence}: {why}"));
        }
        let (start, mut faults) = (format!("{component} is required, and failed: "), self.faults.borrow_mut());
        if !faults.iter().any(|known| known.message.starts_with(&start)) {
            self.warn(&format!("{start}{why}"));
            faults.push(Code::ComponentFailed.because(start + why));
        }
    }

    /// Why there can be no PASS: one reason for each required component that has failed.
    pub fn faults(&self) -> Vec<Reason> {
        self.faults.borrow().clone()
    }

    /// Notes that the host acted on an answer of this component.
    pub fn credit(&self, component: &Component) {
        let (kind, sha256) = (component.package.kind.name().into(), component.package.sha256);
        self.used.add(ComponentUse { kind, name: component.name.clone(), sha256 });
    }

    fn engine(&self) -> Result<&(Engine, Cache)> {
        if let Some(started) = self.engine.get() {
            return Ok(started);
        }
        // A backtrace says nothing of a stripped guest, and its copy-on-write image takes longer to set up than to copy.
        let engine =
            Engine::new(Config::new().epoch_interruption(true).wasm_backtrace_max_frames(None).memory_init_cow(false))?;
        let ticking = engine.weak();
        std::thread::spawn(move || {
            while ticking.upgrade().inspect(Engine::increment_epoch).is_some() {
                std::thread::sleep(TICK);
            }
        });
        let cache = Cache::new(&self.user, &self.dir, &engine);
        Ok(self.engine.get_or_init(|| (engine, cache)))
    }

    /// Compiles and links a component, and holds its exports to its world, without running any of it.
    pub async fn check(&self, component: &Component) -> Result<()> {
        let checked = async { crate::worlds::check_exports(component, &self.link(component).await?) };
        checked.await.map_err(|error| {
            if error.is::<Cancelled>() {
                return error;
            }
            let hint = "rebuild it against the WIT that `ues component new` writes";
            Problem::new("bad-component", format!("{component} is not usable: {error:#}"), hint).into()
        })
    }

    pub(crate) async fn link(&self, component: &Component) -> Result<InstancePre<State>> {
        let sha256 = component.package.sha256;
        if let Some(linked) = self.linked.borrow().get(&sha256) {
            return Ok(linked.clone());
        }
        let (engine, cache) = self.engine()?;
        let compiled = match cache.get(sha256) {
            Some(compiled) => compiled,
            None => {
                let compiled = self.compile(engine, component).await?;
                if let Err(error) = cache.put(sha256, &compiled) {
                    self.warn(&format!("compiled components cannot be cached, so each start is slower: {error:#}"));
                }
                compiled
            }
        };
        let mut linker = Linker::new(engine);
        crate::imports::link(&mut linker)?;
        if component.package.uses_wasi() {
            wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        }
        let linked = linker.instantiate_pre(&compiled)?;
        self.linked.borrow_mut().insert(sha256, linked.clone());
        Ok(linked)
    }

    /// Compiling cannot be interrupted, so it gets a thread that can be left behind.
    async fn compile(&self, engine: &Engine, component: &Component) -> Result<wasmtime::component::Component> {
        let (engine, wasm) = (engine.clone(), component.package.wasm.clone());
        let (sender, compiled) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || drop(sender.send(wasmtime::component::Component::from_binary(&engine, &wasm))));
        tokio::select! {
            compiled = compiled => compiled?.map_err(|error| anyhow!("it does not compile: {error:#}")),
            () = tokio::time::sleep(COMPILE_TIME) => bail!("it takes over {} s to compile", COMPILE_TIME.as_secs()),
            () = self.supervisor.cancelled() => bail!(Cancelled),
        }
    }
}
