//! Reads a reply as a new version of a site, in whatever form the model has chosen.

use ues_agents::{Reply, Stop, blocks};
use ues_context::{Site, edit};
use ues_core::RepoPath;
use ues_lang::Source;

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

/// What the model holds to be wrong, as a paragraph that a reply can begin with. `lead` is what it was begun with.
pub fn reason(lead: &str, reply: &Reply) -> String {
    let said = reply.text.trim();
    // Code would be taken for the end of a sentence that is cut off.
    let whole = said.rfind(". ").filter(|_| !said.ends_with('.')).map_or(said, |end| &said[..=end]);
    match whole {
        "" => String::new(),
        _ if reply.continues => format!("{lead} {whole}\n\n"),
        _ => format!("{whole}\n\n"),
    }
}

/// Where no definition shows how far a reply reaches, one far shorter than the site is only the lines that change.
fn in_full(site: &Site, shown: &Shown, version: &str) -> Option<String> {
    let filled = |text: &str| text.lines().filter(|line| !line.trim().is_empty()).count();
    match site.name.is_none() && filled(version) * 2 < filled(&shown.code) {
        true => Some(edit::restored(&shown.code, &format!("…\n{version}\n…\n"))?.trim_end().to_owned()),
        false => Some(version.to_owned()),
    }
}

/// An example of how to call a function has its name too.
fn keeps_its_definition(site: &Site, file: &str) -> bool {
    let Some(name) = site.name.as_ref().filter(|_| !site.whole_file) else { return true };
    let source = Source::parse(site.path.as_str(), file).filter(|source| source.errors() == 0);
    source.is_none_or(|source| source.outline().iter().any(|it| it.qualified_name() == *name))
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
            let spliced = shown.splice(site, file, &in_full(site, shown, version)?, is_cut_off)?;
            let spliced = Some(spliced).filter(|text| keeps_its_definition(site, text))?;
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
