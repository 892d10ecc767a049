//! `ues verify`: the verdict on a change that someone else has made. It changes no file, and needs no model.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use ues_agents::Worker;
use ues_core::{Code, Problem, Review, Verdict};
use ues_lang::Globs;
use ues_ledger::Trace;
use ues_ledger::runs::RunRecord;
use ues_plugins::Intent;
use ues_solve::components::Components;
use ues_solve::config::{ConfigFile, ProjectConfig};
use ues_solve::learnt::Learnt;
use ues_solve::models::Router;
use ues_solve::{
    Briefing, Conclusion, Crew, Environment, Gate, ModelChoice, Observer, Purpose, Reporter, Request, Services,
};
use ues_verify::Leave;
use ues_workspace::{Recovery, Store, Workspace};

use crate::Report;
use crate::pending::Pending;
use crate::run::within;

/// The next steps that differ from a run's, since here the change has an author who can mend it.
const HINTS: [(Code, &str); 6] = [
    (Code::TargetRed, "mend the code, and verify again"),
    (Code::NewTestRed, "mend the code or the new test, and verify again"),
    (Code::FrameworkPatched, "leave the test framework as it is"),
    (Code::MaskWritten, "put the real value back"),
    (Code::OutsideDiff, "move that code into the repository"),
    (Code::Vetoed, "mend what the verifier names, or verify without --model"),
];

fn address_author(conclusion: &mut Conclusion) {
    for reason in &mut conclusion.reasons {
        if let Some((_, hint)) = HINTS.iter().find(|(code, _)| reason.is(*code) && reason.hint == code.parts().2) {
            reason.hint = (*hint).into();
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Verification {
    pub dir: PathBuf,
    /// A revision. By default HEAD, or on a clean tree, the point at which the branch began.
    pub base: Option<String>,
    /// A revision to judge in the place of the working tree. It needs a `base`.
    pub head: Option<String>,
    /// By default the commits' messages, or else the change's own new tests.
    pub task: Option<Task>,
    /// Instead of the detected ones.
    pub checks: Vec<String>,
    pub check_timeout: Option<Duration>,
    pub time_limit: Option<Duration>,
    /// Globs for the tests and the files of checks that the change may edit.
    pub may_edit: Vec<String>,
    /// To play the verifier, which can then veto.
    pub model: Option<String>,
}

/// What a change is meant to do.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    /// In the user's words.
    Given(String),
    /// In its author's, which give it no leave to edit tests or checks.
    Claimed(String),
}

impl Task {
    pub fn text(&self) -> &str {
        let (Self::Given(text) | Self::Claimed(text)) = self;
        text
    }
}

/// What `pending` is held to.
async fn brief(
    pending: &Pending,
    task: Option<Task>,
    request: &Request,
    store: &Store,
    crew: (&Services, &Reporter),
) -> Result<Briefing> {
    let stated = task.or(pending.claimed_task(store)?.map(Task::Claimed));
    let (is_implied, leave) =
        (stated.is_none(), if let Some(Task::Claimed(_)) = stated { Leave::Claimed } else { Leave::Given });
    let task = stated.map_or_else(|| pending.implied_task(store), |task| task.text().into());
    let request = Request { task, purpose: Purpose::Run, context: None, ..request.clone() };
    let mut briefing =
        Briefing::new(&request, Default::default(), (store, &pending.change.base), crew.0, crew.1).await?;
    (briefing.purpose, briefing.is_stated, briefing.leave) = (Purpose::Verify, !is_implied, leave);
    let decision = &mut briefing.decision;
    if is_implied || decision.intent == Intent::Question {
        decision.intent = Intent::Change;
    }
    // Words that we made up ourselves ask for nothing.
    (decision.edits_tests, decision.browser) = (decision.edits_tests && !is_implied, decision.browser && !is_implied);
    Ok(briefing)
}

/// A change cannot choose its own judges: they are those from before it, unless the user lets it edit the config.
fn judges(pending: &Pending, may_edit: &[String], store: &Store) -> Result<ProjectConfig> {
    let Pending { change, config, .. } = pending;
    let new = ConfigFile::in_tree(store, &change.tree)?;
    let editable = Globs::new(may_edit, store.workspace().focus())?;
    if new != *config && editable.has(&new.path) && editable.has(&config.path) {
        return ProjectConfig::of(&new, store, &change.tree);
    }
    ProjectConfig::of(config, store, &change.base).map_err(|error| match new == *config {
        true => error,
        false => {
            let hint = format!("to judge by the new one, pass --may-edit {}", new.path);
            Problem::new("bad-config", format!("before the change, {error}"), hint).into()
        }
    })
}

/// With a `crew`, its reviewers look too.
async fn judge(pending: &Pending, briefing: &Briefing, gate: &mut Gate, crew: Option<&mut Crew>) -> Result<Conclusion> {
    let change = &pending.change;
    if let Some(reason) = gate.take_baseline().await? {
        return Ok(Conclusion::blocked(reason));
    }
    let mut findings = gate.evaluate(change).await?;
    let review = match crew.filter(|_| !findings.rejected()) {
        Some(crew) => gate.review(briefing, crew, change, &findings).await?,
        None => Review::Approved,
    };
    findings.evidence.fresh &= pending.head.is_some() || gate.commands().store().snapshot()? == change.tree;
    Ok(gate.decide(briefing, findings, &review))
}

/// The host's own verdict on `pending`, for a run that is asked about it.
pub(crate) async fn evidence(
    pending: &Pending,
    task: Option<&str>,
    request: &Request,
    crew: &Crew,
) -> Result<Conclusion> {
    let (store, reporter) = (crew.store(), &Rc::new(Reporter::clone(&crew.reporter)));
    let (mut services, workspace) = (Rc::clone(&crew.services), store.workspace());
    if pending.config != ConfigFile::now(workspace)? {
        let place = (workspace, judges(pending, &request.may_edit, store)?);
        services = Rc::new(Services::open(&services.environment, place, &Learnt::default(), reporter).await?);
    }
    let briefing = brief(pending, task.map(|it| Task::Given(it.into())), request, store, (&services, reporter)).await?;
    let mut gate = Gate::open(request, &briefing, (store, &pending.change.tree), &services, reporter).await?;
    let mut judged = judge(pending, &briefing, &mut gate, None).await;
    gate.tear_down().await;
    judged.iter_mut().for_each(address_author);
    judged
}

/// An error means that nothing could be judged. Once the checks have begun, every ending is a verdict.
pub async fn verify(environment: &Environment, asked: &Verification, observer: Box<dyn Observer>) -> Result<Report> {
    let find = |store: &Store| match &asked.base {
        Some(base) => Pending::against(store, base, asked.head.as_deref()),
        None => Pending::require(store),
    };
    verify_found(environment, asked, find, observer).await
}

/// The same for the change that `find` gives.
pub(crate) async fn verify_found(
    environment: &Environment,
    asked: &Verification,
    find: impl FnOnce(&Store) -> Result<Pending>,
    observer: Box<dyn Observer>,
) -> Result<Report> {
    let own = &Environment { supervisor: environment.supervisor.subordinate(), ..environment.clone() };
    report_on(own, asked, find, observer).await.inspect(|_| crate::gc::tidy(environment, &asked.dir))
}

async fn report_on(
    environment: &Environment,
    asked: &Verification,
    find: impl FnOnce(&Store) -> Result<Pending>,
    observer: Box<dyn Observer>,
) -> Result<Report> {
    let (started, workspace) = (Instant::now(), &Workspace::open(&asked.dir, &environment.user)?);
    let task = asked.task.clone().filter(|task| !task.text().trim().is_empty());
    task.as_ref().map(|task| ues_solve::request::check_task(task.text())).transpose()?;
    let (recovery, store) = (Recovery::attempt(workspace)?, &Store::open(workspace)?);
    let pending = find(store)?;
    let (is_empty, config) = (pending.is_empty(), judges(&pending, &asked.may_edit, store)?);
    let reporter = &Rc::new(Reporter::new(observer, Trace::create(workspace)?, started));
    recovery.inspect(|recovery| reporter.warn(&recovery.to_string()));

    let request = &Request {
        purpose: Purpose::Verify,
        models: ModelChoice { model: asked.model.clone(), ..ModelChoice::default() },
        checks: asked.checks.clone(),
        check_timeout: asked.check_timeout,
        may_edit: asked.may_edit.clone(),
        ..Request::new(String::new(), asked.dir.clone())
    };
    let services = &Rc::new(Services::open(environment, (workspace, config), &Learnt::default(), reporter).await?);
    let briefing = brief(&pending, task, request, store, (services, reporter)).await?;
    let mut gate = Gate::open(request, &briefing, (store, &pending.change.tree), services, reporter).await?;
    let router = Router::for_task(environment, &briefing, &request.models)?;
    let mut crew = Crew::new(services, reporter, router, gate.commands().clone(), &briefing.decision)?;
    let record = RunRecord::new(&reporter.trace_id(), &store.secrets().mask(&briefing.task));

    let judged = async {
        if is_empty {
            let reason = Code::NoChange.because("nothing differs from the base, so there is nothing to judge");
            let reason = reason.with_hint("name an earlier commit with --base, such as HEAD~1 for the last one");
            return Ok(Conclusion::new((Verdict::Fail, vec![reason]), Vec::new()));
        }
        if asked.model.is_some() {
            crew.worker =
                Some(Worker::spawn(&environment.workers(&request.models, 1)?, workspace.path(workspace.focus()))?);
            crew.take_model(&briefing).await?;
        }
        judge(&pending, &briefing, &mut gate, asked.model.as_ref().map(|_| &mut crew)).await
    };
    let mut conclusion = within(asked.time_limit.map(|limit| started + limit), &environment.supervisor, judged).await;
    address_author(&mut conclusion);
    gate.tear_down().await;
    crew.shut_down().await;
    let report = Report { base: pending.base, ..Report::new(conclusion, &pending.change, &briefing, &crew, &gate)? };
    if !is_empty {
        let _ = record.ended(report.ending(&store.secrets())).save(workspace);
    }
    Ok(report)
}

/// The components that `ues verify --base` would judge by.
pub fn components_at(environment: &Environment, dir: &Path, base: &str, warn: Rc<dyn Fn(&str)>) -> Result<Components> {
    let store = &Store::open(&Workspace::open(dir, &environment.user)?)?;
    let config = judges(&Pending::against(store, base, None)?, &[], store)?;
    Components::with(environment, (dir, &config), &[], warn)
}
