//! One conversation with a child, from a prompt until the model is done, with the guardrails that a weak one needs.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::{Value, json};
use ues_core::Problem;
use ues_core::text::clip;
use ues_workspace::setting;

use crate::pi::wire::{CHANNEL, Event, Message, Request};
use crate::{Brief, Host, Pi, Reply, Stop, ToolResult, Usage, Worker, rescue, throttle};

/// The same call this often, with no new one between, is a loop.
const MAX_REPEATS: u32 = 4;
const MAX_CORRECTIONS: u32 = 2;
const AFTER_SILENCE: &str = "Your reply was empty. Go on with the task, or say in one sentence that it is done.";
const AFTER_GARBLE: &str = "That was a tool call written as text, and nothing ran. Call the tool itself.";

/// What has happened since the host last spoke of its own accord.
struct Course {
    deadline: Instant,
    usage: Usage,
    last: Message,
    cut_short: Option<Stop>,
    repeats: HashMap<String, u32>,
    /// For a provider's limit to pass.
    waited: Duration,
}

impl Course {
    fn is_exhausted(&self) -> bool {
        Instant::now() > self.deadline + self.waited
            || self.usage.requests >= setting("UES_CHILD_MAX_TURNS", 60)
            || self.usage.total_tokens >= setting("UES_CHILD_MAX_TOKENS", 1_000_000)
    }

    /// A call that has not been made before is progress, so only a cycle adds up.
    fn is_looping_with(&mut self, call: String) -> bool {
        if !self.repeats.contains_key(&call) {
            self.repeats.values_mut().for_each(|times| *times = 1);
        }
        let times = self.repeats.entry(call).or_default();
        *times += 1;
        *times >= MAX_REPEATS
    }
}

impl Worker {
    /// `opening` is the brief of a conversation that `message` begins.
    pub(crate) async fn converse(
        &mut self,
        opening: Option<&Brief>,
        message: &str,
        host: &mut impl Host,
    ) -> Result<Reply> {
        let deadline = Instant::now() + Duration::from_millis(setting("UES_CHILD_HARD_TIMEOUT_MS", 1_800_000));
        let mut course = Course {
            deadline,
            usage: Usage::default(),
            last: Message::default(),
            cut_short: None,
            repeats: HashMap::new(),
            waited: Duration::ZERO,
        };
        let first = (message, opening.map_or(&[][..], |brief| &brief.images));
        let (mut next, mut corrections) = (first, 0);
        let stop = loop {
            self.exchange(next, &mut course, host).await?;
            let (error, text) = (course.last.error_message.clone(), course.last.text());
            let correction = match () {
                () if self.tools.is_empty() => None,
                () if text.trim().is_empty() => Some(AFTER_SILENCE),
                () => rescue::looks_like_call(&text, &self.tools).then_some(AFTER_GARBLE),
            };
            // Pi settles in the same way after a provider error, so only the stop reason tells.
            next = match (course.cut_short, course.last.stop_reason.as_str(), correction) {
                (Some(stop), ..) => break stop,
                (_, "length", _) => break Stop::Length,
                (_, "error", _) if is_overflow(&error) => break Stop::Length,
                (_, "error", _) if throttle::is_quota(&error) => bail!(throttle::exhausted(&error)),
                (_, "error", _) if throttle::is_rate_limit(&error) => {
                    self.config.throttle.wait(None, &mut course.waited, &self.config.supervisor, host).await?;
                    match opening.filter(|_| course.usage.output_tokens == 0 && course.usage.tool_calls == 0) {
                        Some(brief) => self.open(brief).await.map(|()| first)?,
                        None => ("Go on.", &[]),
                    }
                }
                (_, "error" | "aborted" | "", _) => bail!(provider_error(&error)),
                (.., Some(correction)) if corrections < MAX_CORRECTIONS => {
                    corrections += 1;
                    (correction, &[])
                }
                (.., Some(AFTER_GARBLE)) => break Stop::Garbled,
                _ => break Stop::Done,
            };
        };
        Ok(Reply { text: course.last.text(), stop, usage: course.usage, prefilled: self.is_prefilled })
    }

    /// Sends one prompt, and serves the child until Pi has settled.
    async fn exchange(
        &mut self,
        (message, images): (&str, &[(String, String)]),
        course: &mut Course,
        host: &mut impl Host,
    ) -> Result<()> {
        let images: Vec<Value> =
            images.iter().map(|(kind, data)| json!({"type": "image", "mimeType": kind, "data": data})).collect();
        // Pi would take a leading slash for one of its commands.
        let message = if message.starts_with('/') { format!(" {message}") } else { message.to_owned() };
        self.rpc.send(&json!({"type": "prompt", "id": "prompt", "message": message, "images": images})).await;

        let (idle, mut chunks) = (Duration::from_millis(setting("UES_CHILD_IDLE_TIMEOUT_MS", 300_000)), 0);
        loop {
            let event = tokio::select! {
                biased;
                said = host.steering(), if !self.tools.is_empty() => {
                    self.rpc.send(&json!({"type": "steer", "message": format!("The user adds: {said}")})).await;
                    continue;
                }
                event = self.rpc.next(idle) => event?,
            };
            let Some(event) = event else {
                self.rpc.call(json!({"type": "abort"})).await?;
                let message = format!("the model sent nothing for {} s", idle.as_secs());
                bail!(Problem::new(
                    "provider-error",
                    message,
                    "check the model's server, or raise UES_CHILD_IDLE_TIMEOUT_MS"
                ));
            };
            let mut limit = (Instant::now() > course.deadline + course.waited).then_some(Stop::Exhausted);
            match event {
                Event::AgentSettled => return Ok(()),
                Event::Response { success: false, error, id: Some(_), .. } => {
                    bail!(provider_error(&error.unwrap_or_default()))
                }
                Event::MessageUpdate => {
                    chunks += 1;
                    host.progress(&format!("writing ({chunks})"), Usage::default());
                }
                Event::MessageEnd { message } if message.role == "assistant" => {
                    let spent = Usage { requests: u64::from(message.stop_reason != "error"), ..spent(&message) };
                    course.usage += spent;
                    host.progress("", spent);
                    (course.last, chunks) = (message, 0);
                }
                Event::ToolExecutionStart { tool_name, args } => {
                    let spent = Usage { tool_calls: 1, ..Usage::default() };
                    course.usage += spent;
                    let subject = ["command", "path", "file", "query", "url"]
                        .iter()
                        .find_map(|field| args[field].as_str())
                        .unwrap_or_default();
                    host.progress(
                        &format!("{tool_name} {}", clip(subject.lines().next().unwrap_or_default(), 80)),
                        spent,
                    );
                    limit = course.is_exhausted().then_some(Stop::Exhausted);
                    limit = limit.or(course.is_looping_with(format!("{tool_name} {args}")).then_some(Stop::Looping));
                }
                Event::AutoRetryStart { error_message } => {
                    if throttle::is_rate_limit(&error_message) {
                        self.config.throttle.narrow();
                    }
                    host.progress(&format!("retrying after {}", clip(&error_message, 80)), Usage::default());
                }
                Event::ExtensionUiRequest { id, title, placeholder, .. }
                    if title == CHANNEL && course.cut_short.is_none() =>
                {
                    let result = self.serve(&placeholder, course, host).await?;
                    let reply = json!({"ok": result.is_ok(), "text": result.unwrap_or_else(|why| why)});
                    self.rpc
                        .send(&json!({"type": "extension_ui_response", "id": id, "value": reply.to_string()}))
                        .await;
                }
                Event::ExtensionUiRequest { id, method, .. }
                    if matches!(method.as_str(), "input" | "confirm" | "select" | "editor") =>
                {
                    self.rpc.dismiss(&id).await;
                }
                // Pi would carry on with its default prompt and tools.
                Event::ExtensionError { extension_path, error } if Path::new(&extension_path) == self.extension => {
                    bail!(Pi::failed(&error))
                }
                _ => {}
            }
            if limit.is_some() && course.cut_short.is_none() {
                course.cut_short = limit;
                self.rpc.send(&json!({"type": "abort"})).await;
            }
        }
    }

    async fn serve(&self, request: &str, course: &mut Course, host: &mut impl Host) -> Result<ToolResult> {
        match serde_json::from_str(request) {
            Ok(Request::Wait { milliseconds }) => {
                let asked = Duration::try_from_secs_f64(milliseconds / 1000.0).unwrap_or(Duration::MAX);
                self.config.throttle.wait(Some(asked), &mut course.waited, &self.config.supervisor, host).await?;
                Ok(Ok(String::new()))
            }
            Ok(Request::Mend { text, calls }) => {
                Ok(Ok(serde_json::to_string(&rescue::mended(&text, calls, &self.tools))?))
            }
            Ok(Request::Tool(call)) if self.tools.iter().any(|allowed| allowed == call.tool()) => host.call(call).await,
            Ok(Request::Tool(call)) => {
                Ok(Err(format!("This role has no `{}` tool. It has: {}.", call.tool(), self.tools.join(", "))))
            }
            Err(_) => Ok(Err("The request was not understood.".into())),
        }
    }
}

pub(crate) fn spent(message: &Message) -> Usage {
    let tokens = &message.usage;
    let input_tokens = tokens.input + tokens.cache_read + tokens.cache_write;
    Usage {
        input_tokens,
        first_input_tokens: input_tokens,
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

pub(crate) fn is_bad_request(problem: &Problem) -> bool {
    problem.code == "provider-error" && [": 400", ": 422"].iter().any(|status| problem.message.contains(status))
}

fn provider_error(said: &str) -> Problem {
    let hint = match said.get(..3) {
        Some("401" | "403") => "check the provider's API key, or run `pi` and then `/login`",
        _ if said.to_lowercase().contains("connection") => {
            "check that the model's server is running, at the address in Pi's models.json"
        }
        _ => "check that `pi -p hello` works with this model",
    };
    Problem::new("provider-error", format!("the model's provider failed: {}", clip(said, 400)), hint)
}
