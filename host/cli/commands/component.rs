//! `ues component`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::{Args, Subcommand, ValueEnum};
use console::style;
use serde_json::json;
use ues_api::components::choosing::Order;
use ues_api::components::manage::{Inspection, Listing};
use ues_api::components::sharing::Synced;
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
        /// A file, oci://HOST/NAME:TAG, https://HOST/FILE.wasm, or git+URL#REVISION:PATH
        #[arg(value_name = "FILE")]
        file: String,
        /// The name to install it under [default: the name in its manifest]
        #[arg(long)]
        name: Option<String>,
        /// Refuse the file unless it has this hash
        #[arg(long, value_name = "HEX")]
        sha256: Option<Digest>,
        /// Replace another component of the same name
        #[arg(long)]
        replace: bool,
    },
    /// Fetch the components that the project pins
    Sync {
        #[command(flatten)]
        dir: Dir,
        /// Those that `ues verify --base REV` would judge by
        #[arg(long, value_name = "REV")]
        base: Option<String>,
    },
    /// Push a component to an OCI registry, with the login of `docker login`
    Publish {
        #[command(flatten)]
        which: Which,
        /// As in oci://HOST/NAME:TAG
        reference: String,
    },
    /// Uninstall a component, with its grants
    Remove {
        /// The component's name
        name: String,
    },
    /// Choose a component from now on; a built-in's name goes back to it
    Use {
        #[command(flatten)]
        which: Which,
        /// Write the choice into the project's .ues.toml instead of your own config
        #[arg(long)]
        project: bool,
        /// Give it a setting; repeat it for each item of a list
        #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
        set: Vec<(String, String)>,
        /// Let a change pass when the component is missing or fails
        #[arg(long)]
        optional: bool,
        /// Take the choice back
        #[arg(long, conflicts_with_all = ["set", "optional"])]
        off: bool,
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
        /// gate, test-runner, proposer, task-policy, compactor, capability-provider or skill-compiler
        kind: Kind,
        /// The new folder
        dir: PathBuf,
        /// The language to write it in
        #[arg(long, default_value = "rust")]
        lang: LanguageName,
    },
    /// Build the component in a folder
    Build {
        /// The component's folder
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// Take this module or component, built by any toolchain, instead of building one
        #[arg(long, value_name = "FILE")]
        wasm: Option<PathBuf>,
        /// Where the component goes [default: NAME.wasm in the folder]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Run a component through the conformance suite
    Test {
        /// A name, a file, or a project's folder, which is built if it has changed and lent what it asks for
        #[arg(default_value = ".")]
        component: String,
    },
}

#[derive(Args)]
pub struct Which {
    /// A component's name, or its file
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
    /// Send requests to this host; may be repeated
    #[arg(long, value_name = "HOST[:PORT]")]
    http: Vec<String>,
    /// Ask the run's model, as a proposer may
    #[arg(long)]
    model: bool,
}

fn setting(text: &str) -> Result<(String, String), String> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("write it as NAME=VALUE".into())
}

impl From<GrantFlags> for Grants {
    fn from(GrantFlags { log, workspace, env, program, http, model }: GrantFlags) -> Self {
        let http = http.iter().map(|host| host.to_lowercase().trim_end_matches(":443").into()).collect();
        Self { log, workspace, env: env.into_iter().collect(), programs: program.into_iter().collect(), http, model }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LanguageName {
    Rust,
    Python,
    Typescript,
}

pub async fn execute(command: Command, context: &Context<'_>) -> Result<i32> {
    let (Context { environment, output }, here) = (context, Path::new("."));
    let open = || context.components(here);
    match command {
        Command::List(at) => output.show(&context.components(&at.dir)?.list(), listing)?,
        Command::Inspect(which) => output.show(&open()?.find(&which.component)?.into(), inspection)?,
        Command::Add { file, name, sha256, replace } => {
            let added = open()?.add((&file, sha256), name.as_deref(), replace, &environment.supervisor).await?;
            output
                .show(&added, |it| format!("{}Added. `ues component use {}` chooses it.", inspection(it), it.name))?;
        }
        Command::Sync { dir: Dir { dir }, base } => {
            let mut components = match base {
                Some(base) => ues_api::components_at(environment, &dir, &base, std::rc::Rc::new(output::warn))?,
                None => context.components(&dir)?,
            };
            let all = components.sync(&environment.supervisor).await?;
            let ok = all.iter().all(|it| it.error.is_none() || it.optional);
            output.show(&json!({"ok": ok, "components": all}), |_| synced(&all))?;
            return Ok(i32::from(!ok));
        }
        Command::Publish { which, reference } => {
            output.show(&open()?.publish(&which.component, &reference, &environment.supervisor).await?, |it| {
                plain(&format!(
                    "Pushed {}\n`ues component use {} --project` pins it for a team.",
                    it.reference, it.name
                ))
            })?;
        }
        Command::Remove { name } => {
            let kind = open()?.remove(&name, &environment.user)?;
            output.show(&json!({"removed": name, "kind": kind}), |_| format!("Removed the {kind} `{name}`."))?;
        }
        Command::Use { which, project, off: true, .. } => {
            let config = Order { project: project.then_some(here), ..Order::default() }.config(&environment.user)?;
            if !open()?.unchoose(&which.component, &config)? {
                let message = format!("{} does not choose `{}`", config.display(), which.component);
                bail!(Problem::new(
                    "unknown-component",
                    message,
                    "see `ues component list`; the project's need --project"
                ));
            }
            let said = plain(&format!("{} no longer chooses `{}`.", config.display(), which.component));
            output.show(&json!({"name": which.component, "config": config}), |_| said)?;
        }
        Command::Use { which, project, set, optional, .. } => {
            let order = Order { project: project.then_some(here), settings: &set, is_optional: optional };
            let mut components = open()?;
            let component = components.find(&which.component)?;
            let grant = Inspection::from(component.clone()).grant_command;
            output.show(&components.choose(component, &environment.user, &order).await?, |it| {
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
                let hint = "pass --log, --workspace, --env NAME, --program NAME, --http HOST, --model or --asked";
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
            let language = [Language::Rust, Language::Python, Language::TypeScript][lang as usize];
            let (name, files) = author::scaffold(kind, language, &dir)?;
            output.show(&json!({"name": name, "kind": kind, "dir": dir, "files": files}), |_| {
                format!(
                    "Wrote the {kind} `{name}`. Edit {}, then run `ues component test` in that folder.",
                    dir.join(&files[0]).display()
                )
            })?;
        }
        Command::Build { dir, wasm, out } => {
            wasm.is_none().then(announce_build);
            let file = Path::new(".")
                .join(author::build(&environment.user, &dir, wasm.as_deref(), out.as_deref())?)
                .components()
                .collect::<PathBuf>();
            output.show(&open()?.find(&file.to_string_lossy())?.into(), inspection)?;
        }
        Command::Test { component } => {
            // An installed name wins over a folder, which a repository could plant under that name.
            let components = open()?;
            let is_installed = components.list().components.iter().any(|it| it.name == component);
            let is_project =
                !is_installed && (Path::new(&component).join("component.toml").is_file() || component == ".");
            is_project.then(announce_build);
            let built =
                is_project.then(|| author::build_if_changed(&environment.user, component.as_ref())).transpose()?;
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

fn announce_build() {
    if console::user_attended_stderr() {
        output::note(format_args!("A build can take half a minute."));
    }
}

fn synced(all: &[Synced]) -> String {
    let row = |it: &Synced| {
        let fetched = it.fetched_from.as_ref().map(|source| format!("fetched from {source}"));
        let state = it.error.clone().or(fetched).unwrap_or("is there".into());
        let grant = it
            .grant_command
            .as_ref()
            .map(|command| format!("  it asks for more than it has; to allow that: {}\n", line(command)));
        format!(
            "{} {} {}: {}\n{}",
            mark(it.error.is_none()),
            it.kind,
            line(&it.name),
            line(&state),
            grant.unwrap_or_default()
        )
    };
    if all.is_empty() { "No component is pinned here.".into() } else { all.iter().map(row).collect() }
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
    let switches = [
        (grants.log, "print messages"),
        (grants.workspace, "read the project's files"),
        (grants.model, "ask the model"),
    ];
    let words: Vec<String> = (switches.into_iter().filter(|(on, _)| *on).map(|(_, words)| words.to_owned()))
        .chain(grants.env.iter().map(|name| format!("read ${name}")))
        .chain(grants.programs.iter().map(|name| format!("run {name} with any arguments")))
        .chain(grants.http.iter().map(|host| format!("send requests to {host}")))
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
    let settings = it.settings.iter().map(|(name, setting)| {
        let default = setting.default.as_ref().map(|it| format!(", by default {it}"));
        let usual = default.or(setting.required.then(|| ", required".into())).unwrap_or_default();
        let purpose = setting.description.as_ref().map(|it| format!(". {it}")).unwrap_or_default();
        ("setting", Some(format!("{name}: {}{usual}{purpose}", setting.takes())))
    });
    let rows =
        rows.into_iter().chain(settings).filter_map(|(label, value)| Some(format!("  {label:<10}{}\n", line(&value?))));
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
