//! Asks the model for one change: to a whole site, or to one of its lines.

use anyhow::Result;
use ues_agents::{Brief, Mode, Reply, Role, Sampling, Stop, reply};
use ues_context::Site;
use ues_lang::CheckKind;
use ues_plugins::Intent;
use ues_verify::Failing;

use super::rewrite::{Difference, Rewrite};
use super::splice::{Shown, indent};
use super::{early_exit, prompt};
use crate::proposer::Attempt;
use crate::{CodeMap, Stage, Turn};

/// A line costs a second or two, since the server has the prompt cached. The next site costs twenty.
const LINES_PER_VISIT: usize = 14;
const LINES_PER_LATER_VISIT: usize = 8;
const ASKS_PER_LINE: usize = 3;
/// After this many replies in a row that bring nothing new, the model has no more ideas for the site.
const MAX_IDLE_LINES: u32 = 6;

/// One go at a site, all on one prompt: a rewrite of it all and then single lines, or else two blind rewrites.
pub struct Visit<'a> {
    site: &'a Site,
    shown: Shown,
    message: String,
    /// The line to ask for an early exit before, which comes first.
    crash: Option<usize>,
    /// For the rewrites that are still to be asked for, last first.
    rewrites: Vec<Sampling>,
    /// The code that each is begun with.
    lead: String,
    is_bug: bool,
    tries: u32,
    /// How often each of the site's weak lines has been asked for.
    asked: Vec<u8>,
    seen: Vec<String>,
    idle: u32,
}

impl<'a> Visit<'a> {
    fn line(&self, at: usize) -> &'a str {
        self.site.text.lines().nth(at - self.site.lines.start).unwrap_or_default()
    }

    /// Whether the server has gone on from a line that we began.
    pub fn was_continued(&self) -> bool {
        !self.asked.is_empty()
    }

    fn subject(&self) -> String {
        let Site { name, path, whole_file, .. } = self.site;
        name.as_ref().filter(|_| !whole_file).map_or(path.to_string(), |name| format!("{name} in {path}"))
    }

    pub fn adds_a_function(&self) -> bool {
        self.site.is_missing()
    }

    pub fn is_over(&self) -> bool {
        let asked: usize = self.asked.iter().copied().map(usize::from).sum();
        let allowed = if self.tries == 0 { LINES_PER_VISIT } else { LINES_PER_LATER_VISIT };
        let allowed = allowed.min(ASKS_PER_LINE * self.asked.len());
        self.rewrites.is_empty() && (self.idle >= MAX_IDLE_LINES || asked >= allowed)
    }

    /// The line with the best odds, which each sample lowers.
    fn next_line(&mut self) -> Option<usize> {
        let odds = |at: &usize| self.site.weak_lines[*at].1 * 0.8_f64.powf(self.asked[*at].into());
        let at = (0..self.asked.len()).max_by(|a, b| odds(a).total_cmp(&odds(b)))?;
        self.asked[at] += 1;
        Some(self.site.weak_lines[at].0)
    }
}

impl Attempt<'_> {
    pub(super) fn visit<'a>(
        &self,
        code_map: &CodeMap,
        site: &'a Site,
        red: &[Failing],
        (tries, can_go_blind): (u32, bool),
        hint: &str,
    ) -> Visit<'a> {
        let (shown, task) = (Shown::of(site, !red.is_empty()), self.brief_task());
        let (message, sampling) = match site.is_missing() {
            true => prompt::addition(&task, code_map, site, red, tries),
            false => prompt::rewrite(&task, code_map, site, &shown, red, tries, &(self.briefing.learnt.rules() + hint)),
        };
        let (is_bug, asked) = (!red.is_empty(), vec![0; site.weak_lines.len()]);
        // Every third try leaves the first lines to the model too, since the fault may be in them.
        let lead = if tries % 3 == 2 || !is_bug { String::new() } else { shown.lead() };
        let rewrites = vec![sampling];
        // A page is only seen to have no error, which leaving early would achieve without mending anything.
        let tested = red.first().filter(|red| tries == 0 && self.gate.judge.kind_of(red) == CheckKind::Test);
        let crash = tested.and_then(|it| early_exit::crashing_line(&code_map.corpus, site, &it.case.message));
        let mut visit =
            Visit { site, shown, message, crash, rewrites, lead, is_bug, tries, asked, seen: Vec::new(), idle: 0 };
        if tries % 3 == 1 && !visit.asked.is_empty() && !visit.lead.is_empty() && can_go_blind {
            let mut weakest = site.weak_lines.clone();
            weakest.sort_by(|a, b| b.1.total_cmp(&a.1));
            let lines: Vec<&str> = weakest.iter().take(3).map(|(at, _)| visit.line(*at)).collect();
            visit.lead = visit.shown.lead_before(&lines);
            visit.message = prompt::blind(&task, code_map, site, &visit.shown, red);
            visit.rewrites.push(Sampling { temperature: 0.2, ..visit.rewrites[0].clone() });
            visit.asked.clear();
        }
        visit
    }

    async fn ask_for_code(&mut self, visit: &Visit<'_>, sampling: Sampling, subject: &str) -> Result<Reply> {
        self.crew.reporter.stage(Stage::Sample, subject);
        let brief = Brief::new(Role::Executor, Mode::Direct, visit.message.clone());
        let brief = Brief { sampling: Some(sampling), images: self.briefing.material.images.clone(), ..brief };
        self.crew.talk(Turn::Open(&brief), &self.change.tree, subject).await
    }

    /// The visit's next sample. `None` when the reply is cut off or no change.
    pub(super) async fn sample(&mut self, visit: &mut Visit<'_>) -> Result<Option<Rewrite>> {
        let rewrite = if let Some(at) = visit.crash.take() {
            self.sample_early_exit(visit, at).await?
        } else if let Some(sampling) = visit.rewrites.pop() {
            self.sample_site(visit, sampling).await?
        } else {
            self.sample_line(visit).await?
        };
        let hunks = rewrite.as_ref().map(|rewrite| rewrite.hunks.len());
        self.crew
            .reporter
            .record("sample", serde_json::json!({"site": visit.subject(), "tries": visit.tries, "hunks": hunks}));
        let is_fix = matches!(self.briefing.decision.intent, Intent::Fix | Intent::Sweep);
        Ok(rewrite.filter(|rewrite| match rewrite.difference(&[], &rewrite.hunks) {
            Difference::Code => visit.is_bug || !is_fix || !rewrite.is_dead_code(&self.briefing.task),
            Difference::Layout => !visit.is_bug && !is_fix,
            // A part of it may still help.
            Difference::Unparsable => visit.is_bug,
        }))
    }

    async fn sample_site(&mut self, visit: &mut Visit<'_>, mut sampling: Sampling) -> Result<Option<Rewrite>> {
        let (lead, begun) = (visit.lead.clone(), sampling.prefill.split_once('\n').unwrap_or_default().1.to_owned());
        // A line break is one token with the indentation after it, and a model that is given it alone ends the code.
        sampling.prefill += lead.trim_end();
        let reply = self.ask_for_code(visit, sampling, &visit.subject()).await?;
        let mut code = reply::code(&reply.text, reply.prefilled);
        if !reply.prefilled {
            visit.asked.clear();
        } else if !code.contains(&begun) {
            code.insert_str(0, &begun);
        }
        self.spliced(visit, &visit.shown.completed(&code, if reply.prefilled { &lead } else { "" }), &reply)
    }

    fn spliced(&self, Visit { site, shown, .. }: &Visit, code: &str, reply: &Reply) -> Result<Option<Rewrite>> {
        Rewrite::new(self.crew.store(), &self.change.tree, &site.path, |before| {
            shown.splice(site, before, code, reply.stop != Stop::Done)
        })
    }

    async fn sample_early_exit(&mut self, visit: &Visit<'_>, at: usize) -> Result<Option<Rewrite>> {
        let (site, old) = (visit.site, visit.line(at));
        let lead = visit.shown.lead_before(&[old]);
        let shown_at = indent(visit.shown.code[lead.len()..].lines().next().unwrap_or_default());
        let Some(sampling) = visit.rewrites.last().map(|it| prompt::early_exit(it, &format!("{lead}{shown_at}")))
        else {
            return Ok(None);
        };
        let reply = self.ask_for_code(visit, sampling, &format!("{}:{}", site.path, at + 1)).await?;
        if !reply.prefilled || reply.text.trim_start().starts_with("```") {
            return self.spliced(visit, &reply::code(&reply.text, false), &reply);
        }
        Rewrite::new(self.crew.store(), &self.change.tree, &site.path, |before| {
            let exit = early_exit::statement(&reply.text, shown_at, indent(old))?;
            let mut lines: Vec<&str> = before.split_inclusive('\n').collect();
            lines.get(at).filter(|it| it.trim_end() == old.trim_end())?;
            lines.insert(at, &exit);
            Some(lines.concat())
        })
    }

    async fn sample_line(&mut self, visit: &mut Visit<'_>) -> Result<Option<Rewrite>> {
        let (site, Some(at)) = (visit.site, visit.next_line()) else { return Ok(None) };
        let old = visit.line(at);
        let subject = format!("{}:{}", site.path, at + 1);
        let reply = self.ask_for_code(visit, prompt::one_line(old.trim()), &subject).await?;
        let new = reply.text.trim();
        if new.contains('\n') || new.starts_with("```") {
            // This server does not go on from where we began.
            visit.asked.clear();
            return self.spliced(visit, &reply::code(&reply.text, false), &reply);
        }
        let ending = old.chars().last().filter(|mark| ",;".contains(*mark) && !new.ends_with([*mark, '{', ':']));
        let line = format!("{}{new}{}", indent(old), String::from_iter(ending));
        if new.is_empty() || line == old || visit.seen.contains(&line) {
            visit.idle += 1;
            return Ok(None);
        }
        visit.seen.push(line.clone());
        visit.idle = 0;
        let rewrite = Rewrite::new(self.crew.store(), &self.change.tree, &site.path, |before| {
            let mut lines: Vec<&str> = before.split('\n').collect();
            *lines.get_mut(at).filter(|it| **it == old)? = &line;
            Some(lines.join("\n"))
        })?;
        Ok(rewrite.map(Rewrite::into_guess))
    }
}
