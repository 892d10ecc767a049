//! Talks to the children: any role, and the verifier in particular.

use anyhow::{Context, Result};
use ues_agents::reply::{self, Word};
use ues_agents::{Brief, Mode, Reply, Role, Sampling, Stop};
use ues_verify::{Code, Review};
use ues_workspace::Problem;
use ues_workspace::text::{clip, listed};

use super::Run;
use super::tools::Tools;

pub enum Turn<'a> {
    Open(&'a Brief),
    /// In the last conversation, whose brief this was.
    FollowUp(&'a Brief, &'a str),
}

pub fn brief(role: Role, mode: Mode, message: String) -> Brief {
    Brief { role, mode, message, images: Vec::new(), sampling: None }
}

impl Run<'_> {
    /// How many bytes of code and output fit a role's prompt now.
    pub(super) fn budget(&self, role: Role) -> usize {
        let window = self.model.as_ref().map_or(0, |model| model.context_window);
        crate::pack::budget(&self.decision, role.name(), self.reporter.attempt.get(), window)
    }

    pub(super) async fn talk(&mut self, turn: Turn<'_>, subject: &str) -> Result<Reply> {
        let output_bytes = self.output_budget();
        let (Turn::Open(brief) | Turn::FollowUp(brief, _)) = turn;
        let worker = self.worker.as_mut().context("Pi is not running")?;
        let writes = worker.roles().writes(brief.role, brief.mode);
        let is_watched = !writes && self.writable.is_none() && matches!(brief.mode, Mode::Agent | Mode::Answer);
        if is_watched {
            self.snapshot.begin_replay(|_| false)?;
        }
        let mut tools = Tools {
            snapshot: &mut self.snapshot,
            examiner: &self.judge.examiner,
            supervisor: &self.supervisor,
            reporter: &self.reporter,
            services: &self.services,
            scratch: self.scratch.path(),
            writable: self.writable.as_deref(),
            writes,
            output_bytes,
            subject,
        };
        let reply = match turn {
            Turn::Open(brief) => worker.ask(brief, &mut tools).await,
            Turn::FollowUp(_, message) => worker.follow_up(message, &mut tools).await,
        };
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
            .record("reply", serde_json::json!({"role": brief.role.name(), "stop": reply.stop, "usage": reply.usage}));
        Ok(reply)
    }

    /// Like `talk`, for a role that the run can do without: its provider's outage is a value, and not an error.
    pub(super) async fn consult(&mut self, turn: Turn<'_>) -> Result<Result<Reply, String>> {
        match self.talk(turn, "").await {
            Err(error) if error.downcast_ref::<Problem>().is_some_and(|problem| problem.code == "provider-error") => {
                Ok(Err(error.to_string()))
            }
            reply => reply.map(Ok),
        }
    }

    pub(super) async fn review(&mut self, mode: Mode, message: String) -> Result<Review> {
        self.reporter.stage("verify", "");
        let mut brief = brief(Role::Verifier, mode, message);
        if matches!(mode, Mode::Direct | Mode::DirectAnswer) {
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
        if reply.as_ref().is_ok_and(|reply| word(reply).is_none() && matches!(reply.stop, Stop::Done | Stop::Length)) {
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
                    Some(Word::Fail) => Review::Objected(said),
                    Some(Word::Partial) => Review::Missing(format!("it could not tell: {said}")),
                    None => Review::Missing("its reply has no UES_VERDICT line".into()),
                }
            }
        })
    }
}
