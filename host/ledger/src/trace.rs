//! The operational events of one run. Never a model's reasoning, nor the content of a file.

use std::fmt;
use std::fs::File;
use std::io::Write;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;
use ues_workspace::Workspace;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct TraceId(String);

impl TraceId {
    /// Sorts by time.
    pub fn generate() -> Result<Self> {
        Ok(Self(format!("{}-{}", Timestamp::now().strftime("%Y%m%d-%H%M%S"), hex::encode(crate::random::<3>()?))))
    }
}

impl fmt::Display for TraceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Event<'a, T> {
    schema_version: u32,
    id: u64,
    #[serde(rename = "traceID")]
    trace_id: &'a TraceId,
    r#type: &'a str,
    at: Timestamp,
    payload: T,
}

pub struct Trace {
    id: TraceId,
    file: File,
    events: u64,
}

impl Trace {
    pub fn create(workspace: &Workspace) -> Result<Self> {
        let id = TraceId::generate()?;
        let file = File::create_new(workspace.state_dir("traces", "")?.join(format!("{id}.jsonl")))?;
        Ok(Self { id, file, events: 0 })
    }

    pub fn id(&self) -> &TraceId {
        &self.id
    }

    /// A trace that cannot be written does not stop a run.
    pub fn append(&mut self, r#type: &str, payload: impl Serialize) {
        self.events += 1;
        let event =
            Event { schema_version: 1, id: self.events, trace_id: &self.id, r#type, at: Timestamp::now(), payload };
        if let Ok(line) = serde_json::to_string(&event) {
            let _ = self.file.write_all(format!("{line}\n").as_bytes());
        }
    }
}
