//! `ues init`: finds a project's checks, tries them in a view, and writes them into its `.ues.toml`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde::Serialize;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, value};
use ues_core::text::word;
use ues_core::{Counts, Problem, RepoPath};
use ues_lang::{Check, CheckKind, Globs, Project};
use ues_solve::components::Toolkit;
use ues_solve::config::{self, ProjectConfig};
use ues_solve::{Environment, Event, Observer, grants};
use ues_verify::{CheckRun, CheckRunner, Commands, Limits, headline};
use ues_workspace::{Store, Workspace};

/// How long a check may be silent.
const PATIENCE: Duration = Duration::from_secs(300);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tried {
    #[serde(flatten)]
    pub check: Check,
    pub passed: bool,
    pub tests: Counts,
    /// Whether nothing is known of single tests.
    pub exit_status_only: bool,
    pub duration_ms: u64,
    /// The first thing that is red.
    pub failure: Option<String>,
}

#[derive(Serialize)]
pub struct Initialised {
    pub checks: Vec<Tried>,
    /// The globs that the file has under `tests`.
    pub tests: Vec<String>,
    pub file: PathBuf,
    pub written: bool,
}

impl Tried {
    fn of(check: &Check, CheckRun { results, receipt, .. }: &CheckRun) -> Self {
        let failure = results.red().next().map(|case| match case.id.is_whole_check() {
            true => headline(&case.message),
            false if results.lists_faults => case.id.name.clone(),
            false => format!("{}: {}", case.id, headline(&case.message)),
        });
        let (claim, exit_status_only) = (receipt.claim(), check.kind == CheckKind::Test && results.is_opaque());
        let (passed, tests, duration_ms) = (claim.passed, claim.tests, claim.duration_ms);
        Self { check: check.clone(), passed, tests, exit_status_only, duration_ms, failure }
    }
}

/// A folder that holds only such files has one glob for them all.
fn globs(unusual: &BTreeSet<RepoPath>, project: &Project, from: &RepoPath) -> BTreeSet<String> {
    let glob = |file: &RepoPath| {
        let is_peer = |it: &&RepoPath| it.parent() == file.parent() && it.extension() == file.extension();
        let is_all = file.parent() != *from && project.tree.files().filter(is_peer).all(|it| unusual.contains(it));
        let named = if is_all { file.parent().join(&format!("*.{}", file.extension())) } else { file.clone() };
        named.below(from).map(String::from)
    };
    unusual.iter().filter_map(glob).collect()
}

/// Adds what the file lacks, and leaves the rest of it as it is.
fn fill(document: &mut DocumentMut, checks: &[Check], tests: &[String], config: &ProjectConfig) {
    if tests != config.checks.tests {
        document["tests"] = value(Array::from_iter(tests));
    }
    let table = |check: &Check| {
        let mut table = Table::from_iter([("command", check.command.as_str())]);
        table.extend((check.kind != CheckKind::Test).then(|| ("kind", word(check.kind))));
        table.extend((check.dir != config.dir).then(|| ("dir", check.dir.seen_from(&config.dir))));
        table
    };
    if config.checks.checks.is_empty() {
        document["checks"] = Item::ArrayOfTables(ArrayOfTables::from_iter(checks.iter().map(table)));
    }
}

/// `tests` are more globs for the config, from its folder.
pub async fn init(
    environment: &Environment,
    dir: &Path,
    tests: &[String],
    is_dry: bool,
    observer: Box<dyn Observer>,
) -> Result<Initialised> {
    let workspace = &Workspace::open(dir, &environment.user)?;
    let (mut config, store) = (ProjectConfig::load(workspace)?, &Store::open(workspace)?);
    let (tree, mut settings) = (&store.snapshot()?, config.checks.clone());
    let project = &Project::new(store, tree);
    settings.tests.extend(tests.iter().filter(|glob| !config.checks.tests.contains(glob)).cloned());
    // A new file lies in the folder that its checks were found for, so that it does not speak for the others.
    let file = Some(ProjectConfig::path(dir)?).filter(|file| file.exists()).unwrap_or_else(|| {
        config.dir = workspace.focus().clone();
        workspace.path(&config.dir.join(Check::FROM_CONFIG))
    });
    for glob in tests {
        let named = Globs::new(std::slice::from_ref(glob), &config.dir)?;
        let problem = Problem::new(
            "bad-glob",
            format!("no file matches {glob}"),
            format!("write it from the folder of {}", file.display()),
        );
        ensure!(tree.files().any(|it| named.has(it)), problem);
    }
    let observer: Rc<dyn Observer> = observer.into();
    let warned = Rc::clone(&observer);
    let toolkit =
        Toolkit::alone(environment, store, tree, Rc::new(move |message| warned.event(&Event::Warning { message })))
            .await?;
    let mut checks = toolkit.checks(
        &[],
        &ProjectConfig { dir: config.dir.clone(), checks: settings.clone(), ..ProjectConfig::default() },
    )?;
    checks.retain(|check| project.has_tests(check));
    if checks.is_empty() {
        let hint = "write a [[checks]] table with your `command` in .ues.toml, and run `ues init` again to try it";
        bail!(Problem::new(
            "no-checks",
            "no manifest, test script, Makefile or test file shows how this project is tested",
            hint
        ));
    }

    let permissions = grants::permissions(environment, Some(workspace))?;
    let limits = Limits { timeout: PATIENCE, fixed_timeout: None, permissions };
    let mut runner =
        CheckRunner::new(Commands::new(store, &environment.supervisor, &checks, settings.clone(), limits)?, toolkit)?;
    runner.announce = Box::new(move |detail| {
        observer.event(&Event::Progress {
            stage: "check",
            detail,
            attempt: 0,
            max_attempts: 0,
            elapsed_ms: 0,
            tokens: 0,
            plan: None,
        });
    });
    let tried = async {
        if let Some(reason) = runner.set_up(tree, &config.dir).await? {
            bail!(Problem::new("setup-failed", reason.message, reason.hint));
        }
        let mut runs = Vec::new();
        for check in &checks {
            runs.push(runner.run_whole(tree, check).await?);
        }
        Ok(runs)
    }
    .await;
    runner.tear_down(&config.dir).await;
    let runs = tried?;

    let reported: BTreeSet<&RepoPath> =
        runs.iter().flat_map(|run| run.results.cases()).filter_map(|it| it.id.file.as_ref()).collect();
    let unusual = reported.into_iter().filter(|file| !checks[0].tests.has(file) && project.is_unusual_test(file));
    settings.tests.extend(globs(&unusual.cloned().collect(), project, &config.dir));
    let written = !is_dry && (config.checks.checks.is_empty() || settings.tests != config.checks.tests);
    if written {
        config::edit(&file, |document| {
            fill(document, &checks, &settings.tests, &config);
            Ok(())
        })?;
    }
    let checks = checks.iter().zip(&runs).map(|(check, run)| Tried::of(check, run)).collect();
    Ok(Initialised { checks, tests: settings.tests, file, written })
}
