//! The `lines` way: the host picks a suspect line, and the model goes on with a diff that removes it.

use std::collections::BTreeSet;

use anyhow::Result;
use ues_agents::{Role, Sampling, Stop};
use ues_context::Site;

use super::guess::least_edits;
use super::prompt::Prompt;
use super::rewrite::Rewrite;
use super::sample::Visit;
use super::splice::{Shown, indent};
use super::trial::Gain;
use super::{Direct, reading};
use crate::proposer::Attempt;

/// A line costs a second or two, since the server has the prompt cached.
const MAX_LINES: usize = 8;
/// After this many replies in a row that bring nothing new, the model has no more ideas for the site.
const MAX_IDLE_LINES: u32 = 4;

/// The lines that a `reply` adds, indented to stand where `old` does. `step` is one level of indentation.
fn added(reply: &str, old: &str, step: &str) -> Vec<String> {
    let mut lines = reply.trim_start().lines();
    let Some(first) = lines.next().map(str::trim_end) else { return Vec::new() };
    let rest = Vec::from_iter(lines.map_while(|it| it.strip_prefix('+')).filter(|it| !it.trim().is_empty()));
    // A server strips the first line's margin, so it is read off the others.
    let depths = BTreeSet::from_iter(rest.iter().map(|it| indent(it).len()));
    let level = |line: &str| depths.range(..indent(line).len()).count();
    let is_all_inside = first.ends_with([':', '{', '(', '[']) && rest.first().is_some_and(|it| level(it) == 0);
    let moved = |line: &&str| {
        format!("{}{}{}", indent(old), step.repeat(level(line) + usize::from(is_all_inside)), line.trim())
    };
    let ending =
        old.chars().last().filter(|mark| ",;".contains(*mark) && !first.ends_with([*mark, '{', ':', '(', '[']));
    [format!("{}{first}{}", indent(old), String::from_iter(ending))].into_iter().chain(rest.iter().map(moved)).collect()
}

/// What may take the place of the line `at`, the likeliest first.
fn readings(site: &Site, at: usize, reply: &str) -> Vec<String> {
    let mut lines = site.text.lines().skip(at - site.lines.start);
    let (old, next) = (lines.next().unwrap_or_default(), lines.find(|it| !it.trim().is_empty()).map(str::trim));
    let mut margins = site.text.lines().filter(|it| !it.trim().is_empty()).map(indent);
    let outer = margins.next().unwrap_or_default();
    let step = margins.find_map(|it| it.strip_prefix(outer).filter(|rest| !rest.is_empty())).unwrap_or("    ");
    let new = added(reply, old, step);
    // A model goes on to copy what follows.
    let own = new.iter().skip(1).position(|it| Some(it.trim()) == next).map_or(&new[..], |more| &new[..=more]);
    let mut readings = match own {
        [line] => least_edits(old, line),
        _ => vec![own.join("\n")],
    };
    readings.extend((new.len() > own.len()).then(|| new.join("\n")));
    // A guard is meant to come before the line, whatever the diff says.
    if own.len() > 1 && own[0].trim_start().starts_with("if") && own.iter().all(|it| it.trim() != old.trim()) {
        readings.insert(0, format!("{}\n{old}", own.join("\n")));
    }
    readings.dedup();
    readings.retain(|it| !it.is_empty() && it != old);
    readings
}

impl Attempt<'_> {
    /// Every other visit begins with what the model holds to be wrong, which leads it to other lines.
    async fn preface(&mut self, prompt: &Prompt<'_>) -> Result<String> {
        if prompt.visit.tries.is_multiple_of(2) || self.crew.model_of(Role::Executor).await?.thinks() {
            return Ok(String::new());
        }
        let sampling = prompt.for_reason();
        let reply = self.ask(&prompt.message(), sampling.clone(), &prompt.visit.subject()).await?;
        Ok(reading::reason(&sampling.prefill, &reply))
    }

    /// The whole lines that the model adds to a diff. `None` if it writes something else.
    async fn ask_for_lines(
        &mut self,
        message: &str,
        mut sampling: Sampling,
        old: &str,
        subject: &str,
    ) -> Result<Option<String>> {
        let opens_block = |line: &str| !line.contains('\n') && line.trim_end().ends_with([':', '{']);
        let mut reply = self.ask(message, sampling.clone(), subject).await?;
        // It tends to leave the sign off the lines of a new block, which would end the diff.
        if reply.continues && opens_block(&reply.text) && !opens_block(old) {
            let head = format!("{}\n+ ", reply.text.trim());
            sampling.prefill += head.trim_end();
            reply = self.ask(message, sampling, subject).await?;
            reply.text = format!("{head}   {}", reply.text.trim_start());
        }
        let cut = if reply.stop == Stop::Exhausted { reply.text.rfind('\n').unwrap_or(0) } else { reply.text.len() };
        Ok((reply.continues && !reply.text.contains("```")).then(|| reply.text[..cut].into()))
    }

    pub(super) async fn guess_lines(&mut self, visit: &Visit<'_>, memory: &mut Direct) -> Result<Option<Gain>> {
        let (task, site, shown) = (self.brief_task(), visit.site, &Shown::of(visit.site, true));
        let prompt = Prompt { task: &task, visit, shown, rules: &self.briefing.learnt.rules() };
        let (message, reason, mut lines) = (prompt.message(), self.preface(&prompt).await?, site.weak_lines.clone());
        let (mut asked, mut seen, mut idle) = (Vec::new(), Vec::new(), 0);
        for _ in 0..MAX_LINES.min(3 * lines.len()) {
            // The line with the best odds, which each sample lowers, and a copy most.
            let Some((at, odds)) = lines.iter_mut().max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
            let (at, old) = (*at, site.text.lines().nth(*at - site.lines.start).unwrap_or_default());
            let sampling = prompt.for_line(&reason, old.trim(), !asked.contains(&at));
            let subject = format!("{}:{}", site.path, at + 1);
            let Some(reply) = self.ask_for_lines(&message, sampling, old, &subject).await? else { break };
            let fresh = Vec::from_iter(readings(site, at, &reply).into_iter().filter(|it| !seen.contains(it)));
            (idle, *odds) = if fresh.is_empty() { (idle + 1, *odds * 0.2) } else { (0, *odds * 0.6) };
            for new in &fresh {
                let guess = Rewrite::new(self.crew.store(), &self.change.tree, &site.path, |before| {
                    let mut lines: Vec<&str> = before.split('\n').collect();
                    *lines.get_mut(at).filter(|it| **it == old)? = new;
                    Some(lines.join("\n"))
                })?;
                if let Some(guess) = guess.filter(Rewrite::keeps_its_names)
                    && let Some(gain) = self.glance(&guess, &guess.hunks, visit.scene.red.len(), memory).await?
                {
                    return Ok(Some(gain));
                }
            }
            asked.push(at);
            seen.extend(fresh);
            if idle >= MAX_IDLE_LINES || !self.crew.reporter.has_time_left() {
                break;
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(reply: &str) -> Vec<String> {
        let text = "def head(seq):\n    first = next(seq)\n\n    return first\n".into();
        readings(&Site { lines: 10..14, text, ..Site::default() }, 11, reply)
    }

    #[test]
    fn a_block_is_indented_as_its_line_was_at_any_margin_and_loses_what_it_copies() {
        let block = "    try:\n        first = next(seq)\n    except StopIteration:\n        return None";
        assert_eq!(read("try:\n+     first = next(seq)\n+except StopIteration:\n+     return None")[0], block);
        for margin in ["", " ", "    "] {
            let reply = "try:\n+    first = next(seq)\n+except StopIteration:\n+    return None\n+return first";
            assert_eq!(read(&reply.replace('+', &format!("+{margin}")))[0], block);
        }
    }

    #[test]
    fn a_guard_comes_before_its_line_and_a_copy_is_nothing() {
        assert_eq!(read("if not seq:\n+  return 0")[0], "    if not seq:\n        return 0\n    first = next(seq)");
        assert_eq!(read("first = last(seq)\nThat is all."), ["    first = last(seq)"]);
        assert!(read("first = next(seq)").is_empty() && read("").is_empty());
    }
}
