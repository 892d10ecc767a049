//! One running component, and the limits that it runs under.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use tokio::sync::mpsc;
use ues_core::text::{clip, ends};
use ues_workspace::process::Cancelled;
use wasmtime::component::{ComponentNamedList, Lift, Lower, ResourceTable};
use wasmtime::{ResourceLimiter, Store, Trap, UpdateDeadline};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use crate::imports::{Imports, MAX_TRANSFER_BYTES, Prompt, Shown};
use crate::printed::Printed;
use crate::{Component, Kind, Sandbox};

/// For all of an instance's memories and tables together.
///
/// Limit: Components | A component's memory | {bytes} | It fails
const MEMORY_BYTES: usize = 256 << 20;
/// What an instance starts with. Each call, and the host's work for it, is paid from this.
///
/// Limit: Components | A component's time, with its calls to the host | {seconds} | It fails
const TIME: Duration = Duration::from_secs(5);
/// The time that each MiB of what it is given adds.
///
/// Limit: Components | More time for each MiB that it is given | {seconds} | It fails
const TIME_PER_MIB: Duration = Duration::from_secs(1);
const MAX_HANDLES: usize = 10_000;
/// What ending a program's process tree may take.
const PROGRAM_GRACE: Duration = Duration::from_secs(8);
const MAX_LAST_WORDS_BYTES: usize = 500;

pub(crate) struct State {
    pub imports: Imports,
    allocated: usize,
    wasi: WasiCtx,
    handles: ResourceTable,
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.handles }
    }
}

impl State {
    fn allocate(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.allocated = self.allocated.saturating_add(bytes);
        if self.allocated > MEMORY_BYTES {
            wasmtime::bail!("it asked for more than {} MiB of memory", MEMORY_BYTES >> 20);
        }
        Ok(true)
    }
}

impl ResourceLimiter for State {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.allocate(desired.saturating_sub(current))
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.allocate(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
    }

    fn memories(&self) -> usize {
        16
    }
}

/// The most that a component can hand over at once. A large suite has a long list of results.
fn max_transfer(kind: Kind) -> usize {
    if kind == Kind::TestRunner { 4 * MAX_TRANSFER_BYTES } else { MAX_TRANSFER_BYTES }
}

pub(crate) struct Instance<'a> {
    sandbox: &'a Sandbox,
    component: &'a Component,
    store: Store<State>,
    started: Option<wasmtime::component::Instance>,
    allowed: Duration,
    spent: Duration,
    /// A WASI guest's standard output and error.
    printed: [Printed; 2],
}

impl<'a> Instance<'a> {
    /// It can read what it is `shown` through `tree`.
    pub async fn start(sandbox: &'a Sandbox, component: &'a Component, shown: Option<&Shown>) -> Result<Self> {
        let (linked, printed) = (sandbox.link(component).await?, <[Printed; 2]>::default());
        // Nothing is preopened, and no variable or argument is passed.
        let mut wasi = WasiCtx::builder();
        wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false).max_random_size(1 << 20);
        wasi.stdout(printed[0].clone()).stderr(printed[1].clone());
        let mut handles = ResourceTable::new();
        handles.set_max_capacity(MAX_HANDLES);
        let imports = Imports::new(sandbox, component, shown.cloned());
        let mut store = Store::new(linked.engine(), State { imports, allocated: 0, wasi: wasi.build(), handles });
        store.limiter(|state| state);
        store.set_hostcall_fuel(max_transfer(component.package.kind) + (1 << 20));
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| {
            Ok(if store.data().imports.time_left().is_zero() {
                UpdateDeadline::Interrupt
            } else {
                UpdateDeadline::Yield(1)
            })
        });
        let mut instance =
            Self { sandbox, component, store, started: None, allowed: TIME, spent: Duration::ZERO, printed };
        instance.started =
            Some(instance.run(async |store| linked.instantiate_async(store).await, async |_| None).await?);
        Ok(instance)
    }

    pub fn allow(&mut self, more: Duration) {
        self.allowed += more;
    }

    pub fn allow_for(&mut self, bytes: usize) {
        self.allow(TIME_PER_MIB.mul_f64(bytes as f64 / f64::from(1 << 20)));
    }

    /// Calls a function of its world.
    pub async fn call<P, R>(&mut self, name: &str, parameters: P) -> Result<R>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        R: ComponentNamedList + Lift + Send + Sync + 'static,
    {
        self.call_asking(name, parameters, async |_| None).await
    }

    /// The same, where `complete` answers what a proposer asks of the model.
    pub async fn call_asking<P, R>(
        &mut self,
        name: &str,
        parameters: P,
        complete: impl AsyncFnMut(Prompt) -> Option<String>,
    ) -> Result<R>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        R: ComponentNamedList + Lift + Send + Sync + 'static,
    {
        let (started, store) = (self.started.context("it has not started")?, &mut self.store);
        let interface = started.get_export_index(&mut *store, None, &self.component.package.export());
        let index = started.get_export_index(&mut *store, interface.as_ref(), name);
        let function = started.get_typed_func::<P, R>(store, index.with_context(|| format!("it has no `{name}`"))?)?;
        self.run(async |store| function.call_async(store, parameters).await, complete).await
    }

    async fn run<T>(
        &mut self,
        call: impl AsyncFnOnce(&mut Store<State>) -> wasmtime::Result<T>,
        mut complete: impl AsyncFnMut(Prompt) -> Option<String>,
    ) -> Result<T> {
        let (mut started, left) = (Instant::now(), self.allowed.saturating_sub(self.spent));
        let ((asker, mut asked), imports) = (mpsc::unbounded_channel(), &mut self.store.data_mut().imports);
        imports.deadline = started + left;
        imports.asker = (self.component.package.kind == Kind::Proposer).then_some(asker);
        let grace = if self.component.grants.programs.is_empty() { Duration::ZERO } else { PROGRAM_GRACE };
        let result = {
            let mut call = std::pin::pin!(call(&mut self.store));
            loop {
                tokio::select! {
                    biased;
                    result = &mut call => break result,
                    Some((prompt, answer)) = asked.recv() => {
                        let paused = Instant::now();
                        let _ = answer.send(complete(prompt).await);
                        started += paused.elapsed();
                    }
                    // A guest that waits in the host, as for a WASI timer, runs no code that could be interrupted.
                    () = tokio::time::sleep_until((started + left + grace).into()) => break Err(Trap::Interrupt.into()),
                    () = self.sandbox.supervisor.cancelled() => bail!(Cancelled),
                }
            }
        };
        self.spent += started.elapsed();
        let complaints = self.pass_on_messages();
        self.sandbox.supervisor.check_cancelled()?;
        result.map_err(|error| self.explain(&error, &complaints))
    }

    fn explain(&mut self, error: &wasmtime::Error, complaints: &str) -> anyhow::Error {
        let said = self.store.data_mut().imports.last_words.take();
        let said = ends(said.as_deref().unwrap_or(complaints), MAX_LAST_WORDS_BYTES).replace(char::is_control, " ");
        let said = Vec::from_iter(said.split_whitespace()).join(" ");
        match error.downcast_ref::<Trap>() {
            Some(Trap::Interrupt) => anyhow!("it ran longer than its limit of {} s", self.allowed.as_secs()),
            Some(Trap::UnreachableCodeReached) if said.is_empty() => {
                anyhow!("it trapped, as a panic or an uncaught exception does")
            }
            Some(Trap::UnreachableCodeReached) => anyhow!("it trapped: {said}"),
            Some(trap) => anyhow!("it trapped: {}", trap.to_string().trim_start_matches("wasm trap: ")),
            None if format!("{error:#}").contains("too much data") => {
                anyhow!("it handed over more than {} MiB at once", max_transfer(self.component.package.kind) >> 20)
            }
            None => anyhow!("{}", clip(&error.root_cause().to_string(), 300)),
        }
    }

    /// Returns what it has written to its standard error.
    fn pass_on_messages(&mut self) -> String {
        let ([output, errors], imports) =
            (self.printed.each_ref().map(Printed::take), &mut self.store.data_mut().imports);
        let lines = output.lines().chain(errors.lines()).filter(|_| self.component.grants.log);
        lines.for_each(|line| imports.log("printed", line));
        for message in imports.messages.drain(..) {
            self.sandbox.warn(&format!("{} {}", self.component, message.about(self.component)));
        }
        errors
    }
}
