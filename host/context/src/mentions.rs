//! The project's files that a text names.

use std::collections::HashSet;

use ues_core::RepoPath;
use ues_lang::words;

use crate::Corpus;

/// A path behind one of these is a library's, unless its folders show it to be an installed copy of this project's.
const FOREIGN: [&str; 7] =
    ["site-packages/", "dist-packages/", "node_modules/", "/lib/python", "/rustc/", ".cargo/", "node:"];

fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-')
}

/// Whether `text` has the file name of `path` behind any folders, since those of a URL need not be the project's.
pub fn has_file_name(text: &str, path: &RepoPath) -> bool {
    text.match_indices(path.name()).any(|(at, name)| {
        !text[..at].ends_with(|c| is_name_part(c) || c == '.') && !text[at + name.len()..].starts_with(is_name_part)
    })
}

/// In order, each with the line that follows its name, counted from zero.
pub(crate) fn mentioned_files(corpus: &Corpus, text: &str) -> Vec<(RepoPath, Option<usize>)> {
    let text = words::lower(text).replace('\\', "/");
    let said_words: HashSet<&str> = text.split(|c| !is_name_part(c)).collect();
    let mut found: Vec<(usize, std::cmp::Reverse<usize>, &RepoPath, Option<usize>)> = Vec::new();
    for path in corpus.paths() {
        let name = words::lower(path.name());
        if !name.split(|c| !is_name_part(c)).find(|word| !word.is_empty()).is_some_and(|word| said_words.contains(word))
        {
            continue;
        }
        let whole = words::lower(path.as_str());
        let is_note = ues_lang::is_documentation(path.as_str())
            && path.parent().is_root()
            && path.stem().chars().all(char::is_uppercase);
        let name = if is_note && !text.contains(&name) { name.split('.').next().unwrap_or(&name) } else { &name };
        if !name.contains('.') && !is_note && !name.ends_with("file") {
            continue;
        }
        for (at, _) in text.match_indices(name).take(50) {
            let (before, after) = (&text[..at], &text[at + name.len()..]);
            let folders = whole.rsplit('/').skip(1);
            let said = before.strip_suffix('/').map(|before| before.rsplit(['/', ' ', '"', '\'', '(', '`', '\n']));
            let agreeing = said
                .clone()
                .map_or(0, |said| said.zip(folders.clone()).take_while(|(said, real)| said == real).count());
            let is_copy =
                agreeing > 0 && agreeing >= folders.clone().filter(|folder| !matches!(*folder, "src" | "lib")).count();
            let line_start = before.rsplit('\n').next().unwrap_or_default();
            let is_foreign = !is_copy && FOREIGN.iter().any(|mark| line_start.contains(mark));
            let contradicts = said.is_some() && agreeing == 0 && folders.count() > 0 && !before.ends_with("./");
            if before.ends_with(is_name_part) || after.starts_with(is_name_part) || is_foreign || contradicts {
                continue;
            }
            let digits = [":", "\", line ", "(", " line ", ", line ", "#l", " in line "]
                .iter()
                .find_map(|joint| after.strip_prefix(joint));
            let line =
                digits.and_then(|digits| digits.split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok());
            let fit = agreeing * 2 + usize::from(path.is_in(corpus.focus()));
            found.push((at, std::cmp::Reverse(fit), path, line.and_then(|line| line.checked_sub(1))));
        }
    }
    // Of the files that one mention fits, the one that agrees with most of the path is meant. Of many that fit
    // equally, none is.
    found.sort();
    let meant =
        found.chunk_by(|a, b| a.0 == b.0).filter(|rivals| rivals.get(3).is_none_or(|fourth| fourth.1 != rivals[0].1));
    meant.map(|rivals| (rivals[0].2.clone(), rivals[0].3)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_name_is_not_found_inside_a_longer_one() {
        let has = |text| has_file_name(text, &RepoPath::new("public/app.js"));
        assert!(has("at http://localhost:8000/static/app.js:3:1") && has("app.js"));
        assert!(!["/myapp.js:3", "/my-app.js", "/main.app.js", "/app.json"].into_iter().any(has));
    }
}
