//! `bash`.

use std::time::Duration;

use anyhow::Result;
use ues_agents::ToolResult;
use ues_core::{Grant, text};
use ues_workspace::guard::{self, Caller};
use ues_workspace::process::Ending;

use super::Tools;
use crate::compaction::{Order, Reader};
use crate::switches;

/// Limit: Models | A model's shell command | {bytes} | A tool error
const MAX_COMMAND_BYTES: usize = 100_000;

impl Tools<'_> {
    pub(super) async fn shell(&mut self, command: &str, timeout: Option<f64>) -> Result<ToolResult> {
        let (workspace, commands) = (&self.services.workspace, &self.workbench.commands);
        let timeout =
            timeout.filter(|seconds| *seconds > 0.0).and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        if let Some(risk) =
            guard::judge(command, self.workbench.view()?.paths(), &workspace.path(workspace.focus()), Caller::Child)
        {
            self.reporter.record("guard", serde_json::json!({"kind": risk.kind}));
            return Ok(Err(format!("Blocked, and nothing of it ran: {}. {}", risk.reason, risk.kind.advice())));
        }
        if command.contains('\0') || command.len() > MAX_COMMAND_BYTES {
            return Ok(Err("The command is too long or holds a NUL. Use the write tool for large files.".into()));
        }
        let (view, longest) = (self.workbench.view()?, commands.timeout().max(Duration::from_secs(30)));
        let job =
            commands.job(view, command, workspace.focus(), timeout.unwrap_or(longest).min(longest * 3)).for_agent();
        let finished = commands.supervisor().run(commands.confined(view, job, self.workbench.scratch())).await?;
        let (finished, enclosure) = (commands.presentable(view, finished), commands.enclosure.clone());

        let output = text::decode(&finished.output);
        let mut shown = text::clip_middle(output.trim_end(), switches::visible_output_bytes());
        if switches::compaction() && output.len() > self.output_bytes {
            let order = Order {
                command,
                exit_code: Some(finished.ending.code()),
                max_bytes: self.output_bytes,
                reader: Reader::Child,
            };
            let preview = self.services.compaction().preview(&finished.output[..], order).await?;
            self.reporter.record(
                "compaction",
                serde_json::json!({"ref": preview.r#ref, "bytes": preview.bytes, "shown": preview.text.len()}),
            );
            self.workbench.last_shortened.set(preview.r#ref);
            shown = preview.text;
        }
        Ok(match finished.ending {
            Ending::Exited(0) => Ok(if shown.is_empty() { "(no output)".into() } else { shown }),
            ending => {
                let wanted = enclosure.wanted_by(&shown, &enclosure.take_refused());
                let needs = Some(text::listed(wanted.iter().map(Grant::describe))).filter(|needs| !needs.is_empty());
                let denial = needs
                    .map(|needs| format!("\nNote: that needs {needs}, which the user has not allowed. Do without."));
                let cause = ending.cause(finished.duration).unwrap_or(format!("exited with code {}", ending.code()));
                Err(format!("{shown}{}\n\nCommand {cause}", denial.unwrap_or_default()).trim_start().to_owned())
            }
        })
    }
}
