//! `bash`.

use std::fs;
use std::time::Duration;

use anyhow::Result;
use ues_agents::ToolResult;
use ues_core::text;
use ues_workspace::guard::{self, Caller};
use ues_workspace::process::{Confinement, Ending, Job};
use ues_workspace::{Author, RealPath, files};

use super::Tools;
use crate::compaction::{Order, Reader};
use crate::switches;

impl Tools<'_> {
    pub(super) async fn shell(&mut self, command: &str, timeout: Option<f64>) -> Result<ToolResult> {
        let (workspace, scratch) = (&self.services.workspace, self.services.scratch());
        let timeout =
            timeout.filter(|seconds| *seconds > 0.0).and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        if let Some(risk) = guard::judge(command, workspace.root(), &workspace.path(workspace.focus()), Caller::Child) {
            self.reporter.record("guard", serde_json::json!({"kind": risk.kind}));
            return Ok(Err(format!("Blocked, and nothing of it ran: {}. {}", risk.reason, risk.kind.advice())));
        }
        if command.contains('\0') || command.len() > 100_000 {
            return Ok(Err("The command is too long or holds a NUL. Use the write tool for large files.".into()));
        }
        // Running the tests is part of reading a project, and Cargo cannot do that without its output folder.
        let own = if let Some(area) = &self.area {
            vec![area.clone()]
        } else {
            workspace
                .focus()
                .and_above()
                .map(|dir| workspace.path(&dir.join("target")))
                .filter(|target| target.join("CACHEDIR.TAG").exists())
                .collect()
        };
        let confinement = self
            .services
            .writable
            .as_ref()
            .map(|extra| Confinement::read_only(workspace, scratch, extra).allowing(own));
        let longest = self.examiner.timeout().max(Duration::from_secs(30));
        let job = self
            .examiner
            .job(command, workspace.focus(), timeout.unwrap_or(longest).min(longest * 3))
            .for_agent()
            .scratch(scratch, &scratch.join("bytecode"));
        let _ = fs::remove_dir_all(files::rerooted(workspace.root(), &scratch.join("bytecode")));

        // What changes while a command that cannot write is running is the user's doing.
        self.hand_to(if self.area.is_some() || confinement.is_none() { Author::Agent } else { Author::User })?;
        let finished = self.supervisor.run(Job { confinement, ..job }).await?;
        self.hand_to(Author::User)?;

        // A file that a command names is one that the model may have looked at.
        let named =
            command.split(|c: char| c.is_whitespace() || "'\";|<>".contains(c)).filter(|word| word.contains('.'));
        self.seen.extend(named.take(50).filter_map(|word| workspace.path(workspace.focus()).join(word).real().ok()));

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
            self.services.last_shortened.set(preview.r#ref);
            shown = preview.text;
        }
        Ok(match finished.ending {
            Ending::Exited(0) => Ok(if shown.is_empty() { "(no output)".into() } else { shown }),
            ending => {
                let denial = self.examiner.denial_hint(&output).map(|hint| {
                    if self.area.is_some() {
                        format!("\nNote: {hint}.")
                    } else {
                        "\nNote: this role cannot write the project.".into()
                    }
                });
                let cause = ending.cause(finished.duration).unwrap_or(format!("exited with code {}", ending.code()));
                Err(format!("{shown}{}\n\nCommand {cause}", denial.unwrap_or_default()).trim_start().to_owned())
            }
        })
    }
}
