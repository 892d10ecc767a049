//! Lets `verify` have `browser` look at the pages, and keeps what was seen for the visual-verifier.

use std::cell::RefCell;
use std::fmt::Write;
use std::rc::Rc;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use ues_browser::{Aspect, Concerns, Survey, Surveyor};
use ues_core::EvidenceRef;
use ues_ledger::runs::Screenshot;
use ues_ledger::{EvidenceStore, Receipt};
use ues_verify::{Pages, Sighting, Wants};
use ues_workspace::view::Launcher;

pub struct Look {
    /// That of its receipt.
    output: EvidenceRef,
    pub survey: Survey,
    pub screenshots: Vec<Screenshot>,
}

pub struct Lookout {
    pub surveyor: Surveyor,
    pub concerns: Concerns,
    store: EvidenceStore,
    looks: RefCell<Vec<Rc<Look>>>,
}

impl Lookout {
    pub fn new(surveyor: Surveyor, concerns: Concerns, store: EvidenceStore) -> Self {
        Self { surveyor, concerns, store, looks: RefCell::default() }
    }

    /// What the browser saw for one of these receipts, if it is behind any.
    pub fn behind(&self, receipts: &[Receipt]) -> Option<Rc<Look>> {
        let looks = self.looks.borrow();
        receipts.iter().rev().find_map(|it| looks.iter().find(|look| look.output == it.claim().output)).cloned()
    }

    async fn sight(&self, launcher: Launcher<'_>) -> Result<Sighting> {
        let (survey, mut screenshots) = (self.surveyor.survey(launcher).await?, Vec::new());
        let mut output = format!("{}\n{}\n", survey.summary(usize::MAX), survey.outlines(200_000));
        for (page, viewport, visit) in survey.visits.iter().filter(|(.., visit)| !visit.screenshot.is_empty()) {
            let image = self.store.put(&visit.screenshot, "screenshot", page)?;
            let _ = writeln!(output, "screenshot of {page} at {} px: {image}", viewport.width);
            screenshots.push(Screenshot { page: page.clone(), width: viewport.width, image });
        }
        let findings = survey.findings.iter().map(|it| (it.name.clone(), it.failure.clone())).collect();
        let unloaded = survey.visits.iter().find_map(|(.., visit)| visit.unloaded.clone());
        let output = launcher.view.store().secrets().mask(&output);
        let stored = self.store.put(output.as_bytes(), "check-output", "browser")?;
        self.looks.borrow_mut().push(Rc::new(Look { output: stored, survey, screenshots }));
        Ok(Sighting { output, findings, unloaded })
    }
}

impl Pages for Lookout {
    fn look<'a>(&'a self, launcher: Launcher<'a>) -> LocalBoxFuture<'a, Result<Sighting>> {
        Box::pin(self.sight(launcher))
    }

    fn is_wanted(&self, name: &str, wants: Wants) -> bool {
        let looks = self.looks.borrow();
        let finding = looks.iter().flat_map(|look| &look.survey.findings).find(|it| it.name == name);
        match (finding.map(|it| it.aspect), wants) {
            (_, Wants::Preserve | Wants::Tests) => false,
            // A command that was only guessed to be a server may be none.
            (None, _) => wants != Wants::Change && self.concerns.would_fix(Aspect::Load),
            (Some(Aspect::Load | Aspect::Steps | Aspect::Spec), _) | (_, Wants::Sweep) => true,
            (Some(aspect), Wants::Fix) => self.concerns.would_fix(aspect),
            (Some(aspect), Wants::Change) => self.concerns.names(aspect),
        }
    }
}
