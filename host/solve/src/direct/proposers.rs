//! Candidates from `proposer` components. A warm worker sorts their many guesses, and the real command tries the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use ues_agents::{Sampling, Stop};
use ues_core::text::{self, clip};
use ues_core::{Effect, RepoPath, Tree};
use ues_lang::probes::{CheapEdit, Function};
use ues_lang::{Excerpt, Project, Source};
use ues_plugins::proposer::{self, Asked, Candidate, Failure, Prompt};
use ues_plugins::{Component, Kind, Shown};
use ues_verify::{Findings, Variant};

use super::Direct;
use super::locate::Scene;
use super::select::{Origin, Pool};
use crate::proposer::Attempt;
use crate::{Stage, switches};

/// Limit: Models | Trying small edits without a model | {seconds} | The rest are not tried
const BUDGET: Duration = Duration::from_secs(8);
const MAX_SITES: usize = 4;
const MAX_FAILURES: usize = 10;
/// Limit: Models | Small edits that are tried without a model | {} | Not tried
const MAX_VARIANTS: usize = 1500;
/// Each costs a run of the real command, and a round of probes.
const MAX_FITS: usize = 8;

/// The functions that proposers are shown.
#[derive(Default)]
struct Suspects {
    excerpts: Vec<Excerpt>,
    /// The text of each file as they see it, with the functions that a warm worker can swap.
    files: BTreeMap<RepoPath, (String, Vec<Function>)>,
}

impl Suspects {
    /// How much the failing tests point to the lines of an edit. `None` where they do not run them.
    fn blame(&self, scene: &Scene, (place, edit): &(usize, CheapEdit)) -> Option<f64> {
        let excerpt = self.excerpts.get(*place)?;
        // A tracer may book a statement to its first line alone.
        let statements = self.files.get(&excerpt.path)?.1.iter().flat_map(|function| &function.statements);
        let first = statements.filter(|it| it.lines.contains(&edit.line)).map(|it| it.lines.start).max();
        let last = edit.line + excerpt.text_of(edit.bytes.clone()).matches('\n').count();
        let sites = scene.sites.iter().take(MAX_SITES).filter(|site| site.path == excerpt.path);
        let is_traced = || scene.suspects.iter().any(|it| !ues_lang::is_test_support(it.path.as_str()));
        let blames = sites.filter(|site| site.lines.start <= last && edit.line < site.lines.end).filter_map(|site| {
            let ran = scene.suspects.iter().filter(|it| it.path == site.path && site.lines.contains(&it.line));
            let Some(highest) = ran.clone().map(|it| it.suspicion()).reduce(f64::max) else {
                return (!is_traced()).then_some(site.score);
            };
            let own = ran.filter(|it| (first.unwrap_or(edit.line)..=last).contains(&it.line));
            own.map(|it| site.score * it.suspicion() / highest).reduce(f64::max)
        });
        blames.reduce(f64::max)
    }

    /// The candidate as a warm worker takes it, if it is a guess within one function.
    fn variant(&self, candidate: &Candidate) -> Option<(bool, Variant)> {
        let ([(place, edit)], []) = (&candidate.edits[..], &candidate.files[..]) else { return None };
        let excerpt = self.excerpts.get(*place).filter(|_| candidate.odds < 1.0)?;
        self.files.get(&excerpt.path)?.1.iter().find(|function| function.has_in_body(edit))?;
        Some((excerpt.language.is_node(), Variant { path: excerpt.path.clone(), edit: edit.clone() }))
    }
}

impl Attempt<'_> {
    fn suspects(&self, scene: &Scene) -> Suspects {
        let (store, mut suspects) = (self.crew.store(), Suspects::default());
        for site in scene.sites.iter().take(MAX_SITES) {
            let Some(real) = Project::new(store, &self.change.tree).text(&site.path) else { continue };
            let Some(source) = Source::parse(site.path.as_str(), &store.secrets().mask(&real)) else { continue };
            let mut excerpts = source.excerpts(&site.path, site.lines.clone());
            excerpts.retain(|new| !suspects.excerpts.iter().any(|it| it.path == new.path && it.bytes == new.bytes));
            suspects.excerpts.append(&mut excerpts);
            let probing = source.language.probing().filter(|_| source.text == real);
            let functions = probing.map(|it| it.functions(&source)).unwrap_or_default();
            suspects.files.insert(site.path.clone(), (source.text, functions));
        }
        suspects
    }

    async fn ask_proposer(
        &mut self,
        component: &Component,
        scene: &Scene,
        suspects: &[Excerpt],
    ) -> Result<Vec<Candidate>> {
        let (services, secrets) = (self.crew.services.clone(), self.crew.store().secrets());
        let failures = scene.red.iter().take(MAX_FAILURES);
        let failures = failures.map(|red| Failure { test: red.label.clone(), message: clip(&red.case.message, 2000) });
        let (task, shown) =
            (&secrets.mask(&self.briefing.task), Some(Shown::tree(self.crew.store(), &self.change.tree)));
        let (asked, mut outage) = (Asked { task, failures: failures.collect(), suspects, shown }, None);
        let complete = async |Prompt { text, temperature, max_tokens }| {
            (outage.is_none() && self.crew.reporter.has_time_left()).then_some(())?;
            let (temperature, max_tokens) = (temperature.into(), max_tokens as usize);
            let sampling = Sampling { temperature, max_tokens, stop: Vec::new(), prefill: String::new() };
            let reply = self.ask(&text, sampling, &component.name).await.map_err(|error| outage = Some(error)).ok()?;
            (reply.stop == Stop::Done).then_some(reply.text)
        };
        let proposed = proposer::propose(&services.components.sandbox, component, &asked, complete).await;
        outage.map_or(Ok(()), Err)?;
        Ok(services.components.answer(component, "the run goes on without it", proposed)?.unwrap_or_default())
    }

    /// `None` if it would write what a model could not, or leave a file unparsable.
    fn tree_of(&self, candidate: &Candidate, suspects: &Suspects) -> Result<Option<Tree>> {
        let (store, mut tree, mut texts) = (self.crew.store(), self.change.tree.clone(), BTreeMap::new());
        let mut edits = Vec::from_iter(&candidate.edits);
        edits.sort_by_key(|(_, edit)| std::cmp::Reverse(edit.bytes.start));
        for (place, edit) in edits {
            let path = &suspects.excerpts[*place].path;
            let text = texts.entry(path.clone()).or_insert_with(|| suspects.files[path].0.clone());
            *text = edit.within(text, 0..text.len());
        }
        for (path, text) in &candidate.files {
            let Some(path) = RepoPath::within(store.workspace().root(), path.as_ref()) else { return Ok(None) };
            texts.insert(path, text.clone());
        }
        for (path, new) in texts {
            let entry = tree.get(path.as_str()).filter(|it| it.is_source() && it.kind == ues_core::Kind::File);
            let old = entry.map(|entry| store.read(&path, entry)).transpose()?;
            let is_open = !path.is_state() && !path.is_secret() && (old.is_some() || self.is_free(&tree, &path)?);
            let old = old.unwrap_or_default();
            let parses = |old: String| ues_context::edit::syntax_fault(path.as_str(), &old, &new).is_none();
            let bytes = ues_core::rewritten(&old, &new).filter(|_| is_open && text::plain(&old).is_some_and(parses));
            let Some(bytes) = bytes else { return Ok(None) };
            tree = store.write(&tree, &path, &bytes)?;
        }
        Ok(Some(tree).filter(|tree| *tree != self.change.tree))
    }

    /// Adds to `pool` the candidates of one proposer that make all of the scene's red tests green, and follows their lead.
    async fn try_proposer(
        &mut self,
        component: &Component,
        scene: &mut Scene,
        pool: &mut Pool,
        memory: &mut Direct,
    ) -> Result<()> {
        let suspects = &self.suspects(scene);
        let (proposed, may_guess) =
            (self.ask_proposer(component, scene, &suspects.excerpts).await?, self.gate.judge.may_guess());
        let weighed = proposed.iter().filter_map(|candidate| match &candidate.edits[..] {
            _ if candidate.odds >= 1.0 => Some((f64::MAX, candidate)),
            _ if !may_guess => None,
            [edit] if candidate.files.is_empty() => Some((suspects.blame(scene, edit)? * candidate.odds, candidate)),
            _ => Some((candidate.odds, candidate)),
        });
        let mut weighed = Vec::from_iter(weighed);
        weighed.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (mut variants, mut varied, mut others, mut runtime) = (Vec::new(), Vec::new(), Vec::new(), None);
        for (_, candidate) in weighed {
            match suspects.variant(candidate) {
                Some((is_node, variant))
                    if *runtime.get_or_insert(is_node) == is_node && variants.len() < MAX_VARIANTS =>
                {
                    variants.push(variant);
                    varied.push(candidate);
                }
                Some(_) => {}
                None => others.push(candidate),
            }
        }
        if variants.is_empty() && others.is_empty() {
            return Ok(());
        }

        self.crew.reporter.stage(Stage::Check, &text::count(variants.len() + others.len(), "small edit"));
        let started = Instant::now();
        let mended = self.gate.judge.screen(&self.change.tree, &scene.red, &variants, BUDGET).await?;
        let (seconds, most) = (started.elapsed().as_secs_f64(), mended.iter().copied().max().unwrap_or(0));
        let mut best =
            Vec::from_iter(varied.iter().zip(&mended).filter(|(_, it)| **it == most && most > 0).map(|it| *it.0));
        best.sort_by(|a, b| b.odds.total_cmp(&a.odds));
        let edits = best.iter().flat_map(|it| &it.edits);
        scene.follow(BTreeSet::from_iter(edits.map(|(place, it)| (suspects.excerpts[*place].path.clone(), it.line))));
        pool.has_unseen_fits |= best.len().max(others.len()) > MAX_FITS || mended.len() < variants.len();
        if mended.is_empty() && component.origin != ues_plugins::Origin::BuiltIn {
            others.extend(varied);
        }
        let mut fits = 0;
        for (tried, candidate) in best.into_iter().take(MAX_FITS).enumerate() {
            // The worker sees them all alike, so if the real command finds two wanting, it would find the rest so.
            if tried < 2 || fits > 0 {
                fits += usize::from(self.try_candidate((component, candidate), suspects, pool, memory).await?);
            }
        }
        for candidate in others.into_iter().take(MAX_FITS) {
            fits += usize::from(self.try_candidate((component, candidate), suspects, pool, memory).await?);
        }
        let (name, edits, screened) = (&component.name, variants.len(), mended.len());
        let counts = serde_json::json!({"proposer": name, "edits": edits, "screened": screened, "seconds": seconds, "fits": fits});
        self.crew.reporter.record("templates", counts);
        Ok(())
    }

    /// Says whether it fits.
    async fn try_candidate(
        &mut self,
        (component, candidate): (&Component, &Candidate),
        suspects: &Suspects,
        pool: &mut Pool,
        memory: &mut Direct,
    ) -> Result<bool> {
        let Some(tree) = self.tree_of(candidate, suspects)? else { return Ok(false) };
        let origin =
            Origin { label: format!("{}: {}", component.name, candidate.label), odds: candidate.odds, is_reply: false };
        Ok(self.glance_at(tree, 1, memory).await?.map(|gain| pool.add(gain.tree, origin)).is_some())
    }

    /// The user's own first, and then the built-in one, once for each tree.
    pub(super) async fn try_proposers(
        &mut self,
        scene: &mut Scene,
        pool: &mut Pool,
        memory: &mut Direct,
    ) -> Result<()> {
        if scene.red.is_empty() || !memory.proposed_for.insert(self.change.tree.fingerprint()) {
            return Ok(());
        }
        let components = &self.crew.services.components;
        let built_in = switches::uses("templates").then(|| components.built_in(Kind::Proposer)).transpose()?;
        for component in components.added(Kind::Proposer).iter().chain(&built_in) {
            self.try_proposer(component, scene, pool, memory).await?;
        }
        Ok(())
    }

    /// For a model with tools, which is spared its turn if one of the user's own proposers has a change beyond doubt.
    pub(crate) async fn ask_proposers_first(&mut self) -> Result<Option<Findings>> {
        let (added, red) = (self.crew.services.components.added(Kind::Proposer), self.gate.judge.targets().to_vec());
        if added.is_empty() || red.is_empty() {
            return Ok(None);
        }
        let (start, mut scene, mut pool, mut memory) =
            (self.change.tree.clone(), self.locate(&red).await?, Pool::default(), Direct::default());
        for component in &added {
            self.try_proposer(component, &mut scene, &mut pool, &mut memory).await?;
        }
        let findings = self.select(&mut pool, true, &mut memory).await?;
        let findings = findings
            .filter(|it| it.evidence.reasons.iter().all(|it| !matches!(it.effect, Effect::Fails | Effect::Withholds)));
        if findings.is_none() {
            (self.change.tree, self.gate.doubt, self.gate.judge.rivals) = (start, None, Vec::new());
        }
        Ok(findings)
    }
}
