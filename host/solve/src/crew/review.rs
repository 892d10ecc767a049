//! Asks a role for its opinion, or for its verdict.

use anyhow::Result;
use ues_agents::reply::{self, Word};
use ues_agents::{Brief, Mode, Reply, Role, Sampling, Stop};
use ues_core::text::clip;
use ues_core::{Problem, Review, Tree};

use super::{Crew, Turn};
use crate::Stage;
use crate::prompts::ASK_FOR_VERDICT;

impl Crew {
    /// Like `talk`, for a role that the run can do without: its provider's outage is a value, and not an error.
    pub async fn consult(&mut self, turn: Turn<'_>, tree: &Tree) -> Result<Result<Reply, String>> {
        match self.talk(turn, tree, "").await {
            Err(error) if matches!(Problem::code_of(&error), Some("provider-error" | "quota-exhausted")) => {
                Ok(Err(error.to_string()))
            }
            reply => reply.map(Ok),
        }
    }

    pub async fn review(&mut self, role: Role, mode: Mode, message: String, tree: &Tree) -> Result<Review> {
        self.review_brief(Brief::new(role, mode, message), tree).await
    }

    pub async fn review_brief(&mut self, mut brief: Brief, tree: &Tree) -> Result<Review> {
        let (role, mode) = (brief.role, brief.mode);
        self.reporter.stage(Stage::Verify, if role == Role::Verifier { "" } else { role.name() });
        if !mode.has_tools() {
            brief.sampling = Some(Sampling {
                temperature: 0.0,
                max_tokens: 16,
                stop: vec!["\n".into()],
                prefill: "UES_VERDICT:".into(),
            });
        }
        let word = |reply: &Reply| {
            let continued = reply.continues.then(|| reply::verdict(&format!("UES_VERDICT:{}", reply.text))).flatten();
            reply::verdict(&reply.text).or(continued)
        };
        let mut reply = self.consult(Turn::Open(&brief), tree).await?;
        let has_said = |reply: &Reply| !mode.has_tools() || !reply.text.trim().is_empty();
        if reply.as_ref().is_ok_and(|reply| {
            word(reply).is_none() && has_said(reply) && matches!(reply.stop, Stop::Done | Stop::Length)
        }) {
            reply = match brief.sampling.take() {
                Some(_) => self.consult(Turn::Open(&brief), tree).await?,
                None => self.consult(Turn::FollowUp(&brief, ASK_FOR_VERDICT), tree).await?,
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
                    None if reply.stop == Stop::Exhausted => {
                        Review::Missing(format!("the {} ran out of time", role.name()))
                    }
                    None => Review::Missing(format!("the {}'s reply has no UES_VERDICT line", role.name())),
                }
            }
        })
    }
}
