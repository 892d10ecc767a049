//! Has the merge-arbiter join a wave with the tree. What it makes is judged with the whole change.

use std::collections::BTreeSet;

use anyhow::Result;
use ues_agents::{Brief, Mode, Role, blocks, reply};
use ues_context::fenced;
use ues_core::text::{clip, listed};
use ues_core::{Change, RepoPath, Tree};
use ues_solve::{Briefing, Crew, Stage, Turn};
use ues_workspace::{Bundle, Clash, Overlap, Store};

use crate::plan::Task;

/// Limit: Plans | Tries at a merge conflict | {} | Left unresolved
const MAX_ROUNDS: usize = 2;
/// Limit: Plans | Merge conflicts in one file, in one try | {} | Left unresolved
const MAX_CONFLICTS: usize = 8;
const OPENING: &str = "<<<<<<< current";
const CLOSING: &str = ">>>>>>> incoming";

/// Each stretch between conflict markers, with them.
fn conflicts(text: &str) -> Vec<&str> {
    let whole = |(at, _): (usize, &str)| Some(&text[at..at + text[at..].find(CLOSING)? + CLOSING.len()]);
    text.match_indices(OPENING).filter_map(whole).collect()
}

fn text_of(store: &Store, tree: &Tree, path: &RepoPath) -> String {
    tree.get(path.as_str()).and_then(|entry| store.contents().text(path, entry, 16 << 20)).unwrap_or_default()
}

pub fn merge_all(
    store: &Store,
    onto: &Tree,
    wave: &[(&Task, Bundle)],
    overlap: Overlap,
) -> Result<Result<Tree, Clash>> {
    let mut tree = onto.clone();
    for (_, bundle) in wave {
        match store.merge(&tree, &bundle.changes, overlap)? {
            Ok(merged) => tree = merged,
            clash => return Ok(clash),
        }
    }
    Ok(Ok(tree))
}

/// A model without tools is shown one conflict at a time.
async fn join_directly(crew: &mut Crew, tree: &Tree, path: &RepoPath, purposes: &str) -> Result<Tree> {
    let mut text = text_of(crew.store(), tree, path);
    for conflict in conflicts(&text.clone()).into_iter().take(MAX_CONFLICTS) {
        let brief = Brief::new(Role::MergeArbiter, Mode::Direct, format!("{purposes}{}", fenced("", conflict)));
        let code = blocks::all(&crew.talk(Turn::Open(&brief), tree, path.as_str()).await?.text, false).swap_remove(0);
        text = if code.trim().is_empty() { text } else { text.replacen(conflict, &code, 1) };
    }
    let old = tree.get(path.as_str()).map(|entry| crew.store().read(path, entry)).transpose()?;
    let bytes = old.and_then(|old| ues_core::rewritten(&old, &text));
    bytes.map_or(Ok(tree.clone()), |bytes| crew.store().write(tree, path, &bytes))
}

/// `base` with the whole wave in it, if its conflicts can be resolved.
pub async fn arbitrate(
    briefing: &Briefing,
    crew: &mut Crew,
    base: &Tree,
    wave: &[(&Task, Bundle)],
) -> Result<Option<Tree>> {
    let store = &crew.store().clone();
    let Ok(mut tree) = merge_all(store, base, wave, Overlap::Mark)? else { return Ok(None) };
    crew.take_model(briefing).await?;
    let purposes: String =
        wave.iter().map(|(task, _)| format!("An incoming change was made for: {}\n", task.title)).collect();
    let paths: BTreeSet<&RepoPath> = wave.iter().flat_map(|(_, bundle)| bundle.paths()).collect();
    let marked = |tree: &Tree| -> Vec<&RepoPath> {
        let markers = |tree, path| [OPENING, CLOSING].map(|marker| text_of(store, tree, path).matches(marker).count());
        paths.iter().copied().filter(|path| markers(tree, path) > markers(base, path)).collect()
    };
    for _ in 0..MAX_ROUNDS {
        let open = marked(&tree);
        if open.is_empty() {
            break;
        }
        crew.reporter.stage(Stage::Merge, &listed(&open));
        if crew.mode() == Mode::Direct {
            for path in open {
                tree = join_directly(crew, &tree, path, &purposes).await?;
            }
            continue;
        }
        let shown = open.iter().map(|path| {
            let name = path.seen_from(store.workspace().focus());
            format!("{name} has:\n{}", fenced("", &conflicts(&text_of(store, &tree, path)).join("\n\n")))
        });
        let message = format!("{purposes}\n{}", clip(&shown.collect::<String>(), crew.budget(Role::MergeArbiter)));
        let said = crew.work(Turn::Open(&Brief::new(Role::MergeArbiter, Mode::Agent, message)), &mut tree, "").await?;
        if reply::blocked(&said.text).is_some() {
            return Ok(None);
        }
    }
    let is_joined = marked(&tree).is_empty();
    Ok(is_joined.then(|| Change { base: base.clone(), tree }.without(|file| !paths.contains(&file.path))))
}
