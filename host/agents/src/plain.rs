//! Pi as it comes, with its own prompt and tools and nothing of UES, for a benchmark to compare with.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value};
use ues_workspace::{files, text};

use crate::pi::wire::Event;
use crate::{Pi, Usage, conversation, throttle};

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

/// Makes `to` a configuration with the settings and logins of `from`, and with no extension but `provider`.
pub fn furnish(from: &Path, to: &Path, provider: Option<&Path>) -> Result<()> {
    let settings = text::read(&from.join("settings.json"), 1 << 20).ok().and_then(|it| serde_json::from_str(&it).ok());
    let mut settings: Map<String, Value> = settings.unwrap_or_default();
    settings.retain(|key, _| !ADDITIONS.contains(&key.as_str()));
    settings.extend(provider.map(|file| ("extensions".into(), serde_json::json!([file]))));
    files::write_atomic(&to.join("settings.json"), &serde_json::to_vec(&settings)?)?;
    // A login that Pi renews has to stay the user's one login.
    ["auth.json", "bin"]
        .iter()
        .filter(|name| from.join(name).exists())
        .try_for_each(|name| files::link(&from.join(name), &to.join(name)))
}

pub fn read(output: &str) -> Transcript {
    let mut transcript = Transcript::default();
    for event in output.split('\n').filter_map(|line| serde_json::from_str(line).ok()) {
        match event {
            Event::MessageEnd { message } if message.role == "assistant" => {
                transcript.usage += conversation::spent(&message);
                transcript.is_out_of_quota = throttle::is_quota(&message.error_message);
                transcript.error = (message.stop_reason == "error").then_some(message.error_message);
            }
            Event::ToolExecutionStart { .. } => transcript.usage.tool_calls += 1,
            _ => {}
        }
    }
    transcript
}
