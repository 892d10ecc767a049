//! Where the change belongs: by what the failing tests run and the passing ones do not, and by what the task names.

use std::collections::BTreeSet;

use anyhow::Result;
use ues_context::{Failure, Site, Suspect, has_file_name, locate};
use ues_core::{Ran, RepoPath};
use ues_lang::CheckKind;
use ues_verify::Failing;

use super::splice::Shown;
use crate::code_map::failure;
use crate::compaction::Reader;
use crate::proposer::Attempt;
use crate::{CodeMap, Stage};

/// Limit: Models | Places that `direct` tries | {} | Not tried
const MAX_SITES: usize = 10;
const BLAMED_BY_BROWSER: f64 = 8.0;
/// How much likelier than any other a line is to be at fault, where an edit of it passes the tests.
const LEAD: f64 = 4.0;
/// A weak model cannot copy out more than this without slips.
///
/// Limit: Models | Code that `direct` shows at once | {bytes} | Shown in parts
const MAX_SITE_BYTES: usize = 6000;
/// The same where failing tests point to lines. Copying out more takes longer than guessing at all of those.
///
/// Limit: Models | Code that `direct` shows at once when a test fails | {bytes} | Shown in parts
const MAX_FAULTY_SITE_BYTES: usize = 2000;
/// What a whole check's output is compacted to.
const FAILURE_BYTES: usize = 500;

/// The code as it stands, what is red on it, and where to look.
pub struct Scene {
    pub code: CodeMap,
    pub red: Vec<Failing>,
    /// Whether the first of those is a test, and no other kind of check.
    pub is_tested: bool,
    /// The likeliest first, with each that is too long in parts.
    pub sites: Vec<Site>,
    pub suspects: Vec<Suspect>,
    /// The lines where some small edit has made the tests pass.
    pub leads: BTreeSet<(RepoPath, usize)>,
}

impl Scene {
    /// An edit that passes the tests by chance is still a sure sign of where the fault is.
    pub fn follow(&mut self, leads: BTreeSet<(RepoPath, usize)>) {
        let best = self.sites.first().map_or(0.0, |site| site.score);
        for site in &mut self.sites {
            let own =
                Vec::from_iter(leads.iter().filter(|(path, line)| *path == site.path && site.lines.contains(line)));
            let likeliest = site.weak_lines.iter().map(|(_, odds)| *odds).fold(0.0, f64::max);
            for (_, odds) in site.weak_lines.iter_mut().filter(|(line, _)| own.iter().any(|it| it.1 == *line)) {
                *odds = LEAD * (likeliest + *odds);
            }
            site.score += if own.is_empty() { 0.0 } else { best };
        }
        self.sites.sort_by(|a, b| b.score.total_cmp(&a.score));
        self.leads.extend(leads);
    }

    pub fn has_lead_in(&self, site: &Site) -> bool {
        site.weak_lines.iter().any(|(line, _)| self.leads.contains(&(site.path.clone(), *line)))
    }

    /// Whether a change that leaves only `still_red` has done a job of its own, and not half of one.
    pub fn is_a_step(&self, still_red: &[Failing]) -> bool {
        let mut mended = self.red.iter().filter(|red| still_red.iter().all(|it| it.case.id != red.case.id));
        let is_apart = mended.all(|red| still_red.iter().all(|it| it.case.id.file != red.case.id.file));
        is_apart || !self.is_tested || self.sites.first().is_some_and(Site::is_missing)
    }
}

impl Attempt<'_> {
    pub(super) fn code_map(&self) -> Result<CodeMap> {
        if self.change.tree == *self.briefing.code.corpus.tree() {
            return Ok(self.briefing.code.clone());
        }
        let mut code_map = CodeMap::new(self.crew.store(), &self.change.tree, &self.briefing.subject)?;
        code_map.query.suggested.clone_from(&self.briefing.code.query.suggested);
        Ok(code_map)
    }

    /// Of the change's tree, on which `red` fail.
    pub(super) async fn locate(&mut self, red: &[Failing]) -> Result<Scene> {
        self.crew.reporter.stage(Stage::Locate, "");
        let (code, red) = (self.code_map()?, self.crew.readable(red, FAILURE_BYTES, Reader::Toolless).await?);
        let failures: Vec<Failure> = red.iter().map(|red| failure(&red.case)).collect();
        let suspect =
            |Ran { file, line, failed, passed }| Suspect { path: file, line: line.saturating_sub(1), failed, passed };
        let suspects = Vec::from_iter(self.gate.judge.trace(&self.change.tree, &red).await?.into_iter().map(suspect));
        let shortened = |site: Site| {
            let limit = if site.weak_lines.is_empty() { MAX_SITE_BYTES } else { MAX_FAULTY_SITE_BYTES };
            if Shown::of(&site, !red.is_empty()).code.len() <= limit { vec![site] } else { site.parts(&code.query) }
        };
        let found = locate(&code.corpus, &code.query, &failures, &suspects);
        let mut sites: Vec<Site> = found.into_iter().flat_map(shortened).collect();
        sites.retain(|site| self.gate.terms.as_ref().is_none_or(|terms| terms.allows(&site.path)));
        // The browser says which file is at fault, and the words of a task about a page fit much that is not.
        let by_browser = || red.iter().filter(|red| self.gate.judge.kind_of(red) == CheckKind::Browser);
        for site in sites.iter_mut().filter(|site| by_browser().any(|red| has_file_name(&red.case.message, &site.path)))
        {
            site.score += BLAMED_BY_BROWSER;
        }
        sites.sort_by(|a, b| b.score.total_cmp(&a.score));
        sites.truncate(MAX_SITES);
        let listed = sites.iter().map(|it| serde_json::json!({"path": it.path, "name": it.name, "score": it.score}));
        self.crew.reporter.record("sites", Vec::from_iter(listed));
        let is_tested = red.first().is_some_and(|red| self.gate.judge.kind_of(red) == CheckKind::Test);
        Ok(Scene { code, red, is_tested, sites, suspects, leads: BTreeSet::new() })
    }
}
