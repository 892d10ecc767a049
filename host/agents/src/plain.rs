//! Pi as it comes, with its own prompt and tools and nothing of UES, for a benchmark to compare with.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value};
use ues_workspace::files;

use crate::outage::{Outage, PisReading};
use crate::pi::wire::Event;
use crate::{Pi, Usage, conversation};

/// The settings that would load more than Pi itself.
const ADDITIONS: [&str; 5] = ["packages", "extensions", "skills", "prompts", "themes"];

#[derive(Debug, Default)]
pub struct Transcript {
    pub usage: Usage,
    /// What the provider said, if its last reply was an error.
    pub error: Option<String>,
    pub is_out_of_quota: bool,
}

impl Pi {
    /// Takes its prompt on standard input, and prints what `read` reads.
    pub fn plain(&self, model: &str, thinking: Option<&str>, provider: Option<&Path>) -> Vec<OsString> {
        let flags = "--mode json -p --no-session -ne -ns -np --no-themes -na --model".split(' ').chain([model]);
        let flags = flags.chain(thinking.into_iter().flat_map(|level| ["--thinking", level])).map(OsString::from);
        let extension = provider.into_iter().flat_map(|file| ["-e".into(), file.into()]);
        self.argv.iter().cloned().chain(flags).chain(extension).collect()
    }

    /// As `UES_PI_COMMAND` takes it.
    pub fn program(&self) -> &OsStr {
        self.argv.last().map_or("pi".as_ref(), OsString::as_os_str)
    }
}

fn object(file: &Path) -> Option<Map<String, Value>> {
    serde_json::from_str(&files::read_text(file, 1 << 20).ok()?).ok()
}

/// Makes `to` a configuration with the models, settings and logins of `from`, and with no extension but `provider`.
pub fn furnish(from: &Path, to: &Path, provider: Option<&Path>) -> Result<()> {
    let mut settings = object(&from.join("settings.json")).unwrap_or_default();
    settings.retain(|key, _| !ADDITIONS.contains(&key.as_str()));
    settings.extend(provider.map(|file| ("extensions".into(), serde_json::json!([file]))));
    files::write_atomic(&to.join("settings.json"), &serde_json::to_vec(&settings)?)?;
    ["auth.json", "models.json", "bin"]
        .iter()
        .try_for_each(|name| files::copy(&files::resolve_links(&from.join(name)), &to.join(name)))
}

/// Takes back into the user's configuration each login that Pi has renewed in `copy`, since that may void the old one.
pub fn keep_logins(copy: &Path, own: &Path) -> Result<()> {
    let (Some(renewed), Some(mut logins)) = (object(&copy.join("auth.json")), object(&own.join("auth.json"))) else {
        return Ok(());
    };
    let expiry = |login: &Value| login["expires"].as_f64();
    let is_newer = |(provider, new): &(String, Value)| {
        logins.get(provider).and_then(expiry).is_some_and(|old| expiry(new) > Some(old))
    };
    let newer: Vec<_> = renewed.into_iter().filter(is_newer).collect();
    if newer.is_empty() {
        return Ok(());
    }
    logins.extend(newer);
    files::rewrite(&own.join("auth.json"), &serde_json::to_vec_pretty(&logins)?)
}

pub fn read(output: &str) -> Transcript {
    let mut transcript = Transcript::default();
    for event in output.split('\n').filter_map(|line| serde_json::from_str(line).ok()) {
        match event {
            Event::MessageEnd { message } if message.role == "assistant" => {
                transcript.usage += conversation::spent(&message);
                transcript.is_out_of_quota = Outage::of(&message.error_message, PisReading::default()) == Outage::Quota;
                transcript.error = (message.stop_reason == "error").then_some(message.error_message);
            }
            Event::ToolExecutionStart { .. } => transcript.usage.tool_calls += 1,
            _ => {}
        }
    }
    transcript
}
