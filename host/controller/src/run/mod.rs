//! One run: what it holds, and its course from the task to the report.

mod agent;
mod answer;
mod attempts;
mod claim;
mod deep;
mod direct;
mod ending;
mod memories;
mod prompts;
mod providers;
mod recovery;
mod roles;
mod setup;
mod surroundings;
mod visual;

use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Instant;

use anyhow::Result;
use ues_agents::{Model, Worker};
use ues_context::Citation;
use ues_core::{Code, Problem, Reason, Verdict};
use ues_ledger::runs::RunRecord;
use ues_ledger::{EvidenceStore, Receipt, Trace};
use ues_plugins::{Decision, Intent, Profile};
use ues_verify::Judge;
use ues_workspace::process::Cancelled;
use ues_workspace::{Snapshot, Workspace};

use self::recovery::Lesson;
use self::surroundings::Surroundings;
use crate::config::ProjectConfig;
use crate::documents::Documents;
use crate::events::Reporter;
use crate::lane::Lane;
use crate::learnt::Learnt;
use crate::memory::Recall;
use crate::models::Router;
use crate::plan::Scope;
use crate::plan::workflow::Options;
use crate::request::Material;
use crate::resume::Stopped;
use crate::services::Services;
use crate::{Environment, Observer, Purpose, Report, Request, Strategy};

struct Run<'a> {
    environment: &'a Environment,
    request: &'a Request,
    config: ProjectConfig,
    services: Services,
    stacks: Vec<String>,
    /// The text by which the task's code is found.
    subject: String,
    material: Material,
    decision: Decision,
    reporter: Rc<Reporter>,
    router: Router,
    snapshot: Snapshot,
    judge: Judge,
    around: Surroundings,
    worker: Option<Worker>,
    /// The executor's.
    model: Option<Model>,
    strategy: Strategy,
    /// Whether the executor could drive tools, once it has been tried.
    used_tools: Option<bool>,
    /// The files that the model has read or written in this conversation.
    seen: HashSet<PathBuf>,
    /// One line on how each attempt so far has failed.
    failures: Vec<String>,
    /// Where a resumed run left off.
    resumed: Option<Lesson>,
    /// What is worth telling whatever the verdict.
    notes: Vec<Reason>,
    /// The saved attempt that came closest.
    patch: Option<PathBuf>,
    installed: Vec<String>,
    /// Set in the run that does durable work, and `part` in the run of each of its tasks.
    deep: Option<deep::Deep>,
    part: Option<deep::Part<'a>>,
    /// What a plan says must pass, beside the project's checks.
    commands: Vec<Vec<String>>,
    /// What a plan lets it change. Without one, anything.
    scope: Scope,
    learnt: Learnt,
    /// The memories that fit the task, as they were when the run began.
    recalled: Recall,
    /// Only for a task that needs a browser. `unseen` says why such a task has none.
    lane: Option<Lane>,
    unseen: Option<Reason>,
}

#[derive(Debug)]
struct Conclusion {
    verdict: Verdict,
    reasons: Vec<Reason>,
    receipts: Vec<Receipt>,
    answer: Option<String>,
    citations: Vec<Citation>,
}

impl Conclusion {
    fn new((verdict, reasons): (Verdict, Vec<Reason>), receipts: Vec<Receipt>) -> Self {
        Self { verdict, reasons, receipts, answer: None, citations: Vec::new() }
    }

    fn blocked(reason: Reason) -> Self {
        Self::new((Verdict::Blocked, vec![reason]), Vec::new())
    }

    /// The reason that decided it.
    fn summary(&self) -> String {
        let deciding = self.reasons.iter().min_by_key(|reason| reason.effect);
        deciding.map_or(self.verdict.to_string(), |reason| ues_core::text::clip(&reason.message, 1500))
    }
}

/// An error means that the run never started. Once it has, every ending is a verdict.
pub async fn run(
    environment: &Environment,
    request: &Request,
    stopped: Option<&Stopped>,
    observer: Box<dyn Observer>,
) -> Result<Report> {
    let started = Instant::now();
    crate::request::check_task(&request.task)?;
    let Environment { user, supervisor, .. } = environment;
    let workspace = Workspace::open(&request.dir, user)?;
    stopped.map(|stopped| stopped.take_back_kept(&workspace)).transpose()?;
    let (snapshot, recovery) = Snapshot::take(&workspace)?;
    let material = request.material(&Documents { store: &EvidenceStore::new(&workspace), supervisor, user }).await?;
    let reporter = Rc::new(Reporter::new(observer, Trace::create(&workspace)?, started));
    recovery.inspect(|recovery| reporter.warn(&recovery.to_string()));
    // Pi gets ready while the code is indexed and the baseline runs.
    let worker = environment
        .workers(&request.models, Options::DEFAULT.max_concurrent)
        .and_then(|config| Worker::spawn(&config, workspace.path(workspace.focus())));

    let mut run = Run::open(environment, request, snapshot, material, reporter, None).await?;
    // A record that cannot be written costs only a row in the Control Center.
    let record = RunRecord::new(&run.reporter.trace_id(), &request.task);
    let _ = record.save(&workspace);
    let conclusion = match worker {
        Ok(worker) => run.conclude(worker, stopped).await,
        Err(error) => Err(error),
    };
    run.judge.examiner.tear_down(&run.config.dir).await;
    if let Some(worker) = run.worker.take() {
        worker.shut_down().await;
    }
    let _keeps_trace_live = Rc::clone(&run.reporter);
    let report = run.finish(conclusion.unwrap_or_else(|error| Conclusion::blocked(reason_for(error))), stopped)?;
    let _ = record.ended(report.ending()).save(&workspace);
    Ok(report)
}

fn reason_for(error: anyhow::Error) -> Reason {
    if error.is::<Cancelled>() {
        return Code::Interrupted.because("the run was interrupted");
    }
    let unexpected = |error| {
        Problem::new(
            "host-error",
            format!("{error:#}"),
            "check the disk space and permissions that the message names, and run again",
        )
    };
    error.downcast::<Problem>().unwrap_or_else(unexpected).into()
}

impl Run<'_> {
    async fn conclude(&mut self, worker: Worker, stopped: Option<&Stopped>) -> Result<Conclusion> {
        self.worker = Some(worker);
        stopped.filter(|stopped| stopped.work.is_none()).inspect(|stopped| self.go_on_from(stopped));
        if let Some(reason) = self.prepare().await? {
            return Ok(Conclusion::blocked(reason));
        }
        let work = stopped.and_then(|stopped| stopped.work.clone());
        // A sandbox is a worktree already, and a search that found nothing has nothing to plan.
        let workspace = self.snapshot.workspace();
        let is_deep = self.decision.profile == Profile::Deep
            && !self.found_nothing()
            && workspace.state_root() == workspace.root();
        match self.decision.intent {
            _ if work.is_some() => self.work_deeply(work).await,
            Intent::Question if self.request.purpose == Purpose::Verify => self.verify_claim().await,
            Intent::Question => self.answer().await,
            _ if is_deep => self.work_deeply(None).await,
            _ => self.change().await,
        }
    }

    fn found_nothing(&self) -> bool {
        self.decision.intent == Intent::Sweep && self.judge.targets().is_empty()
    }
}
