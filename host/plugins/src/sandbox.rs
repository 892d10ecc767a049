//! The engine, its compile cache, and the limits that every call runs under.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;
use ues_workspace::{Digest, UserDirs, files};
use wasmtime::component::Component;
use wasmtime::{Config, Engine, Store, StoreLimits, StoreLimitsBuilder};

const MEMORY_BYTES: usize = 256 << 20;
const CALL_TIME: Duration = Duration::from_secs(5);

pub struct Sandbox {
    engine: Engine,
    cache: PathBuf,
}

impl Sandbox {
    pub fn new(user: &UserDirs) -> Result<Self> {
        Ok(Self { engine: Engine::new(Config::new().epoch_interruption(true))?, cache: user.cache.join("compiled") })
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.engine
    }

    pub(crate) fn load(&self, wasm: &[u8]) -> Result<Component> {
        let mut engine = DefaultHasher::new();
        self.engine.precompile_compatibility_hash().hash(&mut engine);
        let cached = self.cache.join(format!("{}-{:x}.cwasm", Digest::of(wasm), engine.finish()));
        #[expect(unsafe_code, reason = "loading compiled code is what a compile cache is")]
        // SAFETY: only this function writes the folder, each file whole and once, and no check or child can reach it.
        if let Ok(component) = unsafe { Component::deserialize_file(&self.engine, &cached) } {
            return Ok(component);
        }
        let component = Component::from_binary(&self.engine, wasm)?;
        // Without the cache the next start is slower, and no less right.
        let _ = files::create_private_dir(&self.cache)
            .map(|()| component.serialize().map(|code| files::write_atomic(&cached, &code)));
        Ok(component)
    }

    pub(crate) fn call<T>(&self, call: impl FnOnce(&mut Store<StoreLimits>) -> wasmtime::Result<T>) -> Result<T> {
        let mut store = Store::new(
            &self.engine,
            StoreLimitsBuilder::new().memory_size(MEMORY_BYTES).trap_on_grow_failure(true).build(),
        );
        store.limiter(|limits| limits);
        store.set_epoch_deadline(1);
        let (_running, finished) = mpsc::channel::<()>();
        let engine = self.engine.clone();
        std::thread::spawn(move || {
            if finished.recv_timeout(CALL_TIME) == Err(mpsc::RecvTimeoutError::Timeout) {
                engine.increment_epoch();
            }
        });
        Ok(call(&mut store)?)
    }
}
