//! One running component, and the limits that it runs under.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use ues_core::text::clip;
use ues_workspace::process::Cancelled;
use wasmtime::component::{InstancePre, ResourceTable};
use wasmtime::{ResourceLimiter, Store, Trap, UpdateDeadline};
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use crate::imports::{Imports, MAX_LOG_BYTES, MAX_TRANSFER_BYTES};
use crate::{Component, Sandbox};

/// For all of an instance's memories and tables together.
const MEMORY_BYTES: usize = 256 << 20;
/// What an instance starts with. Each call, and the host's work for it, is paid from this.
pub(crate) const TIME: Duration = Duration::from_secs(5);
const MAX_HANDLES: usize = 10_000;
/// What ending a program's process tree may take.
const PROGRAM_GRACE: Duration = Duration::from_secs(8);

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

pub(crate) struct Instance<'a> {
    sandbox: &'a Sandbox,
    component: &'a Component,
    store: Store<State>,
    allowed: Duration,
    spent: Duration,
    /// A WASI guest's standard output and error, and how much of it has been passed on.
    printed: (MemoryOutputPipe, usize),
}

impl<'a> Instance<'a> {
    /// Instantiates a component, and finds its exports with `bind`.
    pub async fn start<G>(
        sandbox: &'a Sandbox,
        component: &'a Component,
        bind: impl FnOnce(&InstancePre<State>, &mut Store<State>, &wasmtime::component::Instance) -> wasmtime::Result<G>,
    ) -> Result<(Self, G)> {
        let linked = sandbox.link(component).await?;
        let printed = MemoryOutputPipe::new(MAX_LOG_BYTES);
        // Nothing is preopened, and no variable or argument is passed.
        let mut wasi = WasiCtx::builder();
        wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false).max_random_size(1 << 20);
        if component.grants.log {
            wasi.stdout(printed.clone()).stderr(printed.clone());
        }
        let mut handles = ResourceTable::new();
        handles.set_max_capacity(MAX_HANDLES);
        let state = State { imports: Imports::new(sandbox, component), allocated: 0, wasi: wasi.build(), handles };
        let mut store = Store::new(linked.engine(), state);
        store.limiter(|state| state);
        store.set_hostcall_fuel(MAX_TRANSFER_BYTES + (1 << 20));
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| {
            Ok(if store.data().imports.time_left().is_zero() {
                UpdateDeadline::Interrupt
            } else {
                UpdateDeadline::Yield(1)
            })
        });
        let mut instance =
            Self { sandbox, component, store, allowed: TIME, spent: Duration::ZERO, printed: (printed, 0) };
        let started = instance.call(async |store| linked.instantiate_async(store).await).await?;
        let exports = bind(&linked, &mut instance.store, &started)?;
        Ok((instance, exports))
    }

    pub fn allow(&mut self, more: Duration) {
        self.allowed += more;
    }

    pub async fn call<T>(&mut self, call: impl AsyncFnOnce(&mut Store<State>) -> wasmtime::Result<T>) -> Result<T> {
        let (started, left) = (Instant::now(), self.allowed.saturating_sub(self.spent));
        self.store.data_mut().imports.deadline = started + left;
        let grace = if self.component.grants.programs.is_empty() { Duration::ZERO } else { PROGRAM_GRACE };
        let result = tokio::select! {
            biased;
            result = call(&mut self.store) => result,
            // A guest that waits in the host, as for a WASI timer, runs no code that could be interrupted.
            () = tokio::time::sleep(left + grace) => Err(Trap::Interrupt.into()),
            () = self.sandbox.supervisor.cancelled() => bail!(Cancelled),
        };
        self.spent += started.elapsed();
        self.pass_on_messages();
        self.sandbox.supervisor.check_cancelled()?;
        result.map_err(|error| match error.downcast_ref::<Trap>() {
            Some(Trap::Interrupt) => anyhow!("it ran longer than its limit of {} s", self.allowed.as_secs()),
            Some(Trap::UnreachableCodeReached) => anyhow!("it trapped, as a panic or an uncaught exception does"),
            Some(trap) => anyhow!("it trapped: {}", trap.to_string().trim_start_matches("wasm trap: ")),
            None if format!("{error:#}").contains("too much data") => {
                anyhow!("it handed over more than {} MiB at once", MAX_TRANSFER_BYTES >> 20)
            }
            None => anyhow!("{}", clip(&error.root_cause().to_string(), 300)),
        })
    }

    fn pass_on_messages(&mut self) {
        let (all, (_, passed)) = (self.printed.0.contents(), &mut self.printed);
        let imports = &mut self.store.data_mut().imports;
        String::from_utf8_lossy(&all[*passed..]).lines().for_each(|line| imports.log("printed", line));
        *passed = all.len();
        for message in imports.messages.drain(..) {
            self.sandbox.warn(&format!("{} {}", self.component, message.about(self.component)));
        }
    }
}
