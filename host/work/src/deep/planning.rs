//! A DEEP run's plan: mapped, written, checked, revised once, and put to the user if there is one to ask.

use anyhow::{Result, bail, ensure};
use ues_agents::{Brief, Mode, Role};
use ues_core::text::clip;
use ues_core::{Problem, Review};
use ues_ledger::work::{Status, Word};
use ues_solve::{Answer, Briefing, Crew, Gate, Stage, Strategy, Turn, answer};

use crate::item::{Attestation, Item, require_harmless};
use crate::plan::{self, Plan};

async fn check(plan: &Plan, briefing: &Briefing, crew: &mut Crew) -> Result<Review> {
    let workspace = &crew.services.workspace;
    if let Err(why) = require_harmless(workspace, plan) {
        return Ok(Review::Objected(why.to_string()));
    }
    let shown = plan.tasks.iter().map(|task| {
        let after: String = task.depends_on.iter().map(|on| format!(", after {}", plan.tasks[*on].id)).collect();
        format!("{}{after}: {}\n\n", task.id, task.brief(workspace.focus()))
    });
    let shown = clip(&shown.collect::<String>(), crew.budget(Role::PlanChecker));
    let message = format!("Task: {}\n\nPlan:\n{shown}", briefing.task);
    crew.review(Role::PlanChecker, crew.mode(), message, briefing.code.corpus.tree()).await
}

/// A plan that its checker has passed, or why there is none.
async fn write(briefing: &mut Briefing, crew: &mut Crew, gate: &Gate) -> Result<Result<Plan, String>> {
    if crew.strategy == Strategy::Direct {
        return Ok(Err("a model that works without tools cannot plan".into()));
    }
    answer::map(briefing, crew, gate).await?;
    let (mut objection, mut why) = (String::new(), String::new());
    for _ in 0..2 {
        crew.reporter.stage(Stage::Plan, "");
        let message = briefing.task_prompt(crew, gate, Role::Architect, None).await? + &objection;
        let said = crew
            .talk(Turn::Open(&Brief::new(Role::Architect, Mode::Agent, message)), gate.judge.base(), "")
            .await?
            .text;
        why = match plan::from_reply(&said, &briefing.task, crew.services.workspace.focus()) {
            Ok(plan) => match check(&plan, briefing, crew).await? {
                Review::Approved => return Ok(Ok(plan)),
                Review::Objected(why) => why,
                Review::Missing(why) => return Ok(Err(format!("the plan could not be checked: {why}"))),
            },
            Err(errors) => errors.join("; "),
        };
        objection = format!(
            "\n\nYour plan was:\n{}\n\nIt is rejected: {}\nWrite it again.",
            clip(&said, 4000),
            clip(&why, 1200)
        );
    }
    Ok(Err(format!("the architect gave no usable plan: {}", clip(&why, 300))))
}

/// The plan as the user approves it, after any edits of theirs.
async fn put_to_user(item: &Item, mut plan: Plan, doubt: &str, crew: &Crew) -> Result<Plan> {
    let (file, services) = (item.work.place("PLAN.json")?, &crew.services);
    let mut shown = format!("{}{doubt}", plan.outline());
    item.import(&plan)?;
    crew.reporter.stage(Stage::Plan, "waiting for you");
    loop {
        let question = format!("{shown}\nGo ahead?");
        let answer = crew.reporter.ask(&question, Some(&file), &services.environment.supervisor).await?;
        let hint = "nothing was changed; edit the plan if you like";
        ensure!(answer != Answer::No, Problem::new("plan-not-approved", "you did not approve the plan", hint));
        // It may have been edited in another window, and only what has been shown is approved.
        match Plan::read(&file).and_then(|now| require_harmless(&services.workspace, &now).map(|()| now)) {
            Ok(now) if now.hash == plan.hash && answer == Answer::Yes => return Ok(plan),
            Ok(now) => (shown, plan) = (now.outline(), now),
            Err(error) => shown = format!("{error:#}\nIt cannot go ahead like this, so edit it again or stop."),
        }
    }
}

/// The item's approved plan. It is written if there is none, and checked if it is the user's and not yet approved.
pub async fn settle(item: &Item, briefing: &mut Briefing, crew: &mut Crew, gate: &Gate) -> Result<Plan> {
    let (found, can_ask) = (item.take_over()?, crew.reporter.observer.can_ask());
    let adopt = |plan: Plan, by: &str, why: &str| {
        item.adopt_approved(&plan, &Attestation::new(Word::Pass, by, why), gate.judge.base().fingerprint())
            .map(|()| plan)
    };
    let (plan, doubt) = match found.plan {
        Some(plan) if found.state.status != Status::AwaitingPlanApproval => return Ok(plan),
        Some(plan) => match check(&plan, briefing, crew).await? {
            Review::Approved => (plan, String::new()),
            Review::Objected(why) | Review::Missing(why) if can_ask => (plan, format!("\nIts checker objects: {why}")),
            Review::Objected(why) | Review::Missing(why) => {
                let hint = format!("edit the plan, or approve it yourself: `{}`", item.look()?.standing.next_action);
                bail!(Problem::new("plan-not-approved", format!("the plan did not get past its checker: {why}"), hint));
            }
        },
        None => match write(briefing, crew, gate).await? {
            Ok(plan) => (plan, String::new()),
            Err(why) => {
                crew.reporter.notice(&format!("{why}, so the work is done as one task, under the same gates"));
                return adopt(Plan::single(&briefing.task)?, "host", &why);
            }
        },
    };
    if can_ask {
        return adopt(put_to_user(item, plan, &doubt, crew).await?, "user", "it was shown and approved");
    }
    crew.reporter.notice(&plan.outline());
    adopt(plan, Role::PlanChecker.name(), "it has no objection")
}
