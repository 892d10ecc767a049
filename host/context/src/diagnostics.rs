//! Asks an installed language server, once, what is wrong in one file.

use std::ffi::OsString;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use ues_core::RepoPath;
use ues_core::text::clip;
use ues_syntax::Language;
use ues_workspace::Workspace;
use ues_workspace::process::{self, Cancelled, Confinement, Supervisor};
use url::Url;

const PATIENCE: Duration = Duration::from_secs(20);
/// Some servers say first that all is well, and then what they found.
const AFTERTHOUGHT: Duration = Duration::from_millis(800);
const MAX_ITEMS: usize = 40;
const MAX_MESSAGE_BYTES: u64 = 16 << 20;

/// The servers for each language's tag, best first.
const SERVERS: [(&[&str], &[&str]); 7] = [
    (&["python"], &["pyright-langserver", "--stdio"]),
    (&["python"], &["basedpyright-langserver", "--stdio"]),
    (&["python"], &["pylsp"]),
    (&["javascript", "typescript"], &["typescript-language-server", "--stdio"]),
    (&["go"], &["gopls"]),
    (&["rust"], &["rust-analyzer"]),
    (&["c", "cpp"], &["clangd"]),
];

pub struct Diagnostic {
    /// Counted from one.
    pub line: u64,
    pub is_error: bool,
    pub message: String,
}

struct Server {
    stdin: ChildStdin,
    stdout: BufReader<ChildStdout>,
}

impl Server {
    async fn send(&mut self, mut message: Value) -> Result<()> {
        message["jsonrpc"] = "2.0".into();
        let body = message.to_string();
        Ok(self.stdin.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes()).await?)
    }

    /// The next message that is not a request. Those are answered with nothing.
    async fn next(&mut self) -> Result<Value> {
        loop {
            let (mut length, mut body) = (0, Vec::new());
            loop {
                let mut header = String::new();
                if (&mut self.stdout).take(1000).read_line(&mut header).await? == 0 {
                    bail!("it stopped");
                }
                match header.split_once(':') {
                    Some((name, value)) if name.eq_ignore_ascii_case("content-length") => {
                        length = value.trim().parse()?
                    }
                    _ if header.trim().is_empty() => break,
                    _ => {}
                }
            }
            (&mut self.stdout).take(MAX_MESSAGE_BYTES.min(length)).read_to_end(&mut body).await?;
            let message: Value = serde_json::from_slice(&body)?;
            if message.get("id").is_none() || message.get("method").is_none() {
                return Ok(message);
            }
            let nothing = message["params"]["items"].as_array().map(|items| vec![Value::Null; items.len()]);
            self.send(json!({"id": message["id"], "result": nothing})).await?;
        }
    }

    async fn published(&mut self, file: &Path) -> Result<Vec<Diagnostic>> {
        loop {
            let Value::Object(mut message) = self.next().await? else { continue };
            let params = message.remove("params").unwrap_or_default();
            let is_ours = params["uri"]
                .as_str()
                .and_then(|uri| Url::parse(uri).ok()?.to_file_path().ok())
                .is_some_and(|it| it == file);
            let Some(items) = params["diagnostics"].as_array().filter(|_| is_ours) else { continue };
            let read = |item: &Value| Diagnostic {
                line: item["range"]["start"]["line"].as_u64().unwrap_or(0).saturating_add(1),
                is_error: item["severity"].as_u64().unwrap_or(1) == 1,
                message: clip(&item["message"].as_str().unwrap_or_default().replace(char::is_whitespace, " "), 300),
            };
            return Ok(items
                .iter()
                .filter(|item| item["severity"].as_u64().unwrap_or(1) <= 2)
                .take(MAX_ITEMS)
                .map(read)
                .collect());
        }
    }

    async fn ask(&mut self, root: &Path, file: &Path, language: &str, text: &str) -> Result<Vec<Diagnostic>> {
        let uri =
            |path: &Path| Url::from_file_path(path).map(String::from).map_err(|()| anyhow!("the path is not absolute"));
        let capabilities = json!({"textDocument": {"publishDiagnostics": {}}});
        let folders = json!([{"uri": uri(root)?, "name": "project"}]);
        let params = json!({"processId": null, "rootUri": uri(root)?, "workspaceFolders": folders, "capabilities": capabilities});
        self.send(json!({"id": 1, "method": "initialize", "params": params})).await?;
        while self.next().await?["id"] != 1 {}
        self.send(json!({"method": "initialized", "params": {}})).await?;
        self.send(json!({"method": "workspace/didChangeConfiguration", "params": {"settings": {}}})).await?;
        let document = json!({"uri": uri(file)?, "languageId": language, "version": 1, "text": text});
        self.send(json!({"method": "textDocument/didOpen", "params": {"textDocument": document}})).await?;
        match self.published(file).await? {
            none if none.is_empty() => {
                tokio::time::timeout(AFTERTHOUGHT, self.published(file)).await.unwrap_or(Ok(none))
            }
            found => Ok(found),
        }
    }
}

/// `None` when no server for the file's language is installed. `scratch` is the one folder that a server may write.
pub async fn diagnose(
    supervisor: &Supervisor,
    workspace: &Workspace,
    scratch: &Path,
    confinement: Option<Confinement>,
    path: &RepoPath,
    text: &str,
) -> Result<Option<Vec<Diagnostic>>> {
    let Some(language) = Language::of(path.as_str()).map(Language::tag) else { return Ok(None) };
    let mut fitting = SERVERS.iter().filter(|(languages, _)| languages.contains(&language));
    let Some((program, command)) = fitting.find_map(|(_, command)| Some((which::which(command[0]).ok()?, command)))
    else {
        return Ok(None);
    };
    let argv: Vec<OsString> = [program.into()].into_iter().chain(command[1..].iter().map(OsString::from)).collect();
    let mut launch = supervisor.command(&argv, workspace.root(), confinement)?;
    let mut child =
        launch.env("TMPDIR", scratch).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).context("it has no pipes")?;
    let (mut server, file) = (Server { stdin, stdout: BufReader::new(stdout) }, workspace.path(path));
    let found = tokio::select! {
        found = server.ask(workspace.root(), &file, language, text) => found.with_context(|| format!("{} failed", command[0])),
        () = tokio::time::sleep(PATIENCE) => Err(anyhow!("{} said nothing for {} s", command[0], PATIENCE.as_secs())),
        () = supervisor.cancelled() => Err(Cancelled.into()),
    };
    process::end(&mut child).await;
    found.map(Some)
}
