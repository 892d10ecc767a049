//! The `test-runner` world.

use std::time::Duration;

use anyhow::{Result, ensure};
use ues_core::{RepoPath, Status};
use ues_lang::Globs;
use ues_lang::runners::{Told, ToldTest};

pub use crate::bindings::exports::ues::component::runner::{Check, Report, Run, Survey};
use crate::bindings::exports::ues::component::runner::{Results, Test};
use crate::instance::Instance;
use crate::{Component, Sandbox, Shown};

const MAX_ENTRIES: usize = 64;
const MAX_TEXT_BYTES: usize = 4000;
/// Added to the usual limit, since it may read much of the tree.
///
/// Limit: Components | More time for a test runner's `detect` | {seconds} | It fails
const DETECTING_TIME: Duration = Duration::from_secs(15);

pub async fn detect(sandbox: &Sandbox, component: &Component, shown: &Shown) -> Result<Survey> {
    let mut instance = Instance::start(sandbox, component, Some(shown)).await?;
    instance.allow(DETECTING_TIME);
    let (survey,): (Survey,) = instance.call("detect", ()).await?;
    let Survey { checks, test_files, report_files } = &survey;
    let longest = checks.len().max(test_files.len()).max(report_files.len());
    ensure!(longest <= MAX_ENTRIES, "it lists over {MAX_ENTRIES} checks or globs");
    let mut texts = checks.iter().map(|check| &check.command).chain(test_files).chain(report_files);
    let is_line = |text: &String| (1..=MAX_TEXT_BYTES).contains(&text.trim().len()) && !text.contains(char::is_control);
    ensure!(texts.all(is_line), "a command or a glob of its is empty, or no single line of {MAX_TEXT_BYTES} bytes");
    Globs::new(&[&test_files[..], report_files].concat(), &RepoPath::default())?;
    Ok(survey)
}

pub async fn read(sandbox: &Sandbox, component: &Component, shown: Option<&Shown>, run: &Run) -> Result<Option<Told>> {
    let mut instance = Instance::start(sandbox, component, shown).await?;
    instance.allow_for(run.output.len() + run.reports.iter().map(|report| report.text.len()).sum::<usize>());
    let (results,): (Option<Results>,) = instance.call("read", (run,)).await?;
    let told = |Test { file, class, name, status, message }| {
        let status = [Status::Passed, Status::Skipped, Status::Failed][status as usize];
        ToldTest { file, class, name: super::one_line(&name, MAX_TEXT_BYTES), status, message }
    };
    Ok(results.map(|it| Told { tests: it.tests.into_iter().map(told).collect(), is_complete: it.is_complete }))
}
