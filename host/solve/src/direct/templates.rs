//! Edits that need no model: each common slip is undone in turn, and a warm worker says which of them help.

use std::time::{Duration, Instant};

use anyhow::Result;
use ues_context::Site;
use ues_lang::probes::{Slip, cheap_edits};
use ues_lang::{Language, Source};
use ues_verify::Variant;

use super::Direct;
use super::locate::Scene;
use super::rewrite::Rewrite;
use super::select::{Origin, Pool};
use crate::proposer::Attempt;
use crate::{Stage, switches};

const BUDGET: Duration = Duration::from_secs(8);
const MAX_SITES: usize = 4;
const MAX_VARIANTS: usize = 1500;
/// Each costs a run of the real command, and a round of probes.
const MAX_FITS: usize = 8;

/// How far an edit of this kind is believed, where it passes the tests. One sample of the model's counts as 1.
pub fn odds(slip: Slip) -> f64 {
    match slip {
        Slip::Opposite => 0.9,
        Slip::Excess | Slip::Name => 0.7,
        Slip::Order => 0.6,
        Slip::Word | Slip::Literal => 0.5,
        Slip::Step => 0.4,
        Slip::Statement => 0.2,
    }
}

/// The edits in `site` at lines that failing tests run, each with its odds.
fn variants_in(scene: &Scene, site: &Site) -> Vec<(f64, Variant)> {
    let source = scene.code.corpus.text(&site.path).and_then(|text| Source::parse(site.path.as_str(), &text));
    let Some((source, probing)) = source.as_ref().and_then(|it| Some((it, it.language.probing()?))) else {
        return Vec::new();
    };
    let ran = Vec::from_iter(scene.suspects.iter().filter(|it| it.path == site.path && site.lines.contains(&it.line)));
    let highest = ran.iter().map(|it| it.suspicion()).fold(0.0, f64::max);
    let mut found = Vec::new();
    for function in probing.functions(source) {
        if function.lines.end <= site.lines.start || site.lines.end <= function.lines.start {
            continue;
        }
        for edit in cheap_edits(source, &function).into_iter().filter(|edit| site.lines.contains(&edit.line)) {
            // A tracer may book a statement to its first line alone.
            let statement =
                function.statements.iter().filter(|it| it.lines.contains(&edit.line)).map(|it| it.lines.start);
            let lines = statement.max().unwrap_or(edit.line)..=edit.line;
            let suspicion = ran.iter().filter(|it| lines.contains(&it.line)).map(|it| it.suspicion() / highest);
            let blame = suspicion.reduce(f64::max).or(ran.is_empty().then_some(1.0));
            let odds = blame.map(|blame| site.score * blame * odds(edit.slip));
            found.extend(odds.map(|odds| (odds, Variant { path: site.path.clone(), edit })));
        }
    }
    found
}

impl Attempt<'_> {
    /// Adds to `pool` the edits that make all of the scene's red tests green.
    pub(super) async fn try_templates(&mut self, scene: &Scene, pool: &mut Pool, memory: &mut Direct) -> Result<()> {
        let start = self.change.tree.clone();
        if scene.red.is_empty() || !switches::uses("templates") || !memory.templated.insert(start.fingerprint()) {
            return Ok(());
        }
        let mut all = Vec::from_iter(scene.sites.iter().take(MAX_SITES).flat_map(|site| variants_in(scene, site)));
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
        let is_node = |variant: &Variant| Language::of(variant.path.as_str()).is_some_and(Language::is_node);
        let Some(first) = all.first().map(|(_, variant)| is_node(variant)) else { return Ok(()) };
        let variants = all.into_iter().map(|(_, variant)| variant).filter(|variant| is_node(variant) == first);
        let variants = Vec::from_iter(variants.take(MAX_VARIANTS));

        self.crew.reporter.stage(Stage::Check, &ues_core::text::count(variants.len(), "small edit"));
        let started = Instant::now();
        let mended = self.gate.judge.screen(&start, &scene.red, &variants, BUDGET).await?;
        let seconds = started.elapsed().as_secs_f64();
        let most = mended.iter().copied().max().unwrap_or(0);
        let mut best = Vec::from_iter(variants.iter().zip(&mended).filter(|(_, it)| **it == most && most > 0));
        best.sort_by_key(|(variant, _)| variant.edit.slip);
        let mut fits = 0;
        pool.has_unseen_fits = best.len() > MAX_FITS || mended.len() < variants.len();
        for (tried, (Variant { path, edit }, _)) in best.into_iter().take(MAX_FITS).enumerate() {
            // The worker sees them all alike, so if the real command finds two wanting, it would find the rest so.
            if tried >= 2 && fits == 0 {
                break;
            }
            let edited = |text: &str| text.get(edit.bytes.clone()).map(|_| edit.within(text, 0..text.len()));
            let Some(rewrite) = Rewrite::new(self.crew.store(), &start, path, edited)? else { continue };
            if let Some(gain) = self.glance(&rewrite, &rewrite.hunks, 1, memory).await? {
                fits += 1;
                pool.add(gain.tree, Origin::Template(edit.slip));
            }
        }
        let counts =
            serde_json::json!({"edits": variants.len(), "screened": mended.len(), "seconds": seconds, "fits": fits});
        self.crew.reporter.record("templates", counts);
        Ok(())
    }
}
