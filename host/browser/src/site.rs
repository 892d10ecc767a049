//! The project's server: one that is already running is used and left alone, and any other is started and stopped.

use std::net::Ipv4Addr;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::IntoResponse;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tower_http::services::ServeDir;
use ues_core::Problem;
use ues_core::text::clip_middle;
use ues_workspace::process::{Ending, Job, Service, Supervisor};
use url::Url;

use crate::mentions::local_addresses;
use crate::{App, Serving};

/// Makes a shell line into a job that is confined as the project's checks are.
pub type Jobs<'a> = &'a dyn Fn(&str) -> Job;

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
}

fn down(message: String) -> Problem {
    Problem::new("service-down", message, "set `start` and `url` under [browser] in .ues.toml, or start the server")
}

pub(crate) async fn is_listening(url: &Url) -> bool {
    // Browsers send every name under `.localhost` to this machine, and resolvers may not.
    let host = url.domain().map_or(url.host_str().unwrap_or_default(), |_| "localhost");
    let connecting = TcpStream::connect(format!("{host}:{}", url.port_or_known_default().unwrap_or(80)));
    tokio::time::timeout(Duration::from_secs(1), connecting).await.is_ok_and(|it| it.is_ok())
}

/// Whether it answers with a page, as the API beside an app does not.
async fn serves_page(url: &Url) -> bool {
    let client = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
    let Ok(client) = client.timeout(Duration::from_secs(20)).build() else { return false };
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

async fn serve_files(folder: &Path) -> Result<Site> {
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
        if path.contains("/.") { StatusCode::NOT_FOUND.into_response() } else { next.run(request).await }
    };
    let router =
        axum::Router::new().fallback_service(ServeDir::new(folder)).layer(middleware::from_fn(without_dotfiles));
    let (listener, url) = free_port().await?;
    Ok(Site { url, server: Server::Files(tokio::spawn(axum::serve(listener, router).into_future())) })
}

/// Where the server listens: at `offered`, or if that is only our suggestion, wherever it says.
async fn await_server(
    process: &mut Service,
    line: &str,
    offered: &Url,
    app: &App,
    supervisor: &Supervisor,
) -> Result<Url> {
    let (started, mut first_heard) = (Instant::now(), None);
    loop {
        let (ended, said) = (process.exit_code(), process.output());
        let announced = local_addresses(&said).filter(|_| !app.is_url_fixed).take(10);
        for mut url in [offered.clone()].into_iter().chain(announced) {
            if matches!(url.host_str(), Some("0.0.0.0" | "[::]")) {
                url.set_host(Some("localhost"))?;
            }
            if !is_listening(&url).await {
                continue;
            }
            let has_waited = first_heard.get_or_insert_with(Instant::now).elapsed() > SECOND_SERVER;
            if app.is_url_fixed || has_waited || serves_page(&url).await {
                return Ok(url);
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
        bail!(down(format!("`{line}` {how}\n{}", clip_middle(said.trim(), 3000))));
    }
}

impl Site {
    pub async fn open(app: &App, jobs: Jobs<'_>, supervisor: &Supervisor) -> Result<Self> {
        if let Some(url) = &app.url
            && is_listening(url).await
        {
            return Ok(Self { url: url.clone(), server: Server::Reused });
        }
        let offered = match &app.url {
            Some(url) => url.clone(),
            None => free_port().await?.1,
        };
        let line = match &app.serving {
            Serving::Command(line) => line,
            Serving::Folder(folder) => {
                let site = serve_files(folder).await?;
                return Ok(Self { url: site.url.join(offered.path())?, ..site });
            }
            Serving::Nothing => {
                bail!(down(format!("connection refused at {offered}, and no command is known to start it")))
            }
        };
        let port = offered.port_or_known_default().unwrap_or(80).to_string();
        let mut process = supervisor.spawn(&jobs(line).env("PORT", port).env("BROWSER", "none"))?;
        match await_server(&mut process, line, &offered, app, supervisor).await {
            Ok(url) => Ok(Self { url, server: Server::Process(process.into()) }),
            Err(error) => {
                process.end().await;
                Err(error)
            }
        }
    }

    pub fn is_reused(&self) -> bool {
        matches!(self.server, Server::Reused)
    }

    /// Puts the app's data as its pages expect it.
    pub async fn seed(&self, app: &App, jobs: Jobs<'_>, supervisor: &Supervisor) -> Result<()> {
        let Some(line) = &app.seed else { return Ok(()) };
        let finished = supervisor.run(jobs(line).env("UES_BROWSER_URL", self.url.as_str())).await?;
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
