//! `ues trace`.

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use clap::Subcommand;
use console::style;
use serde_json::{Value, json};
use ues_core::Problem;
use ues_core::text::clip;
use ues_ledger::Trace;
use ues_ledger::trace::{self, Event, Timeline};

use super::{Context, optional_before_dir};
use crate::args::Dir;
use crate::output::line;
use crate::render::count;

#[derive(Subcommand)]
pub enum Command {
    /// Print a run's events
    Show {
        /// The run [default: the latest]
        id: Option<String>,
        /// The project, or a folder in it [default: .]
        dir: Option<std::path::PathBuf>,
        /// How many of the last events
        #[arg(long, default_value_t = 200)]
        limit: usize,
    },
    /// Add an event, with its secrets redacted
    Append {
        /// The trace's id
        id: String,
        #[command(flatten)]
        dir: Dir,
        /// The event's type
        #[arg(long = "type", value_name = "TYPE")]
        kind: String,
        /// What the event holds
        #[arg(long, value_name = "JSON", conflicts_with = "payload_b64")]
        payload: Option<String>,
        /// The payload's JSON in Base64
        #[arg(long, value_name = "BASE64")]
        payload_b64: Option<String>,
    },
}

pub fn execute(command: Command, context: &Context) -> Result<i32> {
    match command {
        Command::Show { id, dir, limit } => {
            let (id, dir) = optional_before_dir(id, dir);
            let shown = trace::show(&context.workspace(&dir)?, id.map(|id| id.parse()).transpose()?, limit)?;
            context.output.show(&shown, timeline)?;
        }
        Command::Append { id, dir, kind, payload, payload_b64 } => {
            let bad =
                |why: String| Problem::new("usage", format!("the payload is not {why}"), "pass JSON to --payload");
            let decode = |text: String| {
                STANDARD_NO_PAD.decode(text.replace('-', "+").replace('_', "/").replace(['=', '\n', '\r'], ""))
            };
            let decoded = payload_b64.map(decode).transpose().map_err(|error| bad(format!("Base64: {error}")))?;
            let bytes = decoded.or(payload.map(String::into_bytes)).unwrap_or(b"{}".into());
            let text = ues_core::text::decode(&bytes);
            let payload: Value = serde_json::from_str(&text).map_err(|error| bad(format!("JSON: {error}")))?;
            let trace = Trace::open(&context.workspace(&dir.dir)?, id.parse()?)?;
            let event = trace.append(&kind, payload)?;
            context
                .output
                .show(&json!({"file": trace.path, "event": event}), |_| format!("Added to {}", trace.path.display()))?;
        }
    }
    Ok(0)
}

fn brief(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(brief).collect::<Vec<_>>().join(", "),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(name, value)| (name, brief(value))).filter(|(_, text)| !text.is_empty());
            fields.map(|(name, text)| format!("{name}={text}")).collect::<Vec<_>>().join(" ")
        }
        other => other.to_string(),
    }
}

/// The fields that say most of our own events.
fn gist(event: &Event) -> (String, String) {
    let fields: &[&str] = match event.r#type.as_str() {
        "stage" if event.payload["stage"].is_string() => {
            return (brief(&event.payload["stage"]), brief(&event.payload["detail"]));
        }
        "policy" => &["/executionProfile", "/risk", "/intent"],
        "baseline" => &["/model", "/strategy", "/targets"],
        "reply" => &["/role", "/stop"],
        "attempt" | "verdict" => &["/verdict", "/reasons"],
        "warning" => &["/message"],
        _ => &[],
    };
    let mut parts: Vec<String> = fields.iter().filter_map(|field| event.payload.pointer(field)).map(brief).collect();
    parts.extend(event.payload.pointer("/usage/totalTokens").map(|tokens| format!("{tokens} tokens")));
    parts.retain(|part| !part.is_empty());
    (format!("  {}", event.r#type), if parts.is_empty() { brief(&event.payload) } else { parts.join(" · ") })
}

fn timeline(timeline: &Timeline) -> String {
    let started = timeline.events.first().map(|first| first.at).unwrap_or_default();
    let rows = timeline.events.iter().map(|event| {
        let ((label, detail), seconds) = (gist(event), event.at.duration_since(started).as_secs_f64());
        format!("{} {:<14}{}\n", style(format!("{seconds:>7.1} s")).dim(), line(&label), line(&clip(&detail, 200)))
    });
    let unreadable = if timeline.unreadable > 0 {
        format!(", {} unreadable", count(timeline.unreadable, "line"))
    } else {
        String::new()
    };
    let title = format!("{}  {}", timeline.trace_id, started.strftime("%Y-%m-%d %H:%M:%S UTC"));
    format!(
        "{}  {} of {}{unreadable}\n{}",
        style(title).bold(),
        timeline.events.len(),
        count(timeline.total, "event"),
        rows.collect::<String>()
    )
}
