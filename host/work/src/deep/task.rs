//! One task of a plan: attempts of its own, in views of its own, held to the task's scope and commands.

use std::rc::Rc;

use anyhow::Result;
use ues_agents::{Role, Worker};
use ues_core::text::listed;
use ues_core::{Change, Code, Proof, Tree, Verdict};
use ues_ledger::work::{TaskState, Word};
use ues_plugins::{Decision, Intent, Profile};
use ues_solve::request::Attachment;
use ues_solve::{Attempts, Briefing, Conclusion, Crew, Gate, Lesson, Saved, Stage, Strategy, prompts};
use ues_verify::Failing;
use ues_workspace::Bundle;

use super::Deep;
use super::terms::PlanTerms;
use crate::item::{Attestation, Lease};
use crate::plan::workflow::Kind;
use crate::plan::{Plan, Task};

/// A task, with all that it starts from.
#[derive(Clone, Copy)]
pub struct Assignment<'a> {
    pub plan: &'a Plan,
    pub task: &'a Task,
    /// The tree with the earlier waves in it.
    pub base: &'a Tree,
    /// Those of the whole run.
    pub briefing: &'a Briefing,
    pub crew: &'a Crew,
}

pub struct Ended {
    pub conclusion: Conclusion,
    pub attempts: u32,
    /// The best attempt of one that failed.
    pub best: Option<Saved>,
    pub strategy: Option<Strategy>,
}

impl Ended {
    pub fn of(conclusion: Conclusion) -> Self {
        Self { conclusion, attempts: 0, best: None, strategy: None }
    }
}

/// Whether there is nothing in it for an executor.
pub fn only_checks(task: &Task) -> bool {
    task.kind() == Kind::Deterministic || task.scope.writes.is_empty() && !task.scope.is_undeclared()
}

impl Assignment<'_> {
    fn briefing(&self) -> Result<Briefing> {
        let (whole, store) = (self.briefing, self.crew.store());
        let is_whole = self.task.summary == whole.task;
        let text = if is_whole { whole.task.clone() } else { self.task.brief(store.workspace().focus()) };
        let intent = match whole.decision.intent {
            Intent::Sweep | Intent::Question if self.plan.tasks.len() > 1 => Intent::Fix,
            intent => intent,
        };
        // Of a plan with several tasks, the pages are looked at when all are in.
        let browser = whole.decision.browser && is_whole;
        let decision = Decision { intent, browser, profile: Profile::Standard, ..whole.decision.clone() };
        let mut briefing = whole.for_task(text, decision, store, self.base)?;
        let goal =
            Attachment { title: "The goal that this task is a part of".into(), text: whole.task.clone(), stored: None };
        briefing.material.texts.extend((!is_whole).then_some(goal));
        Ok(briefing)
    }
}

impl Deep {
    /// Saves the task's change and completes it, if it passes its gates.
    pub(super) async fn do_task(
        &self,
        given: Assignment<'_>,
        (lease, state): (&Lease, &TaskState),
        worker: &mut Option<Worker>,
    ) -> Result<Ended> {
        let Assignment { plan, task, base, crew: lead, .. } = given;
        let (store, reporter, mut briefing) =
            (lead.store(), Rc::new(lead.reporter.for_task(&task.id)), given.briefing()?);
        let mut gate = Gate::open(&self.request, &briefing, (store, base), &lead.services, &reporter).await?;
        let terms = PlanTerms::of_task(&self.item, plan, (task, lease), &reporter);
        gate.terms = Some(Box::new(terms.clone()));
        (gate.reviewers, gate.is_whole) = (vec![Role::Verifier], false);
        let crew =
            Crew::new(&lead.services, &reporter, lead.router.clone(), gate.commands().clone(), &briefing.decision)?;
        let (mut crew, mut attempts) = (crew.with_strategy(lead.wanted), Attempts::starting_at(base.clone()));
        crew.worker = worker.take();
        reporter.attempt.set(state.attempts.saturating_sub(1));
        attempts.lesson =
            state.last_failure.as_ref().map(|why| Lesson { reasons: format!("- {why}\n"), ..Lesson::default() });

        let concluded = async {
            if let Some(reason) = ues_solve::prepare(&mut briefing, &mut crew, &mut gate).await? {
                return Ok(Conclusion::blocked(reason));
            }
            if only_checks(task) {
                return settle_by_commands((task, &terms), &briefing, &mut crew, &mut gate, &mut attempts.change).await;
            }
            let conclusion = attempts.run(&briefing, &mut crew, &mut gate).await?;
            let is_idle =
                conclusion.reasons.iter().filter(|it| it.rejects()).map(|it| it.is(Code::NoChange)).eq([true]);
            if is_idle && plan.tasks.len() > 1 {
                // An earlier task may have done its work too.
                let settled =
                    settle_by_commands((task, &terms), &briefing, &mut crew, &mut gate, &mut attempts.change).await?;
                if settled.verdict == Verdict::Pass {
                    reporter.note(
                        Code::TaskUnchanged
                            .because(format!("{} changed nothing, and its verifier found it done", task.id)),
                    );
                    return Ok(settled);
                }
            }
            Ok(conclusion)
        };
        let conclusion = concluded.await.unwrap_or_else(Conclusion::stopped_by);
        gate.tear_down().await;
        *worker = crew.worker.take();

        let folder = super::saved(&self.item, task)?;
        if !conclusion.verdict.keeps_change() {
            attempts.best = attempts.set_aside(&crew)?.or(attempts.best.take());
        } else if attempts.change.is_empty() {
            Bundle::discard(&folder);
            self.item.accept(lease, &conclusion.summary(), &conclusion.receipts, None)?;
        } else {
            let beyond = terms.beyond_scope(&attempts.change, gate.judge.runner.has_installed());
            if !beyond.is_empty() {
                let why = format!("{} needed {} too, and the plan now says so", task.id, listed(&beyond));
                self.item.amend(&task.id, &beyond, &Attestation::new(Word::Pass, "host", &why), base.fingerprint())?;
                reporter.note(Code::PlanAmended.because(why));
            }
            // The patch is for people, and a change may be too large for one.
            let _ = Bundle::save(&folder, attempts.change.all(), store)?.write_patch(store);
            self.item.accept(
                lease,
                &conclusion.summary(),
                &conclusion.receipts,
                Some(format!("patches/{}.patch", task.id)),
            )?;
        }
        let strategy = Some(crew.strategy).filter(|strategy| *strategy != Strategy::Auto);
        Ok(Ended { conclusion, attempts: reporter.attempt.get(), best: attempts.best, strategy })
    }
}

/// A task without an executor. Its commands may be what changes its files, as a formatter does.
async fn settle_by_commands(
    (task, terms): (&Task, &PlanTerms),
    briefing: &Briefing,
    crew: &mut Crew,
    gate: &mut Gate,
    change: &mut Change,
) -> Result<Conclusion> {
    crew.reporter.attempt.update(|attempts| attempts.max(1));
    crew.reporter.stage(Stage::Check, "");
    let may_edit = task.scope.edits_code && only_checks(task);
    let failed = terms.run_commands(&mut gate.judge.runner, &mut change.tree, may_edit).await?;
    change.tree = gate.judge.without_byproducts(change);
    if failed.is_none() && !change.is_empty() {
        let findings = gate.examine(change).await?;
        return gate.verdict_on(briefing, crew, change, findings).await;
    }
    let mut findings = gate.judge.unchanged();
    let red = Code::TargetRed.because(format!("these fail: {}", Failing::describe(&findings.red)));
    let absent = task.scope.products.iter().filter(|it| !change.tree.files().any(|path| it.covers(path)));
    let absent = Some(listed(absent.map(|it| it.as_str()))).filter(|it| !it.is_empty());
    let reasons = &mut findings.evidence.reasons;
    reasons.extend(failed.or((task.commands.is_empty() && !findings.red.is_empty()).then_some(red)));
    reasons.extend(absent.map(|it| Code::NoChange.because(format!("the task lists {it}, which does not exist"))));
    if findings.rejected() {
        return Ok(Conclusion::new((Verdict::Fail, findings.evidence.reasons), findings.receipts));
    }
    let ran = if task.commands.is_empty() {
        prompts::receipts(&findings.receipts)
    } else {
        "The task's commands exit with 0.\n".into()
    };
    let question = format!(
        "The host ran these checks:\n{ran}\nNo file was changed for this task.\nQuestion: Is it done as the code stands? {}\n\nAnswer: Yes.",
        briefing.task
    );
    let review = crew.review(Role::Verifier, crew.answer_mode(), question, &change.tree).await?;
    findings.evidence.proof = Proof::Answer("nothing was to change, and its checks pass".into());
    Ok(Conclusion::of(findings, &review))
}
