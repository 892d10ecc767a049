//! `ues run`: from a task to a verdict, and to a change in the user's files if the verdict allows one.

use std::rc::Rc;
use std::time::Instant;

use anyhow::Result;
use ues_agents::Worker;
use ues_core::{Code, Review};
use ues_ledger::runs::RunRecord;
use ues_ledger::work::Slug;
use ues_ledger::{EvidenceStore, Trace};
use ues_plugins::Profile;
use ues_solve::answer::{self, UnderReview};
use ues_solve::config::ProjectConfig;
use ues_solve::documents::Documents;
use ues_solve::learnt::Learnt;
use ues_solve::models::Router;
use ues_solve::request::Earlier;
use ues_solve::{
    Attempts, Briefing, Conclusion, Crew, Environment, Gate, Observer, Purpose, Reporter, Request, Services, claim,
};
use ues_work::Deep;
use ues_work::plan::workflow::Options;
use ues_work::resume::Stopped;
use ues_workspace::process::Supervisor;
use ues_workspace::{Lock, Recovery, Store, Workspace};

use crate::history::shelf::{Note, Shelf};
use crate::landing::Landing;
use crate::pending::Pending;
use crate::question::Asked;
use crate::{Report, gc};

/// An error means that the run never started. Once it has, every ending is a verdict.
pub async fn run(environment: &Environment, request: &Request, observer: Box<dyn Observer>) -> Result<Report> {
    start(environment, request, Origin::Fresh, observer).await.inspect(|_| gc::tidy(environment, &request.dir))
}

/// Goes on with the work or the stopped run of this name, or else with the latest. `given` has the new settings.
pub async fn resume(
    environment: &Environment,
    name: Option<&str>,
    given: Request,
    observer: Box<dyn Observer>,
) -> Result<Report> {
    let stopped = Stopped::find(&Workspace::open(&given.dir, &environment.user)?, name, &given)?;
    let request = stopped.request_with(given);
    start(environment, &request, Origin::Stopped(&stopped), observer)
        .await
        .inspect(|_| gc::tidy(environment, &request.dir))
}

/// Settles the question that the latest run has left open, by its first or its second answer.
pub async fn answer(
    environment: &Environment,
    name: Option<&str>,
    given: Request,
    answer: u8,
    observer: Box<dyn Observer>,
) -> Result<Report> {
    let asked = Asked::find(&Workspace::open(&given.dir, &environment.user)?, name)?;
    let earlier = Some(Earlier { run: asked.id.clone(), ..Earlier::default() });
    let request = Request { earlier, ..Stopped::new(String::new(), &asked.request).request_with(given) };
    start(environment, &request, Origin::Answer(answer), observer)
        .await
        .inspect(|_| gc::tidy(environment, &request.dir))
}

#[derive(Clone, Copy)]
enum Origin<'a> {
    Fresh,
    Stopped(&'a Stopped),
    Answer(u8),
}

async fn start(
    environment: &Environment,
    request: &Request,
    origin: Origin<'_>,
    observer: Box<dyn Observer>,
) -> Result<Report> {
    let started = Instant::now();
    let environment = &Environment { supervisor: environment.supervisor.subordinate(), ..environment.clone() };
    let Environment { user, supervisor, .. } = environment;
    ues_solve::request::check_task(&request.task)?;
    let workspace = &Workspace::open(&request.dir, user)?;
    let store = &Store::open(workspace)?;
    let (lock, recovery) = Lock::take(store)?;
    let stopped = if let Origin::Stopped(stopped) = origin { Some(stopped) } else { None };
    stopped.map(|stopped| stopped.take_back_kept(store, &lock)).transpose()?;
    // Pi gets ready while the tree is read and the baseline runs.
    let workers = environment.workers(&request.models, Options::DEFAULT.max_concurrent);
    let worker = workers.and_then(|config| Worker::spawn(&config, workspace.path(workspace.focus())));
    let now = store.follow_named(&request.task)?;
    let mut answered =
        if let Origin::Answer(answer) = origin { Some(Asked::answered(store, &now, answer)?) } else { None };
    let base = answered.as_ref().map_or(now.clone(), |change| change.base.clone());
    let material = request.material(&Documents { store: &EvidenceStore::new(workspace), supervisor, user }).await?;
    let mut reporter = Reporter::new(observer, Trace::create(workspace)?, started);
    reporter.time_limit = request.time_limit;
    let reporter = &Rc::new(reporter);
    recovery.as_ref().map(Recovery::to_string).inspect(|recovery| reporter.warn(recovery));

    let learnt = Learnt::for_run(workspace, reporter);
    let services =
        &Rc::new(Services::open(environment, (workspace, ProjectConfig::load(workspace)?), &learnt, reporter).await?);
    let mut briefing = Briefing::new(request, (material, learnt), (store, &base), services, reporter).await?;
    let mut gate = Gate::open(request, &briefing, (store, &base), services, reporter).await?;
    let router = Router::for_task(environment, &briefing, &request.models)?;
    let mut crew = Crew::new(services, reporter, router, gate.commands().clone(), &briefing.decision)?
        .with_strategy(request.strategy);
    let (mut attempts, mut deep) = (Attempts::starting_at(now.clone()), None);
    stopped.filter(|stopped| stopped.work.is_none()).inspect(|stopped| stopped.go_on(&mut attempts, reporter));
    // A record that cannot be written costs only the run's place in the log.
    let record = RunRecord::new(&reporter.trace_id(), &store.secrets().mask(&request.task));
    let _ = record.save(workspace);
    let _ = Note::new(request, &[], None, None).and_then(|it| Shelf::of(workspace, &reporter.trace_id()).write(&it));

    let concluded = async {
        crew.worker = Some(worker?);
        let work = stopped.and_then(|stopped| stopped.work.clone());
        if briefing.is_question() && work.is_none() {
            return reply(request, &mut briefing, &mut crew, &mut gate).await;
        }
        if let Some(reason) = ues_solve::prepare(&mut briefing, &mut crew, &mut gate).await? {
            return Ok(Conclusion::blocked(reason));
        }
        if let Some(change) = &mut answered {
            let findings = gate.examine(change).await?;
            attempts.change.tree = change.tree.clone();
            let review = match findings.rejected() {
                true => Review::Missing("it was not asked".into()),
                false => gate.review(&briefing, &mut crew, change, &findings).await?,
            };
            Ok(gate.decide(&briefing, findings, &review))
        } else if is_deep(work.as_ref(), &briefing, &gate) {
            deep.insert(Deep::open(request, work, &crew)?).run(&mut briefing, &mut crew, &mut gate, &mut attempts).await
        } else {
            attempts.run(&briefing, &mut crew, &mut gate).await
        }
    };
    let mut conclusion = within(request.time_limit.map(|limit| started + limit), supervisor, concluded).await;
    conclusion.add(services.components.sandbox.faults());
    crew.worker.iter().for_each(Worker::ask_to_end);
    gate.tear_down().await;

    let landing =
        Landing { lock: &lock, start: &now, request, stopped, deep: deep.as_ref(), judged: answered.as_ref() };
    let report = landing.land(conclusion, attempts, &briefing, &crew, &gate);
    let _ = report.as_ref().map(|report| record.ended(report.ending(&store.secrets())).save(workspace));
    drop(gate);
    crew.shut_down().await;
    report
}

/// Models are stopped well before the `deadline`. Whatever else still runs then, such as a slow check, is ended.
pub(crate) async fn within(
    deadline: Option<Instant>,
    supervisor: &Supervisor,
    work: impl Future<Output = Result<Conclusion>>,
) -> Conclusion {
    let mut work = std::pin::pin!(work);
    let in_time = match deadline {
        Some(deadline) => tokio::time::timeout_at(deadline.into(), &mut work).await.ok(),
        None => Some(work.as_mut().await),
    };
    if let Some(concluded) = in_time {
        return concluded.unwrap_or_else(Conclusion::stopped_by);
    }
    supervisor.cancel();
    work.await.unwrap_or_else(|_| Conclusion::blocked(Code::OutOfTime.because("the time limit came before a verdict")))
}

fn is_deep(resumed: Option<&Slug>, briefing: &Briefing, gate: &Gate) -> bool {
    // Work items belong to the repository, and a search that found nothing has nothing to plan.
    let (workspace, is_wanted) = (gate.commands().workspace(), briefing.decision.profile == Profile::Deep);
    resumed.is_some()
        || is_wanted && !Attempts::have_nothing_to_do(briefing, gate) && workspace.state_root() == workspace.root()
}

/// A run that changes nothing. One that is about the user's own change stands on the evidence of `ues verify`.
async fn reply(request: &Request, briefing: &mut Briefing, crew: &mut Crew, gate: &mut Gate) -> Result<Conclusion> {
    let pending = match request.purpose {
        Purpose::Verify => Some(Pending::find(crew.store())?),
        Purpose::Review => Some(Pending::find_or_last_commit(crew.store())?),
        _ => None,
    };
    let pending = pending.filter(|it| !it.is_empty());
    let mut judged = None;
    if let Some(pending) = &pending {
        let claim = (request.purpose == Purpose::Verify && request.task != Purpose::Verify.default_task())
            .then_some(&*request.task);
        let evidence = crate::verify::evidence(pending, claim, request, crew).await?;
        if request.purpose == Purpose::Verify && !evidence.verdict.keeps_change() {
            return Ok(evidence);
        }
        judged = Some(evidence);
    }
    if let Some(reason) = ues_solve::prepare(briefing, crew, gate).await? {
        return Ok(Conclusion::blocked(reason));
    }
    let reviewed = pending.as_ref().zip(judged.as_ref()).map(|(it, judged)| UnderReview { change: &it.change, judged });
    let mut conclusion = match request.purpose {
        Purpose::Verify => claim::verify(briefing, crew, gate).await?,
        _ => answer::answer(briefing, crew, gate, reviewed).await?,
    };
    if let Some(Conclusion { reasons, mut receipts, account, .. }) = judged {
        conclusion.account = account;
        conclusion.add(reasons);
        receipts.retain(|it| conclusion.receipts.iter().all(|own| own.id() != it.id()));
        conclusion.receipts.append(&mut receipts);
    }
    Ok(conclusion)
}
