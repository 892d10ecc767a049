//! What a run takes from memory, and what it leaves there. Neither can stop it.

use serde_json::json;
use ues_core::text::{clip, listed};
use ues_core::{Change, RepoPath, Verdict};
use ues_ledger::memory::{Kind, Scope};

use crate::memory::{self, Proposal, Wanted};
use crate::{Briefing, Conclusion, Crew, pack, switches};

const KEPT_DAYS: u32 = 180;

impl Briefing {
    pub fn recall(&mut self, crew: &Crew) {
        let (workspace, files) = (&crew.services.workspace, self.code.query.files());
        let wanted =
            Wanted { text: &self.subject, files: &files, task_class: Some(crew.router.class), limit: pack::MEMORIES };
        match switches::memory().then(|| memory::recall(workspace, self.code.corpus.tree(), &wanted)) {
            Some(Ok(recalled)) if !recalled.results.is_empty() => {
                let ids: Vec<&String> = recalled.results.iter().map(|it| &it.memory.id).collect();
                crew.reporter.record("memory", json!({"snapshot": recalled.snapshot, "used": ids}));
                let _ = recalled.count_use(workspace);
                self.recalled = recalled.into();
            }
            Some(Err(error)) => crew.reporter.warn(&format!("the run goes on without its memory: {error:#}")),
            _ => {}
        }
    }

    /// In the host's own words. Only what a PASS did is verified, and so ever retrieved. Returns the memory's id.
    pub fn remember(&self, crew: &Crew, conclusion: &Conclusion, change: &Change) -> Option<String> {
        let files: Vec<RepoPath> = change.paths().into_iter().take(20).collect();
        let task = clip(&self.task.split_whitespace().collect::<Vec<_>>().join(" "), 240);
        let (kind, confidence, outcome) = match conclusion.verdict {
            _ if !switches::memory() || conclusion.answer.is_some() => return None,
            Verdict::Pass => (Kind::Episodic, 0.8, format!("was done in {}", listed(&files))),
            Verdict::Partial => (Kind::Episodic, 0.3, format!("was tried in {}", listed(&files))),
            Verdict::Fail => (Kind::Failure, 0.3, "failed".into()),
            Verdict::Blocked => return None,
        };
        let proposal = Proposal {
            content: format!("The task \"{task}\" {outcome}; {}", clip(&conclusion.summary(), 240)),
            kind,
            scope: Scope::Project,
            confidence,
            files,
            tags: Vec::new(),
            task_class: Some(crew.router.class.into()),
            evidence: Vec::new(),
            days: Some(KEPT_DAYS),
        };
        // With old failures beside it, no check of a PASS need be green as a whole.
        let receipt = conclusion
            .receipts
            .iter()
            .max_by_key(|it| it.claim().passed)
            .filter(|_| conclusion.verdict == Verdict::Pass);
        memory::keep(&crew.services.workspace, proposal, receipt, &change.tree).ok()
    }
}
