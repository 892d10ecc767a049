//! Carries out a child's tool calls: guarded, confined, and in a view.

mod code;
mod evidence;
mod files;
mod shell;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use ues_agents::{Host, ToolCall, ToolResult, Usage};
use ues_core::Problem;
use ues_workspace::process::Cancelled;
use ues_workspace::secrets::Secrets;

use crate::crew::Workbench;
use crate::events::Reporter;
use crate::pages::BrowserTools;
use crate::services::Services;

pub struct Tools<'a> {
    pub workbench: &'a mut Workbench,
    pub browser: Option<&'a mut BrowserTools>,
    pub reporter: &'a Reporter,
    pub services: &'a Services,
    /// The folder that the role may change, if any.
    pub area: Option<&'a PathBuf>,
    /// How much of a command's output the model gets.
    pub output_bytes: usize,
    /// What the progress line is about.
    pub subject: &'a str,
    /// Whether the role can act on what the user adds.
    pub acts: bool,
    /// The message that opened the conversation.
    pub opening: &'a str,
}

impl Tools<'_> {
    async fn carry_out(&mut self, call: ToolCall) -> Result<ToolResult> {
        if !matches!(call, ToolCall::Evidence(_) | ToolCall::Permit { path: None, .. }) {
            self.workbench.open()?;
        }
        let result = match call {
            ToolCall::Shell { command, timeout } => return self.shell(&command, timeout).await,
            ToolCall::Browser { tool, arguments } => {
                let Some(browser) = &mut self.browser else { return Ok(Err("This task has no browser.".into())) };
                let tree = self.workbench.shown().fingerprint();
                return browser.call((&tool, arguments), (self.workbench, tree), self.output_bytes).await;
            }
            ToolCall::Evidence(query) => {
                return Ok(evidence::get(
                    &self.services.store,
                    self.workbench.last_shortened.get(),
                    &query,
                    self.output_bytes,
                ));
            }
            ToolCall::Permit { tool, path: Some(path), offset, limit } if tool == "read" => {
                self.readable(&path, offset, limit)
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

    fn secrets(&self) -> Arc<Secrets> {
        self.workbench.commands.store().secrets()
    }
}

impl Host for Tools<'_> {
    async fn call(&mut self, call: ToolCall) -> Result<ToolResult> {
        // A permit's answer is a path for Pi to open, and no text for the model.
        let is_permit = matches!(call, ToolCall::Permit { .. });
        let (result, secrets) = (self.carry_out(call).await?, self.secrets());
        let result =
            result.map(|said| if is_permit { said } else { secrets.mask(&said) }).map_err(|why| secrets.mask(&why));
        let (Ok(said) | Err(said)) = &result;
        self.workbench.seen += said;
        Ok(result)
    }

    fn progress(&mut self, activity: &str, spent: Usage) {
        self.reporter.spend(spent);
        let parts: Vec<&str> = [self.subject, activity].into_iter().filter(|part| !part.is_empty()).collect();
        self.reporter.detail(&parts.join(", "));
    }

    async fn steering(&mut self) -> String {
        self.reporter.steering.next(self.acts).await
    }
}
