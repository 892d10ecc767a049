//! A warm Pi process that plays one role after another, each in a fresh conversation.

use std::collections::HashMap;
use std::ffi::OsString;
use std::ops::AddAssign;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};
use ues_workspace::process::Supervisor;
use ues_workspace::text::clip;
use ues_workspace::{Digest, Problem, UserDirs, files};

use crate::pi::rpc::Rpc;
use crate::pi::wire::{CHANNEL, CodeEdit, CodeQuery, Event, EvidenceQuery, Message, Request};
use crate::{Mode, Model, Pi, Role, Roles, model};

const MAX_TURNS: u64 = 60;
/// The same call this often, with no write between, is a loop.
const MAX_REPEATS: u32 = 4;

pub struct WorkerConfig {
    pub pi: Pi,
    pub supervisor: Supervisor,
    pub user: UserDirs,
    pub dir: PathBuf,
    pub roles: Roles,
    /// Tools that are turned off, whatever a role lists.
    pub withheld_tools: &'static [&'static str],
    /// The source of the extension that each child loads.
    pub extension: &'static str,
    pub model: Option<String>,
    pub thinking: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sampling {
    pub temperature: f64,
    pub max_tokens: usize,
    pub stop: Vec<String>,
    /// The start of the reply, for providers that continue one.
    pub prefill: String,
}

/// The opening of a conversation.
#[derive(Debug, Clone)]
pub struct Brief {
    pub role: Role,
    pub mode: Mode,
    pub message: String,
    /// Each image's media type and its data in Base64.
    pub images: Vec<(String, String)>,
    pub sampling: Option<Sampling>,
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub total_tokens: u64,
    pub cost: f64,
    pub requests: u64,
    pub tool_calls: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens += other.input_tokens;
        self.output_tokens += other.output_tokens;
        self.total_tokens += other.total_tokens;
        self.cost += other.cost;
        self.requests += other.requests;
        self.tool_calls += other.tool_calls;
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stop {
    Done,
    /// It reached the limit on its reply, or on the model's window.
    Length,
    Looping,
    /// It reached the limit on turns or on time.
    Exhausted,
}

#[derive(Debug, Clone)]
pub struct Reply {
    pub text: String,
    pub stop: Stop,
    pub usage: Usage,
    /// Whether the request ended with the brief's prefill.
    pub prefilled: bool,
}

/// What a tool call gives the model: its result, or why it failed.
pub type ToolResult = Result<String, String>;

/// Carries out a child's tool calls. An outer error ends the conversation.
#[expect(async_fn_in_trait, reason = "a run stays on one thread")]
pub trait Host {
    /// The absolute path that a file tool may use for `path`.
    fn resolve(&mut self, tool: &str, path: &str) -> ToolResult;
    fn read(&mut self, path: &Path) -> Result<ToolResult>;
    fn write(&mut self, path: &Path, content: &str) -> Result<ToolResult>;
    async fn shell(&mut self, command: &str, timeout: Option<Duration>) -> Result<ToolResult>;
    fn evidence(&mut self, query: &EvidenceQuery) -> ToolResult;
    async fn code(&mut self, query: &CodeQuery) -> Result<ToolResult>;
    async fn code_edit(&mut self, edit: &CodeEdit) -> Result<ToolResult>;
    /// Says what the child is doing, and what it has spent since the last call.
    fn progress(&mut self, activity: &str, spent: Usage);
}

pub struct Worker {
    config: WorkerConfig,
    rpc: Rpc,
    extension: PathBuf,
    model: Option<Model>,
    /// Whether the provider has taken our sampling fields so far.
    takes_sampling: bool,
    sessions: TempDir,
    /// Pi appends the transcript to this file, so it is deleted when the next conversation starts.
    session: Option<NamedTempFile>,
    tools: Vec<String>,
}

fn milliseconds(variable: &str, default: u64) -> Duration {
    Duration::from_millis(std::env::var(variable).ok().and_then(|value| value.parse().ok()).unwrap_or(default))
}

impl Worker {
    /// Starts Pi, which gets ready while the caller does other work.
    pub fn spawn(config: WorkerConfig) -> Result<Self> {
        let extension = config.user.cache.join("extension").join(Digest::of(config.extension).short()).join("child.ts");
        if std::fs::read_to_string(&extension).ok().as_deref() != Some(config.extension) {
            files::write_atomic(&extension, config.extension.as_bytes())?;
        }
        Ok(Self {
            rpc: Self::launch(&config, &extension, false)?,
            config,
            extension,
            model: None,
            takes_sampling: true,
            sessions: tempfile::Builder::new().prefix("ues-sessions-").tempdir()?,
            session: None,
            tools: Vec::new(),
        })
    }

    fn launch(config: &WorkerConfig, extension: &Path, with_user_extensions: bool) -> Result<Rpc> {
        let flags = "--mode rpc --no-session -ns -np --no-themes -nc -na --tools read,bash,edit,write,ues_code,ues_code_edit,ues_evidence_get --append-system-prompt";
        let mut argv = config.pi.argv.clone();
        argv.extend(flags.split(' ').chain([""]).chain((!with_user_extensions).then_some("-ne")).map(OsString::from));
        argv.extend(["-e".into(), extension.into()]);
        Rpc::spawn(&config.supervisor, &argv, &config.dir)
    }

    pub fn roles(&self) -> &Roles {
        &self.config.roles
    }

    /// Waits until Pi is ready, and settles which model is used.
    pub async fn model(&mut self) -> Result<Model> {
        if let Some(model) = &self.model {
            return Ok(model.clone());
        }
        let wanted = self.config.model.clone().or_else(|| crate::pi::default_model(&self.config.user));
        let mut chosen = self.choose(wanted.as_deref()).await?;
        if chosen.is_err() {
            // The provider may be one that an extension registers, and a clean child loads none.
            self.rpc.end().await;
            self.rpc = Self::launch(&self.config, &self.extension, true)?;
            chosen = self.choose(wanted.as_deref()).await?;
        }
        Ok(self.model.insert(chosen?).clone())
    }

    async fn choose(&mut self, wanted: Option<&str>) -> Result<Result<Model, Problem>> {
        let available: Vec<Model> =
            serde_json::from_value(self.rpc.call(json!({"type": "get_available_models"})).await?["models"].take())?;
        let current: Option<Model> =
            serde_json::from_value(self.rpc.call(json!({"type": "get_state"})).await?["model"].take()).ok();
        Ok(model::choose(&available, wanted, current.as_ref()))
    }

    /// Starts a fresh conversation and runs it until the model stops.
    pub async fn ask(&mut self, brief: &Brief, host: &mut impl Host) -> Result<Reply> {
        let sampling = brief.sampling.as_ref().filter(|_| self.takes_sampling);
        let sampling = if self.model().await?.takes_sampling() { sampling } else { None };
        self.open(brief, sampling).await?;
        match self.run(&brief.message, &brief.images, host).await {
            // Some providers refuse a temperature, a stop sequence or a prefill. They can still be asked plainly.
            Err(error) if sampling.is_some() && error.downcast_ref::<Problem>().is_some_and(is_bad_request) => {
                self.takes_sampling = false;
                self.open(brief, None).await?;
                self.run(&brief.message, &brief.images, host).await
            }
            reply => Ok(Reply { prefilled: sampling.is_some_and(|sampling| !sampling.prefill.is_empty()), ..reply? }),
        }
    }

    /// Continues the last conversation.
    pub async fn follow_up(&mut self, message: &str, host: &mut impl Host) -> Result<Reply> {
        self.run(message, &[], host).await
    }

    async fn open(&mut self, brief: &Brief, sampling: Option<&Sampling>) -> Result<()> {
        let model = self.model().await?;
        let (system_prompt, mut tools) = self.config.roles.cast(brief.role, brief.mode)?;
        tools.retain(|tool| !self.config.withheld_tools.contains(&tool.as_str()));
        let session = tempfile::Builder::new().suffix(".jsonl").tempfile_in(self.sessions.path())?;
        let (now, id) =
            (jiff::Timestamp::now().to_string(), Digest::of(session.path().as_os_str().as_encoded_bytes()).short());
        let header = json!({"type": "session", "version": 3, "id": id, "timestamp": now, "cwd": self.config.dir});
        let data = json!({"systemPrompt": system_prompt, "tools": tools, "sampling": sampling});
        let role = json!({"type": "custom", "id": "00000001", "parentId": null, "timestamp": now, "customType": "ues", "data": data});
        std::fs::write(session.path(), format!("{header}\n{role}\n"))?;

        // `new_session` would be saved among the user's own sessions, and a switch resets the model.
        self.rpc.call(json!({"type": "switch_session", "sessionPath": session.path()})).await?;
        self.rpc.call(json!({"type": "set_model", "provider": model.provider, "modelId": model.id})).await?;
        if let Some(level) = &self.config.thinking {
            self.rpc.call(json!({"type": "set_thinking_level", "level": level})).await?;
        }
        (self.session, self.tools) = (Some(session), tools);
        Ok(())
    }

    async fn run(&mut self, message: &str, images: &[(String, String)], host: &mut impl Host) -> Result<Reply> {
        let images: Vec<Value> =
            images.iter().map(|(kind, data)| json!({"type": "image", "mimeType": kind, "data": data})).collect();
        // Pi would take a leading slash for one of its commands.
        let message = if message.starts_with('/') { format!(" {message}") } else { message.to_owned() };
        self.rpc.send(&json!({"type": "prompt", "id": "prompt", "message": message, "images": images})).await;

        let deadline = Instant::now() + milliseconds("UES_CHILD_HARD_TIMEOUT_MS", 1_800_000);
        let idle = milliseconds("UES_CHILD_IDLE_TIMEOUT_MS", 300_000);
        let (mut usage, mut last, mut cut_short) = (Usage::default(), Message::default(), None);
        let mut repeats: HashMap<String, u32> = HashMap::new();
        let mut chunks = 0;
        loop {
            let Some(event) = self.rpc.next(idle).await? else {
                self.rpc.call(json!({"type": "abort"})).await?;
                let message = format!("the model sent nothing for {} s", idle.as_secs());
                bail!(Problem::new(
                    "provider-error",
                    message,
                    "check the model's server, or raise UES_CHILD_IDLE_TIMEOUT_MS"
                ));
            };
            let mut limit = (Instant::now() > deadline || usage.requests > MAX_TURNS).then_some(Stop::Exhausted);
            match event {
                Event::AgentSettled => break,
                Event::Response { success: false, error, .. } => bail!(provider_error(&error.unwrap_or_default())),
                Event::MessageUpdate => {
                    chunks += 1;
                    host.progress(&format!("writing ({chunks})"), Usage::default());
                }
                Event::MessageEnd { message } if message.role == "assistant" => {
                    let spent = spent(&message);
                    usage += spent;
                    host.progress("", spent);
                    (last, chunks) = (message, 0);
                }
                Event::ToolExecutionStart { tool_name, args } => {
                    let spent = Usage { tool_calls: 1, ..Usage::default() };
                    usage += spent;
                    let subject = args["command"].as_str().or(args["path"].as_str()).unwrap_or_default();
                    host.progress(
                        &format!("{tool_name} {}", clip(subject.lines().next().unwrap_or_default(), 80)),
                        spent,
                    );
                    // A call that has not been made before is progress, so only a cycle adds up.
                    let call = format!("{tool_name} {args}");
                    if !repeats.contains_key(&call) {
                        repeats.values_mut().for_each(|times| *times = 1);
                    }
                    let times = repeats.entry(call).or_default();
                    *times += 1;
                    limit = limit.or((*times >= MAX_REPEATS).then_some(Stop::Looping));
                }
                Event::AutoRetryStart { error_message } => {
                    host.progress(&format!("retrying after {}", clip(&error_message, 80)), Usage::default())
                }
                Event::ExtensionUiRequest { id, title, placeholder, .. } if title == CHANNEL && cut_short.is_none() => {
                    let result = self.serve(&placeholder, host).await?;
                    let reply = json!({"ok": result.is_ok(), "text": result.unwrap_or_else(|why| why)});
                    self.rpc
                        .send(&json!({"type": "extension_ui_response", "id": id, "value": reply.to_string()}))
                        .await;
                }
                Event::ExtensionUiRequest { id, method, .. }
                    if matches!(method.as_str(), "input" | "confirm" | "select" | "editor") =>
                {
                    self.rpc.dismiss(&id).await
                }
                // Pi would carry on with its default prompt and tools.
                Event::ExtensionError { extension_path, error } if Path::new(&extension_path) == self.extension => {
                    bail!(Pi::failed(&error))
                }
                _ => {}
            }
            if limit.is_some() && cut_short.is_none() {
                cut_short = limit;
                self.rpc.send(&json!({"type": "abort"})).await;
            }
        }
        // Pi settles in the same way after a provider error, so only the stop reason tells.
        let stop = match (cut_short, last.stop_reason.as_str()) {
            (Some(stop), _) => stop,
            (_, "length") => Stop::Length,
            (_, "error") if is_overflow(&last.error_message) => Stop::Length,
            (_, "error" | "aborted" | "") => bail!(provider_error(&last.error_message)),
            _ => Stop::Done,
        };
        Ok(Reply { text: last.text(), stop, usage, prefilled: false })
    }

    async fn serve(&self, request: &str, host: &mut impl Host) -> Result<ToolResult> {
        let Ok(request) = serde_json::from_str::<Request>(request) else {
            return Ok(Err("The request was not understood.".into()));
        };
        let tool = match &request {
            Request::Permit { tool, .. } => tool,
            Request::Shell { .. } => "bash",
            Request::Read { .. } | Request::Write { .. } => "edit",
            Request::Evidence(_) => "ues_evidence_get",
            Request::Code(_) => "ues_code",
            Request::CodeEdit(_) => "ues_code_edit",
        };
        if !self.tools.iter().any(|allowed| allowed == tool) {
            return Ok(Err(format!("This role has no `{tool}` tool. It has: {}.", self.tools.join(", "))));
        }
        match request {
            Request::Permit { tool, path } => Ok(path.map_or(Ok(String::new()), |path| host.resolve(&tool, &path))),
            Request::Shell { command, timeout } => {
                host.shell(
                    &command,
                    timeout
                        .filter(|seconds| *seconds > 0.0)
                        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
                )
                .await
            }
            Request::Evidence(query) => Ok(host.evidence(&query)),
            Request::Code(query) => host.code(&query).await,
            Request::CodeEdit(edit) => host.code_edit(&edit).await,
            Request::Read { path } => host.read(Path::new(&path)),
            Request::Write { path, content } => host.write(Path::new(&path), &content),
        }
    }

    pub async fn shut_down(mut self) {
        self.rpc.end().await;
    }
}

fn spent(message: &Message) -> Usage {
    let tokens = &message.usage;
    let input_tokens = tokens.input + tokens.cache_read + tokens.cache_write;
    Usage {
        input_tokens,
        output_tokens: tokens.output,
        total_tokens: input_tokens + tokens.output,
        cost: tokens.cost.total,
        requests: 1,
        tool_calls: 0,
    }
}

fn is_overflow(error: &str) -> bool {
    let error = error.to_lowercase();
    ["context length", "context_length", "context window", "context size", "prompt is too long"]
        .iter()
        .any(|sign| error.contains(sign))
}

fn is_bad_request(problem: &Problem) -> bool {
    problem.code == "provider-error" && [": 400", ": 422"].iter().any(|status| problem.message.contains(status))
}

fn provider_error(said: &str) -> Problem {
    let hint = match said.get(..3) {
        Some("401" | "403") => "check the provider's API key, or run `pi` and then `/login`",
        Some("402" | "429") => "wait for the provider's limit to pass, or choose another model with --model",
        _ if said.to_lowercase().contains("connection") => {
            "check that the model's server is running, at the address in Pi's models.json"
        }
        _ => "check that `pi -p hello` works with this model",
    };
    Problem::new("provider-error", format!("the model's provider failed: {}", clip(said, 400)), hint)
}
