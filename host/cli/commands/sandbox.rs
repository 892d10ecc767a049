//! `ues sandbox`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, Subcommand, ValueEnum};
use serde_json::json;
use ues_api::offline;
use ues_api::sandbox::{self, Dirt};
use ues_core::text::listed;
use ues_ledger::work::Slug;
use ues_workspace::process::offline::Engine;
use ues_workspace::sandbox::{FOREIGN_HINT, Sandbox};

use super::Context;
use crate::args::Dir;
use crate::output::{self, plain};
use crate::render;

#[derive(Args)]
pub struct Which {
    /// The sandbox's path, or its name
    path: PathBuf,
    #[command(flatten)]
    dir: Dir,
}

#[derive(Subcommand)]
pub enum Command {
    /// List this repository's sandboxes
    List(Dir),
    /// Make a worktree on the branch ues/SLUG-TASK, in which the project's tests can run
    Create {
        /// A name for the work
        slug: Slug,
        /// A name for the task
        task: String,
        #[command(flatten)]
        dir: Dir,
        /// Take uncommitted work along
        #[arg(long)]
        inherit_dirty_root: bool,
        /// Leave uncommitted work behind
        #[arg(long)]
        allow_dirty_root: bool,
        /// A branch, tag or commit [default: HEAD]
        #[arg(long)]
        start_point: Option<String>,
    },
    /// Bring all of a sandbox's change into the working tree, or none, and then remove the sandbox
    Integrate {
        #[command(flatten)]
        which: Which,
        /// Keep the sandbox
        #[arg(long)]
        keep: bool,
    },
    /// Take a sandbox's last integration back out of the working tree, and then remove the sandbox
    Rollback {
        #[command(flatten)]
        which: Which,
        /// Keep the sandbox
        #[arg(long)]
        keep: bool,
    },
    /// Remove a sandbox
    Remove {
        #[command(flatten)]
        which: Which,
        /// Even if it has changes, which are saved as a patch first
        #[arg(long)]
        force: bool,
        /// Delete its branch too
        #[arg(long)]
        delete_branch: bool,
    },
    /// Say which engines work here
    Capability {
        /// Ask only about this engine
        #[arg(long)]
        engine: Option<EngineName>,
    },
    /// Run a command that can write only the project, and exit with its status
    Exec {
        #[command(flatten)]
        dir: Dir,
        /// What confines the command [default: bubblewrap, or with --image the first of docker and podman that works]
        #[arg(long)]
        engine: Option<EngineName>,
        /// The container image
        #[arg(long)]
        image: Option<String>,
        /// How long the command may take
        #[arg(long, default_value_t = 600_000, value_name = "N")]
        timeout_ms: u64,
        /// The command, after `--`
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum EngineName {
    #[value(alias = "bwrap")]
    Bubblewrap,
    Docker,
    Podman,
}

impl From<EngineName> for Engine {
    fn from(name: EngineName) -> Self {
        match name {
            EngineName::Bubblewrap => Self::Bubblewrap,
            EngineName::Docker => Self::Docker,
            EngineName::Podman => Self::Podman,
        }
    }
}

fn saved(patch: Option<&PathBuf>) -> String {
    patch.map(|patch| format!(" What it held is saved in {}.", patch.display())).unwrap_or_default()
}

pub async fn execute(command: Command, context: &Context<'_>) -> Result<i32> {
    let Context { environment, output } = context;
    let origin = |at: &Dir| context.workspace(context.workspace(&at.dir)?.state_root());
    let find = |which: &Which| Sandbox::find(&origin(&which.dir)?, &which.path);
    match command {
        Command::List(at) => {
            let origin = origin(&at)?;
            for dir in Sandbox::foreign(&origin) {
                crate::output::warn(&format!("{} is another UES's sandbox; {FOREIGN_HINT}", dir.display()));
            }
            let all = Sandbox::all(&origin);
            let rows: Vec<_> =
                all.iter().map(|it| json!({"path": it.dir, "head": it.head(), "branch": it.meta.branch})).collect();
            let row =
                |it: &Sandbox| format!("{}  {}\n", it.dir.display(), it.meta.branch.as_deref().unwrap_or("(of a run)"));
            output.show(&rows, |_| {
                if all.is_empty() {
                    "There is no sandbox.".into()
                } else {
                    plain(&all.iter().map(row).collect::<String>())
                }
            })?;
        }
        Command::Create { slug, task, dir, inherit_dirty_root, allow_dirty_root, start_point } => {
            let dirt = match (inherit_dirty_root, allow_dirty_root) {
                (true, _) => Dirt::Inherit,
                (_, true) => Dirt::Leave,
                _ => Dirt::Refuse,
            };
            let Sandbox { dir, meta, .. } =
                sandbox::create(&context.workspace(&dir.dir)?, &slug, &task, dirt, start_point)?;
            let value = json!({
                "dir": dir, "branch": meta.branch, "slug": slug, "taskID": task, "integrationBase": meta.integration_base,
                "inheritedDirtyRoot": meta.inherited_dirty_root, "leftBehind": meta.left_behind, "env": meta.variables,
            });
            let left = Some(listed(&meta.left_behind)).filter(|it| !it.is_empty());
            let left = left.map(|it| format!("\nIt lacks {it}; `carry` in .ues.toml takes ignored files along."));
            let env: String =
                meta.variables.iter().map(|(name, value)| format!("\nIn it, set {name}={value}")).collect();
            output.show(&value, |_| plain(&format!("{}{}{env}", dir.display(), left.unwrap_or_default())))?;
        }
        Command::Integrate { which, keep } => {
            output.show(&sandbox::integrate(find(&which)?, keep, output::warn)?, |it| {
                if it.changed.is_empty() {
                    "It had no change.".into()
                } else {
                    plain(&format!("Changed {}.", listed(&it.changed)))
                }
            })?
        }
        Command::Rollback { which, keep } => {
            output.show(&sandbox::roll_back(&origin(&which.dir)?, &which.path, keep, output::warn)?, |it| {
                let said = it.changed.as_ref().map(|changed| format!("Changed {} back.", listed(changed)));
                plain(&(said.unwrap_or("It had not been integrated.".into()) + &saved(it.patch.as_ref())))
            })?;
        }
        Command::Remove { which, force, delete_branch } => {
            output.show(&sandbox::remove(find(&which)?, force, delete_branch)?, |it| {
                plain(&format!("Removed {}.{}", it.dir.display(), saved(it.patch.as_ref())))
            })?;
        }
        Command::Capability { engine } => {
            output.show(
                &offline::capability(&engine.map_or(Engine::ALL.to_vec(), |engine| vec![engine.into()])),
                render::capability,
            )?;
        }
        Command::Exec { dir, engine, image, timeout_ms, command } => {
            let timeout = Duration::from_millis(timeout_ms);
            let ran = offline::exec(
                environment,
                &context.workspace(&dir.dir)?,
                engine.map(Into::into),
                image.as_deref(),
                timeout,
                &command,
            )
            .await?;
            output.show(&ran, |ran| {
                format!("{}{}{}", ran.stdout, ran.stderr, if ran.timed_out { "[timed out]" } else { "" })
            })?;
            return Ok(ran.status);
        }
    }
    Ok(0)
}
