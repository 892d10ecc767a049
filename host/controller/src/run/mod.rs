//! One run. This file sets it up and, whatever happens in between, leaves the tree as the verdict says.

mod agent;
mod answer;
mod attempts;
mod claim;
mod direct;
mod plan;
mod prompts;
mod providers;
mod recovery;
mod roles;
mod surroundings;

use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde_json::json;
use ues_agents::routing::{ModelPolicy, Record, TOOL_USE};
use ues_agents::{Model, Role, Worker};
use ues_context::Citation;
use ues_ledger::{EvidenceStore, Receipt, Trace};
use ues_plugins::{Decision, Intent, Profile, Risk};
use ues_verify::detect::Project;
use ues_verify::{Breadth, Code, Examiner, Goal, Judge, Limits, Reason, Verdict, Wants};
use ues_workspace::process::Cancelled;
use ues_workspace::text::listed;
use ues_workspace::{Leftovers, Problem, Snapshot, Workspace};

use crate::components::Components;
use crate::config::ProjectConfig;
use crate::documents::Documents;
use crate::events::Reporter;
use crate::models::Router;
use crate::request::Material;
use crate::resume::Stopped;
use crate::services::Services;
use crate::{Environment, Observer, Purpose, Report, Request, Strategy, policy};
use recovery::Lesson;
use surroundings::Surroundings;

/// A model with no more than this is taken to be too small to drive tools.
const SMALL_WINDOW_TOKENS: usize = 16_384;
const QUOTA: &str = "quota-exhausted";

struct Run<'a> {
    environment: &'a Environment,
    request: &'a Request,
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
    let (snapshot, recovery) = Snapshot::take(&workspace)?;
    let config = ProjectConfig::load(&workspace)?;
    let material = request.material(&Documents { store: &EvidenceStore::new(&workspace), supervisor, user }).await?;

    let reporter = Rc::new(Reporter::new(observer, Trace::create(&workspace)?, started));
    recovery.inspect(|recovery| reporter.warn(&recovery.to_string()));
    let warner = Rc::clone(&reporter);
    let components = Components::open(environment, &request.dir, Rc::new(move |warning| warner.warn(warning)))?;
    let project = Project { workspace: &workspace, tree: snapshot.tree(), contents: &snapshot.contents() };
    let facts = policy::repository(&project);
    let (mut decision, subject) =
        (policy::classify(&components, &request.task, &facts).await?, request.subject(&material));
    if subject != request.task {
        // A follow-up is as risky as what it refers to.
        let whole = policy::classify(&components, &subject, &facts).await?;
        if whole.risk == Risk::High {
            decision = Decision { intent: decision.intent, edits_tests: decision.edits_tests, ..whole };
        }
    }
    let decision = policy::with_profile(decision, request.profile);
    let decision = Decision { intent: request.purpose.intent(decision.intent), ..decision };
    let mut router = Router::new(environment, &request.task, &decision, request.models.model.is_some())?;
    if !material.images.is_empty() {
        router.require_vision();
    }
    reporter.attempt.set(stopped.map_or(0, |stopped| stopped.attempts));
    reporter.max_attempts.set(request.max_attempts.unwrap_or(decision.max_attempts.into()));
    reporter.record("policy", policy::Summary::from(decision.clone()));
    reporter.stage("start", policy::profile_name(decision.profile));

    let checks = project.checks(&request.checks, &config.checks, &config.dir)?;
    let services = Services::open(components, &workspace).await?;
    let limits = Limits {
        timeout: Duration::from_secs(decision.check_timeout_seconds.into()),
        fixed_timeout: request.check_timeout,
        reuse_receipts: decision.risk != Risk::High,
        writable: services.writable.clone(),
        components: services.components.sandbox.used.clone(),
    };
    let announcer = Rc::clone(&reporter);
    let examiner = Examiner::new(
        &workspace,
        &environment.supervisor,
        config.checks,
        limits,
        Box::new(move |command| announcer.detail(command)),
    )?;
    let worker = environment
        .workers(&request.models, 1)
        .and_then(|config| Worker::spawn(&config, workspace.path(workspace.focus())));
    reporter.detail("indexing");
    let around = Surroundings::new(&snapshot, &subject)?;
    around.corpus.index().warning.iter().for_each(|warning| reporter.warn(warning));
    let mut run = Run {
        judge: Judge::new(examiner, checks, goal(request, &decision)),
        around,
        services,
        router,
        used_tools: None,
        seen: HashSet::new(),
        failures: stopped.map(|stopped| stopped.failures.clone()).unwrap_or_default(),
        resumed: stopped.map(|stopped| {
            let diff = stopped.patch.as_ref().and_then(|patch| ues_workspace::text::read(patch, 1 << 20).ok());
            Lesson { diff: diff.unwrap_or_default(), ..Lesson::default() }
        }),
        strategy: request.strategy,
        stacks: facts.stacks,
        subject,
        environment,
        request,
        material,
        decision,
        reporter,
        snapshot,
        worker: None,
        model: None,
        notes: Vec::new(),
        patch: None,
        installed: Vec::new(),
    };
    let conclusion = match worker {
        Ok(worker) => run.conclude(worker, &config.dir).await,
        Err(error) => Err(error),
    };
    run.judge.examiner.tear_down(&config.dir).await;
    if let Some(worker) = run.worker.take() {
        worker.shut_down().await;
    }
    let report = run.finish(conclusion.unwrap_or_else(|error| Conclusion::blocked(reason_for(error))))?;
    let goes_on = report.verdict != Verdict::Blocked || report.reasons.iter().any(|reason| reason.code == QUOTA);
    stopped.filter(|_| goes_on).inspect(|stopped| stopped.forget(&workspace));
    Ok(report)
}

fn goal(request: &Request, decision: &Decision) -> Goal {
    Goal {
        task: request.task.clone(),
        wants: match decision.intent {
            _ if request.purpose == Purpose::Verify || request.task == Purpose::Debug.default_task() => Wants::Sweep,
            _ if request.purpose == Purpose::Debug => Wants::Fix,
            Intent::Sweep => Wants::Sweep,
            Intent::Fix => Wants::Fix,
            Intent::Change => Wants::Change,
            Intent::Preserve | Intent::Question => Wants::Preserve,
            Intent::Tests => Wants::Tests,
        },
        edits_tests: decision.edits_tests,
        breadth: match decision.profile {
            Profile::Fast => Breadth::Targeted,
            Profile::Standard => Breadth::Affected,
            Profile::Deep => Breadth::Everything,
        },
    }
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
    async fn conclude(&mut self, worker: Worker, config_dir: &ues_workspace::RepoPath) -> Result<Conclusion> {
        let worker = self.worker.insert(worker);
        let route = self.router.route(worker.roles(), Role::Executor, &self.reporter);
        let is_question = self.decision.intent == Intent::Question;
        // Pi starts while the baseline runs, and a bad model is reported without waiting for it.
        let baseline = async {
            if is_question && !matches!(self.request.purpose, Purpose::Debug | Purpose::Verify) {
                return Ok(None);
            }
            self.reporter.stage("baseline", "");
            match self.judge.examiner.set_up(&mut self.snapshot, config_dir).await? {
                Some(reason) => Ok(Some(reason)),
                None => self.judge.take_baseline(&mut self.snapshot, &self.around).await,
            }
        };
        let (_, unready) = tokio::try_join!(worker.model(route.as_ref()), baseline)?;
        let model = self.take_model().await?;
        if !self.material.images.is_empty() && !model.sees_images() {
            bail!(Problem::new(
                "no-vision",
                format!("{} cannot see the attached image", model.name()),
                "choose a model with vision, or describe the image in the task"
            ));
        }
        let targets: Vec<&String> = self.judge.targets().iter().map(|target| &target.label).collect();
        self.reporter.record("baseline", serde_json::json!({"model": model.name(), "strategy": self.strategy, "checks": self.judge.checks(), "targets": &targets[..targets.len().min(50)]}));
        if let Some(reason) = unready {
            return Ok(Conclusion::blocked(reason));
        }
        self.consult_providers().await?;
        match is_question {
            true if self.request.purpose == Purpose::Verify => self.verify_claim().await,
            true => self.answer().await,
            false => self.change().await,
        }
    }

    /// Settles the executor's model for this attempt, and with a new one, the strategy.
    async fn take_model(&mut self) -> Result<Model> {
        let worker = self.worker.as_mut().context("Pi is not running")?;
        let route = self.router.route(worker.roles(), Role::Executor, &self.reporter);
        let model = worker.model(route.as_ref()).await?;
        if self.request.strategy == Strategy::Auto && self.model.as_ref().is_none_or(|last| last.name() != model.name())
        {
            let is_weak = (1..=SMALL_WINDOW_TOKENS).contains(&model.context_window)
                || self.router.policy.cannot_use_tools(&model.name());
            self.strategy = if is_weak { Strategy::Direct } else { Strategy::Agent };
            self.used_tools = None;
        }
        Ok(self.model.insert(model).clone())
    }

    /// Adds this run to its executor's record. One that cannot be saved costs only a better guess later.
    fn record_performance(&self, verdict: Verdict) {
        let Some(model) = self.model.as_ref().filter(|_| self.decision.intent != Intent::Question) else { return };
        let outcome = Record {
            samples: 1,
            passed: u64::from(verdict == Verdict::Pass),
            retries: self.reporter.attempt.get().saturating_sub(1).into(),
            tokens: self.reporter.usage.get().total_tokens,
            latency_ms: self.reporter.started.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
        };
        let tool_use =
            self.used_tools.map(|used| (TOOL_USE, Record { samples: 1, passed: used.into(), ..Record::default() }));
        let records = matches!(verdict, Verdict::Pass | Verdict::Fail)
            .then_some((self.router.class, outcome))
            .into_iter()
            .chain(tool_use);
        let _ = ModelPolicy::update(&self.environment.user, |policy| {
            records.for_each(|(class, it)| policy.observe(&model.name(), class, it))
        });
    }

    /// Saves the change as a patch, and takes it back.
    fn undo(&mut self) -> Result<Option<PathBuf>> {
        self.snapshot.roll_back(&format!("{}-{}", self.reporter.trace_id(), self.reporter.attempt.get()))
    }

    fn finish(mut self, mut conclusion: Conclusion) -> Result<Report> {
        if !conclusion.verdict.keeps_change() {
            let unfinished = self.undo()?;
            if let Some(reason) = conclusion.reasons.iter_mut().find(|reason| reason.code == QUOTA) {
                let id = self.reporter.trace_id().to_string();
                reason.hint = format!("when it is back, or with another --model, go on with `ues run --resume {id}`");
                Stopped::save(self.snapshot.workspace(), id, self.request, self.failures.clone(), unfinished.clone())?;
            }
            self.patch = unfinished.or(self.patch.take());
        }
        self.record_performance(conclusion.verdict);
        let replaced = self.snapshot.uncommitted_losses();
        if let Some(patch) = if replaced.is_empty() {
            None
        } else {
            self.snapshot.save(&format!("{}-kept", self.reporter.trace_id()))?
        } {
            let message = format!(
                "the change replaces uncommitted work in {}, which is saved in {}",
                listed(&replaced),
                patch.display()
            );
            self.notes.push(Code::UncommittedReplaced.because(message));
        }
        let (changes, diff, fingerprint) =
            (self.snapshot.changes(), self.snapshot.diff()?, self.snapshot.fingerprint());
        let Leftovers { kept, undone } = self.snapshot.finish()?;
        let planted = || {
            Code::Undone
                .because(format!("a check changed Git's hooks or settings, which was undone: {}", listed(&undone)))
        };
        conclusion.reasons.extend(
            (!undone.is_empty()).then(|| planted().with_hint("look for what writes them before you run the tests")),
        );
        conclusion.reasons.append(&mut self.notes);
        conclusion.reasons.extend((!kept.is_empty()).then(|| {
            Code::EditsKept
                .because(format!("changed by you or by a check while the run was going, and kept: {}", listed(&kept)))
        }));
        conclusion.reasons.dedup();

        let codes: Vec<&str> = conclusion.reasons.iter().map(|reason| reason.code).collect();
        let receipts = conclusion.receipts.iter().map(|it| json!({"id": it.id(), "output": it.claim().output}));
        let (verdict, usage, components) =
            (conclusion.verdict, self.reporter.usage.get(), self.services.components.sandbox.used.list());
        let receipts: Vec<_> = receipts.collect();
        self.reporter.record(
            "verdict",
            json!({"verdict": verdict, "reasons": codes, "receipts": receipts, "usage": usage, "components": components}),
        );
        Ok(Report {
            schema_version: 1,
            patch: self.patch.filter(|_| !conclusion.verdict.keeps_change()),
            verdict: conclusion.verdict,
            reasons: conclusion.reasons,
            answer: conclusion.answer,
            citations: conclusion.citations,
            changed_files: changes.iter().map(|change| change.path.to_string()).collect(),
            diff,
            attempts: self.reporter.attempt.get(),
            receipts: conclusion.receipts,
            components,
            fingerprint,
            usage: self.reporter.usage.get(),
            model: self.model.map(|model| model.name()),
            strategy: self.strategy,
            profile: policy::profile_name(self.decision.profile),
            duration_ms: self.reporter.started.elapsed().as_millis(),
            trace_id: self.reporter.trace_id(),
        })
    }
}
