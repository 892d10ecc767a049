//! What a run that needs a browser does with it: opens its lane, shows the pages to its models, and gates on them.

use std::rc::Rc;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ues_agents::{Brief, Mode, Role};
use ues_browser::visual::Picture;
use ues_browser::{Aspect, Concerns, NOTICE, Survey, Surveyor};
use ues_core::text::{clip_middle, listed};
use ues_core::{Code, Problem, Proof, Reason, Review};
use ues_ledger::{EvidenceStore, Receipt};
use ues_plugins::Intent;
use ues_verify::detect::Project;
use ues_verify::{CheckKind, Findings};

use super::Run;
use crate::lane::{Lane, Look, Lookout};

/// A check of the user's that runs one of these has seen the page itself.
const BROWSER_RUNNERS: [&str; 3] = ["playwright test", "cypress run", "wdio run"];
const MAX_SCREENSHOTS: usize = 4;

impl Run<'_> {
    /// Where the task needs a browser and can have none, says so now, since the run cannot end in PASS.
    pub(super) fn open_lane(&mut self) -> Result<()> {
        let concerns = Concerns::of(&ues_syntax::words::fold(&self.subject));
        let workspace = self.snapshot.workspace();
        let is_worktree = workspace.state_root() != workspace.root();
        let copies_image =
            !self.material.images.is_empty() && concerns.is_about_looks() && self.reporter.task.is_none();
        if !self.decision.browser && !copies_image {
            return Ok(());
        }
        let project = Project { workspace, tree: self.snapshot.tree(), contents: &self.snapshot.contents() };
        let app = crate::browser::app(&project, &self.config, &self.subject)?;
        // What listens at a fixed address may be serving another tree's code.
        let app = app.filter(|(app, _)| !is_worktree || app.url.is_none());
        self.decision.browser |= app.is_some();
        let hint = "name the page's address in the task, or set `start` under [browser] in .ues.toml";
        let no_page = Problem::new("no-page", "no page of this project is known", hint);
        let ((app, dir), program) = match (app, crate::browser::program(workspace.user())) {
            (Some(app), Ok(program)) => (app, program),
            (app, found) => {
                let problem = found.err().filter(|_| app.is_some()).map_or(Ok(no_page), |it| it.downcast())?;
                if self.decision.browser && self.reporter.task.is_none() && !self.has_own_browser_check() {
                    self.reporter
                        .warn(&format!("the task needs a browser, and {problem}, so it can end in PARTIAL at best"));
                }
                self.unseen = Some(
                    Code::NotSeen.because(format!("the task needs a browser, and {problem}")).with_hint(problem.hint),
                );
                return Ok(());
            }
        };
        let reference =
            self.material.images.first().and_then(|(_, data)| Picture::decode(&STANDARD.decode(data).ok()?).ok());
        let surveyor = Surveyor::new(app, program, reference, &self.environment.supervisor);
        let lookout = Lookout::new(surveyor, concerns, EvidenceStore::new(workspace));
        let lane = Lane::new(lookout, dir.clone(), workspace.user(), &self.environment.supervisor)?;
        self.judge.add_pages(Rc::clone(&lane.lookout) as _, &dir);
        self.lane = Some(lane);
        Ok(())
    }

    fn has_own_browser_check(&self) -> bool {
        let runs_browser = |command: &str| BROWSER_RUNNERS.iter().any(|name| command.contains(name));
        self.request.checks.iter().any(|line| runs_browser(line))
    }

    pub(super) fn look_behind(&self, receipts: &[Receipt]) -> Option<Rc<Look>> {
        self.lane.as_ref()?.lookout.behind(receipts)
    }

    /// The pages on the starting code, as a part of a prompt.
    pub(super) fn pages_at_start(&self, budget: usize) -> String {
        let Some(look) = self.look_behind(&self.judge.unchanged().receipts) else { return String::new() };
        // An executor is shown the failures that it has to mend, and any other role all that was found.
        let found =
            if self.decision.intent == Intent::Question { look.survey.summary(budget / 4) } else { String::new() };
        format!("{NOTICE}{}{}", look.survey.outlines(budget / 2), clip_middle(&found, budget))
    }

    /// Why a claim about what a browser shows has to go without PASS, if it has.
    pub(super) fn unseen(&self, receipts: &[Receipt]) -> Option<Reason> {
        let is_seen = self.look_behind(receipts).is_some() || self.has_own_browser_check();
        let plain = || Code::NotSeen.because("the task asks for a result in a browser, and no page could be looked at");
        (self.decision.browser && self.part.is_none() && !is_seen).then(|| self.unseen.clone().unwrap_or_else(plain))
    }

    /// Why findings that are all green may still say nothing of the task.
    fn doubt(&self, start: &Survey, now: &Survey, concerns: &Concerns) -> Option<Reason> {
        let is_fix = matches!(self.decision.intent, Intent::Fix | Intent::Sweep);
        if let Some(page) = now.behind_login().filter(|_| !concerns.may_empty_page()) {
            let reason = Code::NotSeen.because(format!("{page} leads to a sign-in page"));
            return Some(reason.with_hint("set or renew `login-state` under [browser] in .ues.toml"));
        }
        if let Some(page) = now.emptied_since(start).filter(|_| is_fix && !concerns.may_empty_page()) {
            let reason =
                Code::PageFaulty.because(format!("{page} has lost most of its content, or now leads elsewhere"));
            return Some(reason.with_hint("look at the page, and run `ues undo` if that is not what you meant"));
        }
        let was_seen = |aspect| start.findings.iter().any(|it| it.aspect == aspect && it.failure.is_some());
        let reported = [(Aspect::Console, "console error"), (Aspect::Layout, "overflow")];
        let (_, fault) = reported
            .iter()
            .find(|(it, _)| self.decision.intent == Intent::Fix && concerns.reports(*it) && !was_seen(*it))?;
        let reason = Code::NotSeen.because(format!("the {fault} that the task reports was not seen before the change"));
        Some(reason.with_hint("name its page's path in the task, or give the steps to it under [browser] in .ues.toml"))
    }

    /// Adds what the pages say of a change, beyond their findings.
    pub(super) fn weigh_pages(&self, findings: &mut Findings) {
        findings.evidence.reasons.extend(self.unseen(&findings.receipts));
        let Some((look, lane)) = self.look_behind(&findings.receipts).zip(self.lane.as_ref()) else { return };
        let start = self.look_behind(&self.judge.unchanged().receipts);
        let matches = |look: &Look| look.survey.likeness.map(|it| it.matches());
        if findings.evidence.proof == Proof::Missing
            && start.as_deref().and_then(matches).zip(matches(&look)) == Some((false, true))
        {
            findings.evidence.proof = Proof::RedToGreen("the page matches the attached image".into());
        }
        let red: Vec<&String> =
            look.survey.findings.iter().filter(|it| it.failure.is_some()).map(|it| &it.name).collect();
        // With no fault of the page as its target, a fix may well have been about one of these.
        if self.decision.intent == Intent::Fix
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
            .extend(start.and_then(|start| self.doubt(&start.survey, &look.survey, &lane.lookout.concerns)));
        let reused = lane.lookout.surveyor.app.url.as_ref().filter(|_| lane.lookout.surveyor.is_reused());
        findings.evidence.reasons.extend(reused.map(|url| {
            Code::ServerReused.because(format!("the server at {url} was running already, and was used as it is"))
        }));
    }

    pub(super) async fn review_pages(&mut self, look: &Look) -> Result<Review> {
        let (role, mode) = (Role::VisualVerifier, self.mode());
        let budget = if mode == Mode::Direct { 1200 } else { self.budget(role) };
        let mut images = Vec::new();
        if self.model_of(role).await?.sees_images() {
            let shots = look.survey.visits.iter().map(|(.., visit)| &visit.screenshot).filter(|it| !it.is_empty());
            images.extend(self.material.images.iter().cloned());
            images.extend(shots.take(MAX_SCREENSHOTS).map(|it| ("image/png".into(), STANDARD.encode(it))));
        }
        let captions = self.material.images.iter().map(|_| "attached to the task".to_owned());
        let captions = captions.chain(look.screenshots.iter().map(|it| format!("{} now, at {} px", it.page, it.width)));
        let captions: String =
            captions.zip(1..).take(images.len()).map(|(it, number)| format!("Image {number}: {it}.\n")).collect();
        let now = look.survey.outlines(budget / 3);
        let before = self.look_behind(&self.judge.unchanged().receipts).map(|it| it.survey.outlines(budget / 3));
        let before = before.filter(|it| *it != now && mode.has_tools()).map(|it| format!("Before the change, {it}"));
        let message = format!(
            "Task: {}\n\n{NOTICE}{}Now {now}\nThe host's browser found:\n{}{captions}",
            clip_middle(&self.request.task, budget),
            before.unwrap_or_default(),
            clip_middle(&look.survey.summary(budget / 8), budget / 2),
        );
        self.review_brief(Brief { images, ..Brief::new(role, mode, message) }).await
    }
}
