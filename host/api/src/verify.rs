//! `ues verify`: the verdict on a change that someone else has made. It changes no file, and needs no model.

use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use ues_agents::Worker;
use ues_core::{Change, Code, Review, Verdict};
use ues_ledger::Trace;
use ues_ledger::runs::RunRecord;
use ues_plugins::Intent;
use ues_solve::learnt::Learnt;
use ues_solve::models::Router;
use ues_solve::{
    Approval, Briefing, Conclusion, Crew, Environment, Gate, ModelChoice, Observer, Purpose, Reporter, Request,
    Services, Strategy,
};
use ues_workspace::{Recovery, Store, Workspace};

use crate::Report;
use crate::pending::Pending;

/// The next steps that differ from a run's, since here the change has an author who can mend it.
const HINTS: [(Code, &str); 6] = [
    (Code::TargetRed, "mend the code, and verify again"),
    (Code::NewTestRed, "mend the code or the new test, and verify again"),
    (Code::FrameworkPatched, "leave the test framework as it is"),
    (Code::MaskWritten, "put the real value back"),
    (Code::OutsideDiff, "move that code into the repository"),
    (Code::Vetoed, "mend what the verifier names, or verify without --model"),
];

#[derive(Debug, Clone, Default)]
pub struct Verification {
    pub dir: PathBuf,
    /// A revision. By default HEAD, or on a clean tree, the point at which the branch began.
    pub base: Option<String>,
    /// By default the commits' messages, or else the change's own new tests.
    pub task: Option<String>,
    /// Instead of the detected ones.
    pub checks: Vec<String>,
    pub check_timeout: Option<Duration>,
    /// Globs for the tests and the files of checks that the change may edit.
    pub may_edit: Vec<String>,
    /// To play the verifier, which can then veto.
    pub model: Option<String>,
}

/// What `pending` is held to. `task` is the user's word for what it is meant to do.
async fn brief(
    pending: &Pending,
    task: Option<&str>,
    request: &Request,
    store: &Store,
    crew: (&Services, &Reporter),
) -> Result<Briefing> {
    let stated = task.map(String::from).or(pending.stated_task(store)?);
    let is_implied = stated.is_none();
    let task = stated.unwrap_or_else(|| pending.implied_task(store));
    let request = Request { task, purpose: Purpose::Run, context: None, ..request.clone() };
    let mut briefing =
        Briefing::new(&request, Default::default(), (store, &pending.change.base), crew.0, crew.1).await?;
    (briefing.purpose, briefing.is_stated) = (Purpose::Verify, !is_implied);
    let decision = &mut briefing.decision;
    if is_implied || decision.intent == Intent::Question {
        decision.intent = Intent::Change;
    }
    // Words that we made up ourselves ask for nothing.
    (decision.edits_tests, decision.browser) = (decision.edits_tests && !is_implied, decision.browser && !is_implied);
    Ok(briefing)
}

/// With a `crew`, its reviewers look too.
async fn judge(change: &Change, briefing: &Briefing, gate: &mut Gate, crew: Option<&mut Crew>) -> Result<Conclusion> {
    if let Some(reason) = gate.take_baseline().await? {
        return Ok(Conclusion::blocked(reason));
    }
    let mut findings = gate.evaluate(change).await?;
    let review = match crew.filter(|_| !findings.rejected()) {
        Some(crew) => gate.review(briefing, crew, change, &findings).await?,
        None => Review::Approved,
    };
    findings.evidence.fresh &= gate.commands().store().snapshot()? == change.tree;
    let mut conclusion = gate.decide(briefing, findings, &review);
    for reason in &mut conclusion.reasons {
        if let Some((_, hint)) = HINTS.iter().find(|(code, _)| reason.is(*code) && reason.hint == code.parts().2) {
            reason.hint = (*hint).into();
        }
    }
    Ok(conclusion)
}

/// The host's own verdict on `pending`, for a run that is asked about it.
pub(crate) async fn evidence(
    pending: &Pending,
    task: Option<&str>,
    request: &Request,
    crew: &Crew,
) -> Result<Conclusion> {
    let (store, reporter) = (crew.store(), &Rc::new(Reporter::clone(&crew.reporter)));
    let briefing = brief(pending, task, request, store, (&crew.services, reporter)).await?;
    let mut gate = Gate::open(request, &briefing, (store, &pending.change.tree), &crew.services, reporter).await?;
    let judged = judge(&pending.change, &briefing, &mut gate, None).await;
    gate.tear_down().await;
    judged
}

/// An error means that nothing could be judged. Once the checks have begun, every ending is a verdict.
pub async fn verify(environment: &Environment, asked: &Verification, observer: Box<dyn Observer>) -> Result<Report> {
    report_on(environment, asked, observer).await.inspect(|_| crate::gc::tidy(environment, &asked.dir))
}

async fn report_on(environment: &Environment, asked: &Verification, observer: Box<dyn Observer>) -> Result<Report> {
    let (started, workspace) = (Instant::now(), &Workspace::open(&asked.dir, &environment.user)?);
    let task = asked.task.as_deref().filter(|task| !task.trim().is_empty());
    task.map(ues_solve::request::check_task).transpose()?;
    let (recovery, store) = (Recovery::attempt(workspace)?, &Store::open(workspace)?);
    let found = Pending::find(store, asked.base.as_deref())?;
    let reporter = &Rc::new(Reporter::new(observer, Trace::create(workspace)?, started));
    recovery.inspect(|recovery| reporter.warn(&recovery.to_string()));
    let is_empty = found.is_none();
    let pending = found.unwrap_or(Pending { change: Change::starting_at(store.latest()?), base: None });

    let request = &Request {
        task: String::new(),
        dir: asked.dir.clone(),
        purpose: Purpose::Verify,
        models: ModelChoice { model: asked.model.clone(), ..ModelChoice::default() },
        strategy: Strategy::Auto,
        profile: None,
        max_attempts: None,
        checks: asked.checks.clone(),
        check_timeout: asked.check_timeout,
        time_limit: None,
        may_edit: asked.may_edit.clone(),
        context: None,
        attachments: Vec::new(),
        install: Approval::No,
    };
    let services = &Rc::new(Services::open(environment, workspace, &Learnt::default(), reporter).await?);
    let briefing = brief(&pending, task, request, store, (services, reporter)).await?;
    let mut gate = Gate::open(request, &briefing, (store, &pending.change.tree), services, reporter).await?;
    let router = Router::for_task(environment, &briefing, &request.models)?;
    let mut crew = Crew::new(services, reporter, router, gate.commands().clone(), &briefing.decision)?;
    let record = RunRecord::new(&reporter.trace_id(), &store.secrets().mask(&briefing.task));

    let judged = async {
        if is_empty {
            let reason =
                Code::NoChange.because("the working tree does not differ from its base, so there is nothing to judge");
            let reason = reason.with_hint("name an earlier commit with --base, such as HEAD~1 for the last one");
            return Ok(Conclusion::new((Verdict::Fail, vec![reason]), Vec::new()));
        }
        if asked.model.is_some() {
            crew.worker =
                Some(Worker::spawn(&environment.workers(&request.models, 1)?, workspace.path(workspace.focus()))?);
            crew.take_model(&briefing).await?;
        }
        judge(&pending.change, &briefing, &mut gate, asked.model.as_ref().map(|_| &mut crew)).await
    };
    let conclusion = judged.await.unwrap_or_else(Conclusion::stopped_by);
    gate.tear_down().await;
    crew.shut_down().await;
    let report = Report { base: pending.base, ..Report::new(conclusion, &pending.change, &briefing, &crew, &gate)? };
    if !is_empty {
        let _ = record.ended(report.ending(&store.secrets())).save(workspace);
    }
    Ok(report)
}
