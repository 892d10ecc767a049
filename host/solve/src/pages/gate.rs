//! What the pages say of a change, to the gate and to the visual-verifier.

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ues_agents::{Brief, Mode, Role};
use ues_browser::{Aspect, Concerns, NOTICE, Survey};
use ues_core::text::{clip_middle, listed};
use ues_core::{Code, Proof, Reason, Review, Tree};
use ues_lang::CheckKind;
use ues_ledger::Receipt;
use ues_ledger::runs::Screenshot;
use ues_plugins::Intent;
use ues_verify::Findings;

use super::{BrowserTools, Look};
use crate::{Briefing, Crew, Gate};

const MAX_SCREENSHOTS: usize = 4;

impl Gate {
    pub(crate) fn browser_tools(&self) -> Result<Option<BrowserTools>> {
        self.sight.lookout.clone().map(|(lookout, dir)| BrowserTools::new(lookout, dir, self.commands())).transpose()
    }

    pub fn screenshots(&self, receipts: &[Receipt]) -> Vec<Screenshot> {
        self.sight.behind(receipts).map(|look| look.screenshots.clone()).unwrap_or_default()
    }

    /// Why a claim about what a browser shows has to go without PASS, if it has.
    pub fn unseen(&self, receipts: &[Receipt]) -> Option<Reason> {
        self.sight.demand.clone().filter(|_| self.is_whole && self.sight.behind(receipts).is_none())
    }

    /// The pages on the starting code, as a part of a prompt.
    pub(crate) fn pages_at_start(&self, briefing: &Briefing, budget: usize) -> String {
        let Some(look) = self.sight.behind(&self.judge.unchanged().receipts) else { return String::new() };
        // An executor is shown the failures that it has to mend, and any other role all that was found.
        let found =
            if briefing.decision.intent == Intent::Question { look.survey.summary(budget / 4) } else { String::new() };
        format!("{NOTICE}{}{}", look.survey.outlines(budget / 2), clip_middle(&found, budget))
    }

    /// Why findings that are all green may still say nothing of the task.
    fn doubt(briefing: &Briefing, start: &Survey, now: &Survey, concerns: &Concerns) -> Option<Reason> {
        let is_fix = matches!(briefing.decision.intent, Intent::Fix | Intent::Sweep);
        if let Some(page) = now.behind_login().filter(|_| !concerns.may_empty_page()) {
            let reason = Code::NotSeen.because(format!("{page} leads to a sign-in page"));
            return Some(reason.with_hint("set or renew `login-state` under [browser] in .ues.toml"));
        }
        if let Some(page) = now.emptied_since(start).filter(|_| is_fix && !concerns.may_empty_page()) {
            let reason =
                Code::PageFaulty.because(format!("{page} has lost most of its content, or now leads elsewhere"));
            return Some(reason.with_hint("look at the page, and run `ues undo` if that is not what you meant"));
        }
        if let Some(error) = now.swallowed_since(start).filter(|_| is_fix) {
            let reason =
                Code::PageFaulty.because(format!("the page still throws, and the change only catches it: {error}"));
            return Some(
                reason.with_hint("mend the cause of the error, or look at the page if catching it is what you meant"),
            );
        }
        let was_seen = |aspect| start.findings.iter().any(|it| it.aspect == aspect && it.failure.is_some());
        let reported = [(Aspect::Console, "console error"), (Aspect::Layout, "overflow")];
        let (_, fault) = reported
            .iter()
            .find(|(it, _)| briefing.decision.intent == Intent::Fix && concerns.reports(*it) && !was_seen(*it))?;
        let reason = Code::NotSeen.because(format!("the {fault} that the task reports was not seen before the change"));
        Some(reason.with_hint("name its page's path in the task, or give the steps to it under [browser] in .ues.toml"))
    }

    /// Adds what the pages say of a change, beyond their findings.
    pub(crate) fn weigh_pages(&self, briefing: &Briefing, findings: &mut Findings) {
        findings.evidence.reasons.extend(self.unseen(&findings.receipts));
        let Some((look, (lookout, _))) = self.sight.behind(&findings.receipts).zip(self.sight.lookout.as_ref()) else {
            return;
        };
        let start = self.sight.behind(&self.judge.unchanged().receipts);
        let matches = |look: &Look| look.survey.likeness.map(|it| it.matches());
        if findings.evidence.proof == Proof::Missing
            && start.as_deref().and_then(matches).zip(matches(&look)) == Some((false, true))
        {
            findings.evidence.proof = Proof::RedToGreen("the page matches the attached image".into());
        }
        let red: Vec<&String> =
            look.survey.findings.iter().filter(|it| it.failure.is_some()).map(|it| &it.name).collect();
        // With no fault of the page as its target, a fix may well have been about one of these.
        if briefing.decision.intent == Intent::Fix
            && !red.is_empty()
            && self.judge.targets().iter().all(|it| self.judge.kind_of(it) != CheckKind::Browser)
        {
            findings
                .evidence
                .reasons
                .push(Code::PageFaulty.because(format!("the page still fails on: {}", listed(red))));
        }
        findings
            .evidence
            .reasons
            .extend(start.and_then(|start| Self::doubt(briefing, &start.survey, &look.survey, &lookout.concerns)));
    }

    pub(crate) async fn review_pages(
        &self,
        briefing: &Briefing,
        crew: &mut Crew,
        look: &Look,
        tree: &Tree,
    ) -> Result<Review> {
        let (role, mode) = (Role::VisualVerifier, crew.mode());
        let budget = if mode == Mode::Direct { 1200 } else { crew.budget(role) };
        let mut images = Vec::new();
        if crew.model_of(role).await?.sees_images() {
            let shots = look.survey.visits.iter().map(|(.., visit)| &visit.screenshot).filter(|it| !it.is_empty());
            images.extend(briefing.material.images.iter().cloned());
            images.extend(shots.take(MAX_SCREENSHOTS).map(|it| ("image/png".into(), STANDARD.encode(it))));
        }
        let captions = briefing.material.images.iter().map(|_| "attached to the task".to_owned());
        let captions = captions.chain(look.screenshots.iter().map(|it| format!("{} now, at {} px", it.page, it.width)));
        let captions: String =
            captions.zip(1..).take(images.len()).map(|(it, number)| format!("Image {number}: {it}.\n")).collect();
        let now = look.survey.outlines(budget / 3);
        let before = self.sight.behind(&self.judge.unchanged().receipts).map(|it| it.survey.outlines(budget / 3));
        let before = before.filter(|it| *it != now && mode.has_tools()).map(|it| format!("Before the change, {it}"));
        let message = format!(
            "Task: {}\n\n{NOTICE}{}Now {now}\nThe host's browser found:\n{}{captions}",
            clip_middle(&briefing.task, budget),
            before.unwrap_or_default(),
            clip_middle(&look.survey.summary(budget / 8), budget / 2),
        );
        crew.review_brief(Brief { images, ..Brief::new(role, mode, message) }, tree).await
    }
}
