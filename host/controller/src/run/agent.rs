//! The `agent` strategy: the model works with tools.

use anyhow::Result;
use ues_agents::{Brief, Mode, Reply, Role, Stop, reply};
use ues_core::text::{clip, listed};
use ues_core::{Area, Change, Code, Proof};
use ues_plugins::Intent;
use ues_verify::Findings;
use ues_workspace::git;

use super::attempts::Attempted;
use super::recovery::Lesson;
use super::roles::Turn;
use super::{Run, prompts};
use crate::Strategy;

impl Run<'_> {
    pub(super) async fn attempt_with_tools(&mut self, lesson: Option<&Lesson>) -> Result<Attempted> {
        self.reporter.stage("execute", "");
        let brief = Brief {
            images: self.material.images.clone(),
            ..Brief::new(Role::Executor, Mode::Agent, self.task_prompt(Role::Executor, lesson).await?)
        };
        let reply = self.talk(Turn::Open(&brief), "").await?;
        let has_work = self.decision.intent != Intent::Sweep || !self.judge.targets().is_empty();
        let is_lost = matches!(reply.stop, Stop::Looping | Stop::Garbled) && self.snapshot.changes().is_empty()
            || reply.usage.tool_calls == 0 && reply::blocked(&reply.text).is_none();
        self.used_tools = self.used_tools.or(has_work.then_some(!is_lost));
        if self.request.strategy == Strategy::Auto && is_lost && has_work {
            return Ok(Attempted::CannotUseTools);
        }
        self.notes.extend(reply.stop.cause().map(|cause| Code::CutShort.because(format!("the executor {cause}"))));
        let findings = self.take_stock(&reply).await?;

        let wants_test = findings.evidence.proof == Proof::Missing
            && findings.evidence.tests_passed > 0
            && matches!(self.decision.intent, Intent::Fix | Intent::Change);
        let request = match () {
            () if reply.stop != Stop::Done || !has_work && self.snapshot.changes().is_empty() => None,
            () if findings
                .evidence
                .reasons
                .iter()
                .any(|reason| reason.effect == ues_core::Effect::Blocks || reason.is(Code::OutsideDiff)) =>
            {
                None
            }
            () if findings.rejected() => Some(self.repair_prompt(&findings).await?),
            () => wants_test.then(|| prompts::ASK_FOR_TEST.to_owned()),
        };
        let Some(request) = request else { return Ok(Attempted::Examined(findings)) };
        self.reporter.stage("repair", "");
        let before = self.snapshot.fingerprint();
        let reply = self.talk(Turn::FollowUp(&brief, &request), "").await?;
        let is_same = reply.usage.tool_calls == 0
            && reply::blocked(&reply.text).is_none()
            && self.snapshot.fingerprint() == before;
        Ok(Attempted::Examined(if is_same { findings } else { self.take_stock(&reply).await? }))
    }

    pub(super) async fn take_stock(&mut self, reply: &Reply) -> Result<Findings> {
        if let Some(why) = reply::blocked(&reply.text) {
            return Ok(Findings::stopped_by(
                Code::ExecutorBlocked.because(format!("the executor says that it cannot be done: {}", clip(&why, 600))),
            ));
        }
        // All that makes the tests pass has to be in the diff, and Git's state has to stay as it was.
        let task = &self.request.task;
        let is_beside_diff = |change: &Change| {
            change.before.iter().chain(&change.after).all(|entry| entry.area != Area::Source)
                && (change.is_git() || !(change.path.name().contains('.') && task.contains(change.path.name())))
        };
        // Nor is it for the executor to clear away the user's notes and data, which no commit would bring back.
        let workspace = self.snapshot.workspace().clone();
        let drops_draft = |undo: &Change| {
            let is_asked = ues_workspace::is_code(undo.path.extension()) || task.contains(undo.path.name());
            undo.is_source()
                && undo.before.is_none()
                && !is_asked
                && git::head(&workspace).is_some()
                && git::committed(&workspace, &undo.path).is_none()
        };
        let undone = self.snapshot.revert(|undo| is_beside_diff(undo) || drops_draft(undo))?;
        let worth_telling: Vec<_> = undone
            .iter()
            .filter(|change| !(change.is_folder() || change.is_git() && change.path.name() == "index"))
            .map(|change| &change.path)
            .collect();
        if !worth_telling.is_empty() {
            self.notes.push(Code::Undone.because(format!(
                "the executor's changes to ignored files, to your uncommitted files and to Git's state were undone: {}",
                listed(worth_telling)
            )));
        }
        self.examine().await
    }
}
