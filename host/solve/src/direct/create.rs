//! Changes that only work as a whole: the files that a task needs, and one rewrite in each file that it names.

use anyhow::Result;
use ues_agents::{Brief, Mode, Role, Sampling, Stop, blocks};
use ues_context::{edit, fenced, test_source};
use ues_core::text::clip;
use ues_core::{RepoPath, Tree};
use ues_lang::Language;
use ues_verify::{Failing, Findings};

use super::locate::Scene;
use super::reading::is_document;
use super::sample::Visit;
use super::select::fails;
use super::ways::Way;
use crate::code_map::failure;
use crate::proposer::Attempt;
use crate::{Stage, Turn};

/// Limit: Models | Files that `direct` creates | {} | Not tried
const MAX_NEW_FILES: usize = 3;
/// Limit: Models | Files that `direct` changes together | {} | Not tried
const MAX_FILES_TOGETHER: usize = 4;

impl Attempt<'_> {
    /// A new file's text, which the model is to begin with `opening`.
    pub(super) async fn draft(
        &mut self,
        path: &RepoPath,
        message: String,
        opening: &str,
        max_tokens: usize,
        temperature: f64,
    ) -> Result<Option<String>> {
        self.crew.reporter.stage(Stage::Sample, path.as_str());
        let tag = Language::of(path.as_str()).map_or(path.extension(), |language| language.tag());
        let mut sampling = Sampling { temperature, max_tokens, stop: Vec::new(), prefill: String::new() };
        if !is_document(path) {
            (sampling.stop, sampling.prefill) = (vec!["\n```\n".into()], format!("```{tag}\n{}", opening.trim_end()));
        }
        let brief = Brief { sampling: Some(sampling), ..Brief::new(Role::Executor, Mode::DirectNew, message) };
        let reply = self.crew.talk(Turn::Open(&brief), &self.change.tree, path.as_str()).await?;
        let code = match is_document(path) {
            true => blocks::document(&reply.text),
            false => blocks::all(&reply.text, reply.continues).swap_remove(0),
        };
        let continues = reply.continues && opening.lines().next().is_some_and(|first| !code.contains(first));
        // Servers strip the blank space that a reply starts with.
        let margin =
            if continues && !code.starts_with(' ') { if tag == "python" { "        " } else { "  " } } else { "" };
        let code = format!("{}{margin}{code}\n", if continues { opening } else { "" });
        Ok(Some(code).filter(|code| !code.trim().is_empty() && (reply.stop == Stop::Done || !opening.is_empty())))
    }

    /// Whether a new file can go there.
    pub(super) fn is_free(&self, tree: &Tree, path: &RepoPath) -> Result<bool> {
        let is_empty = !tree.has_folder(path) && path.and_above().all(|part| tree.get(part.as_str()).is_none());
        Ok(is_empty && !path.is_root() && self.crew.store().would_list(path)?)
    }

    pub(super) fn create(&mut self, path: &RepoPath, text: &str) -> Result<bool> {
        let (store, tree) = (self.crew.store(), &self.change.tree);
        if !self.is_free(tree, path)? {
            return Ok(false);
        }
        self.change.tree = store.write(tree, path, text.as_bytes())?;
        Ok(true)
    }

    /// Writes the files that the task asks for or the red tests import, and that do not exist. Says whether it wrote any.
    pub(super) async fn create_missing_files(&mut self, red: &[Failing]) -> Result<bool> {
        let (corpus, failures) = (self.code_map()?.corpus, Vec::from_iter(red.iter().map(|red| failure(&red.case))));
        let tests = failures
            .iter()
            .take(2)
            .filter_map(|it| test_source(&corpus, it).or_else(|| corpus.text(it.file.as_ref()?)));
        let tests: String =
            tests.map(|test| format!("This test must pass:\n{}\n", fenced("", &clip(&test, 900)))).collect();
        let mut has_written = false;
        for path in corpus.missing_files(&self.briefing.task, &failures).iter().take(MAX_NEW_FILES) {
            let message =
                format!("{tests}Task: {}\n\n{}Write the new file {path}.", self.brief_task(), self.done_so_far()?);
            let temperature = if self.crew.reporter.attempt.get() > 1 { 0.6 } else { 0.0 };
            let code = self.draft(path, message, "", 700, temperature).await?;
            if let Some(code) = code.filter(|code| edit::syntax_fault(path.as_str(), "", code).is_none()) {
                has_written |= self.create(path, &code)?;
            }
        }
        Ok(has_written)
    }

    fn done_so_far(&self) -> Result<String> {
        let diff = Some(self.crew.store().diff(&self.change.files())?).filter(|diff| !diff.is_empty());
        Ok(diff.map(|diff| format!("Done already:\n{}\n", fenced("diff", &clip(&diff, 900)))).unwrap_or_default())
    }

    /// One rewrite in each file that the task names, and then the checks. `None`, and undone, if those fail.
    pub(super) async fn change_together(&mut self, red: &[Failing], has_created: bool) -> Result<Option<Findings>> {
        let (start, named) = (self.change.tree.clone(), self.briefing.code.query.named_sources());
        if !named.is_empty() {
            // Each file is asked for the task as a whole, since no one of them can mend a test.
            let scene = &Scene { red: Vec::new(), ..self.locate(red).await? };
            for site in
                named.iter().take(MAX_FILES_TOGETHER).filter_map(|path| scene.sites.iter().find(|it| it.path == *path))
            {
                let (tries, hint) = (self.crew.reporter.attempt.get() - 1, &self.done_so_far()?);
                if let Some(rewrite) = self.rewrite(&Visit { scene, site, way: Way::Rewrite, tries, hint }).await? {
                    let tree = rewrite.onto(self.crew.store(), &self.change.tree, &rewrite.hunks)?;
                    self.change.tree = tree.unwrap_or(self.change.tree.clone());
                }
            }
        }
        if self.change.tree == start && !has_created {
            return Ok(None);
        }
        let findings = self.gate.examine(self.change).await?;
        if fails(&findings) {
            self.change.tree = start;
        }
        Ok(Some(findings).filter(|it| !fails(it)))
    }
}
