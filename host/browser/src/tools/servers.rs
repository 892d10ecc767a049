//! The browser servers in Pi's `mcp.json`, and a connection to one.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::Stdio;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::{Captures, Regex};
use rmcp::service::RunningService;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceExt};
use serde::Deserialize;
use tokio::process::Child;
use ues_workspace::enclosure::is_credential;
use ues_workspace::files;
use ues_workspace::process::{self, Loopback, Supervisor};

const SIGNS: [&str; 4] = ["playwright", "browser", "puppeteer", "chrome"];
/// With one of these, the user has said which browser or profile the server is to use.
const OWN_BROWSER: [&str; 6] =
    ["--browser", "--executable-path", "--cdp-endpoint", "--extension", "--config", "--user-data-dir"];

static VARIABLE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\$\{(\w+)\}").ok());

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Entry {
    #[serde(skip)]
    pub name: String,
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    url: Option<String>,
    enabled: Option<bool>,
}

/// What a server is started with.
pub struct Setting<'a> {
    pub supervisor: &'a Supervisor,
    /// Where it runs and leaves its files, outside the project.
    pub scratch: &'a Path,
    pub browser: &'a Path,
    pub loopback: Loopback,
    pub login_file: Option<&'a Path>,
}

pub struct Client {
    pub peer: RunningService<RoleClient, ()>,
    process: Option<Child>,
}

fn expanded(written: &str) -> OsString {
    let value = |found: &Captures| std::env::var(&found[1]).unwrap_or_default();
    let text = VARIABLE.as_ref().map_or(written.into(), |it| it.replace_all(written, value));
    text.strip_prefix("~/")
        .and_then(|rest| Some(std::env::home_dir()?.join(rest).into()))
        .unwrap_or(text.as_ref().into())
}

/// The enabled servers that look like a browser's. With `or_all`, every server where none does.
pub fn servers(file: &Path, or_all: bool) -> Vec<Entry> {
    let whole = files::read_text(file, 1 << 20).ok().and_then(|it| serde_json::from_str::<serde_json::Value>(&it).ok());
    let entries = whole.iter().filter_map(|it| it["mcpServers"].as_object()).flatten();
    let entries = entries.filter_map(|(name, it)| Some(Entry { name: name.clone(), ..Entry::deserialize(it).ok()? }));
    let (browsers, others): (Vec<_>, _) = entries.filter(|it| it.enabled != Some(false)).partition(|it| {
        let words = format!("{} {:?} {:?}", it.name, it.command, it.args).to_lowercase();
        SIGNS.iter().any(|sign| words.contains(sign))
    });
    if browsers.is_empty() && or_all { others } else { browsers }
}

impl Entry {
    pub async fn connect(&self, setting: &Setting<'_>) -> Result<Client> {
        let Some(program) = &self.command else {
            let url = self.url.as_deref().context("it has neither a command nor a url")?;
            // Plain HTTP has to work on a machine that has no certificates.
            let client =
                reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).pool_max_idle_per_host(0);
            let client = if url.starts_with("http:") { client.tls_certs_only([]) } else { client }.build()?;
            let transport =
                StreamableHttpClientTransport::with_client(client, StreamableHttpClientTransportConfig::with_uri(url));
            return Ok(Client { peer: ().serve(transport).await?, process: None });
        };
        let argv: Vec<OsString> = [program].into_iter().chain(&self.args).map(|it| expanded(it)).collect();
        let mut command = setting.supervisor.command(&argv, setting.scratch)?;
        for (name, _) in std::env::vars_os().filter(|(name, value)| is_credential(&name.to_string_lossy(), value)) {
            command.env_remove(name);
        }
        command.env("PLAYWRIGHT_MCP_HEADLESS", "true");
        if !self.args.iter().any(|arg| OWN_BROWSER.iter().any(|flag| arg.starts_with(flag))) {
            // The server may have to fetch itself, and only its browser runs the project's code.
            let browser = setting.loopback.wrap(setting.supervisor, setting.browser, setting.scratch)?;
            // An empty profile, so that a model never holds the user's own logins.
            command.env("PLAYWRIGHT_MCP_ISOLATED", "true").env("PLAYWRIGHT_MCP_EXECUTABLE_PATH", browser);
            command.envs(setting.login_file.map(|file| ("PLAYWRIGHT_MCP_STORAGE_STATE", file)));
            command.envs(process::is_root().then_some(("PLAYWRIGHT_MCP_SANDBOX", "false")));
        }
        command.envs(self.env.iter().map(|(name, value)| (name, expanded(value))));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let pipes = process.stdout.take().zip(process.stdin.take()).context("it has no pipes")?;
        Ok(Client { peer: ().serve(pipes).await?, process: Some(process) })
    }
}

impl Client {
    pub async fn close(self) {
        if let Some(mut process) = self.process {
            process::end(&mut process).await;
        }
        let _ = self.peer.cancel().await;
    }
}
