//! `ues component`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::{Args, Subcommand, ValueEnum};
use console::style;
use serde_json::json;
use ues_api::components::manage::{Inspection, Listing};
use ues_core::{Digest, Problem};
use ues_plugins::author::{self, Language, Outcome};
use ues_plugins::{Grants, Kind};

use super::Context;
use crate::args::Dir;
use crate::output::{self, line, plain};
use crate::render::{mark, name, size};

#[derive(Subcommand)]
pub enum Command {
    /// List the components, and which are in use
    List(Dir),
    /// Show what a component is and what it asks for, without running it
    Inspect(Which),
    /// Install a copy of a component, pinned by its hash and with no grants
    Add {
        file: PathBuf,
        /// [default: the name in its manifest]
        #[arg(long)]
        name: Option<String>,
        /// Refuse the file unless it has this hash
        #[arg(long, value_name = "HEX")]
        sha256: Option<Digest>,
        /// Replace another component of the same name
        #[arg(long)]
        replace: bool,
    },
    /// Uninstall a component, with its grants
    Remove { name: String },
    /// Choose a component from now on; a built-in's name goes back to it
    Use {
        #[command(flatten)]
        which: Which,
        /// Write the choice into the project's .ues.toml instead of your own config
        #[arg(long)]
        project: bool,
    },
    /// Let a component do more than compute; the grant is for these bytes only
    Grant {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        grants: GrantFlags,
        /// All that `inspect` says it asks for
        #[arg(long)]
        asked: bool,
    },
    /// Take grants back; with no flag, all of them
    Revoke {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        grants: GrantFlags,
    },
    /// Write a project for a new component
    New {
        /// task-policy, compactor, capability-provider or skill-compiler
        kind: Kind,
        dir: PathBuf,
        #[arg(long, default_value = "rust")]
        lang: LanguageName,
    },
    /// Build the component in a folder
    Build {
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// Take this module or component, built by any toolchain, instead of building one
        #[arg(long, value_name = "FILE")]
        wasm: Option<PathBuf>,
        /// [default: NAME.wasm in the folder]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Run a component through the conformance suite
    Test {
        /// A name, a file, or a project's folder, which is built first and lent what it asks for
        #[arg(default_value = ".")]
        component: String,
    },
}

#[derive(Args)]
pub struct Which {
    #[arg(value_name = "NAME_OR_FILE")]
    component: String,
}

#[derive(Args)]
pub struct GrantFlags {
    /// Print messages
    #[arg(long)]
    log: bool,
    /// Read the project's files, except secrets
    #[arg(long)]
    workspace: bool,
    /// Read this environment variable; may be repeated
    #[arg(long, value_name = "NAME")]
    env: Vec<String>,
    /// Run this program with any arguments; may be repeated
    #[arg(long, value_name = "NAME")]
    program: Vec<String>,
}

impl From<GrantFlags> for Grants {
    fn from(GrantFlags { log, workspace, env, program }: GrantFlags) -> Self {
        Self { log, workspace, env: env.into_iter().collect(), programs: program.into_iter().collect() }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LanguageName {
    Rust,
    Python,
}

pub async fn execute(command: Command, context: &Context<'_>) -> Result<i32> {
    let (Context { environment, output }, here) = (context, Path::new("."));
    let open = || context.components(here);
    match command {
        Command::List(at) => output.show(&context.components(&at.dir)?.list(), listing)?,
        Command::Inspect(which) => output.show(&open()?.find(&which.component)?.into(), inspection)?,
        Command::Add { file, name, sha256, replace } => {
            let added = open()?.add(&file, name.as_deref(), sha256, replace).await?;
            output
                .show(&added, |it| format!("{}Added. `ues component use {}` chooses it.", inspection(it), it.name))?;
        }
        Command::Remove { name } => {
            let kind = open()?.remove(&name, &environment.user)?;
            output.show(&json!({"removed": name, "kind": kind}), |_| format!("Removed the {kind} `{name}`."))?;
        }
        Command::Use { which, project } => {
            let mut components = open()?;
            let component = components.find(&which.component)?;
            let grant = Inspection::from(component.clone()).grant_command;
            output.show(&components.choose(component, &environment.user, project.then_some(here)).await?, |it| {
                let overridden =
                    it.overridden_by.map(|_| "\nThis project's .ues.toml chooses another, which wins here.");
                let grant = grant.map(|command| format!("\nIt asks for more than it has; to allow that: {command}"));
                let chosen = format!("{} now chooses the {} `{}`.", it.config.display(), it.kind, it.name);
                plain(&format!("{chosen}{}{}", overridden.unwrap_or_default(), grant.unwrap_or_default()))
            })?;
        }
        Command::Grant { which, grants, asked } => {
            let grants = Grants::from(grants);
            if grants.is_empty() && !asked {
                let hint = "pass --log, --workspace, --env NAME, --program NAME or --asked";
                bail!(Problem::new("usage", "nothing was named to grant", hint));
            }
            let change = |now: &Grants, asks: &Grants| now.with(&grants).with(if asked { asks } else { now });
            output.show(&open()?.regrant(&which.component, change)?, inspection)?;
        }
        Command::Revoke { which, grants } => {
            let grants = Grants::from(grants);
            let change = |now: &Grants, _: &Grants| now.without(if grants.is_empty() { now } else { &grants });
            output.show(&open()?.regrant(&which.component, change)?, inspection)?;
        }
        Command::New { kind, dir, lang } => {
            let language = if let LanguageName::Rust = lang { Language::Rust } else { Language::Python };
            let (name, files) = author::scaffold(kind, language, &dir)?;
            output.show(&json!({"name": name, "kind": kind, "dir": dir, "files": files}), |_| {
                format!(
                    "Wrote the {kind} `{name}`. Edit {}, then run `ues component test` in that folder.",
                    dir.join(&files[0]).display()
                )
            })?;
        }
        Command::Build { dir, wasm, out } => {
            let file =
                Path::new(".").join(build(&dir, wasm.as_deref(), out.as_deref())?).components().collect::<PathBuf>();
            output.show(&open()?.find(&file.to_string_lossy())?.into(), inspection)?;
        }
        Command::Test { component } => {
            // An installed name wins over a folder, which a repository could plant under that name.
            let components = open()?;
            let is_installed = components.list().components.iter().any(|it| it.name == component);
            let is_project =
                !is_installed && (Path::new(&component).join("component.toml").is_file() || component == ".");
            let built = is_project.then(|| build(component.as_ref(), None, None)).transpose()?;
            let mut component =
                components.find(&built.map_or(component, |file| file.to_string_lossy().into_owned()))?;
            // Whoever builds a project runs its code anyway, and each build would otherwise lose its grants.
            let lent = component.package.asks().without(&component.grants);
            if is_project && !lent.is_empty() {
                output::note(format_args!("note: for this test it may {}", line(&in_words(&lent))));
                component.grants = component.grants.with(&component.package.asks());
            }
            let checks = author::conform(&components.sandbox, &component).await?;
            let ok = checks.iter().all(|check| check.ok);
            output.show(&json!({"ok": ok, "component": component.name, "checks": checks}), |_| conformance(&checks))?;
            return Ok(i32::from(!ok));
        }
    }
    Ok(0)
}

fn build(dir: &Path, wasm: Option<&Path>, out: Option<&Path>) -> Result<PathBuf> {
    if wasm.is_none() && console::user_attended_stderr() {
        output::note(format_args!("Building, which can take half a minute."));
    }
    author::build(dir, wasm, out)
}

fn listing(listing: &Listing) -> String {
    let rows = listing.components.iter().map(|it| {
        let by = it.selected_by.map(|by| format!("in use ({})", name(by))).unwrap_or_default();
        let row = format!("{:<21}{:<20} {}  {by:<18}{}", it.kind, line(&it.name), it.sha256.short(), it.grants.flags());
        format!("{}\n", if it.selected { style(row.trim_end()) } else { style(row.trim_end()).dim() })
    });
    rows.collect()
}

fn in_words(grants: &Grants) -> String {
    let switches = [(grants.log, "print messages"), (grants.workspace, "read the project's files")];
    let words: Vec<String> = (switches.into_iter().filter(|(on, _)| *on).map(|(_, words)| words.to_owned()))
        .chain(grants.env.iter().map(|name| format!("read ${name}")))
        .chain(grants.programs.iter().map(|name| format!("run {name} with any arguments")))
        .collect();
    if words.is_empty() { "only compute".into() } else { words.join(", ") }
}

fn inspection(it: &Inspection) -> String {
    let title = format!("{} {}", it.name, it.version.as_deref().unwrap_or_default());
    let rows = [
        ("kind", Some(format!("{}, {}", it.kind, size(it.bytes as u64)))),
        ("sha256", Some(it.sha256.to_string())),
        ("says", it.description.clone()),
        ("asks to", Some(in_words(&it.asks))),
        ("may", Some(in_words(&it.grants))),
        ("to allow", it.grant_command.clone()),
    ];
    let rows = rows.into_iter().filter_map(|(label, value)| Some(format!("  {label:<10}{}\n", line(&value?))));
    format!("{}\n{}", style(line(title.trim_end())).bold(), rows.collect::<String>())
}

fn conformance(checks: &[Outcome]) -> String {
    let row = |it: &Outcome| {
        format!(
            "{} {}  {}\n",
            mark(it.ok),
            it.name,
            style(format!("{} ms  {}", it.duration_ms, line(&it.detail))).dim()
        )
    };
    let passed = checks.iter().filter(|it| it.ok).count();
    format!("{}{passed} of {} checks pass", checks.iter().map(row).collect::<String>(), checks.len())
}
