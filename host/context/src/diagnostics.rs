//! Asks an installed language server, once, what is wrong in one file.

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use async_lsp::lsp_types::notification::PublishDiagnostics;
use async_lsp::lsp_types::request::WorkspaceConfiguration;
use async_lsp::lsp_types::{self as lsp, DiagnosticSeverity, Url};
use async_lsp::router::Router;
use async_lsp::{LanguageServer, MainLoop, ServerSocket};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};
use ues_core::RepoPath;
use ues_core::text::clip;
use ues_lang::Language;
use ues_workspace::process::{self, Cancelled, Job, Supervisor};

/// Limit: Models | A language server's answer | {seconds} | A tool error
const PATIENCE: Duration = Duration::from_secs(20);
/// Some servers say first that all is well, and then what they found.
const AFTERTHOUGHT: Duration = Duration::from_millis(800);
const MAX_ITEMS: usize = 40;

pub struct Diagnostic {
    /// Counted from one.
    pub line: u64,
    pub is_error: bool,
    pub message: String,
}

impl Diagnostic {
    /// `None` for a mere hint.
    fn of(found: &lsp::Diagnostic) -> Option<Self> {
        let severity = found.severity.unwrap_or(DiagnosticSeverity::ERROR);
        (severity <= DiagnosticSeverity::WARNING).then(|| Self {
            line: u64::from(found.range.start.line) + 1,
            is_error: severity == DiagnosticSeverity::ERROR,
            message: clip(&found.message.replace(char::is_whitespace, " "), 300),
        })
    }
}

async fn ask(
    mut server: ServerSocket,
    root: Url,
    text_document: lsp::TextDocumentItem,
    mut published: UnboundedReceiver<Vec<Diagnostic>>,
) -> Result<Vec<Diagnostic>> {
    let documents =
        lsp::TextDocumentClientCapabilities { publish_diagnostics: Some(Default::default()), ..Default::default() };
    // Some servers know only the older way to name the project.
    #[allow(deprecated)]
    let params = lsp::InitializeParams {
        root_uri: Some(root.clone()),
        workspace_folders: Some(vec![lsp::WorkspaceFolder { uri: root, name: "project".into() }]),
        capabilities: lsp::ClientCapabilities { text_document: Some(documents), ..Default::default() },
        ..Default::default()
    };
    server.initialize(params).await?;
    server.initialized(lsp::InitializedParams {})?;
    server.did_change_configuration(lsp::DidChangeConfigurationParams { settings: serde_json::json!({}) })?;
    server.did_open(lsp::DidOpenTextDocumentParams { text_document })?;
    match published.recv().await.context("it stopped")? {
        none if none.is_empty() => {
            Ok(tokio::time::timeout(AFTERTHOUGHT, published.recv()).await.ok().flatten().unwrap_or(none))
        }
        found => Ok(found),
    }
}

/// `None` when no server for the file's language is installed. `admit` puts a job in `root` into a view.
pub async fn diagnose(
    supervisor: &Supervisor,
    root: &Path,
    admit: &dyn Fn(Job) -> Job,
    path: &RepoPath,
    text: &str,
) -> Result<Option<Vec<Diagnostic>>> {
    let Some(language) = Language::of(path.as_str()) else { return Ok(None) };
    let Some(command) = language.servers().iter().find(|command| which::which(command[0]).is_ok()) else {
        return Ok(None);
    };
    let job = admit(Job::new(command.iter().map(OsString::from).collect(), root.to_owned(), PATIENCE));
    let uri = |path: &Path| Url::from_file_path(path).map_err(|()| anyhow!("the path is not absolute"));
    let (root, file) = (uri(&job.dir)?, path.under(&job.dir));
    let document =
        lsp::TextDocumentItem::new(uri(&file)?, language.protocol_id(path.extension()).into(), 1, text.into());

    let (publish, published) = unbounded_channel();
    let (client, server) = MainLoop::new_client(|_| {
        let mut router = Router::new(());
        router
            .notification::<PublishDiagnostics>(move |(), said| {
                if said.uri.to_file_path().is_ok_and(|it| it == file) {
                    let _ = publish.send(said.diagnostics.iter().filter_map(Diagnostic::of).take(MAX_ITEMS).collect());
                }
                ControlFlow::Continue(())
            })
            .request::<WorkspaceConfiguration, _>(
                |(), asked| async move { Ok(vec![Default::default(); asked.items.len()]) },
            )
            .unhandled_request(|(), _| async { Ok(Default::default()) })
            .unhandled_notification(|(), _| ControlFlow::Continue(()));
        router
    });
    let mut child =
        supervisor.unattended(&job)?.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).context("it has no pipes")?;
    let found = tokio::select! {
        found = ask(server, root, document, published) => found.with_context(|| format!("{} failed", command[0])),
        _ = client.run_buffered(stdout.compat(), stdin.compat_write()) => Err(anyhow!("{} failed: it stopped", command[0])),
        () = tokio::time::sleep(PATIENCE) => Err(anyhow!("{} said nothing for {} s", command[0], PATIENCE.as_secs())),
        () = supervisor.cancelled() => Err(Cancelled.into()),
    };
    process::end(&mut child).await;
    found.map(Some)
}
