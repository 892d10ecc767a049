//! The `agent` proposer: the model works with tools.

use anyhow::{Result, ensure};
use futures_util::future::LocalBoxFuture;
use ues_agents::{Brief, Mode, Reply, Role, Stop, reply};
use ues_core::text::{clip, listed};
use ues_core::{Change, Code, Effect, FileChange, Problem, Proof};
use ues_plugins::Intent;
use ues_verify::Findings;
use ues_workspace::git;

use crate::proposer::{Attempt, Proposal, Proposer};
use crate::{Briefing, Crew, Gate, Lesson, Stage, Strategy, Turn, prompts};

pub struct Agent;

impl Proposer for Agent {
    fn propose<'a>(
        &'a mut self,
        attempt: Attempt<'a>,
        lesson: Option<&'a Lesson>,
    ) -> LocalBoxFuture<'a, Result<Proposal>> {
        Box::pin(propose(attempt, lesson))
    }
}

async fn propose(mut attempt: Attempt<'_>, lesson: Option<&Lesson>) -> Result<Proposal> {
    if lesson.is_none()
        && let Some(findings) = attempt.ask_proposers_first().await?
    {
        return Ok(Proposal::Examined(findings));
    }
    let Attempt { briefing, crew, gate, change } = attempt;
    crew.reporter.stage(Stage::Execute, "");
    let message = briefing.task_prompt(crew, gate, Role::Executor, lesson).await?;
    let brief = Brief { images: briefing.material.images.clone(), ..Brief::new(Role::Executor, Mode::Agent, message) };
    let reply = crew.work(Turn::Open(&brief), &mut change.tree, "").await?;
    if reply.stop == Stop::NoTools {
        let hint = "leave out --strategy agent, or choose a model that takes tools";
        ensure!(
            crew.wanted == Strategy::Auto,
            Problem::new("no-tool-schemas", "the model's server refuses tools", hint)
        );
        return Ok(Proposal::CannotUseTools);
    }
    let has_work = briefing.decision.intent != Intent::Sweep || !gate.judge.targets().is_empty();
    let did_nothing = |reply: &Reply| reply.usage.tool_calls == 0 && reply::blocked(&reply.text).is_none();
    let is_lost = matches!(reply.stop, Stop::Looping | Stop::Garbled) && change.is_empty()
        || did_nothing(&reply) && crew.reporter.has_time_left();
    crew.used_tools = crew.used_tools.or(has_work.then_some(!is_lost));
    if crew.wanted == Strategy::Auto && is_lost && has_work {
        return Ok(Proposal::CannotUseTools);
    }
    reply.stop.cause().inspect(|cause| crew.reporter.note(Code::CutShort.because(format!("the executor {cause}"))));

    let findings = take_stock(briefing, crew, gate, change, &reply).await?;
    let evidence = &findings.evidence;
    let wants_test = evidence.proof == Proof::Missing
        && evidence.is_tested()
        && matches!(briefing.decision.intent, Intent::Fix | Intent::Change);
    let is_past_repair = evidence.reasons.iter().any(|it| it.effect == Effect::Blocks || it.is(Code::OutsideDiff));
    let request = match () {
        () if is_past_repair
            || !crew.reporter.has_time_left()
            || reply.stop != Stop::Done
            || !has_work && change.is_empty() =>
        {
            None
        }
        () if findings.rejected() => Some(prompts::repair(crew, &findings).await?),
        () => prompts::doubts(&evidence.reasons).or(wants_test.then(|| prompts::ASK_FOR_TEST.to_owned())),
    };
    let Some(request) = request else { return Ok(Proposal::Examined(findings)) };
    crew.reporter.stage(Stage::Repair, "");
    crew.equip(gate)?;
    let reply = crew.work(Turn::FollowUp(&brief, &request), &mut change.tree, "").await?;
    Ok(Proposal::Examined(if did_nothing(&reply) {
        findings
    } else {
        take_stock(briefing, crew, gate, change, &reply).await?
    }))
}

/// Leaves in `change` what the executor meant as its change, and examines that.
pub async fn take_stock(
    briefing: &Briefing,
    crew: &Crew,
    gate: &mut Gate,
    change: &mut Change,
    reply: &Reply,
) -> Result<Findings> {
    if let Some(why) = reply::blocked(&reply.text) {
        let message = format!("the executor says that it cannot be done: {}", clip(&why, 600));
        return Ok(Findings::stopped_by(Code::ExecutorBlocked.because(message)));
    }
    change.tree = gate.judge.without_byproducts(change);
    // It is not for the executor to clear away the user's notes and data, which no commit would bring back.
    let workspace = &crew.services.workspace;
    let drops_draft = |file: &FileChange| {
        let is_asked = ues_workspace::is_code(file.path.extension()) || briefing.task.contains(file.path.name());
        file.after.is_none()
            && !is_asked
            && git::head(workspace).is_some()
            && git::committed(workspace, &file.path).is_none()
    };
    let mut dropped = crew.workbench.strays()?;
    let tree = change.without(drops_draft);
    dropped.extend(std::mem::replace(&mut change.tree, tree).diff(&change.tree).into_iter().map(|file| file.path));
    if !dropped.is_empty() {
        let what = "ignored files, files of secrets, your uncommitted files and Git's state";
        crew.reporter
            .note(Code::Undone.because(format!("what the executor did to {what} is left out: {}", listed(dropped))));
    }
    gate.examine(change).await
}
