//! Has the merge-arbiter join a wave with the tree, in a worktree. What it makes is judged with the whole change.

use anyhow::Result;
use ues_agents::{Brief, Mode, Role, reply};
use ues_context::fenced;
use ues_core::RepoPath;
use ues_core::text::{clip, listed};
use ues_workspace::{Author, Bundle, Merged, Overlap, files};

use crate::plan::Task;
use crate::run::Run;
use crate::run::roles::Turn;
use crate::work::Item;

const MAX_ROUNDS: usize = 2;
const MAX_CONFLICTS: usize = 8;
const OPENING: &str = "<<<<<<< current";
const CLOSING: &str = ">>>>>>> incoming";

/// Each stretch between conflict markers, with them.
fn conflicts(text: &str) -> Vec<&str> {
    let whole = |(at, _): (usize, &str)| Some(&text[at..at + text[at..].find(CLOSING)? + CLOSING.len()]);
    text.match_indices(OPENING).filter_map(whole).collect()
}

impl Run<'_> {
    fn text_of(&self, path: &RepoPath) -> String {
        files::read_text(&self.snapshot.workspace().path(path), 16 << 20).unwrap_or_default()
    }

    /// A model without tools is shown one conflict at a time.
    async fn join_directly(&mut self, path: &RepoPath, purposes: &str) -> Result<()> {
        let mut text = self.text_of(path);
        for conflict in conflicts(&text.clone()).into_iter().take(MAX_CONFLICTS) {
            let brief = Brief::new(Role::MergeArbiter, Mode::Direct, format!("{purposes}{}", fenced("", conflict)));
            let code = reply::code(&self.talk(Turn::Open(&brief), path.as_str()).await?.text, false);
            text = if code.trim().is_empty() { text } else { text.replacen(conflict, &code, 1) };
        }
        self.snapshot.hand_to(Author::User)?;
        let Some(entry) = self.snapshot.tree().get(path.as_str()).copied() else { return Ok(()) };
        let bytes = ues_core::rewritten(&self.snapshot.read(&entry)?, &text);
        bytes.map(|bytes| self.snapshot.write(path, &entry, &bytes)).transpose().map(drop)
    }

    /// Says whether no marker is left.
    async fn resolve(&mut self, wave: &[(&Task, Bundle, Overlap)], paths: &[RepoPath]) -> Result<bool> {
        let marked: Vec<_> = wave.iter().map(|(_, bundle, _)| (bundle, Overlap::Mark)).collect();
        if self.snapshot.merge_in(&marked)? != Merged::Done {
            return Ok(false);
        }
        self.take_model().await?;
        let purposes: String =
            wave.iter().map(|(task, ..)| format!("An incoming change was made for: {}\n", task.title)).collect();
        let is_marked =
            |run: &Self, path: &RepoPath| [OPENING, CLOSING].iter().any(|marker| run.text_of(path).contains(marker));
        for _ in 0..MAX_ROUNDS {
            let open: Vec<&RepoPath> = paths.iter().filter(|path| is_marked(self, path)).collect();
            if open.is_empty() {
                break;
            }
            self.reporter.stage("merge", &listed(&open));
            if self.mode() == Mode::Direct {
                for path in open {
                    self.join_directly(path, &purposes).await?;
                }
                continue;
            }
            let shown = open.iter().map(|path| {
                let name = path.seen_from(self.snapshot.workspace().focus());
                format!("{name} has:\n{}", fenced("", &conflicts(&self.text_of(path)).join("\n\n")))
            });
            let message = format!("{purposes}\n{}", clip(&shown.collect::<String>(), self.budget(Role::MergeArbiter)));
            let said = self.talk(Turn::Open(&Brief::new(Role::MergeArbiter, Mode::Agent, message)), "").await?;
            if reply::blocked(&said.text).is_some() {
                return Ok(false);
            }
        }
        Ok(!paths.iter().any(|path| is_marked(self, path)))
    }

    /// The whole wave as one change that fits the tree, if the conflicts in `paths` can be resolved.
    pub(super) async fn arbitrate(
        &mut self,
        item: &Item,
        wave: &[(&Task, Bundle, Overlap)],
        paths: &[RepoPath],
    ) -> Result<Option<Bundle>> {
        let sandbox = self.sandbox(item, "_merge")?;
        let request = self.request_in(&sandbox, self.request.task.clone())?;
        let mut run = self.nested(&sandbox, &request, "merge", self.decision.intent).await?;
        let dir = self.snapshot.workspace().path(self.snapshot.workspace().focus());
        run.worker = self.worker.take().map(|worker| worker.moved_to(request.dir.clone()));
        let resolved = run.resolve(wave, paths).await;
        self.worker = run.worker.take().map(|worker| worker.moved_to(dir));
        run.snapshot.finish()?;
        if !matches!(resolved, Ok(true)) {
            return sandbox.remove(false).and(resolved).map(|_| None);
        }
        let is_of_wave = |path: &RepoPath| wave.iter().any(|(_, bundle, _)| bundle.paths().any(|it| it == path));
        let joined = sandbox.bundle(&item.work.place("patches/_merge")?, is_of_wave)?;
        joined.write_patch()?;
        self.deep.iter_mut().for_each(|deep| deep.is_verified = false);
        sandbox.destroy(false).map(|()| Some(joined))
    }
}
