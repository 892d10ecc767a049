//! The project's server, started in a view. The user's own serves their files, and so never shows a change of ours.

use std::net::Ipv4Addr;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::IntoResponse;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tower_http::services::ServeDir;
use ues_core::text::clip_middle;
use ues_core::{Problem, RepoPath};
use ues_workspace::process::{Bridge, Ending, Loopback, Service, Supervisor};
use ues_workspace::view::Launcher;
use url::Url;

use crate::mentions::local_addresses;
use crate::{App, Serving};

/// How long after a server that has no page another of the same command may still come up.
const SECOND_SERVER: Duration = Duration::from_secs(8);

enum Server {
    Reused,
    Process(Box<Service>),
    Files(JoinHandle<std::io::Result<()>>),
}

pub struct Site {
    pub url: Url,
    server: Server,
    _bridges: Vec<Bridge>,
}

fn down(message: String) -> Problem {
    Problem::new("service-down", message, "set `start` and `url` under [browser] in .ues.toml")
}

fn port_of(url: &Url) -> u16 {
    url.port_or_known_default().unwrap_or(80)
}

/// The address of a server on `loopback` that holds for the host, for a browser and for commands alike.
fn published(url: &Url, loopback: &Loopback) -> Result<(Url, Vec<Bridge>)> {
    let (bridges, port) = loopback.publish(port_of(url))?;
    Ok((with_port(url, Some(port)), bridges))
}

/// Whether it answers with a page, as the API beside an app does not.
async fn serves_page(url: &Url) -> bool {
    let client = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
    let Ok(client) = client.tls_certs_only([]).timeout(Duration::from_secs(20)).build() else { return false };
    client.get(url.as_str()).header("accept", "text/html").send().await.is_ok_and(|it| {
        let is_html = it.headers().get("content-type").is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
        it.status().is_redirection() || is_html && it.status() != StatusCode::NOT_FOUND
    })
}

async fn free_port() -> Result<(TcpListener, Url)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let url = Url::parse(&format!("http://{}/", listener.local_addr()?))?;
    Ok((listener, url))
}

fn with_port(url: &Url, port: Option<u16>) -> Url {
    let mut moved = url.clone();
    let _ = moved.set_port(port);
    moved
}

async fn serve_files(folder: &Path, loopback: &Loopback) -> Result<Site> {
    // `.git` and `.env` are no part of a site.
    let without_dotfiles = async |request: Request, next: Next| {
        let path = request
            .uri()
            .path()
            .to_lowercase()
            .replace("%2e", ".")
            .replace("%2f", "/")
            .replace("%5c", "/")
            .replace('\\', "/");
        if path.contains("/.") || RepoPath::new(&path).is_secret() {
            StatusCode::NOT_FOUND.into_response()
        } else {
            next.run(request).await
        }
    };
    let router =
        axum::Router::new().fallback_service(ServeDir::new(folder)).layer(middleware::from_fn(without_dotfiles));
    let (listener, url) = free_port().await?;
    let bridges = vec![loopback.let_out(port_of(&url))?];
    Ok(Site {
        url,
        server: Server::Files(tokio::spawn(axum::serve(listener, router).into_future())),
        _bridges: bridges,
    })
}

/// Where the server listens: at `offered`, or if that is only our suggestion, wherever it says. It is never the
/// one at `taken`, which was there before it.
async fn await_server(
    process: &mut Service,
    line: &str,
    (offered, taken): (&Url, Option<&Url>),
    app: &App,
    (supervisor, loopback): (&Supervisor, &Loopback),
) -> Result<(Url, Vec<Bridge>)> {
    let (started, mut first_heard, is_fixed) = (Instant::now(), None, app.is_url_fixed && taken.is_none());
    loop {
        let (ended, said) = (process.exit_code(), process.output());
        let announced =
            local_addresses(&said).filter(|url| !is_fixed && taken.is_none_or(|it| it.port() != url.port())).take(10);
        for mut url in [offered.clone()].into_iter().chain(announced) {
            if matches!(url.host_str(), Some("0.0.0.0" | "[::]")) {
                url.set_host(Some("localhost"))?;
            }
            if loopback.connect(port_of(&url)).is_err() {
                continue;
            }
            let (url, bridges) = published(&url, loopback)?;
            let has_waited = first_heard.get_or_insert_with(Instant::now).elapsed() > SECOND_SERVER;
            if is_fixed || has_waited || serves_page(&url).await {
                return Ok((url, bridges));
            }
        }
        let how = match ended {
            Some(code) => format!("exited with {code} before it listened"),
            None if started.elapsed() > app.timeout => {
                format!("was not listening at {offered} after {} s", app.timeout.as_secs())
            }
            None => {
                supervisor.pause(Duration::from_millis(50)).await?;
                continue;
            }
        };
        let in_use =
            taken.map(|url| format!(", and {url} is in use: stop that server, or have the command obey $PORT"));
        bail!(down(format!("`{line}` {how}{}\n{}", in_use.unwrap_or_default(), clip_middle(said.trim(), 3000))));
    }
}

impl Site {
    pub async fn open(app: &App, launcher: Launcher<'_>, supervisor: &Supervisor) -> Result<Self> {
        let (loopback, _) = (&launcher.enclosure.loopback(), launcher.enclosure.open_ports());
        let taken = app.url.as_ref().filter(|url| loopback.connect(port_of(url)).is_ok());
        let offered = match &app.url {
            Some(url) if taken.is_some() && app.serving == Serving::Nothing => {
                return Ok(Self { url: url.clone(), server: Server::Reused, _bridges: Vec::new() });
            }
            Some(url) if taken.is_none() => url.clone(),
            Some(url) => with_port(url, free_port().await?.1.port()),
            None => free_port().await?.1,
        };
        let line = match &app.serving {
            Serving::Command(line) => line,
            Serving::Folder(folder) => {
                let site =
                    serve_files(&launcher.view.paths().reach(&launcher.view.paths().resolve(folder)), loopback).await?;
                return Ok(Self { url: site.url.join(offered.path())?, ..site });
            }
            Serving::Nothing => {
                bail!(down(format!("connection refused at {offered}, and no command is known to start it")))
            }
        };
        let port = port_of(&offered).to_string();
        let mut process = supervisor.spawn(&(launcher.job)(line).env("PORT", port).env("BROWSER", "none"))?;
        match await_server(&mut process, line, (&offered, taken), app, (supervisor, loopback)).await {
            Ok((url, bridges)) => Ok(Self { url, server: Server::Process(process.into()), _bridges: bridges }),
            Err(error) => {
                process.end().await;
                Err(error)
            }
        }
    }

    /// Puts the app's data as its pages expect it.
    pub async fn seed(&self, app: &App, launcher: Launcher<'_>, supervisor: &Supervisor) -> Result<()> {
        let Some(line) = &app.seed else { return Ok(()) };
        let finished = supervisor.run((launcher.job)(line).env("UES_BROWSER_URL", self.url.as_str())).await?;
        let said = clip_middle(String::from_utf8_lossy(&finished.output).trim(), 3000);
        let message = format!("the seed `{line}` exited with {}\n{said}", finished.ending.code());
        ensure!(finished.ending == Ending::Exited(0), down(message));
        Ok(())
    }

    pub async fn close(self) {
        match self.server {
            Server::Reused => {}
            Server::Process(process) => process.end().await,
            Server::Files(task) => task.abort(),
        }
    }
}
