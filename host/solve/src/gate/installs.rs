//! Installs, in the checks' view, the packages that a change declares and needs.

use anyhow::Result;
use ues_core::text::listed;
use ues_core::{Change, Code, Reason};
use ues_lang::dependencies::{self, Install};
use ues_verify::Findings;

use super::Gate;
use crate::{Approval, Stage};

impl Gate {
    /// What the change declares, and is not yet installed.
    pub fn pending_installs(&self, change: &Change) -> Vec<Install> {
        let is_installed = |added: &String| self.installed.iter().any(|install| install.added.contains(added));
        let mut installs = dependencies::added(self.commands().store(), change);
        installs.retain(|install| !install.added.iter().all(is_installed));
        installs
    }

    /// The host's evidence on a change whose packages are its author's to install.
    pub async fn evaluate(&mut self, change: &Change) -> Result<Findings> {
        self.reporter.stage(Stage::Check, "");
        let findings = self.judge.evaluate(&change.tree).await?;
        let Some(install) = self.pending_installs(change).into_iter().find(|_| findings.lacks_package) else {
            return Ok(findings);
        };
        let message = format!("{} now needs {}, which is not installed", install.manifest, listed(&install.added));
        Ok(Findings::stopped_by(
            Code::MissingDependency.because(message).with_hint(format!("run `{}`", install.command)),
        ))
    }

    pub(super) async fn evaluate_with_installs(&mut self, change: &mut Change) -> Result<Findings> {
        let installs = self.pending_installs(change);
        if !installs.iter().any(|install| install.fetched_by_checks) {
            let findings = self.judge.evaluate(&change.tree).await?;
            if installs.is_empty() || !findings.lacks_package {
                return Ok(findings);
            }
        }
        for install in installs {
            let (wanted, command) =
                (format!("{} now needs {}", install.manifest, listed(&install.added)), &install.command);
            if !self.approves(&format!("{wanted}. Install with `{command}`?")).await? {
                let message = format!("{wanted}, and installing it with `{command}` was not approved");
                return Ok(Findings::stopped_by(Code::ApprovalNeeded.because(message)));
            }
            match self.judge.runner.install(&change.tree, &install).await? {
                Ok(tree) => change.tree = tree,
                Err(why) => {
                    return Ok(Findings::stopped_by(Reason {
                        message: format!("{wanted}, and {}", why.message),
                        ..why
                    }));
                }
            }
            self.installed.push(install);
        }
        self.judge.evaluate(&change.tree).await
    }

    async fn approves(&self, question: &str) -> Result<bool> {
        if self.approval == Approval::Ask { self.ask(question).await } else { Ok(self.approval == Approval::Yes) }
    }
}
