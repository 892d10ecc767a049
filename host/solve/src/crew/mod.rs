//! The models at work on a task: which one plays each role, and the view in which their tools run.

mod readable;
mod review;
mod start;
mod strategy;
mod workbench;

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use ues_agents::{Abilities, Brief, Mode, Model, Reply, Role, Worker};
use ues_core::Tree;
use ues_plugins::Decision;
use ues_verify::Commands;
use ues_workspace::Store;

pub use self::start::prepare;
pub use self::strategy::choose_strategy;
pub use self::workbench::Workbench;
use crate::models::Router;
use crate::pages::BrowserTools;
use crate::tools::Tools;
use crate::{Reporter, Services, Stage, Strategy};

pub enum Turn<'a> {
    Open(&'a Brief),
    /// In the last conversation, whose brief this was.
    FollowUp(&'a Brief, &'a str),
}

pub struct Crew {
    pub services: Rc<Services>,
    pub reporter: Rc<Reporter>,
    pub router: Router,
    /// `None` while it is lent out.
    pub worker: Option<Worker>,
    /// The executor's.
    pub model: Option<Model>,
    /// The one that the user asked for, and the one in use.
    pub wanted: Strategy,
    pub strategy: Strategy,
    /// Whether the executor could drive tools, once it has been tried.
    pub used_tools: Option<bool>,
    /// How long the models have taken over their prompts, in all.
    pub(crate) reading: Duration,
    /// The folder that a role which writes may change.
    pub area: PathBuf,
    pub workbench: Workbench,
    browser: Option<BrowserTools>,
    /// The last attempt in which a model without tools was asked for code.
    sampled_in: u32,
    decision: Decision,
}

impl Crew {
    pub fn new(
        services: &Rc<Services>,
        reporter: &Rc<Reporter>,
        router: Router,
        commands: Commands,
        decision: &Decision,
    ) -> Result<Self> {
        Ok(Self {
            area: services.workspace.root().to_owned(),
            services: Rc::clone(services),
            reporter: Rc::clone(reporter),
            router,
            worker: None,
            model: None,
            wanted: Strategy::Auto,
            strategy: Strategy::Auto,
            used_tools: None,
            reading: Duration::ZERO,
            workbench: Workbench::new(commands)?,
            browser: None,
            sampled_in: 0,
            decision: decision.clone(),
        })
    }

    pub fn with_strategy(self, strategy: Strategy) -> Self {
        Self { wanted: strategy, strategy, ..self }
    }

    pub fn store(&self) -> &Store {
        self.workbench.commands.store()
    }

    /// How many bytes of code and output fit a role's prompt now.
    pub fn budget(&self, role: Role) -> usize {
        let window = self.model.as_ref().map_or(0, Model::window);
        crate::pack::budget(&self.decision, role.name(), self.reporter.attempt.get(), window)
    }

    pub(crate) fn user_rules(&self, budget: usize) -> String {
        ues_context::user_rules(&self.services.environment.user.pi(), budget)
    }

    /// Whether the roles go without tools.
    pub fn mode(&self) -> Mode {
        if self.strategy == Strategy::Direct { Mode::Direct } else { Mode::Agent }
    }

    /// The same for a role that answers a question.
    pub fn answer_mode(&self) -> Mode {
        if self.strategy == Strategy::Direct { Mode::DirectAnswer } else { Mode::Answer }
    }

    pub async fn model_of(&mut self, role: Role) -> Result<Model> {
        let worker = self.worker.as_mut().context("Pi is not running")?;
        let route = self.router.route(worker.roles(), role, &self.reporter);
        worker.model(route.as_ref()).await
    }

    /// Adds to what is known of the executor's model.
    pub(crate) fn learn(&self, change: impl FnOnce(&mut Abilities)) {
        if let Some((worker, model)) = self.worker.as_ref().zip(self.model.as_ref()) {
            worker.config().notebook.learn(&model.name(), change);
        }
    }

    /// One turn of a role that is shown `tree`. `subject` is for the progress line.
    pub async fn talk(&mut self, turn: Turn<'_>, tree: &Tree, subject: &str) -> Result<Reply> {
        self.work(turn, &mut tree.clone(), subject).await
    }

    /// The same, and `tree` becomes what a role that writes has made of it, even if the turn ends in an error.
    pub async fn work(&mut self, turn: Turn<'_>, tree: &mut Tree, subject: &str) -> Result<Reply> {
        let (Turn::Open(brief) | Turn::FollowUp(brief, _), secrets) = (&turn, self.store().secrets());
        let worker = self.worker.as_mut().context("Pi is not running")?;
        let route = self.router.route(worker.roles(), brief.role, &self.reporter);
        // Of the samples of one attempt, the first may be the one that wins.
        let attempt = self.reporter.attempt.get();
        let acts = match brief.mode {
            Mode::Direct => brief.role == Role::Executor && std::mem::replace(&mut self.sampled_in, attempt) != attempt,
            _ => brief.role == Role::Executor || self.reporter.is_at(Stage::Answer),
        };
        let message = match &turn {
            Turn::Open(brief) => brief.message.clone() + &self.reporter.steering.all(acts),
            Turn::FollowUp(_, message) => format!("{message}{}", self.reporter.steering.unheeded(acts)),
        };
        let message = secrets.mask(&message);
        let is_review =
            matches!(brief.role, Role::Verifier | Role::IntegrationVerifier | Role::VisualVerifier | Role::Critic);
        let opening = if let Turn::Open(_) = turn { message.clone() } else { secrets.mask(&brief.message) };
        let mut brief = Brief { route, message: opening, until: self.reporter.until(is_review), ..Brief::clone(brief) };
        brief.sampling.iter_mut().for_each(|sampling| sampling.prefill = secrets.mask(&sampling.prefill));
        let (model, writes) =
            (worker.model(brief.route.as_ref()).await?, worker.roles().writes(brief.role, brief.mode));
        let browses =
            matches!(brief.role, Role::Executor | Role::Debugger | Role::VisualVerifier) && brief.mode.has_tools();
        if let Some(browser) = self.browser.as_mut().filter(|_| browses) {
            brief.browser_tools = browser.offer(model.sees_images(), &|warning| self.reporter.warn(warning)).await?;
        }
        if let Turn::Open(_) = turn {
            self.workbench.seen.clear();
        }
        self.workbench.begin(tree, writes);
        let mut tools = Tools {
            workbench: &mut self.workbench,
            browser: self.browser.as_mut(),
            reporter: &self.reporter,
            services: &self.services,
            area: writes.then_some(&self.area),
            output_bytes: crate::pack::output_budget(model.window()),
            subject,
            acts,
            opening: &brief.message,
        };
        let is_follow_up = matches!(turn, Turn::FollowUp(..));
        let reply = match turn {
            Turn::Open(_) => Box::pin(worker.ask(&brief, &mut tools)).await,
            Turn::FollowUp(..) => Box::pin(worker.follow_up(&brief, &message, &mut tools)).await,
        };
        if let Some(browser) = &mut self.browser {
            browser.rest().await;
        }
        *tree = self.workbench.tree()?;
        let reply = reply?;
        self.reading += reply.reading;
        let said = serde_json::json!({"role": brief.role.name(), "stop": reply.stop, "usage": reply.usage, "model": model.name()});
        self.reporter.record("reply", said);
        // Without tools, a reply is only code or a verdict.
        if matches!(brief.role, Role::Executor | Role::Verifier) && brief.mode == Mode::Agent {
            self.reporter.quote(
                brief.role,
                secrets.mask(&ues_agents::reply::without_verdict(&reply.text)).trim(),
                is_follow_up,
            );
        }
        Ok(reply)
    }

    pub async fn shut_down(&mut self) {
        if let Some(worker) = self.worker.take() {
            worker.shut_down().await;
        }
    }
}
