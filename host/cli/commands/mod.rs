//! Each command: one call, and how its result is shown.

pub mod browser;
pub mod code;
pub mod component;
pub mod dashboard;
pub mod document;
pub mod eval;
pub mod fabric;
pub mod history;
pub mod hook;
pub mod install;
pub mod learn;
pub mod memory;
mod mine;
pub mod models;
pub mod plan;
pub mod run;
pub mod sandbox;
pub mod skills;
pub mod store;
pub mod text;
pub mod trace;
pub mod verify;
pub mod visual;
pub mod work;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use serde_json::json;
use ues_api::components::Components;
use ues_api::inspect::Inspector;
use ues_api::{Environment, doctor, policy};
use ues_ledger::EvidenceStore;
use ues_plugins::Repository;
use ues_workspace::{Recovery, Workspace};

use crate::args::{Command, Receipt};
use crate::output::{self, Output};
use crate::render;

pub struct Context<'a> {
    pub environment: &'a Environment,
    pub output: &'a Output,
}

impl Context<'_> {
    fn workspace(&self, dir: &Path) -> Result<Workspace> {
        let workspace = Workspace::open(dir, &self.environment.user)?;
        Recovery::attempt(&workspace)?.inspect(|recovery| output::warn(&recovery.to_string()));
        Ok(workspace)
    }

    fn components(&self, dir: &Path) -> Result<Components> {
        Components::open(self.environment, ues_workspace::folder(dir)?, Rc::new(output::warn))
    }

    fn store(&self, dir: &Path) -> Result<EvidenceStore> {
        EvidenceStore::around(dir, &self.environment.user)
    }

    fn facts(&self, dir: Option<&Path>) -> Result<Repository> {
        dir.map_or(Ok(policy::NO_REPOSITORY), |dir| Ok(Inspector::new(&self.workspace(dir)?)?.facts()))
    }
}

/// Of `[NAME] [DIR]`, a lone argument that is a folder is the folder.
fn optional_before_dir(name: Option<String>, dir: Option<PathBuf>) -> (Option<String>, PathBuf) {
    match (name, dir) {
        (Some(only), None) if Path::new(&only).is_dir() => (None, only.into()),
        (name, dir) => (name, dir.unwrap_or(".".into())),
    }
}

/// Returns the exit status.
pub async fn execute(command: Command, context: &Context<'_>) -> Result<i32> {
    let (Context { environment, output }, open) = (context, |dir: &Path| context.workspace(dir));
    match command {
        Command::Run(args) => return run::run(*args, context).await,
        Command::Verify(args) => return verify::execute(args, context).await,
        Command::Hook(command) => return hook::execute(command, context).await,
        Command::Mcp(at) => ues_mcp::serve(environment, &at.dir).await?,
        Command::Dispatch(args) => return run::dispatch(args, context).await,
        Command::Models(command) => models::execute(command, context)?,
        Command::ModelPolicy(args) => models::explain(args, context).await?,
        Command::TaskPolicy { text, dir } => {
            let components = context.components(dir.as_deref().unwrap_or(".".as_ref()))?;
            let decision = policy::classify(&components, &text.join(" "), &context.facts(dir.as_deref())?).await?;
            output.show(&policy::Summary::from(decision), render::policy)?;
        }
        Command::Capabilities { text } => {
            let task = text.join(" ");
            let decision = policy::classify(&context.components(".".as_ref())?, &task, &policy::NO_REPOSITORY).await?;
            output.show(&policy::Needs::of(&task, &decision), |needs| needs.tags.join(", "))?;
        }
        Command::Guard { command } => {
            output.show(&ues_api::guard::judge(&command.join(" "), ".".as_ref())?, |it| {
                format!("{}: {}", if it.risky { "risky" } else { "not risky" }, output::plain(&it.reason))
            })?;
        }
        Command::Fingerprint(at) => {
            let fingerprint = open(&at.dir)?.fingerprint()?;
            output.show(&json!({"fingerprint": fingerprint}), |_| fingerprint.to_string())?;
        }
        Command::Inspect(at) => output.show(&Inspector::new(&open(&at.dir)?)?.inspect()?, render::inspection)?,
        Command::DetectStack(at) => output.show(&Inspector::new(&open(&at.dir)?)?.stack(), render::stack)?,
        Command::DetectTests(at) => {
            let checks = Inspector::new(&open(&at.dir)?)?.all_checks(environment, Rc::new(output::warn)).await?;
            output.show(&checks, |checks| render::checks(checks))?
        }
        Command::WorkingTree(at) => {
            output.show(&Inspector::new(&open(&at.dir)?)?.working_tree()?, render::working_tree)?
        }
        Command::Evidence(at) => {
            let evidence = Inspector::new(&open(&at.dir)?)?.evidence()?;
            output.show(&evidence, |evidence| {
                render::inspection(&evidence.inspection) + &render::working_tree(&evidence.working_tree)
            })?;
        }
        Command::ReviewScope { base, dir } => {
            let (base, dir) = optional_before_dir(base, dir);
            output.show(&Inspector::new(&open(&dir)?)?.review_scope(base.as_deref())?, render::review_scope)?;
        }
        Command::VerificationPlan { dir, base } => output
            .show(&Inspector::new(&open(&dir.dir)?)?.verification_plan(base.as_deref())?, render::verification_plan)?,
        Command::Code(command) => return code::execute(command, context).await,
        Command::Compact(args) => return store::compact(args, context).await,
        Command::Store(command) => return store::execute(command, context),
        Command::Document(command) => return document::execute(command, context).await,
        Command::Text(command) => text::execute(command, context)?,
        Command::Trace(command) => return trace::execute(command, context),
        Command::Component(command) => return component::execute(command, context).await,
        Command::CapabilityFabric(command) => return fabric::execute(command, context).await,
        Command::Skills(command) => return skills::execute(command, context).await,
        Command::Receipt(Receipt::Verify { file, dir }) => {
            let standing = ues_api::receipt::verify(&open(&dir.dir)?, &file)?;
            let tree = if standing.fresh { "and for the tree as it is" } else { "but the tree has changed since" };
            output.show(&standing, |_| format!("genuine, {tree}"))?;
            return Ok(i32::from(!standing.fresh));
        }
        Command::Sandbox(command) => return sandbox::execute(command, context).await,
        Command::Browser(command) => browser::execute(command, context).await?,
        Command::Visual(command) => return visual::execute(command, output),
        Command::Ui(command) => return visual::execute_ui(command, output),
        Command::Dashboard(args) => dashboard::execute(args, context).await?,
        Command::Memory(command) => memory::execute(command, context)?,
        Command::Learn(command) => learn::execute(command, context)?,
        Command::Eval(command) => return eval::execute(command, context).await,
        Command::Work(command) => return work::execute(*command, context).await,
        Command::Plan(command) => return plan::execute(command, context),
        Command::History(command) => history::execute(command, context)?,
        Command::Allow { grants, remove, dir } => {
            output.show(&ues_api::allow::allow(environment, &open(&dir)?, &grants, remove)?, render::allowed)?
        }
        Command::Init { dir, tests, dry_run } => {
            let spinner = Box::new(crate::progress::Spinner::new());
            output.show(
                &ues_api::init::init(environment, &dir.dir, &tests, dry_run, spinner).await?,
                render::initialised,
            )?
        }
        Command::Gc { dir, all } => {
            output.show(&ues_api::gc::collect(environment, &dir.dir, all)?, render::collected)?
        }
        Command::Install(command) => return install::execute(command, context),
        Command::Doctor { server: Some(address), .. } => {
            output.show(&ues_api::abilities::offer(environment, &address).await?, render::offer)?
        }
        Command::Doctor { model, .. } => {
            let diagnosis = doctor::diagnose(environment, model).await;
            output.show(&diagnosis, render::diagnosis)?;
            return Ok(i32::from(!diagnosis.ok));
        }
        Command::Version => output.show(&json!({"version": env!("CARGO_PKG_VERSION")}), |_| {
            concat!("ues ", env!("CARGO_PKG_VERSION")).into()
        })?,
    }
    Ok(0)
}
