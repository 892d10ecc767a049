//! Carries out a child's tool calls: guarded, confined, and booked to the run.

mod code;
mod evidence;
mod files;
mod shell;

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use ues_agents::{Host, ToolCall, ToolResult, Usage};
use ues_core::Problem;
use ues_verify::Examiner;
use ues_workspace::process::{Cancelled, Supervisor};
use ues_workspace::{Author, Snapshot};

use crate::events::Reporter;
use crate::lane::Lane;
use crate::services::Services;

pub struct Tools<'a> {
    /// `None` where the caller books all that happens to the children.
    pub snapshot: Option<&'a mut Snapshot>,
    pub lane: Option<&'a mut Lane>,
    pub examiner: &'a Examiner,
    pub supervisor: &'a Supervisor,
    pub reporter: &'a Reporter,
    pub services: &'a Services,
    /// The folder that the role may change, if any.
    pub area: Option<PathBuf>,
    /// How much of a command's output the model gets.
    pub output_bytes: usize,
    /// What the progress line is about.
    pub subject: &'a str,
    /// The message that opened the conversation.
    pub opening: &'a str,
    /// The files that the model has read or written in it.
    pub seen: &'a mut HashSet<PathBuf>,
}

impl Tools<'_> {
    fn hand_to(&mut self, author: Author) -> Result<()> {
        self.snapshot.as_mut().map(|snapshot| snapshot.hand_to(author)).transpose().map(drop)
    }
}

impl Host for Tools<'_> {
    async fn call(&mut self, call: ToolCall) -> Result<ToolResult> {
        let result = match call {
            ToolCall::Shell { command, timeout } => return self.shell(&command, timeout).await,
            ToolCall::Browser { tool, arguments } => {
                let (Some(lane), Some(snapshot)) = (&mut self.lane, &mut self.snapshot) else {
                    return Ok(Err("This task has no browser.".into()));
                };
                snapshot.hand_to(Author::Check)?;
                let result =
                    lane.call((&tool, arguments), (self.examiner, snapshot.fingerprint()), self.output_bytes).await;
                return snapshot.hand_to(Author::User).and(result);
            }
            ToolCall::Evidence(query) => return Ok(evidence::get(self.services, &query, self.output_bytes)),
            ToolCall::Permit { tool, path: Some(path) } if tool == "read" => {
                self.existing(&path, false).map(|real| real.to_string_lossy().into_owned())
            }
            ToolCall::Permit { .. } => Ok(String::new()),
            ToolCall::Edit { path, edits } => self.edit(&path, &edits),
            ToolCall::Write { path, content } => self.write(&path, &content),
            ToolCall::Code(query) => self.answer_code_query(&query).await,
            ToolCall::CodeEdit(edit) => self.apply_code_edit(&edit).await,
        };
        // Only an interruption ends the conversation. Any other error is the model's to read.
        match result {
            Err(error) if error.is::<Cancelled>() => Err(error),
            result => Ok(result.map_err(|error| Problem::explain(&error))),
        }
    }

    fn progress(&mut self, activity: &str, spent: Usage) {
        self.reporter.spend(spent);
        let parts: Vec<&str> = [self.subject, activity].into_iter().filter(|part| !part.is_empty()).collect();
        self.reporter.detail(&parts.join(", "));
    }

    async fn steering(&mut self) -> String {
        self.reporter.next_steering().await
    }
}
