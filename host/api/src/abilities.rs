//! Finds out what a model and its server can do, for `ues doctor`.

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::{Value, json};
use ues_agents::routing::ModelPolicy;
use ues_agents::server::{Served, Server, ServerKind};
use ues_agents::{Abilities, Brief, Host, Mode, Model, Role, Sampling, Stop, ToolCall, ToolResult, Usage, Worker};
use ues_core::Problem;
use ues_core::text::{clip, word};
use ues_solve::{Environment, ModelChoice, choose_strategy};

use crate::doctor::{Finding, finding};

/// Ollama's own default, which is the least that a server is likely to hold.
const UNKNOWN_WINDOW: usize = 4096;

struct NoTools;

impl Host for NoTools {
    async fn call(&mut self, _: ToolCall) -> Result<ToolResult> {
        Ok(Err("No tool is needed. Reply OK.".into()))
    }

    fn progress(&mut self, _: &str, _: Usage) {}

    async fn steering(&mut self) -> String {
        std::future::pending().await
    }
}

fn brief(mode: Mode, message: &str, prefill: &str) -> Brief {
    let sampling = Sampling { temperature: 0.0, max_tokens: 4, stop: Vec::new(), prefill: prefill.into() };
    Brief { sampling: Some(sampling), ..Brief::new(Role::Verifier, mode, message.into()) }
}

/// A chat template can drop tool schemas without a word, which shows only in how many tokens the server counts.
async fn tools_reach(worker: &mut Worker, name: &str) -> Result<String> {
    let plain = worker.ask(&brief(Mode::Direct, "Reply OK.", ""), &mut NoTools).await?;
    let with_tools = worker.ask(&brief(Mode::Agent, "Reply OK.", ""), &mut NoTools).await?;
    if with_tools.stop == Stop::NoTools {
        return Ok("the server refuses them, so runs go without".into());
    }
    let [without, with] = [plain, with_tools].map(|it| it.usage.input_tokens / it.usage.requests.max(1));
    if without == 0 {
        return Ok(
            "the model answers, but its server counts no tokens, so it is not known whether schemas reach it".into()
        );
    }
    // The longer role prompt alone adds under 100.
    let added = Some(with.saturating_sub(without)).filter(|added| *added >= 200);
    worker.config().notebook.learn(name, |known| known.tools = Some(added.is_some()));
    let Some(added) = added else {
        let message = "the model's server drops tool schemas, so the model cannot call tools";
        bail!(Problem::new(
            "no-tool-schemas",
            message,
            "give it a chat template with tools; until then, runs take --strategy direct"
        ));
    };
    Ok(format!("tool schemas reach the model ({added} more tokens with them)"))
}

fn describe(model: &Model) -> Result<String> {
    let (name, Abilities { server, billion_parameters, .. }) = (model.name(), &model.abilities);
    let size = billion_parameters.map(|size| format!(", {size:.1} billion parameters")).unwrap_or_default();
    let server = server.map(|kind| format!(" on {}", kind.name())).unwrap_or_default();
    if model.window() < model.declared_window {
        let (real, declared) = (model.window(), model.declared_window);
        let message =
            format!("{name}{server} holds {real} tokens and drops the rest, but Pi takes it to hold {declared}");
        let hint = format!("give the server a larger context, or set contextWindow to {real} in Pi's models.json");
        bail!(Problem::new("window-mismatch", message, hint));
    }
    Ok(format!("{name}{server}{size}, with a window of {} tokens", model.window()))
}

async fn replies(worker: &mut Worker, name: &str) -> Result<String> {
    let begun = brief(Mode::Direct, "Write a Python function that adds two numbers.", "```python\ndef add(a,");
    let reply = worker.ask(&begun, &mut NoTools).await?;
    worker.config().notebook.learn(name, |known| known.prefill = Some(reply.continues));
    let model = worker.model(None).await?;
    let thinking =
        if model.thinks() { "it thinks first, and is given room for that" } else { "it answers without thinking" };
    let prefill = if model.takes_prefill() { "goes on from" } else { "does not go on from" };
    Ok(format!("{thinking}; its server {prefill} a reply that is begun for it"))
}

fn strategy(environment: &Environment, model: &Model) -> Result<String> {
    let (strategy, why) = choose_strategy(model, &ModelPolicy::load(&environment.user)?);
    let record = model
        .abilities
        .payoffs
        .iter()
        .map(|(way, it)| format!("{way} {} of {} in {:.0} s", it.wins, it.tries, it.seconds));
    let record = Some(Vec::from_iter(record).join(", ")).filter(|it| !it.is_empty());
    Ok(format!(
        "{}, since {why}{}",
        word(strategy),
        record.map(|it| format!(". Successes so far: {it}")).unwrap_or_default()
    ))
}

/// Forgets what the model's server was seen to do, and tries it anew. The model's record stays.
pub(crate) async fn examine(environment: &Environment, model: Option<String>) -> (Vec<Finding>, Option<Abilities>) {
    let choice = ModelChoice { model, ..ModelChoice::default() };
    let worker = environment.workers(&choice, 1).and_then(|config| Worker::spawn(&config, std::env::current_dir()?));
    let mut worker = match worker {
        Ok(worker) => worker,
        Err(error) => return (vec![finding("model", Err(error))], None),
    };
    let found = match worker.model(None).await {
        Ok(model) => {
            worker
                .config()
                .notebook
                .learn(&model.name(), |it| (it.tools, it.sampling, it.prefill, it.thinks) = Default::default());
            let tools = tools_reach(&mut worker, &model.name()).await;
            let is_reached =
                tools.as_ref().err().and_then(Problem::code_of).is_none_or(|code| code == "no-tool-schemas");
            let mut found = vec![finding("model", describe(&model)), finding("tools", tools)];
            if is_reached {
                found.push(finding("replies", replies(&mut worker, &model.name()).await));
            }
            let model = worker.model(None).await.unwrap_or(model);
            found.push(finding("strategy", strategy(environment, &model)));
            (found, Some(model.abilities))
        }
        Err(error) => (vec![finding("model", Err(error))], None),
    };
    worker.shut_down().await;
    found
}

/// What Pi's models.json needs for a local server.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    pub server: ServerKind,
    pub file: std::path::PathBuf,
    /// To be merged into that file.
    pub entry: Value,
    /// The models whose window the server does not tell before it has loaded them.
    pub guessed_windows: Vec<String>,
}

/// `address` may lack its scheme. Nothing is written.
pub async fn offer(environment: &Environment, address: &str) -> Result<Offer> {
    let url = if address.contains("://") { address.to_owned() } else { format!("http://{address}") };
    let Some(server) = Server::at(&url).await else {
        let message = format!("no Ollama, llama.cpp or LM Studio server answers at {} without a key", clip(&url, 200));
        bail!(Problem::new("no-server", message, "start it, and give its http address, such as localhost:11434"));
    };
    let (served, kind) = (server.models().await, server.kind);
    if served.is_empty() {
        bail!(Problem::new(
            "no-model",
            format!("{} has no model that can chat", kind.name()),
            "download one there first"
        ));
    }
    let model = |it: &Served| {
        let (window, input) = (it.window.unwrap_or(UNKNOWN_WINDOW), &["text", "image"][..=usize::from(it.sees_images)]);
        json!({"id": it.id, "contextWindow": window, "maxTokens": (window / 2).min(16_384), "input": input})
    };
    let provider = json!({
        "baseUrl": server.base_url(),
        "api": "openai-completions",
        "apiKey": "unused",
        "compat": {"maxTokensField": "max_tokens"},
        "models": Vec::from_iter(served.iter().map(model)),
    });
    Ok(Offer {
        server: kind,
        file: environment.user.pi().join("models.json"),
        entry: json!({"providers": {word(kind): provider}}),
        guessed_windows: served.into_iter().filter(|it| it.window.is_none()).map(|it| it.id).collect(),
    })
}
