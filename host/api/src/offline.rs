//! `ues sandbox capability` and `ues sandbox exec`: a check without a network.

use std::time::Duration;

use anyhow::{Result, bail};
use serde::Serialize;
use ues_core::Problem;
use ues_solve::Environment;
use ues_workspace::Workspace;
use ues_workspace::process::offline::Engine;
use ues_workspace::process::{Ending, Job};

#[derive(Serialize)]
pub struct Probe {
    pub engine: Engine,
    pub available: bool,
    pub reason: Option<String>,
}

#[derive(Serialize)]
pub struct Capability {
    pub available: bool,
    /// The first that works.
    pub engine: Option<Engine>,
    pub engines: Vec<Probe>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Execution {
    engine: Engine,
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
    duration_ms: u128,
    pub timed_out: bool,
}

pub fn capability(engines: &[Engine]) -> Capability {
    let probe = |engine: &Engine| {
        let reason = engine.probe().err();
        Probe { engine: *engine, available: reason.is_none(), reason }
    };
    let engines: Vec<Probe> = engines.iter().map(probe).collect();
    let engine = engines.iter().find(|probe| probe.available).map(|probe| probe.engine);
    Capability { available: engine.is_some(), engine, engines }
}

pub async fn exec(
    environment: &Environment,
    workspace: &Workspace,
    engine: Option<Engine>,
    image: Option<&str>,
    timeout: Duration,
    argv: &[String],
) -> Result<Execution> {
    let candidates = match (engine, image) {
        (Some(Engine::Docker | Engine::Podman), None) => bail!(Problem::new(
            "no-image",
            "a container needs an image",
            "pass --image, or leave out --engine to use bubblewrap"
        )),
        (Some(Engine::Bubblewrap), Some(_)) => bail!(Problem::new(
            "no-image",
            "bubblewrap runs this machine's own programs, and takes no image",
            "leave out --image or --engine"
        )),
        (Some(engine), _) => vec![engine],
        (None, Some(_)) => vec![Engine::Docker, Engine::Podman],
        (None, None) => vec![Engine::Bubblewrap],
    };
    let capability = capability(&candidates);
    let Some(engine) = capability.engine else {
        let reasons: Vec<String> = capability.engines.into_iter().filter_map(|probe| probe.reason).collect();
        bail!(Problem::new(
            "no-engine",
            format!("no sandbox engine works: {}", reasons.join("; ")),
            "install bubblewrap, or start Docker or Podman and pass --image"
        ));
    };
    let name = format!("ues-{}", ues_ledger::TraceId::generate()?);
    let argv = [vec![engine.program().into()], engine.args(workspace, image.unwrap_or_default(), &name, argv)].concat();
    let finished = environment
        .supervisor
        .run(Job { split_streams: true, ..Job::new(argv, workspace.root().to_owned(), timeout) })
        .await;
    if !finished.as_ref().is_ok_and(|finished| matches!(finished.ending, Ending::Exited(_))) {
        engine.remove(&name);
    }
    let finished = finished?;
    let [stdout, stderr] =
        [&finished.output, &finished.errors].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    Ok(Execution {
        engine,
        status: finished.ending.code(),
        stdout,
        stderr,
        duration_ms: finished.duration.as_millis(),
        timed_out: finished.ending == Ending::TimedOut,
    })
}
