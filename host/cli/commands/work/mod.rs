//! `ues work`.

mod args;

use std::path::PathBuf;

use anyhow::{Result, bail};
pub use args::Command;
use console::style;
use serde_json::{Value, json};
use ues_api::pack;
use ues_api::plan::Plan;
use ues_api::work::{Attestation, Item, Lease, Outcome, Standing};
use ues_context::Corpus;
use ues_core::Problem;
use ues_core::text::{clip, listed};
use ues_ledger::work::{Gate, Word};
use ues_workspace::{Contents, files};

use self::args::{Leased, Named};
use super::{Context, optional_before_dir};
use crate::output::{line, plain};
use crate::render::{mark, name};

const PACK_BYTES: usize = 20_000;

fn headline(it: &Standing) -> String {
    let counts = format!("{} of {} tasks done", it.counts.completed, it.counts.total);
    format!("{}: {}, {counts}  {}\n", style(&it.slug).bold(), name(it.status), style(line(&clip(&it.goal, 80))).dim())
}

fn standing(it: &Standing) -> String {
    let lists = [("ready", &it.ready), ("running", &it.running)].into_iter().filter(|(_, tasks)| !tasks.is_empty());
    let lists = lists.map(|(title, tasks)| format!("  {title}: {}\n", listed(tasks)));
    let blockers = it.blockers.iter().map(|blocker| format!("  blocked: {}\n", line(&blocker.text)));
    format!(
        "{}{}  {} {}",
        headline(it),
        lists.chain(blockers).collect::<String>(),
        style("next:").cyan(),
        it.next_action
    )
}

fn report(file: Option<PathBuf>) -> Result<Option<String>> {
    file.map(|file| files::read_text(&file, 1 << 20)).transpose()
}

impl Context<'_> {
    fn item(&self, work: Named) -> Result<Item> {
        Item::open(&self.workspace(&work.dir.dir)?, work.slug)
    }

    fn leased(&self, Leased { of, run_id }: Leased) -> Result<(Item, Lease)> {
        Ok((self.item(Named { slug: of.slug, dir: of.dir })?, Lease { task: of.task, run_id }))
    }

    /// Prints `fields`, or for people, where the work stands now.
    fn show_work<T>(&self, done: &Outcome<T>, fields: Value) -> Result<i32> {
        self.output.show(&fields, |_| standing(&done.standing)).map(|()| 0)
    }

    fn show_task<T>(&self, done: &Outcome<T>, id: &str) -> Result<i32> {
        let (task, Outcome { state, standing, .. }) = (done.state.tasks.get(id), done);
        let attempts = task.map(|task| task.attempts);
        self.show_work(done, json!({"task": id, "taskID": id, "attempts": attempts, "record": task, "state": state, "ready": standing.ready}))
    }

    fn show_state<T>(&self, done: &Outcome<T>) -> Result<i32> {
        self.show_work(
            done,
            json!({"state": done.state, "decisions": done.state.decisions, "blockers": done.state.blockers}),
        )
    }
}

/// The gate and the work item may come in either order.
fn gate(first: &str, second: &str) -> Result<(Gate, ues_ledger::work::Slug)> {
    let named = |word: &str| {
        [("plan", Gate::PlanVerification), ("integration", Gate::IntegrationVerification)]
            .into_iter()
            .find(|it| it.0 == word)
    };
    match (named(second), named(first)) {
        (Some((_, gate)), _) => Ok((gate, first.parse()?)),
        (_, Some((_, gate))) => Ok((gate, second.parse()?)),
        _ => bail!(Problem::new("usage", format!("`{}` is no gate", clip(second, 40)), "write plan or integration")),
    }
}

pub async fn execute(command: Command, context: &Context<'_>) -> Result<i32> {
    let Context { environment, output } = context;
    match command {
        Command::Init { work, goal } => {
            let item = Item::create(&context.workspace(&work.dir.dir)?, work.slug, &goal)?;
            let at = |name: &str| item.work.dir.join(name);
            let paths = json!({
                "dir": item.work.dir, "spec": at("SPEC.md"), "plan": at("PLAN.json"), "state": at("STATE.json"),
                "evidence": at("EVIDENCE.json"), "events": at("EVENTS.jsonl"), "tasks": at("tasks"), "reports": at("reports"),
            });
            context.show_work(&item.look()?, json!({"paths": paths, "slug": item.slug(), "goal": goal}))
        }
        Command::Plan { slug, file, dir } => {
            let (item, plan) = (context.item(Named { slug, dir })?, Plan::read(&file)?);
            let (done, analysis) = (item.import(&plan)?, plan.analysis());
            let value = json!({"state": done.state, "analysis": analysis, "dir": item.work.dir});
            output
                .show(&value, |_| format!("{}\n{}", super::plan::analysis(&analysis), standing(&done.standing)))
                .map(|()| 0)
        }
        Command::GateReceipt { slug, gate: kind, dir, evidence, verdict, verifier, session_id, report_file, out } => {
            let ((kind, slug), report) = (gate(&slug, &kind)?, report(report_file)?);
            let said = Attestation {
                session_id,
                report: report.as_deref(),
                ..Attestation::new(verdict.into(), &verifier, &evidence.text)
            };
            let receipt = context.item(Named { slug, dir })?.gate_receipt(kind, &said, out.as_deref())?;
            output.show(&receipt, |it| json!(it).to_string()).map(|()| 0)
        }
        Command::ApprovePlan { work, evidence, receipt_file } => {
            let done = context.item(work)?.approve(&evidence.text, receipt_file.as_deref())?;
            context.show_work(&done, json!({"planHash": done.state.plan_hash, "approval": done.state.plan_approval, "ready": done.standing.ready}))
        }
        Command::Start { of, lease_ms } => {
            let item = context.item(Named { slug: of.slug, dir: of.dir })?;
            let (brief, workspace) = (item.brief(&of.task)?, &item.work.workspace);
            let corpus = Corpus::indexed(workspace, workspace.tree()?, Contents::on_disk(workspace))?;
            let pack = pack::context_pack(&corpus, &brief, &[], PACK_BYTES)?;
            let done = item.start(&of.task, lease_ms, None)?;
            let task = done.plan.as_ref().map(|plan| plan.as_given(&of.task));
            let value = json!({"task": task, "record": done.state.tasks.get(&of.task), "contextPack": pack});
            output
                .show(&value, |_| {
                    format!("{}\nrun id: {}\n{}", plain(&brief), done.value.run_id, standing(&done.standing))
                })
                .map(|()| 0)
        }
        Command::Verify { lease, command } => {
            let (item, lease) = context.leased(lease)?;
            let ran = item.verify_command(environment, &lease, &command).await?;
            let receipt = &ran.receipt.record;
            let said = format!("{} exit {}, receipt {}", mark(receipt.passed), receipt.exit_code, receipt.id);
            output
                .show(&ran, |it| plain(&format!("{}{}", it.output.stdout, it.output.stderr)) + &said)
                .map(|()| receipt.exit_code)
        }
        Command::AgentReceipt { lease, evidence, verdict, verifier } => {
            let (item, lease) = context.leased(lease)?;
            let receipt = item.agent_receipt(&lease, verdict.into(), &verifier, &evidence.text)?;
            context.show_work(&item.look()?, json!({"receipt": receipt, "kind": "agent-verifier"}))
        }
        Command::Complete { lease, evidence, report_file } => {
            let (item, lease) = context.leased(lease)?;
            context.show_task(&item.complete(&lease, &evidence.text, report(report_file)?.as_deref())?, &lease.task)
        }
        Command::Fail { lease, reason } => {
            let (item, lease) = context.leased(lease)?;
            context.show_task(&item.fail(&lease, &reason)?, &lease.task)
        }
        Command::VerifyIntegration { work, evidence, verdict, receipt_file, report_file } => {
            let (item, report) = (context.item(work)?, report(report_file)?);
            let said =
                Attestation { report: report.as_deref(), ..Attestation::new(verdict.into(), "user", &evidence.text) };
            let integration = item.verify_integration(environment, &said, receipt_file.as_deref()).await?;
            context.show_work(&item.look()?, json!(integration)).map(|_| i32::from(integration.status == Word::Fail))
        }
        Command::Finalize { work, evidence } => {
            let item = context.item(work)?;
            let done = item.finalize(&evidence.text)?;
            context.show_work(
                &done,
                json!({"state": done.state, "evidence": {"text": evidence.text, "entries": item.entries()?}}),
            )
        }
        Command::Status { slug, dir } => status(slug, dir, context),
        Command::Resume(work) => {
            let item = context.item(work)?;
            let done = item.recover(None, false, None)?;
            let value = json!({
                "status": done.standing, "planAnalysis": done.plan.as_ref().map(Plan::analysis), "recovered": done.value,
                "completedEvidence": item.entries()?, "decisions": done.state.decisions, "checkpoint": done.state.checkpoint,
                "recentEvents": item.work.events(20),
            });
            let decisions: String =
                done.state.decisions.iter().map(|it| format!("decided: {}\n", line(&it.text))).collect();
            output.show(&value, |_| decisions + &standing(&done.standing)).map(|()| 0)
        }
        Command::Events { work, limit } => {
            let row = |it: &ues_ledger::work::Event| {
                format!("{}  {:<22}{}\n", it.at.strftime("%F %T"), line(&it.r#type), line(&clip(&it.summary(), 160)))
            };
            output.show(&context.item(work)?.work.events(limit), |events| events.iter().map(row).collect()).map(|()| 0)
        }
        Command::Heartbeat(lease) => {
            let (item, lease) = context.leased(lease)?;
            context.show_task(&item.heartbeat(&lease)?, &lease.task)
        }
        Command::Checkpoint(lease) => checkpoint(lease, false, context),
        Command::CheckpointResumed(lease) => checkpoint(lease, true, context),
        Command::AttachSession { lease, session_id } => {
            let (item, lease) = context.leased(lease)?;
            context.show_task(&item.attach_session(&lease, &session_id)?, &lease.task)
        }
        Command::Recover { work, force } => {
            let done = context.item(work)?.recover(None, force, None)?;
            context.show_work(&done, json!({"recovered": done.value, "state": done.state}))
        }
        Command::RecoverTask { of, force, reason } => {
            let item = context.item(Named { slug: of.slug, dir: of.dir })?;
            context.show_task(&item.recover(Some(&of.task), force, reason.as_deref())?, &of.task)
        }
        Command::Decision { work, text } => context.show_state(&context.item(work)?.decide(&text)?),
        Command::Block { work, text } => context.show_state(&context.item(work)?.block(&text)?),
        Command::Unblock { work, text } => context.show_state(&context.item(work)?.unblock(text.as_deref())?),
    }
}

fn checkpoint(lease: Leased, is_resumed: bool, context: &Context) -> Result<i32> {
    let (item, lease) = context.leased(lease)?;
    let done = item.checkpoint(&lease, is_resumed)?;
    context.show_work(&done, json!({"checkpoint": done.state.checkpoint, "nextAction": done.state.next_action}))
}

fn status(slug: Option<String>, dir: Option<PathBuf>, context: &Context) -> Result<i32> {
    let is_work = |slug: &String| (|| Item::open(&context.workspace(".".as_ref())?, slug.parse()?))().is_ok();
    let (slug, dir) = if dir.is_none() && slug.as_ref().is_some_and(is_work) {
        (slug, ".".into())
    } else {
        optional_before_dir(slug, dir)
    };
    let workspace = context.workspace(&dir)?;
    if let Some(slug) = slug {
        return context.output.show(&Item::open(&workspace, slug.parse()?)?.look()?.standing, standing).map(|()| 0);
    }
    // One item that cannot be read does not hide the others.
    let look = |item: Item| item.look().inspect_err(|error| crate::output::warn(&format!("{error:#}"))).ok();
    let all: Vec<Standing> = Item::all(&workspace)?.into_iter().filter_map(look).map(|done| done.standing).collect();
    let rows = || {
        if all.is_empty() {
            "There is no work item. `ues work init` begins one.".into()
        } else {
            all.iter().map(headline).collect()
        }
    };
    context.output.show(&json!({"work": all}), |_| rows()).map(|()| 0)
}
