//! The end of a run: its change is applied or set aside, as its verdict says.

use anyhow::Result;
use ues_core::text::listed;
use ues_core::{Change, Code, Entry, FileChange, Tree, Verdict};
use ues_lang::dependencies;
use ues_solve::{Attempts, Briefing, Conclusion, Crew, Gate, Request};
use ues_work::Deep;
use ues_work::resume::Stopped;
use ues_workspace::{Applied, Bundle, Lock, Overlap, files};

use crate::Report;
use crate::history::shelf::{Note, Shelf};
use crate::question::Asked;

const QUOTA: &str = "quota-exhausted";

pub struct Landing<'a> {
    pub lock: &'a Lock,
    /// The user's files when the run began.
    pub start: &'a Tree,
    pub request: &'a Request,
    /// What the run went on from.
    pub stopped: Option<&'a Stopped>,
    pub deep: Option<&'a Deep>,
    /// The change that the verdict is on, if a part of it was in the user's files already.
    pub judged: Option<&'a Change>,
}

impl Landing<'_> {
    pub fn land(
        &self,
        mut conclusion: Conclusion,
        mut attempts: Attempts,
        briefing: &Briefing,
        crew: &Crew,
        gate: &Gate,
    ) -> Result<Report> {
        let (store, reporter, mut applied) = (crew.store(), &crew.reporter, None);
        let shelf = Shelf::of(store.workspace(), &reporter.trace_id());
        if conclusion.verdict.keeps_change() && !attempts.change.is_empty() {
            match self.apply(&attempts.change, crew, &shelf) {
                Ok(done) => applied = Some(done),
                Err(error) => conclusion.add(Conclusion::stopped_by(error).reasons),
            }
        }
        let Applied { tree, written } = match applied {
            Some(applied) => applied,
            None => {
                let unfinished = attempts
                    .set_aside(crew)
                    .inspect_err(|why| reporter.warn(&format!("the change is not saved: {why:#}")));
                let unfinished = unfinished.unwrap_or_default();
                attempts.best = unfinished.clone().or(attempts.best.take());
                self.note_quota(&mut conclusion, &attempts, unfinished.map(|it| it.patch), crew)?;
                Applied { tree: store.snapshot()?, written: Vec::new() }
            }
        };
        let change = Change { base: tree.after(&Vec::from_iter(written.into_iter().map(FileChange::reversed))), tree };
        if !attempts.change.is_empty() && change.tree != attempts.change.tree {
            conclusion
                .add([Code::TreeChanged.because("you saved files after the last checks, which did not see them")]);
        }
        if conclusion.verdict.keeps_change() && !attempts.change.is_empty() {
            self.keep_question(&mut conclusion, self.judged.unwrap_or(&attempts.change), crew);
        }
        if let Some(deep) = self.deep {
            files::crash_point();
            deep.close(&mut conclusion, change.tree.fingerprint())?;
        }
        let is_over = conclusion.verdict != Verdict::Blocked || conclusion.reasons.iter().any(|it| it.code == QUOTA);
        self.stopped.filter(|it| is_over && it.work.is_none()).inspect(|it| Stopped::forget(store.workspace(), &it.id));
        if !briefing.is_question() {
            crew.record_performance(conclusion.verdict);
        }
        let memory = briefing.remember(crew, &conclusion, &change);
        self.note_effects(&change, crew, gate);

        let best = attempts.best.filter(|_| !conclusion.verdict.keeps_change());
        let work = self.deep.map(|deep| deep.slug().clone()).or(self.stopped.and_then(|it| it.work.clone()));
        let shelve = || {
            let changes = best.as_ref().map_or_else(|| change.files(), |it| it.changes.clone());
            shelf.write(&Note::new(self.request, &changes, memory, work.as_ref().map(ToString::to_string))?)?;
            best.as_ref().map(|_| Bundle::save(&shelf.saved(), changes, store)).transpose()
        };
        shelve().err().inspect(|why| reporter.warn(&format!("this run cannot be continued or applied later: {why:#}")));
        let mut report = Report { work, ..Report::new(conclusion, &change, briefing, crew, gate)? };
        report.patch = best.map(|it| it.patch);
        offer_attempt(&mut report);
        Ok(report)
    }

    fn apply(&self, change: &Change, crew: &Crew, shelf: &Shelf) -> Result<Applied> {
        self.deep.map(|deep| deep.note_change(crew.store(), change)).transpose()?;
        let applied = self.lock.apply(&change.all(), Overlap::Merge, Some(&shelf.applied()))?;
        Ok(applied.map_err(|clash| clash.problem(ues_solve::OVERLAP_HINT))?)
    }

    fn keep_question(&self, conclusion: &mut Conclusion, change: &Change, crew: &Crew) {
        Asked::forget(crew.store().workspace());
        let reason = conclusion.reasons.iter_mut().find(|it| it.is(Code::OpenQuestion));
        let Some((reason, trees)) = reason.zip(conclusion.question.as_ref().and_then(|it| it.trees.as_ref())) else {
            return;
        };
        match Asked::save(crew.store(), crew.reporter.trace_id().to_string(), self.request, change, trees) {
            Ok(()) => {
                reason.hint =
                    "run `ues run --resume --answer 1` for the first, or `--answer 2` for the second; it becomes a test"
                        .into()
            }
            Err(why) => crew.reporter.warn(&format!("the question is not saved: {why:#}")),
        }
    }

    /// Keeps a run that its quota stopped, so that it can be resumed.
    fn note_quota(
        &self,
        conclusion: &mut Conclusion,
        attempts: &Attempts,
        unfinished: Option<std::path::PathBuf>,
        crew: &Crew,
    ) -> Result<()> {
        let Some(reason) = conclusion.reasons.iter_mut().find(|it| it.code == QUOTA && self.deep.is_none()) else {
            return Ok(());
        };
        let id = crew.reporter.trace_id().to_string();
        reason.hint = format!("when it is back, or with another --model, go on with `ues run --resume {id}`");
        Stopped::new(id, self.request).after(attempts.failures.clone(), unfinished).save(&crew.services.workspace)
    }

    /// Tells what the applied change means for the user's own work.
    fn note_effects(&self, change: &Change, crew: &Crew, gate: &Gate) {
        let (store, reporter, files) = (crew.store(), &crew.reporter, change.files());
        // A follow-up is expected to rework what the run before it wrote.
        let earlier = self.request.earlier.as_ref().and_then(|it| it.run.parse().ok());
        let earlier = earlier.and_then(|id| Shelf::of(store.workspace(), &id).change(store).ok().flatten());
        let is_ours = |file: &FileChange| {
            let mut written = earlier.iter().flat_map(|it| &it.changes);
            written.any(|it| it.path == file.path && Entry::same(it.after.as_ref(), file.before.as_ref()))
        };
        let replaced = store.uncommitted_losses(&Vec::from_iter(files.iter().filter(|it| !is_ours(it)).cloned()));
        if !replaced.is_empty() {
            let saved = store.set_aside(&files, &format!("{}-kept", reporter.trace_id())).unwrap_or_default();
            let saved = saved.map(|patch| format!(", which is saved in {}", patch.display())).unwrap_or_default();
            reporter.note(
                Code::UncommittedReplaced
                    .because(format!("the change replaces uncommitted work in {}{saved}", listed(&replaced))),
            );
        }
        let declared = dependencies::added(store, change);
        for install in declared.iter().filter(|it| !it.fetched_by_checks && !gate.installed.is_empty()) {
            let message = format!(
                "{} now needs {}, which was installed for the checks alone",
                install.manifest,
                listed(&install.added)
            );
            reporter.note(Code::InstallNeeded.because(message).with_hint(format!("run `{}`", install.command)));
        }
        let kept = Change { base: self.start.clone(), tree: change.base.clone() }.paths();
        if !kept.is_empty() {
            reporter.note(
                Code::EditsKept.because(format!("changed by you while the run was going, and kept: {}", listed(&kept))),
            );
        }
    }
}

/// Only here is it known that there is an attempt for a hint to name.
fn offer_attempt(Report { patch, reasons, trace_id: id, .. }: &mut Report) {
    let Some(patch) = patch else { return };
    for reason in reasons {
        let other_way = match () {
            () if reason.is(Code::Vetoed) => format!("; if it is wrong, `ues apply {id}` takes the change"),
            () if reason.is(Code::ApprovalNeeded) => format!(", or `ues apply {id}` and install it yourself"),
            () if reason.is(Code::OutOfTime) => format!(", or `ues apply {id}` and then `ues verify`"),
            () if reason.is(Code::PartlyDone) => format!(", and `ues apply {id}` takes that part as it is"),
            () if reason.code == "edit-overlap" && patch.is_file() => {
                format!(", or `git apply --reject {}`", patch.display())
            }
            () => continue,
        };
        reason.hint += &other_way;
    }
}
