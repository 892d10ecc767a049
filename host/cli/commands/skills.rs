//! `ues skills`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Subcommand;
use console::style;
use serde_json::json;
use ues_agents::Role;
use ues_api::skills::{self, Catalog};
use ues_core::Problem;

use super::Context;
use crate::args::Dir;
use crate::output::{line, plain};
use crate::render::count;

#[derive(Subcommand)]
pub enum Command {
    /// List the built-in skills, yours and the project's
    List(Dir),
    /// Check skills; exit 1 if one would not load
    Lint {
        /// A skill's folder, or a folder of skills [default: all that `list` shows]
        folder: Option<PathBuf>,
    },
    /// Show the micro-skills that a task would get
    Compile {
        /// The task
        task: String,
        #[command(flatten)]
        dir: Dir,
        /// The role that would get them
        #[arg(long, default_value = "executor")]
        role: Role,
    },
}

pub async fn execute(command: Command, context: &Context<'_>) -> Result<i32> {
    let Context { environment, output } = context;
    match command {
        Command::List(at) => {
            let entries = Catalog::load(environment, ues_workspace::folder(&at.dir)?)?.entries;
            output.show(&json!({"skills": entries}), |_| {
                let about = |it: &skills::Entry| {
                    it.file.as_ref().map_or(it.description.clone(), |file| file.display().to_string())
                };
                entries.iter().map(|it| format!("{:<27}{}\n", line(&it.name), style(line(&about(it))).dim())).collect()
            })?;
        }
        Command::Lint { folder } => {
            let catalog = match folder {
                Some(folder) if !folder.is_dir() => bail!(Problem::new(
                    "no-such-folder",
                    format!("{} is not a folder", folder.display()),
                    "name the folder that holds SKILL.md"
                )),
                Some(folder) if !folder.join(".git").exists() => Catalog::in_folders(&[folder]),
                project => Catalog::load(environment, project.as_deref().unwrap_or(Path::new(".")))?,
            };
            if catalog.entries.is_empty() && catalog.unreadable.is_empty() {
                bail!(Problem::new(
                    "no-skills",
                    "there is no skill in that folder",
                    "name the folder that holds SKILL.md"
                ));
            }
            let lint = skills::lint(&catalog);
            output.show(&lint, |lint| {
                let findings =
                    lint.errors.iter().map(|it| ("error", it)).chain(lint.warnings.iter().map(|it| ("warning", it)));
                let findings: String =
                    findings.map(|(level, it)| format!("{level}: {}: {}\n", it.skill, it.message)).collect();
                format!("{}{}, {}", plain(&findings), count(lint.skills, "skill"), count(lint.errors.len(), "error"))
            })?;
            return Ok(i32::from(!lint.ok));
        }
        Command::Compile { task, dir: Dir { dir }, role } => {
            let components = context.components(&dir)?;
            let facts = context.facts(ues_workspace::root_of(&dir).map(|_| dir.as_path()))?;
            let picked = skills::for_task(&components, &Catalog::load(environment, &dir)?, &task, role, &facts).await?;
            output.show(&json!({"role": role, "skills": picked}), |_| {
                let shown = picked
                    .iter()
                    .map(|it| format!("{}\n{}\n\n", plain(&it.text), style(format!("({})", line(&it.reason))).dim()));
                if picked.is_empty() { "No skill fits this task.".into() } else { shown.collect() }
            })?;
        }
    }
    Ok(0)
}
