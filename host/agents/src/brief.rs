//! What goes into a conversation with a child, and what comes out.

use std::ops::AddAssign;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;

use crate::routing::Route;
use crate::{Mode, Role, ToolCall};

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sampling {
    pub temperature: f64,
    pub max_tokens: usize,
    pub stop: Vec<String>,
    /// The start of the reply, for providers that continue one.
    pub prefill: String,
}

/// A browser tool, whose name starts with `browser_`.
#[derive(Debug, Clone, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    pub parameters: serde_json::Value,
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
    /// Beside the role's own.
    pub browser_tools: Vec<ToolSpec>,
    /// `None` for the worker's own model.
    pub route: Option<Route>,
    /// When the model is stopped, wherever it is.
    pub until: Option<Instant>,
}

impl Brief {
    pub fn new(role: Role, mode: Mode, message: String) -> Self {
        Self {
            role,
            mode,
            message,
            images: Vec::new(),
            sampling: None,
            browser_tools: Vec::new(),
            route: None,
            until: None,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub input_tokens: u64,
    /// Of the first request alone.
    pub first_input_tokens: u64,
    pub output_tokens: u64,
    pub total_tokens: u64,
    pub cost: f64,
    pub requests: u64,
    pub tool_calls: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        if self.first_input_tokens == 0 {
            self.first_input_tokens = other.first_input_tokens;
        }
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
    /// It reached the limit on turns, on tokens or on time.
    Exhausted,
    /// It went on writing tool calls as text that could not be read.
    Garbled,
    /// Its server takes no request that has tools.
    NoTools,
}

impl Stop {
    /// Why the model did not get to its end.
    pub fn cause(self) -> Option<&'static str> {
        match self {
            Self::Done => None,
            Self::Length => Some("ran out of room in its window"),
            Self::Looping => Some("kept repeating the same tool calls"),
            Self::Exhausted => Some("reached its limit of turns, tokens or time"),
            Self::Garbled => Some("kept writing tool calls as text that could not be read"),
            Self::NoTools => Some("is on a server that refuses tools"),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Reply {
    pub text: String,
    pub stop: Stop,
    pub usage: Usage,
    /// Whether the text goes on from the brief's prefill.
    pub continues: bool,
    pub has_thought: bool,
    /// How long its first word took.
    pub reading: Duration,
}

impl Reply {
    pub(crate) fn none(stop: Stop) -> Self {
        Self {
            text: String::new(),
            stop,
            usage: Usage::default(),
            continues: false,
            has_thought: false,
            reading: Duration::ZERO,
        }
    }
}

/// What a tool call gives the model: its result, or why it failed.
pub type ToolResult = Result<String, String>;

/// The other side of a conversation. An outer error ends it.
#[expect(async_fn_in_trait, reason = "a run stays on one thread")]
pub trait Host {
    /// Carries out a call that the role is allowed.
    async fn call(&mut self, call: ToolCall) -> Result<ToolResult>;
    /// Says what the child is doing, and what it has spent since the last call.
    fn progress(&mut self, activity: &str, spent: Usage);
    /// Waits for the user's next word to the child. Nothing is lost if the wait is given up.
    async fn steering(&mut self) -> String;
}
