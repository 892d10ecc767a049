//! Finds a Chromium, starts it with an empty profile, and ends it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use chromiumoxide::Connection;
use chromiumoxide::types::CdpJsonEventMessage;
use tempfile::TempDir;
use ues_core::Problem;
use ues_core::text::clip_middle;
use ues_workspace::enclosure::{Enclosure, Errand};
use ues_workspace::process::{self, Bridge, Job, Loopback, Service, Supervisor};
use url::Url;

const NAMES: [&str; 8] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    "msedge",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
];
/// Below Windows' folders for programs.
const INSTALLED: [&str; 2] = ["Google/Chrome/Application/chrome.exe", "Microsoft/Edge/Application/msedge.exe"];
const FLAGS: &str = "--headless --remote-debugging-port=0 --disable-gpu --disable-quic --no-first-run --mute-audio \
    --disable-background-networking --disable-component-update --disable-sync --disable-extensions --disable-breakpad \
    --hide-scrollbars --password-store=basic --use-mock-keychain --force-color-profile=srgb --no-startup-window";
/// Holds where the system cannot give the browser a network of its own.
const OFFLINE: &str =
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE *.localhost, EXCLUDE 127.0.0.1, EXCLUDE ::1";
/// Limit: Web pages | Chromium's start | {seconds} | Fails
const STARTING: Duration = Duration::from_secs(60);
const HINT: &str =
    "install Chromium or Chrome, or name one in UES_BROWSER or as `program` under [browser] in config.toml";

/// The one in `UES_BROWSER`, or else the one that the user's config names, or else one on PATH.
pub fn find(configured: Option<&Path>) -> Result<PathBuf> {
    let named = std::env::var_os("UES_BROWSER").filter(|it| !it.is_empty()).map(PathBuf::from);
    let folders = ["ProgramFiles", "ProgramFiles(x86)", "LocalAppData"].into_iter().filter_map(std::env::var_os);
    let installed = folders.flat_map(|folder| INSTALLED.map(|program| Path::new(&folder).join(program)));
    let (found, message) = match named.as_deref().or(configured) {
        Some(named) => (which::which(named).ok(), format!("the browser {} is not a program", named.display())),
        None => (
            NAMES.map(PathBuf::from).into_iter().chain(installed).find_map(|name| which::which(name).ok()),
            "no Chromium is on PATH".into(),
        ),
    };
    Ok(std::path::absolute(found.ok_or(Problem::new("no-browser", message, HINT))?)?)
}

pub struct Chromium {
    pub(crate) connection: Connection<CdpJsonEventMessage>,
    pub(crate) supervisor: Supervisor,
    process: Service,
    _bridges: Vec<Bridge>,
    _profile: TempDir,
}

async fn connect(
    process: &mut Service,
    supervisor: &Supervisor,
    loopback: &Loopback,
) -> Result<(Connection<CdpJsonEventMessage>, Vec<Bridge>)> {
    let started = Instant::now();
    loop {
        let said = process.output();
        if let Some((address, _)) = said.split_once("DevTools listening on ").and_then(|(_, it)| it.split_once('\n')) {
            let mut address = Url::parse(address.trim())?;
            let (bridges, port) = loopback.publish(address.port().unwrap_or_default())?;
            let _ = address.set_port(Some(port));
            return Ok((Connection::connect(address.as_str()).await?, bridges));
        }
        if process.exit_code().is_some() || started.elapsed() > STARTING {
            let message = format!("the browser did not start: {}", clip_middle(process.output().trim(), 600));
            bail!(Problem::new("no-browser", message, HINT));
        }
        supervisor.pause(Duration::from_millis(20)).await?;
    }
}

impl Chromium {
    /// A project's pages are its code too, so for those it gets only the network and the variables of `enclosure`.
    pub async fn launch(program: &Path, supervisor: &Supervisor, enclosure: Option<&Enclosure>) -> Result<Self> {
        let profile = tempfile::Builder::new().prefix("ues-browser-").tempdir()?;
        let mut argv = vec![program.into(), format!("--user-data-dir={}", profile.path().display()).into()];
        // Chromium refuses to start its sandbox as root.
        argv.extend(FLAGS.split(' ').chain(process::is_root().then_some("--no-sandbox")).map(OsString::from));
        argv.extend(enclosure.filter(|it| !it.is_online()).map(|_| OFFLINE.into()));
        let loopback = enclosure.map(Enclosure::loopback).unwrap_or_default();
        let mut job = loopback
            .admit(Job::new(argv, profile.path().into(), STARTING), true)
            .env("XDG_CONFIG_HOME", profile.path());
        job.only_variables = enclosure.map(|it| it.variables(Errand::Work));
        let mut process = supervisor.spawn(&job.temp(profile.path()))?;
        match connect(&mut process, supervisor, &loopback).await {
            Ok((connection, bridges)) => {
                Ok(Self { connection, supervisor: supervisor.clone(), process, _bridges: bridges, _profile: profile })
            }
            Err(error) => {
                process.end().await;
                Err(error)
            }
        }
    }

    /// Waits until all its processes are gone.
    pub async fn close(self) {
        self.process.end().await;
    }
}
