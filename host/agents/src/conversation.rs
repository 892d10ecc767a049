//! One conversation with a child, from a prompt until the model is done, with the guardrails that a weak one needs.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::{Value, json};
use ues_core::Problem;
use ues_core::text::clip;
use ues_workspace::setting;

use crate::outage::{Outage, PisReading, provider_error};
use crate::pi::wire::{CHANNEL, Event, Message, Request};
use crate::{Brief, Host, Pi, Reply, Stop, ToolResult, Usage, Worker, reasoning, rescue, throttle};

/// The same call this often, with no new one between, is a loop.
///
/// Limit: Models | The same tool call, with no new one between | {} times | The conversation ends
const MAX_REPEATS: u32 = 4;
const MAX_CORRECTIONS: u32 = 2;
const LOADING: Duration = Duration::from_secs(300);
const AFTER_SILENCE: &str = "Your reply was empty. Go on with the task, or say in one sentence that it is done.";
const AFTER_GARBLE: &str = "That was a tool call written as text, and nothing ran. Call the tool itself.";

/// What has happened since the host last spoke of its own accord.
struct Course {
    deadline: Instant,
    /// The user's own limit, which no wait moves.
    until: Option<Instant>,
    pis_reading: PisReading,
    first_word: Option<Instant>,
    usage: Usage,
    last: Message,
    cut_short: Option<Stop>,
    repeats: HashMap<String, u32>,
    /// For a provider's limit to pass.
    waited: Duration,
}

impl Course {
    fn time_left(&self) -> Duration {
        let end = self.deadline + self.waited;
        self.until.map_or(end, |until| until.min(end)).saturating_duration_since(Instant::now())
    }

    fn waiting(&mut self) -> (&mut Duration, Option<Instant>) {
        (&mut self.waited, self.until)
    }

    fn is_exhausted(&self) -> bool {
        self.time_left().is_zero()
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
    /// Begins the conversation of `brief`, or with a `follow_up`, goes on with it.
    pub(crate) async fn converse(
        &mut self,
        brief: &Brief,
        follow_up: Option<&str>,
        host: &mut impl Host,
    ) -> Result<Reply> {
        let started = Instant::now();
        let deadline = started + Duration::from_millis(setting("UES_CHILD_HARD_TIMEOUT_MS", 1_800_000));
        let mut course = Course {
            deadline,
            until: brief.until,
            pis_reading: PisReading::default(),
            first_word: None,
            usage: Usage::default(),
            last: Message::default(),
            cut_short: None,
            repeats: HashMap::new(),
            waited: Duration::ZERO,
        };
        let first = follow_up.map_or((brief.message.as_str(), &brief.images[..]), |message| (message, &[]));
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
                (_, "error", _) => {
                    let (throttle, supervisor) = (&self.config.throttle, &self.config.supervisor);
                    match Outage::of(&error, course.pis_reading) {
                        Outage::Overflow => break Stop::Length,
                        Outage::Quota => bail!(throttle::exhausted(&error)),
                        Outage::RateLimit => throttle.wait(None, course.waiting(), supervisor, host).await?,
                        Outage::Loading if course.waited < LOADING => {
                            host.progress("the server is loading the model", Usage::default());
                            supervisor.pause(Duration::from_secs(1)).await?;
                            course.waited += Duration::from_secs(1);
                        }
                        Outage::Loading | Outage::Other => bail!(provider_error(&error)),
                    }
                    match follow_up.is_none() && course.usage.output_tokens == 0 && course.usage.tool_calls == 0 {
                        true => self.open(brief).await.map(|()| first)?,
                        false => ("Go on.", &[]),
                    }
                }
                (_, "aborted" | "", _) => bail!(provider_error(&error)),
                (.., Some(correction)) if corrections < MAX_CORRECTIONS => {
                    corrections += 1;
                    (correction, &[])
                }
                (.., Some(AFTER_GARBLE)) => break Stop::Garbled,
                _ => break Stop::Done,
            };
        };
        Ok(Reply {
            text: course.last.text(),
            usage: course.usage,
            has_thought: course.last.has_thought(),
            reading: course.first_word.map_or(Duration::ZERO, |at| at - started),
            ..Reply::none(stop)
        })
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
            let patience = if course.cut_short.is_none() { idle.min(course.time_left()) } else { idle };
            let event = tokio::select! {
                biased;
                said = host.steering(), if !self.tools.is_empty() => {
                    self.rpc.send(&json!({"type": "steer", "message": format!("The user adds: {said}")})).await;
                    continue;
                }
                event = self.rpc.next(patience) => event?,
            };
            let Some(event) = event.or((patience < idle).then_some(Event::Other)) else {
                self.rpc.call(json!({"type": "abort"})).await?;
                let message = format!("the model sent nothing for {} s", idle.as_secs());
                bail!(Problem::new(
                    "provider-error",
                    message,
                    "check the model's server, or raise UES_CHILD_IDLE_TIMEOUT_MS"
                ));
            };
            let mut limit = course.time_left().is_zero().then_some(Stop::Exhausted);
            match event {
                Event::AgentSettled => return Ok(()),
                Event::Response { success: false, error, id: Some(_), .. } => {
                    bail!(provider_error(&error.unwrap_or_default()))
                }
                Event::MessageUpdate => {
                    chunks += 1;
                    course.first_word.get_or_insert_with(Instant::now);
                    host.progress(&format!("writing ({chunks})"), Usage::default());
                }
                Event::MessageEnd { message } if message.role == "assistant" => {
                    let spent = Usage { requests: u64::from(message.stop_reason != "error"), ..spent(&message) };
                    course.usage += spent;
                    host.progress("", spent);
                    let is_full = self.silent_limit.is_some_and(|limit| spent.total_tokens >= limit);
                    limit = limit.or((is_full && message.stop_reason == "toolUse").then_some(Stop::Length));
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
                    if Outage::of(&error_message, course.pis_reading) == Outage::RateLimit {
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
                self.config.throttle.wait(Some(asked), course.waiting(), &self.config.supervisor, host).await?;
                Ok(Ok(String::new()))
            }
            Ok(Request::Failure(reading)) => {
                course.pis_reading = reading;
                Ok(Ok(String::new()))
            }
            Ok(Request::Mend { text, calls }) => {
                Ok(Ok(serde_json::to_string(&rescue::mended(reasoning::split(&text).1, calls, &self.tools))?))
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
