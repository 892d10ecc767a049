//! Serves the page on loopback, to whoever has the address that it printed.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::extract::{Form, Path, Query, Request, State};
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get, post};
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, watch};
use ues_api::work::Item;
use ues_api::{Environment, history};
use ues_core::{Digest, Problem};
use ues_ledger::EvidenceStore;
use ues_workspace::Workspace;

use crate::answers::{self, Answer, Queue};
use crate::overview::{Overview, Window};
use crate::{Platform, page};

const PROBE_EVERY: Duration = Duration::from_secs(30);
const HEADERS: [(HeaderName, &str); 4] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_FRAME_OPTIONS, "DENY"),
    // With no referrer at all, a browser would send no Origin either.
    (header::REFERRER_POLICY, "same-origin"),
];

pub struct Server {
    listener: TcpListener,
    port: u16,
    /// It is in the path, since a cookie would also go to every other port of this machine.
    token: String,
}

struct App {
    workspace: Workspace,
    platform: watch::Receiver<Platform>,
    runs: usize,
    hosts: [String; 2],
    token: String,
    answers: Queue,
}

type Shared = State<Arc<App>>;

#[derive(Deserialize)]
struct Paging {
    before: Option<String>,
}

#[derive(Deserialize)]
struct Unblock {
    slug: String,
    text: String,
}

#[derive(Deserialize)]
struct Named {
    id: String,
}

impl App {
    fn refusal(&self, request: &Request) -> Option<&'static str> {
        let said = |name| request.headers().get(name).map(|it: &HeaderValue| it.to_str().unwrap_or_default());
        let (host, origin) = (said(header::HOST).unwrap_or_default(), said(header::ORIGIN));
        let token = request.uri().path().split('/').nth(1).unwrap_or_default();
        match () {
            () if !self.hosts.iter().any(|own| own == host) => Some("This page is served only to localhost."),
            () if origin.map_or(request.method() != Method::GET, |it| it != format!("http://{host}")) => {
                Some("Requests from another site are refused.")
            }
            // Hashed, so that the time of the comparison tells nothing of the token.
            () if Digest::of(token) != Digest::of(&self.token) => {
                Some("Open the address that `ues dashboard --serve` printed.")
            }
            () => None,
        }
    }

    fn overview(&self, paging: Paging) -> Result<Overview> {
        let window = Window { runs: self.runs, before: paging.before.map(|id| id.parse()).transpose()? };
        let platform = self.platform.borrow().clone();
        Overview::gather(&self.workspace, platform, window)
    }
}

async fn guard(State(app): Shared, request: Request, next: Next) -> Response {
    let mut response = match app.refusal(&request) {
        Some(why) => (StatusCode::FORBIDDEN, why).into_response(),
        None => next.run(request).await,
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// Does work that reads files, off the server's thread. An error goes out as plain text.
async fn answer<T: IntoResponse + Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Response {
    match tokio::task::spawn_blocking(work).await.map_err(Into::into).flatten() {
        Ok(done) => done.into_response(),
        Err(error) if error.is::<Problem>() => (StatusCode::CONFLICT, Problem::explain(&error)).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, Problem::explain(&error)).into_response(),
    }
}

async fn index(State(app): Shared, Query(paging): Query<Paging>) -> Response {
    answer(move || Ok(Html(page::render(&app.overview(paging)?, &page::Evidence::Served)))).await
}

async fn data(State(app): Shared, Query(paging): Query<Paging>) -> Response {
    answer(move || Ok(([(header::CONTENT_TYPE, "application/json")], serde_json::to_vec(&app.overview(paging)?)?)))
        .await
}

async fn evidence(State(app): Shared, Path(name): Path<String>) -> Response {
    answer(move || {
        let bytes = EvidenceStore::new(&app.workspace).get(name.parse()?)?;
        Ok(match bytes.starts_with(b"\x89PNG") {
            true => ([(header::CONTENT_TYPE, "image/png")], bytes).into_response(),
            false => ues_workspace::secrets::redact(&String::from_utf8_lossy(&bytes)).into_owned().into_response(),
        })
    })
    .await
}

async fn unblock(State(app): Shared, Form(Unblock { slug, text }): Form<Unblock>) -> Response {
    answer(move || {
        let item = Item::open(&app.workspace, slug.parse()?)?;
        // A form changes a text's line endings, so the blocker is named by its hash.
        let blockers = item.look()?.standing.blockers.into_iter().map(|it| it.text);
        let known = blockers.into_iter().find(|it| Digest::of(it).to_string() == text);
        item.unblock(Some(&known.unwrap_or(text))).map(|_| Redirect::to("./#work"))
    })
    .await
}

async fn accept(State(app): Shared, Form(Named { id }): Form<Named>) -> Response {
    answer(move || ues_eval::learn::accept(&app.workspace, &id).map(|_| Redirect::to("./#learning"))).await
}

async fn settle(State(app): Shared, Form(given): Form<Answer>) -> Response {
    let settled = answers::submit(&app.answers, given).await;
    answer(move || settled.map(|()| Redirect::to("./#runs"))).await
}

/// A route that does `action` to the run that a form names.
fn deciding(action: fn(&Workspace, Option<&str>) -> Result<()>) -> MethodRouter<Arc<App>> {
    post(async move |State(app): Shared, Form(Named { id }): Form<Named>| {
        answer(move || action(&app.workspace, Some(&id)).map(|()| Redirect::to("./#runs"))).await
    })
}

impl Server {
    pub async fn bind(port: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(|error| {
            Problem::new(
                "port-taken",
                format!("port {port} cannot be used: {error}"),
                "pass another --port, or 0 for any",
            )
        })?;
        Ok(Self { port: listener.local_addr()?.port(), listener, token: ues_ledger::new_secret()? })
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    /// Until it is interrupted.
    pub async fn run(self, environment: &Environment, workspace: Workspace, runs: usize) -> Result<()> {
        let (probed, platform) = watch::channel(Platform::probe(environment, &workspace).await);
        let (hosts, at) =
            (["127.0.0.1", "localhost"].map(|it| format!("{it}:{}", self.port)), format!("/{}", self.token));
        let (answers, given) = mpsc::unbounded_channel();
        let app = Arc::new(App { workspace: workspace.clone(), platform, runs, hosts, token: self.token, answers });
        let home = Redirect::to(&format!("{at}/"));
        let router = Router::new()
            .route(&at, get(async || home))
            .route(&format!("{at}/"), get(index))
            .route(&format!("{at}/data.json"), get(data))
            .route(&format!("{at}/evidence/{{name}}"), get(evidence))
            .route(&format!("{at}/unblock"), post(unblock))
            .route(&format!("{at}/accept"), post(accept))
            .route(&format!("{at}/answer"), post(settle))
            .route(&format!("{at}/commit"), deciding(|at, run| history::commit(at, run, None).map(drop)))
            .route(&format!("{at}/undo"), deciding(|at, run| history::undo(at, run).map(drop)))
            .route(&format!("{at}/apply"), deciding(|at, run| history::apply(at, run).map(drop)))
            .layer(middleware::from_fn_with_state(Arc::clone(&app), guard))
            .with_state(app);
        let probing = async {
            while environment.supervisor.pause(PROBE_EVERY).await.is_ok() {
                probed.send_replace(Platform::probe(environment, &workspace).await);
            }
        };
        tokio::select! {
            served = axum::serve(self.listener, router).into_future() => Ok(served?),
            _ = async { tokio::join!(probing, answers::settle(environment, &workspace, given)) } => Ok(()),
        }
    }
}
