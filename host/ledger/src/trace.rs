//! The operational events of one run. Never a model's reasoning, nor the content of a file.

use std::fmt;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ues_core::text::clip;
use ues_core::{Digest, Problem};
use ues_workspace::secrets::{redact, redact_json};
use ues_workspace::{Workspace, files};

/// Limit: Records | A trace event | {bytes} | Replaced by its size, hash and start
const MAX_PAYLOAD_BYTES: usize = 64 << 10;
/// Limit: Records | A trace, with room kept for the verdict | {bytes} | `trace-full`
const MAX_TRACE_BYTES: u64 = 4 << 20;
/// Kept free, so that a full trace still says how its run ended.
const ROOM_FOR_VERDICT: u64 = 256 << 10;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct TraceId(String);

impl TraceId {
    /// Sorts by time.
    pub fn generate() -> Result<Self> {
        Ok(Self(format!("{}-{}", Timestamp::now().strftime("%Y%m%d-%H%M%S"), hex::encode(crate::random::<3>()?))))
    }

    pub(crate) fn is_generated(&self) -> bool {
        let parts: Vec<&str> = self.0.split('-').collect();
        parts.iter().map(|part| part.len()).eq([8, 6, 6]) && parts.concat().chars().all(|c| c.is_ascii_hexdigit())
    }

    /// Whether `name` is all of it, or the six digits at its end.
    pub fn is_named(&self, name: &str) -> bool {
        self.0 == name || self.is_generated() && self.0.rsplit('-').next() == Some(name)
    }
}

impl FromStr for TraceId {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        if !is_plain || text.len() > 128 || !text.starts_with(|c: char| c.is_ascii_alphanumeric()) {
            let hint = "use up to 128 letters, digits, dots, dashes and underscores";
            return Err(Problem::new("bad-trace-id", format!("`{}` cannot name a trace", clip(text, 60)), hint));
        }
        Ok(Self(text.into()))
    }
}

impl fmt::Display for TraceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    #[serde(default)]
    schema_version: u32,
    id: String,
    #[serde(rename = "traceID")]
    trace_id: String,
    pub r#type: String,
    pub at: Timestamp,
    #[serde(default)]
    pub payload: Value,
}

/// The end of a trace.
#[derive(Debug, Serialize)]
pub struct Timeline {
    #[serde(rename = "traceID")]
    pub trace_id: TraceId,
    pub file: PathBuf,
    pub events: Vec<Event>,
    pub total: usize,
    /// Lines that are no event, such as one that a crash cut short.
    pub unreadable: usize,
}

pub struct Trace {
    id: TraceId,
    pub path: PathBuf,
    file: File,
    /// Locked until the run ends in any way, which is how `is_live` knows. Windows would let nobody write a locked trace.
    life: Option<File>,
}

/// Each trace with its file, oldest first.
pub(crate) fn traces(workspace: &Workspace) -> Vec<(TraceId, PathBuf)> {
    let named = |path: PathBuf| Some((path.file_name()?.to_str()?.strip_suffix(".jsonl")?.parse().ok()?, path));
    let mut paths = files::entries(&workspace.state_root().join(".ues-traces"));
    paths.retain(|path| path.is_file());
    paths.sort_by_cached_key(|path| path.metadata().and_then(|meta| meta.modified()).ok());
    paths.into_iter().filter_map(named).collect()
}

impl Trace {
    /// A new run's trace.
    pub fn create(workspace: &Workspace) -> Result<Self> {
        let mut trace = Self::open(workspace, TraceId::generate()?)?;
        let _ = trace.life.insert(files::open_state(&life_of(&trace.path))?).lock_shared();
        Ok(trace)
    }

    pub fn open(workspace: &Workspace, id: TraceId) -> Result<Self> {
        let path = workspace.state_dir("traces", "")?.join(format!("{id}.jsonl"));
        Ok(Self { file: files::open_state(&path)?, id, path, life: None })
    }

    pub fn id(&self) -> &TraceId {
        &self.id
    }

    pub fn append(&self, r#type: &str, payload: impl Serialize) -> Result<Event> {
        let mut payload = serde_json::to_value(payload)?;
        redact_json(&mut payload);
        let text = payload.to_string();
        if text.len() > MAX_PAYLOAD_BYTES {
            payload = json!({"truncated": true, "bytes": text.len(), "sha256": Digest::of(&text), "preview": clip(&text, 4000)});
        }
        let event = Event {
            schema_version: 1,
            id: hex::encode(crate::random::<6>()?),
            trace_id: self.id.to_string(),
            r#type: clip(&redact(r#type), 100),
            at: Timestamp::now(),
            payload,
        };
        let line = serde_json::to_string(&event)?;
        let length = self.file.metadata()?.len();
        let room = MAX_TRACE_BYTES - if r#type == "verdict" { 0 } else { ROOM_FOR_VERDICT };
        if length + line.len() as u64 > room {
            let message = format!("the trace {} has reached its limit of {} MiB", self.id, MAX_TRACE_BYTES >> 20);
            bail!(Problem::new("trace-full", message, "append to another id"));
        }
        files::append_line(&self.file, &line).with_context(|| format!("cannot write {}", self.path.display()))?;
        Ok(event)
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        if self.life.is_some() {
            let _ = fs::remove_file(life_of(&self.path));
        }
    }
}

pub(crate) fn life_of(trace: &Path) -> PathBuf {
    trace.with_extension("live")
}

fn file_of(workspace: &Workspace, id: &TraceId) -> PathBuf {
    workspace.state_root().join(format!(".ues-traces/{id}.jsonl"))
}

pub fn exists(workspace: &Workspace, id: &TraceId) -> bool {
    file_of(workspace, id).is_file()
}

/// Whether the run that made a trace is still going.
pub fn is_live(workspace: &Workspace, id: &TraceId) -> bool {
    let is_held = |file: File| matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock));
    let life = life_of(&file_of(workspace, id));
    life.is_file() && File::open(life).is_ok_and(is_held)
}

/// The last `limit` events of a trace, by default of the latest.
pub fn show(workspace: &Workspace, id: Option<TraceId>, limit: usize) -> Result<Timeline> {
    let id = id.filter(|id| id.0 != "last" || exists(workspace, id));
    let known = id.iter().map(|id| (id.clone(), file_of(workspace, id))).find(|(_, file)| file.is_file());
    let traces = known.map_or_else(|| traces(workspace), |it| vec![it]);
    let is_meant = |(known, _): &&(TraceId, PathBuf)| id.as_ref().is_none_or(|id| known.is_named(&id.0));
    let Some((trace_id, file)) = traces.iter().rfind(is_meant).cloned() else {
        let hint =
            traces.last().map_or("each `ues run` writes one".into(), |(latest, _)| format!("the latest is {latest}"));
        let name = id.map(|id| format!(" {id}")).unwrap_or_default();
        bail!(Problem::new("unknown-trace", format!("{} has no trace{name}", workspace.root().display()), hint));
    };
    let mut bytes = Vec::new();
    File::open(&file)?.take(MAX_TRACE_BYTES * 16).read_to_end(&mut bytes)?;
    let text = ues_core::text::decode(&bytes);
    let lines = || text.lines().filter(|line| !line.trim().is_empty());
    let mut events: Vec<Event> = lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let total = events.len();
    events.drain(..total.saturating_sub(limit));
    Ok(Timeline { trace_id, file, events, total, unreadable: lines().count() - total })
}
