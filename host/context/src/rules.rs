//! The rules that a project, or its user, has written for coding agents.

use std::collections::BTreeSet;
use std::path::Path;

use ues_core::RepoPath;
use ues_core::text::clip;

use crate::{Corpus, fenced};

const NAMES: [&str; 3] = ["AGENTS.md", "agents.md", "CLAUDE.md"];

/// `budget` is that of the whole prompt.
fn section(title: &str, text: &str, budget: usize) -> String {
    // In steps, so that a little more budget does not change the start of a prompt.
    let room = [4000, 1000].into_iter().find(|it| *it <= budget / 6).unwrap_or(budget / 6);
    format!("{title}\n{}\n", fenced("", &clip(text.trim(), room)))
}

/// Those of `folders` and above them, from the root down, so that the nearest has the last word.
pub fn project_rules(corpus: &Corpus, folders: &[RepoPath], budget: usize) -> String {
    let file = |folder: RepoPath| {
        NAMES.iter().map(|name| folder.join(name)).find_map(|path| Some((folder.clone(), corpus.text(&path)?, path)))
    };
    let found = BTreeSet::from_iter(folders.iter().flat_map(|it| it.and_above().filter_map(file).take(3)));
    let mut shown = String::new();
    for (_, text, path) in found {
        let section = section(&path.seen_from(corpus.focus()), &text, budget);
        if shown.len() + section.len() <= budget / 3 {
            shown += &section;
        }
    }
    shown
}

/// Those that Pi reads from its own folder for every project.
pub fn user_rules(pi: &Path, budget: usize) -> String {
    let read = |name| ues_workspace::files::read_text(&pi.join(name), 1 << 20).ok();
    let text = ["AGENTS.override.md"].into_iter().chain(NAMES).find_map(read).filter(|it| !it.trim().is_empty());
    text.map(|text| section("The user's rules for every project:", &text, budget)).unwrap_or_default()
}
