//! Asks the model for a change to one site, in one way, and tests what it writes.

use anyhow::Result;
use ues_agents::{Brief, Mode, Reply, Role, Sampling};
use ues_context::Site;
use ues_plugins::Intent;

use super::locate::Scene;
use super::prompt::Prompt;
use super::rewrite::{Difference, Rewrite};
use super::splice::Shown;
use super::trial::Gain;
use super::ways::Way;
use super::{Direct, reading};
use crate::proposer::Attempt;
use crate::{Stage, Turn};

/// One go at a site.
pub struct Visit<'a> {
    pub scene: &'a Scene,
    pub site: &'a Site,
    pub way: Way,
    /// How often the site has been sampled in this way.
    pub tries: u32,
    /// More for the prompt, such as why the last attempt failed.
    pub hint: &'a str,
}

impl Visit<'_> {
    pub fn subject(&self) -> String {
        let Site { name, path, whole_file, .. } = self.site;
        name.as_ref().filter(|_| !whole_file).map_or(path.to_string(), |name| format!("{name} in {path}"))
    }
}

impl Attempt<'_> {
    pub(super) async fn ask(&mut self, message: &str, sampling: Sampling, subject: &str) -> Result<Reply> {
        self.crew.reporter.stage(Stage::Sample, subject);
        let brief = Brief::new(Role::Executor, Mode::Direct, message.into());
        let brief = Brief { sampling: Some(sampling), images: self.briefing.material.images.clone(), ..brief };
        self.crew.talk(Turn::Open(&brief), &self.change.tree, subject).await
    }

    /// A reply that is begun with code leaves no room for a thought. So the reason is asked for first, and apart.
    async fn ask_with_reason(&mut self, prompt: &Prompt<'_>, subject: &str) -> Result<Reply> {
        let (model, message) = (self.crew.model_of(Role::Executor).await?, prompt.message());
        let (mut for_reason, mut for_code) = (prompt.for_reason(), prompt.for_code());
        if model.thinks() || !model.takes_prefill() {
            let max_tokens = for_code.max_tokens + for_reason.max_tokens;
            return self.ask(&message, Sampling { max_tokens, prefill: String::new(), ..for_code }, subject).await;
        }
        // Only a reply that it begins by itself shows whether it thinks.
        if model.abilities.thinks.is_none() {
            for_reason.prefill.clear();
        }
        let reply = self.ask(&message, for_reason.clone(), subject).await?;
        if reply.has_thought {
            return Ok(reply);
        }
        for_code.prefill.insert_str(0, &reading::reason(&for_reason.prefill, &reply));
        self.ask(&message, for_code, subject).await
    }

    /// The site as the model rewrites it. `None` when the reply is cut off, or no change.
    pub(super) async fn rewrite(&mut self, visit: &Visit<'_>) -> Result<Option<Rewrite>> {
        let (task, is_bug, subject) = (self.brief_task(), !visit.scene.red.is_empty(), visit.subject());
        let (site, shown) = (visit.site, &Shown::of(visit.site, is_bug));
        let prompt = Prompt { task: &task, visit, shown, rules: &self.briefing.learnt.rules() };
        let reply = match visit.way {
            Way::Reasoned => self.ask_with_reason(&prompt, &subject).await?,
            _ => self.ask(&prompt.message(), prompt.for_code(), &subject).await?,
        };
        let read = |file: &str| reading::rewritten(site, shown, file, &prompt.lead(), &reply);
        let is_fix = matches!(self.briefing.decision.intent, Intent::Fix | Intent::Sweep);
        let is_wanted = |rewrite: &Rewrite| match rewrite.difference(&[], &rewrite.hunks) {
            Difference::Code => is_bug || !is_fix || !rewrite.is_dead_code(&self.briefing.task),
            Difference::Layout => !is_bug && !is_fix,
            // A part of it may still help.
            Difference::Unparsable => is_bug,
        };
        Ok(Rewrite::new(self.crew.store(), &self.change.tree, &site.path, read)?.filter(is_wanted))
    }

    /// What a visit brings, if anything.
    pub(super) async fn visit(&mut self, visit: &Visit<'_>, memory: &mut Direct) -> Result<Option<Gain>> {
        if visit.way == Way::Lines {
            return self.guess_lines(visit, memory).await;
        }
        let Some(rewrite) = self.rewrite(visit).await? else { return Ok(None) };
        self.crew.reporter.stage(Stage::Check, "");
        let whole = rewrite.onto(self.crew.store(), &self.change.tree, &rewrite.hunks)?;
        if rewrite.difference(&[], &rewrite.hunks) != Difference::Unparsable && memory.failed.is_empty() {
            memory.closest.clone_from(&whole);
        }
        match visit.scene.red.len() {
            0 => Ok(whole.map(|tree| Gain { tree, still_red: Vec::new() })),
            // A draft that is wrong can be mended, and its failures say more than that it is missing.
            _ if visit.site.is_missing() => self.glance(&rewrite, &rewrite.hunks, usize::MAX, memory).await,
            red => self.least_of(&rewrite, red, memory).await,
        }
    }
}
