//! What a run tells its user while it goes.

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;
use strum::Display;
use tokio::sync::mpsc::UnboundedReceiver;
use ues_agents::{Role, Usage};
use ues_core::{Reason, Statement};
use ues_ledger::{Trace, TraceId};
use ues_workspace::process::Supervisor;

use crate::board::{Board, Outlook};
use crate::steering::Steering;

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Event<'a> {
    Progress {
        stage: &'a str,
        detail: &'a str,
        attempt: u32,
        max_attempts: u32,
        elapsed_ms: u128,
        tokens: u64,
        /// Once a plan of several tasks is under way.
        #[serde(skip_serializing_if = "Option::is_none")]
        plan: Option<Outlook>,
    },
    Warning {
        message: &'a str,
    },
    /// Something that is no fault, and that the user must not miss.
    Notice {
        message: &'a str,
    },
    Question {
        text: &'a str,
        /// What the question is about, if the user may edit that before they answer.
        #[serde(skip_serializing_if = "Option::is_none")]
        file: Option<&'a Path>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Yes,
    No,
    /// The question's file has been edited, and is to be shown again.
    Edited,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Stage {
    Start,
    Baseline,
    Execute,
    Locate,
    Sample,
    Check,
    Repair,
    Diagnose,
    Critique,
    Verify,
    Answer,
    Map,
    Plan,
    Isolate,
    Integrate,
    Merge,
    /// A specialist is at work on a task of the caller's own.
    #[strum(transparent)]
    Specialist(&'static str),
}

pub trait Observer {
    fn event(&self, event: &Event);
    /// Waits for the answer to the last `Event::Question`, whose file it is given. It is called on a thread of its own.
    fn answer(&self) -> fn(Option<&Path>) -> Answer {
        |_| Answer::No
    }
    /// Whether someone is there to answer.
    fn can_ask(&self) -> bool {
        false
    }
    /// What the user says to the children while they work, if they can.
    fn steering(&self) -> Option<UnboundedReceiver<String>> {
        None
    }
}

/// A role's words, with the task of a plan that they are about.
type Quote = (Option<String>, Statement);

/// Keeps the run's counters, and sends each step to the user and to the trace.
#[derive(Clone)]
pub struct Reporter {
    pub observer: Rc<dyn Observer>,
    trace: Rc<Trace>,
    /// The task of a plan that it reports on.
    pub task: Option<String>,
    pub started: Instant,
    stage: Cell<Stage>,
    pub attempt: Cell<u32>,
    pub max_attempts: Cell<u32>,
    pub usage: Rc<Cell<Usage>>,
    pub time_limit: Option<Duration>,
    pub steering: Rc<Steering>,
    pub board: Rc<Board>,
    notes: Rc<RefCell<Vec<Reason>>>,
    statements: Rc<RefCell<Vec<Quote>>>,
}

impl Reporter {
    pub fn new(observer: Box<dyn Observer>, trace: Trace, started: Instant) -> Self {
        Self {
            steering: Rc::new(Steering::new(observer.steering())),
            board: Rc::default(),
            notes: Rc::default(),
            statements: Rc::default(),
            observer: observer.into(),
            trace: Rc::new(trace),
            task: None,
            started,
            stage: Cell::new(Stage::Start),
            attempt: Cell::new(0),
            max_attempts: Cell::new(0),
            usage: Rc::default(),
            time_limit: None,
        }
    }

    /// One with a stage and attempts of its own, and all else shared.
    pub fn for_task(&self, task: &str) -> Self {
        Self { task: Some(task.into()), attempt: Cell::new(0), ..self.clone() }
    }

    pub fn trace_id(&self) -> TraceId {
        self.trace.id().clone()
    }

    pub fn record(&self, kind: &str, payload: impl Serialize) {
        // A trace that cannot be written does not stop a run.
        let _ = self.trace.append(kind, payload);
    }

    pub fn stage(&self, stage: Stage, detail: &str) {
        self.stage.set(stage);
        self.record(
            "stage",
            serde_json::json!({"stage": stage.to_string(), "detail": detail, "attempt": self.attempt.get(), "task": self.task}),
        );
        self.detail(detail);
    }

    pub fn detail(&self, detail: &str) {
        let detail = &[self.task.as_deref().unwrap_or_default(), detail].join(" ");
        self.observer.event(&Event::Progress {
            stage: &self.stage.get().to_string(),
            detail: detail.trim(),
            attempt: self.attempt.get(),
            max_attempts: self.max_attempts.get(),
            elapsed_ms: self.started.elapsed().as_millis(),
            tokens: self.usage.get().total_tokens,
            plan: self.board.outlook(),
        });
    }

    pub(crate) fn is_at(&self, stage: Stage) -> bool {
        self.stage.get() == stage
    }

    pub async fn ask(&self, text: &str, file: Option<&Path>, supervisor: &Supervisor) -> Result<Answer> {
        self.observer.event(&Event::Question { text, file });
        // A plain thread, since one of the runtime's would keep the process alive while it waits for input.
        let (answer, file, (sender, answered)) =
            (self.observer.answer(), file.map(Path::to_owned), tokio::sync::oneshot::channel());
        std::thread::spawn(move || sender.send(answer(file.as_deref())));
        tokio::select! {
            answer = answered => Ok(answer.unwrap_or(Answer::No)),
            () = supervisor.cancelled() => supervisor.check_cancelled().map(|()| Answer::No),
        }
    }

    pub fn spend(&self, spent: Usage) {
        let mut usage = self.usage.get();
        usage += spent;
        self.usage.set(usage);
    }

    /// Keeps something that is worth telling in the report, whatever the verdict.
    pub fn note(&self, note: Reason) {
        self.notes.borrow_mut().push(note);
    }

    /// Keeps a role's own words for the report. Those of an earlier attempt give way, and a follow-up adds to them.
    pub(crate) fn quote(&self, role: Role, text: &str, is_follow_up: bool) {
        let mut statements = self.statements.borrow_mut();
        let is_own = |(task, it): &&Quote| *task == self.task && it.role == role.name();
        let text = match statements.iter().find(is_own).filter(|_| is_follow_up).map(|(_, it)| it.text.clone()) {
            Some(earlier) if earlier.contains(text) => earlier,
            Some(earlier) => format!("{earlier}\n{text}"),
            None => text.into(),
        };
        // Each task of a plan keeps its summary, and only the latest review is of interest.
        statements
            .retain(|(task, it)| it.role == Role::Executor.name() && (*task != self.task || role != Role::Executor));
        let said = Statement { role: role.name().into(), text: ues_core::text::clip_middle(&text, 2000) };
        statements.extend((!text.is_empty()).then(|| (self.task.clone(), said)));
    }

    /// For words about a change that is no longer the one in hand.
    pub(crate) fn unquote(&self, role: Role) {
        self.statements.borrow_mut().retain(|(task, it)| *task != self.task || it.role != role.name());
    }

    pub fn take_statements(&self) -> Vec<Statement> {
        let named = |(task, it): Quote| match task {
            Some(task) => Statement { text: format!("{task}: {}", it.text), ..it },
            None => it,
        };
        self.statements.take().into_iter().map(named).collect()
    }

    pub fn take_notes(&self) -> Vec<Reason> {
        self.notes.take()
    }

    pub fn has_attempt_left(&self) -> bool {
        self.attempt.get() < self.max_attempts.get() && self.has_time_left()
    }

    /// When a role is stopped under a time limit. The search ends early enough for its best result to be judged.
    pub(crate) fn until(&self, is_review: bool) -> Option<Instant> {
        self.time_limit.map(|limit| self.started + limit.mul_f64(if is_review { 0.95 } else { 0.8 }))
    }

    pub(crate) fn has_time_left(&self) -> bool {
        self.until(false).is_none_or(|until| Instant::now() < until)
    }

    pub fn notice(&self, message: &str) {
        self.record("notice", serde_json::json!({"message": message}));
        self.observer.event(&Event::Notice { message });
    }

    pub fn warn(&self, message: &str) {
        self.record("warning", serde_json::json!({"message": message}));
        self.observer.event(&Event::Warning { message });
    }
}
