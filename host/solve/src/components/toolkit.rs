//! The components behind one project's checks: the test runners that know them, and the proposer of rivals.

use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use futures_util::future::LocalBoxFuture;
use ues_core::{RepoPath, Tree};
use ues_lang::probes::CheapEdit;
use ues_lang::runners::{Format, Place, Readers, Reading, Told};
use ues_lang::{Check, CheckKind, Excerpt, Globs, Project};
use ues_plugins::runner::{self, Report, Run, Survey};
use ues_plugins::{Component, Kind, Shown, proposer};
use ues_verify::Plugins;
use ues_workspace::{Store, files};

use super::Components;
use crate::Environment;
use crate::config::ProjectConfig;

/// All of a report has to fit into a component's memory, beside what is made of it.
///
/// Limit: Components | A file of test results | {bytes} | It fails
const MAX_REPORT_BYTES: u64 = 64 << 20;

pub struct Toolkit {
    components: Rc<Components>,
    store: Store,
    tree: Tree,
    /// Those that are chosen, with what each has found in the tree.
    runners: Vec<(Component, Survey)>,
}

fn report(path: &Path, from: &Path) -> Result<Report> {
    let name = RepoPath::within(from, path).map(|it| it.to_string()).unwrap_or_default();
    Ok(Report { path: name, text: files::read_text(path, MAX_REPORT_BYTES)? })
}

impl Toolkit {
    pub async fn open(components: &Rc<Components>, store: &Store, tree: &Tree) -> Result<Rc<Self>> {
        let mut runners = Vec::new();
        for component in components.added(Kind::TestRunner) {
            let detect = async {
                let survey = runner::detect(&components.sandbox, &component, &Shown::tree(store, tree)).await?;
                let is_folder = |dir: &str| dir.is_empty() || tree.has_folder(&RepoPath::new(dir));
                ensure!(
                    survey.checks.iter().all(|it| is_folder(&it.dir)),
                    "it names a check in no folder of the project"
                );
                Ok(survey)
            };
            let survey = components.answer(&component, "it is left out", detect.await)?;
            runners.extend(survey.map(|survey| (component, survey)));
        }
        Ok(Rc::new(Self { components: Rc::clone(components), store: store.clone(), tree: tree.clone(), runners }))
    }

    /// For a command that has no other use for components.
    pub async fn alone(
        environment: &Environment,
        store: &Store,
        tree: &Tree,
        warn: Rc<dyn Fn(&str)>,
    ) -> Result<Rc<Self>> {
        let workspace = store.workspace();
        Self::open(&Rc::new(Components::open(environment, &workspace.path(workspace.focus()), warn)?), store, tree)
            .await
    }

    /// The checks of `--check`, else those of the config, else all that the host and the runners find.
    pub fn checks(&self, flags: &[String], config: &ProjectConfig) -> Result<Vec<Check>> {
        let project = Project::new(&self.store, &self.tree);
        let mut checks = project.checks(flags, &config.checks, &config.dir)?;
        let (mut tests, focus) = (Globs::new(&config.checks.tests, &config.dir)?, self.store.workspace().focus());
        for (component, survey) in &self.runners {
            tests.extend(Globs::new(&survey.test_files, &RepoPath::default())?);
            for found in survey.checks.iter().filter(|_| flags.is_empty() && config.checks.checks.is_empty()) {
                let (command, dir) = (&found.command, RepoPath::new(&found.dir));
                let is_known = checks.iter().any(|check| check.command == *command && check.dir == dir);
                let check = Check::new(CheckKind::Test, command, &dir, &component.name, project.runner(&dir, command));
                checks.extend((!is_known && (dir.is_in(focus) || focus.is_in(&dir))).then_some(check));
            }
        }
        checks.sort_by_key(|check| check.kind);
        Ok(checks.into_iter().map(|check| Check { tests: tests.clone(), ..check }).collect())
    }
}

impl Readers for Toolkit {
    fn built_in<'a>(&'a self, format: Format, output: &'a str, file: Option<&'a Path>) -> Reading<'a, Told> {
        Box::pin(async move {
            let component = self.components.find(if format == Format::Tap { "tap" } else { "junit" })?;
            let reports = Vec::from_iter(file.map(|file| report(file, file)).transpose()?);
            let run = Run { command: String::new(), output: self.store.secrets().mask(output), reports };
            let told = runner::read(&self.components.sandbox, &component, None, &run).await;
            let told = told.with_context(|| format!("{component} failed"))?;
            told.iter().for_each(|_| self.components.sandbox.credit(&component));
            Ok(told)
        })
    }

    fn chosen<'a>(&'a self, output: &'a str, place: &'a Place<'a>) -> Reading<'a, (String, Told)> {
        Box::pin(async move {
            let (shown, secrets) = (Shown::tree(&self.store, &self.tree), self.store.secrets());
            for (component, survey) in &self.runners {
                let read = async {
                    let written = survey.report_files.iter().flat_map(|glob| place.written(glob));
                    let open =
                        written.filter(|file| RepoPath::within(place.files, file).is_some_and(|it| !it.is_secret()));
                    let masked = |Report { path, text }| Report { path, text: secrets.mask(&text) };
                    let reports = open.map(|file| report(&file, place.files).map(masked)).collect::<Result<_>>()?;
                    let run = Run { command: secrets.mask(&place.check.command), output: output.into(), reports };
                    runner::read(&self.components.sandbox, component, Some(&shown), &run).await
                };
                if let Some(Some(told)) =
                    self.components.answer(component, "only the exit status counts", read.await)?
                {
                    return Ok(Some((component.name.clone(), told)));
                }
            }
            Ok(None)
        })
    }
}

impl Plugins for Toolkit {
    fn has_chosen_readers(&self) -> bool {
        !self.runners.is_empty()
    }

    fn cheap_edits<'a>(&'a self, suspects: &'a [Excerpt]) -> LocalBoxFuture<'a, Result<Vec<CheapEdit>>> {
        Box::pin(async move {
            let asked = proposer::Asked { task: "", failures: Vec::new(), suspects, shown: None };
            let call =
                async |it: &Component| proposer::propose(&self.components.sandbox, it, &asked, async |_| None).await;
            let candidates = self.components.ask_built_in(Kind::Proposer, call).await?;
            Ok(candidates.into_iter().flat_map(|it| it.edits).map(|(_, edit)| edit).collect())
        })
    }
}
