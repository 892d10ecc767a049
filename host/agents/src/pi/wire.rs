//! The messages of Pi's RPC mode that we read, and those of our own channel inside it.

use serde::Deserialize;
use serde_json::Value;

use crate::outage::PisReading;
use crate::reasoning;

/// The title of the dialogs that carry the child extension's requests.
pub const CHANNEL: &str = "ues-channel/1";

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Event {
    Response {
        id: Option<String>,
        success: bool,
        #[serde(default)]
        data: Value,
        error: Option<String>,
    },
    MessageEnd {
        message: Message,
    },
    MessageUpdate,
    ToolExecutionStart {
        tool_name: String,
        #[serde(default)]
        args: Value,
    },
    AutoRetryStart {
        #[serde(default)]
        error_message: String,
    },
    ExtensionUiRequest {
        id: String,
        method: String,
        #[serde(default)]
        title: String,
        #[serde(default)]
        placeholder: String,
    },
    ExtensionError {
        #[serde(default)]
        extension_path: String,
        #[serde(default)]
        error: String,
    },
    /// Only this ends a run: `agent_end` may still be followed by a retry or a compaction.
    AgentSettled,
    #[serde(other)]
    Other,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Message {
    pub role: String,
    content: Value,
    pub stop_reason: String,
    pub error_message: String,
    pub usage: TokenUsage,
}

impl Message {
    fn parts(&self, kind: &str) -> String {
        let parts = self.content.as_array().into_iter().flatten();
        parts.filter(|part| part["type"] == kind).filter_map(|part| part[kind].as_str()).collect()
    }

    /// The answer. Reasoning is never read, whether it comes in a field or in tags.
    pub fn text(&self) -> String {
        reasoning::split(&self.parts("text")).1.to_owned()
    }

    pub fn has_thought(&self) -> bool {
        !self.parts("thinking").trim().is_empty() || reasoning::has_content(reasoning::split(&self.parts("text")).0)
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct TokenUsage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub cost: Cost,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Cost {
    pub total: f64,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "op", rename_all = "kebab-case")]
pub enum Request {
    /// The provider has asked for a pause.
    Wait { milliseconds: f64 },
    /// The provider has sent an error.
    Failure(PisReading),
    /// A reply, before Pi acts on it.
    Mend { text: String, calls: Vec<crate::rescue::Call> },
    #[serde(untagged)]
    Tool(ToolCall),
}

/// What a child asks the host to do.
#[derive(Debug, Deserialize)]
#[serde(tag = "op", rename_all = "kebab-case")]
pub enum ToolCall {
    /// Comes before every call. The answer is the absolute path that Pi's own `read` may use.
    Permit {
        tool: String,
        path: Option<String>,
        /// The first line of a `read`, counted from one, and how many it takes.
        offset: Option<f64>,
        limit: Option<f64>,
    },
    Shell {
        command: String,
        timeout: Option<f64>,
    },
    Edit {
        path: String,
        edits: Vec<Replacement>,
    },
    Write {
        path: String,
        content: String,
    },
    Evidence(EvidenceQuery),
    Code(CodeQuery),
    CodeEdit(CodeEdit),
    /// The answer is the parts of the result, as JSON.
    Browser {
        tool: String,
        arguments: serde_json::Map<String, Value>,
    },
}

impl ToolCall {
    pub fn tool(&self) -> &str {
        match self {
            Self::Permit { tool, .. } | Self::Browser { tool, .. } => tool,
            Self::Shell { .. } => "bash",
            Self::Edit { .. } => "edit",
            Self::Write { .. } => "write",
            Self::Evidence(_) => "ues_evidence_get",
            Self::Code(_) => "ues_code",
            Self::CodeEdit(_) => "ues_code_edit",
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Replacement {
    pub old_text: String,
    pub new_text: String,
}

/// The arguments of `ues_code`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CodeQuery {
    pub action: String,
    pub file: Option<String>,
    pub query: Option<String>,
    pub structural_pattern: Option<String>,
    pub language: Option<String>,
    pub start_line: Option<f64>,
    pub end_line: Option<f64>,
    pub r#ref: Option<String>,
    pub max_bytes: Option<f64>,
}

/// The arguments of `ues_code_edit`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CodeEdit {
    pub file: String,
    pub edits: Vec<AnchoredEdit>,
    #[serde(default)]
    pub dry_run: bool,
    #[serde(default)]
    pub diagnostics: bool,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AnchoredEdit {
    pub anchor: String,
    pub end_anchor: Option<String>,
    pub replacement: String,
    pub insert: Option<String>,
}

/// The arguments of `ues_evidence_get`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EvidenceQuery {
    pub r#ref: Option<String>,
    pub pattern: Option<String>,
    pub lines: Option<String>,
    pub start: Option<f64>,
    pub max_bytes: Option<f64>,
}
