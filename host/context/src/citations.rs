//! The `file:line` references in an answer, checked against the files.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;
use ues_core::RepoPath;
use ues_lang::words;

use crate::mentions::mentioned_files;
use crate::{Corpus, Site};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Citation {
    pub path: RepoPath,
    /// Counted from one.
    pub line: usize,
    /// The cited line, or `None` when there is no such file or line.
    pub text: Option<String>,
}

static CITATION: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"([\w./\\@-]*\.[A-Za-z]\w{0,7}|[\w./-]*(?:Make|Docker)file)[`*]*(?::|#L|,? lines? )L?(\d+)(?:\s*[-–]\s*L?(\d+))?").ok()
});

pub fn citations(corpus: &Corpus, answer: &str) -> Vec<Citation> {
    let mut found = Vec::new();
    for cited in CITATION.iter().flat_map(|pattern| pattern.captures_iter(answer)) {
        let (name, through_name) = (&cited[1], &answer[..cited.get(1).map_or(0, |name| name.end())]);
        // A name may hold spaces, so the whole line up to here is searched for it.
        let known =
            mentioned_files(corpus, through_name.rsplit('\n').next().unwrap_or(name)).pop().map(|(path, _)| path);
        let known = known.filter(|path| {
            words::fold(name).ends_with(words::fold(path.name()).rsplit(' ').next().unwrap_or_default())
        });
        let is_host_and_port = name.starts_with("//")
            || matches!(name.rsplit('.').next(), Some("com" | "org" | "net" | "io" | "local" | "dev"));
        if known.is_none() && is_host_and_port {
            continue;
        }
        let number = |group: usize| cited.get(group).map(|digits| digits.as_str().parse().unwrap_or(usize::MAX));
        let line = number(2).unwrap_or(0);
        let file = known
            .as_ref()
            .and_then(|path| corpus.file(path))
            .filter(|file| number(3).is_none_or(|last| last <= file.line_count()));
        let text = file
            .and_then(|file| file.text.lines().nth(line.checked_sub(1)?))
            .map(|text| ues_core::text::clip(text.trim(), 200));
        let citation = Citation { path: known.unwrap_or(RepoPath::new(name)), line, text };
        if !found.contains(&citation) {
            found.push(citation);
        }
    }
    found
}

/// Citations for an answer that gave none: where the definitions that it names, among those it was shown, begin.
pub fn supporting_citations(corpus: &Corpus, shown: &[Site], answer: &str) -> Vec<Citation> {
    let names: Vec<&str> = words::identifiers(answer).collect();
    let mut found = Vec::new();
    for site in shown {
        let Some(file) = corpus.file(&site.path) else { continue };
        for definition in file.definitions.iter().filter(|definition| {
            site.lines.contains(&definition.lines.start) && names.contains(&definition.name.as_str())
        }) {
            let named = file
                .text
                .lines()
                .enumerate()
                .skip(definition.lines.start)
                .find(|(_, line)| line.contains(&definition.name));
            found.extend(named.map(|(index, line)| Citation {
                path: site.path.clone(),
                line: index + 1,
                text: Some(line.trim().to_owned()),
            }));
        }
    }
    found.truncate(3);
    found
}
