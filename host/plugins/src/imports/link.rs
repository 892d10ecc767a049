//! Offers the imports under their names in each version of the contract.

use wasmtime::component::Linker;
use wasmtime::{Result, StoreContextMut};

use super::{Imports, Refusal, Shown};
use crate::instance::State;
use crate::kind::Version;

/// The interfaces that a component may import.
pub(crate) fn interfaces(version: Version) -> &'static [&'static str] {
    let all = &["access", "log", "workspace", "environment", "programs", "settings", "tree", "crash", "http", "model"];
    if version == Version::First { &all[..5] } else { all }
}

fn of<'a>(store: &'a mut StoreContextMut<State>) -> &'a mut Imports {
    &mut store.data_mut().imports
}

fn shown<'a>(store: &'a mut StoreContextMut<State>) -> Result<&'a Shown, Refusal> {
    of(store).shown.as_ref().ok_or(Refusal::Denied("no tree is shown to this call".into()))
}

pub(crate) fn link(linker: &mut Linker<State>) -> Result<()> {
    for version in Version::ALL {
        linker.instance(&version.of("access"))?;
        let mut log = linker.instance(&version.of("log"))?;
        log.func_wrap("write", |mut store, (level, message): (_, String)| {
            of(&mut store).write(level, &message);
            Ok(())
        })?;
        let mut workspace = linker.instance(&version.of("workspace"))?;
        workspace.func_wrap("files", |mut store, ()| Ok((of(&mut store).files(),)))?;
        workspace.func_wrap("read", |mut store, (path, offset, max): (String, u64, u32)| {
            Ok((of(&mut store).read(&path, offset, max),))
        })?;
        let mut environment = linker.instance(&version.of("environment"))?;
        environment.func_wrap("get", |mut store, (name,)| Ok((of(&mut store).variable(name),)))?;
        linker.instance(&version.of("programs"))?.func_wrap_async("run", |mut store, (name, args, stdin)| {
            Box::new(async move { Ok((of(&mut store).run(name, args, stdin).await,)) })
        })?;
    }
    let name = |interface| Version::Second.of(interface);
    let mut settings = linker.instance(&name("settings"))?;
    settings.func_wrap("get", |mut store, (name,): (String,)| Ok((of(&mut store).settings.get(&name).cloned(),)))?;
    let mut tree = linker.instance(&name("tree"))?;
    tree.func_wrap("files", |mut store, (side,)| Ok((shown(&mut store).map(|it| it.files(side)),)))?;
    tree.func_wrap("read", |mut store, (side, path): (_, String)| {
        Ok((shown(&mut store).and_then(|it| it.read(side, &path)),))
    })?;
    linker.instance(&name("crash"))?.func_wrap("explain", |mut store, (message,)| {
        of(&mut store).last_words = Some(message);
        Ok(())
    })?;
    linker.instance(&name("http"))?.func_wrap_async("send", |mut store, (request,)| {
        Box::new(async move { Ok((of(&mut store).send(request).await,)) })
    })?;
    linker.instance(&name("model"))?.func_wrap_async("complete", |mut store, (prompt,)| {
        Box::new(async move { Ok((of(&mut store).complete(prompt).await,)) })
    })
}
