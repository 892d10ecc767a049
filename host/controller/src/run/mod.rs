//! One run. This file sets it up and, whatever happens in between, leaves the tree as the verdict says.

mod agent;
mod answer;
mod attempts;
mod code_tool;
mod direct;
mod evidence_tool;
mod prompts;
mod roles;
mod services;
mod surroundings;
mod tools;

use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::json;
use ues_agents::{Model, Pi, Roles, Worker, WorkerConfig};
use ues_context::Citation;
use ues_ledger::{EvidenceStore, Receipt, Trace};
use ues_plugins::{Decision, Intent, Profile, Risk};
use ues_verify::detect::Project;
use ues_verify::{Breadth, Code, Examiner, Goal, Judge, Limits, Reason, Verdict, Wants};
use ues_workspace::process::{Cancelled, Supervisor};
use ues_workspace::text::listed;
use ues_workspace::{Leftovers, Problem, Snapshot, Workspace};

use crate::components::Components;
use crate::config::{ProjectConfig, UserConfig};
use crate::documents::Documents;
use crate::events::Reporter;
use crate::request::Material;
use crate::{Environment, Observer, Report, Request, Strategy, policy};
use services::Services;
use surroundings::Surroundings;

/// A model with no more than this is taken to be too small to drive tools.
const SMALL_WINDOW_TOKENS: usize = 16_384;

struct Run<'a> {
    environment: &'a Environment,
    request: &'a Request,
    services: Services,
    stacks: Vec<String>,
    material: Material,
    decision: Decision,
    reporter: Rc<Reporter>,
    supervisor: Supervisor,
    snapshot: Snapshot,
    judge: Judge,
    around: Surroundings,
    worker: Option<Worker>,
    model: Option<Model>,
    strategy: Strategy,
    /// The children's own temp folder.
    scratch: tempfile::TempDir,
    /// The extra folders that commands may write, or `None` where they are not confined.
    writable: Option<Vec<PathBuf>>,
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
pub async fn run(environment: &Environment, request: &Request, observer: Box<dyn Observer>) -> Result<Report> {
    let started = Instant::now();
    crate::request::check_task(&request.task)?;
    let Environment { user, supervisor, .. } = environment;
    let workspace = Workspace::open(&request.dir, user)?;
    let writable = UserConfig::load(user)?.writable(user);
    let (snapshot, recovery) = Snapshot::take(&workspace)?;
    let config = ProjectConfig::load(&workspace)?;
    let material = request.material(&Documents { store: &EvidenceStore::new(&workspace), supervisor, user }).await?;

    let reporter = Rc::new(Reporter::new(observer, Trace::create(&workspace)?, started));
    recovery.inspect(|recovery| reporter.warn(&recovery.to_string()));
    let warner = Rc::clone(&reporter);
    let components = Components::open(environment, &request.dir, Rc::new(move |warning| warner.warn(warning)))?;
    let project = Project { workspace: &workspace, tree: snapshot.tree(), contents: &snapshot.contents() };
    let facts = policy::repository(&project);
    let decision = policy::classify(&components, &request.task, &facts).await?;
    let decision = policy::with_profile(decision, request.profile);
    reporter.max_attempts.set(request.max_attempts.unwrap_or(decision.max_attempts.into()));
    reporter.record("policy", policy::Summary::from(decision.clone()));
    reporter.stage("start", policy::profile_name(decision.profile));

    let checks = project.checks(&request.checks, &config.checks, &config.dir)?;
    let limits = Limits {
        timeout: Duration::from_secs(decision.check_timeout_seconds.into()),
        fixed_timeout: request.check_timeout,
        reuse_receipts: decision.risk != Risk::High,
        writable: writable.clone(),
        components: components.sandbox.used.clone(),
    };
    let announcer = Rc::clone(&reporter);
    let examiner = Examiner::new(
        &workspace,
        &environment.supervisor,
        config.checks,
        limits,
        Box::new(move |command| announcer.detail(command)),
    )?;
    let worker =
        worker_config(environment, workspace.path(workspace.focus()), request.model.clone(), request.thinking.clone())
            .and_then(Worker::spawn);
    reporter.detail("indexing");
    let around = Surroundings::new(&snapshot, &request.task)?;
    around.corpus.index().warning.iter().for_each(|warning| reporter.warn(warning));
    let mut run = Run {
        judge: Judge::new(examiner, checks, goal(request, &decision)),
        around,
        scratch: tempfile::Builder::new().prefix("ues-child-").tempdir()?,
        services: Services::open(components, &workspace).await?,
        supervisor: environment.supervisor.clone(),
        strategy: request.strategy,
        stacks: facts.stacks,
        environment,
        request,
        material,
        decision,
        reporter,
        snapshot,
        writable,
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
    run.finish(conclusion.unwrap_or_else(|error| Conclusion::blocked(reason_for(error))))
}

pub(crate) fn worker_config(
    environment: &Environment,
    dir: PathBuf,
    model: Option<String>,
    thinking: Option<String>,
) -> Result<WorkerConfig> {
    Ok(WorkerConfig {
        pi: Pi::find()?,
        supervisor: environment.supervisor.clone(),
        user: environment.user.clone(),
        roles: Roles::parse(environment.assets.roles)?,
        withheld_tools: if crate::switches::compaction() { &[] } else { &["ues_evidence_get"] },
        extension: environment.assets.child_extension,
        dir,
        model,
        thinking,
    })
}

fn goal(request: &Request, decision: &Decision) -> Goal {
    Goal {
        task: request.task.clone(),
        wants: match decision.intent {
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
        let is_question = self.decision.intent == Intent::Question;
        // Pi starts while the baseline runs, and a bad model is reported without waiting for it.
        let baseline = async {
            if is_question {
                return Ok(None);
            }
            self.reporter.stage("baseline", "");
            match self.judge.examiner.set_up(&mut self.snapshot, config_dir).await? {
                Some(reason) => Ok(Some(reason)),
                None => self.judge.take_baseline(&mut self.snapshot, &self.around).await,
            }
        };
        let (model, unready) = tokio::try_join!(worker.model(), baseline)?;
        if self.strategy == Strategy::Auto {
            self.strategy = if (1..=SMALL_WINDOW_TOKENS).contains(&model.context_window) {
                Strategy::Direct
            } else {
                Strategy::Agent
            };
        }
        let model = self.model.insert(model);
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
        if is_question { self.answer().await } else { self.change().await }
    }

    /// Saves the change as a patch, and takes it back.
    fn undo(&mut self) -> Result<Option<PathBuf>> {
        self.snapshot.roll_back(&format!("{}-{}", self.reporter.trace_id(), self.reporter.attempt.get()))
    }

    fn finish(mut self, mut conclusion: Conclusion) -> Result<Report> {
        if !conclusion.verdict.keeps_change() {
            self.patch = self.undo()?.or(self.patch.take());
        }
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
