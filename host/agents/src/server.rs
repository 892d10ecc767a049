//! Asks a local model server what it serves, through its own API. The OpenAI-style one tells none of this.

use std::time::Duration;

use reqwest::{Client, RequestBuilder, Url};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(3);
const LOADING: Duration = Duration::from_secs(300);
const MAX_MODELS: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ServerKind {
    Ollama,
    LlamaCpp,
    LmStudio,
}

impl ServerKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ollama => "Ollama",
            Self::LlamaCpp => "llama.cpp",
            Self::LmStudio => "LM Studio",
        }
    }
}

/// What a server says of one of its models.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Served {
    pub id: String,
    pub window: Option<usize>,
    pub billion_parameters: Option<f64>,
    pub tools: Option<bool>,
    pub sees_images: bool,
}

pub struct Server {
    pub kind: ServerKind,
    root: Url,
    client: Client,
}

async fn answer(request: RequestBuilder) -> Option<Value> {
    request.send().await.ok()?.error_for_status().ok()?.json().await.ok()
}

fn count(value: &Value) -> Option<usize> {
    value.as_u64()?.try_into().ok().filter(|count| *count > 0)
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// As in `3.1B`, `360M`, or `26B-A4B` for a mixture of experts.
fn billions(size: &Value) -> Option<f64> {
    let size = size.as_str()?.split('-').next()?;
    let scaled = |(unit, factor): (char, f64)| Some(size.strip_suffix(unit)?.parse::<f64>().ok()? * factor);
    [('M', 1e-3), ('B', 1.0), ('T', 1e3)].into_iter().find_map(scaled)
}

impl Server {
    /// `None` unless one of the three answers at `address`, over plain HTTP. A hosted provider is never asked.
    pub async fn at(address: &str) -> Option<Self> {
        let root = format!("{}/", address.trim_end_matches('/').trim_end_matches("/v1"));
        let root = Url::parse(&root).ok().filter(|url| url.scheme() == "http")?;
        let client = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).timeout(PATIENCE);
        let server = Self { kind: ServerKind::Ollama, root, client: client.tls_certs_only([]).build().ok()? };
        let (ollama, llama, studio) =
            tokio::join!(server.get("api/ps"), server.get("props"), server.get("api/v1/models"));
        let kind = match () {
            () if llama["default_generation_settings"].is_object() => ServerKind::LlamaCpp,
            () if ollama["models"].is_array() => ServerKind::Ollama,
            () => studio["models"].is_array().then_some(ServerKind::LmStudio)?,
        };
        Some(Self { kind, ..server })
    }

    /// For Pi's models.json.
    pub fn base_url(&self) -> String {
        format!("{}v1", self.root)
    }

    async fn get(&self, path: &str) -> Value {
        answer(self.client.get(format!("{}{path}", self.root))).await.unwrap_or_default()
    }

    async fn post(&self, path: &str, model: &str, patience: Duration) -> Value {
        let request = self.client.post(format!("{}{path}", self.root)).json(&json!({"model": model}));
        answer(request.timeout(patience)).await.unwrap_or_default()
    }

    /// The models that can chat.
    pub async fn models(&self) -> Vec<Served> {
        match self.kind {
            ServerKind::Ollama => {
                let (tags, mut models) = (self.get("api/tags").await, Vec::new());
                for name in items(&tags["models"]).filter_map(|it| it["name"].as_str()).take(MAX_MODELS) {
                    models.extend(self.of_ollama(name.trim_end_matches(":latest")).await);
                }
                models
            }
            ServerKind::LlamaCpp => {
                let (props, listed) = tokio::join!(self.get("props"), self.get("v1/models"));
                let served = |model: &Value| Served {
                    id: model["id"].as_str().unwrap_or_default().into(),
                    window: count(&props["default_generation_settings"]["n_ctx"]),
                    billion_parameters: model["meta"]["n_params"].as_f64().map(|it| it / 1e9),
                    // It has a way of its own for a template without tools.
                    tools: None,
                    sees_images: props["modalities"]["vision"] == true,
                };
                items(&listed["data"]).map(served).collect()
            }
            ServerKind::LmStudio => {
                let served = |model: &Value| Served {
                    id: model["key"].as_str().unwrap_or_default().into(),
                    window: count(&model["loaded_instances"][0]["config"]["context_length"]),
                    billion_parameters: billions(&model["params_string"]),
                    tools: None,
                    sees_images: model["capabilities"]["vision"] == true,
                };
                items(&self.get("api/v1/models").await["models"]).filter(|it| it["type"] == "llm").map(served).collect()
            }
        }
    }

    /// Ollama settles a window only as it loads the model, so it is told to load this one now.
    pub async fn model(&self, id: &str) -> Option<Served> {
        if self.kind == ServerKind::Ollama {
            self.post("api/generate", id, LOADING).await;
            return self.of_ollama(id).await;
        }
        let models = self.models().await;
        // llama.cpp answers to any name.
        let is_alone = self.kind == ServerKind::LlamaCpp && models.len() == 1;
        models.into_iter().find(|model| is_alone || model.id == id)
    }

    async fn of_ollama(&self, id: &str) -> Option<Served> {
        let (shown, running) = tokio::join!(self.post("api/show", id, PATIENCE), self.get("api/ps"));
        let can = |what: &str| items(&shown["capabilities"]).any(|it| it == what);
        let loaded = items(&running["models"]).find(|it| it["name"] == id || it["name"] == format!("{id}:latest"));
        let set = || {
            let mut parameters = shown["parameters"].as_str()?.lines();
            parameters.find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok())
        };
        can("completion").then(|| Served {
            id: id.into(),
            window: loaded.and_then(|it| count(&it["context_length"])).or_else(set),
            billion_parameters: billions(&shown["details"]["parameter_size"]),
            tools: Some(can("tools")),
            sees_images: can("vision"),
        })
    }
}
