//! Talks to the children: any role, and the verifier in particular.

use anyhow::{Context, Result};
use ues_agents::reply::{self, Word};
use ues_agents::{Brief, Mode, Model, Reply, Role, Sampling, Stop};
use ues_core::text::{clip, listed};
use ues_core::{Code, Problem, Review};

use super::Run;
use crate::Strategy;
use crate::tools::Tools;

pub enum Turn<'a> {
    Open(&'a Brief),
    /// In the last conversation, whose brief this was.
    FollowUp(&'a Brief, &'a str),
}

impl Run<'_> {
    /// How many bytes of code and output fit a role's prompt now.
    pub(super) fn budget(&self, role: Role) -> usize {
        let window = self.model.as_ref().map_or(0, |model| model.context_window);
        crate::pack::budget(&self.decision, role.name(), self.reporter.attempt.get(), window)
    }

    /// Whether the roles go without tools.
    pub(super) fn mode(&self) -> Mode {
        if self.strategy == Strategy::Direct { Mode::Direct } else { Mode::Agent }
    }

    pub(super) async fn model_of(&mut self, role: Role) -> Result<Model> {
        let worker = self.worker.as_mut().context("Pi is not running")?;
        let route = self.router.route(worker.roles(), role, &self.reporter);
        worker.model(route.as_ref()).await
    }

    pub(super) async fn talk(&mut self, turn: Turn<'_>, subject: &str) -> Result<Reply> {
        let (Turn::Open(brief) | Turn::FollowUp(brief, _)) = turn;
        let worker = self.worker.as_mut().context("Pi is not running")?;
        let route = self.router.route(worker.roles(), brief.role, &self.reporter);
        let mut brief = Brief { route, message: brief.message.clone() + &self.reporter.additions(), ..brief.clone() };
        let (model, writes) =
            (worker.model(brief.route.as_ref()).await?, worker.roles().writes(brief.role, brief.mode));
        let browses =
            matches!(brief.role, Role::Executor | Role::Debugger | Role::VisualVerifier) && brief.mode.has_tools();
        if let Some(lane) = self.lane.as_mut().filter(|_| browses) {
            brief.browser_tools = lane.tools(model.sees_images(), &|warning| self.reporter.warn(warning)).await?;
        }
        let brief = &brief;
        let is_watched = !writes && self.services.writable.is_none() && brief.mode.has_tools();
        if is_watched {
            self.snapshot.begin_replay(|_| false)?;
        }
        if let Turn::Open(_) = turn {
            self.seen.clear();
        }
        let mut tools = Tools {
            snapshot: Some(&mut self.snapshot),
            lane: self.lane.as_mut(),
            examiner: &self.judge.examiner,
            supervisor: &self.environment.supervisor,
            reporter: &self.reporter,
            services: &self.services,
            area: writes.then(|| self.services.workspace.root().to_owned()),
            output_bytes: crate::pack::output_budget(model.context_window),
            subject,
            opening: &brief.message,
            seen: &mut self.seen,
        };
        let reply = match turn {
            Turn::Open(_) => worker.ask(brief, &mut tools).await,
            Turn::FollowUp(_, message) => worker.follow_up(brief, message, &mut tools).await,
        };
        if let Some(lane) = &mut self.lane {
            lane.rest().await;
        }
        if is_watched {
            let undone = self.snapshot.end_watch()?;
            let note = || {
                Code::Undone.because(format!(
                    "the {} may only read, and what it changed was undone: {}",
                    brief.role.name(),
                    listed(&undone)
                ))
            };
            self.notes.extend((!undone.is_empty()).then(|| note().with_hint("nothing needs doing")));
        }
        let reply = reply?;
        self.reporter
            .record("reply", serde_json::json!({"role": brief.role.name(), "stop": reply.stop, "usage": reply.usage, "model": model.name()}));
        Ok(reply)
    }

    /// Like `talk`, for a role that the run can do without: its provider's outage is a value, and not an error.
    pub(super) async fn consult(&mut self, turn: Turn<'_>) -> Result<Result<Reply, String>> {
        match self.talk(turn, "").await {
            Err(error) if matches!(Problem::code_of(&error), Some("provider-error" | "quota-exhausted")) => {
                Ok(Err(error.to_string()))
            }
            reply => reply.map(Ok),
        }
    }

    pub(super) async fn review(&mut self, role: Role, mode: Mode, message: String) -> Result<Review> {
        self.review_brief(Brief::new(role, mode, message)).await
    }

    pub(super) async fn review_brief(&mut self, mut brief: Brief) -> Result<Review> {
        let (role, mode) = (brief.role, brief.mode);
        self.reporter.stage("verify", if role == Role::Verifier { "" } else { role.name() });
        if !mode.has_tools() {
            brief.sampling = Some(Sampling {
                temperature: 0.0,
                max_tokens: 16,
                stop: vec!["\n".into()],
                prefill: "UES_VERDICT:".into(),
            });
        }
        let word = |reply: &Reply| {
            let continued = reply.prefilled.then(|| reply::verdict(&format!("UES_VERDICT:{}", reply.text))).flatten();
            reply::verdict(&reply.text).or(continued)
        };
        let mut reply = self.consult(Turn::Open(&brief)).await?;
        let has_said = |reply: &Reply| !mode.has_tools() || !reply.text.trim().is_empty();
        if reply.as_ref().is_ok_and(|reply| {
            word(reply).is_none() && has_said(reply) && matches!(reply.stop, Stop::Done | Stop::Length)
        }) {
            reply = match brief.sampling.take() {
                Some(_) => self.consult(Turn::Open(&brief)).await?,
                None => {
                    self.consult(Turn::FollowUp(
                        &brief,
                        "End with one line: `UES_VERDICT: PASS` or `UES_VERDICT: FAIL`.",
                    ))
                    .await?
                }
            };
        }
        Ok(match reply {
            Err(outage) => Review::Missing(outage),
            Ok(reply) => {
                let said = Some(clip(&reply::without_verdict(&reply.text), 1200))
                    .filter(|said| said.len() > 8)
                    .unwrap_or("it gave no reason".into());
                match word(&reply) {
                    Some(Word::Pass) => Review::Approved,
                    Some(Word::Fail) if role == Role::Verifier => Review::Objected(said),
                    Some(Word::Fail) => Review::Objected(format!("({}) {said}", role.name())),
                    Some(Word::Partial) => Review::Missing(format!("it could not tell: {said}")),
                    None => Review::Missing(format!("the {}'s reply has no UES_VERDICT line", role.name())),
                }
            }
        })
    }
}
