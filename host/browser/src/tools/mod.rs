//! A model's browser tools. They are those of the user's MCP server, and the host makes each call.

mod choice;
mod health;
mod servers;

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rmcp::model::{CallToolRequestParams, Tool};
use serde_json::{Map, Value, json};
pub use servers::Setting;
use ues_core::text::{clip, clip_middle};
use ues_workspace::process::Cancelled;
use ues_workspace::setting;
use url::Url;

use self::choice::model_name;
use self::health::Health;
use self::servers::{Client, Entry};
use crate::app::is_local;
use crate::{Concerns, untrusted, web_address};

/// Limit: Web pages | A call of a browser tool over MCP | {seconds} | Fails
const PATIENCE: Duration = Duration::from_secs(90);
const TRIES: u32 = 3;
/// With this argument, a tool would write a file instead of answering.
const FILE_ARGUMENT: &str = "filename";

struct Server {
    entry: Entry,
    /// `None` until it has been asked, and empty if it could not be.
    tools: Option<Vec<Tool>>,
    client: Option<Client>,
    health: HashMap<String, Health>,
}

/// A tool as a model is told of it.
pub struct Offer {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

pub struct Toolbox(Vec<Server>);

async fn patiently<T>(setting: &Setting<'_>, work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::select! {
        done = tokio::time::timeout(PATIENCE, work) => done.context("it timed out")?,
        () = setting.supervisor.cancelled() => bail!(Cancelled),
    }
}

/// Where in the app an address leads. A model knows neither the app's port, nor may it go anywhere else.
fn within(site: &Url, written: &str) -> Result<Url> {
    let url = match web_address(written).ok().filter(|_| written.contains(':') && !written.starts_with('/')) {
        Some(url) if is_local(&url) => site.join(&url[url::Position::BeforePath..])?,
        _ => site.join(written)?,
    };
    ensure!(url.origin() == site.origin(), "only the project's own pages can be opened: give a path, such as /");
    Ok(url)
}

impl Server {
    async fn client(&mut self, setting: &Setting<'_>) -> Result<&Client> {
        let client = match self.client.take() {
            Some(client) => client,
            None => self.entry.connect(setting).await?,
        };
        Ok(self.client.insert(client))
    }

    fn healthy(&self, name: &str) -> Option<&Tool> {
        let is_resting = self.health.get(name).is_some_and(|it| it.is_resting(Instant::now()));
        self.tools.iter().flatten().find(|tool| model_name(&tool.name) == name && !is_resting)
    }

    async fn disconnect(&mut self) {
        if let Some(client) = self.client.take() {
            client.close().await;
        }
    }

    /// The parts of the result, or what the tool said went wrong.
    async fn call(&mut self, tool: &Tool, arguments: &Map<String, Value>, setting: &Setting<'_>) -> Result<Vec<Value>> {
        let request = CallToolRequestParams::new(tool.name.clone()).with_arguments(arguments.clone());
        let called = patiently(setting, async { Ok(self.client(setting).await?.peer.call_tool(request).await?) }).await;
        if called.is_err() {
            self.disconnect().await;
        }
        let result = json!(called?);
        let parts = result["content"].as_array().cloned().unwrap_or_default();
        ensure!(result["isError"] != true, parts.iter().filter_map(|part| part["text"].as_str()).collect::<String>());
        Ok(parts)
    }
}

impl Toolbox {
    /// `file` is Pi's `mcp.json`. No server is started yet.
    pub fn new(file: &Path) -> Self {
        let entries = servers::servers(file, !choice::named().is_empty());
        Self(
            entries
                .into_iter()
                .map(|entry| Server { entry, tools: None, client: None, health: HashMap::new() })
                .collect(),
        )
    }

    pub fn server_names(&self) -> Vec<String> {
        self.0.iter().map(|server| server.entry.name.clone()).collect()
    }

    /// The healthy tools that the task needs.
    pub async fn offer(
        &mut self,
        concerns: &Concerns,
        sees_images: bool,
        with: &Setting<'_>,
        warn: &dyn Fn(&str),
    ) -> Result<Vec<Offer>> {
        for server in self.0.iter_mut().filter(|server| server.tools.is_none()) {
            let listed = patiently(with, async { Ok(server.client(with).await?.peer.list_all_tools().await?) }).await;
            with.supervisor.check_cancelled()?;
            let failed = |error: &anyhow::Error| {
                warn(&format!("the MCP server {} is left out: {}", server.entry.name, clip(&format!("{error:#}"), 200)))
            };
            server.tools = Some(listed.inspect_err(failed).unwrap_or_default());
        }
        let offer = |name: String| {
            let tool = self.0.iter().find_map(|server| server.healthy(&name))?;
            let mut parameters = json!(tool.input_schema);
            parameters.as_object_mut()?.remove("$schema");
            parameters.get_mut("properties").and_then(Value::as_object_mut).map(|it| it.remove(FILE_ARGUMENT));
            Some(Offer { name, description: clip(tool.description.as_deref().unwrap_or_default(), 300), parameters })
        };
        let limit = setting("UES_BROWSER_MCP_TOOL_LIMIT", 14);
        Ok(choice::wanted(concerns, sees_images).into_iter().filter_map(offer).take(limit).collect())
    }

    /// The parts of the result as Pi takes them, with all text marked as untrusted and cut to `max_bytes`.
    pub async fn call(
        &mut self,
        name: &str,
        mut arguments: Map<String, Value>,
        site: &Url,
        max_bytes: usize,
        with: &Setting<'_>,
    ) -> Result<Vec<Value>> {
        arguments.remove(FILE_ARGUMENT);
        if let Some(url) = arguments.get_mut("url") {
            *url = within(site, url.as_str().unwrap_or_default())?.as_str().into();
        }
        let marked = |text: &str| untrusted(&clip_middle(text, max_bytes));
        let cooldown = Duration::from_millis(setting("UES_MCP_HEALTH_COOLDOWN_MS", 15_000));
        let mut failure = format!("{name} keeps failing, and is resting. Use another tool.");
        for tries in 0..TRIES {
            let healthy = self.0.iter_mut().find_map(|server| Some((server.healthy(name)?.clone(), server)));
            let Some((tool, server)) = healthy else { break };
            let result = server.call(&tool, &arguments, with).await;
            with.supervisor.check_cancelled()?;
            let error = result.as_ref().err().map(|error| format!("{error:#}"));
            server.health.entry(name.into()).or_default().note(error.as_deref(), Instant::now(), cooldown);
            let Some(error) = error else {
                let shown = |part: Value| match part["type"].as_str() {
                    Some("image") => json!({"type": "image", "data": part["data"], "mimeType": part["mimeType"]}),
                    _ => json!({"type": "text", "text": marked(part["text"].as_str().unwrap_or_default())}),
                };
                return Ok(result?.into_iter().map(shown).collect());
            };
            failure = marked(&error);
            // A click that timed out may still have happened.
            let is_repeatable =
                tool.annotations.is_some_and(|it| it.idempotent_hint.or(it.read_only_hint) == Some(true));
            if !is_repeatable || !health::is_transient(&error) {
                break;
            }
            with.supervisor.pause(Duration::from_millis(250 << tries)).await?;
        }
        Err(anyhow!(failure))
    }

    /// Ends the servers and their browsers. A later call starts them again.
    pub async fn rest(&mut self) {
        for server in &mut self.0 {
            server.disconnect().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_leads_into_the_app_or_nowhere() {
        let site = Url::parse("http://127.0.0.1:4000/").unwrap();
        for written in ["/cart?a=1", "cart?a=1", "localhost:3000/cart?a=1", "http://127.0.0.1:22/cart?a=1"] {
            assert_eq!(within(&site, written).unwrap().as_str(), "http://127.0.0.1:4000/cart?a=1");
        }
        let elsewhere =
            ["https://a.test/", "//a.test/", "file:///etc/passwd", "javascript:1", "http://localhost//a.test/"];
        assert!(elsewhere.iter().all(|written| within(&site, written).is_err()));
    }
}
