//! Installs, in the checks' view, the packages that a change declares and needs.

use anyhow::Result;
use ues_core::text::listed;
use ues_core::{Change, Code, Reason};
use ues_lang::dependencies::{self, Install};
use ues_verify::Findings;

use super::Gate;
use crate::{Approval, Stage};

fn untested(install: &Install) -> Reason {
    let message =
        format!("{} now asks for {}, which the checks did not have", install.manifest, listed(&install.added));
    Code::UntestedDependency.because(message).with_hint(format!("run `{}`, and then `ues verify`", install.command))
}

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
        let mut findings = self.judge.evaluate(&change.tree).await?;
        let installs = self.pending_installs(change);
        let Some(install) = installs.first().filter(|_| findings.lacks_package) else {
            findings.evidence.reasons.extend(self.absent(change, installs).await?.iter().map(untested));
            self.ask_gates(change, &mut findings).await?;
            return Ok(findings);
        };
        let message = format!("{} now needs {}, which is not installed", install.manifest, listed(&install.added));
        Ok(Findings::stopped_by(
            Code::MissingDependency.because(message).with_hint(format!("run `{}`", install.command)),
        ))
    }

    pub(super) async fn evaluate_with_installs(&mut self, change: &mut Change) -> Result<Findings> {
        let mut installs = self.pending_installs(change);
        // What the checks say with the packages as they are, if they can do without the new ones.
        let mut without = None;
        if !installs.iter().any(|install| install.fetched_by_checks) {
            let findings = self.judge.evaluate(&change.tree).await?;
            if !findings.lacks_package {
                installs = self.absent(change, installs).await?;
            }
            if installs.is_empty() {
                return Ok(findings);
            }
            without = Some(findings).filter(|findings| !findings.lacks_package);
        }
        for install in installs {
            let (wanted, command) =
                (format!("{} now needs {}", install.manifest, listed(&install.added)), &install.command);
            if !self.approves(&format!("{wanted}. Install with `{command}`?")).await? {
                let message = format!("{wanted}, and installing it with `{command}` was not approved");
                without.iter_mut().for_each(|findings| findings.evidence.reasons.push(untested(&install)));
                return Ok(without.unwrap_or_else(|| Findings::stopped_by(Code::ApprovalNeeded.because(message))));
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

    /// Those of `installs` whose packages the checks do not have, in the versions that are asked for.
    async fn absent(&mut self, change: &Change, installs: Vec<Install>) -> Result<Vec<Install>> {
        let mut absent = Vec::new();
        for install in installs.into_iter().filter(|install| !install.fetched_by_checks) {
            if let Some(probe) = &install.probe {
                let (finished, _) = self.judge.runner.run_line(&change.tree, probe, &install.manifest.parent()).await?;
                if finished.ending.code() == 0 {
                    continue;
                }
            }
            absent.push(install);
        }
        Ok(absent)
    }

    async fn approves(&self, question: &str) -> Result<bool> {
        if self.approval == Approval::Ask { self.ask(question).await } else { Ok(self.approval == Approval::Yes) }
    }
}
