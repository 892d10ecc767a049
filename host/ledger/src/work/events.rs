//! `EVENTS.jsonl`, which is only ever appended to.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ues_workspace::files;
use ues_workspace::secrets::redact_json;

use super::{Slug, Work};

#[derive(Debug, Serialize, Deserialize)]
pub struct Event {
    #[serde(rename = "schemaVersion", default)]
    schema_version: u32,
    pub id: String,
    pub r#type: String,
    pub at: Timestamp,
    pub slug: String,
    #[serde(flatten)]
    data: Map<String, Value>,
}

impl Event {
    pub(super) fn new(kind: &str, slug: &Slug, data: impl Serialize) -> Self {
        let mut data = serde_json::to_value(data).unwrap_or_default();
        redact_json(&mut data);
        let data = if let Value::Object(fields) = data { fields } else { Map::new() };
        Self {
            schema_version: 1,
            id: crate::new_id(),
            r#type: kind.into(),
            at: Timestamp::now(),
            slug: slug.to_string(),
            data,
        }
    }

    /// Its data on one line.
    pub fn summary(&self) -> String {
        let shown = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        self.data.iter().map(|(name, value)| format!("{name}={}", shown(value))).collect::<Vec<_>>().join(" ")
    }
}

impl Work {
    pub(super) fn append(&self, events: &[Event]) -> Result<()> {
        let lines = events.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
        if lines.is_empty() {
            return Ok(());
        }
        files::append_line(&files::open_state(&self.place("EVENTS.jsonl")?)?, &lines.join("\n"))
    }

    /// The last `limit`. A line that a crash tore is passed over.
    pub fn events(&self, limit: usize) -> Vec<Event> {
        let bytes = std::fs::read(self.dir.join("EVENTS.jsonl")).unwrap_or_default();
        let text = ues_core::text::decode(&bytes);
        let lines = text.trim_start_matches('\u{feff}').lines().rev();
        let mut events: Vec<Event> = lines.filter_map(|line| serde_json::from_str(line).ok()).take(limit).collect();
        events.reverse();
        events
    }
}
