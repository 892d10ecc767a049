//! `ues memory`.

use anyhow::{Result, bail};
use clap::Subcommand;
use console::style;
use serde::de::DeserializeOwned;
use ues_api::memory::{self, Proposal, Recalled, Wanted};
use ues_api::models::TASK_CLASSES;
use ues_core::text::clip;
use ues_core::{EvidenceRef, Problem, RepoPath};
use ues_ledger::memory::{Kind, Memory, Scope};
use ues_workspace::Workspace;

use super::Context;
use crate::args::Dir;
use crate::output::line;
use crate::render::name;

#[derive(Subcommand)]
pub enum Command {
    /// Count and list the memories
    Status(Dir),
    /// Rank the verified memories for a text
    #[command(visible_alias = "retrieve")]
    Search {
        /// The text
        query: String,
        #[command(flatten)]
        dir: Dir,
        /// How many memories
        #[arg(long, default_value_t = 6)]
        limit: usize,
        /// A file that the task is about; may be repeated
        #[arg(long = "file", value_name = "PATH")]
        files: Vec<String>,
        /// The kind of task, which breaks ties
        #[arg(long, value_parser = TASK_CLASSES)]
        task_class: Option<String>,
    },
    /// Add a candidate, which no run sees until it is verified
    Propose {
        /// What to remember
        text: String,
        #[command(flatten)]
        dir: Dir,
        /// episodic, semantic, procedural, failure or decision
        #[arg(long = "type", default_value = "episodic", value_name = "TYPE", value_parser = variant::<Kind>)]
        kind: Kind,
        /// global, project, module or file
        #[arg(long, default_value = "project", value_parser = variant::<Scope>)]
        scope: Scope,
        /// From 0 to 1
        #[arg(long, default_value_t = 0.5, value_parser = share)]
        confidence: f64,
        /// May be repeated, as may the next two
        #[arg(long, value_name = "REF")]
        evidence: Vec<EvidenceRef>,
        /// A file that it is about; when that changes, the memory is stale
        #[arg(long = "file", value_name = "PATH")]
        files: Vec<String>,
        /// A word to file it under
        #[arg(long = "tag")]
        tags: Vec<String>,
        /// The kind of task that it is for
        #[arg(long, value_parser = TASK_CLASSES)]
        task_class: Option<String>,
        /// When it expires [default: never]
        #[arg(long, value_name = "N")]
        expires_in_days: Option<u32>,
    },
    /// Make a memory count, on a receipt of the host's that passed on the tree as it is
    Verify {
        /// The memory's id
        id: String,
        #[command(flatten)]
        dir: Dir,
        /// Your verdict on it
        #[arg(long, default_value = "PASS")]
        verdict: String,
        /// Who vouches for it
        #[arg(long, default_value = "user")]
        verifier: String,
        /// A receipt's `output`, or a receipt that is in the store
        #[arg(long, value_name = "REF")]
        evidence: EvidenceRef,
    },
    /// Retire a memory in favour of a verified one
    Supersede {
        /// The id of the memory to retire
        id: String,
        /// The id of the one that replaces it
        new_id: String,
        #[command(flatten)]
        dir: Dir,
    },
}

fn variant<T: DeserializeOwned>(text: &str) -> Result<T, serde_json::Error> {
    serde_json::from_value(text.to_lowercase().into())
}

pub(super) fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("write a number from 0 to 1")
}

fn paths(workspace: &Workspace, written: &[String]) -> Result<Vec<RepoPath>> {
    let path = |written: &String| {
        let near = workspace.path(workspace.focus()).join(written.replace('\\', "/"));
        let outside = || Problem::new("usage", format!("{written} is outside the repository"), "name a file inside it");
        Ok(RepoPath::within(workspace.root(), &near).ok_or_else(outside)?)
    };
    written.iter().map(path).collect()
}

fn shown(memory: &Memory) -> String {
    format!("{}  {:<11}{}\n", style(line(&memory.id)).bold(), name(memory.status), line(&clip(&memory.content, 200)))
}

pub fn execute(command: Command, context: &Context) -> Result<()> {
    let (output, open) = (context.output, |dir: Dir| context.workspace(&dir.dir));
    match command {
        Command::Status(dir) => output.show(&memory::overview(&open(dir)?)?, |it| {
            let latest: String = it.memories[it.entries.saturating_sub(30)..].iter().map(shown).collect();
            let unsigned = match it.unsigned {
                0 => String::new(),
                count => format!("\n{count} were verified elsewhere, and need `ues memory verify` here"),
            };
            format!(
                "{latest}{} in all; {} can be retrieved, of which {} are stale{unsigned}",
                it.entries, it.eligible, it.stale
            )
        }),
        Command::Search { query, dir, limit, files, task_class } => {
            let workspace = open(dir)?;
            let wanted =
                Wanted { text: &query, files: &paths(&workspace, &files)?, task_class: task_class.as_deref(), limit };
            let found = memory::recall(&workspace, &workspace.tree()?, &wanted)?;
            found.count_use(&workspace)?;
            let row = |it: &Recalled| {
                format!("{:.2} {}{}", it.retrieval.score, if it.stale { "stale " } else { "" }, shown(&it.memory))
            };
            output.show(&found, |it| {
                if it.results.is_empty() {
                    "No verified memory fits.".into()
                } else {
                    it.results.iter().map(row).collect()
                }
            })
        }
        Command::Propose { text, dir, kind, scope, confidence, evidence, files, tags, task_class, expires_in_days } => {
            let workspace = open(dir)?;
            let files = paths(&workspace, &files)?;
            let proposal = Proposal {
                content: text,
                kind,
                scope,
                confidence,
                files,
                tags,
                task_class,
                evidence,
                days: expires_in_days,
            };
            output.show(&memory::propose(&workspace, proposal)?, shown)
        }
        Command::Verify { verdict, .. } if !verdict.eq_ignore_ascii_case("PASS") => {
            bail!(Problem::new("not-verified", "only PASS verifies a memory", "leave it a candidate, or supersede it"))
        }
        Command::Verify { id, dir, verifier, evidence, .. } => {
            output.show(&memory::verify(&open(dir)?, &id, &verifier, evidence)?, shown)
        }
        Command::Supersede { id, new_id, dir } => output.show(&memory::supersede(&open(dir)?, &id, &new_id)?, shown),
    }
}
