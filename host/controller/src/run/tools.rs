//! Carries out a child's tool calls: guarded, confined, and booked to the run.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use ues_agents::{CodeEdit, CodeQuery, EvidenceQuery, Host, ToolResult, Usage};
use ues_ledger::redact::PLACEHOLDER;
use ues_verify::Examiner;
use ues_workspace::decode::Form;
use ues_workspace::files::resolve_links;
use ues_workspace::guard::{self, Caller};
use ues_workspace::process::{Confinement, Ending, Job, Supervisor};
use ues_workspace::text::{self, Text};
use ues_workspace::{Author, RepoPath, Snapshot};

use super::code_tool::for_model;
use super::services::Services;
use crate::compaction::{Order, Reader};
use crate::events::Reporter;
use crate::switches;

const MAX_EDITED_BYTES: u64 = 16 << 20;

pub struct Tools<'a> {
    pub snapshot: &'a mut Snapshot,
    pub examiner: &'a Examiner,
    pub supervisor: &'a Supervisor,
    pub reporter: &'a Reporter,
    pub services: &'a Services,
    pub scratch: &'a Path,
    /// `None` where commands are not confined.
    pub writable: Option<&'a [PathBuf]>,
    /// Whether the role may change the workspace.
    pub writes: bool,
    /// How much of a command's output the model gets.
    pub output_bytes: usize,
    /// What the progress line is about.
    pub subject: &'a str,
}

impl Tools<'_> {
    /// The real place of `path`, if a file tool may go there.
    fn admit(&self, path: &Path, writing: bool) -> Result<PathBuf, String> {
        let (real, root) = (resolve_links(path), self.snapshot.workspace().root());
        let is_protected = |part: &str| {
            part.eq_ignore_ascii_case(".git")
                || part.starts_with(".ues-")
                || matches!(part, "node_modules" | "site-packages")
        };
        match RepoPath::within(root, &real) {
            Some(inside) if writing && inside.as_str().split('/').any(is_protected) => {
                Err(format!("{inside} is an installed package, or Git's or UES's own state, and is not to be edited."))
            }
            Some(inside) => Ok(inside.under(root)),
            None => RepoPath::within(&resolve_links(self.scratch), &real)
                .map(|_| real)
                .ok_or(format!("{} is outside the project. Use a path inside it.", path.display())),
        }
    }
}

impl Host for Tools<'_> {
    fn resolve(&mut self, tool: &str, path: &str) -> ToolResult {
        let workspace = self.snapshot.workspace();
        let path = path
            .strip_prefix("~/")
            .map_or_else(|| workspace.path(workspace.focus()).join(path), |rest| workspace.user().home.join(rest));
        self.admit(&path, tool != "read").map(|real| real.to_string_lossy().into_owned())
    }

    fn read(&mut self, path: &Path) -> Result<ToolResult> {
        Ok(self
            .admit(path, false)
            .and_then(|real| text::read(&real, MAX_EDITED_BYTES).map_err(|error| format!("{error}."))))
    }

    fn write(&mut self, path: &Path, content: &str) -> Result<ToolResult> {
        let real = match self.admit(path, true) {
            Ok(real) if self.writes && (real.is_file() || !real.exists()) => real,
            Ok(_) => return Ok(Err(format!("{} cannot be written by this role.", path.display()))),
            Err(why) => return Ok(Err(why)),
        };
        // The model works on plain text, and the file keeps its own encoding and line endings.
        let old = fs::read(&real).ok().and_then(|bytes| Text::decode(&bytes));
        if content.matches(PLACEHOLDER).count() > old.as_ref().map_or(0, |old| old.plain().matches(PLACEHOLDER).count())
        {
            return Ok(Err(format!(
                "{PLACEHOLDER} is a mask from a trace, and would destroy the real value. Nothing was written."
            )));
        }
        let bytes = match old {
            Some(old) => old.rewritten(&content.trim_start_matches('\u{feff}').replace("\r\n", "\n")),
            None => Some(content.into()),
        };
        let Some(bytes) = bytes else {
            return Ok(Err(
                "The file's encoding cannot hold those characters, so it was left as it is. Use escapes instead."
                    .into(),
            ));
        };
        self.snapshot.hand_to(Author::Agent)?;
        let written = real.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&real, bytes));
        self.snapshot.hand_to(Author::User)?;
        Ok(written.map(|()| String::new()).map_err(|error| format!("{} cannot be written: {error}.", path.display())))
    }

    async fn shell(&mut self, command: &str, timeout: Option<Duration>) -> Result<ToolResult> {
        let workspace = self.snapshot.workspace().clone();
        if let Some(risk) = guard::judge(command, workspace.root(), &workspace.path(workspace.focus()), Caller::Child) {
            self.reporter.record("guard", serde_json::json!({"kind": risk.kind}));
            return Ok(Err(format!("Blocked, and nothing of it ran: {}. {}", risk.reason, risk.kind.advice())));
        }
        if command.contains('\0') || command.len() > 100_000 {
            return Ok(Err("The command is too long or holds a NUL. Use the write tool for large files.".into()));
        }
        // Running the tests is part of reading a project, and Cargo cannot do that without its output folder.
        let own = if self.writes {
            vec![workspace.root().to_owned()]
        } else {
            workspace
                .focus()
                .and_above()
                .map(|dir| workspace.path(&dir.join("target")))
                .filter(|target| target.join("CACHEDIR.TAG").exists())
                .collect()
        };
        let confinement =
            self.writable.map(|extra| Confinement::read_only(&workspace, self.scratch, extra).allowing(own));
        let longest = self.examiner.timeout().max(Duration::from_secs(30));
        let job = self
            .examiner
            .job(command, workspace.focus(), timeout.unwrap_or(longest).min(longest * 3))
            .for_agent()
            .scratch(self.scratch, &self.scratch.join("bytecode"));
        let _ = fs::remove_dir_all(
            self.scratch.join("bytecode").join(workspace.root().strip_prefix("/").unwrap_or(workspace.root())),
        );

        // What changes while a command that cannot write is running is the user's doing.
        self.snapshot.hand_to(if self.writes || confinement.is_none() { Author::Agent } else { Author::User })?;
        let finished = self.supervisor.run(Job { confinement, ..job }).await?;
        self.snapshot.hand_to(Author::User)?;

        let output = Form::of(&finished.output).decode(&finished.output);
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
                    if self.writes {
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

    fn evidence(&mut self, query: &EvidenceQuery) -> ToolResult {
        super::evidence_tool::get(self.services, query, self.output_bytes)
    }

    async fn code(&mut self, query: &CodeQuery) -> Result<ToolResult> {
        for_model(self.answer_code_query(query).await)
    }

    async fn code_edit(&mut self, edit: &CodeEdit) -> Result<ToolResult> {
        for_model(self.apply_code_edit(edit).await)
    }

    fn progress(&mut self, activity: &str, spent: Usage) {
        self.reporter.spend(spent);
        self.reporter.detail(
            [self.subject, activity]
                .join(if self.subject.is_empty() || activity.is_empty() { "" } else { ", " })
                .as_str(),
        );
    }
}
