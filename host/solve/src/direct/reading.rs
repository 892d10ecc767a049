//! Reads a reply as a new version of a site, in whatever form the model has chosen.

use ues_agents::{Reply, Stop, blocks};
use ues_context::{Site, edit};
use ues_core::RepoPath;

use super::splice::Shown;

/// Whether a file may well have code blocks of its own.
pub fn is_document(path: &RepoPath) -> bool {
    ["md", "mdx", "markdown"].contains(&path.extension().to_lowercase().as_str())
}

/// The versions of the site that a reply may hold, in its order. `lead` is the code that it was begun with.
fn versions(site: &Site, shown: &Shown, lead: &str, reply: &Reply) -> Vec<String> {
    if is_document(&site.path) {
        return vec![blocks::document(&reply.text)];
    }
    let mut all = blocks::all(&reply.text, reply.continues);
    if let Some(first) = all.first_mut().filter(|_| reply.continues) {
        *first = match site.is_missing() {
            true if first.contains(lead) => first.clone(),
            true => format!("{lead}{first}"),
            false => shown.completed(first, lead),
        };
    }
    all
}

/// `file` with the reply's change in it. `None` if the reply has none that fits, or would lose code.
pub fn rewritten(site: &Site, shown: &Shown, file: &str, lead: &str, reply: &Reply) -> Option<String> {
    let is_cut_off = reply.stop != Stop::Done;
    let with_edits = |text: &str| {
        let in_site = edit::edited(&shown.code, text)?.ok().and_then(|code| shown.splice(site, file, &code, false));
        Some(in_site.or_else(|| edit::edited(file, text)?.ok()))
    };
    if let Some(edited) = reply.text.contains("SEARCH").then(|| with_edits(&reply.text)).flatten() {
        return edited;
    }
    let read = |version: &String| match with_edits(version) {
        Some(edited) => edited.filter(|_| !is_cut_off),
        None => {
            let spliced = shown.splice(site, file, version, is_cut_off)?;
            if edit::omission(file, &spliced).is_some() { edit::restored(file, &spliced) } else { Some(spliced) }
        }
    };
    // A model that explains quotes the old code or a line of it first, and shows how to call the new code last.
    let changes =
        versions(site, shown, lead, reply).iter().filter_map(read).filter(|it| it != file).collect::<Vec<_>>();
    let harm =
        |text: &String| (edit::syntax_fault(site.path.as_str(), file, text).is_some(), text.len() * 2 < file.len());
    changes.into_iter().min_by_key(harm)
}
