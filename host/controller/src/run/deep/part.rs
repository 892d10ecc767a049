//! One task of a plan: a run of its own in a worktree, held to the task's scope and commands.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use ues_agents::{Mode, Role, Worker};
use ues_core::text::listed;
use ues_core::{Code, Proof, Reason, Verdict, decide};
use ues_ledger::work::TaskState;
use ues_plugins::{Decision, Intent, Profile};
use ues_verify::Red;
use ues_workspace::sandbox::Sandbox;
use ues_workspace::{Author, Bundle, Snapshot};

use crate::plan::workflow::Kind;
use crate::plan::{Plan, Task};
use crate::request::Attachment;
use crate::run::recovery::Lesson;
use crate::run::{Conclusion, Run, reason_for};
use crate::work::{Item, Lease};
use crate::{Request, Strategy};

/// What makes a run a task of a plan.
pub struct Part<'a> {
    pub item: &'a Item,
    pub lease: &'a Lease,
    /// What other tasks may yet mend, and so is left to the judging of the whole.
    pub(super) deferred: Vec<Code>,
}

pub struct Ended {
    pub conclusion: Conclusion,
    pub attempts: u32,
    /// The best attempt of one that failed.
    pub patch: Option<PathBuf>,
    pub strategy: Option<Strategy>,
    pub notes: Vec<Reason>,
}

impl Ended {
    pub fn of(conclusion: Conclusion) -> Self {
        Self { conclusion, attempts: 0, patch: None, strategy: None, notes: Vec::new() }
    }
}

/// Whether there is nothing in it for an executor.
pub fn only_checks(task: &Task) -> bool {
    task.kind() == Kind::Deterministic || task.scope.writes.is_empty() && !task.scope.is_undeclared()
}

impl<'a> Run<'a> {
    /// This run's request, for a task in `sandbox`.
    pub(super) fn request_in(&self, sandbox: &Sandbox, task: String) -> Result<Request> {
        let [root, dir] = [self.snapshot.workspace().root(), &sandbox.dir].map(|path| format!("{}/", path.display()));
        let spellings = |folder: &str| [folder.to_owned(), folder.replace('\\', "/"), folder.replace('/', "\\")];
        let moved = |line: &String| {
            spellings(&root).iter().zip(spellings(&dir)).fold(line.clone(), |line, (from, to)| line.replace(from, &to))
        };
        let checks = self.request.checks.iter().map(moved).collect();
        let (own, max_attempts) = (sandbox.workspace()?, Some(self.reporter.max_attempts.get()));
        Ok(Request {
            task,
            checks,
            max_attempts,
            dir: own.path(own.focus()),
            strategy: self.request.strategy,
            ..self.request.clone()
        })
    }

    /// A run in a worktree, which shares this one's record and what its user has given.
    pub(super) async fn nested<'r>(
        &self,
        sandbox: &Sandbox,
        request: &'r Request,
        name: &str,
        intent: Intent,
    ) -> Result<Run<'r>>
    where
        'a: 'r,
    {
        let (snapshot, _) = Snapshot::take(&sandbox.workspace()?)?;
        // Of a plan with several tasks, the pages are looked at when all are in.
        let browser = self.decision.browser && request.task == self.request.task;
        let decision = Decision { intent, browser, profile: Profile::Standard, ..self.decision.clone() };
        let reporter = Rc::new(self.reporter.for_task(name));
        let mut run =
            Run::open(self.environment, request, snapshot, self.material.clone(), reporter, Some(decision)).await?;
        run.router = self.router.clone();
        Ok(run)
    }

    /// Saves the task's change and completes it, if it passes its gates.
    pub(super) async fn do_part(
        &self,
        sandbox: &Sandbox,
        (item, plan, task): (&Item, &Plan, &Task),
        (lease, state): (&Lease, &TaskState),
        worker: &mut Option<Worker>,
    ) -> Result<Ended> {
        let (is_one_of_many, is_whole) = (plan.tasks.len() > 1, task.summary == self.request.task);
        let text = if is_whole { task.summary.clone() } else { task.brief(self.snapshot.workspace().focus()) };
        let request = self.request_in(sandbox, text)?;
        let intent = match self.decision.intent {
            Intent::Sweep | Intent::Question if is_one_of_many => Intent::Fix,
            intent => intent,
        };
        let mut run = self.nested(sandbox, &request, &task.id, intent).await?;
        let goal = Attachment {
            title: "The goal that this task is a part of".into(),
            text: self.request.task.clone(),
            stored: None,
        };
        run.material.texts.extend((!is_whole).then_some(goal));
        let has_dependents = plan.tasks.iter().flat_map(|it| &it.depends_on).any(|on| plan.tasks[*on].id == task.id);
        let deferred =
            [(Code::TargetRed, is_one_of_many), (Code::NewTestRed, has_dependents), (Code::Regression, has_dependents)];
        let deferred = deferred.into_iter().filter_map(|(code, is_deferred)| is_deferred.then_some(code)).collect();
        (run.part, run.scope) = (Some(Part { item, lease, deferred }), task.scope.clone());
        run.worker = worker.take().map(|worker| worker.moved_to(request.dir.clone()));
        run.commands = task.commands.clone();
        run.reporter.attempt.set(state.attempts.saturating_sub(1));
        run.resumed =
            state.last_failure.as_ref().map(|why| Lesson { reasons: format!("- {why}\n"), ..Lesson::default() });

        let concluded = async {
            let unready = run.prepare().await?.or_else(|| self.lacking(&run, sandbox));
            match unready {
                Some(reason) => Ok(Conclusion::blocked(reason)),
                None if only_checks(task) => run.settle_by_commands(task).await,
                None => match run.change().await? {
                    // An earlier task may have done its work too.
                    idle if is_one_of_many
                        && idle.reasons.iter().filter(|it| it.rejects()).map(|it| it.is(Code::NoChange)).eq([true]) =>
                    {
                        let settled = run.settle_by_commands(task).await?;
                        let note = Code::TaskUnchanged
                            .because(format!("{} changed nothing, and its verifier found it done", task.id));
                        run.notes.extend((settled.verdict == Verdict::Pass).then_some(note));
                        Ok(if settled.verdict == Verdict::Pass { settled } else { idle })
                    }
                    conclusion => Ok(conclusion),
                },
            }
        };
        let conclusion = concluded.await.unwrap_or_else(|error| Conclusion::blocked(reason_for(error)));
        run.judge.examiner.tear_down(&run.config.dir).await;
        *worker = run.worker.take();

        let folder = super::saved(item, task)?;
        if !conclusion.verdict.keeps_change() {
            run.patch = run.undo()?.or(run.patch.take());
        } else if run.snapshot.changes().is_empty() {
            Bundle::discard(&folder);
            item.accept(lease, &conclusion.summary(), &conclusion.receipts, None)?;
        } else {
            run.snapshot.bundle(&folder)?.write_patch()?;
            item.accept(
                lease,
                &conclusion.summary(),
                &conclusion.receipts,
                Some(format!("patches/{}.patch", task.id)),
            )?;
        }
        let Run { snapshot, reporter, patch, strategy, notes, .. } = run;
        snapshot.finish()?;
        let strategy = Some(strategy).filter(|strategy| *strategy != Strategy::Auto);
        Ok(Ended { conclusion, attempts: reporter.attempt.get(), patch, strategy, notes })
    }

    /// Why a worktree cannot stand in for this tree: tests that pass here fail there, on the same code.
    fn lacking(&self, there: &Run, sandbox: &Sandbox) -> Option<Reason> {
        let (green, start) = (self.judge.green_at_start(), there.judge.unchanged());
        let lost: Vec<String> = there.judge.red_at_start().into_iter().filter(|it| green.contains(it)).collect();
        let is_in_the_way = start.red.iter().any(|target| lost.contains(&target.label));
        let ran_none =
            start.evidence.tests_passed == 0 && !there.judge.red_at_start().is_subset(&self.judge.red_at_start());
        (self.snapshot.changes().is_empty() && (is_in_the_way || ran_none)).then(|| {
            let left = Some(listed(&sandbox.meta.left_behind)).filter(|it| !it.is_empty());
            let left = left.map(|it| format!(", and it lacks {it}")).unwrap_or_default();
            Code::WorktreeUnready.because(format!(
                "tests fail in a worktree as they do not in your tree{left}: {}",
                listed(there.judge.red_at_start())
            ))
        })
    }

    /// A task without an executor. Its commands may be what changes its files, as a formatter does.
    async fn settle_by_commands(&mut self, task: &Task) -> Result<Conclusion> {
        self.reporter.attempt.update(|attempts| attempts.max(1));
        self.reporter.stage("check", "");
        let mut findings = self.judge.unchanged();
        let failed = self
            .run_commands(if task.scope.edits_code && only_checks(task) { Author::Agent } else { Author::Check })
            .await?;
        if failed.is_none() && !self.snapshot.changes().is_empty() {
            let findings = self.examine().await?;
            return self.verdict_on(findings).await;
        }
        let red = Code::TargetRed.because(format!("these fail: {}", Red::describe(&findings.red)));
        findings
            .evidence
            .reasons
            .extend(failed.or((task.commands.is_empty() && !findings.red.is_empty()).then_some(red)));
        let absent = task.scope.products.iter().filter(|it| !self.snapshot.tree().files().any(|path| it.covers(path)));
        let absent = Some(listed(absent.map(|it| it.as_str()))).filter(|it| !it.is_empty());
        findings
            .evidence
            .reasons
            .extend(absent.map(|it| Code::NoChange.because(format!("the task lists {it}, which does not exist"))));
        if findings.rejected() {
            return Ok(Conclusion::new((Verdict::Fail, findings.evidence.reasons), findings.receipts));
        }
        let ran = if task.commands.is_empty() {
            crate::run::prompts::receipts(&findings.receipts)
        } else {
            "The task's commands exit with 0.\n".into()
        };
        let question = format!(
            "The host ran these checks:\n{ran}\nNo file was changed for this task.\nQuestion: Is it done as the code stands? {}\n\nAnswer: Yes.",
            self.request.task
        );
        let mode = if self.mode() == Mode::Direct { Mode::DirectAnswer } else { Mode::Answer };
        let review = self.review(Role::Verifier, mode, question).await?;
        findings.evidence.proof = Proof::Answer("nothing was to change, and its checks pass".into());
        Ok(Conclusion::new(decide(&findings.evidence, &review), findings.receipts))
    }
}
