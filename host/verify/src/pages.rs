//! The check that looks at a project's pages. The `browser` crate does the looking, and here it is judged like any tests.

use std::time::Instant;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use ues_core::{Grant, Status, TestId};
use ues_lang::runners::Report;
use ues_workspace::process::{Cancelled, Ending, Finished};
use ues_workspace::view::Launcher;

use crate::Wants;

/// One look at every page.
pub struct Sighting {
    /// For the receipt.
    pub output: String,
    /// Each thing that was looked for, by a name that lasts, with what is wrong if anything is.
    pub findings: Vec<(String, Option<String>)>,
    /// A script from another site that did not load.
    pub unloaded: Option<String>,
}

pub trait Pages {
    /// An error says why no page could be looked at.
    fn look<'a>(&'a self, launcher: Launcher<'a>) -> LocalBoxFuture<'a, Result<Sighting>>;
    /// Whether a task is about a finding that is red at its start. The empty name stands for the whole look.
    fn is_wanted(&self, name: &str, wants: Wants) -> bool;
}

/// A look, as if it were a run of tests.
pub(crate) async fn run(pages: &dyn Pages, launcher: Launcher<'_>) -> Result<(Finished, Option<Report>)> {
    let started = Instant::now();
    let (output, report) = match pages.look(launcher).await {
        Ok(Sighting { output, findings, unloaded }) => {
            let mut report = Report::finished();
            for (name, failure) in findings {
                let status = if failure.is_some() { Status::Failed } else { Status::Passed };
                let mut message = failure.unwrap_or_default();
                // A page does well without most such scripts. One that misses a name, or shows nothing, does not.
                let misses = message.contains("is not defined") || message.contains("blank");
                if let Some(script) = unloaded.as_ref().filter(|_| misses && !launcher.enclosure.is_online()) {
                    message += &format!("\nThe page could not download {script}.");
                    report.results.refused.insert(Grant::Network);
                }
                report.results.add(TestId { file: None, name }, status, &message);
            }
            (output, Some(report))
        }
        Err(error) if error.is::<Cancelled>() => return Err(error),
        Err(error) => (format!("{error:#}"), None),
    };
    let ending = Ending::Exited(report.as_ref().is_none_or(|it| it.results.red().next().is_some()).into());
    Ok((Finished { ending, output: output.into_bytes(), errors: Vec::new(), duration: started.elapsed() }, report))
}
